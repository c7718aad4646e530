package solve

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/holdout"
)

// A Curve is the error on rows that were left out of the fit, at each of some alphas.
type Curve struct {
	Alphas  []float64
	errors  []targetError // for each alpha in turn, of each target
	caution float64

	variances []float64 // of the targets
	isLabels  bool
}

// A targetError is a weighted mean squared error, in units of the target's variance.
type targetError struct {
	loss      float64
	truncated holdout.Gain // in which no one row decides
}

func newCurve(alphas, variances []float64, isLabels bool, units *holdout.Units) Curve {
	return Curve{alphas, make([]targetError, len(alphas)*len(variances)), units.Caution(), variances, isLabels}
}

func (c Curve) at(a int) []targetError { return c.errors[a*len(c.variances):][:len(c.variances)] }

// Loss is the mean squared error of target t at Alphas[a].
func (c Curve) Loss(a, t int) float64 { return c.at(a)[t].loss * cmp.Or(c.variances[t], 1) }

// MeanLoss is the mean squared error over all targets at Alphas[a].
func (c Curve) MeanLoss(a int) (mean float64) {
	for t := range c.variances {
		mean += c.Loss(a, t) / float64(len(c.variances))
	}
	return mean
}

// Criterion is what a search minimises: the mean over the targets of the logarithm of
// the truncated loss, with an allowance for luck. So it does not depend on a target's units, and a noisy target does not
// outweigh a precise one. Coded labels share a unit, and their losses are averaged first.
func (c Curve) Criterion(a int) float64 {
	varied := float64(floats.Count(func(v float64) bool { return v > 0 }, c.variances))
	var logLoss, meanLoss, luck float64
	for t, e := range c.at(a) {
		meanLoss += e.truncated.Loss * cmp.Or(c.variances[t], 1) / float64(len(c.variances))
		if c.variances[t] > 0 {
			logLoss += math.Log(max(e.truncated.Loss, residualFloor*residualFloor)) / varied
			luck += e.truncated.Luck() / varied
		}
	}
	if c.isLabels {
		logLoss = math.Log(meanLoss)
	}
	return logLoss + c.caution*luck
}

// Best returns the index of the alpha with the least Criterion.
func (c Curve) Best() int { return argmin(len(c.Alphas), c.Criterion) }

// add counts a row that has some share of the weight at Alphas[a], with its residuals and its centred targets.
func (c Curve) add(a int, share float64, residuals, centred []float64) {
	sums := c.at(a)
	for t, e := range residuals {
		unit := cmp.Or(c.variances[t], 1) // in which the squares of losses stay finite
		loss, constant := share*(e*e/unit), share*(centred[t]*centred[t]/unit)
		sums[t].loss += loss
		sums[t].truncated.Add(holdout.TruncateLoss(loss, constant, share, 1), constant)
	}
}

// merge adds rows that were counted apart to Alphas[a].
func (c Curve) merge(a int, others []targetError) {
	sums := c.at(a)
	for t, e := range others {
		sums[t].loss += e.loss
		sums[t].truncated.Merge(e.truncated)
	}
}

// exclude keeps Alphas[a] from being chosen.
func (c Curve) exclude(a int) {
	for t := range c.variances {
		c.at(a)[t].loss = math.Inf(1)
		c.at(a)[t].truncated.Loss = math.Inf(1)
	}
}
