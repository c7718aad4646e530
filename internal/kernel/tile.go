package kernel

import (
	"sync"

	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/simd"
)

// A tile of a kernel matrix takes all its steps while it is in cache.
const tileRows, tileCols = 12, 1024

// A tile is what a function needs to fill one: which fixed rows its columns are, and scratch space.
type tile struct {
	y      matrix.View
	points *simd.Points // y, packed
	first  int          // the row of y that is the tile's first column

	buf    []float64   // for one part, while it fills
	levels [][]float64 // a stack, with a tile for each composite around that part
	depth  int
}

var tilePool = sync.Pool{New: func() any { return new(tile) }}

func newTile(c *Columns) *tile {
	t := tilePool.Get().(*tile)
	*t = tile{y: c.Rows, points: c.points, buf: t.buf, levels: t.levels}
	return t
}

// release keeps the scratch space, but not the rows.
func (t *tile) release() {
	*t = tile{buf: t.buf, levels: t.levels}
	tilePool.Put(t)
}

// push returns scratch space of the shape of dst, which lasts until the matching pop.
func (t *tile) push(dst matrix.View) matrix.View {
	if t.depth == len(t.levels) {
		t.levels = append(t.levels, nil)
	}
	t.depth++
	return matrix.Reuse(&t.levels[t.depth-1], dst.Rows, dst.Cols)
}

func (t *tile) pop() { t.depth-- }

// distances sets dst to a metric of each pair. The scales are written out for each tile, which
// costs little beside its pairs, so that a kernel of many parts need not keep them for each.
func (t *tile) distances(dst, x matrix.View, metric simd.Metric, a *axes) {
	t.points.Distances(dst, x, t.first, metric, a.scales(&t.buf))
}

// evalEach is the fill of a function that has no quicker one.
func (t *tile) evalEach(dst, x matrix.View, f function) {
	for i := range x.Rows {
		row, out := x.Row(i), dst.Row(i)
		for j := range out {
			out[j] = f.eval(row, t.y.Row(t.first+j))
		}
	}
}
