package learn

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
)

// columns describes each column of x. The scales of a constant one are +Inf.
type columns struct {
	mean                      []float64
	unscaled, deviation, span []float64
}

func describeColumns(r job.Run, src *matrix.Source) (columns, error) {
	var c columns
	var low, high []float64
	squares := make([]float64, src.Cols)
	err := src.EachRow(func(i int, row []float64) error {
		if i == 0 {
			c.mean, low, high = slices.Clone(row), slices.Clone(row), slices.Clone(row)
		}
		share := 1 / float64(i+1)
		for j, v := range row { // Welford's update
			delta := v - c.mean[j]
			c.mean[j] += delta * share
			squares[j] += delta * (v - c.mean[j])
			low[j], high[j] = min(low[j], v), max(high[j], v)
		}
		if err := r.Ctx.Err(); err != nil {
			return err
		}
		return design.Squarable(src.Name, i, matrix.Shaped(1, len(row), row))
	})
	if err != nil {
		return c, err
	}
	ignored := slices.Repeat([]float64{math.Inf(1)}, src.Cols)
	c.unscaled, c.deviation, c.span = ignored, slices.Clone(ignored), slices.Clone(ignored)
	for j := range ignored {
		// The deviation of a constant need not come out as 0, and a computed one varies in its last bits.
		if span := high[j] - low[j]; span > max(1/design.MaxValue, 0x1p-48*math.Abs(c.mean[j])) {
			c.unscaled[j], c.deviation[j], c.span[j] = 1, math.Sqrt(squares[j]/float64(src.Rows)), span
		}
	}
	return c, nil
}

// scalings returns the usual ways to scale columns, less any that is nearly a
// multiple of an earlier one.
func (c columns) scalings() (distinct [][]float64) {
	for _, scaling := range [][]float64{c.deviation, c.unscaled, c.span} {
		if !slices.ContainsFunc(distinct, func(other []float64) bool {
			ratios := slices.DeleteFunc(floats.DivTo(make([]float64, len(other)), scaling, other), math.IsNaN)
			return slices.Max(ratios) < 1.25*slices.Min(ratios)
		}) {
			distinct = append(distinct, scaling)
		}
	}
	return distinct
}

// resolvable lengthens scales that were tuned on centred columns, where the raw ones
// are so far from 0 that a map would refuse them.
func (c columns) resolvable(scales []float64) []float64 {
	const farthest = 4e13 // in length scales
	far := 0.0
	for j, scale := range scales {
		if math.Abs(c.mean[j]) > farthest/1000*scale {
			far++
		}
	}
	for j, scale := range scales {
		scales[j] = max(scale, math.Abs(c.mean[j])*math.Sqrt(far)/farthest)
	}
	return scales
}
