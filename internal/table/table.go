// Package table encodes the columns of a raw table, with their missing values, categories
// and outliers, as bounded and centred numbers. It is behind pipeline.Encoder, and gives
// package train the curves that it starts from.
package table

import (
	"math"

	"github.com/rff/rff/internal/errs"
)

// The limits of an Encoding.
const (
	MaxColumns = 1 << 20
	MaxOutputs = 1 << 24
	// maxValue bounds the outputs of a learned or loaded curve. Fit's are at most maxSpan.
	maxValue = 1e6
)

// A Column is the encoding of one column of the table.
//
// A numeric one has an output if it has two Knots or more, and then another if it has Shares.
// A categorical one has an output for each of its Shares.
type Column struct {
	Index       int // in the table
	Categorical bool

	// Knots rise strictly. They are the corners of a curve, or the codes that have an output.
	Knots []float64
	// Values are the curve at its Knots, and never fall.
	Values []float64
	// Shares centre the indicators: one for each code, and then one for missing values if
	// there were any.
	Shares []float64
	// Typical stands in for a missing value: the median, or the commonest code. A categorical
	// column that has an indicator for missing values does not use it.
	Typical float64
	// Varying is the share of a curve's rows that are not Typical. It is not saved.
	Varying float64
}

// HasCurve reports whether the first output is a curve.
func (c *Column) HasCurve() bool { return len(c.Values) > 0 }

// Width is the number of outputs.
func (c *Column) Width() int { return min(1, len(c.Values)) + len(c.Shares) }

// below returns the last knot that is at most v, or else the first.
func below(knots []float64, v float64) int {
	at := 0
	for n := len(knots); n > 1; n -= n / 2 {
		var step int // a comparison that sets a flag is not mispredicted, as a branch would be
		if knots[at+n/2] <= v {
			step = 1
		}
		at += -step & (n / 2)
	}
	return at
}

// Locate returns the segment of the curve that holds v, and how far along it v lies, from 0 to 1.
func (c *Column) Locate(v float64) (segment int, along float64) {
	if math.IsNaN(v) {
		v = c.Typical
	}
	segment = below(c.Knots[:len(c.Knots)-1], v)
	lo, hi := c.Knots[segment], c.Knots[segment+1]
	if hi-lo > math.MaxFloat64 {
		v, lo, hi = v/2, lo/2, hi/2
	}
	along = (v - lo) / (hi - lo)
	if along < 0 {
		return segment, 0
	}
	if along > 1 {
		return segment, 1
	}
	return segment, along
}

// Curve returns the curve at v.
func (c *Column) Curve(v float64) float64 {
	k, along := c.Locate(v)
	lo, hi := c.Values[k], c.Values[k+1]
	if y := lo + along*(hi-lo); y < hi { // rounding must not carry it past the next segment's start
		return y
	}
	return hi
}

// Slope returns the derivative of the curve on the right of v.
func (c *Column) Slope(v float64) float64 {
	if !(v >= c.Knots[0] && v < c.Knots[len(c.Knots)-1]) {
		return 0
	}
	k := below(c.Knots, v)
	return (c.Values[k+1] - c.Values[k]) / (c.Knots[k+1] - c.Knots[k])
}

// Indicator returns which of the Shares is that of v, or -1.
func (c *Column) Indicator(v float64) int {
	if math.IsNaN(v) {
		if !c.Categorical || len(c.Shares) > len(c.Knots) {
			return len(c.Shares) - 1
		}
		v = c.Typical
	}
	if c.Categorical && len(c.Knots) > 0 {
		if k := below(c.Knots, v); c.Knots[k] == v {
			return k
		}
	}
	return -1
}

// An Encoding maps rows of a table to the outputs of its Columns, side by side.
type Encoding struct {
	Inputs  int
	Columns []Column // in the table's order; those without an output are left out
}

// Outputs is the width of an encoded row. If no column has an output, there is one that is always 0.
func (e *Encoding) Outputs() int {
	n := 0
	for i := range e.Columns {
		n += e.Columns[i].Width()
	}
	return max(n, 1)
}

// Row encodes x, which has passed Check.
func (e *Encoding) Row(dst, x []float64) {
	dst[0] = 0
	for i := range e.Columns {
		c := &e.Columns[i]
		v := x[c.Index]
		if c.HasCurve() {
			dst[0] = c.Curve(v)
			dst = dst[1:]
		}
		if len(c.Shares) == 0 {
			continue
		}
		for k, share := range c.Shares {
			dst[k] = -share
		}
		if k := c.Indicator(v); k >= 0 {
			dst[k]++
		}
		dst = dst[len(c.Shares):]
	}
}

// Check refuses an infinity in a row of x.
func Check(row int, x []float64) error {
	for j, v := range x {
		if math.Abs(v) > math.MaxFloat64 {
			return infinite(row, j, v)
		}
	}
	return nil
}

func infinite(row, col int, v float64) error {
	return &errs.CellError{Name: "x", Row: row, Col: col, Value: v}
}
