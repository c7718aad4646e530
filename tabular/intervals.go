package tabular

import (
	"context"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/hyper"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/tabular/internal/conformal"
)

// intervals are split conformal, on residuals that are divided by a fitted scale, so that noisy rows get wide ones.
type intervals struct {
	// reaches has one, for a scale of 1. Only a file of format 3 has more.
	reaches []reachAt
	// scale takes a row and then its prediction. It is nil where the residuals were too few to learn from.
	scale *learner
}

// A reachAt is the reach at one prediction. Between two of them it is interpolated.
type reachAt struct {
	predicted float64
	conformal.Reach
}

const (
	// With fewer residuals than this, a fitted scale would add more noise than it removed.
	scaleResiduals = 100
	// The scale's regressor learns log(size + scaleFloor) of a residual, in units of their mean size. Without the
	// floor, the least residuals would be its outliers. It is also the least scale. Saved models depend on it.
	scaleFloor = 0.1
)

func scaleOf(output float64) float64 { return max(scaleFloor, math.Exp(output)-scaleFloor) }

// fitScale returns that of a regression, or nil, and a calibration on the rows that the scale's own fit held out.
func (p problem) fitScale(ctx context.Context, h heldOut, coverage float64) (*learner, *calibration, error) {
	constant := slices.Repeat([]float64{1}, len(h.rows))
	if len(h.rows) < scaleResiduals || h.residuals.RMS() == 0 {
		return nil, p.newCalibration(h, constant, coverage), nil
	}
	scale, training, err := p.sizesOf(h).train(ctx, hyper.Scale())
	if isUnfit(err) {
		return nil, p.newCalibration(h, constant, coverage), nil
	}
	if err != nil {
		return nil, nil, err
	}
	var scales []float64
	for k := range training.HeldOut {
		scales = append(scales, scaleOf(training.Predictions.At(k, 0)))
	}
	return &scale, p.newCalibration(h.pick(training.HeldOut), scales, coverage), nil
}

// sizesOf returns the problem of the scale.
func (p problem) sizesOf(h heldOut) problem {
	sizes := problem{
		x:    beside(rowsOf(p.x, h.rows), h.predicted),
		opts: learn.TrainOptions{Categorical: p.opts.Categorical, Smooth: true, Workers: p.opts.Workers, Seed: p.opts.Seed},
	}
	mean := 0.0
	for _, r := range h.residuals {
		mean += math.Abs(r.Value) / float64(len(h.rows))
	}
	for _, r := range h.residuals {
		sizes.y = append(sizes.y, math.Log(math.Abs(r.Value)/mean+scaleFloor))
		sizes.opts.Groups = append(sizes.opts.Groups, r.Unit)
	}
	return sizes
}

// beside returns x with one more column.
func beside(x *mat.Dense, column []float64) *mat.Dense {
	wide := new(mat.Dense)
	wide.Augment(x, mat.NewDense(len(column), 1, column))
	return wide
}

// reach returns that of each row of x, given their predictions.
func (in *intervals) reach(x *mat.Dense, predicted []float64) ([]conformal.Reach, error) {
	reaches := make([]conformal.Reach, x.RawMatrix().Rows)
	for i := range reaches {
		reaches[i] = in.reachAt(predicted[i])
	}
	if in.scale == nil {
		return reaches, nil
	}
	outputs, err := in.scale.outputs(beside(x, predicted))
	if err != nil {
		return nil, err
	}
	for i := range reaches {
		reaches[i] = reaches[i].Times(scaleOf(outputs.At(i, 0)))
	}
	return reaches, nil
}

func (in *intervals) reachAt(predicted float64) conformal.Reach {
	k := sort.Search(len(in.reaches), func(k int) bool { return in.reaches[k].predicted >= predicted })
	if k == 0 || k == len(in.reaches) {
		return in.reaches[max(0, k-1)].Reach
	}
	a, b := in.reaches[k-1], in.reaches[k]
	share := (predicted - a.predicted) / (b.predicted - a.predicted)
	return conformal.Reach{Below: a.Below + share*(b.Below-a.Below), Above: a.Above + share*(b.Above-a.Above)}
}

// A calibration is held-out rows of a regression, with the parts of their intervals: a
// reach times each one's scale, plus the allowances that it has been given.
type calibration struct {
	heldOut
	table    *mat.Dense
	coverage float64
	scales   []float64
	allowed  []conformal.Reach
	first    conformal.Reach // before any allowance
}

func (p problem) newCalibration(h heldOut, scales []float64, coverage float64) *calibration {
	c := &calibration{heldOut: h, table: p.x, coverage: coverage, scales: scales, allowed: make([]conformal.Reach, len(scales))}
	c.first = c.reach()
	return c
}

// reach returns the one with which the rows are covered.
func (c *calibration) reach() conformal.Reach {
	scores := slices.Clone(c.residuals)
	for i, r := range scores {
		scores[i].Value = c.allowed[i].Miss(r.Value) / c.scales[i]
	}
	return scores.Reach(c.coverage)
}

// allow gives the rows whose j-th input matches the allowance that they need, to be covered as
// the others are, and returns it. If they are too few to say, it returns a guess.
func (c *calibration) allow(j int, matches func(float64) bool, guess conformal.Reach) conformal.Reach {
	var matching []int
	var misses conformal.Residuals
	for i, r := range c.residuals {
		if matches(c.table.At(c.rows[i], j)) {
			r.Value = c.first.Times(c.scales[i]).Plus(c.allowed[i]).Miss(r.Value)
			r.Unit = i // the reach has allowed for the units already
			misses = append(misses, r)
			matching = append(matching, i)
		}
	}
	if matching == nil || misses.Evidence() < conformal.Needed(c.coverage) {
		return guess
	}
	if !misses.ExceedChance(c.coverage) {
		return conformal.Reach{}
	}
	needed := misses.Reach(c.coverage)
	for _, i := range matching {
		c.allowed[i] = c.allowed[i].Plus(needed)
	}
	return needed
}
