package solve

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
)

// Softmax sets p to the probabilities; a lone score stands against 0 for the first
// class. It returns the top score and the logarithm of the rest of the normaliser.
func Softmax(p, scores []float64) (top, logSum float64) {
	p[0] = 0
	copy(p[len(p)-len(scores):], scores)
	first := floats.MaxIdx(p)
	top = p[first]
	var others float64
	for k, score := range p {
		p[k] = 1
		if k != first {
			p[k] = math.Exp(score - top)
			others += p[k]
		}
	}
	for k := range p {
		p[k] /= 1 + others
	}
	return top, math.Log1p(others)
}

// rowLoss returns -ln p(class), and replaces scores by its first derivatives and p by
// its second ones, p(1-p). Nothing in it cancels, so a row that is fitted well keeps its digits.
func rowLoss(scores, p []float64, class int) float64 {
	skipped := len(p) - len(scores)
	var own float64
	if class >= skipped {
		own = scores[class-skipped]
	}
	top, logSum := Softmax(p, scores)
	right := p[class]
	p[class] = 0
	p[class] = -floats.Sum(p)
	copy(scores, p[skipped:])
	for k, v := range p {
		p[k] = v * (1 - v)
		if k == class {
			p[k] = -v * right
		}
	}
	return top - own + logSum
}

// An objective is the penalised loss of the rows outside one fold.
type objective struct {
	*design.Features
	class   []int32 // of each row, as an index
	classes int
	heldOut *heldOut // nil holds out nothing
	alpha   float64

	// At the last point evaluated. The curvatures are the weights of the rows in the Hessian's
	// diagonal blocks: a row of them for each output, or one row of their means.
	curvatures matrix.View
}

// evaluate returns the objective at parameters, and sets grad.
func (o *objective) evaluate(r job.Run, grad, parameters matrix.View) (float64, error) {
	var losses [design.MaxParts]float64
	err := o.Pass(r, grad, parameters, func(part, first int, scores matrix.View) {
		p := make([]float64, o.classes)
		var sum float64
		for i := first; i < first+scores.Rows; i++ {
			row, weight := scores.Row(i-first), o.Weight(i)
			loss := rowLoss(row, p, int(o.class[i]))
			if o.heldOut.has(i) {
				o.heldOut.losses[i] = o.heldOut.Cases[i].TestWeight * loss
				weight = 0
			}
			sum += weight * loss
			floats.Scale(weight, row)
			if o.curvatures.Rows == 1 {
				p[0] = floats.Sum(p) / float64(len(p))
			}
			for k := range o.curvatures.Rows {
				o.curvatures.Row(k)[i] = weight * p[k]
			}
		}
		losses[part] += sum
	})
	loss := floats.Sum(losses[:])
	for k := range parameters.Rows {
		coef := parameters.Row(k)[:o.Cols]
		floats.AddScaled(grad.Row(k)[:o.Cols], o.alpha, coef)
		loss += o.alpha * floats.Dot(coef, coef) / 2
	}
	return loss, err
}
