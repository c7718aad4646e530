package train

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/holdout"
	"github.com/rff/rff/internal/hyper"
	"github.com/rff/rff/internal/matrix"
)

// A validation is the held-out rows, fold after fold, and the loss of scores for them. Scores are a matrix
// with the outputs of each of those rows: its standardised targets, or its logits.
type validation struct {
	*targets
	ctx   context.Context
	hyper hyper.Blend
	split *holdout.Folds
	folds []fold
	rows  []int
	// chances are those with which the rows were drawn from their folds. isUniform marks the ones that a draw at one
	// rate for all would have had. Both are all 1, or true, unless the folds have more rows than there is room for.
	chances   []float64
	isUniform []bool
	// shares of the loss add up to 1. Each class has its share of all the rows, since a rare one can have
	// far more or less than that of those held out, which would shift its probability.
	shares []float64
	// priors are the scores of each fold's best constant. That of all the rows has seen the fold, and
	// where groups are few and differ, it would beat any honest fit.
	priors        matrix.View
	priorLosses   matrix.View // as eachLoss gives them
	caution       float64     // that of the units
	hasFarTargets bool        // whether a few targets hold most of the loss
	isEnough      bool        // whether the rows are enough to choose by
}

// A fold is the held-out rows [lo, hi).
type fold struct {
	lo, hi int
	window window
	split  split
	prior  []float32
}

// of returns the fold's part of some scores.
func (f *fold) of(scores matrix.View) matrix.View { return scores.Slice(f.lo, f.hi, 0, scores.Cols) }

func (t *trainer) newValidation(folds *holdout.Folds) (*validation, error) {
	v := &validation{targets: t.data.targets, ctx: t.run.Ctx, hyper: t.Hyper.Blend, split: folds, folds: make([]fold, folds.Count)}
	v.drawRows(t.data.rowWidth+v.outputs, stream(t.Seed, validationStream))
	v.priors = matrix.New(len(v.rows), v.outputs)
	for k := range v.folds {
		f := &v.folds[k]
		f.prior = v.bestConstant(func(row int) bool { return int(folds.Of[row]) != k })
		for i := f.lo; i < f.hi; i++ {
			for output, prior := range f.prior {
				v.priors.Row(i)[output] = float64(prior)
			}
			f.window.sources = append(f.window.sources, int32(v.rows[i]))
		}
		if err := t.data.load(t.run, &f.window); err != nil {
			return nil, err
		}
		f.split = split{foldOf: folds.Of, fold: int8(k), unseen: t.data.onlyIn(&f.window)}
	}
	v.isEnough = len(v.rows) >= min(t.Hyper.Search.MinHeldOut, (len(v.cases)+1)/2)
	v.setShares()
	v.caution = t.units.Caution()
	v.hasFarTargets = v.classes == 0 && t.units.Tails() > holdout.HeavyTails && len(v.rows) >= t.Hyper.Search.MinHeldOut
	v.priorLosses = matrix.New(len(v.rows), v.values.Cols)
	v.eachLoss(v.priors, func(i, k int, loss float64) { v.priorLosses.Row(i)[k] = loss })
	return v, nil
}

// The held-out rows stay encoded, so about mostHeldOut are drawn, or fewer if they would take over mostHeldOutCells inputs and outputs.
const fewestHeldOut, mostHeldOut, mostHeldOutCells = 4000, 1 << 16, 1 << 21

// drawRows lists the rows of each fold, which are so wide, or an importance sample of them.
func (v *validation) drawRows(width int, rnd *rand.Rand) {
	heldOut := v.split.HeldOut()
	rate := float64(min(max(mostHeldOutCells/width, fewestHeldOut), mostHeldOut)) / float64(len(heldOut))
	for k := range v.folds {
		v.folds[k].lo = len(v.rows)
		for _, row := range heldOut {
			if int(v.split.Of[row]) != k {
				continue
			}
			chance, draw := v.cases[row].Chance(rate, v.weights[row]), rnd.Float64()
			if draw < chance || len(v.rows) == v.folds[k].lo {
				v.rows = append(v.rows, row)
				v.chances = append(v.chances, chance)
				v.isUniform = append(v.isUniform, draw < rate)
			}
		}
		v.folds[k].hi = len(v.rows)
	}
}

// weight is that of the i-th held-out row in a loss.
func (v *validation) weight(i int) float64 { return v.cases[v.rows[i]].TestWeight / v.chances[i] }

func (v *validation) setShares() {
	inAll, inHeldOut := make([]float64, max(1, v.classes)), make([]float64, max(1, v.classes))
	for _, c := range v.cases {
		inAll[c.Class] += c.TestWeight
	}
	for i, row := range v.rows {
		inHeldOut[v.cases[row].Class] += v.weight(i)
	}
	total := 0.0
	for class, weight := range inAll {
		if inHeldOut[class] > 0 {
			total += weight
		}
	}
	for i, row := range v.rows {
		class := v.cases[row].Class
		v.shares = append(v.shares, v.weight(i)/inHeldOut[class]*(inAll[class]/total))
	}
}

// A crossFit is one method, fitted once for each fold, with its scores for the rows that it left out.
type crossFit struct {
	functions []Function // before calibration
	scores    matrix.View
	gains     gains
	loss      float64 // once calibrated
}

func (v *validation) newCrossFit() *crossFit {
	return &crossFit{functions: make([]Function, len(v.folds)), scores: matrix.New(len(v.rows), v.outputs)}
}

// gains correct the confidence of each output. They are the reciprocals of temperatures (Guo et al., 2017).
// A gain under 1 makes room for the prior, which is all that 0 leaves.
type gains []float64

func (g gains) apply(k int, score, prior float64) float64 { return g[k]*score + max(0, 1-g[k])*prior }

func (g gains) applyAll(scores, priors matrix.View) {
	for i := range scores.Rows {
		for k, score := range scores.Row(i) {
			scores.Row(i)[k] = g.apply(k, score, priors.Row(i)[k])
		}
	}
}

// calibrate finds the gains with the least loss, applies them to the scores, and sets that loss.
func (v *validation) calibrate(c *crossFit) error {
	c.gains = slices.Repeat(gains{1}, v.outputs)
	if v.isEnough {
		c.gains = v.perOutput(func(k int) float64 { return v.bestGain(c.scores, k) })
	}
	if err := v.ctx.Err(); err != nil {
		return err
	}
	c.gains.applyAll(c.scores, v.priors)
	if v.hasFarTargets {
		beats := v.beatsPrior(c.scores)
		kept := gains(v.perOutput(func(k int) float64 {
			if beats[k] {
				return 1
			}
			return 0
		}))
		kept.applyAll(c.scores, v.priors)
		floats.Mul(c.gains, kept)
	}
	c.loss = v.loss(c.scores)
	return nil
}

// bestGain returns the gain g with the least loss, capped, and shrunk by Wiener's factor g²/(g² + variance). A
// gain that chance could explain then leaves little but the prior.
func (v *validation) bestGain(scores matrix.View, k int) float64 {
	gain, variance := v.uncappedGain(scores, k)
	if gain == 0 {
		return 0
	}
	wiener := gain * gain / (gain*gain + (1+v.hyper.RareVariance*v.caution)*variance)
	if gain >= 1 {
		most := v.hyper.MaxValueGain
		if v.classes > 0 {
			most = v.hyper.MaxClassGain
		}
		gain, _ = v.bestMix(matrix.New(len(v.rows), v.outputs), scores, k, 1, most)
	}
	return wiener * gain
}

// uncappedGain returns the best factor on the scores' distance from the prior, and its variance.
func (v *validation) uncappedGain(scores matrix.View, k int) (gain, variance float64) {
	const largest = 100
	return v.bestMix(v.priors, scores, k, 0, largest)
}

// perOutput returns a value for each output: its own for a target, and one for all classes.
func (v *validation) perOutput(value func(k int) float64) (values []float64) {
	if v.classes > 0 {
		return slices.Repeat([]float64{value(0)}, v.outputs)
	}
	for k := range v.outputs {
		values = append(values, value(k))
	}
	return values
}

// smoothing spreads the labels as if a part of one more row, of unknown class, had been
// held out. Without it, rows that are all right would ask for certainty.
func (v *validation) smoothing() float64 {
	const unknownRow = 0.3
	return unknownRow / float64(1+len(v.rows))
}

// eachLoss visits each held-out row's share of the squared error of each target, or of the one log loss.
func (v *validation) eachLoss(scores matrix.View, visit func(i, k int, loss float64)) {
	logits, smoothing := make([]float64, v.classes), v.smoothing()
	for i, row := range v.rows {
		if v.classes == 0 {
			for k, score := range scores.Row(i) {
				residual := score - float64(v.values.Row(row)[k])
				visit(i, k, v.shares[i]*residual*residual)
			}
			continue
		}
		copy(logits[v.classes-scores.Cols:], scores.Row(i)) // a lone score stands against 0 for the first class
		loss := floats.LogSumExp(logits)
		for k, score := range scores.Row(i) {
			loss -= v.label(row, k, smoothing) * score
		}
		visit(i, 0, v.shares[i]*loss)
	}
}

// losses returns the mean squared error of each target, or the one log loss.
func (v *validation) losses(scores matrix.View) []float64 {
	losses := make([]float64, v.values.Cols)
	v.eachLoss(scores, func(_, k int, loss float64) { losses[k] += loss })
	return losses
}

// beatsPrior reports, for each of the losses, whether some scores do so by more than luck.
func (v *validation) beatsPrior(scores matrix.View) (beats []bool) {
	gains := make([]holdout.Gain, v.values.Cols)
	v.eachLoss(scores, func(i, k int, loss float64) { gains[k].Add(loss, v.priorLosses.Row(i)[k]) })
	for _, g := range gains {
		beats = append(beats, g.Loss < g.Constant && (!v.hasFarTargets || g.IsClear()))
	}
	return beats
}

// loss is the geometric mean of the losses, so that a noisy target does not outweigh a precise one.
func (v *validation) loss(scores matrix.View) float64 {
	const exact = 1e-14 // the square of float32's rounding
	var logs, count float64
	for k, loss := range v.losses(scores) {
		if _, deviation := v.units(k); deviation > 0 {
			logs += math.Log(max(loss, exact))
			count++
		}
	}
	return math.Exp(logs / max(count, 1))
}

// bestFold returns the one whose scores gain most on its prior.
func (v *validation) bestFold(scores matrix.View) int {
	ratios := make([]float64, len(v.folds))
	for k, f := range v.folds {
		only := *v
		only.rows, only.shares = v.rows[f.lo:f.hi], v.shares[f.lo:f.hi]
		ratios[k] = only.loss(f.of(scores)) / only.loss(f.of(v.priors))
	}
	return floats.MinIdx(ratios)
}
