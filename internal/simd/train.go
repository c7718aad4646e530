package simd

import "unsafe"

// The routines of this file are the forward and backward passes of package train. Their
// operands change at every step, so nothing is packed. All have portable versions.

// Block is the number of frequencies that these routines take at a time.
// Tile is the number of rows.
const (
	Block = 64
	Tile  = 6
)

// productCols is the width of a product's tile.
func productCols() int { return max(16, 2*lanes[float32]()) }

// ProductCols rounds a width up to one that Product takes.
func ProductCols(n int) int { return (n + productCols() - 1) / productCols() * productCols() }

func (m Matrix[T]) span() []T { return m.Data[:(m.Rows-1)*m.Stride+m.Cols] }

func productArgs[T Float](dst, x, w Matrix[T], add bool) args {
	if dst.Cols != w.Cols {
		panic("simd: shape mismatch")
	}
	size := sizeOf[T]()
	a := args{
		dst: writingRows(dst), x: readingRows(x), w: readingRows(w),
		dstStride: size * dst.Stride, xStride: size * x.Stride, wStride: size * w.Stride, k: w.Rows,
	}
	if add {
		a.op = Accumulate
	}
	return a
}

// Product sets dst to x*w. It has whole Tiles of rows, and a width from ProductCols.
func Product(dst, x, w Matrix[float32]) {
	if x.Rows != dst.Rows || x.Cols != w.Rows || dst.Rows%Tile != 0 || dst.Cols != ProductCols(dst.Cols) {
		panic("simd: shape mismatch")
	}
	if !Available() {
		productPortable(dst, x.Data, x.Stride, 1, w, false)
		return
	}
	a := productArgs(dst, x, w, false)
	a.count = dst.Cols / productCols()
	for i := 0; i < dst.Rows; i += Tile {
		a.dst, a.x = unsafe.Pointer(&dst.Data[i*dst.Stride]), unsafe.Pointer(&x.Data[i*x.Stride])
		run[float32](product6, &a)
	}
}

// ProductT sets dst to xᵀw, or adds that to it. It is whole Blocks wide. Each sum is in the order of the rows of x.
// It prefetches the rows that follow those of x and w, which the next call is likely to want.
func ProductT[T Float](dst, x, w Matrix[T], add bool) {
	const stripBytes, cacheLine = 256, 64 // a strip is the tile of one row
	if x.Cols != dst.Rows || x.Rows != w.Rows || dst.Cols%Block != 0 {
		panic("simd: shape mismatch")
	}
	if !Available() {
		productPortable(dst, x.Data, 1, x.Stride, w, add)
		return
	}
	a, width := productArgs(dst, x, w, add), dst.Cols*sizeOf[T]()
	r, rows := product6T, Tile
	a.count = width / active.panelBytes
	a.dstStep = a.k * a.xStride
	for i := 0; i < dst.Rows; i += rows {
		a.biasStep = a.k*a.wStride + i/Tile*cacheLine%active.panelBytes // the tiles take the panel's lines in turn
		if dst.Rows-i < Tile {
			r, rows, a.count = product1T, 1, width/stripBytes
		}
		a.dst, a.x = unsafe.Pointer(&dst.Data[i*dst.Stride]), unsafe.Pointer(&x.Data[i])
		run[T](r, &a)
	}
}

var unitWave = NewActivation[float32](Cos, 1)

// Waves writes, for each Block of phases in turns, a Block of their cosines and a Block
// of their sines, each times its element of mask.
func Waves(dst, phases, mask []float32) {
	dst, mask = dst[:2*len(phases)], mask[:len(phases)]
	if !Available() {
		wavesPortable(dst, phases, mask)
		return
	}
	run[float32](waves, &args{
		dst: writing(dst), x: reading(phases), w: reading(mask), consts: unsafe.Pointer(&unitWave.consts),
		count: whole(len(phases), Block),
	})
}

// whole returns n/size, which must be a whole number above 0.
func whole(n, size int) int {
	if n < size || n%size != 0 {
		panic("simd: shape mismatch")
	}
	return n / size
}

// WaveDots sets dst, which is whole Tiles long, to the dot products of coef with rows of Waves.
func WaveDots(dst, rows, coef []float32) {
	rows, coef = rows[:2*Block*len(dst)], coef[:2*Block]
	if !Available() {
		blockDotsPortable(dst, rows, coef, 0)
		return
	}
	run[float32](waveDots, &args{dst: writing(dst), x: reading(rows), w: reading(coef), count: whole(len(dst), Tile)})
}

// RowDots sets dst[i] to the dot product of the i-th Blocks of a and b.
func RowDots(dst, a, b []float32) {
	a, b = a[:Block*len(dst)], b[:Block*len(dst)]
	if !Available() {
		blockDotsPortable(dst, a, b, Block)
		return
	}
	run[float32](rowDots, &args{dst: writing(dst), x: reading(a), w: reading(b), wStride: 4 * Block, count: len(dst)})
}

// PhaseGradient carries the gradient g of the outputs of WaveDots, one column for each
// row of coef, back to the phases in radians. dst gets a Block for each row of g.
func PhaseGradient(dst []float32, g Matrix[float32], coef, rows []float32) {
	dst, coef, rows = dst[:Block*g.Rows], coef[:2*Block*g.Cols], rows[:2*Block*g.Rows]
	if !Available() {
		phaseGradientPortable(dst, g, coef, rows)
		return
	}
	run[float32](phaseGradient, &args{
		dst: writing(dst), x: reading(g.span()), w: reading(coef), bias: reading(rows),
		xStride: 4 * g.Stride, k: g.Cols, count: g.Rows,
	})
}

// A Term is an entry of a sparse matrix. Assembly reads it.
type Term struct {
	Row, Col int
	Value    float32
}

// AddRows adds a sparse matrix, or its transpose, times src to dst. The rows of both are Blocks.
func AddRows(dst []float32, terms []Term, src []float32, transposed bool) {
	if !Available() || len(terms) == 0 {
		addRowsPortable(dst, terms, src, transposed)
		return
	}
	r, rows, cols := addRows, uint(len(dst)/Block), uint(len(src)/Block)
	if transposed {
		r, rows, cols = addRowsT, cols, rows
	}
	for i := range terms {
		if uint(terms[i].Row) >= rows || uint(terms[i].Col) >= cols {
			panic("simd: row out of range")
		}
	}
	run[float32](r, &args{dst: writing(dst), x: unsafe.Pointer(&terms[0]), w: reading(src), count: len(terms)})
}

// Adam holds the constants of one step of Kingma and Ba's optimiser, as _asm expects them.
type Adam struct {
	Decay1, Gain1 float32 // first = Decay1 first + Gain1 gradient
	Decay2, Gain2 float32 // second = Decay2 second + Gain2 gradient² + Floor
	Floor         float32
	Rate, Keep    float32 // value = Keep value - Rate first / sqrt(second)
	Shrink        float32 // and then value moves this far towards 0, where it stops
}

// Step updates whole Blocks of values and their moments.
func (c *Adam) Step(values, gradient, first, second []float32) {
	gradient, first, second = gradient[:len(values)], first[:len(values)], second[:len(values)]
	if !Available() {
		c.stepPortable(values, gradient, first, second)
		return
	}
	run[float32](adam, &args{
		dst: writing(values), x: reading(gradient), w: writing(first), bias: writing(second),
		consts: unsafe.Pointer(c), count: whole(len(values), Block),
	})
}
