package scale_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff/internal/scale"
	kit "github.com/rff/rff/internal/testkit"
)

func TestMomentsAgreeWithGonumInAnyUnits(t *testing.T) {
	values, weights := kit.Normal(1, 1, 500).RawRowView(0), kit.Normal(2, 1, 500).RawRowView(0)
	for i, w := range weights {
		weights[i] = math.Exp(3 * w)
	}
	mean, deviation := stat.PopMeanStdDev(values, weights)
	for _, unit := range []float64{1, 1e-250, 1e250} {
		var m, constant scale.Moments
		for i, v := range values {
			m.Add(unit*v, weights[i])
			constant.Add(0.3*unit, weights[i])
		}
		kit.Near(t, "the mean", m.Mean()/unit, mean, 1e-13)
		kit.Near(t, "the deviation", m.Deviation()/unit, deviation, 1e-13)
		kit.Near(t, "a standardised value", m.Standardise(2*unit), (2-mean)/deviation, 1e-12)
		if constant.Mean() != 0.3*unit || constant.Deviation() != 0 || constant.Standardise(1) != 0 {
			t.Errorf("a constant has %g ± %g", constant.Mean(), constant.Deviation())
		}
	}
}

// The deciles of 2000 normal values have a standard error of 0.04 each.
func TestRobustIgnoresCodesAndGaps(t *testing.T) {
	values := kit.Normal(1, 1, 2000).RawRowView(0)
	for range 1000 {
		values = append(values, -9999, 0, math.NaN())
	}
	centre, spread := scale.Robust(values)
	kit.Near(t, "the centre", centre, 0, 0.1)
	kit.Near(t, "the spread", spread, 1, 0.08)
	_, spread = scale.Robust([]float64{7, 7, math.NaN()})
	kit.Near(t, "a constant's spread", spread, 0, 0)
}
