package train

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// targets turns what is to be predicted into what a network is trained on.
type targets struct {
	problem *Problem
	outputs int       // of the network
	prior   []float32 // the outputs of the best constant model

	maxWeight, meanWeight float64 // the mean is in units of the maximum

	// heavy has the visits of each row that gets more than one, and heavyShare is their share of the loss.
	heavy      map[int]int
	heavyShare float64

	classes     int
	classTotals []float64 // of the weights
	smoothing   float32   // the share of each label that training spreads over the classes

	replaced replacements
	scales   []targetScale
}

// replacements has, for some rows, the values that stand in for some of their targets.
type replacements map[int][]replacement

type replacement struct {
	target int
	value  float64
}

// A targetScale standardises a target.
type targetScale struct{ mean, deviation float64 }

func (s targetScale) standard(v float64) float64 {
	if s.deviation == 0 {
		return 0
	}
	return (v - s.mean) / s.deviation
}

func (p *Problem) newTargets(ctx context.Context, replaced replacements) (*targets, error) {
	t := &targets{problem: p, outputs: p.outputs(), classes: p.Classes, replaced: replaced}
	if p.Weights != nil {
		t.maxWeight = slices.Max(p.Weights)
		for i := range p.Rows.Len() {
			t.meanWeight += p.Weights[p.Rows.Index(i)] / t.maxWeight
		}
		t.meanWeight /= float64(p.Rows.Len())
	}
	if t.classes > 0 {
		t.describeClasses()
	} else if err := t.describeValues(ctx); err != nil {
		return nil, err
	}
	return t, t.findHeavyRows(ctx)
}

// weight returns the weight of a row. Their mean is 1.
func (t *targets) weight(row int) float64 {
	if t.problem.Weights == nil {
		return 1
	}
	const least = 1e-15 // whose square float32 holds
	return max(t.problem.Weights[t.problem.Rows.Index(row)]/t.maxWeight/t.meanWeight, least)
}

func (t *targets) class(row int) int { return t.problem.ClassOf(t.problem.Rows.Index(row)) }

// values returns the targets of a row, with its replacements. They are good until the next use of buf.
func (t *targets) values(row int, buf *[]float64) ([]float64, error) {
	at := t.problem.Rows.Index(row)
	y, err := t.problem.Y.FiniteBlock(at, at+1, buf)
	if err != nil {
		return nil, err
	}
	values := y.Row(0)
	if changes := t.replaced[row]; changes != nil {
		values = slices.Clone(values)
		for _, c := range changes {
			values[c.target] = c.value
		}
	}
	return values, nil
}

// eachRow visits the values of every row.
func (t *targets) eachRow(ctx context.Context, visit func(row int, values []float64)) error {
	var buf []float64
	for i := range t.problem.Rows.Len() {
		if i%pageRows == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		values, err := t.values(i, &buf)
		if err != nil {
			return err
		}
		visit(i, values)
	}
	return nil
}

// priorRows are added to each class, as Jeffreys' prior does.
const priorRows = 0.5

// logitsOf returns the outputs of the best constant for classes of some total weights.
func (t *targets) logitsOf(totals []float64) (logits []float32) {
	for _, total := range totals[t.classes-t.outputs:] {
		logits = append(logits, float32(math.Log((total+priorRows)/(totals[0]+priorRows))))
	}
	return logits
}

func (t *targets) describeClasses() {
	const (
		// Labels are smoothed by labelSmoothing, or by less, so as to add
		// no more than about rareSmoothing of its own weight to a rare class.
		labelSmoothing = 0.02
		rareSmoothing  = 0.2
	)
	t.classTotals = make([]float64, t.classes)
	for i := range t.problem.Rows.Len() {
		t.classTotals[t.class(i)] += t.weight(i)
	}
	t.prior = t.logitsOf(t.classTotals)
	totals := slices.Clone(t.classTotals)
	floats.AddConst(priorRows, totals)
	rareShare := stat.HarmonicMean(totals, nil) / float64(t.problem.Rows.Len())
	t.smoothing = float32(min(labelSmoothing, rareSmoothing*float64(t.classes)*rareShare))
}

// describeValues takes each target's mean and deviation from all the rows, as a sample could miss the few that vary.
func (t *targets) describeValues(ctx context.Context) error {
	t.prior = make([]float32, t.outputs)
	t.scales = make([]targetScale, t.outputs)

	// Deviations are squared in units of the range, so that none underflows.
	lo := slices.Repeat([]float64{math.Inf(1)}, t.outputs)
	hi := slices.Repeat([]float64{math.Inf(-1)}, t.outputs)
	total := 0.0
	err := t.eachRow(ctx, func(row int, values []float64) {
		weight := t.weight(row)
		total += weight
		for k, v := range values {
			lo[k], hi[k] = min(lo[k], v), max(hi[k], v)
			t.scales[k].mean += weight / total * (v - t.scales[k].mean)
		}
	})
	if err != nil {
		return err
	}
	squares := make([]float64, t.outputs)
	err = t.eachRow(ctx, func(row int, values []float64) {
		for k, v := range values {
			if hi[k] > lo[k] {
				deviation := (v - t.scales[k].mean) / (hi[k] - lo[k])
				squares[k] += t.weight(row) * deviation * deviation
			}
		}
	})
	for k := range t.scales {
		t.scales[k].deviation = (hi[k] - lo[k]) * math.Sqrt(squares[k]/total)
	}
	return err
}

// A row is heavy if its part in the loss, by its weight or its distance from the mean, is that of
// many rows. Met once in an epoch it would hardly be learned, as Adam caps the size of a step. So
// it is visited once for every heavyLoss rows' worth, with a share of its weight each time. That is
// importance sampling: the expected gradient stays the same, and an epoch grows by at most 2/heavyLoss.
const heavyLoss = 64

// Past a heavyShare of mostlyHeavy, the heavy rows are what a fit is judged by, as a rare class is.
const mostlyHeavy = 0.5

func (t *targets) findHeavyRows(ctx context.Context) error {
	t.heavy = map[int]int{}
	note := func(row int, loss float64) {
		if visits := int(t.weight(row) * max(loss, 1) / heavyLoss); visits > 1 {
			t.heavy[row] = visits
			t.heavyShare += t.weight(row) * loss / float64(t.problem.Rows.Len())
		}
	}
	if t.classes > 0 {
		for row := range t.problem.Rows.Len() {
			note(row, 1)
		}
		return nil
	}
	return t.eachRow(ctx, func(row int, values []float64) {
		squares := 0.0
		for k, s := range t.scales {
			z := s.standard(values[k])
			squares += z * z
		}
		note(row, squares/float64(t.outputs))
	})
}

// visits is how often an epoch has a row.
func (t *targets) visits(row int) int { return max(1, t.heavy[row]) }

// stored is the number of values that encode writes.
func (t *targets) stored() int { return max(1, len(t.scales)) }

// encode writes the class or the standardised targets of a row.
func (t *targets) encode(dst []float32, row int, buf *[]float64) error {
	if t.classes > 0 {
		dst[0] = float32(t.class(row))
		return nil
	}
	values, err := t.values(row, buf)
	if err != nil {
		return err
	}
	for k, s := range t.scales {
		dst[k] = float32(s.standard(values[k]))
	}
	return nil
}

// units returns what turns the k-th output of a network into a prediction.
func (t *targets) units(k int) (mean, deviation float64) {
	if t.classes > 0 {
		return 0, 1
	}
	return t.scales[k].mean, t.scales[k].deviation
}
