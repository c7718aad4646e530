package binned

import (
	"math"
	"slices"

	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/learn/internal/holdout"
)

// Before the held-out rows are seen, the grids' weight is taken to be evenWeight, give or take weightDeviation.
const evenWeight, weightDeviation = 0.5, 0.2

// A judge scores outputs for the held-out rows of a sample. They leave out the prior.
type judge struct {
	*sample
	heldOut []int32
	rival   matrix.View
	// shares add up to 1. Each class has its share of all the rows, since a rare
	// one can have far more or less than that of those held out.
	shares []float64
}

func (s *sample) newJudge() *judge {
	j := &judge{sample: s}
	inAll, inHeldOut := make([]float64, max(s.Classes, 1)), make([]float64, max(s.Classes, 1))
	for row, fold := range s.foldOf {
		inAll[j.stratum(int32(row))] += float64(s.weights[row])
		if fold != holdout.Never {
			inHeldOut[j.stratum(int32(row))] += float64(s.weights[row])
			j.heldOut = append(j.heldOut, int32(row))
		}
	}

	j.rival = matrix.New(len(j.heldOut), s.outputs)
	total := 0.0
	for i, row := range j.heldOut {
		j.shares = append(j.shares, float64(s.weights[row])*inAll[j.stratum(row)]/inHeldOut[j.stratum(row)])
		total += j.shares[i]
	}
	for i := range j.shares {
		j.shares[i] /= total
	}
	return j
}

// setRival takes outputs, with the prior, for all the held-out rows of the Problem.
func (j *judge) setRival(rival matrix.View) {
	listed := j.Folds.HeldOut()
	for i, row := range j.heldOut {
		at, _ := slices.BinarySearch(listed, j.sources[row])
		for k, output := range rival.Row(at) {
			j.rival.Row(i)[k] = output - float64(j.prior(i)[k])
		}
	}
}

// prior is that of the fold of the i-th held-out row.
func (j *judge) prior(i int) []float32 { return j.FoldPriors[j.foldOf[j.heldOut[i]]] }

// stratum is the class of a row, or 0.
func (j *judge) stratum(row int32) int {
	if j.Classes == 0 {
		return 0
	}
	return int(j.targets[row])
}

// probabilities sets p to those of the classes, or for one logit to that of the second of two.
func probabilities(p, logits []float64) {
	if len(logits) == 1 {
		p[0] = 1 / (1 + math.Exp(-logits[0]))
		return
	}
	top, total := slices.Max(logits), 0.0
	for k, logit := range logits {
		p[k] = math.Exp(logit - top)
		total += p[k]
	}
	for k := range p {
		p[k] /= total
	}
}

// predict sets dst to the standardised targets, or the probabilities, of the i-th row in a blend with some weights on outputs.
func (j *judge) predict(dst []float64, outputs matrix.View, i int, weights []float64) {
	for k, output := range outputs.Row(i) {
		dst[k] = float64(j.prior(i)[k]) + weights[k]*output + (1-weights[k])*j.rival.Row(i)[k]
	}
	if j.Classes > 0 {
		probabilities(dst, dst)
	}
}

// losses returns the mean squared error of each target, or the one log loss, of such a blend.
func (j *judge) losses(outputs matrix.View, weights []float64) []float64 {
	const tiny = 1e-14 // for a probability that rounds to 0
	predictions, losses := make([]float64, j.outputs), make([]float64, j.targetWidth())
	for i, row := range j.heldOut {
		j.predict(predictions, outputs, i, weights)
		if j.Classes > 0 {
			losses[0] -= j.shares[i] * math.Log(max(chanceOf(j.stratum(row), predictions), tiny))
			continue
		}
		for k, prediction := range predictions {
			residual := prediction - j.aim(row, k)
			losses[k] += j.shares[i] * residual * residual
		}
	}
	return losses
}

func chanceOf(class int, p []float64) float64 {
	switch {
	case len(p) > 1:
		return p[class]
	case class == 1:
		return p[0]
	}
	return 1 - p[0]
}

// ownLosses are those of outputs alone.
func (j *judge) ownLosses(outputs matrix.View) []float64 {
	return j.losses(outputs, slices.Repeat([]float64{1}, j.outputs))
}

// beatsConstant reports whether any of some losses is under the prior's.
func (j *judge) beatsConstant(losses []float64) bool {
	return anyUnder(losses, 1, j.ownLosses(matrix.New(len(j.heldOut), j.outputs)))
}

// anyUnder reports whether any loss is under a share of the other for its target.
func anyUnder(losses []float64, share float64, others []float64) bool {
	for k, other := range others {
		if losses[k] < share*other {
			return true
		}
	}
	return false
}

// blendWeights returns the weight of outputs against the rival's: one for each target, or the same for all classes.
func (j *judge) blendWeights(outputs matrix.View) []float64 {
	if j.Classes > 0 {
		return slices.Repeat([]float64{j.blendWeight(j.classSlopes(outputs))}, j.outputs)
	}
	weights := make([]float64, j.outputs)
	for k := range weights {
		weights[k] = j.blendWeight(j.targetSlopes(outputs, k))
	}
	return weights
}

// slopes returns the first two derivatives of the i-th row's loss by the blend's weight.
type slopes func(i int, weight float64) (slope, curvature float64)

func (j *judge) targetSlopes(outputs matrix.View, k int) slopes {
	return func(i int, weight float64) (slope, curvature float64) {
		rival := j.rival.Row(i)[k]
		difference := outputs.Row(i)[k] - rival
		residual := float64(j.prior(i)[k]) + rival + weight*difference - j.aim(j.heldOut[i], k)
		return residual * difference, difference * difference
	}
}

func (j *judge) classSlopes(outputs matrix.View) slopes {
	p, weights := make([]float64, j.outputs), make([]float64, j.outputs)
	return func(i int, weight float64) (slope, curvature float64) {
		for k := range weights {
			weights[k] = weight
		}
		j.predict(p, outputs, i, weights)
		var mean, square float64
		for k, output := range outputs.Row(i) {
			difference := output - j.rival.Row(i)[k]
			slope += (p[k] - j.aim(j.heldOut[i], k)) * difference
			mean += p[k] * difference
			square += p[k] * difference * difference
		}
		return slope, square - mean*mean
	}
}

// blendWeight finds the weight in [0, 1] with the least loss, and shrinks it towards evenWeight by its standard error.
func (j *judge) blendWeight(of slopes) float64 {
	const halvings = 10
	lo, hi := 0.0, 1.0
	for range halvings {
		middle, total := (lo+hi)/2, 0.0
		for i, share := range j.shares {
			slope, _ := of(i, middle)
			total += share * slope
		}
		if total < 0 {
			lo = middle
		} else {
			hi = middle
		}
	}
	best := lo // which can be 0, as it must be beside a rival that is all but exact
	trust := weightDeviation * weightDeviation / (weightDeviation*weightDeviation + j.variance(of, best))
	return evenWeight + trust*(best-evenWeight)
}

// variance is the sandwich estimate for the best weight, with the groups as the independent units.
func (j *judge) variance(of slopes, weight float64) float64 {
	var totals []float64 // of each group's slopes
	places := map[int]int{}
	totalCurvature := 0.0
	for i, row := range j.heldOut {
		place, seen := places[j.group(row)]
		if !seen {
			place = len(totals)
			places[j.group(row)] = place
			totals = append(totals, 0)
		}
		slope, curvature := of(i, weight)
		totals[place] += j.shares[i] * slope
		totalCurvature += j.shares[i] * curvature
	}
	if totalCurvature <= 0 { // the two agree
		return 0
	}
	variance := 0.0
	for _, total := range totals {
		variance += (total / totalCurvature) * (total / totalCurvature)
	}
	return variance
}
