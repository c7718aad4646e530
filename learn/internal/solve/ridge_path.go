package solve

import (
	"math"

	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
)

// A path solves (A + alpha I)x = b for many alphas. It reduces A to tridiagonal form
// once, after which each alpha costs time linear in A's order.
type path struct {
	run      job.Run
	basis    matrix.View // Q, for A = Q T Qᵀ
	rotated  matrix.View // a row Qᵀb for each target
	shifts   []linalg.Shifted
	singular []bool

	// The solutions of a group of alphas, which is all of them unless the targets are many.
	solutions    matrix.View
	group, first int

	quadraticBuf, productBuf []float64
}

// newPath takes the lower triangle of A, and overwrites b, which has a row for each target.
func newPath(r job.Run, a, b matrix.View, alphas []float64) *path {
	system := r.Tridiagonalise(a)
	r.Rotate(b, system)
	p := &path{run: r, basis: r.Basis(system), rotated: b, first: -1}
	for _, alpha := range alphas {
		shifted, ok := system.Shift(alpha)
		p.shifts = append(p.shifts, shifted)
		p.singular = append(p.singular, !ok)
	}
	const mostElements, mostSolutions = 1 << 22, 1 << 10 // 32 MiB, and as much for their products with a block
	p.group = min(len(alphas), max(1, min(mostElements/b.Cols, mostSolutions)/b.Rows))
	p.solutions = matrix.New(p.group*b.Rows, b.Cols)
	return p
}

// rotate returns the rows of v in the basis, in *buf.
func (p *path) rotate(buf *[]float64, v matrix.View) matrix.View {
	rotated := matrix.Reuse(buf, v.Rows, v.Cols)
	p.run.Mul(rotated, linalg.N(v), linalg.N(p.basis))
	return rotated
}

// each visits every row v of rotated at every alpha, with vᵀ(A + alpha I)⁻¹v, which is NaN
// if that is singular, and with vᵀx for each target's solution x.
func (p *path) each(rotated matrix.View, visit func(i, a int, quadratic float64, products []float64)) {
	quadratics := matrix.Reuse(&p.quadraticBuf, rotated.Rows, len(p.shifts))
	targets := p.rotated.Rows
	workers := parallel.ForWork(p.run.Workers, 16*float64(len(quadratics.Data))*float64(rotated.Cols))
	parallel.Each(workers, rotated.Rows, 16, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			linalg.Quadratics(quadratics.Row(i), p.shifts, rotated.Row(i))
		}
	})
	for first := 0; first < len(p.shifts); first += p.group {
		if p.run.Ctx.Err() != nil {
			return
		}
		solutions := p.solve(first)
		products := matrix.Reuse(&p.productBuf, rotated.Rows, solutions.Rows)
		p.run.Mul(products, linalg.N(rotated), linalg.T(solutions))
		for i := range rotated.Rows {
			for a := first; a < first+solutions.Rows/targets; a++ {
				if p.singular[a] {
					quadratics.Row(i)[a] = math.NaN()
				}
				visit(i, a, quadratics.Row(i)[a], products.Row(i)[(a-first)*targets:][:targets])
			}
		}
	}
}

// solve returns the solutions of the group of alphas from first on.
func (p *path) solve(first int) matrix.View {
	targets := p.rotated.Rows
	solutions := p.solutions.Slice(0, min(p.group, len(p.shifts)-first)*targets, 0, p.solutions.Cols)
	if p.first == first {
		return solutions
	}
	for k := range solutions.Rows {
		copy(solutions.Row(k), p.rotated.Row(k%targets))
		p.shifts[first+k/targets].Solve(solutions.Row(k))
	}
	p.first = first
	return solutions
}
