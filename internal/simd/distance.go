package simd

import (
	"math"
	"unsafe"
)

// A Metric folds the scaled differences t = (x_k - y_k) scale_k of two rows into one number.
// Subtracting first keeps every digit of near neighbours, which ExpandedSquares does not.
type Metric int

// The metrics.
const (
	SquaredEuclidean Metric = iota // the sum of t²
	Manhattan                      // the sum of |t|
	CauchyProduct                  // the product of 1 + t²
)

// Points are fixed rows, laid out to be compared with many others.
type Points struct {
	packed Packed[float64] // of their transpose; without vectors, in panels of one column
}

// Reset makes p a copy of the rows of y, reusing its memory.
func (p *Points) Reset(y Matrix[float64]) {
	p.packed.Reset(y.Cols, y.Rows)
	p.packed.Fill(y, true, 1, 0, y.Rows)
}

// BlockLen is how many points stay in the L2 cache while rows pass by, a multiple of Align.
func (p *Points) BlockLen() int { return max(Align, blockBytes/8/p.packed.k&^(Align-1)) }

// Distances sets dst[i][j] to the metric of row i of x and point first+j. first is a
// multiple of Align. There is a scale for each column, none negative; SquaredEuclidean also
// takes nil for all ones, and is then quicker. A result's bits depend on its two rows alone.
func (p *Points) Distances(dst, x Matrix[float64], first int, m Metric, scales []float64) {
	q := &p.packed
	if x.Cols != q.k || dst.Rows != x.Rows || first%Align != 0 || first+dst.Cols > q.n {
		panic("simd: shape mismatch")
	}
	tall, row := shape{squaresTall, 6, q.panel}, shape{squaresRow, 1, active.rowPanels * q.panel}
	if scales != nil || m != SquaredEuclidean {
		scales = scales[:q.k]
		tall.routine, tall.rows = [...]routine{scaledSquaresTall, magnitudesTall, cauchyFactorsTall}[m], 4
		row.routine = [...]routine{scaledSquaresRow, magnitudesRow, cauchyFactorsRow}[m]
	}
	if !Available() {
		p.distancesPortable(dst, x, first, m, scales)
		return
	}
	p.fill(dst, x, first, tall, row, operands{scales: scales})
}

// operands are what a routine takes beside the rows and the points.
type operands struct {
	scales               []float64 // of the columns
	rowNorms, pointNorms []float64 // for the expanded form
	run                  Run
}

// fill covers dst with tall tiles, and the last rows with tiles of one.
func (p *Points) fill(dst, x Matrix[float64], first int, tall, row shape, o operands) {
	rowNorms, pointNorms, block := o.rowNorms, o.pointNorms, p.BlockLen()
	for j := 0; j < dst.Cols; j += block {
		for i, s := 0, tall; i < x.Rows; i += s.rows {
			if i+s.rows > x.Rows {
				s = row
			}
			o.rowNorms = from(rowNorms, i)
			o.pointNorms = from(pointNorms, j)
			p.strip(s, dst.Slice(i, i+s.rows, j, min(j+block, dst.Cols)), x.Slice(i, i+s.rows, 0, x.Cols), first+j, &o)
		}
	}
}

// strip fills the s.rows rows of dst, the last tile by way of a copy if it is cut short.
func (p *Points) strip(s shape, dst, x Matrix[float64], first int, o *operands) {
	whole := dst.Cols &^ (s.cols - 1)
	if whole > 0 {
		p.tiles(s, dst.Slice(0, s.rows, 0, whole), x, first, o)
	}
	if whole < dst.Cols {
		var room [6 * maxGroup / 4]float64 // a panel is at most 32 columns
		tile := Matrix[float64]{s.rows, s.cols, s.cols, room[:s.rows*s.cols]}
		o.pointNorms = from(o.pointNorms, whole)
		p.tiles(s, tile, x, first+whole, o)
		for i := range s.rows {
			copy(dst.Row(i)[whole:], tile.Row(i))
		}
	}
}

func (p *Points) tiles(s shape, dst, x Matrix[float64], first int, o *operands) {
	a := args{
		dst: writingRows(dst), x: readingRows(x), consts: unsafe.Pointer(&tables64.elementary),
		dstStride: 8 * dst.Stride, xStride: 8 * x.Stride, k: x.Cols,
	}
	p.packed.describe(&a, s.cols, first, first+dst.Cols, Identity)
	switch {
	case o.scales != nil:
		a.bias = reading(o.scales)
	case o.rowNorms != nil:
		a.consts, a.bias = reading(o.rowNorms[:s.rows]), reading(o.pointNorms[:dst.Cols])
		a.k, a.runLength = o.run.first(x.Cols), int(o.run)
		a.runs = 1 + (x.Cols-a.k)/a.runLength
	}
	run[float64](s.routine, &a)
}

func (p *Points) distancesPortable(dst, x Matrix[float64], first int, m Metric, scales []float64) {
	for i := range x.Rows {
		for j := range dst.Cols {
			dst.Row(i)[j] = m.between(x.Row(i), p.packed.w[(first+j)*x.Cols:], scales)
		}
	}
}

func (m Metric) between(x, y, scales []float64) (total float64) {
	y = y[:len(x)]
	switch {
	case scales == nil:
		for k, v := range x {
			total += (v - y[k]) * (v - y[k])
		}
	case m == SquaredEuclidean:
		for k, v := range x {
			t := (v - y[k]) * scales[k]
			total += t * t
		}
	case m == Manhattan:
		for k, v := range x {
			total += math.Abs(v-y[k]) * scales[k]
		}
	default:
		total = 1
		for k, v := range x {
			t := (v - y[k]) * scales[k]
			total *= 1 + t*t
		}
	}
	return total
}
