package train

import (
	"math"

	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/learn/internal/solve"
)

// A calibration and a blend are both a mix of two sets of scores, a + t(b - a), and the loss is convex in t.

// mix returns a + t(b - a), with a t for each output.
func mix(a, b matrix.View, t []float64) matrix.View {
	scores := matrix.Clone(a)
	for i := range scores.Rows {
		for k, score := range a.Row(i) {
			scores.Row(i)[k] += t[k] * (b.Row(i)[k] - score)
		}
	}
	return scores
}

// posteriorMix returns the best t from 0 to most, shrunk by its variance towards the mean of a normal prior.
func (v *validation) posteriorMix(a, b matrix.View, k int, most, mean, deviation float64) float64 {
	best, variance := v.bestMix(a, b, k, 0, most)
	return best + variance/(variance+deviation*deviation)*(mean-best)
}

// bestMix returns the t in [lo, hi] with the least loss of the k-th target, or of the classes, by Newton's method within a
// bracket. It also returns the sandwich estimate of its variance, in which the units are what is independent.
func (v *validation) bestMix(a, b matrix.View, k int, lo, hi float64) (t, variance float64) {
	const mostSteps, tolerance = 20, 1e-3
	slopes := make([]float64, len(v.rows))
	var curvature float64
	t = min(1, hi)
	tried := map[float64]bool{}
	for step := 0; step < mostSteps && v.ctx.Err() == nil; step++ {
		var slope float64
		slope, curvature = v.derivatives(slopes, a, b, k, t)
		tried[t] = true
		if slope > 0 {
			hi = t
		} else {
			lo = t
		}
		if !(curvature > 0) { // a and b are the same
			return t, 0
		}
		next := min(max(t-slope/curvature, lo), hi)
		if math.Abs(next-t) < tolerance {
			t = next
			break
		}
		if tried[next] {
			next = (lo + hi) / 2
		}
		t = next
	}

	ofUnits := map[int32]float64{}
	for i, row := range v.rows {
		ofUnits[v.cases[row].Unit] += slopes[i] / curvature
	}
	for _, row := range v.rows { // in a fixed order
		unit := v.cases[row].Unit
		variance += ofUnits[unit] * ofUnits[unit]
		delete(ofUnits, unit)
	}
	return t, variance
}

// derivatives returns the first two of the loss by t, and sets slopes to each row's part in the first.
func (v *validation) derivatives(slopes []float64, a, b matrix.View, k int, t float64) (slope, curvature float64) {
	scores, p := make([]float64, v.outputs), make([]float64, v.classes)
	smoothing := v.smoothing()
	for i, row := range v.rows {
		from, to := a.Row(i), b.Row(i)
		var first, second float64
		if v.classes == 0 {
			step := to[k] - from[k]
			first = (from[k] + t*step - float64(v.values.Row(row)[k])) * step
			second = step * step
		} else {
			for j := range scores {
				scores[j] = from[j] + t*(to[j]-from[j])
			}
			solve.Softmax(p, scores)
			mean := 0.0 // of the step, under p
			for j, chance := range p[v.classes-v.outputs:] {
				step := to[j] - from[j]
				first += (chance - v.label(row, j, smoothing)) * step
				second += chance * step * step
				mean += chance * step
			}
			second -= mean * mean
		}
		slopes[i] = v.shares[i] * first
		slope += slopes[i]
		curvature += v.shares[i] * second
	}
	return slope, curvature
}
