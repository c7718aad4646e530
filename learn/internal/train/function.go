package train

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/table"
)

// A Function is Coef z(u) + Intercepts, where u is a row through Encoding, and z has the
// cosine and then the sine of each element of Frequencies u, over the root of their number.
type Function struct {
	Encoding    *table.Encoding
	Frequencies matrix.View // D x the encoding's outputs, in radians
	Coef        matrix.View // outputs x 2D
	Intercepts  []float64
}

// calibrated takes a function of standardised targets, and returns it calibrated and in the targets' own units.
func (f Function) calibrated(g gains, t *targets) Function {
	coef := matrix.Clone(f.Coef)
	intercepts := make([]float64, coef.Rows)
	for k, gain := range g {
		mean, deviation := t.units(k)
		floats.Scale(gain*deviation, coef.Row(k))
		intercepts[k] = mean + deviation*g.apply(k, f.Intercepts[k], float64(t.prior[k]))
	}
	return Function{f.Encoding, f.Frequencies, coef, intercepts}
}

// padded returns the same function on as many frequencies as were asked for. The added ones are 0, and unused.
func (f Function) padded(count int) Function {
	used := f.Frequencies.Rows
	if used == count {
		return f
	}
	frequencies := matrix.New(count, f.Frequencies.Cols)
	matrix.Copy(frequencies.Slice(0, used, 0, frequencies.Cols), f.Frequencies)
	coef := matrix.New(f.Coef.Rows, 2*count)
	for k := range coef.Rows {
		floats.ScaleTo(coef.Row(k)[:2*used], math.Sqrt(float64(count)/float64(used)), f.Coef.Row(k))
	}
	return Function{f.Encoding, frequencies, coef, f.Intercepts}
}
