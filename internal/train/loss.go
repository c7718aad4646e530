package train

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff/internal/simd"
)

// gradient replaces the outputs of some rows by factor times the gradient of their weighted
// losses: half the squared error, or the log loss of the smoothed label.
func (t *targets) gradient(outputs simd.Matrix[float32], rows []row, factor float32) {
	if t.classes > 0 {
		exponentiate(outputs)
	}
	even := t.smoothing / float32(max(t.classes, 1))
	for i := range rows {
		out, target, weight := outputs.Row(i), rows[i].target, factor*rows[i].weight
		switch t.classes {
		case 0:
			for k := range t.scales {
				out[k] = weight * (out[k] - clamp(target[k], t.scales[k].lo, t.scales[k].hi))
			}
		case 2:
			out[0] = weight * (out[0]/(1+out[0]) - (1-t.smoothing)*target[0] - even)
		default:
			var sum float32
			for _, v := range out {
				sum += v
			}
			scale := weight / sum
			for k, v := range out {
				out[k] = scale*v - weight*even
			}
			out[int(target[0])] -= weight * (1 - t.smoothing)
		}
	}
}

// exponentiate replaces scores by their exponentials, relative to the largest of a row that has several.
// It stays clear of overflow, and of the subnormal numbers on which CPUs are slow.
func exponentiate(scores simd.Matrix[float32]) {
	const reach = 25
	for i := range scores.Rows {
		row, top := scores.Row(i), float32(0)
		if len(row) > 1 {
			top = slices.Max(row)
		}
		for k, v := range row {
			row[k] = clamp(v-top, -reach, reach)
		}
	}
	simd.Exp(scores.Data, scores.Data, 1)
}

// clamp is for values that are seldom out of range, where branches beat min and max.
func clamp(v, lo, hi float32) float32 {
	if v < lo {
		return lo
	}
	if v > hi {
		return hi
	}
	return v
}

// loss returns the loss that recipes are compared by: the mean squared error of the
// standardised targets, or the log loss of a smoothed label.
func (t *targets) loss(out []float64, target []float32, smoothing float64) (loss float64) {
	switch t.classes {
	case 0:
		for k, s := range t.scales {
			e := out[k] - float64(clamp(target[k], s.lo, s.hi))
			loss += e * e
		}
		return loss / float64(t.outputs)
	case 2:
		label := (1-smoothing)*float64(target[0]) + smoothing/2
		return max(out[0], 0) - label*out[0] + math.Log1p(math.Exp(-math.Abs(out[0])))
	}
	return floats.LogSumExp(out) - (1-smoothing)*out[int(target[0])] - smoothing*stat.Mean(out, nil)
}

// reportedLoss is the mean squared error in the targets' own units, strays and all, or the log loss.
func (t *targets) reportedLoss(out []float64, target []float32) (loss float64) {
	if t.classes > 0 {
		return t.loss(out, target, 0)
	}
	for k, s := range t.scales {
		e := (out[k] - float64(target[k])) * s.deviation
		loss += e * e
	}
	return loss / float64(t.outputs)
}
