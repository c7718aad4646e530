package train

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/table"
)

// targets turns what is to be predicted into what a network is trained on.
type targets struct {
	outputs int // of the network: one for each target or class, but one for two classes

	weights               []float64
	maxWeight, meanWeight float64 // the mean is in units of the maximum

	classes   int
	classOf   func(row int) int
	smoothing float32   // the share of each label that training spreads over the classes
	prior     []float32 // the outputs of the best constant model

	y      *matrix.Source
	scales []targetScale
}

// A targetScale holds a target between limits, and standardises it.
type targetScale struct {
	lo, hi          float64
	mean, deviation float64
}

func (s targetScale) standard(v float64) float64 {
	if s.deviation == 0 {
		return 0
	}
	return (min(max(v, s.lo), s.hi) - s.mean) / s.deviation
}

func newTargets(p *Problem) (*targets, error) {
	t := &targets{weights: p.Weights, classes: p.Classes, classOf: p.ClassOf, y: p.Y}
	if t.weights != nil {
		t.maxWeight = slices.Max(t.weights)
		sum := 0.0
		for i := range p.Rows.Len() {
			sum += t.weights[p.Rows.Index(i)] / t.maxWeight
		}
		t.meanWeight = sum / float64(p.Rows.Len())
	}
	if t.classes > 0 {
		t.describeClasses(p.Rows)
		return t, nil
	}
	return t, t.describeValues(p.Rows)
}

// weight returns the weight of a row of the matrix. Their mean is 1.
func (t *targets) weight(row int) float64 {
	if t.weights == nil {
		return 1
	}
	const least = 1e-15 // whose square float32 holds
	return max(t.weights[row]/t.maxWeight/t.meanWeight, least)
}

func (t *targets) describeClasses(rows table.Rows) {
	totals := slices.Repeat([]float64{0.5}, t.classes)
	for i := range rows.Len() {
		totals[t.classOf(rows.Index(i))] += t.weight(rows.Index(i))
	}
	for _, total := range totals {
		t.prior = append(t.prior, float32(math.Log(total/totals[0])))
	}
	if t.classes == 2 {
		t.prior = t.prior[1:]
	}
	t.outputs = len(t.prior)
	const labelSmoothing = 0.02 // or less, so as not to swamp a rare class
	t.smoothing = float32(min(labelSmoothing, 0.2*float64(t.classes)*stat.HarmonicMean(totals, nil)/floats.Sum(totals)))
}

// describeValues scales each target by an even sample of the rows.
func (t *targets) describeValues(rows table.Rows) error {
	t.outputs, t.prior = t.y.Cols, make([]float32, t.y.Cols)
	parts := parallel.Blocks(rows.Len(), min(windowRows, max(1024, windowCells/8/t.outputs)))
	sample, weights := make([]int, rows.Len()/parts), make([]float64, rows.Len()/parts)
	for i := range sample {
		sample[i] = rows.Index(table.Pick(i, 0, parts))
		weights[i] = t.weight(sample[i])
	}
	y, err := t.y.Gather(sample)
	if err != nil {
		return err
	}
	column := make([]float64, y.Rows)
	for k := range t.outputs {
		for i := range column {
			column[i] = y.Row(i)[k]
		}
		t.scales = append(t.scales, newTargetScale(column, weights))
	}
	return nil
}

// newTargetScale overwrites y.
func newTargetScale(y, weights []float64) targetScale {
	sorted := slices.Sorted(slices.Values(y))
	lo, hi := withoutStrays(sorted)
	if lo == hi {
		return targetScale{mean: lo}
	}
	unit := max(-lo, hi) // so that no square underflows
	for i, v := range y {
		y[i] = min(max(v, lo), hi) / unit
	}
	mean, deviation := stat.PopMeanStdDev(y, weights)
	s := targetScale{lo, hi, mean * unit, deviation * unit}
	// Rows outside the sample may lie further out, but not past such a gap either.
	if lo == sorted[0] {
		s.lo -= strayGap * (hi - lo)
	}
	if hi == sorted[len(sorted)-1] {
		s.hi += strayGap * (hi - lo)
	}
	return s
}

// A target is a stray, such as a mistyped value, if it is one of the 1% at either end, and
// a gap of strayGap times the range of all the rest parts it from them.
const strayGap = 10

// withoutStrays returns the range of the sorted values that are not strays.
func withoutStrays(sorted []float64) (lo, hi float64) {
	last := len(sorted) - 1
	i, j := min(1+last/100, last/2), last-min(1+last/100, last/2)
	if len(slices.Compact(slices.Clone(sorted[i:j+1]))) < 16 { // a rare event, not a stray
		return sorted[0], sorted[last]
	}
	for j < last && sorted[j+1]-sorted[j] <= strayGap*(sorted[j]-sorted[i]) {
		j++
	}
	for i > 0 && sorted[i]-sorted[i-1] <= strayGap*(sorted[j]-sorted[i]) {
		i--
	}
	return sorted[i], sorted[j]
}

// stored is the number of values that encode writes.
func (t *targets) stored() int { return max(1, len(t.scales)) }

// encode writes the class or the standardised targets of a row of the matrix, and returns its weight.
func (t *targets) encode(dst []float32, row int, buf *[]float64) (weight float32, err error) {
	if t.classes > 0 {
		dst[0] = float32(t.classOf(row))
		return float32(t.weight(row)), nil
	}
	y, err := t.y.FiniteBlock(row, row+1, buf)
	if err != nil {
		return 0, err
	}
	for k, s := range t.scales {
		dst[k] = float32(s.standard(y.Data[k]))
	}
	return float32(t.weight(row)), nil
}

// units returns what turns the k-th output of a network into a prediction.
func (t *targets) units(k int) (mean, deviation float64) {
	if t.classes > 0 {
		return 0, 1
	}
	return t.scales[k].mean, t.scales[k].deviation
}
