package table

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff/internal/scale"
)

const (
	// quantiles is the number of equal parts into which knots cut the rows, and the distinct values.
	quantiles = 16
	// extraKnots may be added where straight lines between those miss the curve by over bendTolerance.
	extraKnots    = 8
	bendTolerance = 0.02
	// maxSpan is the most that a curve rises. Without it, a rare value would be many deviations out.
	maxSpan = 8
)

// A histogram is the distinct values of a sample, in order, with their counts.
type histogram struct {
	values, counts []float64
}

// newHistogram counts a sample, whose zeros are given as a number. It adds the extremes
// of the whole column if the sample lacks them.
func newHistogram(sample []float64, zeros int, lo, hi float64) histogram {
	sample = slices.DeleteFunc(sample, math.IsNaN)
	if zeros > 0 {
		sample = append(sample, 0)
	}
	for _, v := range []float64{lo, hi} {
		if !slices.Contains(sample, v) {
			sample = append(sample, v)
		}
	}
	slices.Sort(sample)
	var h histogram
	for i, v := range sample {
		if i == 0 || v != sample[i-1] {
			h.values = append(h.values, v)
			h.counts = append(h.counts, 0)
		}
		h.counts[len(h.counts)-1]++
		if v == 0 {
			h.counts[len(h.counts)-1] = float64(max(zeros, 1))
		}
	}
	return h
}

// fitCurve sets the knots of a column with two values or more, and a curve that is not yet centred.
func (c *Column) fitCurve(h histogram, straight bool) {
	last := len(h.values) - 1
	c.Typical = stat.Quantile(0.5, stat.Empirical, h.values, h.counts)
	c.Varying = 1 - h.counts[below(h.values, c.Typical)]/floats.Sum(h.counts)
	if last == 1 {
		c.Knots, c.Values = h.values, []float64{0, 1}
		return
	}
	curve := h.compressed(c.Typical)
	if !straight {
		const rankShare = 0.5
		for i, r := range h.standardise(h.ranks()) {
			curve[i] += rankShare * r
		}
	}
	h.standardise(curve)
	shrink := min(1, maxSpan/(curve[last]-curve[0]))
	for _, i := range h.knots(curve) {
		c.Knots = append(c.Knots, h.values[i])
		c.Values = append(c.Values, shrink*curve[i])
	}
}

// compressed returns the standardised values, with tails past three deviations bent
// so that they never pass six.
func (h histogram) compressed(median float64) []float64 {
	const bend = 3
	lo, hi := scale.Deciles(h.values)
	z := make([]float64, len(h.values))
	for i, v := range h.values {
		z[i] = inSpans(v, median, lo, hi) * scale.Interdecile
		if size := math.Abs(z[i]); size > bend {
			z[i] = math.Copysign(bend*(2-bend/size), z[i])
		}
	}
	return h.standardise(z)
}

// inSpans returns (v - origin)/(hi - lo), for lo < hi. It halves the values only if a difference
// would overflow, since halving can make two subnormal numbers equal.
func inSpans(v, origin, lo, hi float64) float64 {
	if math.IsInf(v-origin, 0) || math.IsInf(hi-lo, 0) {
		return (v/2 - origin/2) / (hi/2 - lo/2)
	}
	return (v - origin) / (hi - lo)
}

// ranks returns the middle rank of each value.
func (h histogram) ranks() []float64 {
	ranks := make([]float64, len(h.counts))
	var before float64
	for i, count := range h.counts {
		ranks[i] = before + count/2
		before += count
	}
	return ranks
}

// standardise divides a function of the values by its deviation over the sample.
func (h histogram) standardise(f []float64) []float64 {
	deviation := stat.PopStdDev(f, h.counts)
	for i := range f {
		f[i] /= deviation
	}
	return f
}

// knots picks values: quantiles of the rows and of the distinct values, and then those
// where the curve bends most, such as the last before a gap.
func (h histogram) knots(curve []float64) []int {
	last, ranks := len(h.values)-1, h.ranks()
	total := ranks[last] + h.counts[last]/2
	var knots []int
	for q := 0; q <= quantiles; q++ {
		knots = append(knots, q*last/quantiles)
		if q < quantiles { // between the others, where no value repeats
			knots = append(knots, below(ranks, (float64(q)+0.5)/quantiles*total))
		}
	}
	slices.Sort(knots)
	knots = slices.Compact(knots)
	for range extraKnots {
		worst, miss, segment := 0, bendTolerance, 0
		for k := range len(knots) - 1 {
			a, b := knots[k], knots[k+1]
			line := Column{Knots: []float64{h.values[a], h.values[b]}, Values: []float64{curve[a], curve[b]}}
			for i := a + 1; i < b; i++ {
				if d := math.Abs(line.Curve(h.values[i]) - curve[i]); d > miss {
					worst, miss, segment = i, d, k
				}
			}
		}
		if worst == 0 {
			break
		}
		knots = slices.Insert(knots, segment+1, worst)
	}
	return knots
}
