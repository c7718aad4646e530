package kernel

import (
	"math"
	"slices"

	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/simd"
)

// An expansion fills the matrix of a smooth radial kernel from |x|² + |y|² - 2 x·y, which is half the
// arithmetic of subtracting. That cancels, so it serves only pairs of short rows: those whose bound on
// the error, times the kernel's steepest slope, is within expansionError. A pair with a long row is
// subtracted. Whether a row is short depends on that row alone, and so the method for a pair on that pair.
//
// Only Gram expands. A fit's choices, such as the landmarks of a seed, can turn on the last bits of its kernel.
type expansion struct {
	columns Columns
	radial  *radial
	limit   float64 // on a short row's share of the error
	run     simd.Run

	blocks   []fixedBlock // of the columns' rows
	gathered []float64
}

// A fixedBlock is the rows behind the columns of a tile.
type fixedBlock struct {
	norms, shares []float64 // of SquaredNorms
	short, long   fixedGroup
}

// A fixedGroup is the short rows of a fixedBlock, or the long. They are packed only if it has both kinds.
type fixedGroup struct {
	places []int // in the block, rising
	points simd.Points
	norms  []float64
}

const (
	// expansionError is in units of 2^-53. It is 8e-15, which leaves room under 1e-14 for the
	// profile and for prescaling.
	expansionError = 72
	// runTimesSlope gives a steeper kernel shorter runs, so that for each of them a row of 64
	// columns is short within 1.1 to 1.4 length scales of the origin.
	runTimesSlope = 16
	// expansionDim is the width from which the products repay the norms.
	expansionDim = 32
	// A block is filled by one method, and the pairs that need the other are then filled again, since
	// writing each pair once, out of order, waits longer for memory. Expanding first is quicker from this share of short pairs.
	mostlyShort = 0.45
)

// reset makes e an expansion for c, reusing its memory, and reports whether c's kernel allows one.
func (e *expansion) reset(c Columns) bool {
	r, ok := c.Kernel.function.(*radial)
	if !ok || r.gain == 0 || c.points == nil || c.Kernel.Dim < expansionDim || !simd.Available() {
		return false
	}
	// Without a bounded slope, as for Matern 1/2, a root would turn the error into 1e-8.
	_, _, slopeAt0, bounded := r.profile.slopeProfile()
	if !bounded {
		return false
	}
	steepest := math.Abs(slopeAt0)
	e.columns = c
	e.radial = r
	e.limit = expansionError / (2 * steepest * r.gain)
	e.run = simd.Run(runTimesSlope/steepest) &^ 3 // the tile takes four steps at a time
	return true
}

// fillAll is [Columns.FillAll]. No value of such a kernel can overflow.
func (e *expansion) fillAll(engine linalg.Engine, dst, x matrix.View) error {
	y, size := e.columns.Rows, e.columns.blockLen()
	anyShort := false
	for k := range parallel.Blocks(y.Rows, size) {
		if k == len(e.blocks) {
			e.blocks = append(e.blocks, fixedBlock{})
		}
		e.sort(&e.blocks[k], y.Slice(k*size, min((k+1)*size, y.Rows), 0, y.Cols))
		anyShort = anyShort || len(e.blocks[k].short.places) > 0
	}
	if !anyShort {
		return e.columns.FillAll(engine, dst, x)
	}
	return e.columns.Kernel.EachBlock(engine, x.Rows, dst.Cols, 0, func(lo, hi int) error {
		e.fill(dst.Slice(lo, hi, 0, dst.Cols), x.Slice(lo, hi, 0, x.Cols))
		return nil
	})
}

// sort makes b the block of some fixed rows.
func (e *expansion) sort(b *fixedBlock, y matrix.View) {
	b.norms = matrix.Reuse(&b.norms, 1, simd.Padded[float64](y.Rows)).Data
	b.shares = matrix.Reuse(&b.shares, 1, y.Rows).Data
	e.run.SquaredNorms(b.norms, b.shares, y)
	b.short.places, b.long.places = e.divide(b.short.places[:0], b.long.places[:0], b.shares)
	if len(b.short.places) == 0 || len(b.long.places) == 0 {
		return
	}
	b.long.points.Reset(gather(&e.gathered, y, b.long.places))
	b.short.points.Reset(gather(&e.gathered, y, b.short.places))
	b.short.norms = matrix.Reuse(&b.short.norms, 1, len(b.norms)).Data
	pick(b.short.norms, b.norms, b.short.places)
}

// divide appends the place of each row to short or to long.
func (e *expansion) divide(short, long []int, shares []float64) ([]int, []int) {
	for i, share := range shares {
		if share > e.limit {
			long = append(long, i)
		} else {
			short = append(short, i)
		}
	}
	return short, long
}

// fill sets dst for at most blockRows rows.
func (e *expansion) fill(dst, x matrix.View) {
	var norms, shares [blockRows]float64
	var shortRoom, longRoom [blockRows]int
	e.run.SquaredNorms(norms[:], shares[:], x)
	short, long := e.divide(shortRoom[:0], longRoom[:0], shares[:x.Rows])

	t := newTile(&e.columns)
	defer t.release()
	size := e.columns.blockLen()
	for k := range parallel.Blocks(dst.Cols, size) {
		b := &e.blocks[k]
		t.first = k * size
		out := dst.Slice(0, dst.Rows, t.first, min(t.first+size, dst.Cols))
		shortPairs := len(short) * len(b.short.places)
		if float64(shortPairs) < mostlyShort*float64(out.Rows*out.Cols) {
			e.subtract(out, x, t.points, t.first)
			e.expandShortPairs(out, x, short, norms[:], b, t)
		} else {
			e.expand(out, x, t.points, t.first, norms[:], b.norms)
			e.subtractLongPairs(out, x, long, b, t)
		}
	}
}

// expandShortPairs replaces the values of the pairs of short rows.
func (e *expansion) expandShortPairs(dst, x matrix.View, short []int, norms []float64, b *fixedBlock, t *tile) {
	if len(b.short.places) == 0 {
		return
	}
	points, first, pointNorms := &b.short.points, 0, b.short.norms
	if len(b.long.places) == 0 {
		points, first, pointNorms = t.points, t.first, b.norms
	}
	for places := range slices.Chunk(short, tileRows) {
		var rowNorms [tileRows]float64
		pick(rowNorms[:], norms, places)
		values := t.push(dst.Slice(0, len(places), 0, len(b.short.places)))
		e.expand(values, gather(&t.buf, x, places), points, first, rowNorms[:], pointNorms)
		for i, place := range places {
			scatter(dst.Row(place), values.Row(i), b.short.places)
		}
		t.pop()
	}
}

// subtractLongPairs replaces the values of the long rows, and then those of the long fixed rows.
func (e *expansion) subtractLongPairs(dst, x matrix.View, long []int, b *fixedBlock, t *tile) {
	for places := range slices.Chunk(long, tileRows) {
		values := t.push(dst.Slice(0, len(places), 0, dst.Cols))
		e.subtract(values, gather(&t.buf, x, places), t.points, t.first)
		for i, place := range places {
			copy(dst.Row(place), values.Row(i))
		}
		t.pop()
	}
	if len(b.long.places) == 0 {
		return
	}
	values := t.push(dst.Slice(0, dst.Rows, 0, len(b.long.places)))
	e.subtract(values, x, &b.long.points, 0)
	for i := range dst.Rows {
		scatter(dst.Row(i), values.Row(i), b.long.places)
	}
	t.pop()
}

// subtract sets dst to the kernel of some rows and the points from first on.
func (e *expansion) subtract(dst, x matrix.View, points *simd.Points, first int) {
	for i := 0; i < x.Rows; i += tileRows {
		end := min(i+tileRows, x.Rows)
		points.Distances(dst.Slice(i, end, 0, dst.Cols), x.Slice(i, end, 0, x.Cols), first, simd.SquaredEuclidean, nil)
		for n := i; n < end; n++ {
			e.radial.profile.values(dst.Row(n), dst.Row(n), e.radial.gain)
		}
	}
}

// expand is subtract by the product form. It gives nonsense for a pair with a long row.
func (e *expansion) expand(dst, x matrix.View, points *simd.Points, first int, rowNorms, pointNorms []float64) {
	for i := 0; i < x.Rows; i += tileRows {
		end := min(i+tileRows, x.Rows)
		points.ExpandedSquares(dst.Slice(i, end, 0, dst.Cols), x.Slice(i, end, 0, x.Cols), first, e.run, rowNorms[i:], pointNorms)
		for n := i; n < end; n++ {
			e.toValues(dst.Row(n))
		}
	}
}

// toValues replaces the squared distances of short pairs by the kernel. Those
// are within 10 length scales, where a Gaussian needs no guard against underflow.
func (e *expansion) toValues(squares []float64) {
	if _, ok := e.radial.profile.(gaussian); ok {
		simd.ModerateExp2(squares, squares, -e.radial.gain*math.Log2E/2)
		return
	}
	e.radial.profile.values(squares, squares, e.radial.gain)
}

func gather(buf *[]float64, x matrix.View, places []int) matrix.View {
	out := matrix.Reuse(buf, len(places), x.Cols)
	for i, place := range places {
		copy(out.Row(i), x.Row(place))
	}
	return out
}

func pick(dst, values []float64, places []int) {
	for n, place := range places {
		dst[n] = values[place]
	}
}

func scatter(dst, values []float64, places []int) {
	for n, place := range places[:len(values)] {
		dst[place] = values[n]
	}
}
