package linalg

import (
	"math"

	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/simd"
)

// A multiplication sets c to alpha*a*b, or adds that to it. A worker owns a tile of c through the whole depth.
type multiplication struct {
	c          matrix.View
	alpha      float64
	a, b       Operand
	add, lower bool
}

// A tile is rows [top, bottom) and columns [left, right).
type tile struct{ top, bottom, left, right int }

func (t tile) rows() int { return t.bottom - t.top }
func (t tile) cols() int { return t.right - t.left }

// Tiles are cut at multiples of the widest SIMD tile's sides.
const rowUnit, colUnit = 6, 32

// overhang bounds how far a lower product writes past the diagonal.
const overhang = blockRows + colUnit

// packingRows is the number of rows whose products take as long as packing their other operand.
const packingRows = 12

// mostRows is the height past which a task saves no packing to speak of.
const mostRows = 32 * packingRows

func roundUp(n, unit int) int { return parallel.Blocks(n, unit) * unit }

// work is the time of the product, in multiply-adds.
func (p multiplication) work() float64 {
	work := float64(p.c.Rows+packingRows) * float64(max(p.c.Cols, colUnit)) * float64(p.a.cols())
	if p.lower {
		return work / 2
	}
	return work
}

// cutFor is the number of workers to cut work for. A SIMD sum does not depend on its tile, but one of BLAS may.
func cutFor(workers int) int {
	const typical = 8
	if simd.Available() {
		return workers
	}
	return typical
}

// cut divides a part of c into nearly square tiles, which repeat the least packing.
func (p multiplication) cut(part tile, workers int) []tile {
	const (
		perWorker = 4   // tiles, so that the workers finish together
		widest    = 512 // past which a tile saves no packing to speak of
	)
	if part.rows() == 0 || part.cols() == 0 {
		return nil
	}
	if cutFor(workers) == 1 {
		return []tile{part}
	}
	area := float64(part.rows()) * float64(part.cols()) / float64(perWorker*cutFor(workers))
	if p.lower {
		area /= 2
	}
	area = min(area, widest*widest)
	width := min(part.cols(), roundUp(1+int(max(math.Sqrt(area), area/float64(part.rows()))), colUnit))
	down := max(1, part.rows()/max(blockRows, int(area)/width))
	height := roundUp(parallel.Blocks(part.rows(), down), rowUnit)
	var tiles []tile
	for left := part.left; left < part.right; left += width {
		for top := part.top; top < part.bottom; top += height {
			if bottom := min(top+height, part.bottom); !p.lower || left < bottom {
				tiles = append(tiles, tile{top, bottom, left, min(left+width, part.right)})
			}
		}
	}
	return tiles
}

// end is the column at which the rows of a tile before bottom may stop.
func (p multiplication) end(t tile, bottom int) int {
	if p.lower {
		return min(t.right, roundUp(bottom, colUnit))
	}
	return t.right
}

// run computes a tile on the calling goroutine.
func (p multiplication) run(e Engine, t tile) {
	slab, step := doubles.slab, slabDepth
	if e.Single && simd.Available() {
		slab, step = singles.slab, 2*slabDepth
	}
	width := slabWidth
	if t.rows() <= 4*blockRows {
		width = simd.Align // a slab that few rows use should stay in the cache
	}
	depth, right := p.a.cols(), p.end(t, t.bottom)
	for left := t.left; left < right; left += width {
		strip := tile{t.top, t.bottom, left, min(left+width, right)}
		if p.lower {
			strip.top = max(t.top, left-left%rowUnit)
		}
		for k := 0; k < depth && e.Ctx.Err() == nil; k += step {
			slab(p, strip, k, min(k+step, depth))
		}
	}
}

// shareRows gives blocks of the rows of b, each of some work, to tasks that own them to the end. Each task packs the whole of
// the other operand. If that is too large for the caches and the rows are too few to repay it, one task gets them all, and all the workers.
func (e Engine) shareRows(b matrix.View, work float64, task func(e Engine, rows matrix.View)) {
	workers := parallel.ForWork(e.Workers, work*float64(b.Rows))
	parts := cutFor(workers)
	if b.Rows <= packingRows || b.Cols > cachedOrder && b.Rows < parts*2*packingRows {
		task(e, b)
		return
	}
	tasks := roundUp(parallel.Blocks(b.Rows, mostRows), parts)
	parallel.Each(workers, b.Rows, roundUp(parallel.Blocks(b.Rows, tasks), packingRows), func(lo, hi int) {
		task(e.alone(), b.Slice(lo, hi, 0, b.Cols))
	})
}

// forPass is the number of workers for one pass over the memory of a matrix.
func (e Engine) forPass(rows, cols int) int {
	const perElement = 8 // multiply-adds take as long as one read from memory
	return parallel.ForWork(e.Workers, perElement*float64(rows)*float64(cols))
}

// EachRows runs a task that passes once over the memory of a matrix, on blocks of its rows.
func (e Engine) EachRows(rows, cols int, task func(lo, hi int)) {
	parallel.Each(e.forPass(rows, cols), rows, blockRows, task)
}

// NewSquare returns zeros, on huge pages if they are many.
func NewSquare(n int) matrix.View { return matrix.Shaped(n, n, simd.Make[float64](n*n)) }

// NewTouched is NewSquare for a matrix that one worker will fill. All share the wait for its fresh pages.
func (e Engine) NewTouched(n int) matrix.View {
	const page = 512 // elements
	v := NewSquare(n)
	e.EachRows(n, n, func(lo, hi int) {
		for i := lo * n; i < hi*n; i += page {
			v.Data[i] = 0
		}
	})
	return v
}
