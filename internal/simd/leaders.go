package simd

import (
	"math"
	"unsafe"
)

// TopTwo returns a place of the greatest element of x, that element, and the next greatest,
// which is -Inf if there is none. x is finite and not empty.
func TopTwo(x []float32) (place int, first, second float32) {
	lowest := float32(math.Inf(-1))
	first, second = lowest, lowest
	offer := func(i int, v float32) {
		if v > first {
			place, first, second = i, v, first
		} else if v > second {
			second = v
		}
	}
	whole, width := inRuns[float32](len(x), 1), lanes[float32]()
	if whole > 0 {
		var leaders [2 * maxLanes]float32
		for i := range 2 * width {
			leaders[i] = lowest
		}
		run[float32](laneLeaders, &args{dst: unsafe.Pointer(&leaders), x: reading(x[:whole]), count: vectors[float32](whole)})
		for lane, v := range leaders[:width] {
			offer(lane, v)
		}
		second = max(second, leaders[width+place])
		for x[place] != first { // down the winning lane
			place += width
		}
	}
	for i := whole; i < len(x); i++ {
		offer(i, x[i])
	}
	return place, first, second
}
