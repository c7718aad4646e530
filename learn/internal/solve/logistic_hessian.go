package solve

import (
	"gonum.org/v1/gonum/floats"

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
	alpha  float64 // that the blocks are factorised for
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

// newHessian is for the point at which o was last evaluated.
func newHessian(r job.Run, o *objective, effort float64) (*hessian, error) {
	h := &hessian{best: true}
	for k := range o.curvatures.Rows {
		p, err := newPreconditioner(r, o.Reweighted(o.curvatures.Row(k)), effort, o.alpha)
		if err != nil {
			return nil, err
		}
		h.blocks = append(h.blocks, p)
		h.cost += p.cost
		h.best = h.best && p.best
	}
	return h, h.setAlpha(o.alpha)
}

func (h *hessian) setAlpha(alpha float64) error {
	if alpha == h.alpha {
		return nil
	}
	for _, p := range h.blocks {
		if err := p.setAlpha(alpha); err != nil {
			return err
		}
	}
	h.alpha = alpha
	return nil
}

// solve multiplies g by the approximate inverse.
func (h *hessian) solve(g matrix.View) error {
	rows := g.Rows / len(h.blocks)
	for k, p := range h.blocks {
		if err := p.solve(g.Slice(k*rows, (k+1)*rows, 0, g.Cols)); err != nil {
			return err
		}
	}
	centreOutputs(g)
	return nil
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
