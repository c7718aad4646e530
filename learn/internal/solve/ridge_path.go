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

// A rowVisitor takes a row v at an alpha, with vᵀ(A + alpha I)⁻¹v, which is NaN if that is singular, and with vᵀx for
// each target's solution x. It may overwrite those products, and spare, which is as long.
type rowVisitor func(i, a int, quadratic float64, products, spare []float64)

// batchRows is how many rows to pass to each at once: plenty for many workers, in about 8 MiB.
func (p *path) batchRows() int {
	const fewest, most, elements = 256, 32 * rowsPerTask, 1 << 20
	return min(max(fewest, elements/(p.basis.Cols+p.solutions.Rows)), most)
}

// each visits every row of rotated at every alpha. Alphas are visited side by side, and the rows of one in order.
func (p *path) each(rotated matrix.View, visit rowVisitor) {
	quadratics := p.quadratics(rotated)
	targets := p.rotated.Rows
	for first := 0; first < len(p.shifts) && p.run.Ctx.Err() == nil; first += p.group {
		solutions := p.solve(first)
		products := matrix.Reuse(&p.productBuf, rotated.Rows, solutions.Rows)
		p.run.Mul(products, linalg.N(rotated), linalg.T(solutions))
		const (
			visitCost = 128 // in multiply-adds, for each target
			line      = 8   // products in a cache line, which workers should not share
		)
		workers := parallel.ForWork(p.run.Workers, visitCost*float64(len(products.Data)))
		parallel.Each(workers, solutions.Rows/targets, parallel.Blocks(line, targets), func(lo, hi int) {
			own := make([]float64, 2*targets)
			for i := range rotated.Rows {
				for k := lo; k < hi; k++ {
					copy(own, products.Row(i)[k*targets:][:targets])
					visit(i, first+k, quadratics.Row(i)[first+k], own[:targets], own[targets:])
				}
			}
		})
	}
}

// quadratics returns those of each row at each alpha.
func (p *path) quadratics(rotated matrix.View) matrix.View {
	const step, cost = 16, 16 // the rows of a task, and the multiply-adds that an element is worth
	quadratics := matrix.Reuse(&p.quadraticBuf, rotated.Rows, len(p.shifts))
	workers := parallel.ForWork(p.run.Workers, cost*float64(len(quadratics.Data))*float64(rotated.Cols))
	parallel.Each(workers, rotated.Rows, step, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			linalg.Quadratics(quadratics.Row(i), p.shifts, rotated.Row(i))
			for a, singular := range p.singular {
				if singular {
					quadratics.Row(i)[a] = math.NaN()
				}
			}
		}
	})
	return quadratics
}

// solve returns the solutions of the group of alphas from first on.
func (p *path) solve(first int) matrix.View {
	const cost = 64 // of an element, in multiply-adds: each waits for the last
	targets := p.rotated.Rows
	solutions := p.solutions.Slice(0, min(p.group, len(p.shifts)-first)*targets, 0, p.solutions.Cols)
	if p.first == first {
		return solutions
	}
	parallel.Each(parallel.ForWork(p.run.Workers, cost*float64(len(solutions.Data))), solutions.Rows, targets, func(lo, hi int) {
		for k := lo; k < hi; k++ {
			copy(solutions.Row(k), p.rotated.Row(k-lo))
			p.shifts[first+lo/targets].Solve(solutions.Row(k))
		}
	})
	p.first = first
	return solutions
}
