package logistic

import (
	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/precond"
)

// hessianBlocks is how many diagonal blocks of the Hessian are approximated: one for
// each output while they fit in 128 MiB, and else one for all.
func hessianBlocks(outputs, features int) int {
	if outputs <= 32 && features <= (1<<23)/outputs/features {
		return outputs
	}
	return 1
}

// A hessian approximates the inverse Hessian at some point, by its diagonal blocks.
type hessian struct {
	blocks []*precond.Preconditioner
	alpha  float64 // that the blocks are factorised for
	cost   float64 // of making them, in passes
	best   bool    // more effort would not improve them
}

// newHessian is for the point at which o was last evaluated. It returns nil if every
// row is fitted past what float64 can tell.
func newHessian(r job.Run, o *objective, effort float64) (*hessian, error) {
	h := &hessian{best: true}
	for k := range o.curvatures.Rows {
		weights := o.curvatures.Row(k)
		if !(floats.Max(weights) > 1e-305) {
			return nil, nil
		}
		p, err := precond.New(r, o.Reweighted(weights), effort, o.alpha)
		if err != nil {
			return nil, err
		}
		h.blocks, h.cost, h.best = append(h.blocks, p), h.cost+p.Cost, h.best && p.Best
	}
	return h, h.setAlpha(o.alpha)
}

func (h *hessian) setAlpha(alpha float64) error {
	for i := 0; alpha != h.alpha && i < len(h.blocks); i++ {
		if err := h.blocks[i].SetAlpha(alpha); err != nil {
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
		if err := p.Solve(g.Slice(k*rows, (k+1)*rows, 0, g.Cols)); err != nil {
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
