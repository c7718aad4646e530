package linalg

import (
	"sync"

	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/simd"
)

// A product is made in slabs of b of this depth and width, and rows of c in blocks.
const (
	slabDepth = 256
	slabWidth = 1024
	blockRows = 48
)

// A multiplier makes products on operands that are rounded to T.
type multiplier[T simd.Float] struct {
	workspaces            sync.Pool // of *workspace[T]
	overwrite, accumulate *simd.Activation[T]
}

type workspace[T simd.Float] struct {
	packed           simd.Packed[T]
	plain, rows, out []T
}

func newMultiplier[T simd.Float]() *multiplier[T] {
	m := &multiplier[T]{overwrite: simd.NewActivation[T](simd.Identity, 1), accumulate: simd.NewActivation[T](simd.Accumulate, 1)}
	m.workspaces.New = func() any { return new(workspace[T]) }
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
		simd.Convert(v.Row(i), o.Row(i))
	}
	return v
}

// slab computes a tile of a product over the depths [k0, k1), whose part of b is small enough to prepare at once.
func (m *multiplier[T]) slab(p multiplication, t tile, k0, k1 int) {
	w := m.workspaces.Get().(*workspace[T])
	defer m.workspaces.Put(w)
	b, add := p.b.slice(k0, k1, t.left, t.right), p.add || k0 > 0
	var plain simd.Matrix[T]
	if simd.Available() {
		w.packed.Reset(k1-k0, t.cols())
		w.packed.Fill(b.View, b.transposed, p.alpha, 0, t.cols())
	} else {
		plain = rowMajor(b, &w.plain)
	}
	for lo := t.top; lo < t.bottom; lo += blockRows {
		hi := min(lo+blockRows, t.bottom)
		out, x := p.c.Slice(lo, hi, t.left, p.end(t, hi)), rowMajor(p.a.slice(lo, hi, k0, k1), &w.rows)
		same, isDouble := any(&out).(*simd.Matrix[T])
		switch {
		case !isDouble:
			m.widening(w, out, x, &w.packed, add)
		case !simd.Available() && add:
			MulBLAS(*same, T(p.alpha), x, plain.Slice(0, plain.Rows, 0, out.Cols), 1)
		case !simd.Available():
			MulBLAS(*same, T(p.alpha), x, plain.Slice(0, plain.Rows, 0, out.Cols), 0)
		case p.lower:
			m.trapezoid(p, tile{lo, hi, t.left, t.right}, *same, x, &w.packed)
		case add:
			w.packed.Mul(*same, x, 0, out.Cols, m.accumulate)
		default:
			w.packed.Mul(*same, x, 0, out.Cols, m.overwrite)
		}
	}
}

// trapezoid adds x*b to out, which is a tile of a lower triangle. What it writes above the diagonal does not depend on the tiles.
func (m *multiplier[T]) trapezoid(p multiplication, t tile, out, x simd.Matrix[T], b *simd.Packed[T]) {
	shared := max(0, p.end(t, t.top)-t.left)
	if shared < out.Cols {
		shared &^= simd.Align - 1
	}
	b.Mul(out, x, 0, shared, m.accumulate)
	for i := 0; i < out.Rows && shared < out.Cols; i += rowUnit {
		end := min(i+rowUnit, out.Rows)
		b.Mul(out.Slice(i, end, 0, out.Cols), x.Slice(i, end, 0, x.Cols), shared, p.end(t, t.top+end)-t.left, m.accumulate)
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
			simd.AddScaled(to, 1, part.Row(i))
		}
	}
}
