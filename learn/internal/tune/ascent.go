package tune

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/random"
)

// Adam's steps, and its rates in the logarithms of the length scales and of alpha.
// The two must move together: a longer scale wants a far smaller alpha.
const (
	openingSteps = 10 // from every start
	mainSteps    = 40 // from the best of those
	closingSteps = 20 // with the held-out rows, where rows are few
	scaleRate    = 0.2
	alphaRate    = 0.45
)

const (
	// A batch has no more frequencies than rows, unless that would be too few to stand for the kernel.
	fewestBatchFrequencies = 64
	// reach is how far out a row counts in the gradient, in length scales or in deviations.
	reach = 3
)

// An ascent raises the evidence by Adam (Kingma and Ba, 2015). Each step draws new rows and
// new frequencies, so that the scales suit the kernel and not one draw of a few features.
type ascent struct {
	*tuner
	batch *evidence
	rows  []int        // of the sample, from which batches are drawn
	done  func() error // called after each step
}

func (t *tuner) newAscent(rows []int, done func() error) *ascent {
	s := t.fit(ascentSize)
	s.rows = min(s.rows, len(rows))
	s.frequencies = min(s.frequencies, max(fewestBatchFrequencies, s.rows))
	return &ascent{tuner: t, batch: newEvidence(s, t.width(), t.y.Cols, t.isLabels), rows: rows, done: done}
}

// A path is the state of Adam from one start.
type path struct {
	scales       []float64
	alpha        float64
	mean, square []float64 // moving averages of the gradient
	loss         float64   // a moving average too
	steps        int
}

// fromBest takes a few steps from each start, and goes on from the best.
func (a *ascent) fromBest(starts []trial) (*path, error) {
	var best *path
	for _, start := range starts {
		n := len(start.scales) + 1
		p := &path{scales: slices.Clone(start.scales), alpha: start.alpha, mean: make([]float64, n), square: make([]float64, n)}
		if err := a.advance(p, openingSteps, false); err != nil {
			return nil, err
		}
		if best == nil || p.loss < best.loss {
			best = p
		}
	}
	return best, a.advance(best, mainSteps, true)
}

// improve takes the path of a trial further, and returns the better of the trials before and after.
func (a *ascent) improve(before trial) (trial, error) {
	p := before.path
	p.scales = slices.Clone(before.scales)
	if err := a.advance(p, closingSteps, true); err != nil {
		return trial{}, err
	}
	after, err := a.try(p.scales, compareSize, 0)
	return slices.MinFunc([]trial{after, before}, byCriterion), err
}

// advance takes some steps. To settle, it lets the rate fall to 0 over their second half.
func (a *ascent) advance(p *path, steps int, settle bool) error {
	for left := steps; left > 0; left-- {
		rate := 1.0
		if settle {
			rate = min(1, 2*float64(left)/float64(steps))
		}
		if err := a.step(p, rate); err != nil {
			return err
		}
		if err := a.done(); err != nil {
			return err
		}
	}
	return nil
}

// step draws by the step's number, so that paths are compared on the same batches.
func (a *ascent) step(p *path, rate float64) error {
	p.steps++
	rnd := random.Seeded(a.seed + uint64(p.steps)<<32)
	m, err := a.drawMap(a.batch.byPhase.Cols, rnd)
	if err != nil {
		return err
	}
	rows := random.Prefix(rnd, len(a.rows), a.batch.x.Rows)
	for i, k := range rows {
		rows[i] = a.rows[k]
		copy(a.batch.y.Row(i), a.y.Row(rows[i]))
	}
	a.scale(a.batch.x, rows, p.scales)
	a.batch.reaches = a.columns.deviations()
	for k, deviation := range a.batch.reaches {
		a.batch.reaches[k] = reach * max(1, deviation/p.scales[k])
	}
	grad := make([]float64, len(p.mean))
	loss, err := a.batch.gradient(a.run.Quiet(), grad, m, &p.alpha)
	singular := errors.Is(err, errs.ErrParameter)
	if err != nil && !singular {
		return err
	}
	if singular || !errs.Finite(floats.Sum(grad)) {
		p.alpha *= 10
		p.loss = math.Inf(1)
		return nil
	}
	p.loss = (p.loss + loss) / 2
	p.move(grad, rate)
	return nil
}

// move is Adam's update. A derivative well under leastSlope, which the batch
// hardly supports, moves its scale only in proportion.
func (p *path) move(grad []float64, rate float64) {
	const keepMean, keepSquare, leastSlope = 0.7, 0.9, 0.3
	meanBias, squareBias := 1-math.Pow(keepMean, float64(p.steps)), 1-math.Pow(keepSquare, float64(p.steps))
	for j, g := range grad {
		p.mean[j] = keepMean*p.mean[j] + (1-keepMean)*g
		p.square[j] = keepSquare*p.square[j] + (1-keepSquare)*g*g
		direction := rate * p.mean[j] / meanBias / (math.Sqrt(p.square[j]/squareBias) + leastSlope)
		if j < len(p.scales) {
			p.scales[j] *= math.Exp(-scaleRate * direction)
		} else {
			p.alpha *= math.Exp(-alphaRate * direction)
		}
	}
}
