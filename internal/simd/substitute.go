package simd

import "unsafe"

// SubstitutionOrder is the largest triangle that Substitute takes.
const SubstitutionOrder = 32

// substitutionVectors is the number of vectors of right-hand sides that are solved at once, as in _asm.
const substitutionVectors = 6

// Substitute replaces each row x of b by L⁻¹x, or by L⁻ᵀx if transposed, for the
// lower triangle L of l. The bits of a row depend on that row alone.
func Substitute(b, l Matrix[float64], transposed bool) {
	n := l.Rows
	if n > SubstitutionOrder || l.Cols != n || b.Cols != n {
		panic("simd: shape mismatch")
	}
	// The transposed equations are lower triangular too, when they and their unknowns are counted from the last.
	first, direction, equation, term := 0, 1, l.Stride, 1
	if transposed {
		first, direction, equation, term = n-1, -1, -1, -l.Stride
	}
	corner := first * (l.Stride + 1)
	if !Available() {
		for i := range b.Rows {
			x := b.Row(i)
			for j := range n {
				sum, at := x[first+j*direction], corner+j*equation
				for k := range j {
					sum -= l.Data[at+k*term] * x[first+k*direction]
				}
				x[first+j*direction] = sum / l.Data[at+j*term]
			}
		}
		return
	}
	var room [SubstitutionOrder * substitutionVectors * maxLanes / 2]float64
	width := substitutionVectors * lanes[float64]()
	readingRows(l)
	a := args{
		dst: unsafe.Pointer(&room[first*width]), dstStride: 8 * direction * width,
		x: unsafe.Pointer(&l.Data[corner]), xStride: 8 * equation, wStride: 8 * term, k: n,
	}
	for i := 0; i < b.Rows; i += width {
		rows := b.Slice(i, min(i+width, b.Rows), 0, n)
		unknowns := Matrix[float64]{n, rows.Rows, width, room[:]}
		Transpose(unknowns, rows, 1)
		run[float64](substitutePanel, &a)
		Transpose(rows, unknowns, 1)
	}
}
