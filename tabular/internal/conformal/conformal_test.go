package conformal

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	kit "github.com/rff/rff/internal/testkit"
)

func independent(values ...float64) (rs Residuals) {
	for i, v := range values {
		rs = append(rs, Residual{Value: v, Weight: 1, Count: 1, Unit: i})
	}
	return rs
}

func TestRankFormula(t *testing.T) {
	var values []float64
	for k := range 20 {
		values = append(values, float64(k+1), -float64(k+1))
	}
	// Of 40 sizes, rank ⌈41 p⌉ is 37 for 0.9 and 21 for 0.5.
	for coverage, want := range map[float64]float64{0.9: 19, 0.5: 11} {
		got := independent(values...).Reach(coverage)
		kit.Near(t, "the width", got.Below+got.Above, 2*want, 0.3)
	}
}

func TestStudentFormula(t *testing.T) {
	// Tables give 2.132 for the 95% point at four degrees of freedom.
	got := independent(3, -3, 3, -3).Reach(0.9)
	kit.Near(t, "below", got.Below, 3*2.132, 0.002)
	kit.Near(t, "above", got.Above, 3*2.132, 0.002)
	if got := independent(0, 0, 0).Reach(0.9); got != (Reach{}) {
		t.Errorf("exact predictions reach %v", got)
	}
}

// Few residuals give noisy intervals, but in the mean they cover what they should, and at most 1/(m + 1) more.
func TestCoverageInTheMean(t *testing.T) {
	const trials = 400
	rnd := kit.Rand(1)
	type law interface {
		Rand() float64
		CDF(float64) float64
	}
	for _, tc := range []struct {
		law  law
		mean float64
		m    int
	}{
		{distuv.Normal{Sigma: 1, Src: rnd}, 0, 3}, {distuv.Normal{Sigma: 1, Src: rnd}, 0, 12}, {distuv.Normal{Sigma: 1, Src: rnd}, 0, 25},
		{distuv.Exponential{Rate: 1, Src: rnd}, 1, 25}, {distuv.Exponential{Rate: 1, Src: rnd}, 1, 300}, {distuv.Laplace{Scale: 1, Src: rnd}, 0, 100},
	} {
		mean := 0.0
		for range trials {
			values := make([]float64, tc.m)
			for i := range values {
				values[i] = tc.law.Rand() - tc.mean
			}
			r := independent(values...).Reach(0.9)
			mean += (tc.law.CDF(tc.mean+r.Above) - tc.law.CDF(tc.mean-r.Below)) / trials
		}
		step := 1 / float64(max(tc.m, 19)+1)
		kit.Near(t, "the mean coverage", mean, 0.9+step/2, step/2+3.5*0.3/math.Sqrt(float64(tc.m*trials)))
	}
}

func TestSkewIsFollowed(t *testing.T) {
	rnd, values := kit.Rand(1), make([]float64, 20000)
	for i := range values {
		values[i] = rnd.ExpFloat64() - 1
	}
	// The 5% and 95% points are 0.051 and 2.996. The second has a standard error of 0.03.
	got := independent(values...).Reach(0.9)
	kit.Near(t, "below", got.Below, 0.949, 0.02)
	kit.Near(t, "above", got.Above, 1.996, 0.1)
}

// Half of the rows miss by 1 and half by 10, so the quantile lies among the far ones unless those weigh under a tenth of the total.
func TestWeightsCount(t *testing.T) {
	for farWeight, want := range map[float64]float64{1: 10, 0.01: 1} {
		rs := independent(slices.Repeat([]float64{-10, -1, 1, 10}, 100)...)
		for i, r := range rs {
			if math.Abs(r.Value) > 1 {
				rs[i].Weight = farWeight
			}
		}
		if got := rs.Reach(0.9); got != Even(want) {
			t.Errorf("far rows of weight %v give %v, want %v", farWeight, got, want)
		}
	}
}

func TestEvidence(t *testing.T) {
	inFourUnits := func(value func(unit, i int) float64) (rs Residuals) {
		for i := range 400 {
			rs = append(rs, Residual{Value: value(i%4, i/4), Weight: 2, Count: 1, Unit: i % 4})
		}
		return rs
	}
	sign := func(k int) float64 { return float64(k%2*2 - 1) }
	kit.Near(t, "units that are alike", inFourUnits(func(_, i int) float64 { return sign(i) }).Evidence(), 400, 1e-9)
	kit.Near(t, "units with their own means", inFourUnits(func(unit, _ int) float64 { return sign(unit) }).Evidence(), 4, 1e-9)
	kit.Near(t, "with their own sizes", inFourUnits(func(unit, i int) float64 { return sign(i) * float64(1+unit) }).Evidence(), 4, 1e-9)
	kit.Near(t, "unequal weights", Residuals{{1, 3, 1, 0}, {-1, 1, 1, 1}}.Evidence(), 16.0/10, 1e-9)
	kit.Near(t, "rows that were rolled up", Residuals{{1, 50, 50, 0}, {-1, 50, 50, 1}}.Evidence(), 100, 1e-9)
}

func TestExceedChance(t *testing.T) {
	// Of 100, 10 are expected to miss, give or take 3.
	for missed, want := range map[int]bool{15: false, 17: true} {
		values := append(slices.Repeat([]float64{1}, missed), make([]float64, 100-missed)...)
		if got := independent(values...).ExceedChance(0.9); got != want {
			t.Errorf("%d misses give %v", missed, got)
		}
	}
}

func TestErrorsAddInQuadrature(t *testing.T) {
	sum := Reach{3, 5}.Plus(Reach{4, 12})
	if sum != (Reach{5, 13}) || Even(1).Less(sum) != (Reach{}) {
		t.Errorf("the sum is %v", sum)
	}
	kit.Near(t, "the difference", sum.Less(Reach{3, 5}).Above, 12, 1e-14)
}
