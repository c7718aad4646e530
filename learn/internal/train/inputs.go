package train

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/table"
)

// inputs lays the outputs of an encoding out as the inputs of a network: first the curves
// that are learned, then a constant, and then the sparse inputs, which are 0 in most rows.
// The rare ones among those come last.
type inputs struct {
	encoding *table.Encoding
	columns  []inputColumn // one for each of the encoding's
	byIndex  []int32       // for each column of the table, its place in columns or -1
	always   []int         // columns of the table where even a 0 must be encoded

	curves   []*table.Column
	means    []float32 // of the sparse inputs; 0 for the others
	frequent int       // the number of inputs that are not rare
}

// An inputColumn says which inputs a column feeds; -1 is none.
type inputColumn struct {
	*table.Column
	curve int
	// fixed takes a curve that is not learned, less its value at Typical.
	fixed    int
	baseline float64
	// indicators has one input for each share, but for the reference.
	indicators []int
	// reference is a code that the others stand out from, or -1. It needs no input.
	reference int
}

// A sparse input is rare if under rareShare of the rows have it, and so most batches do not.
const rareShare = 1.0 / 256

// A curve that is rarely off its typical value has too noisy a gradient to learn, so it keeps its shape and is a
// sparse input. Past mostCurves curves, so is one that is off it in under sparseShare of the rows, to save time.
const (
	mostCurves  = 256
	sparseShare = 0.2
)

func newInputs(e *table.Encoding) *inputs {
	in := &inputs{encoding: e, byIndex: slices.Repeat([]int32{-1}, e.Inputs), columns: make([]inputColumn, len(e.Columns))}
	bent := 0
	for _, c := range e.Columns {
		if len(c.Values) > 2 {
			bent++
		}
	}
	leastVarying := rareShare
	if bent > mostCurves {
		leastVarying = sparseShare
	}
	for k := range e.Columns {
		c := &e.Columns[k]
		in.byIndex[c.Index] = int32(k)
		in.columns[k] = inputColumn{
			Column: c, curve: -1, fixed: -1, reference: referenceCode(c),
			indicators: slices.Repeat([]int{-1}, len(c.Shares)),
		}
		if len(c.Values) > 2 && c.Varying > leastVarying {
			in.columns[k].curve = in.add(0)
			in.curves = append(in.curves, c)
		}
	}
	in.add(0) // the constant
	in.addSparse(func(share float64) bool { return share >= rareShare })
	in.frequent = in.count()
	in.addSparse(func(share float64) bool { return share < rareShare })
	for k := range in.columns {
		if c := &in.columns[k]; c.curve >= 0 || len(c.entries(nil, 0)) > 0 {
			in.always = append(in.always, c.Index)
		}
	}
	return in
}

// referenceCode returns the code that half the rows or more have, or -1. If every row has
// one of the column's codes, the other indicators tell it, and most rows then need none.
func referenceCode(c *table.Column) int {
	const rounding = 1e-12
	if !c.Categorical {
		return -1
	}
	total := 0.0
	for _, share := range c.Shares {
		total += share
	}
	if commonest := floats.MaxIdx(c.Shares); c.Shares[commonest] >= 0.5 && math.Abs(total-1) < rounding {
		return commonest
	}
	return -1
}

func (in *inputs) add(mean float64) int {
	in.means = append(in.means, float32(mean))
	return len(in.means) - 1
}

// addSparse adds the sparse inputs whose shares of the rows are wanted.
func (in *inputs) addSparse(wanted func(share float64) bool) {
	for k := range in.columns {
		c := &in.columns[k]
		if c.HasCurve() && c.curve < 0 && wanted(c.Varying) {
			c.baseline = c.Curve(c.Typical)
			c.fixed = in.add(-c.baseline)
		}
		for i, share := range c.Shares {
			if share < 1 && i != c.reference && wanted(share) {
				c.indicators[i] = in.add(share)
			}
		}
	}
}

// An entry is the value of a sparse input.
type entry struct {
	input int32
	value float32
}

// entries appends the sparse inputs that a cell sets.
func (c *inputColumn) entries(dst []entry, v float64) []entry {
	if c.fixed >= 0 && v != c.Typical {
		if u := c.Curve(v) - c.baseline; u != 0 {
			dst = append(dst, entry{int32(c.fixed), float32(u)})
		}
	}
	if len(c.indicators) > 0 {
		if k := c.Indicator(v); k >= 0 && c.indicators[k] >= 0 {
			dst = append(dst, entry{int32(c.indicators[k]), 1})
		}
	}
	return dst
}

// count is the number of inputs, and dense that of those which are not sparse.
func (in *inputs) count() int { return len(in.means) }
func (in *inputs) dense() int { return len(in.curves) + 1 }

// encode writes a row's positions on the curves, each a segment plus how far
// along it, and appends its entries. It reads only the listed columns.
func (in *inputs) encode(positions []float32, entries []entry, values []float64, listed []int) []entry {
	for _, j := range listed {
		if in.byIndex[j] < 0 {
			continue
		}
		c := &in.columns[in.byIndex[j]]
		if c.curve >= 0 {
			segment, along := c.Locate(values[j])
			positions[c.curve] = float32(float64(segment) + along)
		}
		entries = c.entries(entries, values[j])
	}
	return entries
}
