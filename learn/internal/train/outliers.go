package train

import (
	"cmp"
	"context"
	"slices"

	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/table"
)

// A target is an outlier if it is in the 1/tailParts at either end, and a gap of outlierGap times
// the range of all the rest parts it from them. Among fewer than leastDistinct values in the bulk,
// a far one is a rare event, such as a claim among zeros, and is no outlier.
const (
	tailParts     = 100
	outlierGap    = 10
	leastDistinct = 16
)

// The bulk is found in a sample of at most windowRows, or of bulkCells targets if that is over leastBulkRows.
const bulkCells, leastBulkRows = 1 << 20, 1024

// A tail is one end of a target's values. They are multiplied by side, so that outwards is always up.
type tail struct {
	target int
	side   float64 // 1 or -1

	base, edge float64   // the range of the values that are accepted
	outliers   []outlier // the values beyond a gap above it, ascending
	// rivals are the rows that a predictor must tell the outliers from; nil is all others.
	rivals []int
}

type outlier struct {
	row   int
	value float64
}

// acceptNear moves the edge outwards as far as the next gap, and returns the values that it passed.
func (t *tail) acceptNear() []outlier {
	near := 0
	for near < len(t.outliers) && t.outliers[near].value-t.edge <= outlierGap*(t.edge-t.base) {
		t.edge = t.outliers[near].value
		near++
	}
	accepted := t.outliers[:near]
	t.outliers = t.outliers[near:]
	return accepted
}

// findOutliers returns the tails that have any.
func (p *Problem) findOutliers(ctx context.Context) ([]*tail, error) {
	tails, err := p.bulks()
	if err != nil {
		return nil, err
	}
	raw := &targets{problem: p}
	err = raw.eachRow(ctx, func(row int, values []float64) {
		for _, t := range tails {
			if v := t.side * values[t.target]; v > t.edge {
				t.outliers = append(t.outliers, outlier{row, v})
			}
		}
	})
	for i, t := range tails {
		if t.side < 0 { // its upper tail came just before
			t.base = -tails[i-1].edge
		}
		slices.SortStableFunc(t.outliers, func(a, b outlier) int { return cmp.Compare(a.value, b.value) })
		t.acceptNear()
	}
	return withOutliers(tails), err
}

func withOutliers(tails []*tail) []*tail {
	return slices.DeleteFunc(tails, func(t *tail) bool { return len(t.outliers) == 0 })
}

// bulks returns the upper and then the lower tail of each target that can have outliers, with their
// edges at the ends of the bulk.
func (p *Problem) bulks() ([]*tail, error) {
	parts := parallel.Blocks(p.Rows.Len(), min(windowRows, max(leastBulkRows, bulkCells/p.Y.Cols)))
	sample := make([]int, p.Rows.Len()/parts)
	for i := range sample {
		sample[i] = p.Rows.Index(table.Pick(i, 0, parts))
	}
	y, err := p.Y.Gather(sample)
	if err != nil {
		return nil, err
	}

	var tails []*tail
	sorted := make([]float64, y.Rows)
	last := y.Rows - 1
	outer := min(1+last/tailParts, last/2)
	for k := range y.Cols {
		for i := range sorted {
			sorted[i] = y.Row(i)[k]
		}
		slices.Sort(sorted)
		lo, hi := sorted[outer], sorted[last-outer]
		if len(slices.Compact(sorted[outer:y.Rows-outer])) >= leastDistinct {
			tails = append(tails, &tail{target: k, side: 1, base: lo, edge: hi}, &tail{target: k, side: -1, base: -hi, edge: -lo})
		}
	}
	return tails, nil
}
