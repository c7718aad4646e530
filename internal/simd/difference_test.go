package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAddDifference(t *testing.T) { everywhere(t, testAddDifference, float64Only) }

func testAddDifference(t *testing.T) {
	rnd := rand.New(rand.NewPCG(1, 2))
	for trial, n := range []int{1, 3, 4, 7, 8, 9, 15, 16, 17, 33, 128, 131, maxElementwise + 19} {
		operand := func() ([]float64, func() bool) {
			m, intact := guarded[float64](rnd, 1, n)
			return m.Data, intact
		}
		dst, intact := operand()
		base, _ := operand()
		x, _ := operand()
		origin, _ := operand()
		for j := range x { // so far out that the subtraction has to come first
			x[j], origin[j] = x[j]+1e9, origin[j]+1e9
		}
		oldBase, oldX := slices.Clone(base), slices.Clone(x)
		switch trial % 3 {
		case 1:
			copy(dst, base)
			base = dst
		case 2:
			copy(dst, x)
			x = dst
		}
		AddDifference(dst, base, -0.3, x, origin)
		for j, got := range dst {
			if want := oldBase[j] - 0.3*(oldX[j]-origin[j]); !(math.Abs(got-want) <= 1e-14) {
				t.Fatalf("element %d of %d: got %v, want %v", j, n, got, want)
			}
		}
		if !intact() {
			t.Fatalf("wrote outside %d elements", n)
		}
	}
}
