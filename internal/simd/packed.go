package simd

import "unsafe"

// A Matrix is a row-major view.
type Matrix[T Float] struct {
	Rows, Cols, Stride int
	Data               []T
}

// Row returns row i.
func (m Matrix[T]) Row(i int) []T { return m.Data[i*m.Stride:][:m.Cols] }

// Slice returns rows [i0, i1) and columns [j0, j1), neither of them empty.
func (m Matrix[T]) Slice(i0, i1, j0, j1 int) Matrix[T] {
	return Matrix[T]{i1 - i0, j1 - j0, m.Stride, m.Data[i0*m.Stride+j0 : (i1-1)*m.Stride+j1]}
}

// Packed is the right operand of the multiply: a k x n matrix as panels of
// adjacent columns, each contiguous, padded with zeros to Align columns.
type Packed[T Float] struct {
	k, n  int
	panel int // columns in a panel
	w     []T
	bias  []T
}

// blockBytes is how much of a Packed is used for all rows before the next
// part is touched: half of the smallest common L2 cache.
const blockBytes = 256 << 10

// streamDepth is the k past which the arithmetic hides ordinary stores.
const streamDepth = 32

// Padded rounds n up to the columns that a Packed stores.
func Padded[T Float](n int) int {
	group := groupVectors * max(active.vectorBytes, 8) / sizeOf[T]()
	return (n + group - 1) &^ (group - 1)
}

// Reset makes p k x n, reusing its memory, and leaves it for Fill to define.
func (p *Packed[T]) Reset(k, n int) {
	p.k, p.n, p.panel = k, n, max(1, active.panelBytes/sizeOf[T]())
	size := k * Padded[T](n)
	if cap(p.w) < size {
		p.w = Aligned[T](size)
	}
	p.w = p.w[:size]
}

// Fill sets columns [j0, j1) to scale times those of src, or of its transpose.
// j0 is a multiple of Align, and so is j1 unless it is the last column.
func (p *Packed[T]) Fill(src Matrix[float64], transposed bool, scale float64, j0, j1 int) {
	if panels := (j1 - j0) / p.panel; panels > 0 && Available() && sizeOf[T]() == 8 && !transposed {
		end := j0 + panels*p.panel
		run[T](packPanels, &args{
			dst: writing(p.w[j0*p.k : end*p.k]), x: readingRows(src.Slice(0, p.k, j0, end)), xStride: src.Stride * 8, k: p.k, count: panels,
			consts: unsafe.Pointer(&scale),
		})
		j0 = end
	}
	for j := j0; j < Padded[T](j1); j += p.panel {
		panel := p.w[j*p.k:][:p.panel*p.k]
		cols := min(p.panel, j1-j)
		if cols < p.panel {
			clear(panel)
		}
		switch {
		case cols <= 0:
		case transposed:
			Transpose(Matrix[T]{p.k, cols, p.panel, panel}, src.Slice(j, j+cols, 0, p.k), scale)
		default:
			for k := range p.k {
				from := src.Data[k*src.Stride+j:][:cols]
				to := panel[k*p.panel:][:cols]
				for c, v := range from {
					to[c] = T(scale * v)
				}
			}
		}
	}
}

// SetBias sets the row that Mul adds to every product.
func (p *Packed[T]) SetBias(bias []T) {
	p.bias = Aligned[T](Padded[T](p.n))
	copy(p.bias, bias)
}

// WithoutBias returns a view of p that adds nothing.
func (p *Packed[T]) WithoutBias() *Packed[T] {
	q := *p
	q.bias = nil
	return &q
}

// Columns returns a view of columns [j0, j1), where j0 is a multiple of Align.
func (p *Packed[T]) Columns(j0, j1 int) Packed[T] {
	return Packed[T]{p.k, j1 - j0, p.panel, p.w[j0*p.k:], from(p.bias, j0)}
}

// Mul activates columns [j0, j1) of x*p + bias into the same columns of dst,
// or twice those for CosSin. j0 is a multiple of Align. The bits of a row of
// dst depend on that row of x alone.
func (p *Packed[T]) Mul(dst, x Matrix[T], j0, j1 int, act *Activation[T]) {
	if x.Cols != p.k || dst.Rows != x.Rows || j0%Align != 0 || j1 > p.n || dst.Cols < j1*act.Op.Width() {
		panic("simd: shape mismatch")
	}
	group, block := groupVectors*lanes[T](), p.blockCols()
	for j := j0; j < j1; j += block {
		end := min(j+block, j1)
		i := 0
		for ; i+6 <= x.Rows; i += 6 {
			p.strip(shape{mul6, 6, p.panel}, &dst, &x, i, j, end, act)
		}
		for ; i+2 <= x.Rows; i += 2 {
			p.strip(shape{mul2, 2, group / 2}, &dst, &x, i, j, end, act)
		}
		if i < x.Rows {
			p.strip(shape{mul1, 1, active.rowPanels * p.panel}, &dst, &x, i, j, end, act)
		}
	}
}

// blockCols is the whole groups of columns that take up blockBytes, and at least one.
func (p *Packed[T]) blockCols() int {
	group := groupVectors * lanes[T]()
	return max(group, blockBytes/sizeOf[T]()/p.k&^(group-1))
}

// A shape is a multiply routine and the size of its tile.
type shape struct {
	routine    routine
	rows, cols int
}

// strip computes columns [j0, j1) of the s.rows rows from i.
func (p *Packed[T]) strip(s shape, dst, x *Matrix[T], i, j0, j1 int, act *Activation[T]) {
	width := act.Op.Width()
	in := x.Data[i*x.Stride:]
	out := dst.Data[i*dst.Stride:]
	whole := j0 + (j1-j0)&^(s.cols-1)
	if whole > j0 {
		p.tiles(s, out[j0*width:], dst.Stride, in, x.Stride, j0, whole, act)
	}
	if whole < j1 {
		p.partialTile(s, out[whole*width:], dst.Stride, in, x.Stride, whole, j1, act)
	}
}

// tiles runs a routine over whole tiles.
func (p *Packed[T]) tiles(s shape, out []T, outStride int, in []T, inStride, j0, j1 int, act *Activation[T]) {
	size, width := sizeOf[T](), act.Op.Width()
	out = out[:(s.rows-1)*outStride+(j1-j0)*width]
	in = in[:(s.rows-1)*inStride+p.k]
	if raceEnabled {
		for i := range s.rows {
			writing(out[i*outStride:][:(j1-j0)*width])
			reading(in[i*inStride:][:p.k])
		}
	}
	a := args{
		dst: unsafe.Pointer(&out[0]), x: unsafe.Pointer(&in[0]), consts: unsafe.Pointer(&act.consts),
		dstStride: outStride * size, xStride: inStride * size, k: p.k,
	}
	p.describe(&a, s.cols, j0, j1, act.Op)
	if act.Stream && p.k <= streamDepth && outStride > 2*s.cols && (uintptr(a.dst)|uintptr(a.dstStride))%64 == 0 { // not a partial tile
		a.stream = 1
	}
	run[T](s.routine, &a)
	if act.Op > Identity {
		for i := range s.rows {
			act.finish(out[i*outStride:][:j1-j0])
		}
	}
}

// describe sets the arguments that run tiles of some columns over [j0, j1) of p.
func (p *Packed[T]) describe(a *args, cols, j0, j1 int, op Op) {
	size := sizeOf[T]()
	a.w, a.wStride = unsafe.Pointer(&p.w[j0*p.k : j1*p.k][0]), p.k*p.panel*size
	a.bias, a.dstStep, a.count, a.op = unsafe.Pointer(&tablesOf[T]().zeros), cols*op.Width()*size, (j1-j0)/cols, op.inTile()
	if p.bias != nil {
		a.bias, a.biasStep = unsafe.Pointer(&p.bias[j0:j1][0]), cols*size
	}
}

// partialTile computes a whole tile aside, and keeps its columns [j0, j1).
func (p *Packed[T]) partialTile(s shape, out []T, outStride int, in []T, inStride, j0, j1 int, act *Activation[T]) {
	stride, used := s.cols*act.Op.Width(), (j1-j0)*act.Op.Width()
	// The largest is six rows of half a group, with two outputs. Clearing that much takes as long as a small tile's products.
	var tile []T
	if s.rows*stride <= maxGroup {
		tile = make([]T, maxGroup)
	} else {
		tile = make([]T, 6*maxGroup)
	}
	if act.Op == Accumulate {
		for i := range s.rows {
			copy(tile[i*stride:], out[i*outStride:][:used])
		}
	}
	p.tiles(s, tile, stride, in, inStride, j0, j0+s.cols, act)
	for i := range s.rows {
		copy(out[i*outStride:][:used], tile[i*stride:])
	}
}
