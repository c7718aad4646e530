package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTopTwo(t *testing.T) {
	everywhere(t, func(t *testing.T) { t.Skip("it takes float32") }, func(t *testing.T) {
		rnd := rand.New(rand.NewPCG(8, 1))
		for trial := range 200 {
			x := make([]float32, 1+trial/2)
			for i := range x {
				x[i] = float32(rnd.IntN(2*len(x)) - trial) // with some ties
			}
			sorted := append([]float32{float32(math.Inf(-1))}, slices.Sorted(slices.Values(x))...)
			place, first, second := TopTwo(x)
			if x[place] != first || first != sorted[len(x)] || second != sorted[len(x)-1] {
				t.Fatalf("TopTwo(%v) = %d, %v, %v", x, place, first, second)
			}
		}
	})
}
