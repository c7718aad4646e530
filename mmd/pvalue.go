package mmd

import (
	"math"

	"gonum.org/v1/gonum/stat"
)

// handicap is subtracted from the scores of every map but the first, in deviations.
// Without it, trying five scales loses up to 10 points of power against the first alone
// where that one is best, as it is for a shift. With it the loss is about 3 points.
const handicap = 1

// pValue tests the largest of the maps' statistics, each standardised over all its
// splits, and returns the map whose observed one is largest. The observed split counts
// as one of the random ones, and ties count against it, so the p-value is valid and never 0
// (Phipson and Smyth, 2010). If no map tells any splits apart, it is 1.
func pValue(all []statistics) (p float64, winner int) {
	best := make([]float64, len(all[0].values)) // each split's largest score, rounded up
	for b := range best {
		best[b] = math.Inf(-1)
	}
	observed := math.Inf(-1)
	for i, s := range all {
		mean, deviation := stat.MeanStdDev(s.values, nil)
		if deviation <= s.rounding {
			continue
		}
		if i > 0 {
			mean += handicap * deviation
		}
		if score := (s.values[0] - mean) / deviation; score > observed {
			observed, winner = score, i
		}
		for b, v := range s.values {
			best[b] = max(best[b], (v+s.rounding-mean)/deviation)
		}
	}
	var atLeast int
	for _, score := range best {
		if score >= observed {
			atLeast++
		}
	}
	return float64(atLeast) / float64(len(best)), winner
}
