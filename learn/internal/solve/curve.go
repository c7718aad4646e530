package solve

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/holdout"
)

// A Curve is the error on rows that were left out of the fit, at each of some alphas.
type Curve struct {
	Alphas []float64
	// gains has, for each alpha in turn, each target's weighted mean squared error beside a constant's, in units of its variance.
	gains   []holdout.Gain
	caution float64

	variances []float64 // of the targets
	isLabels  bool
}

func newCurve(alphas, variances []float64, isLabels bool, units *holdout.Units) Curve {
	return Curve{alphas, make([]holdout.Gain, len(alphas)*len(variances)), units.Caution(), variances, isLabels}
}

func (c Curve) at(a int) []holdout.Gain { return c.gains[a*len(c.variances):][:len(c.variances)] }

// Loss is the mean squared error of target t at Alphas[a].
func (c Curve) Loss(a, t int) float64 { return c.at(a)[t].Loss * cmp.Or(c.variances[t], 1) }

// MeanLoss is the mean squared error over all targets at Alphas[a].
func (c Curve) MeanLoss(a int) (mean float64) {
	for t := range c.variances {
		mean += c.Loss(a, t) / float64(len(c.variances))
	}
	return mean
}

// Criterion is what a search minimises: the mean over the targets of the logarithm of
// the loss, with an allowance for luck. So it does not depend on a target's units, and a noisy target does not
// outweigh a precise one. Coded labels share a unit, and their losses are averaged first.
func (c Curve) Criterion(a int) float64 {
	varied := float64(floats.Count(func(v float64) bool { return v > 0 }, c.variances))
	var logLoss, luck float64
	for t, gain := range c.at(a) {
		if c.variances[t] > 0 {
			logLoss += math.Log(max(gain.Loss, residualFloor*residualFloor)) / varied
			luck += gain.Luck() / varied
		}
	}
	if c.isLabels {
		logLoss = math.Log(c.MeanLoss(a))
	}
	return logLoss + c.caution*luck
}

// Best returns the index of the alpha with the least Criterion.
func (c Curve) Best() int { return argmin(len(c.Alphas), c.Criterion) }

// add counts a row of some weight at Alphas[a], with its residuals and its centred targets.
func (c Curve) add(a int, weight float64, residuals, centred []float64) {
	gains := c.at(a)
	for t, e := range residuals {
		unit := cmp.Or(c.variances[t], 1) // in which the squares of losses stay finite
		gains[t].Add(weight*(e*e/unit), weight*(centred[t]*centred[t]/unit))
	}
}

// merge adds rows that were counted apart to Alphas[a].
func (c Curve) merge(a int, gains []holdout.Gain) {
	for t, gain := range gains {
		c.at(a)[t].Merge(gain)
	}
}

// exclude keeps Alphas[a] from being chosen.
func (c Curve) exclude(a int) {
	for t := range c.variances {
		c.at(a)[t].Loss = math.Inf(1)
	}
}
