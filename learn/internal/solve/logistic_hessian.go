package solve

import (
	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
)

// hessianBlocks is how many diagonal blocks of the Hessian are approximated: one for
// each output while they are few and small, and else one for all.
func hessianBlocks(outputs, features int) int {
	const mostBlocks, elements = 32, 1 << 23 // each block costs passes of its own; with their factors, 128 MiB
	if outputs <= mostBlocks && features <= elements/outputs/features {
		return outputs
	}
	return 1
}

// A hessian approximates the inverse Hessian at some point, by its diagonal blocks.
type hessian struct {
	blocks []*preconditioner
	cost   float64 // of making them, in passes
	best   bool    // more effort would not improve them
}

// isSaturated reports whether, at the last point evaluated, some block has no row whose curvature float64 can hold.
func (o *objective) isSaturated() bool {
	const leastCurvature = 1e-305 // just over the subnormal numbers
	for k := range o.curvatures.Rows {
		if !(floats.Max(o.curvatures.Row(k)) > leastCurvature) {
			return true
		}
	}
	return false
}

// hessianPlan is that of each block of a full Hessian, and cost is in passes, for all of them.
func (o *objective) hessianPlan(effort float64) (p plan, cost float64) {
	all, blocks := shapeOf(o.Features, design.Outputs(o.classes)), o.curvatures.Rows
	if blocks == 1 {
		p = all.plan(effort)
		return p, p.cost
	}
	one := shapeOf(o.Features, 1)
	p = one.plan(effort / firstEffort) // a pass for each, at first
	return p, p.cost * float64(blocks) * one.passCost() / all.passCost()
}

// lightPlan is a few rows. The curvatures of many classes differ so from row to row, and from class to class, that on
// features of high rank this takes as few steps as the mean Hessian of all the rows does.
var lightPlan = plan{method: byLightSample, rows: 256, cost: 8}

// startsLight reports whether a fit should try light Hessians first.
func startsLight(f *design.Features, outputs int) bool {
	return outputs > 1 && !f.Map.Sparse && !isTiny(f, outputs) && float64(min(f.Rows, f.Cols)) > lightPlan.rows
}

// newLightHessian is one block for all the outputs, at the point where o was last evaluated.
func newLightHessian(r job.Run, o *objective) (*hessian, error) {
	curvatures := sumRows(o.curvatures)
	floats.Scale(1/float64(o.curvatures.Rows), curvatures)
	p, err := newPreconditioner(r, o.Reweighted(curvatures), lightPlan, o.alpha)
	if err != nil {
		return nil, err
	}
	return &hessian{blocks: []*preconditioner{p}, cost: p.cost}, nil
}

// newHessian is for the point at which o was last evaluated.
func newHessian(r job.Run, o *objective, effort float64) (*hessian, error) {
	plan, cost := o.hessianPlan(effort)
	h := &hessian{blocks: make([]*preconditioner, o.curvatures.Rows), cost: cost, best: plan.best}
	if !o.Map.Concurrent {
		r.Workers = 1
	}
	err := r.Each("", len(h.blocks), func(r job.Run, k int) (err error) {
		h.blocks[k], err = newPreconditioner(r, o.Reweighted(o.curvatures.Row(k)), plan, o.alpha)
		return err
	})
	if err != nil {
		return nil, err
	}
	return h, nil
}

func (h *hessian) setAlpha(r job.Run, alpha float64) error {
	if alpha == h.blocks[0].alpha {
		return nil
	}
	return r.Each("", len(h.blocks), func(r job.Run, k int) error { return h.blocks[k].setAlpha(r, alpha) })
}

// solve multiplies some gradients, with rows of cols, by the approximate inverse. A block takes its rows of all at once.
func (h *hessian) solve(r job.Run, cols int, gradients ...[]float64) error {
	size := len(gradients[0]) / len(h.blocks)
	err := r.Each("", len(h.blocks), func(r job.Run, k int) error {
		var rows []float64
		for _, g := range gradients {
			rows = append(rows, g[k*size:][:size]...)
		}
		err := h.blocks[k].solve(r, matrix.Shaped(len(rows)/cols, cols, rows))
		for i, g := range gradients {
			copy(g[k*size:][:size], rows[i*size:])
		}
		return err
	})
	for _, g := range gradients {
		centreOutputs(matrix.Shaped(len(g)/cols, cols, g))
	}
	return err
}

// centreOutputs subtracts the mean row. A softmax is the same for any common shift of its
// outputs, which the diagonal blocks do not know, and the minimum has none.
func centreOutputs(v matrix.View) {
	if v.Rows == 1 {
		return
	}
	mean := make([]float64, v.Cols)
	for k := range v.Rows {
		floats.AddScaled(mean, 1/float64(v.Rows), v.Row(k))
	}
	for k := range v.Rows {
		floats.Sub(v.Row(k), mean)
	}
}
