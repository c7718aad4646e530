// Package nystroem approximates any positive semidefinite kernel by the features
//
//	z(x) = k(x, L) K^(-1/2),  K = k(L, L)
//
// on some landmarks L (Williams and Seeger, 2001). Then z(x)·z(y) is exact if x or
// y is a landmark, and k(x, x) - |z(x)|² is what the landmarks miss of x.
//
// Unlike random Fourier features these are fitted to data, and the kernel need not
// be shift-invariant. Near the data they are usually far more accurate for the same
// number of columns F. Far from it they fade to 0, and a row costs O(F d + F²) to
// transform, though only O(F d) to predict.
//
// The root is an inverse Cholesky factor, which halves the cost of scikit-learn's
// symmetric one. The two sets of features differ by a rotation, and give the same kernel.
//
// Destinations, inputs and errors follow the rules of package rff.
package nystroem

import (
	"cmp"
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/kernel"
	"github.com/rff/rff/internal/landmark"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/random"
)

// Config describes a [Map]. Kernel and NumLandmarks are required.
type Config struct {
	// Kernel is any of package rff's, polynomial's or chi2's, a neural.LimitKernel, or your
	// own. If it has a Validate method, its error is returned.
	Kernel rff.Evaluator
	// NumLandmarks is the most to choose. F is less where the rows span fewer directions.
	NumLandmarks int
	// Seed fixes the choice on one kind of CPU. Save the map to keep it everywhere.
	Seed uint64
}

// A Map computes z(x). It is an rff.Transformer and immutable, and is safe for concurrent
// use if its kernel is, as this library's are. Using the zero value is rff.ErrParameter.
type Map struct {
	basis   *landmark.Basis
	workers int
}

// Fit chooses landmarks for the rows of x, and returns their map. If there are no
// more rows than NumLandmarks it takes them all. Otherwise it picks rows of a sample by
// randomly pivoted Cholesky, and moves them by steps of k-means if that explains the
// sample better, so a landmark need not be a row. It takes O(F³ + F² d) time beyond
// reading x, on up to GOMAXPROCS goroutines.
//
// A bad field is rff.ErrParameter, and so is a kernel that is 0 on every row or is not
// positive semidefinite. Data or kernel values that are not finite, and data outside
// the kernel's domain, are rff.ErrNonFinite.
// Over 2^14 landmarks (2^12 on 32-bit CPUs), or 2^28 values in them, is rff.ErrTooLarge.
func Fit(ctx context.Context, cfg Config, x mat.Matrix) (*Map, error) {
	if err := cmp.Or(errs.NotNil("ctx", ctx), errs.Count("NumLandmarks", cfg.NumLandmarks)); err != nil {
		return nil, err
	}
	src, err := matrix.Open("x", x, 0)
	if err != nil {
		return nil, err
	}
	return fit(ctx, cfg, src, "NumLandmarks")
}

// FromLandmarks returns the map on a copy of the given rows. It drops those that add
// nothing to the others, such as repeats. The errors are those of [Fit].
func FromLandmarks(k rff.Evaluator, landmarks mat.Matrix) (*Map, error) {
	src, err := matrix.Open("landmarks", landmarks, 0)
	if err != nil {
		return nil, err
	}
	return fit(context.Background(), Config{Kernel: k, NumLandmarks: src.Rows}, src, "FromLandmarks")
}

// fit takes the name of what set the number of landmarks, for an error.
func fit(ctx context.Context, cfg Config, x *matrix.Source, name string) (*Map, error) {
	if err := cmp.Or(landmark.CheckSize(name, min(cfg.NumLandmarks, x.Rows), x.Cols), ctx.Err()); err != nil {
		return nil, err
	}
	k, err := kernel.New(cfg.Kernel, x.Cols)
	if err != nil {
		return nil, err
	}
	if err := k.CheckRows(ctx, x); err != nil {
		return nil, err
	}
	basis, err := landmark.Select(linalg.Engine{Ctx: ctx}, k, x, cfg.NumLandmarks, random.Seeded(cfg.Seed))
	if err != nil {
		return nil, err
	}
	if basis == nil {
		return nil, errs.Parameter("Kernel is 0 on every row of %s, so there are no features", x.Name)
	}
	return &Map{basis: basis}, nil
}

func (m *Map) empty() bool { return m == nil || m.basis == nil }

func errEmptyMap() error {
	return errs.Parameter("the nystroem.Map is nil or a zero value; make one with Fit, FromLandmarks or UnmarshalBinary")
}

// InputDim returns d, the number of columns that the map takes.
func (m *Map) InputDim() int {
	if m.empty() {
		return 0
	}
	return m.basis.Kernel.Dim
}

// OutputDim returns F, the number of features and of landmarks.
func (m *Map) OutputDim() int {
	if m.empty() {
		return 0
	}
	return m.basis.Size()
}

// Landmarks returns a copy of the F x d landmarks. Those from [FromLandmarks] are in
// the order given, without any that were dropped.
func (m *Map) Landmarks() *mat.Dense {
	if m.empty() {
		return new(mat.Dense)
	}
	return matrix.Dense(m.basis.Landmarks())
}

// String describes the kernel and the sizes. The map in a draw from package gp is
// "unfactored": its features are k(x, L) itself, as the draw's coefficients hold the rest.
func (m *Map) String() string {
	if m.empty() {
		return "nystroem.Map(empty)"
	}
	form := ""
	if !m.basis.Factored() {
		form = ", unfactored"
	}
	return fmt.Sprintf("nystroem.Map(%v%s, d=%d, F=%d)", m.basis.Kernel, form, m.InputDim(), m.OutputDim())
}

// Transform writes the features of the n rows of x to the n x F matrix dst, and
// returns it. Wrong sizes are rff.ErrShape and overlap is rff.ErrParameter. Data or
// kernel values that are not finite are rff.ErrNonFinite.
func (m *Map) Transform(dst *mat.Dense, x mat.Matrix) (*mat.Dense, error) {
	if m.empty() {
		return nil, errEmptyMap()
	}
	src, err := matrix.Open("x", x, m.InputDim())
	if err != nil {
		return nil, err
	}
	if dst, err = matrix.Output(dst, src.Rows, m.OutputDim(), src.Region()); err != nil {
		return nil, err
	}
	if err := m.basis.Transform(linalg.Engine{Ctx: context.Background(), Workers: m.workers}, matrix.Of(dst), src, 0); err != nil {
		return nil, err
	}
	return dst, nil
}

// TransformRow is [Map.Transform] for one row. Given a dst it allocates nothing,
// unless a kernel of your own does.
func (m *Map) TransformRow(dst, x []float64) ([]float64, error) {
	if m.empty() {
		return nil, errEmptyMap()
	}
	dst, err := matrix.Row(dst, x, m.InputDim(), m.OutputDim())
	if err != nil {
		return nil, err
	}
	if err := m.basis.Row(dst, x); err != nil {
		return nil, err
	}
	return dst, nil
}

// Jacobian writes the F x d matrix of derivatives ∂z_j/∂x_i at x to dst, and returns
// it. At a kink, such as the Laplacian kernel has where x shares a value with a
// landmark, it is the mean of the slopes on both sides. A kernel with your own code
// in it is rff.ErrUnsupported; the other errors are those of [Map.Transform].
func (m *Map) Jacobian(dst *mat.Dense, x []float64) (*mat.Dense, error) {
	if m.empty() {
		return nil, errEmptyMap()
	}
	if err := cmp.Or(m.basis.Kernel.Differentiable(), matrix.CheckRow(x, m.InputDim()), errs.AllFinite("x", 0, x)); err != nil {
		return nil, err
	}
	dst, err := matrix.Output(dst, m.OutputDim(), m.InputDim(), matrix.RegionOfSlice(x))
	if err != nil {
		return nil, err
	}
	if err := m.basis.Jacobian(matrix.Of(dst), x); err != nil {
		return nil, err
	}
	return dst, nil
}

// WithWorkers returns a cheap copy of the map that transforms a matrix on at most
// n goroutines. Below 1, the default, means GOMAXPROCS; a kernel of your own always
// gets one. The setting changes no bits of the result, and is not saved.
func (m *Map) WithWorkers(n int) *Map {
	c := &Map{workers: n}
	if m != nil {
		c.basis = m.basis
	}
	return c
}
