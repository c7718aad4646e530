package tabular

import (
	"cmp"
	"math"
	"slices"
	"sort"
)

// intervals are the quantiles of the held-out residuals within ranges of the prediction. One
// width for all rows would cover far too few of the largest targets, whose errors are larger.
// The ranges' medians rise strictly, and between them the quantiles are interpolated.
type intervals []quantiles

// quantiles say how far below and above the predictions of one range its interval ends.
type quantiles struct{ median, below, above float64 }

const (
	mostRanges  = 20  // so that the highest tenth has two
	rowsInATail = 2.5 // a range expects at least so many independent residuals beyond each quantile
	rowsInRange = 50  // and has at least so many, whatever the coverage
)

// rowsToCover returns the fewest residuals whose least and greatest have a coverage.
func rowsToCover(coverage float64) int {
	return int(min(math.Round(2/(1-coverage))-1, math.MaxInt32))
}

// A residual is a held-out target less its prediction.
type residual struct{ predicted, value, weight float64 }

func newIntervals(h heldOut, coverage float64) (in intervals) {
	residuals := make([]residual, len(h.y))
	for i := range residuals {
		residuals[i] = residual{h.predicted[i], h.y[i] - h.predicted[i], h.weights[i]}
	}
	slices.SortStableFunc(residuals, func(a, b residual) int { return cmp.Compare(a.predicted, b.predicted) })

	tail := (1 - coverage) / 2
	fewest := math.Round(max(rowsInRange, rowsInATail/tail))
	ranges := min(max(int(math.Round(min(h.units, float64(len(h.y))))/fewest), 1), mostRanges)
	size := len(h.y) / ranges
	for len(residuals) > 0 {
		// Equal predictions stay together, and the last range takes what is left.
		end := min(size, len(residuals))
		for end < len(residuals) && residuals[end].predicted == residuals[end-1].predicted {
			end++
		}
		if len(residuals)-end < size {
			end = len(residuals)
		}
		part := residuals[:end]
		residuals = residuals[end:]
		median := part[len(part)/2].predicted
		slices.SortStableFunc(part, func(a, b residual) int { return cmp.Compare(a.value, b.value) })
		units := h.units * float64(len(part)) / float64(len(h.y))
		in = append(in, quantiles{median, max(0, -quantile(part, units, tail)), max(0, quantile(part, units, 1-tail))})
	}
	return in
}

// quantile returns the median-unbiased quantile, which gonum lacks: the i-th of n residuals of
// equal weight stands at p = (i - 1/3)/(n + 1/3). The usual i/(n+1) suits one range alone, and
// covers too much once neighbouring ranges are interpolated. n is the independent units that the residuals are worth.
func quantile(sorted []residual, units, p float64) float64 {
	total := 0.0
	for _, r := range sorted {
		total += r.weight
	}
	margin := total / units / 6 // at each end
	wanted := p * (total + 2*margin)
	previous := 0.0 // the position of the residual before
	before := margin
	for i, r := range sorted {
		position := before + r.weight/2
		if position > wanted {
			if i == 0 {
				return r.value
			}
			return between(sorted[i-1].value, r.value, (wanted-previous)/(position-previous))
		}
		previous = position
		before += r.weight
	}
	return sorted[len(sorted)-1].value
}

func between(a, b, share float64) float64 { return a + share*(b-a) }

// around returns the interval of a prediction.
func (in intervals) around(v float64) (low, high float64) {
	k := sort.Search(len(in), func(k int) bool { return in[k].median >= v })
	if k == 0 || k == len(in) {
		q := in[max(0, k-1)]
		return v - q.below, v + q.above
	}
	a, b := in[k-1], in[k]
	share := (v - a.median) / (b.median - a.median)
	return v - between(a.below, b.below, share), v + between(a.above, b.above, share)
}
