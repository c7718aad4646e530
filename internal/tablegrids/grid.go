// Package tablegrids is random binning for a raw table, with its missing values and categories.
// It is the map of the grids in learn's trained models, and has no public name.
//
// An [Axis] turns the value of a column into a whole number, its position. A [Grid] cuts a few
// axes into bins, and a [Map] has a feature for each of some cells of some grids. All but
// one interpolation is integer arithmetic, so every CPU finds the same cells.
package tablegrids

import (
	"math"

	"github.com/rff/rff/internal/grids"
	"github.com/rff/rff/internal/table"
)

// The positions on a numeric axis: a number's is in [0, Span].
const (
	Span = 1 << 20
	// missingNumber is so far past the numbers that no bin holds both.
	missingNumber = 4 * Span
)

// The positions on a categorical axis.
const (
	// UnknownCode is that of a code that the axis does not list.
	UnknownCode = iota
	missingCode
	// FirstCode is that of the first code listed, and the others follow.
	FirstCode
)

// An Axis gives a position to each value of one column.
type Axis struct {
	Column int
	// Knots rise strictly. They are the codes of a category, or two or more corners of a curve.
	Knots []float64
	// Positions are the curve at its Knots, and never fall. A category has none.
	Positions []uint32
}

// Categorical reports whether the values are codes.
func (a *Axis) Categorical() bool { return len(a.Positions) == 0 }

// Position returns that of a finite value, or of NaN. A curve is flat beyond its knots.
func (a *Axis) Position(v float64) uint32 {
	if a.Categorical() {
		return a.positionOfCode(v)
	}
	if math.IsNaN(v) {
		return missingNumber
	}
	curve := table.Column{Knots: a.Knots}
	k, along := curve.Locate(v)
	return a.Positions[k] + uint32(along*float64(a.Positions[k+1]-a.Positions[k]))
}

func (a *Axis) positionOfCode(v float64) uint32 {
	if math.IsNaN(v) {
		return missingCode
	}
	codes := table.Column{Categorical: true, Knots: a.Knots}
	k := codes.Indicator(v)
	if k < 0 {
		return UnknownCode
	}
	return uint32(FirstCode + k)
}

// The rates of a cut. The largest gives each position a bin, as a category needs.
// The least makes a bin as wide as all the numbers of an axis.
const (
	MaxRate = 1 << 32
	MinRate = MaxRate / Span
)

// A Cut divides an axis into bins of MaxRate/Rate positions.
type Cut struct {
	Axis  int
	Rate  uint64
	Shift uint32 // of the bins, in 2^-32 of one
}

// Bin returns the index of the bin that holds a position.
func (c Cut) Bin(position uint32) uint64 { return (uint64(position)*c.Rate + uint64(c.Shift)) >> 32 }

// A Grid is one or more cuts, in the order of their axes. The key of a cell is
// that of package grids for its bins, with the axes for columns.
type Grid []Cut

// A term is a cut whose bin, held to a limit and multiplied, goes into one of some
// sums. The cuts of all the grids then take one loop, with no branch.
type term struct {
	rate, multiplier uint64
	shift, limit     uint32
	axis, sum        int32
}

func newTerm(c Cut, limit uint32, multiplier uint64, sum int) term {
	return term{c.Rate, multiplier, c.Shift, limit, int32(c.Axis), int32(sum)}
}

// appendKeyTerms appends the terms of the sum that grids.Key takes.
func appendKeyTerms(terms []term, grid Grid, sum int) []term {
	for _, cut := range grid {
		terms = append(terms, newTerm(cut, math.MaxUint32, grids.Multiplier(cut.Axis), sum))
	}
	return terms
}

func (t *term) at(positions []uint32) uint64 {
	bin := Cut{Rate: t.rate, Shift: t.shift}.Bin(positions[t.axis])
	return min(bin, uint64(t.limit)) * t.multiplier
}

func sumTerms(sums []uint64, terms []term, positions []uint32) {
	clear(sums)
	for i := range terms {
		sums[terms[i].sum] += terms[i].at(positions)
	}
}
