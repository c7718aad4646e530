package solve

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/matrix"
)

// centredTargets are all rows' targets, for the solvers that read them more than once.
type centredTargets struct {
	y               matrix.View
	mean, variances []float64
}

func readTargets(d design.Data) (centredTargets, error) {
	c := centredTargets{matrix.New(d.Rows, d.Targets.Cols), make([]float64, d.Targets.Cols), make([]float64, d.Targets.Cols)}
	if err := d.FillTargets(c.y, 0); err != nil {
		return c, err
	}
	total := d.TotalWeight()
	origin := slices.Clone(c.y.Row(d.Heaviest())) // so that a constant centres to exact zeros
	for i := range d.Rows {
		floats.Sub(c.y.Row(i), origin)
		floats.AddScaled(c.mean, d.Weight(i)/total, c.y.Row(i))
	}
	for i := range d.Rows {
		floats.Sub(c.y.Row(i), c.mean)
		for t, v := range c.y.Row(i) {
			c.variances[t] += d.Weight(i) / total * v * v
		}
	}
	floats.Add(c.mean, origin)
	return c, nil
}

// classes decodes labels, as numbers from 0.
func (c centredTargets) classes() []int32 {
	classes := make([]int32, c.y.Rows)
	coded := make([]float64, c.y.Cols)
	for i := range classes {
		floats.AddTo(coded, c.y.Row(i), c.mean)
		if k := floats.MaxIdx(coded); coded[k] > 0 {
			classes[i] = int32(1 + k)
		}
	}
	return classes
}

// constantLosses returns what each row adds to a Curve's criterion where the fit is a constant.
func (c centredTargets) constantLosses(d design.Data) []float64 {
	losses := make([]float64, d.Rows)
	for i := range losses {
		for t, v := range c.y.Row(i) {
			switch {
			case d.Targets.IsLabels:
				losses[i] += d.Weight(i) * v * v
			case c.variances[t] > 0:
				losses[i] += d.Weight(i) * v * v / c.variances[t]
			}
		}
	}
	return losses
}
