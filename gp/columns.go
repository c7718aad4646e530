package gp

import (
	"cmp"
	"math"
	"slices"

	"github.com/rff/rff/internal/matrix"
)

// A column's spread, about its deviation, is where its length scale starts. A descent cannot
// mend a spread that is out by orders of magnitude, because the evidence is flat there. So where
// the values allow more than one reading, each is a start, and the evidence chooses.

const (
	// The wide spread is a third of the range without one value in tailShare at each end.
	tailShare = 20
	// normalHalf is the width of the densest half of a normal distribution, in deviations.
	normalHalf = 1.35
	// A narrow spread is a start of its own if it is this many times shorter than the wide one.
	narrowFactor = 6

	// Values that differ by this share of their size, or 4 to 8 in the last place, are equal but for rounding.
	roundingShare = 0x1p-50
	// The rounding of a long sum can reach this share, and so can what is left where terms near 1 cancel.
	longRoundingShare = 1e-12
	// That of a float32 can reach this one.
	float32Share = 0x1p-21
	// Rounding to float32, or what cancellation leaves, gives no more distinct values than this.
	fewValues = 16
)

// A columnSpread holds the readings of one column.
type columnSpread struct {
	wide   float64 // of nearly all values
	narrow float64 // of the densest half, which leaves out sentinels such as -999, and heavy tails
	// constant is the spread that it gets if it is taken for a constant, and otherwise 0.
	// That is set only if rounding could explain its values, but so could a real difference.
	constant float64
}

// A reading is a spread for each column.
type reading struct {
	spreads []float64
	penalty float64 // in nats: how much better than the others it must do
}

// A short scale on a column that hardly matters gains a nat or so by luck, and would leave the
// process knowing nothing just beside its rows. So the shorter readings have to earn their place.
const (
	narrowPenalty = 2
	doubtPenalty  = 5 // odds of 150 to 1, before what looks like rounding is taken for a signal
)

// readColumns returns the distinct readings of x. The first is for use where none can be tried.
func readColumns(x *matrix.Source, sample matrix.View) ([]reading, error) {
	least, most := slices.Clone(sample.Row(0)), slices.Clone(sample.Row(0))
	err := x.EachRow(func(_ int, row []float64) error {
		for c, v := range row {
			least[c], most[c] = min(least[c], v), max(most[c], v)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	narrow, wide, literal := make([]float64, x.Cols), make([]float64, x.Cols), make([]float64, x.Cols)
	values := make([]float64, sample.Rows)
	for c := range x.Cols {
		for i := range values {
			values[i] = sample.Row(i)[c]
		}
		slices.Sort(values)
		spread := spreadOf(values, least[c], most[c])
		narrow[c] = cmp.Or(spread.constant, spread.narrow)
		wide[c] = cmp.Or(spread.constant, spread.wide)
		literal[c] = spread.narrow
	}
	readings := []reading{{spreads: narrow}}
	if !slices.Equal(wide, narrow) {
		readings = []reading{{spreads: narrow, penalty: narrowPenalty}, {spreads: wide}}
	}
	if !slices.Equal(literal, narrow) {
		readings = append(readings, reading{spreads: literal, penalty: readings[0].penalty + doubtPenalty})
	}
	return readings, nil
}

// spreadOf takes a sorted sample of a column, which it overwrites, and the ends of the whole column.
func spreadOf(sorted []float64, least, most float64) columnSpread {
	// Nothing is known of a constant's units but its size.
	size := max(math.Abs(least), math.Abs(most))
	if within(least, most, roundingShare) {
		return columnSpread{wide: cmp.Or(size, 1), narrow: cmp.Or(size, 1)}
	}

	tail := len(sorted) / tailShare
	lo, hi := sorted[tail], sorted[len(sorted)-1-tail]
	if within(lo, hi, longRoundingShare) {
		lo, hi = least, most // the column varies only in its tails
	}
	wide := max(hi/3-lo/3, math.SmallestNonzeroFloat64)
	spread := columnSpread{wide: wide, narrow: wide}

	// Each value counts once, so that a sentinel is one of many however often it occurs.
	rows := len(sorted)
	distinct := slices.CompactFunc(sorted, func(a, b float64) bool { return within(a, b, longRoundingShare) })
	if narrow := shortestHalf(distinct) / normalHalf; narrow < wide/narrowFactor {
		spread.narrow = narrow
	}

	few := len(distinct) <= min(fewValues, rows/2)
	switch {
	case within(least, most, longRoundingShare), few && within(least, most, float32Share):
		spread.constant = size
	case few && size <= longRoundingShare:
		spread.constant = 1
	}
	return spread
}

// within reports whether a and b differ by no more than a share of their size.
func within(a, b, share float64) bool {
	return math.Abs(a-b) <= share*max(math.Abs(a), math.Abs(b))
}

// shortestHalf returns the length of the shortest interval that holds half of the sorted
// values, and at least two. It is +Inf if there is only one.
func shortestHalf(sorted []float64) float64 {
	gaps := max(1, (len(sorted)-1)/2)
	shortest := math.Inf(1)
	for i := gaps; i < len(sorted); i++ {
		shortest = min(shortest, sorted[i]-sorted[i-gaps])
	}
	return shortest
}
