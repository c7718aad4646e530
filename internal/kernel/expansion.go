package kernel

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/simd"
)

// An expansion fills the matrix of a radial kernel from |x|² + |y|² - 2 x·y, which is half the arithmetic of
// subtracting. That cancels for a pair that is near, beside its distance from the origin. So the rows
// are taken about a centre, and each gets a floor: a squared distance under it is computed again by subtracting.
//
// Each row has a share s in the bound on the error of r², and s |k'(r²)| must be within half of expansionError.
// That holds at any distance if s is small enough. Otherwise it holds from r² = 2s/(e expansionError) on, as
// r² |k'(r²)| <= 1/e for every mixture of Gaussians.
//
// Only Gram expands. A fit's choices, such as the landmarks of a seed, can turn on the last bits of its kernel.
type expansion struct {
	kernel     *Kernel
	profile    profile
	scales     []float64
	smallShare float64 // up to which a row needs no floor
	run        simd.Run

	*expansionMemory
}

// expansionMemory is kept between calls, as fresh pages take as long as a fifth of the pairs.
type expansionMemory struct {
	centre, sums []float64
	x, y         centredRows
	points       simd.Points // y, packed
}

var expansionPool = sync.Pool{New: func() any { return new(expansionMemory) }}

// centredRows are some rows in length scales, about a centre.
type centredRows struct {
	given, rows   matrix.View
	norms, floors []float64 // squared
	buf           []float64
}

const (
	// expansionError is in units of 2^-53. It is 8e-15, which leaves room under 1e-14 for the profile.
	expansionError = 72
	// centringShare times its squared norm is a row's share of the error from being centred and scaled, which rounds it twice.
	centringShare = 8
	// runTimesSlope gives a steeper kernel shorter runs, so that for each of them a row of 64
	// columns needs no floor within about a length scale of the centre.
	runTimesSlope = 16
	// expansionDim is the width from which the products repay the norms.
	expansionDim = 32
	// The products of pairsPerRow pairs repay centring a row, and those of pairsPerCentre looking at the sample.
	pairsPerRow, pairsPerCentre = 48, 1 << 13
	// sampledRows of each side give the centre, and the share of pairs that are under their floors.
	sampledRows = 24
	// mostNear is the share of such pairs past which all are subtracted. Each takes as long as 25 pairs
	// of a tile, and on a CPU with adders beside its multipliers the products save little.
	mostNear = 0.005
	// moderateNorm is a squared norm within which no Gaussian of two rows underflows.
	moderateNorm = 250
)

// newExpansion returns nil if the kernel allows none.
func newExpansion(k *Kernel) *expansion {
	r, ok := k.function.(*radial)
	if !ok || !k.tiled() || k.extreme || !r.profile.vectorised() || k.Dim < expansionDim || !simd.Available() {
		return nil
	}
	e := &expansion{kernel: k, profile: r.profile, scales: r.axes.scales(new([]float64)), run: 2 * runTimesSlope}
	if _, _, slopeAt0, bounded := r.profile.slopeProfile(); bounded {
		steepest := math.Abs(slopeAt0)
		e.smallShare = expansionError / (2 * steepest)
		e.run = simd.Run(runTimesSlope/steepest) &^ 3 // the tile takes four steps at a time
	}
	e.expansionMemory = expansionPool.Get().(*expansionMemory)
	return e
}

// release keeps the memory, but not the given rows.
func (e *expansion) release() {
	if e != nil {
		e.x.given, e.y.given = matrix.View{}, matrix.View{}
		expansionPool.Put(e.expansionMemory)
	}
}

// prepare reports whether the expansion suits two blocks of rows. Neither that nor any value depends on which block is which.
func (e *expansion) prepare(engine linalg.Engine, x, y matrix.View) bool {
	if e == nil || x.Rows*y.Rows < pairsPerRow*(x.Rows+y.Rows)+pairsPerCentre {
		return false
	}
	xSample, ySample := evenSample(x), evenSample(y)
	e.findCentre([2]matrix.View{xSample, ySample})
	if !e.centreRows(engine, &e.x, xSample) || !e.centreRows(engine, &e.y, ySample) || e.shareNear() > mostNear {
		return false
	}
	if !e.centreRows(engine, &e.x, x) || !e.centreRows(engine, &e.y, y) {
		return false
	}
	e.points.Reset(e.y.rows)
	return true
}

// evenSample is a view of sampledRows rows at even steps.
func evenSample(x matrix.View) matrix.View {
	x.Stride *= x.Rows / sampledRows
	x.Rows = sampledRows
	return x
}

// findCentre takes the mean of the half of two samples that is nearest to the mean of all, which leaves outliers out.
func (e *expansion) findCentre(samples [2]matrix.View) {
	var squares [2 * sampledRows]float64
	e.meanWithin(samples, squares, 0)
	for i := range squares {
		squares[i] = simd.SquaredDistance(samples[i%2].Row(i/2), e.centre, e.scales)
	}
	sorted := squares
	slices.Sort(sorted[:])
	e.meanWithin(samples, squares, sorted[sampledRows])
}

// meanWithin makes the centre the mean of the rows whose squares are within a limit. It sums each sample apart, so their order does not matter.
func (e *expansion) meanWithin(samples [2]matrix.View, squares [2 * sampledRows]float64, limit float64) {
	sums, count := matrix.Reuse(&e.sums, 2, e.kernel.Dim), 0.0
	clear(sums.Data)
	for i, square := range squares {
		if square <= limit {
			floats.Add(sums.Row(i%2), samples[i%2].Row(i/2))
			count++
		}
	}
	e.centre = sums.Row(0)
	floats.Add(e.centre, sums.Row(1))
	floats.Scale(1/count, e.centre)
}

// centreRows makes c from the given rows, and reports whether neither their differences nor their products can overflow.
func (e *expansion) centreRows(engine linalg.Engine, c *centredRows, given matrix.View) bool {
	c.given = given
	c.rows = matrix.Reuse(&c.buf, given.Rows, given.Cols)
	c.norms = matrix.Reuse(&c.norms, 1, simd.Padded[float64](given.Rows)).Data
	c.floors = matrix.Reuse(&c.floors, 1, given.Rows).Data
	engine.EachRows(given.Rows, given.Cols, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			inLengthScales(c.rows.Row(i), given.Row(i), e.centre, e.scales)
		}
		e.run.SquaredNorms(c.norms[lo:hi], c.floors[lo:hi], c.rows.Slice(lo, hi, 0, given.Cols))
		for i := lo; i < hi; i++ {
			share := c.floors[i] + centringShare*c.norms[i]
			c.floors[i] = 2 * share / (math.E * expansionError)
			if share <= e.smallShare {
				c.floors[i] = 0
			}
		}
	})
	return within(given, moderateBound) && simd.Within(c.norms[:given.Rows], moderateBound*moderateBound)
}

// shareNear returns the share of pairs that are under their floors. It leaves out those that may be a row with itself.
func (e *expansion) shareNear() float64 {
	near := 0
	for i, xFloor := range e.x.floors {
		for j, yFloor := range e.y.floors {
			if floor := max(xFloor, yFloor); floor > 0 && i != j && e.subtracted(i, j) < floor {
				near++
			}
		}
	}
	return float64(near) / float64(len(e.x.floors)*len(e.y.floors))
}

// subtracted is the squared distance of a pair, from the rows as they were given.
func (e *expansion) subtracted(i, j int) float64 {
	return simd.SquaredDistance(e.x.given.Row(i), e.y.given.Row(j), e.scales)
}

// fill sets dst to the kernel of the prepared rows.
func (e *expansion) fill(engine linalg.Engine, dst matrix.View) {
	anyFloor := max(floats.Max(e.x.floors), floats.Max(e.y.floors)) > 0
	values := e.profile.values
	if _, ok := e.profile.(gaussian); ok && simd.Within(e.x.norms[:dst.Rows], moderateNorm) && simd.Within(e.y.norms[:dst.Cols], moderateNorm) {
		values = moderateGaussian
	}
	cols := min(tileCols, e.points.BlockLen())
	_ = e.kernel.EachBlock(engine, dst.Rows, dst.Cols, 0, func(lo, hi int) error { // nothing can fail
		for first := 0; first < dst.Cols; first += cols {
			for top := lo; top < hi; top += tileRows {
				bottom := min(top+tileRows, hi)
				tile := dst.Slice(top, bottom, first, min(first+cols, dst.Cols))
				e.points.ExpandedSquares(tile, e.x.rows.Slice(top, bottom, 0, e.kernel.Dim), first, e.run, e.x.norms[top:], e.y.norms[first:])
				for i := top; i < bottom; i++ {
					squares := tile.Row(i - top)
					if anyFloor {
						simd.EachBelow(squares, e.y.floors[first:], e.x.floors[i], func(j int) { squares[j] = e.subtracted(i, first+j) })
					}
					values(squares, squares, 1)
				}
			}
		}
		return nil
	})
}

// moderateGaussian is the Gaussian's values without a guard against underflow.
func moderateGaussian(dst, squares []float64, gain float64) {
	simd.ModerateExp2(dst, squares, -gain*math.Log2E/2)
}
