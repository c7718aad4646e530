package linalg

import (
	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/simd"
)

// Forward replaces each row x of b by L⁻¹x.
func (e Engine) Forward(b, l matrix.View) { e.substitute(b, triangle{l, false}) }

// Backward replaces each row x of b by L⁻ᵀx.
func (e Engine) Backward(b, l matrix.View) { e.substitute(b, triangle{l, true}) }

// Solve replaces each row x of b by (LLᵀ)⁻¹x.
func (e Engine) Solve(b, l matrix.View) {
	e.Forward(b, l)
	e.Backward(b, l)
}

// A triangle is the equations of a lower triangular L, or of its transpose.
type triangle struct {
	l          matrix.View
	transposed bool
}

// cachedOrder is the largest triangle that the caches hold, from which one worker reads it as fast as several.
const cachedOrder = 2048

func (e Engine) substitute(b matrix.View, t triangle) {
	switch {
	case b.Rows == 0 || b.Cols == 0 || e.Ctx.Err() != nil:
	case b.Rows == 1 && (b.Cols <= cachedOrder || !simd.Available()):
		t.solveVector(b.Row(0))
	default:
		e.shareRows(b, float64(b.Cols)*float64(b.Cols)/2, func(e Engine, rows matrix.View) { t.solve(e, rows, 0) })
	}
}

// span returns the columns of the unknowns that are solved from the lo-th to before the hi-th.
func (t triangle) span(lo, hi int) (left, right int) {
	if t.transposed {
		return t.l.Rows - hi, t.l.Rows - lo
	}
	return lo, hi
}

// solve goes through the unknowns in blocks, and takes each out of all the later equations.
// It skips those before start, which are 0, and a multiple of leaf in number.
func (t triangle) solve(e Engine, b matrix.View, start int) {
	n, step := t.l.Rows, stepFor(t.l.Rows)
	if n <= leaf {
		simd.Substitute(b, t.l, t.transposed)
		return
	}
	end := min(n, roundUp(start+1, step))
	if t.transposed {
		end = (n-1)%step + 1 // so that blocks start at multiples of the step
	}
	t.solveBlock(e, b, start, end)
	for ; end < n && e.Ctx.Err() == nil; start, end = end, end+step {
		t.advance(e, b, start, end, min(end+step, n))
	}
}

// solveBlock solves for the unknowns from lo to hi, once the earlier ones are out of their equations.
func (t triangle) solveBlock(e Engine, b matrix.View, lo, hi int) {
	left, right := t.span(lo, hi)
	triangle{t.l.Slice(left, right, left, right), t.transposed}.solve(e.alone(), b.Slice(0, b.Rows, left, right), 0)
}

// advance takes the unknowns from start to end out of the later equations. The tasks
// that have those up to next go on to solve them, while the other workers do the rest.
func (t triangle) advance(e Engine, b matrix.View, start, end, next int) {
	n := t.l.Rows
	k0, k1 := t.span(start, end)
	update := multiplication{c: b, alpha: -1, a: N(b.Slice(0, b.Rows, k0, k1)), add: true}
	if t.transposed {
		update.b = N(t.l.Slice(k0, k1, 0, n))
	} else {
		update.b = T(t.l.Slice(0, n, k0, k1))
	}
	workers := parallel.ForWork(e.Workers, update.work()*float64(n-end)/float64(n))
	if cutFor(workers) == 1 {
		left, right := t.span(end, n)
		update.run(e, tile{0, b.Rows, left, right})
		t.solveBlock(e, b, end, next)
		return
	}
	left, right := t.span(next, n)
	later := update.cut(tile{0, b.Rows, left, right}, workers)
	height := roundUp(parallel.Blocks(b.Rows, max(1, cutFor(workers)/2)), 2*packingRows)
	leading := parallel.Blocks(b.Rows, height)
	parallel.Each(workers, leading+len(later), 1, func(i, _ int) {
		if i >= leading {
			update.run(e, later[i-leading])
			return
		}
		top, bottom := i*height, min((i+1)*height, b.Rows)
		left, right := t.span(end, next)
		update.run(e, tile{top, bottom, left, right})
		t.solveBlock(e, b.Slice(top, bottom, 0, n), end, next)
	})
}

// solveVector solves for one row, which would not repay a product's packing. A short x takes the leading part of L.
func (t triangle) solveVector(x []float64) {
	if !t.transposed {
		for j := range x {
			row := t.l.Row(j)
			x[j] = (x[j] - floats.Dot(x[:j], row[:j])) / row[j]
		}
		return
	}
	for j := len(x) - 1; j >= 0; j-- {
		row := t.l.Row(j)
		x[j] /= row[j]
		floats.AddScaled(x[:j], -x[j], row[:j])
	}
}
