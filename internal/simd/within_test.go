package simd

import (
	"math"
	"slices"
	"testing"
)

func TestWithin(t *testing.T) { everywhere(t, testWithin[float64], testWithin[float32]) }

func testWithin[T Float](t *testing.T) {
	largest, justPast3 := math.MaxFloat64, math.Nextafter(3, 4)
	if sizeOf[T]() == 4 {
		largest, justPast3 = math.MaxFloat32, float64(math.Nextafter32(3, 4))
	}
	inf, nan := math.Inf(1), math.NaN()
	cases := []struct {
		value, bound float64
		want         bool
	}{
		{0, 3, true}, {3, 3, true}, {justPast3, 3, false}, {-justPast3, 3, false}, {-inf, 3, false},
		{nan, 3, false}, {math.Copysign(nan, -1), 3, false},
		{-largest, largest, true}, {inf, largest, false}, {-inf, inf, true}, {nan, inf, false},
	}
	for _, n := range []int{1, 2, 7, 8, 19, 275, maxElementwise + 300} {
		x := slices.Repeat([]T{-3}, n)
		step := 1 + n/300*97 // the longest is only sampled
		if testing.Short() {
			step += n / 8
		}
		for i := n - 1; i >= 0; i -= step {
			for _, c := range cases {
				x[i] = T(c.value)
				if Within(x, T(c.bound)) != c.want {
					t.Fatalf("with %v at %d of %d, Within %v is %v", c.value, i, n, c.bound, !c.want)
				}
			}
			x[i] = -3
		}
	}
}
