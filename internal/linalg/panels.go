package linalg

import (
	"sync"
	"sync/atomic"

	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/simd"
)

// Panels hold the rows of a matrix Z in the form in which ZᵀZ is quickest. Workers set rows of
// their own, and then each takes whole tiles of the product, so it has one fork and one join.
type Panels interface {
	// Set copies a block to the rows from first on. Calls for different rows may be concurrent.
	Set(first int, block matrix.View)
	// AddGram adds the leading columns of ZᵀZ to c, which has a row for each column of Z. It leaves
	// the elements above the diagonal undefined.
	AddGram(e Engine, c matrix.View)
	// Release hands the memory on to the next Panels.
	Release()
}

// NewPanels returns room for rows x cols. If single is set, they may be rounded to float32, whose product
// takes half the time. Its sums are then of at most a few thousand rows, and are added up in float64.
func NewPanels(rows, cols int, single bool) Panels {
	switch {
	case !simd.Available():
		p := &plainRows{buf: doubleBuffers.rows.get()}
		p.z = matrix.Padded(p.buf, rows, cols)
		return p
	case single:
		return newPanels(&singleBuffers, rows, cols)
	}
	return newPanels(&doubleBuffers, rows, cols)
}

const (
	// panelWidth is whole tiles of the product routine, both down and across.
	panelWidth = 3 * simd.Block
	// panelDepth rows of a Block stay in the first cache.
	panelDepth = 64
	// A task sums enough rows to pay for adding up its result, and few enough to bound the rounding of float32.
	shortestSum, longestSum = 512, 3200
	// enoughTasks keep 16 workers evenly busy. Where the tiles are fewer, their sums are cut into parts.
	enoughTasks = 80
)

type pool[T simd.Float] struct{ sync.Pool }

func (p *pool[T]) get() *[]T {
	if buf, ok := p.Get().(*[]T); ok {
		return buf
	}
	return new([]T)
}

type buffers[T simd.Float] struct{ rows, tiles pool[T] }

var (
	singleBuffers buffers[float32]
	doubleBuffers buffers[float64]
)

// panels are strips of panelWidth columns, one below another. The last is padded with zeros.
type panels[T simd.Float] struct {
	rows, cols int
	strips     simd.Matrix[T]
	buf        *[]T
	buffers    *buffers[T]
}

func newPanels[T simd.Float](b *buffers[T], rows, cols int) *panels[T] {
	p := &panels[T]{rows: rows, cols: cols, buf: b.rows.get(), buffers: b}
	p.strips = matrix.Padded(p.buf, rows*parallel.Blocks(cols, panelWidth), min(panelWidth, wholeBlocks(cols)))
	return p
}

func wholeBlocks(n int) int { return simd.Block * parallel.Blocks(n, simd.Block) }

func (p *panels[T]) Release() { p.buffers.rows.Put(p.buf) }

func (p *panels[T]) Set(first int, block matrix.View) {
	for i := range block.Rows {
		row := block.Row(i)
		for lo := 0; lo < p.cols; lo += panelWidth {
			to, from := p.strips.Row(lo/panelWidth*p.rows+first+i), row[lo:min(lo+panelWidth, p.cols)]
			simd.Convert(to, from)
			clear(to[len(from):])
		}
	}
}

// A panelPair is a tile of the product, in parts that each sum some of the rows.
type panelPair[T simd.Float] struct {
	top, left int // in the whole product
	parts     []*[]T
	finished  atomic.Int32
}

func (p *panels[T]) AddGram(e Engine, c matrix.View) {
	var tiles []*panelPair[T]
	for left := 0; left < c.Cols; left += panelWidth {
		for top := left; top < c.Rows; top += panelWidth {
			tiles = append(tiles, &panelPair[T]{top: top, left: left})
		}
	}
	parts := min(parallel.Blocks(enoughTasks, len(tiles)), parallel.Blocks(p.rows, shortestSum))
	parts = max(parts, parallel.Blocks(p.rows, longestSum))
	for _, t := range tiles {
		t.parts = make([]*[]T, parts)
	}
	workers := parallel.ForWork(e.Workers, float64(p.rows)*float64(c.Rows)*float64(c.Cols)/4)
	parallel.Each(workers, len(tiles)*parts, 1, func(task, _ int) {
		if e.Ctx.Err() != nil {
			return
		}
		t, part := tiles[task/parts], task%parts
		out := c.Slice(t.top, min(t.top+panelWidth, c.Rows), t.left, min(t.left+panelWidth, c.Cols))
		t.parts[part] = p.buffers.tiles.get()
		p.multiply(t, t.sum(part, out), part*p.rows/parts, (part+1)*p.rows/parts)
		if int(t.finished.Add(1)) == parts { // the last to finish adds them all, in their order
			p.addParts(t, out)
		}
	})
}

// sum is the memory of a part, for the tile's place out in the product.
func (t *panelPair[T]) sum(part int, out matrix.View) simd.Matrix[T] {
	return matrix.Padded(t.parts[part], out.Rows, wholeBlocks(out.Cols))
}

// multiply sets sum to the tile's product over rows [first, end).
func (p *panels[T]) multiply(t *panelPair[T], sum simd.Matrix[T], first, end int) {
	above, beside := t.top/panelWidth*p.rows, t.left/panelWidth*p.rows
	for k := first; k < end; k += panelDepth {
		stop := min(k+panelDepth, end)
		for j := 0; j < sum.Cols; j += simd.Block {
			top := 0
			if t.top == t.left { // rows above the diagonal are left out, by whole tiles
				top = j / simd.Tile * simd.Tile
			}
			x, w := p.strips.Slice(above+k, above+stop, top, sum.Rows), p.strips.Slice(beside+k, beside+stop, j, j+simd.Block)
			simd.ProductT(sum.Slice(top, sum.Rows, j, j+simd.Block), x, w, k > first)
		}
	}
}

func (p *panels[T]) addParts(t *panelPair[T], out matrix.View) {
	for part, buf := range t.parts {
		sum := t.sum(part, out)
		for i := range out.Rows {
			lower := min(out.Cols, t.top+i+1-t.left)
			simd.AddScaled(out.Row(i), 1, sum.Row(i)[:lower])
		}
		p.buffers.tiles.Put(buf)
	}
}

// plainRows are Panels for a CPU without the SIMD routines, whose product is BLAS's.
type plainRows struct {
	z   matrix.View
	buf *[]float64
}

func (p *plainRows) Set(first int, block matrix.View) {
	matrix.Copy(p.z.Slice(first, first+block.Rows, 0, block.Cols), block)
}

func (p *plainRows) AddGram(e Engine, c matrix.View) {
	e.MulAddLower(c, 1, T(p.z), N(p.z.Slice(0, p.z.Rows, 0, c.Cols)))
}

func (p *plainRows) Release() { doubleBuffers.rows.Put(p.buf) }
