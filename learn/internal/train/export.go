package train

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/simd"
	"github.com/rff/rff/internal/table"
)

// export returns the mean of the members, in float64. It predicts the standardised targets.
func (n *network) export() Function {
	f := Function{Encoding: n.exportEncoding(), Frequencies: n.exportFrequencies()}
	outputs, count := n.targets.outputs, f.Frequencies.Rows
	f.Coef = matrix.New(outputs, 2*count)
	f.Intercepts = make([]float64, outputs)
	shifts := n.phaseShifts()
	for k := range outputs {
		coef := f.Coef.Row(k)
		for j, shift := range shifts {
			pair := n.blocks[j/simd.Block].coef.values[2*k*simd.Block+j%simd.Block:]
			a, b := float64(pair[0]), float64(pair[simd.Block])
			sin, cos := math.Sincos(shift)
			coef[2*j] = a*cos + b*sin
			coef[2*j+1] = b*cos - a*sin
		}
		floats.Scale(float64(n.amplitude)*math.Sqrt(float64(count))/float64(n.members), coef)
		for m := range n.members {
			f.Intercepts[k] += float64(n.biases.values[m*outputs+k]) / float64(n.members)
		}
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

// frequencies is the number that are used.
func (n *network) frequencies() int {
	last := len(n.blocks) - 1
	return last*simd.Block + n.blocks[last].used
}

// radians sets dst to each frequency's element for an input, or to 0 for the input -1.
func (n *network) radians(dst []float64, input int) {
	if input < 0 {
		clear(dst)
		return
	}
	scale := 2 * math.Pi
	if input < n.frequent {
		scale *= float64(n.scales.values[input])
	}
	for j := range dst {
		dst[j] = scale * float64(n.blocks[j/simd.Block].frequencies.values[input*simd.Block+j%simd.Block])
	}
}

// phaseShifts returns by how much each phase of the network leads that of its export.
// The encoding centres the rare inputs, and the network does not.
func (n *network) phaseShifts() []float64 {
	shifts, w := make([]float64, n.frequencies()), make([]float64, n.frequencies())
	for i := n.frequent; i < n.count(); i++ {
		n.radians(w, i)
		floats.AddScaled(shifts, float64(n.means[i]), w)
	}
	return shifts
}

func (n *network) exportFrequencies() matrix.View {
	byOutput := matrix.New(n.encoding.Outputs(), n.frequencies())
	output := 0
	for _, c := range n.columns {
		if c.HasCurve() {
			n.radians(byOutput.Row(output), max(c.curve, c.fixed))
			output++
		}
		for k, input := range c.indicators {
			n.radians(byOutput.Row(output+k), input)
		}
		if c.reference >= 0 {
			centre(byOutput.Slice(output, output+len(c.Shares), 0, byOutput.Cols), c.Shares)
		}
		output += len(c.Shares)
	}
	return matrix.Transposed(byOutput)
}

// centre takes their mean from the frequencies of a column's codes. No code's phases change, since its
// centred indicators add up to 0. But an unseen code then counts as the average one, and not as the reference.
func centre(codes matrix.View, shares []float64) {
	mean := make([]float64, codes.Cols)
	for k, share := range shares {
		floats.AddScaled(mean, share, codes.Row(k))
	}
	for k := range shares {
		floats.Sub(codes.Row(k), mean)
	}
}
