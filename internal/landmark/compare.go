package landmark

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/random"
)

const (
	// probeRows are enough to show the usual gain of k-means, a fifth of what is missed, by ten standard errors.
	probeRows = 256
	// sureErrors is how many standard errors make a gain sure. It is large because the gains of rows are skewed.
	sureErrors = 6
)

// explainsMore reports whether b misses less of x than the chosen pivots do. Taking
// every row costs as much as choosing them did, so it first looks for a sure gain on a few.
func explainsMore(e linalg.Engine, b *Basis, x matrix.View, chosen choice) bool {
	if b.Kernel.BuiltIn() && x.Rows >= 2*(len(chosen.pivots)+probeRows) && surelyGains(e, b, x, chosen) {
		return true
	}
	_, missed, err := explain(e, b.Kernel, b, x)
	return err == nil && floats.Sum(missed) < floats.Sum(chosen.missed)
}

// surelyGains estimates the gain from a stratified sample. It takes all the pivots, which
// can only lose, and among which are the outliers that lose most, and a few of the other rows.
func surelyGains(e linalg.Engine, b *Basis, x matrix.View, chosen choice) bool {
	count := len(chosen.pivots)
	rows := slices.Clone(chosen.pivots)
	sorted := slices.Sorted(slices.Values(rows))
	for _, row := range random.Prefix(random.Seeded(0), x.Rows, count+probeRows) {
		_, pivot := slices.BinarySearch(sorted, row)
		if !pivot && len(rows) < count+probeRows {
			rows = append(rows, row)
		}
	}
	_, gains, err := explain(e, b.Kernel, b, gather(x, rows))
	if err != nil {
		return false
	}
	for i, row := range rows {
		gains[i] = chosen.missed[row] - gains[i]
	}
	mean, deviation := stat.MeanStdDev(gains[count:], nil)
	leastMean := mean - sureErrors*deviation/math.Sqrt(probeRows)
	return floats.Sum(gains[:count])+leastMean*float64(x.Rows-count) > 0
}
