package tabular

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/scale"
)

// An extent is what training had of one input. That of a category is of use only for its blanks.
type extent struct {
	low, high float64 // the model is flat beyond these
	deviation float64
	hasBlank  bool
}

// wellOutside is the distance from an extent, in its lengths, past which a number is Unseen.
// Rows like those of training go so far only in a long tail.
const wellOutside = 0.1

// extentsOf returns that of each input in some rows, or in all if those are nil. Without a value, low is over high.
func extentsOf(x *mat.Dense, rows []int) []extent {
	n, d := x.Dims()
	extents := slices.Repeat([]extent{{low: math.MaxFloat64, high: -math.MaxFloat64}}, d)
	moments := make([]scale.Moments, d)
	for k := range cmp.Or(len(rows), n) {
		i := k
		if rows != nil {
			i = rows[k]
		}
		for j, v := range x.RawRowView(i) {
			e := &extents[j]
			if math.IsNaN(v) {
				e.hasBlank = true
				continue
			}
			e.low = min(e.low, v)
			e.high = max(e.high, v)
			moments[j].Add(v, 1)
		}
	}
	for j := range extents {
		if deviation := moments[j].Deviation(); errs.Finite(deviation) {
			extents[j].deviation = deviation
		}
	}
	return extents
}

// A novelty is how a column's value differs from those of training.
type novelty struct {
	isBlank bool
	// distance is how many deviations a number or a date lies outside its extent. It is 1 for a new category.
	distance float64
	isUnseen bool
}

// noveltyOf judges a column of a row of Matrix. A model of format 3 has no extents, and knows only its categories.
func (c *column) noveltyOf(row []float64, extents []extent) (n novelty) {
	v := row[c.at]
	switch {
	case math.IsNaN(v):
		return novelty{isBlank: true, isUnseen: extents != nil && !extents[c.at].hasBlank}
	case c.kind == Category && !c.known[v]:
		return novelty{distance: 1, isUnseen: true}
	case c.kind == Category || extents == nil:
		return novelty{}
	}
	for k, v := range c.of(row) {
		e := extents[c.at+k]
		outside := max(e.low-v, v-e.high)
		if outside <= 0 {
			continue
		}
		n.isUnseen = n.isUnseen || outside > wellOutside*e.high-wellOutside*e.low
		if e.deviation > 0 {
			n.distance = min(max(n.distance, outside/e.deviation), math.MaxFloat64)
		}
	}
	return n
}
