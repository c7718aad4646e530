package solve

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/matrix"
)

// A Curve is the error on rows that were left out of the fit, at each of some alphas.
type Curve struct {
	Alphas []float64
	// Losses holds each target's weighted mean squared error, in a row for each alpha.
	Losses matrix.View

	variances []float64 // of the targets
	isLabels  bool
}

func newCurve(alphas, variances []float64, isLabels bool) Curve {
	return Curve{alphas, matrix.New(len(alphas), len(variances)), variances, isLabels}
}

// MeanLoss is the mean squared error over all targets at Alphas[a].
func (c Curve) MeanLoss(a int) float64 { return floats.Sum(c.Losses.Row(a)) / float64(c.Losses.Cols) }

// Criterion is what a search minimises: the mean over the targets of the logarithm of
// the loss. So it does not depend on a target's units, and a noisy target does not
// outweigh a precise one. Coded labels share a unit, and their losses are averaged first.
func (c Curve) Criterion(a int) (mean float64) {
	if c.isLabels {
		return math.Log(c.MeanLoss(a))
	}
	varied := float64(floats.Count(func(v float64) bool { return v > 0 }, c.variances))
	for t, loss := range c.Losses.Row(a) {
		if c.variances[t] > 0 {
			mean += math.Log(max(loss/c.variances[t], residualFloor*residualFloor)) / varied
		}
	}
	return mean
}

// Best returns the index of the alpha with the least Criterion.
func (c Curve) Best() int { return argmin(len(c.Alphas), c.Criterion) }

// add counts a row of some weight at Alphas[a], with its residuals.
func (c Curve) add(a int, weight float64, residuals []float64) {
	losses := c.Losses.Row(a)
	for t, e := range residuals {
		losses[t] += weight * e * e
	}
}

// exclude keeps Alphas[a] from being chosen.
func (c Curve) exclude(a int) {
	floats.AddConst(math.Inf(1), c.Losses.Row(a))
}
