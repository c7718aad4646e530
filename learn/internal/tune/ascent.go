package tune

import (
	"errors"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/parallel"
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
	size  size      // of a batch
	rows  []int     // of the sample, from which batches are drawn
	spare sync.Pool // of *evidence
}

func (t *tuner) newAscent(rows []int) *ascent {
	s := t.fit(ascentSize)
	s.rows = min(s.rows, len(rows))
	s.frequencies = min(s.frequencies, max(fewestBatchFrequencies, s.rows))
	a := &ascent{tuner: t, size: s, rows: rows}
	a.spare.New = func() any { return newEvidence(s, t.width(), t.y.Cols, t.isLabels) }
	return a
}

// A draw is the frequencies and the rows of one step.
type draw struct {
	m    *rff.FeatureMap
	rows []int
}

// draws returns those of the steps after some are taken. They go by the step's number, so that paths are compared on the same batches.
func (a *ascent) draws(taken, steps int) ([]draw, error) {
	draws := make([]draw, steps)
	return draws, parallel.For(parallel.Workers(a.run.Workers), steps, func(k int) (err error) {
		rnd := random.Seeded(a.seed + uint64(taken+k+1)<<32)
		d := &draws[k]
		d.m, err = a.drawMap(a.size.frequencies, rnd)
		d.rows = random.Prefix(rnd, len(a.rows), a.size.rows)
		for i, k := range d.rows {
			d.rows[i] = a.rows[k]
		}
		return err
	})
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
	draws, err := a.draws(0, openingSteps)
	if err != nil {
		return nil, err
	}
	paths := make([]*path, len(starts))
	err = a.run.Each("", len(starts), func(r job.Run, i int) error {
		n := len(starts[i].scales) + 1
		paths[i] = &path{scales: slices.Clone(starts[i].scales), alpha: starts[i].alpha, mean: make([]float64, n), square: make([]float64, n)}
		batch := a.spare.Get().(*evidence)
		defer a.spare.Put(batch)
		for _, d := range draws {
			if err := a.step(r, batch, paths[i], d, 1); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	best := paths[0]
	for _, p := range paths {
		if p.loss < best.loss {
			best = p
		}
	}
	return best, a.settle(best, mainSteps)
}

// improve takes the path of a trial further, and returns the better of the trials before and after.
func (a *ascent) improve(before trial) (trial, error) {
	p := before.path
	p.scales = slices.Clone(before.scales)
	if err := a.settle(p, closingSteps); err != nil {
		return trial{}, err
	}
	after, err := a.try(p.scales, compareSize, 0)
	return slices.MinFunc([]trial{after, before}, byCriterion), err
}

// settle takes some steps, and lets the rate fall to 0 over their second half.
func (a *ascent) settle(p *path, steps int) (err error) {
	const drawnAtOnce = 16 // enough for the workers, in little memory
	batch := a.spare.Get().(*evidence)
	defer a.spare.Put(batch)
	var draws []draw
	for left := steps; left > 0; left-- {
		if len(draws) == 0 {
			draws, err = a.draws(p.steps, min(left, drawnAtOnce))
			if err != nil {
				return err
			}
		}
		if err := a.step(a.run.Quiet(), batch, p, draws[0], min(1, 2*float64(left)/float64(steps))); err != nil {
			return err
		}
		draws = draws[1:]
		if err := a.run.Report(learnStage, steps-left+1, steps); err != nil {
			return err
		}
	}
	return nil
}

func (a *ascent) step(r job.Run, batch *evidence, p *path, d draw, rate float64) error {
	p.steps++
	for i, row := range d.rows {
		copy(batch.y.Row(i), a.y.Row(row))
	}
	a.scale(r, batch.x, d.rows, p.scales)
	batch.reaches = a.columns.deviations()
	for k, deviation := range batch.reaches {
		batch.reaches[k] = reach * max(1, deviation/p.scales[k])
	}
	grad := make([]float64, len(p.mean))
	loss, err := batch.gradient(r, grad, d.m.WithWorkers(r.Workers), &p.alpha)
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
