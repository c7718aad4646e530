package linalg

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/matrix"
)

// Pivoted is the Cholesky factorisation with complete pivoting, for a symmetric
// matrix that may be singular. It reads the lower triangle of a, and overwrites it.
//
// It takes the row with the largest diagonal element left, until none is over the
// tolerance, or until what is left is plainly not positive semidefinite. It returns
// the rows taken, the lower factor of a on those rows in that order, and the
// largest magnitude in the part of a that they leave unexplained.
func (e Engine) Pivoted(a matrix.View, tolerance float64) (order []int, l matrix.View, remainder float64) {
	const panel = 64 // columns between updates of a, as in LAPACK's dpstrf
	n := a.Rows
	columns := matrix.New(n, n) // row t is column t of the factor, over all the rows of a
	diagonal := make([]float64, n)
	for i := range diagonal {
		diagonal[i] = a.Row(i)[i]
	}
	applied := 0 // columns that have been subtracted from a
	update := func() {
		if len(order) > applied {
			pending := columns.Slice(applied, len(order), 0, n)
			e.MulAddLower(a, -1, T(pending), N(pending))
		}
		applied = len(order)
	}
	for len(order) < n {
		if e.Ctx.Err() != nil {
			break
		}
		p := floats.MaxIdx(diagonal)
		column := columns.Row(len(order))
		copy(column, a.Row(p)[:p])
		for i := p; i < n; i++ {
			column[i] = a.Row(i)[p]
		}
		for t := applied; t < len(order); t++ {
			floats.AddScaled(column, -columns.Row(t)[p], columns.Row(t))
		}
		// A semidefinite matrix has no element larger than the pivot, and none on its diagonal
		// below 0. Those show the errors in a, which a pivot of their size would amplify.
		pivot := column[p]
		if !(pivot > tolerance) || floats.Norm(column, math.Inf(1)) > 2*pivot || floats.Min(diagonal) < -pivot/8 {
			break
		}
		floats.Scale(1/math.Sqrt(pivot), column)
		for i, v := range column {
			diagonal[i] -= v * v
		}
		diagonal[p] = 0
		order = append(order, p)
		if len(order)-applied == panel {
			update()
		}
	}
	update()
	for i := range n {
		remainder = max(remainder, floats.Norm(a.Row(i)[:i+1], math.Inf(1)))
	}
	l = matrix.New(len(order), len(order))
	for i, p := range order {
		for t := range i + 1 {
			l.Row(i)[t] = columns.Row(t)[p]
		}
	}
	return order, l, remainder
}
