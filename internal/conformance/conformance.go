// Package conformance is the suite that every map of the library must pass, as
// scikit-learn's estimators pass its checks. A map joins it with one call to Run, from a
// test in its package's external test package.
package conformance

import (
	"encoding"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/testkit"
)

// An Exception is a way in which a map differs from most. The suite then requires that it does.
type Exception int

const (
	// TakesNaN is for a map to which NaN is a missing value.
	TakesNaN Exception = iota
	// NoJacobian is for a map without the method, or whose method is ErrUnsupported.
	NoJacobian
	// NotSaved is for a map that holds a user's code, so that saving it is ErrUnsupported.
	NotSaved
)

// libraryMap has the methods of every map, but for WithWorkers.
type libraryMap interface {
	rff.Transformer
	TransformRow(dst, x []float64) ([]float64, error)
	fmt.Stringer
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

type differentiable interface {
	Jacobian(dst *mat.Dense, x []float64) (*mat.Dense, error)
}

// A suite is a map, some rows, and their features.
type suite struct {
	m           libraryMap
	withWorkers func(n int) libraryMap
	exceptions  []Exception

	x, z    *mat.Dense
	n, d, f int
	size    float64 // of the largest feature, or 1 if that is more
}

// Run checks m on x, which is at least 20 typical rows, all finite. The damage tests take
// time quadratic in the size of the map's file, so keep that to a few thousand bytes.
func Run[M any, P maps.Pointer[M]](t *testing.T, m P, x *mat.Dense, exceptions ...Exception) {
	t.Helper()
	s := &suite{m: m, withWorkers: func(n int) libraryMap { return P(m.WithWorkers(n)) }, exceptions: exceptions}
	s.x, s.z = x, testkit.Must(m.Transform(nil, x))
	s.n, s.d = x.Dims()
	s.f = m.OutputDim()
	s.size = max(1, mat.Max(s.z), -mat.Min(s.z))
	if rows, cols := s.z.Dims(); rows != s.n || cols != s.f || s.n < 20 || mat.Equal(s.z.Slice(0, 10, 0, s.f), s.z.Slice(10, 20, 0, s.f)) {
		t.Fatalf("the features are %d x %d, want %d x %d, for 20 rows or more that differ", rows, cols, s.n, s.f)
	}
	before := mat.DenseCopyOf(x)

	t.Run("zero value", func(t *testing.T) {
		for _, zero := range []P{nil, new(M)} {
			s.zeroValue(t, zero)
			s.zeroValue(t, P(zero.WithWorkers(2)))
		}
	})
	t.Run("shapes", s.shapes)
	t.Run("destinations", s.destinations)
	t.Run("views and sparse input", s.forms)
	t.Run("bad input", s.badInput)
	t.Run("rows", s.rows)
	t.Run("allocation", s.allocation)
	t.Run("workers", s.workers)
	t.Run("Jacobian", s.jacobian)
	t.Run("sparse features", s.sparseFeatures)
	t.Run("products", s.products)
	t.Run("saving", func(t *testing.T) {
		if data := s.saving(t); data != nil {
			testkit.CheckFormat[M, P](t, data)
		}
	})
	s.learners(t)

	if !mat.Equal(x, before) {
		t.Error("x was changed")
	}
}

func (s *suite) is(e Exception) bool { return slices.Contains(s.exceptions, e) }

// same requires features that agree to rounding.
func (s *suite) same(t *testing.T, what string, got, want mat.Matrix) {
	t.Helper()
	testkit.Close(t, what, got, want, 1e-10*s.size)
}

// long returns the rows of x over and over, enough for several blocks of any map.
func (s *suite) long() *mat.Dense {
	long := mat.NewDense(max(s.n, 1100), s.d, nil)
	for i := range long.RawMatrix().Rows {
		long.SetRow(i, s.x.RawRowView(i%s.n))
	}
	return long
}

// filled returns a matrix with v in every element.
func filled(rows, cols int, v float64) *mat.Dense {
	return mat.NewDense(rows, cols, slices.Repeat([]float64{v}, rows*cols))
}

// framed returns a view of NaNs inside a larger matrix, and a check that nothing around it was written.
func framed(rows, cols int) (view *mat.Dense, checkFrame func(*testing.T)) {
	frame := filled(rows+2, cols+3, math.NaN())
	return frame.Slice(1, rows+1, 2, cols+2).(*mat.Dense), func(t *testing.T) {
		t.Helper()
		for i := range rows + 2 {
			for j, v := range frame.RawRowView(i) {
				if inside := i >= 1 && i <= rows && j >= 2 && j < cols+2; !inside && !math.IsNaN(v) {
					t.Fatalf("element %d, %d of the matrix around dst was written", i, j)
				}
			}
		}
	}
}
