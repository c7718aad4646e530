package scale_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rff/rff/internal/scale"
)

func TestSelectFindsWhatSortingDoes(t *testing.T) {
	rnd := rand.New(rand.NewPCG(1, 1))
	for name, value := range map[string]func(i int) float64{
		"random":   func(int) float64 { return rnd.Float64() },
		"tied":     func(int) float64 { return float64(rnd.IntN(3)) },
		"infinite": func(int) float64 { return math.Inf(1) },
		"falling":  func(i int) float64 { return float64(-i) },
		"a valley": func(i int) float64 { return math.Abs(float64(i - 100)) },
	} {
		for _, n := range []int{1, 17, 200} {
			for k := range n {
				values := make([]float64, n)
				for i := range values {
					values[i] = value(i)
				}
				want := slices.Sorted(slices.Values(values))[k]
				if got := scale.Select(values, k); got != want || slices.Max(values[:k+1]) != want || slices.Min(values[k:]) != want {
					t.Fatalf("%s: value %d of %d is %g, want %g; they are left as %v", name, k, n, got, want, values)
				}
			}
		}
	}
}
