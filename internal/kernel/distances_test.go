package kernel_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	kit "github.com/rff/rff/internal/testkit"
)

func TestMedianLengthScale(t *testing.T) {
	column := func(values ...float64) mat.Matrix { return mat.NewVecDense(len(values), values) }
	kit.Near(t, "of 1, 1, 4, 5, 5", kit.Must(rff.MedianLengthScale(column(0, 0, 1, 5))), 4, 0)
	kit.Near(t, "of huge values", kit.Must(rff.MedianLengthScale(column(0, 1e200))), 1e200, 0)
	// Half the squared distance is chi-squared, whose median with 10 degrees of freedom is 9.342.
	kit.Near(t, "of normal rows", kit.Must(rff.MedianLengthScale(kit.Normal(1, 5000, 10))), math.Sqrt(2*9.342), 0.15)
	rare := make([]float64, 100000)
	kit.Is(t, kit.Err(rff.MedianLengthScale(column(rare...))), rff.ErrParameter, "equal")
	rare[77777] = 3
	kit.Near(t, "of one odd row", kit.Must(rff.MedianLengthScale(column(rare...))), 3, 0)
	rare[88888] = math.NaN()
	kit.Is(t, kit.Err(rff.MedianLengthScale(column(rare...))), rff.ErrNonFinite, "row 88888")
	kit.Is(t, kit.Err(rff.MedianLengthScale(column(1))), rff.ErrShape)
	kit.Is(t, kit.Err(rff.MedianLengthScale(column(1e308, -1e308))), rff.ErrNonFinite)
}

func TestDiameterIsWithinTwiceTheTruth(t *testing.T) {
	for seed := range uint64(200) {
		x := kit.Normal(seed, 1+int(seed%9), 1+int(seed%13))
		x.Apply(func(_, _ int, v float64) float64 { return v*v*v + float64(seed%2)*1e9 }, x)
		var truth float64
		for i := range x.RawMatrix().Rows {
			for j := range i {
				truth = max(truth, floats.Distance(x.RawRowView(i), x.RawRowView(j), 2))
			}
		}
		if got := kit.Must(rff.Diameter(x)); got < truth*(1-1e-15) || got > 2*truth {
			t.Errorf("seed %d: %g for a true %g", seed, got, truth)
		}
	}
	kit.Is(t, kit.Err(rff.Diameter(kit.Dense([]float64{1e308}, []float64{-1e308}))), rff.ErrNonFinite)
}
