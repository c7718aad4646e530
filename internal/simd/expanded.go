package simd

import "unsafe"

// A Run is how many terms the expanded form sums before it starts again from 0. The rounding of a sum
// grows with its partial sums, which short runs keep small, at the cost of a store for each.
type Run int

// shortestRun is the least that the routine takes, as a Run and as the length of a row.
const shortestRun = 4

// first is the length of the first run of k terms. The others are whole.
func (r Run) first(k int) int {
	if min(int(r), k) < shortestRun {
		panic("simd: run too short")
	}
	return (k-shortestRun)%int(r) + shortestRun
}

// SquaredNorms sets norms[i] to |x_i|², summed just as ExpandedSquares sums x_i·x_i, and shares[i] to the
// row's share of the error there: the squared distance of two rows is off by at most 2^-53 times the
// sum of their shares, before its own last rounding. Overflow gives an infinite share. It exists only where Available.
func (r Run) SquaredNorms(norms, shares []float64, x Matrix[float64]) {
	// Each rounding is at most 2^-53 of the partial sum that it gives. By Cauchy and Schwarz, a
	// partial sum of 2 x·y is no larger than those of |x|² and |y|² together, so each counts twice.
	for i := 0; i < x.Rows; {
		count := normRows
		if i+count > x.Rows {
			count = 1
		}
		var totals, partials [normRows]float64
		for k, end := 0, r.first(x.Cols); k < x.Cols; k, end = end, end+int(r) {
			for n, s := range sumSquares(x.Slice(i, i+count, k, end)) {
				totals[n] += s.sum
				partials[n] += s.partials
				if k > 0 {
					partials[n] += totals[n]
				}
			}
		}
		for n := range count {
			norms[i+n] = totals[n]
			shares[i+n] = 2*partials[n] + totals[n]
		}
		i += count
	}
}

// normRows are summed together, to hide the latency of each step.
const normRows = 6

// A sumOfSquares is that of a row, with the sum of its partial sums.
type sumOfSquares struct{ sum, partials float64 }

// sumSquares takes normRows rows, or a single one that stands for them all.
func sumSquares(x Matrix[float64]) (sums [normRows]sumOfSquares) {
	a := args{dst: unsafe.Pointer(&sums), x: readingRows(x), k: x.Cols}
	if x.Rows > 1 {
		a.xStride = 8 * x.Stride
	}
	run[float64](squareSums, &a)
	return sums
}

// ExpandedSquares is Distances for an unscaled SquaredEuclidean, as |x|² + |y|² - 2 x·y, which is
// half the arithmetic but cancels for long rows. It exists only where Available. The norms are from
// r.SquaredNorms: one for each row of x, and one for each column of dst, padded to the length that Padded gives.
// A result is not negative, is 0 for equal rows, and has the same bits if they change places.
func (p *Points) ExpandedSquares(dst, x Matrix[float64], first int, r Run, rowNorms, pointNorms []float64) {
	q := &p.packed
	if x.Cols != q.k || dst.Rows != x.Rows || first%Align != 0 || first+dst.Cols > q.n {
		panic("simd: shape mismatch")
	}
	tall, row := shape{expandedTall, 6, q.panel}, shape{expandedRow, 1, active.rowPanels * q.panel}
	p.fill(dst, x, first, tall, row, operands{rowNorms: rowNorms[:x.Rows], pointNorms: pointNorms, run: r})
}

// EachBelow calls found for each j at which x[j] is under floor or under floors[j]. All are finite. It is quick where those are few.
func EachBelow(x, floors []float64, floor float64, found func(j int)) {
	floors = floors[:len(x)]
	look := func(first, end, step int) {
		for j := first; j < end; j += step {
			if x[j] < floor || x[j] < floors[j] {
				found(j)
			}
		}
	}
	whole, width := inRuns[float64](len(x), 2), 2*lanes[float64]()
	if whole > 0 {
		var margins [maxLanes]float64
		run[float64](leastMargins, &args{
			dst: unsafe.Pointer(&margins), x: reading(x[:whole]), w: reading(floors[:whole]), consts: unsafe.Pointer(&floor), count: whole / width,
		})
		for lane, margin := range margins[:width] {
			if margin < 0 {
				look(lane, whole, width)
			}
		}
	}
	look(whole, len(x), 1)
}

// SquaredDistance returns the sum of ((x - y) scales)², which has the same bits if x and y change places.
func SquaredDistance(x, y, scales []float64) (sum float64) {
	whole := inRuns[float64](len(x), 1)
	if whole > 0 {
		run[float64](pairSquares, &args{
			dst: unsafe.Pointer(&sum), x: reading(x[:whole]), w: reading(y[:whole]), bias: reading(scales[:whole]), count: vectors[float64](whole),
		})
	}
	return sum + SquaredEuclidean.between(x[whole:], y[whole:], scales[whole:])
}
