package train

import (
	"math"
	"slices"

	"github.com/rff/rff/internal/holdout"
	"github.com/rff/rff/internal/matrix"
)

// Far targets are data, and count in full, with one exception. A value that only one case vouches for, and that lies
// beyond a gap of loneGap times the range of all the rest, would decide the mean and the loss alone. Nor can any other
// case test it. Among fewer than leastDistinct values it is a rare event, such as a claim among zeros, and stays.
const loneGap, leastDistinct = 10, 16

// clipLoneOutliers returns y with each such value moved to the nearest of the rest, and the number of rows that has changed.
func clipLoneOutliers(y *matrix.Source, units *holdout.Units) (*matrix.Source, int, error) {
	rows := make([]int, len(units.Cases))
	for k, c := range units.Cases {
		rows[k] = c.Row
	}
	values, err := y.Gather(rows)
	if err != nil {
		return nil, 0, err
	}
	clipped := map[int32]bool{}
	sorted := make([]float64, values.Rows)
	for k := range values.Cols {
		for c := range sorted {
			sorted[c] = values.Row(c)[k]
		}
		slices.Sort(sorted)
		lo, hi := vouchedRange(sorted)
		for c := range int32(values.Rows) {
			v := &values.Row(int(c))[k]
			if (*v < lo || *v > hi) && units.Cases[c].Count == 1 {
				*v = min(max(*v, lo), hi)
				clipped[c] = true
			}
		}
	}
	if len(clipped) == 0 {
		return y, 0, nil
	}

	all, count := matrix.New(y.Rows, y.Cols), 0
	for row, c := range units.CaseOf {
		if c >= 0 {
			copy(all.Row(row), values.Row(int(c)))
		}
		if clipped[c] {
			count++
		}
	}
	y, err = matrix.Open("y", matrix.Dense(all), 0)
	return y, count, err
}

// vouchedRange returns the range of some sorted values without their lone outliers, of which each end may have one beyond another.
func vouchedRange(sorted []float64) (lo, hi float64) {
	if len(slices.Compact(slices.Clone(sorted))) < leastDistinct {
		return math.Inf(-1), math.Inf(1)
	}
	// A gap is measured against a range that leaves out the other end's outliers.
	const outer = leastDistinct / 4
	first, last := 0, len(sorted)-1
	low, high := sorted[outer], sorted[last-outer]
	for last > len(sorted)-1-outer && sorted[last]-sorted[last-1] > loneGap*(sorted[last-1]-low) {
		last--
	}
	for first < outer && sorted[first+1]-sorted[first] > loneGap*(high-sorted[first+1]) {
		first++
	}
	return sorted[first], sorted[last]
}
