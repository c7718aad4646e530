package linalg

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/simd"
)

// pivotPanel is the number of columns between updates of the matrix, as in LAPACK's dpstrf.
const pivotPanel = 64

// A pivoting is a factorisation under way. Its rows keep their order, which settles ties.
type pivoting struct {
	a        matrix.View // what the panels so far leave of the rows that are kept
	rows     []int       // their numbers at the start
	taken    []bool
	diagonal []float64   // of a, less the current panel
	panel    matrix.View // a row for each of its columns of the factor
	factor   matrix.View // by the rows' numbers at the start
	order    []int
	buf      []float64
}

// Pivoted is the Cholesky factorisation with complete pivoting, for a symmetric
// matrix that may be singular. It reads the lower triangle of a, and overwrites it.
//
// It takes the row with the largest diagonal element left, until none is over the
// tolerance, or until what is left is plainly not positive semidefinite. It returns
// the rows taken, the lower factor of a on those rows in that order, in the memory of a, and the
// largest magnitude in the part of a that they leave unexplained.
func (e Engine) Pivoted(a matrix.View, tolerance float64) (order []int, l matrix.View, remainder float64) {
	n := a.Rows
	p := pivoting{
		a: a, rows: make([]int, n), taken: make([]bool, n), diagonal: make([]float64, n),
		panel: padded(new([]float64), min(n, pivotPanel), n), factor: e.NewTouched(n),
	}
	for i := range n {
		p.rows[i], p.diagonal[i] = i, a.Row(i)[i]
	}
	for columns := pivotPanel; columns == pivotPanel && e.Ctx.Err() == nil; {
		// Dropping the rows that are taken is a pass over the matrix, which a quarter of them repay at once.
		if 4*(n-len(p.order)) <= 3*len(p.rows) {
			p.dropTaken()
		}
		columns = 0
		for columns < pivotPanel && len(p.order) < n && p.take(columns, tolerance) {
			columns++
		}
		p.update(e, columns)
	}
	for i := range p.rows {
		for _, v := range p.a.Row(i)[:i+1] {
			remainder = max(remainder, math.Abs(v))
		}
	}
	l = a
	l.Rows, l.Cols = len(p.order), len(p.order)
	e.EachRows(l.Rows, l.Cols, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			copy(l.Row(i), p.factor.Row(p.order[i])[:i+1])
			clear(l.Row(i)[i+1:])
		}
	})
	return p.order, l, remainder
}

// take makes column t of the panel from the next pivot, if there is one.
func (p *pivoting) take(t int, tolerance float64) bool {
	at, least := 0, p.diagonal[0]
	largest := least
	for i, v := range p.diagonal {
		if v > largest {
			at, largest = i, v
		}
		if v < least {
			least = v
		}
	}
	column := p.panel.Row(t)[:len(p.rows)]
	copy(column, p.a.Row(at)[:at])
	for i := at; i < len(column); i++ {
		column[i] = p.a.Data[i*p.a.Stride+at]
	}
	simd.SubtractRows(column, p.panel, t, p.panel, at)
	// A semidefinite matrix has no element larger than the pivot, and none on its diagonal
	// below 0. Those show the errors in a, which a pivot of their size would amplify.
	pivot := column[at]
	if p.taken[at] || !(pivot > tolerance) || !simd.Within(column, 2*pivot) || least < -pivot/8 {
		return false
	}
	floats.Scale(1/math.Sqrt(pivot), column)
	for i, v := range column {
		p.diagonal[i] -= v * v
	}
	p.diagonal[at] = 0
	p.taken[at] = true
	p.order = append(p.order, p.rows[at])
	return true
}

// update moves the first columns of the panel to the factor, and takes them out of a.
func (p *pivoting) update(e Engine, columns int) {
	if columns == 0 {
		return
	}
	panel := p.panel.Slice(0, columns, 0, len(p.rows))
	side := matrix.Reuse(&p.buf, len(p.rows), columns)
	simd.Transpose(side, panel, 1)
	for i, row := range p.rows {
		copy(p.factor.Row(row)[len(p.order)-columns:], side.Row(i))
	}
	e.MulAddLower(p.a, -1, N(side), N(panel))
}

// dropTaken closes up the other rows and columns.
func (p *pivoting) dropTaken() {
	var kept []int
	for i, taken := range p.taken {
		if taken {
			continue
		}
		to, from := len(kept), p.a.Row(i)
		kept = append(kept, i)
		row := p.a.Row(to)[:len(kept)]
		for j, column := range kept {
			row[j] = from[column]
		}
		p.rows[to], p.diagonal[to] = p.rows[i], p.diagonal[i]
	}
	n := len(kept)
	p.a.Rows, p.a.Cols = n, n
	p.rows, p.diagonal, p.taken = p.rows[:n], p.diagonal[:n], make([]bool, n)
}
