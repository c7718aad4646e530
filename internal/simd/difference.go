package simd

import (
	"unsafe"
)

// AddDifference sets dst to base + factor (x - origin). dst may be base or x.
func AddDifference(dst, base []float64, factor float64, x, origin []float64) {
	dst, base, origin = dst[:len(x)], base[:len(x)], origin[:len(x)]
	done := 0
	for whole := inRuns[float64](len(x), 2); done < whole; {
		end := min(done+maxElementwise, whole)
		run[float64](addDifference, &args{
			dst: writing(dst[done:end]), bias: reading(base[done:end]), x: reading(x[done:end]), w: reading(origin[done:end]),
			consts: unsafe.Pointer(&factor), count: vectors[float64](end-done) / 2,
		})
		done = end
	}
	for j := done; j < len(x); j++ {
		dst[j] = base[j] + factor*(x[j]-origin[j])
	}
}
