package mmd_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/mmd"
	"github.com/rff/rff/pipeline"
)

// through passes the first column through f, after moving it by a distance in the changed rows.
func through(f func(z float64, i int) float64, distance float64) func(*rand.Rand, []float64, int, bool) {
	return func(_ *rand.Rand, row []float64, i int, changed bool) {
		if changed {
			row[0] += distance
		}
		row[0] = f(row[0], i)
	}
}

// wideRanges give values that are far more length scales apart than a map resolves.
var wideRanges = map[string]func(z float64, i int) float64{
	"exp(6z)":       func(z float64, _ int) float64 { return math.Exp(6 * z) },
	"exp(100z)":     func(z float64, _ int) float64 { return math.Exp(100 * z) },
	"probabilities": func(z float64, _ int) float64 { return 1 / (1 + math.Exp(40-20*z)) },
	"subnormal":     func(z float64, _ int) float64 { return 1e-315 * z },
	"far from 0":    func(z float64, _ int) float64 { return 1e15 + z },
	"one outlier":   func(z float64, i int) float64 { return z + 1e300*float64(max(0, 1-i)) },
	"a sentinel":    func(z float64, i int) float64 { return z - 1e30*float64(max(0, 1-i%4)) },
}

func TestAnyRangeOfValuesGivesAResult(t *testing.T) {
	for name, f := range wideRanges {
		for seed := range uint64(3) {
			x, y := scenario{name, 300, 300, 1, through(f, 1)}.samples(seed)
			for _, opts := range []mmd.Options{{Permutations: 39}, {Permutations: 39, Table: &pipeline.EncoderConfig{}}} {
				kit.Near(t, name, kit.Must(mmd.Test(t.Context(), x, y, opts)).PValue, 0.025, 0)
			}
			if testing.Short() {
				break
			}
		}
	}
}

// Whether a far value is 1e6 or 1e300, the kernel between it and every other value is 0.
func TestWrappedValuesKeepTheKernel(t *testing.T) {
	statistic := func(far float64) float64 {
		x, y := kit.Normal(1, 60, 3), moved(kit.Normal(2, 50, 3), 1)
		for i := range 8 {
			y.Set(i, 0, far)
		}
		return kit.Must(mmd.Test(t.Context(), x, y, mmd.Options{Permutations: 19})).Statistic
	}
	want := statistic(1e6)
	for _, far := range []float64{1e15, 0x1p80, -1e300} {
		// The far rows have a weight of 8/50, and their estimated kernel a deviation of 1/sqrt(512).
		kit.Near(t, fmt.Sprint(far), statistic(far), want, 4*2*0.16/math.Sqrt(512))
	}
}

func TestSizeOnAWideRange(t *testing.T) {
	if testing.Short() {
		t.Skip("runs 300 tests")
	}
	checkSize(t, scenario{"exp(100z)", 30, 10, 1, through(wideRanges["exp(100z)"], 0)}, mmd.Options{Permutations: 19}, 300, atLevel)
}

func TestVeryManyColumns(t *testing.T) {
	if testing.Short() {
		t.Skip("transforms rows of 2 MB")
	}
	x, y := kit.Normal(1, 5, 1<<18+1), moved(kit.Normal(2, 5, 1<<18+1), 1)
	// Two of the 252 splits separate the samples.
	if p := kit.Must(mmd.Test(t.Context(), x, y, mmd.Options{})).PValue; p > 0.05 {
		t.Errorf("PValue is %g", p)
	}
}
