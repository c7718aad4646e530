package table

import (
	"math"
	"slices"

	"github.com/rff/rff/internal/envelope"
)

// Save returns the file of a pipeline.Encoder.
func (e *Encoding) Save() []byte {
	out := envelope.NewWriter(envelope.Encoder)
	out.Int(int64(e.Inputs))
	out.Int(int64(len(e.Columns)))
	for _, c := range e.Columns {
		categorical := 0
		if c.Categorical {
			categorical = 1
		}
		for _, v := range []int{c.Index, categorical, len(c.Knots), len(c.Shares)} {
			out.Int(int64(v))
		}
		out.Floats(slices.Concat([]float64{c.Typical}, c.Knots, c.Values, c.Shares)...)
	}
	return out.Finish()
}

// Read reads what Save wrote. A fault is left in the reader.
func Read(in *envelope.Reader) *Encoding {
	e := &Encoding{Inputs: in.Int("the number of inputs", 1, MaxColumns)}
	next := 0
	for range in.Int("the number of columns", 0, e.Inputs) {
		c := readColumn(in, next, e.Inputs-1)
		if !in.OK() {
			break
		}
		e.Columns = append(e.Columns, c)
		next = c.Index + 1
	}
	in.Require(e.Outputs() <= MaxOutputs, "there are too many outputs")
	return e
}

func readColumn(in *envelope.Reader, first, last int) (c Column) {
	c.Index = in.Int("a column's index", first, last)
	c.Categorical = in.Int("a column's kind", 0, 1) == 1
	knots := in.Int("the number of knots", 0, MaxOutputs)
	codes := 0
	if c.Categorical {
		codes = knots
	}
	shares := in.Int("the number of indicators", codes, codes+1)
	c.Typical = in.Float()
	c.Knots = in.Floats(knots, 1)
	c.Values = in.Floats(knots-codes, 1)
	c.Shares = in.Floats(shares, 1)

	in.Require(c.Width() > 0 && len(c.Values) != 1, "a column has no output, or a curve one knot")
	for k := 1; k < len(c.Knots); k++ {
		in.Require(c.Knots[k-1] < c.Knots[k], "the knots do not rise")
	}
	in.Require(slices.IsSorted(c.Values), "a curve falls")
	for _, v := range c.Values {
		in.Require(math.Abs(v) <= maxValue, "a curve is out of range")
	}
	for _, share := range c.Shares {
		in.Require(share >= 0 && share <= 1, "a share is out of range")
	}
	return c
}
