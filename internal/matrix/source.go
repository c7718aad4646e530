package matrix

import (
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/simd"
)

// A Source reads a caller's matrix. It is safe for concurrent use, and calls
// the methods of a caller's own type from one goroutine at a time.
type Source struct {
	Name       string
	Rows, Cols int

	m          mat.Matrix
	raw        View                 // of a *mat.Dense
	raw32      simd.Matrix[float32] // of a Float32
	transposed bool                 // raw or raw32 holds the transpose
	isSparse   bool

	mu sync.Mutex // held while calling the methods of m
	sparseReader
}

// OpenAny accepts a matrix of any shape.
func OpenAny(name string, m mat.Matrix) (*Source, error) {
	inner, transposed := untranspose(m)
	if errs.NotNil(name, inner) != nil {
		return nil, errs.Mismatch("%s is nil", name)
	}
	s := &Source{Name: name, m: m}
	s.Rows, s.Cols = m.Dims()
	if s.Rows < 0 || s.Cols < 0 {
		return nil, errs.Shape("%s is %d x %d", name, s.Rows, s.Cols)
	}
	switch inner := inner.(type) {
	case *mat.Dense: // not any RawMatrixer: a type that embeds one may override At
		s.raw, s.transposed = Of(inner), transposed
	case *float32Matrix:
		if err := inner.check(name); err != nil {
			return nil, err
		}
		s.raw32, s.transposed = inner.Matrix, transposed
	case *mat.TriDense: // offers its nonzeros, but is half full
	default:
		s.findSparse(inner, transposed)
	}
	return s, nil
}

// Open accepts a matrix that is not empty, and has cols columns or, for 0, any width in the limit.
func Open(name string, m mat.Matrix, cols int) (*Source, error) {
	s, err := OpenAny(name, m)
	if err != nil {
		return nil, err
	}
	return s, s.Require(cols)
}

// Require makes the checks of Open.
func (s *Source) Require(cols int) error {
	if cols < 1 && s.Cols > limit.InputDim {
		return errs.TooLarge("%s has %d columns; the limit is %d", s.Name, s.Cols, limit.InputDim)
	}
	return CheckShape(s.Name, s.Rows, s.Cols, cols)
}

// CheckShape refuses an empty matrix and, if want is positive, another width.
func CheckShape(name string, rows, cols, want int) error {
	if rows < 1 || cols < 1 {
		return errs.Shape("%s is %d x %d, but needs at least one row and column", name, rows, cols)
	}
	if want > 0 && cols != want {
		return errs.Shape("%s has %d columns, want %d", name, cols, want)
	}
	return nil
}

// untranspose strips gonum's transposing wrappers.
func untranspose(m mat.Matrix) (inner mat.Matrix, transposed bool) {
	for {
		switch t := m.(type) {
		case mat.Transpose, mat.TransposeVec, mat.TransposeTri, mat.TransposeBand, mat.TransposeTriBand:
			m, transposed = t.(mat.Untransposer).Untranspose(), !transposed
		case *mat.Transpose, *mat.TransposeVec, *mat.TransposeTri, *mat.TransposeBand, *mat.TransposeTriBand:
			if errs.NotNil("", t) != nil {
				return nil, transposed
			}
			m, transposed = t.(mat.Untransposer).Untranspose(), !transposed
		default:
			return m, transposed
		}
	}
}

// BlockRows lowers a number of rows so that a copy of them stays near 8 MiB.
func (s *Source) BlockRows(rows int) int { return max(1, min(rows, (1<<20)/s.Cols)) }

// InPlace reports whether Block copies nothing.
func (s *Source) InPlace() bool { return s.raw.Data != nil && !s.transposed }

// Block returns rows [i0, i1), for reading only: in place if it can, else in *buf.
func (s *Source) Block(i0, i1 int, buf *[]float64) (View, error) {
	if s.InPlace() {
		return s.raw.Slice(i0, i1, 0, s.Cols), nil
	}
	b := Reuse(buf, i1-i0, s.Cols)
	if s.raw32.Data != nil {
		widen(b, s.raw32, i0, s.transposed)
		return b, nil
	}
	if s.transposed {
		simd.Transpose(b, s.raw.Slice(0, s.Cols, i0, i1), 1)
		return b, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isSparse {
		return b, s.scatter(b, i0)
	}
	for i := range b.Rows {
		for j := range b.Cols {
			b.Data[i*b.Stride+j] = s.m.At(i0+i, j)
		}
	}
	return b, nil
}

// FiniteBlock is Block, refusing NaN and infinities.
func (s *Source) FiniteBlock(i0, i1 int, buf *[]float64) (View, error) {
	b, err := s.Block(i0, i1, buf)
	if err != nil {
		return b, err
	}
	return b, Finite(s.Name, i0, b)
}

// EachRow passes every row to visit in order, once it is known to be finite.
func (s *Source) EachRow(visit func(i int, row []float64) error) error {
	return s.EachBlock(256, func(first int, block View) error {
		for i := range block.Rows {
			if err := visit(first+i, block.Row(i)); err != nil {
				return err
			}
		}
		return nil
	})
}

// Gather returns a finite copy of the listed rows.
func (s *Source) Gather(rows []int) (View, error) {
	out := New(len(rows), s.Cols)
	var buf []float64
	for k, i := range rows {
		b, err := s.FiniteBlock(i, i+1, &buf)
		if err != nil {
			return View{}, err
		}
		copy(out.Row(k), b.Row(0))
	}
	return out, nil
}

// Copy returns a finite copy of the whole matrix.
func (s *Source) Copy() (View, error) {
	out := New(s.Rows, s.Cols)
	return out, s.EachRow(func(i int, row []float64) error {
		copy(out.Row(i), row)
		return nil
	})
}
