package train

import (
	"slices"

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
