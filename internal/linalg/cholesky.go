package linalg

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/simd"
)

// leaf is the size at which the recursions turn to plain loops.
const leaf = simd.SubstitutionOrder

// stepFor is the width of the blocks in which a triangle of some order is factored or solved. Wide
// blocks need few parallel loops and passes over memory, but each has a part that no worker shares.
func stepFor(order int) int {
	switch {
	case order <= slabDepth:
		return leaf
	case order <= 8*slabDepth:
		return slabDepth / 2
	}
	return slabDepth
}

// Cholesky returns the lower factor L of a + shift*I, from the lower triangle
// of a. It reports false if a pivot is not finite or is lost in rounding.
func (e Engine) Cholesky(a matrix.View, shift float64) (l matrix.View, ok bool) {
	return e.CholeskyInto(matrix.View{}, a, shift)
}

// CholeskyInto is Cholesky in the memory of an earlier factor of that size, if there is one, which may be a itself.
func (e Engine) CholeskyInto(earlier, a matrix.View, shift float64) (l matrix.View, ok bool) {
	n := a.Rows
	l = earlier
	if l.Rows != n {
		l = NewSquare(n)
	}
	floors := make([]float64, n)
	e.EachRows(n, n, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			row := l.Row(i)
			copy(row, a.Row(i)[:i+1])
			if earlier.Rows == n {
				clear(row[i+1:])
			}
			row[i] += shift
			floors[i] = 0x1p-48 * row[i]
		}
	})
	ok = e.factor(l, floors)
	for i := range n {
		clear(l.Row(i)[i+1 : min(n, i+overhang)])
	}
	return l, ok
}

// factor goes through a in blocks of columns. The task that updates the next block on the
// diagonal goes on to factor it, while the other workers update the rows below.
func (e Engine) factor(a matrix.View, floors []float64) bool {
	n, step := a.Rows, stepFor(a.Rows)
	if n <= leaf {
		return factorLeaf(a, floors)
	}
	ok := e.alone().factor(a.Slice(0, step, 0, step), floors)
	for lo, hi := 0, step; hi < n && ok; lo, hi = hi, hi+step {
		side, rest := a.Slice(hi, n, lo, hi), a.Slice(hi, n, hi, n)
		e.Forward(side, a.Slice(lo, hi, lo, hi))
		update := multiplication{c: rest, alpha: -1, a: N(side), b: T(side), add: true, lower: true}
		next := min(step, rest.Rows)
		workers := parallel.ForWork(e.Workers, update.work())
		tiles := update.cut(tile{next, rest.Rows, 0, rest.Cols}, workers)
		parallel.Each(workers, 1+len(tiles), 1, func(i, _ int) {
			if i > 0 {
				update.run(e, tiles[i-1])
				return
			}
			update.run(e, tile{0, next, 0, next})
			ok = e.Ctx.Err() == nil && e.alone().factor(rest.Slice(0, next, 0, next), floors[hi:])
		})
	}
	return ok
}

func factorLeaf(a matrix.View, floors []float64) bool {
	for i := range a.Rows {
		row := a.Row(i)
		triangle{l: a}.solveVector(row[:i])
		pivot := row[i] - floats.Dot(row[:i], row[:i])
		if !(pivot > floors[i] && pivot > 0) {
			return false
		}
		row[i] = math.Sqrt(pivot)
	}
	return true
}

// LogDet returns ln det(LLᵀ).
func LogDet(l matrix.View) (sum float64) {
	for i := range l.Rows {
		sum += 2 * math.Log(l.Row(i)[i])
	}
	return sum
}
