package linalg

import (
	"sync"

	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/simd"
)

// A product is made in slabs of b of this depth and width, and rows of c in blocks.
const (
	slabDepth = 256
	slabWidth = 2048
	blockRows = 48
)

// A multiplier makes products on operands that are rounded to T.
type multiplier[T simd.Float] struct {
	slabs, blocks         sync.Pool // of *workspace[T]
	overwrite, accumulate *simd.Activation[T]
}

type workspace[T simd.Float] struct {
	packed    simd.Packed[T]
	rows, out []T
}

func newMultiplier[T simd.Float]() *multiplier[T] {
	m := &multiplier[T]{overwrite: simd.NewActivation[T](simd.Identity, 1), accumulate: simd.NewActivation[T](simd.Accumulate, 1)}
	m.slabs.New = func() any { return new(workspace[T]) }
	m.blocks.New = m.slabs.New
	return m
}

var doubles, singles = newMultiplier[float64](), newMultiplier[float32]()

// padded is matrix.Reuse with a stride that keeps rows out of each other's cache sets.
func padded[T simd.Float](buf *[]T, rows, cols int) simd.Matrix[T] {
	v := matrix.Reuse(buf, rows, cols+16)
	v.Cols = cols
	return v
}

// rowMajor returns an operand by rows: in place if it is so, and else in *buf.
func rowMajor[T simd.Float](o Operand, buf *[]T) simd.Matrix[T] {
	if same, ok := any(&o.View).(*simd.Matrix[T]); ok && !o.transposed {
		return *same
	}
	v := padded(buf, o.Rows+o.Cols-o.cols(), o.cols())
	if o.transposed {
		simd.Transpose(v, o.View, 1)
		return v
	}
	for i := range v.Rows {
		to := v.Row(i)
		for j, value := range o.Row(i)[:len(to)] {
			to[j] = T(value)
		}
	}
	return v
}

// slab is a product whose b is small enough to prepare at once.
func (m *multiplier[T]) slab(workers int, c matrix.View, alpha float64, a, b Operand, add, lower bool) {
	s := m.slabs.Get().(*workspace[T])
	defer m.slabs.Put(s)
	depth := a.cols()
	workers = parallel.ForWork(workers, float64(c.Rows)*float64(max(c.Cols, 32))*float64(depth))
	var plain simd.Matrix[T]
	if simd.Available() {
		s.packed.Reset(depth, c.Cols)
		parallel.Each(workers, c.Cols, simd.Align, func(lo, hi int) { s.packed.Fill(b.View, b.transposed, alpha, lo, hi) })
	} else {
		plain = rowMajor(b, &s.rows)
	}
	// In a product zᵀz, the rows of a are the columns that have just been packed.
	packedOnce := simd.Available() && alpha == 1 && a.transposed && !b.transposed && &a.Data[0] == &b.Data[0] && a.Stride == b.Stride
	// Blocks are taken from the bottom, where a triangle's are longest.
	blocks := parallel.Blocks(c.Rows, blockRows)
	parallel.Each(workers, blocks, 1, func(fromBottom, _ int) {
		lo := (blocks - 1 - fromBottom) * blockRows
		hi := min(lo+blockRows, c.Rows)
		cols := c.Cols
		if lower {
			cols = min(cols, (hi+15)&^15)
		}
		w := m.blocks.Get().(*workspace[T])
		defer m.blocks.Put(w)
		out := c.Slice(lo, hi, 0, cols)
		var x simd.Matrix[T]
		if packedOnce && hi <= c.Cols {
			x = padded(&w.rows, hi-lo, depth)
			s.packed.ColumnsAsRows(x, lo)
		} else {
			x = rowMajor(a.slice(lo, hi, 0, depth), &w.rows)
		}
		same, isDouble := any(&out).(*simd.Matrix[T])
		switch {
		case !isDouble:
			m.widening(w, out, x, &s.packed, add)
		case !simd.Available() && add:
			MulBLAS(*same, T(alpha), x, plain.Slice(0, depth, 0, cols), 1)
		case !simd.Available():
			MulBLAS(*same, T(alpha), x, plain.Slice(0, depth, 0, cols), 0)
		case lower:
			m.trapezoid(*same, x, &s.packed, lo)
		case add:
			s.packed.Mul(*same, x, 0, cols, m.accumulate)
		default:
			s.packed.Mul(*same, x, 0, cols, m.overwrite)
		}
	})
}

// trapezoid adds x*b to the rows of a lower triangle from first on, with little work above the diagonal.
func (m *multiplier[T]) trapezoid(out, x simd.Matrix[T], b *simd.Packed[T], first int) {
	shared := min(first&^(simd.Align-1), out.Cols)
	if shared > 0 {
		b.Mul(out, x, 0, shared, m.accumulate)
	}
	if shared == out.Cols {
		return
	}
	const tileRows = 6
	for i := 0; i < out.Rows; i += tileRows {
		end := min(i+tileRows, out.Rows)
		b.Mul(out.Slice(i, end, 0, out.Cols), x.Slice(i, end, 0, x.Cols), shared, min(out.Cols, (first+end+7)&^7), m.accumulate)
	}
}

// widening sets out to x*b, or adds that to it, a few columns at a time.
func (m *multiplier[T]) widening(w *workspace[T], out matrix.View, x simd.Matrix[T], b *simd.Packed[T], add bool) {
	for j := 0; j < out.Cols; j += simd.Align {
		part := matrix.Reuse(&w.out, out.Rows, min(simd.Align, out.Cols-j))
		columns := b.Columns(j, j+part.Cols)
		columns.Mul(part, x, 0, part.Cols, m.overwrite)
		for i := range out.Rows {
			to := out.Row(i)[j:][:part.Cols]
			if !add {
				clear(to)
			}
			for k, v := range part.Row(i)[:len(to)] {
				to[k] += float64(v)
			}
		}
	}
}
