package maps

import (
	"errors"
	"fmt"
	"math"
	"sync"

	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/simd"
)

// A Handle is any valid map, with the same operations whatever its type. It
// trusts nothing that a user's type returns.
type Handle struct {
	Map Map
	Traits
	kind *kind // nil for a user's type
}

// Of returns the handle of a map that passes Check.
func Of(m Map) Handle {
	h := Handle{Map: m, kind: kindOf(m)}
	if h.kind != nil {
		h.Traits = h.kind.Traits(m)
	}
	return h
}

// WithWorkers holds the map to n goroutines, if it is one of the library's.
func (h Handle) WithWorkers(n int) Handle {
	if h.kind != nil {
		h.Map = h.kind.withWorkers(h.Map, n)
	}
	return h
}

// String describes the map; a user's by its type.
func (h Handle) String() string {
	if h.kind == nil {
		return fmt.Sprintf("%T", h.Map)
	}
	return h.Map.(methods).String()
}

// headers are the matrices that a call lends to a map, pooled so that it allocates nothing.
type headers struct{ in, out mat.Dense }

var headerPool = sync.Pool{New: func() any { return new(headers) }}

func (s *headers) release() {
	*s = headers{}
	headerPool.Put(s)
}

// Transform fills dst with the features of x. Both have the right shape.
func (h Handle) Transform(dst matrix.View, x mat.Matrix) error {
	s := headerPool.Get().(*headers)
	defer s.release()
	return h.transform(s, dst, x)
}

// Block is Transform for dense rows.
func (h Handle) Block(dst, x matrix.View) error {
	s := headerPool.Get().(*headers)
	defer s.release()
	s.in.SetRawMatrix(matrix.General(x))
	return h.transform(s, dst, &s.in)
}

// Block32 returns Block in float32, or nil if the map has no such form.
func (h Handle) Block32() func(dst, x blas32.General) (blas32.General, error) {
	m, ok := h.Map.(interface {
		Transform32(dst, x blas32.General) (blas32.General, error)
	})
	if !ok || h.kind == nil {
		return nil
	}
	return m.Transform32
}

// Row is Transform for one row. For the library's maps it allocates nothing, but
// both slices escape: a caller that promises the same copies x to scratch space.
func (h Handle) Row(dst, x []float64) error {
	if h.kind == nil {
		return h.Block(matrix.Shaped(1, len(dst), dst), matrix.Shaped(1, len(x), x))
	}
	_, err := h.Map.(methods).TransformRow(dst, x)
	return err
}

// SparseRow is Entry.SparseRow, for a map with the trait Sparse.
func (h Handle) SparseRow(dst []matrix.Entry, x []float64) ([]matrix.Entry, error) {
	return h.kind.SparseRow(h.Map, dst, x)
}

// Jacobian writes the F x d derivatives at x to dst, and returns it. A map without
// them, and a user's type whatever its methods, is ErrUnsupported.
func (h Handle) Jacobian(dst *mat.Dense, x []float64) (*mat.Dense, error) {
	m, ok := h.Map.(interface {
		Jacobian(dst *mat.Dense, x []float64) (*mat.Dense, error)
	})
	if !ok || h.kind == nil {
		return nil, errs.Unsupported("a %T has no Jacobian that the library knows", h.Map)
	}
	return m.Jacobian(dst, x)
}

func (h Handle) transform(s *headers, dst matrix.View, x mat.Matrix) error {
	s.out.SetRawMatrix(matrix.General(dst))
	if h.kind != nil {
		_, err := h.Map.Transform(&s.out, x)
		return err
	}
	// A user's map may give NaN a meaning, as an Encoder does, but none takes an infinity.
	bad := firstNonFinite(x)
	if bad != nil && !math.IsNaN(bad.Value) {
		return bad
	}
	err := h.transformUntrusted(s, dst, x)
	var output *errs.CellError
	if bad != nil && errors.As(err, &output) && output.Name == outputName && output.Row == bad.Row {
		return bad
	}
	return err
}

const outputName = "the map's output"

func (h Handle) transformUntrusted(s *headers, dst matrix.View, x mat.Matrix) error {
	result, err := h.Map.Transform(&s.out, x)
	if err != nil {
		return err
	}
	if result == nil {
		return errs.Shape("the map's Transform returned nil")
	}
	z := matrix.Of(result)
	if z.Rows != dst.Rows || z.Cols != dst.Cols {
		return errs.Shape("the map's Transform returned %d x %d, want %d x %d", z.Rows, z.Cols, dst.Rows, dst.Cols)
	}
	if &z.Data[0] != &dst.Data[0] {
		matrix.Copy(dst, z)
	}
	return matrix.Finite(outputName, 0, dst)
}

// firstNonFinite returns the first infinity in x, or else its first NaN, or nil.
// It looks only into the two forms in which the library passes blocks of rows.
func firstNonFinite(x mat.Matrix) (bad *errs.CellError) {
	note := func(i, j int, v float64) {
		if !errs.Finite(v) && (bad == nil || math.IsNaN(bad.Value) && !math.IsNaN(v)) {
			bad = &errs.CellError{Name: "x", Row: i, Col: j, Value: v}
		}
	}
	switch x := x.(type) {
	case *mat.Dense:
		for i := range x.RawMatrix().Rows {
			if row := x.RawRowView(i); !simd.Within(row, math.MaxFloat64) {
				for j, v := range row {
					note(i, j, v)
				}
			}
		}
	case *matrix.Sparse:
		rows, _ := x.Dims()
		for i := range rows {
			for _, e := range x.Row(i) {
				note(i, e.Col, e.Value)
			}
		}
	}
	return bad
}
