package solve

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/simd"
)

// Softmax sets p to the probabilities of some scores, which may be p. A lone score stands against 0 for the first class.
// Going through floats.LogSumExp would take each exponential twice, and twice the time.
func Softmax(p, scores []float64) {
	skipped := len(p) - len(scores)
	clear(p[:skipped])
	copy(p[skipped:], scores)
	first := floats.MaxIdx(p)
	top := p[first]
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

var exponentialPool = sync.Pool{New: func() any { return new([]float64) }}

// evaluate returns the objective at parameters, and sets grad.
func (o *objective) evaluate(r job.Run, grad, parameters matrix.View) (float64, error) {
	var losses [design.MaxParts]float64
	err := o.Pass(r, grad, parameters, func(part, first int, scores matrix.View) {
		buf := exponentialPool.Get().(*[]float64)
		defer exponentialPool.Put(buf)
		const step = 64 // rows, whose exponentials stay in cache
		for i := 0; i < scores.Rows; i += step {
			some := scores.Slice(i, min(i+step, scores.Rows), 0, scores.Cols)
			losses[part] += o.addRows(first+i, some, matrix.Reuse(buf, some.Rows, o.classes))
		}
	})
	loss := floats.SumCompensated(losses[:])
	for k := range parameters.Rows {
		coef := parameters.Row(k)[:o.Cols]
		floats.AddScaled(grad.Row(k)[:o.Cols], o.alpha, coef)
		loss += o.alpha * floats.Dot(coef, coef) / 2
	}
	return loss, err
}

// addRows returns the weighted sum of -ln p(class) over some rows, replaces their scores by its derivatives, and sets their
// curvatures. Nothing in it cancels, so a row that is fitted well keeps its digits. odds is room for each class's against the likeliest.
// With its exponentials in SIMD, all this takes half to two thirds of the time of floats.LogSumExp alone, at 10 to 26 classes.
func (o *objective) addRows(first int, scores, odds matrix.View) (sum float64) {
	skipped := o.classes - scores.Cols // a lone score stands against 0 for the first class
	tops, margins := make([]int, scores.Rows), make([]float64, scores.Rows)
	for i := range scores.Rows {
		row := odds.Row(i)
		row[0] = 0
		copy(row[skipped:], scores.Row(i))
		tops[i] = floats.MaxIdx(row)
		floats.AddConst(-row[tops[i]], row)
		margins[i] = -row[o.class[first+i]]
	}
	simd.Exp(odds.Data, odds.Data, 1)

	for i, top := range tops {
		row, class, weight := odds.Row(i), int(o.class[first+i]), o.Weight(first+i)
		row[top] = 0
		others := floats.Sum(row)
		loss := margins[i] + math.Log1p(others)
		if o.heldOut.has(first + i) {
			o.heldOut.losses[first+i] = o.heldOut.Cases[first+i].TestWeight * loss
			weight = 0
		}
		sum += weight * loss
		o.setCurvatures(first+i, row, top, others, weight)

		wrong := others
		if class != top {
			wrong += 1 - row[class]
		}
		row[top] = 1
		row[class] = -wrong
		floats.ScaleTo(scores.Row(i), weight/(1+others), row[skipped:])
	}
	return sum
}

// setCurvatures sets those of row i, p(1 - p), from the odds of the classes other than the top one, which add up to others.
func (o *objective) setCurvatures(i int, odds []float64, top int, others, weight float64) {
	weight /= (1 + others) * (1 + others)
	if o.curvatures.Rows == 1 {
		o.curvatures.Data[i] = weight * (others*(2+others) - floats.Dot(odds, odds)) / float64(o.classes)
		return
	}
	for k, v := range odds {
		o.curvatures.Row(k)[i] = weight * v * (1 + others - v)
	}
	o.curvatures.Row(top)[i] = weight * others
}
