package train

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/simd"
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

// export returns the mean of the members in float64, calibrated, and in the targets' own units.
func (n *network) export(c calibration) Function {
	f := Function{Encoding: n.exportEncoding(), Frequencies: n.exportFrequencies()}
	outputs, count := n.targets.outputs, f.Frequencies.Rows
	f.Coef, f.Intercepts = matrix.New(outputs, 2*count), make([]float64, outputs)
	for k := range outputs {
		coef, bias := f.Coef.Row(k), 0.0
		for j := range count {
			pair := n.blocks[j/simd.Block].coef.values[2*k*simd.Block+j%simd.Block:]
			coef[2*j], coef[2*j+1] = float64(pair[0]), float64(pair[simd.Block])
		}
		for m := range n.members {
			bias += float64(n.biases.values[m*outputs+k]) / float64(n.members)
		}
		mean, deviation := n.targets.units(k)
		floats.Scale(float64(n.amplitude)*math.Sqrt(float64(count))/float64(n.members)*c[k]*deviation, coef)
		f.Intercepts[k] = mean + deviation*c.apply(k, bias, n.targets.prior)
	}
	return f
}

func (n *network) exportEncoding() *table.Encoding {
	e := &table.Encoding{Inputs: n.encoding.Inputs, Columns: slices.Clone(n.encoding.Columns)}
	for k, c := range n.columns {
		if c.curve < 0 {
			continue
		}
		e.Columns[k].Values = make([]float64, len(c.Knots))
		for i := range c.Knots {
			e.Columns[k].Values[i] = float64(n.curves[c.curve].values[i])
		}
	}
	return e
}

func (n *network) exportFrequencies() matrix.View {
	last := len(n.blocks) - 1
	w := matrix.New(last*simd.Block+n.blocks[last].used, n.encoding.Outputs())
	output := 0
	set := func(input int, factor float64) {
		for j := 0; input >= 0 && j < w.Rows; j++ {
			turns := n.blocks[j/simd.Block].frequencies.values[input*simd.Block+j%simd.Block]
			w.Row(j)[output] = 2 * math.Pi * factor * float64(n.scales.values[input]) * float64(turns)
		}
		output++
	}
	for _, c := range n.columns {
		if c.HasCurve() {
			set(max(c.curve, c.fixed), 1)
		}
		for _, input := range c.indicators {
			switch {
			case !c.twoCodes():
				set(input, 1)
			case input >= 0: // the two share the frequency, which puts an unseen code half way
				set(input, 0.5)
			default:
				set(slices.Max(c.indicators), -0.5)
			}
		}
	}
	return w
}
