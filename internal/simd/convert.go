package simd

import (
	"unsafe"

	"gonum.org/v1/gonum/floats"
)

// Convert copies src to dst, rounding to nearest where that is narrower.
func Convert[To, From Float](dst []To, src []From) {
	dst = dst[:len(src)]
	if same, ok := any(&src).(*[]To); ok {
		copy(dst, *same)
		return
	}
	whole := 0
	if sizeOf[To]() < sizeOf[From]() {
		whole = inRuns[From](len(src), 1)
	}
	for i := 0; i < whole; i += maxElementwise {
		end := min(i+maxElementwise, whole)
		run[From](narrowEach, &args{dst: writing(dst[i:end]), x: reading(src[i:end]), count: vectors[From](end - i)})
	}
	dst, src = dst[whole:], src[whole:]
	for i, v := range src {
		dst[i] = To(v)
	}
}

// AddScaled adds factor times x to dst.
func AddScaled[T Float](dst []float64, factor float64, x []T) {
	dst = dst[:len(x)]
	if wide, ok := any(&x).(*[]float64); ok {
		floats.AddScaled(dst, factor, *wide)
		return
	}
	whole := inRuns[float64](len(x), 1)
	for i := 0; i < whole; i += maxElementwise {
		end := min(i+maxElementwise, whole)
		run[float64](addWidened, &args{
			dst: writing(dst[i:end]), x: reading(x[i:end]), consts: unsafe.Pointer(&factor), count: vectors[float64](end - i),
		})
	}
	for i := whole; i < len(x); i++ {
		dst[i] += factor * float64(x[i])
	}
}
