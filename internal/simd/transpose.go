package simd

import "unsafe"

// Transpose sets dst to scale times the transpose of src.
func Transpose[T Float](dst Matrix[T], src Matrix[float64], scale float64) {
	rows, cols := inRuns[float64](src.Rows, 1), inRuns[float64](src.Cols, 1)
	if sizeOf[T]() != 8 || rows == 0 || cols == 0 {
		transposePortable(dst, src, scale)
		return
	}
	side := lanes[float64]()
	a := args{
		dstStride: 8 * dst.Stride, xStride: 8 * src.Stride, wStride: 8 * side * src.Stride,
		count: cols / side, consts: unsafe.Pointer(&scale),
	}
	for i := 0; i < rows; i += side {
		a.dst, a.x = writingRows(dst.Slice(0, cols, i, i+side)), readingRows(src.Slice(i, i+side, 0, cols))
		run[float64](transposeBlocks, &a)
	}
	if cols < src.Cols {
		transposePortable(dst.Slice(cols, src.Cols, 0, rows), src.Slice(0, rows, cols, src.Cols), scale)
	}
	if rows < src.Rows {
		transposePortable(dst.Slice(0, src.Cols, rows, src.Rows), src.Slice(rows, src.Rows, 0, src.Cols), scale)
	}
}

func transposePortable[T Float](dst Matrix[T], src Matrix[float64], scale float64) {
	i := 0
	for ; i+4 <= src.Rows; i += 4 {
		a := src.Row(i)
		b, c, d := src.Row(i + 1)[:len(a)], src.Row(i + 2)[:len(a)], src.Row(i + 3)[:len(a)]
		for j := range a {
			to := (*[4]T)(dst.Data[j*dst.Stride+i:])
			to[0], to[1], to[2], to[3] = T(scale*a[j]), T(scale*b[j]), T(scale*c[j]), T(scale*d[j])
		}
	}
	for ; i < src.Rows; i++ {
		for j, v := range src.Row(i) {
			dst.Data[j*dst.Stride+i] = T(scale * v)
		}
	}
}
