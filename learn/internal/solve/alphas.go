package solve

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// logSpaced returns values falling from high to low, perDecade of them in each decade.
func logSpaced(high, low float64, perDecade int) []float64 {
	top := math.Log10(high)
	steps := make([]float64, 1+int(math.Round((top-math.Log10(low))*float64(perDecade))))
	for i := range steps {
		steps[i] = math.Pow(10, top-float64(i)/float64(perDecade))
	}
	return steps
}

// varies reports whether features of this trace are far enough from constant to search on.
func varies(trace float64) bool { return trace > 1e-280 && trace < 1e300 }

// traceAt is what the trace would be if every feature that varies were of the size at a
// quantile, under 1, of theirs. squares is the diagonal of the centred ZᵀZ.
func traceAt(quantile float64, squares []float64) float64 {
	const constant = 1e-30 // of the largest sum of squares: the square of rounding
	least := constant * floats.Max(squares)
	sizes := slices.DeleteFunc(slices.Clone(squares), func(v float64) bool { return !(v > least) })
	if len(sizes) == 0 {
		return 0
	}
	slices.Sort(sizes)
	return float64(len(sizes)) * sizes[int(quantile*float64(len(sizes)))]
}

// CandidateAlphas returns the alphas worth comparing: of those given, which fall, or else
// of a wide range. There is at least one.
func CandidateAlphas(given []float64, trace float64) []float64 {
	return alphasAbove(AlphaFloor*trace, given, trace)
}

// alphasAbove is CandidateAlphas with another floor.
func alphasAbove(floor float64, given []float64, trace float64) []float64 {
	switch {
	case !varies(trace) && len(given) == 0:
		return []float64{1}
	case !varies(trace):
		return given[:1]
	case len(given) == 0:
		return logSpaced(10*trace, floor, 2)
	}
	if end := slices.IndexFunc(given, func(alpha float64) bool { return alpha < floor }); end >= 0 {
		return given[:max(1, end)]
	}
	return given
}

// argmin returns the first of the lowest of n losses, so that ties go to the larger alpha.
func argmin(n int, loss func(i int) float64) (best int) {
	least := math.Inf(1)
	for i := range n {
		if l := loss(i); l < least {
			best, least = i, l
		}
	}
	return best
}
