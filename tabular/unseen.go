package tabular

import (
	"math"

	"github.com/rff/rff/internal/cell"
)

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
	case c.Kind == cell.Category && c.Spellings(v) != 1:
		return novelty{distance: 1, isUnseen: true}
	case c.Kind == cell.Category || extents == nil:
		return novelty{}
	}
	for k, v := range c.of(row) {
		e := &extents[c.at+k]
		outside := e.outside(v)
		n.isUnseen = n.isUnseen || outside > e.margin
		if e.deviation > 0 {
			n.distance = min(max(n.distance, outside/e.deviation), math.MaxFloat64)
		}
	}
	return n
}
