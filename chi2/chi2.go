// Package chi2 has maps for two chi-squared kernels, which suit histograms and counts: they
// judge a difference against the size of its bin.
//
// [NewAdditive] gives Vedaldi and Zisserman's map for the [Additive] kernel, which draws
// nothing and takes a few features for each column. A model on it is a sum of one smooth
// function of each column. |z(x) - z(y)|² approximates the chi-squared distance
// Σ (x_i - y_i)²/(x_i + y_i), so a Gaussian rff.FeatureMap after it, in a pipeline.Chain, gives
// the exponential chi-squared kernel.
//
// [NewSkewed] gives Li, Ionescu and Sminchisescu's random Fourier features for the [Skewed]
// kernel, which is a product over the columns, and so lets them interact.
//
// Destinations, inputs and errors follow the rules of package rff. A value outside the
// kernel's domain is [rff.ErrNonFinite].
package chi2

import (
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/matrix"
)

// A Map computes features with z(x)·z(y) ≈ k(x, y), for either kernel. It is an
// [rff.Transformer], immutable, and safe for concurrent use.
//
// Make one with [NewAdditive], [NewSkewed] or [Map.UnmarshalBinary]. Using the zero value is
// [rff.ErrParameter].
type Map struct {
	method  method
	workers int
}

var _ rff.Transformer = (*Map)(nil)

// A method is one of the two maps.
type method interface {
	maps.Blocks
	describe() string
	// jacobian sets dst, which is F x d, given the features z of a valid row x.
	jacobian(dst matrix.View, x, z []float64) error
	save(w *envelope.Writer)
}

func (m *Map) empty() bool { return m == nil || m.method == nil }

func errEmptyMap() error {
	return errs.Parameter("the chi2.Map is nil or a zero value; make one with NewAdditive, NewSkewed or UnmarshalBinary")
}

// InputDim returns d, the number of columns that the map takes.
func (m *Map) InputDim() int {
	if m.empty() {
		return 0
	}
	return m.method.InputDim()
}

// OutputDim returns F, the number of features.
func (m *Map) OutputDim() int {
	if m.empty() {
		return 0
	}
	return m.method.OutputDim()
}

// String describes the kernel and the sizes.
func (m *Map) String() string {
	if m.empty() {
		return "chi2.Map(empty)"
	}
	return fmt.Sprintf("chi2.Map(%s, d=%d, F=%d)", m.method.describe(), m.InputDim(), m.OutputDim())
}

// Transform writes the features of the n rows of x to the n x F matrix dst, and returns it.
// Beyond writing dst, a sparse x costs only its nonzeros.
//
// Wrong sizes are [rff.ErrShape] and overlap is [rff.ErrParameter]. NaN, infinities and values
// outside the kernel's domain are [rff.ErrNonFinite].
func (m *Map) Transform(dst *mat.Dense, x mat.Matrix) (*mat.Dense, error) {
	if m.empty() {
		return nil, errEmptyMap()
	}
	return maps.TransformBlocks(m.method, m.workers, dst, x)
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
	switch method := m.method.(type) { // through the interface, the caller's slices would escape to the heap
	case *additiveMap:
		err = method.Dense(matrix.Shaped(1, len(dst), dst), matrix.Shaped(1, len(x), x))
	case *skewedMap:
		err = method.row(dst, x)
	default:
		panic(fmt.Sprintf("chi2: no TransformRow for %T", method))
	}
	if err != nil {
		return nil, err
	}
	return dst, nil
}

// Jacobian writes the F x d matrix of derivatives ∂z_j/∂x_i at x to dst, and returns it. The
// additive map's are infinite where x_i is 0, which is [rff.ErrNonFinite]. The other errors
// are those of [Map.Transform].
func (m *Map) Jacobian(dst *mat.Dense, x []float64) (*mat.Dense, error) {
	z, err := m.TransformRow(nil, x)
	if err != nil {
		return nil, err
	}
	dst, err = matrix.Output(dst, m.OutputDim(), m.InputDim(), matrix.RegionOfSlice(x))
	if err != nil {
		return nil, err
	}
	if err := m.method.jacobian(matrix.Of(dst), x, z); err != nil {
		return nil, err
	}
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
	return &Map{m.method, n}
}
