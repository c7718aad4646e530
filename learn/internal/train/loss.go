package train

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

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
			for k, want := range target {
				out[k] = weight * (out[k] - want)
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

// logLoss returns the loss of a label of which a share is spread evenly over the classes.
// Two classes have one score.
func logLoss(scores []float64, class int, smoothing float64) float64 {
	if len(scores) == 1 {
		label := (1-smoothing)*float64(class) + smoothing/2
		return max(scores[0], 0) - label*scores[0] + math.Log1p(math.Exp(-math.Abs(scores[0])))
	}
	mean := 0.0
	for _, score := range scores {
		mean += score
	}
	mean /= float64(len(scores))
	return logSumExp(scores) - (1-smoothing)*scores[class] - smoothing*mean
}

// logSumExp is that of gonum's floats, on our SIMD exponential. With many classes it is most of a validation.
func logSumExp(scores []float64) float64 {
	var terms [64]float64
	top := floats.Max(scores)
	sum := 0.0
	for part := range slices.Chunk(scores, len(terms)) {
		for k, score := range part {
			terms[k] = score - top
		}
		simd.Exp(terms[:len(part)], terms[:len(part)], 1)
		for _, term := range terms[:len(part)] {
			sum += term
		}
	}
	return top + math.Log(sum)
}
