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
