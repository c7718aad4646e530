package design

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/random"
)

// MaxWeight keeps weighted sums of squares of values up to MaxValue finite.
const MaxWeight = 1e18

// CheckWeights accepts nil, or a weight for each row, from 0 to MaxWeight and not all 0.
func CheckWeights(weights []float64, rows int) error {
	if weights == nil {
		return nil
	}
	if len(weights) != rows {
		return errs.Mismatch("there are %d Weights for %d rows", len(weights), rows)
	}
	for i, w := range weights {
		if w >= 0 && w <= MaxWeight {
			continue
		}
		err := errs.Parameter("Weights[%d] is %g, but the weight of a row must be from 0 to %g", i, w, MaxWeight)
		if !(w < 0) {
			err = fmt.Errorf("%w (%w)", err, errs.ErrNonFinite)
		}
		return err
	}
	if rows > 0 && floats.Max(weights) == 0 {
		return errs.Parameter("the Weights are all 0, but some row must have a positive weight")
	}
	return nil
}

// Weighted returns the rows with a caller's weights, which have been checked. Those of weight 0 are left
// out, so that nothing in them can have an effect.
func (f *Features) Weighted(weights []float64) *Features {
	f = f.Reweighted(weights)
	if !slices.Contains(weights, 0) {
		return f
	}
	var rows []int
	for i, w := range weights {
		if w > 0 {
			rows = append(rows, i)
		}
	}
	return f.Subset(rows)
}

// Reweighted returns the same rows, and whatever is kept of them, with other weights.
func (f *Features) Reweighted(weights []float64) *Features {
	g := *f
	g.Weights = weights
	return &g
}

// Weight returns that of row i.
func (f *Features) Weight(i int) float64 {
	if f.Weights == nil {
		return 1
	}
	return f.Weights[i]
}

// Heaviest returns the first row of the greatest weight. Values are measured from
// it, since a row of little weight may hold anything.
func (f *Features) Heaviest() int {
	if f.Weights == nil {
		return 0
	}
	return floats.MaxIdx(f.Weights)
}

// TotalWeight is the number of rows, where they have weights.
func (f *Features) TotalWeight() float64 {
	if f.Weights == nil {
		return float64(f.Rows)
	}
	return sumWeights(f.Weights)
}

// sumWeights adds up a caller's slice. floats.Sum adds in an order that depends on where
// a slice lies in memory, so equal weights would give other bits.
func sumWeights(weights []float64) float64 { return floats.SumCompensated(weights) }

// AllRows lists them.
func (f *Features) AllRows() []int { return matrix.Indexes(f.Rows) }

// Subset returns the listed rows, of which there is at least one, with their weights.
func (f *Features) Subset(rows []int) *Features {
	g := &Features{
		Rows: len(rows), Cols: f.Cols, Origin: f.Origin, Map: f.Map, Input: f.Input,
		index: make([]int, len(rows)), single: f.single,
	}
	if f.kept.rows == f.Rows {
		g.parent, g.inParent = f.kept, rows
	}
	for k, i := range rows {
		g.index[k] = f.InputRow(i)
		if f.Weights != nil {
			g.Weights = append(g.Weights, f.Weights[i])
		}
	}
	return g
}

// Sample draws up to size rows in proportion to their weights, one from each of that
// many equal stretches of the running total (stratified sampling, so sorted rows do no
// harm). With the weights returned, a sum over them is unbiased for that over all rows.
func (f *Features) Sample(size int) (rows []int, weights []float64) {
	rows, weights = make([]int, 0, min(size, f.Rows)), make([]float64, 0, min(size, f.Rows))
	rnd := random.Seeded(0)
	stretch := f.TotalWeight() / float64(size)
	i := 0
	passed := f.Weight(0) // the running total, up to and with row i
	for k := range size {
		target := (float64(k) + random.Open(rnd)) * stretch
		for passed < target && i < f.Rows-1 {
			i++
			passed += f.Weight(i)
		}
		if len(rows) == 0 || rows[len(rows)-1] != i {
			rows = append(rows, i)
			weights = append(weights, 0)
		}
		weights[len(weights)-1] += stretch
	}
	return rows, weights
}
