// Package polynomial approximates the kernel
//
//	k(x, y) = (Gamma x·y + Coef0)^Degree
//
// by a tensor sketch, so that a linear model on F features can use all the products of up to
// Degree columns, however many those are. z(x)·z(y) is unbiased at any F. Its error falls as
// 1/sqrt(F), is in proportion to sqrt(k(x, x) k(y, y)), and grows quickly with the degree, so
// scale the rows to a length of about 1.
//
// Each of Degree factors adds the row's values, times 1, i, -1 or -i, into random slots, and
// takes their Walsh-Hadamard transform. The features are the real parts of the factors'
// product, and then the imaginary parts. A row costs O(nonzeros + F log F) for each degree,
// whatever the width of a sparse input.
//
// Destinations, inputs and errors follow the rules of package rff.
package polynomial

import (
	"cmp"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/random"
)

// Config describes a [Map]. Kernel.Degree, InputDim and NumFeatures are required.
type Config struct {
	Kernel Kernel
	// InputDim is d, and NumFeatures is F, which is even. A power of two wastes no work.
	InputDim, NumFeatures int
	// Seed fixes the map, on every CPU; 0 is a seed like any other.
	Seed uint64
}

// The limits: on NumFeatures, and on the degree times the columns.
const (
	maxFeatures = 1 << 24
	maxHashes   = 1 << 28
)

func (cfg Config) validate() error {
	if err := cmp.Or(limit.Width(cfg.InputDim), cfg.Kernel.Validate(cfg.InputDim)); err != nil {
		return err
	}
	switch {
	case cfg.NumFeatures > maxFeatures:
		return errs.TooLarge("NumFeatures is %d; the limit is %d", cfg.NumFeatures, maxFeatures)
	case cfg.NumFeatures < 2 || cfg.NumFeatures%2 != 0:
		return errs.Parameter("NumFeatures is %d, but must be even and at least 2", cfg.NumFeatures)
	case !limit.Fits(cfg.Kernel.Degree, cfg.InputDim, 2*hashBytes, maxHashes): // with room to save them
		return errs.TooLarge("Degree is %d and InputDim %d; their product may be at most %d",
			cfg.Kernel.Degree, cfg.InputDim, limit.Most(maxHashes, 2*hashBytes))
	}
	return nil
}

// A Map computes the sketch z(x), with E z(x)·z(y) = k(x, y). It is an [rff.Transformer],
// immutable, and safe for concurrent use.
//
// Make one with [New] or [Map.UnmarshalBinary]. Using the zero value is [rff.ErrParameter].
type Map struct {
	sketch  *sketch
	workers int
}

var _ rff.Transformer = (*Map)(nil)

// New draws a map, which takes 4 bytes for each column and degree.
//
// A bad field is [rff.ErrParameter]. A Degree over 32, an InputDim or NumFeatures over 2^24, and
// a Degree times InputDim over 2^28 (2^27 on 32-bit CPUs) are [rff.ErrTooLarge].
func New(cfg Config) (*Map, error) {
	if err := cfg.validate(); err != nil {
		return nil, err
	}
	return &Map{sketch: newSketch(cfg, drawHashes(cfg, random.Seeded(cfg.Seed)))}, nil
}

func (m *Map) empty() bool { return m == nil || m.sketch == nil }

func errEmptyMap() error {
	return errs.Parameter("the polynomial.Map is nil or a zero value; make one with New or UnmarshalBinary")
}

// InputDim returns d, the number of columns that the map takes.
func (m *Map) InputDim() int {
	if m.empty() {
		return 0
	}
	return m.sketch.InputDim()
}

// OutputDim returns F, the number of features.
func (m *Map) OutputDim() int {
	if m.empty() {
		return 0
	}
	return m.sketch.OutputDim()
}

// String describes the kernel and the sizes.
func (m *Map) String() string {
	if m.empty() {
		return "polynomial.Map(empty)"
	}
	return fmt.Sprintf("polynomial.Map(Kernel%s, d=%d, F=%d)", m.sketch.kernel.describe(), m.InputDim(), m.OutputDim())
}

// Transform writes the features of the n rows of x to the n x F matrix dst, and returns it.
//
// Wrong sizes are [rff.ErrShape] and overlap is [rff.ErrParameter]. NaN, infinities and a
// row whose features overflow are [rff.ErrNonFinite].
func (m *Map) Transform(dst *mat.Dense, x mat.Matrix) (*mat.Dense, error) {
	if m.empty() {
		return nil, errEmptyMap()
	}
	return maps.TransformBlocks(m.sketch, m.workers, dst, x)
}

// TransformRow is [Map.Transform] for one row. Given a dst, of length F, it allocates nothing.
func (m *Map) TransformRow(dst, x []float64) ([]float64, error) {
	if m.empty() {
		return nil, errEmptyMap()
	}
	dst, err := matrix.Row(dst, x, m.InputDim(), m.OutputDim())
	if err != nil {
		return nil, err
	}
	if err := m.sketch.Dense(matrix.Shaped(1, len(dst), dst), matrix.Shaped(1, len(x), x)); err != nil {
		return nil, err
	}
	return dst, nil
}

// Jacobian writes the F x d matrix of derivatives ∂z_j/∂x_i at x to dst, and returns it.
// The errors are those of [Map.Transform].
func (m *Map) Jacobian(dst *mat.Dense, x []float64) (*mat.Dense, error) {
	if _, err := m.TransformRow(nil, x); err != nil {
		return nil, err
	}
	dst, err := matrix.Output(dst, m.OutputDim(), m.InputDim(), matrix.RegionOfSlice(x))
	if err != nil {
		return nil, err
	}
	m.sketch.jacobian(matrix.Of(dst), x)
	if err := matrix.Finite("the Jacobian", 0, matrix.Of(dst)); err != nil {
		return nil, err
	}
	return dst, nil
}

// WithWorkers returns a cheap copy of the map that transforms a matrix on at most n
// goroutines. Below 1, the default, means GOMAXPROCS. The setting changes no bits of the
// result, and is not saved.
func (m *Map) WithWorkers(n int) *Map {
	if m == nil {
		return &Map{workers: n}
	}
	return &Map{m.sketch, n}
}
