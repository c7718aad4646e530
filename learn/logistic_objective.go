package learn

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/stream"
)

// An objective is the logistic loss on centred features. Its parameters, theta,
// are the coefficients by rows and then the intercepts.
type objective struct {
	run               run
	stream            *stream.Stream
	features, outputs int

	class  []int32 // of each row, as an index
	fold   []int8
	counts []int // of each class

	kept   []matrix.View // the first blocks of features
	centre []float64
	gram   matrix.View // the lower triangle of ZᵀZ, unless F is over maxPreconditioned
	trace  float64

	last             evaluation
	blockBuf, scores []float64
}

// An evaluation is what a pass finds besides the gradient.
type evaluation struct {
	loss, heldOutLoss float64
	curvature         float64 // the mean of p(1-p)
}

// maxPreconditioned is the F past which ZᵀZ costs more than the steps that it saves.
const maxPreconditioned = 4096

func newObjective(r run, s *stream.Stream, labels, classes []int, budget int) (*objective, error) {
	f := s.Map.OutputDim()
	o := &objective{
		run: r, stream: s, features: f, outputs: outputsFor(classes),
		class: make([]int32, len(labels)), fold: make([]int8, len(labels)), counts: make([]int, len(classes)),
	}
	if !limit.Fits(o.outputs, f, 8, limit.Frequencies*2) {
		return nil, errs.TooLarge("logistic regression on %d features and %d classes has too many coefficients", f, len(classes))
	}
	for i, label := range labels {
		k, _ := slices.BinarySearch(classes, label)
		o.class[i] = int32(k)
		o.counts[k]++
	}
	if err := o.keep(budget); err != nil {
		return nil, err
	}
	if f <= maxPreconditioned {
		o.gram = matrix.New(f, f)
	}
	err := o.each(func(_ int, z matrix.View) {
		if o.trace += floats.Dot(z.Data, z.Data); o.gram.Data != nil {
			r.MulAddLower(o.gram, 1, linalg.T(z), linalg.N(z))
		}
	})
	if !(o.trace > 1e-280) { // constant features: any scale will do
		o.trace = 1
	}
	return o, err
}

func (o *objective) blockRows() int { return featureRows(o.features + o.outputs) }

// keep finds the mean of the features, and stores centred blocks while the budget lasts.
func (o *objective) keep(budget int) error {
	o.centre = make([]float64, o.features)
	err := eachFeatureBlock(o.stream, o.blockRows(), func(first int, z matrix.View) error {
		for i := range z.Rows {
			floats.Add(o.centre, z.Row(i))
		}
		if budget = max(-1, budget-len(z.Data)); budget >= 0 {
			o.kept = append(o.kept, matrix.Clone(z))
		}
		return cmp.Or(squarable("the map's output", first, z), o.run.report("features", first+z.Rows, o.stream.Rows))
	})
	floats.Scale(1/float64(o.stream.Rows), o.centre)
	for _, z := range o.kept {
		o.subtractCentre(z)
	}
	return err
}

func (o *objective) subtractCentre(z matrix.View) {
	for i := range z.Rows {
		floats.Sub(z.Row(i), o.centre)
	}
}

// each visits the centred features, whether kept or computed again.
func (o *objective) each(visit func(first int, z matrix.View)) error {
	step := o.blockRows()
	for b, first := 0, 0; first < o.stream.Rows && o.run.Ctx.Err() == nil; b, first = b+1, first+step {
		if b < len(o.kept) {
			visit(first, o.kept[b])
			continue
		}
		z := matrix.Reuse(&o.blockBuf, min(step, o.stream.Rows-first), o.features)
		if err := o.stream.Features(z, first); err != nil {
			return err
		}
		o.subtractCentre(z)
		visit(first, z)
	}
	return o.run.Ctx.Err()
}

func (o *objective) split(theta []float64) (coef matrix.View, intercepts []float64) {
	return matrix.Shaped(o.outputs, o.features, theta), theta[o.outputs*o.features:]
}

// start returns the best theta without features.
func (o *objective) start() []float64 {
	theta := make([]float64, o.outputs*(o.features+1))
	_, intercepts := o.split(theta)
	for k, count := range o.counts[len(o.counts)-o.outputs:] {
		intercepts[k] = math.Log(float64(count) / float64(o.counts[0]))
	}
	return theta
}

// evaluate sets grad and o.last at theta, training on all rows but those of one fold.
func (o *objective) evaluate(grad, theta []float64, alpha float64, fold int) error {
	coef, intercepts := o.split(theta)
	gradCoef, gradIntercepts := o.split(grad)
	floats.ScaleTo(gradCoef.Data, alpha, coef.Data)
	clear(gradIntercepts)
	o.last = evaluation{loss: floats.Dot(gradCoef.Data, coef.Data) / 2}
	p := make([]float64, len(o.counts))
	err := o.each(func(first int, z matrix.View) {
		residuals := matrix.Reuse(&o.scores, z.Rows, o.outputs)
		o.run.Mul(residuals, linalg.N(z), linalg.T(coef))
		for i := range z.Rows {
			row := residuals.Row(i)
			floats.Add(row, intercepts)
			loss, curvature := rowLoss(row, p, int(o.class[first+i]))
			if int(o.fold[first+i]) == fold {
				o.last.heldOutLoss += loss
				clear(row)
				continue
			}
			o.last.loss, o.last.curvature = o.last.loss+loss, o.last.curvature+curvature
			floats.Add(gradIntercepts, row)
		}
		o.run.MulAdd(gradCoef, 1, linalg.T(residuals), linalg.N(z))
	})
	o.last.curvature /= float64(o.stream.Rows)
	return err
}

// rowLoss replaces scores by the derivatives of the loss. Nothing in it cancels,
// so a row that is fitted well keeps its digits. p is scratch space.
func rowLoss(scores, p []float64, class int) (loss, curvature float64) {
	skipped, own := len(p)-len(scores), 0.0
	if class >= skipped {
		own = scores[class-skipped]
	}
	top, logSum := softmax(p, scores)
	for _, v := range p {
		curvature += v * (1 - v)
	}
	p[class] = 0
	p[class] = -floats.Sum(p)
	copy(scores, p[skipped:])
	return top - own + logSum, curvature / float64(len(p))
}
