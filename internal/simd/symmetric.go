package simd

import "unsafe"

// bothRows is the number of rows that are read at once, as in _asm.
const bothRows = 4

// AddSymmetric adds to y the part of Ax that rows [lo, hi) of the lower triangle of a
// symmetric A stand for, which is in y[:hi]. It reads each of their elements once.
func AddSymmetric(y []float64, a Matrix[float64], x []float64, lo, hi int) {
	for first := lo; first < hi; first += bothRows {
		end, done := min(first+bothRows, hi), 0
		var dots [bothRows * maxLanes / 2]float64
		if end-first == bothRows {
			done = inRuns[float64](first, 1)
		}
		if done > 0 {
			run[float64](bothProducts, &args{
				dst: writing(y[:done]), w: reading(x[:done]), consts: reading(x[first:end]), bias: unsafe.Pointer(&dots),
				x: readingRows(a.Slice(first, end, 0, done)), xStride: 8 * a.Stride, count: vectors[float64](done),
			})
		}
		for i := first; i < end; i++ {
			row, factor := a.Row(i), x[i]
			sum := row[i] * factor
			for _, partial := range dots[(i-first)*lanes[float64]():][:lanes[float64]()] {
				sum += partial
			}
			for j := done; j < i; j++ {
				sum += row[j] * x[j]
				y[j] += row[j] * factor
			}
			y[i] += sum
		}
	}
}
