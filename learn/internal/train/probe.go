package train

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/simd"
	"github.com/rff/rff/internal/table"
	"github.com/rff/rff/learn/internal/solve"
)

// A probe is a function with some pairs, at whose own rows it has been evaluated.
type probe struct {
	Function
	grids   *gridProbe // or nil
	targets *targets
	wave    *simd.Activation[float64]
	turns   matrix.View // the transpose of Frequencies, in turns

	readers         [2]table.Reader
	pairs           []pair
	own, other      matrix.View // encoded
	phases, outputs matrix.View
	chances         []float64 // of the classes
}

func newProbe(f Function, turns matrix.View, grids *gridProbe, t *targets) *probe {
	count, width := f.Frequencies.Rows, f.Frequencies.Cols
	return &probe{
		Function: f,
		grids:    grids,
		targets:  t,
		wave:     simd.NewActivation[float64](simd.CosSin, 1/math.Sqrt(float64(count))),
		turns:    turns,
		own:      matrix.New(blockPairs, width),
		other:    matrix.New(blockPairs, width),
		phases:   matrix.New(blockPairs, count),
		outputs:  matrix.New(blockPairs, t.outputs),
		chances:  make([]float64, t.classes),
	}
}

// load takes up to blockPairs pairs.
func (pr *probe) load(rows table.Rows, pairs []pair) error {
	own, other := &pr.readers[0], &pr.readers[1]
	pr.pairs = pairs
	for i, p := range pairs {
		ownValues, _, err := own.Row(rows.Source, rows.Index(p.own))
		if err != nil {
			return err
		}
		otherValues, _, err := other.Row(rows.Source, rows.Index(p.other))
		if err != nil {
			return err
		}
		pr.Encoding.Row(pr.own.Row(i), ownValues)
		pr.Encoding.Row(pr.other.Row(i), otherValues)
		if pr.grids != nil {
			pr.grids.setOwn(i, ownValues)
			pr.grids.swapper.SetOther(pr.grids.pairs[i], otherValues)
		}
	}
	linalg.Serial.Mul(pr.phases, linalg.N(pr.own), linalg.N(pr.turns))
	features, added := make([]float64, pr.Coef.Cols), make([]float64, pr.Coef.Rows)
	for i := range pairs {
		if pr.grids != nil {
			copy(added, pr.grids.scores.Row(i))
		}
		pr.evaluate(pr.outputs.Row(i), features, pr.phases.Row(i), added)
	}
	return nil
}

// evaluate sets out to the standardised outputs, or the probabilities, at some phases and with what the grids add.
func (pr *probe) evaluate(out, features, phases, added []float64) {
	pr.wave.Apply(features, phases, nil, nil)
	for k := range out {
		out[k] = floats.Dot(pr.Coef.Row(k), features)
	}
	if pr.targets.classes > 0 {
		floats.Add(out, added)
		floats.Add(out, pr.Intercepts)
		solve.Softmax(pr.chances, out)
		copy(out, pr.chances[len(pr.chances)-len(out):])
		return
	}
	for k := range out {
		if _, deviation := pr.targets.units(k); deviation > 0 {
			out[k] = out[k]/deviation + added[k]
		}
	}
}

// change sums the squared changes in the outputs when each pair's own row takes
// a column, which is encoded as [lo, hi), from the other.
func (pr *probe) change(column, lo, hi int) (sum float64) {
	var phases, features, out []float64
	added := make([]float64, pr.Coef.Rows)
	for i, p := range pr.pairs {
		own, other := pr.own.Row(i)[lo:hi], pr.other.Row(i)[lo:hi]
		movedInGrids := pr.grids != nil && pr.grids.swapped(added, i, column)
		if !movedInGrids && slices.Equal(own, other) {
			continue
		}
		phases = append(phases[:0], pr.phases.Row(i)...)
		for j := range own {
			if own[j] != other[j] {
				floats.AddScaled(phases, other[j]-own[j], pr.turns.Row(lo+j))
			}
		}
		pr.evaluate(matrix.Reuse(&out, 1, pr.outputs.Cols).Data, matrix.Reuse(&features, 1, pr.Coef.Cols).Data, phases, added)
		floats.Sub(out, pr.outputs.Row(i))
		sum += p.weight * floats.Dot(out, out)
	}
	return sum
}
