package tabular

import (
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	kit "github.com/rff/rff/internal/testkit"
)

func TestQuantileFormula(t *testing.T) {
	equal := []residual{{0, 10, 1}, {0, 20, 1}, {0, 40, 1}}
	for p, want := range map[float64]float64{0.1: 10, 0.2: 10, 0.5: 20, 0.65: 30, 0.9: 40} {
		kit.Near(t, "a quantile", quantile(equal, 3, p), want, 1e-12)
	}
	// The two stand at 29 and 59 of 70.
	kit.Near(t, "a weighted median", quantile([]residual{{0, 0, 4}, {0, 1, 1}}, 2, 0.5), 0.2, 1e-12)
}

// Few residuals give noisy intervals, but in the mean they cover what they should.
func TestIntervalsAreUnbiased(t *testing.T) {
	const trials, probes = 200, 100
	rnd := kit.Rand(1)
	for _, n := range []int{100, 700} {
		sum := 0.0
		for range trials {
			predicted, y := make([]float64, n), make([]float64, n)
			for i := range y {
				predicted[i] = rnd.Float64()
				y[i] = predicted[i] + (1+predicted[i])*rnd.NormFloat64()
			}
			in := newIntervals(heldOut{y, predicted, slices.Repeat([]float64{1}, n), float64(n)}, 0.9)
			for range probes {
				v := rnd.Float64()
				low, high := in.around(v)
				noise := distuv.Normal{Mu: v, Sigma: 1 + v}
				sum += noise.CDF(high) - noise.CDF(low)
			}
		}
		// One trial's coverage has a deviation of at most 0.03, and so their mean 0.002. A bias of 0.005 is allowed.
		kit.Near(t, "the mean coverage", sum/(trials*probes), 0.9, 0.011)
	}
}

// Half of the rows miss by 1 and half by 10, so each tail of 5% lies among the far ones
// unless those weigh under a tenth of the total.
func TestIntervalsFollowTheWeights(t *testing.T) {
	const repeats = 100
	y := slices.Repeat([]float64{-10, -1, 1, 10}, repeats)
	for farWeight, want := range map[float64]float64{1: 10, 0.01: 1} {
		weights := slices.Repeat([]float64{farWeight, 1, 1, farWeight}, repeats)
		low, high := newIntervals(heldOut{y, make([]float64, len(y)), weights, 2 * repeats}, 0.9).around(0)
		if low != -want || high != want {
			t.Errorf("far rows of weight %v give %v to %v, want ±%v", farWeight, low, high, want)
		}
	}
}

func TestEqualPredictionsShareARange(t *testing.T) {
	var predicted, y []float64
	for i := range 1000 {
		level := float64(i / 800)
		predicted = append(predicted, level)
		y = append(y, level+(1+level)*float64(i%2*2-1))
	}
	in := newIntervals(heldOut{y, predicted, slices.Repeat([]float64{1}, len(y)), 1000}, 0.9)
	if !slices.Equal(in, intervals{{0, 1, 1}, {1, 2, 2}}) {
		t.Fatalf("got %v", in)
	}
	for v, want := range map[float64][2]float64{-1: {-2, 0}, 0.5: {-1, 2}, 3: {1, 5}} {
		if low, high := in.around(v); [2]float64{low, high} != want {
			t.Errorf("%v has %v to %v", v, low, high)
		}
	}
}
