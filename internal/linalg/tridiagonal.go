package linalg

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/simd"
)

// Tridiagonal is a symmetric matrix as Q T Qᵀ, with Q orthogonal and T
// tridiagonal. In that basis any shift of the matrix is solved in O(n), which
// is all that a search for a ridge needs, at a fraction of the cost of
// eigenvectors.
type Tridiagonal struct {
	diagonal, beside []float64 // beside[i] joins i-1 and i

	// Q is H(n-1) ... H(1), where H(i) = I - vvᵀ and v is the first i elements of row i.
	reflectors matrix.View
}

// Tridiagonalise reduces the symmetric matrix whose lower triangle is in a.
func (e Engine) Tridiagonalise(a matrix.View) *Tridiagonal {
	n := a.Rows
	t := &Tridiagonal{make([]float64, n), make([]float64, n), NewSquare(n)}
	e.EachRows(n, n, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			copy(t.reflectors.Row(i), a.Row(i)[:i+1])
		}
	})
	a = t.reflectors
	// Each step's update, -(vwᵀ + wvᵀ), is deferred, and a panel's are applied in one product, as in LAPACK's dsytrd.
	// Rows 2s and 2s+1 of left are the v and w of step s, and those of right its w and v.
	left, right := matrix.New(2*leaf, n), matrix.New(2*leaf, n)
	product := &symmetricProduct{a: a, left: left, right: right, partial: matrix.New(symvParts(n), n)}
	for top := n; top > 0 && e.Ctx.Err() == nil; top -= leaf {
		steps := min(leaf, top)
		product.start(e.Workers, top)
		for s := range steps {
			i := top - 1 - s
			row := a.Row(i)[:i+1]
			simd.SubtractRows(row, right, 2*s, left, i)
			t.diagonal[i] = row[i]
			clear(a.Row(i)[i:min(n, i+overhang)])
			if i == 0 {
				break
			}
			v, w := row[:i], right.Row(2 * s)[:i]
			t.beside[i] = householder(v)
			product.apply(w, v, 2*s)
			floats.AddScaled(w, -floats.Dot(w, v)/2, v)
			copy(left.Row(2*s), v)
			copy(left.Row(2*s+1), w)
			copy(right.Row(2*s+1), v)
		}
		product.team.Stop()
		if m := top - steps; m > 0 {
			e.MulAddLower(a.Slice(0, m, 0, m), -1, T(left.Slice(0, 2*steps, 0, m)), N(right.Slice(0, 2*steps, 0, m)))
		}
	}
	return t
}

// householder replaces x by the v for which (I - vvᵀ)x is zero but for its last
// element, which it returns.
func householder(x []float64) float64 {
	norm := floats.Norm(x, 2)
	last := len(x) - 1
	if norm < 1e-300 {
		clear(x)
		return 0
	}
	beta := -math.Copysign(norm, x[last])
	x[last] -= beta
	floats.Scale(1/(math.Sqrt(norm)*math.Sqrt(math.Abs(x[last]))), x)
	return beta
}

// symvParts is how many parts a product with a symmetric matrix of an order is cut in. Each must be well
// worth the adding up of its sum.
func symvParts(order int) int {
	const most, rowsPerPart = 16, 160
	return max(1, min(most, order/rowsPerPart))
}

// A symmetricProduct multiplies by the leading part of the lower triangle a, less leftᵀright over their first rows.
// One takes some tens of microseconds, so a Team makes those of a panel.
type symmetricProduct struct {
	a, left, right, partial matrix.View

	team  *parallel.Team
	phase *parallel.Phase
	parts int

	x        []float64
	deferred int // rows of left and right
}

// start prepares for products of about an order. The caller stops the team.
func (p *symmetricProduct) start(workers, order int) {
	p.parts = symvParts(order)
	p.team = parallel.NewTeam(min(parallel.Workers(workers), p.parts))
	p.phase = parallel.NewPhase(p.parts, func(_, part int) { p.sumPart(part) })
}

// apply sets y to the product with x.
func (p *symmetricProduct) apply(y, x []float64, deferred int) {
	p.x, p.deferred = x, deferred
	p.team.Run(p.phase)
	clear(y)
	for part := range p.parts {
		floats.Add(y, p.partial.Row(part)[:len(x)])
	}
}

func (p *symmetricProduct) sumPart(part int) {
	n := len(p.x)
	edge := func(part int) int { return int(float64(n) * math.Sqrt(float64(part)/float64(p.parts))) }
	sum := p.partial.Row(part)[:n]
	clear(sum)
	simd.AddSymmetric(sum, p.a, p.x, edge(part), edge(part+1))
	for r := part; r < p.deferred; r += p.parts {
		floats.AddScaled(sum, -floats.Dot(p.right.Row(r)[:n], p.x), p.left.Row(r)[:n])
	}
}

// A reflection is the product of some reflectors, which are the rows of v. It takes yᵀv from x, where Ly = vx
// if they apply from the first, and Lᵀy = vx if from the last. L is the lower triangle of vvᵀ with ones on the diagonal.
type reflection struct{ v, l matrix.View }

// reflections returns Q in panels, from the last reflector to the first.
func (e Engine) reflections(t *Tridiagonal) []reflection {
	const panel = 4 * leaf
	n := len(t.diagonal)
	panels := make([]reflection, parallel.Blocks(n-1, panel))
	parallel.Each(parallel.ForWork(e.Workers, panel*float64(n)*float64(n)/4), len(panels), 1, func(i, _ int) {
		top := n - i*panel
		v := t.reflectors.Slice(max(1, top-panel), top, 0, top)
		l := matrix.New(v.Rows, v.Rows)
		e.alone().MulAddLower(l, 1, N(v), T(v))
		for j := range l.Rows {
			l.Row(j)[j] = 1
		}
		panels[i] = reflection{v, l}
	})
	return panels
}

// apply reflects the rows of b, by solve's order of the reflectors.
func (r reflection) apply(e Engine, b matrix.View, solve func(e Engine, b, l matrix.View), buf *[]float64) {
	x, y := b.Slice(0, b.Rows, 0, r.v.Cols), matrix.Reuse(buf, b.Rows, r.v.Rows)
	e.Mul(y, N(x), T(r.v))
	solve(e, y, r.l)
	e.MulAdd(x, -1, N(y), N(r.v))
}

// Rotate replaces each row x of b by Qᵀx.
func (e Engine) Rotate(b matrix.View, t *Tridiagonal) {
	panels := e.reflections(t)
	e.shareRows(b, 2*float64(b.Cols)*float64(b.Cols), func(e Engine, rows matrix.View) {
		var buf []float64
		for _, panel := range panels {
			panel.apply(e, rows, Engine.Backward, &buf)
		}
	})
}

// Basis returns Q, so that the rows of a matrix times Q are its rows rotated. Its
// column i is Q times the i-th unit vector, which the reflectors before i leave alone.
func (e Engine) Basis(t *Tridiagonal) matrix.View {
	n, panels := len(t.diagonal), e.reflections(t)
	q, size := NewSquare(n), float64(n)
	const tasks = 32 // the first has 1.5 times its share of the work
	parallel.Each(parallel.ForWork(e.Workers, size*size*size), n, roundUp(parallel.Blocks(n, tasks), blockRows), func(lo, hi int) {
		var room, buf []float64
		columns := padded(&room, hi-lo, n)
		for i := range columns.Rows {
			columns.Row(i)[lo+i] = 1
		}
		for _, panel := range slices.Backward(panels) {
			if panel.v.Cols > lo {
				panel.apply(e.alone(), columns, Engine.Forward, &buf)
			}
		}
		simd.Transpose(q.Slice(0, n, lo, hi), columns, 1)
	})
	return q
}
