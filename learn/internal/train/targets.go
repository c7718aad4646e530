package train

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/holdout"
	"github.com/rff/rff/internal/scale"
	"github.com/rff/rff/internal/simd"
)

// targets are what a network is trained on.
type targets struct {
	cases   []holdout.Case
	values  simd.Matrix[float32] // for each row, its class or its standardised targets
	weights []float64            // whose mean is 1

	outputs int       // of the network
	prior   []float32 // the outputs of the best constant

	classes   int     // once pooled, or 0
	smoothing float32 // the share of each label that training spreads over the classes

	moments []scale.Moments // of a regression's targets
}

func (t *trainer) newTargets(cases []holdout.Case) (*targets, error) {
	ts := &targets{cases: cases, classes: t.units.Classes(), moments: t.units.Moments, outputs: len(t.units.Moments)}
	var weights scale.Moments
	for _, c := range cases {
		weights.Add(c.Weight, 1)
	}
	ts.values = newMatrix(len(cases), max(1, len(ts.moments)))
	var buf []float64
	for i, c := range cases {
		const leastWeight = 1e-15 // whose square float32 holds
		ts.weights = append(ts.weights, max(c.Weight/weights.Mean(), leastWeight))
		if ts.classes > 0 {
			ts.values.Data[i] = float32(c.Class)
			continue
		}
		y, err := t.Y.Block(c.Row, c.Row+1, &buf)
		if err != nil {
			return nil, err
		}
		for k, v := range y.Row(0) {
			ts.values.Row(i)[k] = float32(ts.moments[k].Standardise(v))
		}
	}
	if ts.classes > 0 {
		ts.outputs = design.Outputs(ts.classes)
		rareShare := stat.HarmonicMean(ts.classWeights(everyRow), nil) / float64(len(cases))
		h := t.Hyper.Network
		ts.smoothing = float32(min(h.LabelSmoothing, h.RareSmoothing*float64(ts.classes)*rareShare))
	}
	ts.prior = ts.bestConstant(everyRow)
	return ts, nil
}

func everyRow(int) bool { return true }

// classWeights returns the weight of each class among some rows, plus half a row, which is Jeffreys' prior.
func (t *targets) classWeights(includes func(row int) bool) []float64 {
	totals := slices.Repeat([]float64{0.5}, t.classes)
	for i, c := range t.cases {
		if includes(i) {
			totals[c.Class] += t.weights[i]
		}
	}
	return totals
}

// bestConstant returns the outputs that suit some rows best.
func (t *targets) bestConstant(includes func(row int) bool) (outputs []float32) {
	if t.classes > 0 {
		totals := t.classWeights(includes)
		for _, total := range totals[t.classes-t.outputs:] {
			outputs = append(outputs, float32(math.Log(total/totals[0])))
		}
		return outputs
	}
	sums, total := make([]float64, t.outputs), 0.0
	for i, weight := range t.weights {
		if !includes(i) {
			continue
		}
		total += weight
		for k, v := range t.values.Row(i) {
			sums[k] += weight * float64(v)
		}
	}
	floats.Scale(1/total, sums)
	for _, mean := range sums {
		outputs = append(outputs, float32(mean))
	}
	return outputs
}

// label is the probability that the k-th output should give in a row, once a share of its label is spread over the classes.
func (t *targets) label(row, k int, smoothing float64) float64 {
	even := smoothing / float64(t.classes)
	if int(t.cases[row].Class) == k+t.classes-t.outputs {
		return 1 - smoothing + even
	}
	return even
}

// units returns what turns the k-th output of a network into a prediction.
func (t *targets) units(k int) (mean, deviation float64) {
	if t.classes > 0 {
		return 0, 1
	}
	return t.moments[k].Mean(), t.moments[k].Deviation()
}
