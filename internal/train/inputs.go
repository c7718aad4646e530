package train

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/table"
)

// inputs lays the outputs of an encoding out as the inputs of a network: first the curves
// that are learned, then a constant, and then the sparse inputs, which are 0 in most rows.
type inputs struct {
	encoding *table.Encoding
	columns  []inputColumn // one for each of the encoding's
	byIndex  []int32       // for each column of the table, its place in columns or -1
	always   []int         // columns of the table where even a 0 must be encoded

	curves []*table.Column
	means  []float32 // of the sparse inputs; 0 for the others
	owners []int     // for each input, its place in columns; -1 for the constant
}

// An inputColumn says which inputs a column feeds; -1 is none.
type inputColumn struct {
	*table.Column
	curve int
	// fixed takes a curve that is not learned, less its value at Typical.
	fixed    int
	baseline float64
	// indicators has one input for each share. Of two codes only the rarer has one.
	indicators []int
}

// Past mostCurves curves, those that leave their typical value in under sparseShare of the
// rows, as the columns of a sparse matrix do, keep their shape and become sparse inputs.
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
	for k := range e.Columns {
		c := &e.Columns[k]
		in.byIndex[c.Index], in.columns[k] = int32(k), inputColumn{Column: c, curve: -1, fixed: -1}
		if len(c.Values) > 2 && (bent <= mostCurves || c.Varying > sparseShare) {
			in.columns[k].curve, in.curves = in.add(k, 0), append(in.curves, c)
		}
	}
	in.add(-1, 0)
	for k := range in.columns {
		in.addSparse(k)
		if c := &in.columns[k]; c.curve >= 0 || len(c.entries(nil, 0)) > 0 {
			in.always = append(in.always, c.Index)
		}
	}
	return in
}

func (in *inputs) add(owner int, mean float64) int {
	in.owners, in.means = append(in.owners, owner), append(in.means, float32(mean))
	return len(in.owners) - 1
}

func (in *inputs) addSparse(k int) {
	c := &in.columns[k]
	if c.HasCurve() && c.curve < 0 {
		c.baseline = c.Curve(c.Typical)
		c.fixed = in.add(k, -c.baseline)
	}
	for i, share := range c.Shares {
		input := -1
		if share < 1 && (!c.twoCodes() || i != floats.MaxIdx(c.Shares)) {
			input = in.add(k, share)
		}
		c.indicators = append(c.indicators, input)
	}
}

// twoCodes reports whether every row has one of two indicators, so that either tells all.
func (c *inputColumn) twoCodes() bool {
	return c.Categorical && len(c.Shares) == 2 && math.Abs(c.Shares[0]+c.Shares[1]-1) < 1e-12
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
func (in *inputs) count() int { return len(in.owners) }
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
