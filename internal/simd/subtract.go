package simd

import "gonum.org/v1/gonum/floats"

// SubtractRows takes the first count rows of x from dst, in order, each times its element of a column of factors.
func SubtractRows(dst []float64, x Matrix[float64], count int, factors Matrix[float64], column int) {
	done := inRuns[float64](len(dst), groupVectors)
	if count > 0 && done > 0 {
		run[float64](subtractRows, &args{
			dst: writing(dst[:done]), x: readingRows(x.Slice(0, count, 0, done)), w: readingRows(factors.Slice(0, count, column, column+1)),
			xStride: 8 * x.Stride, wStride: 8 * factors.Stride, k: count, count: vectors[float64](done) / groupVectors,
		})
	}
	for i := range count {
		floats.AddScaled(dst[done:], -factors.Row(i)[column], x.Row(i)[done:len(dst)])
	}
}
