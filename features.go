package rff

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/project"
	"github.com/rff/rff/internal/simd"
)

// A Transformer maps rows to features. It is what [Audit] and package learn need.
// Every map of the library is a Transformer, and so can be a type of your own,
// whose features of a row must depend on that row alone.
type Transformer interface {
	InputDim() int
	OutputDim() int
	// Transform writes the features of each row of x to dst, and returns dst.
	Transform(dst *mat.Dense, x mat.Matrix) (*mat.Dense, error)
}

// A FeatureMap maps a row x to features z(x), laid out as its [Embedding] says,
// with E z(x)·z(y) = k(x, y). It is immutable, and safe for concurrent use.
//
// Make one with [New], [FromParams] or [FeatureMap.UnmarshalBinary]. Using the zero
// value is [ErrParameter].
type FeatureMap struct {
	embedding Embedding
	origin    string // how the frequencies came about, for String

	// Each of these shares one Projection.
	f64     project.Job[float64]
	f32     project.Job[float32]
	complex project.Job[float64]
}

func newFeatureMap(p *project.Projection, e Embedding, origin string) *FeatureMap {
	unit := 1 / math.Sqrt(float64(p.Out))
	op, scale := simd.CosSin, unit
	if e == Cos {
		op, scale = simd.Cos, math.Sqrt(2/float64(p.Out))
	}
	return &FeatureMap{
		embedding: e,
		origin:    origin,
		f64:       project.Job[float64]{Projection: p, Act: simd.NewActivation[float64](op, scale)},
		f32:       project.Job[float32]{Projection: p, Act: simd.NewActivation[float32](op, scale)},
		complex:   project.Job[float64]{Projection: p, Act: simd.NewActivation[float64](simd.CosSin, unit), NoBias: true},
	}
}

func (m *FeatureMap) empty() bool { return m == nil || m.f64.Projection == nil }

func errEmptyMap() error {
	return errs.Parameter("the FeatureMap is nil or a zero value; make one with New, FromParams or UnmarshalBinary")
}

// InputDim returns d, the number of columns that the map takes.
func (m *FeatureMap) InputDim() int {
	if m.empty() {
		return 0
	}
	return m.f64.In
}

// NumFrequencies returns D.
func (m *FeatureMap) NumFrequencies() int {
	if m.empty() {
		return 0
	}
	return m.f64.Out
}

// OutputDim returns F, the number of features: 2D for [CosSin] and D for [Cos].
func (m *FeatureMap) OutputDim() int {
	if m.empty() {
		return 0
	}
	return m.f64.OutputDim()
}

// String describes the kernel, sampling, embedding and sizes. It survives saving.
func (m *FeatureMap) String() string {
	if m.empty() {
		return "FeatureMap(empty)"
	}
	return fmt.Sprintf("FeatureMap(%s, %s embedding, d=%d, D=%d, F=%d)",
		m.origin, m.embedding, m.InputDim(), m.NumFrequencies(), m.OutputDim())
}

// Transform writes the features of the n rows of x to the n x F matrix dst, and
// returns it. Reusing dst is fastest; the extra memory then does not grow with n.
//
// A sparse x costs O(nonzeros D), except with [Hadamard] sampling, which takes its
// usual time. One that has no access by row is first indexed, in O(nonzeros) memory,
// if the sampling is Hadamard or a row has more than F/2 entries.
//
// Wrong sizes are [ErrShape] and overlap is [ErrParameter]. NaN, infinities and
// values of more than about 1e14 length scales are [ErrNonFinite], as rounding would
// swamp their phases. For a [Laplacian] that limit is on the sum of a row's magnitudes.
// Within it the phases of one frequency in 200 may still be lost, since a heavy-tailed
// spectrum always has a few huge frequencies.
func (m *FeatureMap) Transform(dst *mat.Dense, x mat.Matrix) (*mat.Dense, error) {
	if m.empty() {
		return nil, errEmptyMap()
	}
	return project.Transform(&m.f64, dst, x)
}

// TransformRow is [FeatureMap.Transform] for one row. Given a dst, of length F, it
// allocates nothing, and it starts no goroutine.
func (m *FeatureMap) TransformRow(dst, x []float64) ([]float64, error) {
	if m.empty() {
		return nil, errEmptyMap()
	}
	return m.f64.Row(dst, x)
}

// TransformComplex writes the n x D features exp(i w_j·x)/sqrt(D), whatever the
// embedding: the phases of a [Cos] map are not used. The kernel is estimated by
// Σ z_j(x) conj(z_j(y)). The errors are those of [FeatureMap.Transform].
func (m *FeatureMap) TransformComplex(dst *mat.CDense, x mat.Matrix) (*mat.CDense, error) {
	if m.empty() {
		return nil, errEmptyMap()
	}
	src, err := matrix.Open("x", x, m.InputDim())
	if err != nil {
		return nil, err
	}
	dst, pairs, err := matrix.ComplexOutput(dst, src.Rows, m.NumFrequencies(), src.Region())
	if err != nil {
		return nil, err
	}
	if err := project.Fill(&m.complex, pairs, src); err != nil {
		return nil, err
	}
	return dst, nil
}

// Transform32 is [FeatureMap.Transform] in float32, at about twice the speed. It is
// the same map, rounded. A zero dst is allocated.
//
// float32 resolves phases only up to about 1e5 length scales from the origin, and
// less for very heavy tails. Data beyond that, such as raw timestamps, is
// [ErrNonFinite]: centre it, which changes no kernel value, or use float64.
func (m *FeatureMap) Transform32(dst, x blas32.General) (blas32.General, error) {
	if m.empty() {
		return blas32.General{}, errEmptyMap()
	}
	in, err := matrix.Open32("x", x, m.InputDim())
	if err != nil {
		return blas32.General{}, err
	}
	out, err := matrix.Output32(dst, in.Rows, m.OutputDim(), matrix.RegionOf(in))
	if err == nil {
		err = m.f32.Matrix(out, in)
	}
	if err != nil {
		return blas32.General{}, err
	}
	return blas32.General{Rows: out.Rows, Cols: out.Cols, Stride: out.Stride, Data: out.Data}, nil
}

// TransformRow32 is [FeatureMap.TransformRow] in float32, with the limits of
// [FeatureMap.Transform32].
func (m *FeatureMap) TransformRow32(dst, x []float32) ([]float32, error) {
	if m.empty() {
		return nil, errEmptyMap()
	}
	return m.f32.Row(dst, x)
}

// Jacobian writes the F x d matrix of derivatives ∂z_j/∂x_i at x to dst, and
// returns it. The gradient of a linear model on the features is its coefficients
// times this. The errors are those of [FeatureMap.Transform].
func (m *FeatureMap) Jacobian(dst *mat.Dense, x []float64) (*mat.Dense, error) {
	if m.empty() {
		return nil, errEmptyMap()
	}
	withPhases := m.complex
	withPhases.NoBias = false
	pairs, err := withPhases.Row(nil, x)
	if err != nil {
		return nil, err
	}
	if dst, err = matrix.Output(dst, m.OutputDim(), m.InputDim(), matrix.RegionOfSlice(x)); err != nil {
		return nil, err
	}
	m.f64.EachRow(func(j int, w []float64) {
		cos, sin := pairs[2*j], pairs[2*j+1]
		if m.embedding == Cos {
			floats.ScaleTo(dst.RawRowView(j), -math.Sqrt2*sin, w)
			return
		}
		floats.ScaleTo(dst.RawRowView(2*j), -sin, w)
		floats.ScaleTo(dst.RawRowView(2*j+1), cos, w)
	})
	if err := matrix.Finite("the Jacobian", 0, matrix.Of(dst)); err != nil {
		return nil, err
	}
	return dst, nil
}

// A Backend is the code that multiplies. The results agree to rounding.
type Backend int

const (
	// BackendAuto is the library's own assembly on CPUs with AVX2 and FMA, AVX-512
	// or NEON, where the bits of a row's features do not depend on its batch.
	// Elsewhere, and under the purego build tag, it is BackendBLAS.
	BackendAuto Backend = iota
	// BackendBLAS multiplies through gonum's blas64 and blas32, so an
	// implementation installed with their Use applies. Sparse input and Hadamard
	// sampling have no dense multiply, and do not use it.
	BackendBLAS
)

// String returns the constant's name.
func (b Backend) String() string {
	return errs.ConstantName("Backend", int(b), "BackendAuto", "BackendBLAS")
}

// WithBackend returns a cheap copy of the map that uses b; an unknown b is
// [BackendAuto]. The setting is not saved.
func (m *FeatureMap) WithBackend(b Backend) *FeatureMap {
	c := m.clone()
	blas := b == BackendBLAS
	c.f64.BLAS, c.f32.BLAS, c.complex.BLAS = blas, blas, blas
	return c
}

// WithWorkers returns a cheap copy of the map that transforms a matrix on at most
// n goroutines. Below 1, the default, means GOMAXPROCS. The setting changes no bits
// of the result, and is not saved.
func (m *FeatureMap) WithWorkers(n int) *FeatureMap {
	c := m.clone()
	c.f64.Workers, c.f32.Workers, c.complex.Workers = n, n, n
	return c
}

func (m *FeatureMap) clone() *FeatureMap {
	c := new(FeatureMap)
	if m != nil {
		*c = *m
	}
	return c
}
