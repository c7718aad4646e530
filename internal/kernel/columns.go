package kernel

import (
	"context"
	"errors"
	"math"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/simd"
)

// Columns are a kernel with its second rows fixed, such as landmarks.
type Columns struct {
	Kernel *Kernel
	Rows   matrix.View

	points   *simd.Points // Rows, packed; nil if the kernel is not tiled
	moderate bool         // no value of Rows is past moderateBound
}

const (
	// maxTiledDim keeps the padding of a few fixed rows to whole tiles under 8 MiB.
	maxTiledDim = 1 << 14
	// moderateBound is a size of scales and values up to which no step of a tile can give NaN.
	moderateBound = 1e100
)

// tiled reports whether the kernel's matrices are filled by tiles, and not a pair at a time.
func (k *Kernel) tiled() bool {
	if e, ok := k.function.(*extension); ok {
		if _, ok := e.Extension.(DotProduct); !ok {
			return false
		}
	}
	return k.BuiltIn() && k.Dim <= maxTiledDim
}

// Against fixes the rows y, which are finite and in the kernel's domain, and keeps them.
func (k *Kernel) Against(y matrix.View) Columns {
	var c Columns
	c.Reset(k, y)
	return c
}

// Reset makes c what k.Against(y) returns, reusing its memory, which its copies share.
func (c *Columns) Reset(k *Kernel, y matrix.View) {
	c.Kernel = k
	c.Rows = y
	if !k.tiled() {
		c.points = nil
		return
	}
	if c.points == nil {
		c.points = new(simd.Points)
	}
	c.points.Reset(y)
	c.moderate = within(y, moderateBound)
}

// With returns another kernel, such as a part of c's, against the same rows. It packs them only if c has not.
func (c Columns) With(k *Kernel) Columns {
	if c.points == nil || !k.tiled() {
		return k.Against(c.Rows)
	}
	c.Kernel = k
	return c
}

func within(x matrix.View, bound float64) bool {
	if x.Stride == x.Cols {
		return simd.Within(x.Data[:x.Rows*x.Cols], bound)
	}
	for i := range x.Rows {
		if !simd.Within(x.Row(i), bound) {
			return false
		}
	}
	return true
}

// Fill sets dst[i][j] to k(x_i, y_j), whose bits depend on those two rows alone, for finite x
// and as many j as dst has columns. A value of x outside the kernel's domain, and a result that is
// not finite, are CellErrors. Fill runs on the calling goroutine, and allocates nothing once warm.
func (c Columns) Fill(dst, x matrix.View) error { return c.fill(context.Background(), dst, x) }

func (c *Columns) fill(ctx context.Context, dst, x matrix.View) error {
	if err := c.Kernel.CheckDomain("x", 0, x); err != nil {
		return err
	}
	t := newTile(c)
	defer t.release()
	if c.points == nil {
		return c.evalPairs(ctx, dst, x, t)
	}
	c.fillTiles(dst, x, t)
	cannotOverflow := !c.Kernel.extreme && c.moderate && within(x, moderateBound)
	if cannotOverflow || within(dst, math.MaxFloat64) {
		return nil
	}
	return c.evalPairs(ctx, dst, x, t)
}

// blockLen is the most fixed rows in a tile.
func (c *Columns) blockLen() int { return min(tileCols, c.points.BlockLen()) }

func (c *Columns) fillTiles(dst, x matrix.View, t *tile) {
	cols := c.blockLen()
	for j := 0; j < dst.Cols; j += cols {
		t.first = j
		for i := 0; i < x.Rows; i += tileRows {
			end := min(i+tileRows, x.Rows)
			c.Kernel.function.fill(dst.Slice(i, end, j, min(j+cols, dst.Cols)), x.Slice(i, end, 0, x.Cols), t)
		}
	}
}

// matrixName is the Name in the CellError for a value of the kernel.
const matrixName = "the kernel matrix"

// evalPairs evaluates each pair, but for those to which a tile gave a finite value. That
// leaves it the difference that overflows in a column which the kernel ignores.
func (c *Columns) evalPairs(ctx context.Context, dst, x matrix.View, t *tile) error {
	for i := range x.Rows {
		t.buf = append(t.buf[:0], x.Row(i)...) // a user's Eval is not lent the caller's row
		out := dst.Row(i)
		for j := range out {
			if c.points != nil && errs.Finite(out[j]) {
				continue
			}
			if c.Kernel.external && ctx.Err() != nil { // one Eval of a user's may be slow
				return ctx.Err()
			}
			out[j] = c.Kernel.Eval(t.buf, c.Rows.Row(j))
			if !errs.Finite(out[j]) {
				return &errs.CellError{Name: matrixName, Row: i, Col: j, Value: out[j]}
			}
		}
	}
	return nil
}

// FillAll is Fill on an engine.
func (c Columns) FillAll(e linalg.Engine, dst, x matrix.View) error {
	return c.Kernel.EachBlock(e, x.Rows, dst.Cols, 0, func(lo, hi int) error {
		return errs.Shift(c.fill(e.Ctx, dst.Slice(lo, hi, 0, dst.Cols), x.Slice(lo, hi, 0, x.Cols)), lo)
	})
}

// FillLower sets dst, on and below its diagonal, to the kernel matrix of the fixed rows.
func (c Columns) FillLower(e linalg.Engine, dst matrix.View) error {
	return c.Kernel.EachBlock(e, dst.Rows, dst.Rows/2, 0, func(lo, hi int) error {
		return errs.Shift(c.fill(e.Ctx, dst.Slice(lo, hi, 0, hi), c.Rows.Slice(lo, hi, 0, c.Rows.Cols)), lo)
	})
}

// PairError renumbers an error of Fill on blocks of x and y that start at the given rows,
// and names a value of the kernel by its two rows.
func PairError(err error, firstX, firstY int) error {
	var cell *errs.CellError
	if errors.As(err, &cell) && cell.Name == matrixName {
		return errs.NonFinite("the kernel of rows %d and %d is %g", firstX+cell.Row, firstY+cell.Col, cell.Value)
	}
	return errs.Shift(err, firstX)
}

// The limits on a block of rows.
const (
	blockRows   = 4 * tileRows
	blockValues = 1 << 20 // of its input, which should stay in cache
	blockCost   = 1 << 30 // in multiply-adds, so that the end of a context is noticed soon
)

// Cost is the time of one value of the kernel, in multiply-adds.
func (k *Kernel) Cost() float64 { return k.cost }

// EachBlock runs a task on blocks of rows, in parallel if the kernel allows it and
// a row's cost, in multiply-adds beyond its cols values of the kernel, repays it.
// The blocks do not depend on the number of workers.
func (k *Kernel) EachBlock(e linalg.Engine, rows, cols int, cost float64, task func(lo, hi int) error) error {
	step, workers := 1, 1
	if k.BuiltIn() {
		kernelCost := k.cost * float64(cols)
		step = max(1, int(min(blockRows, blockValues/float64(k.Dim), blockCost/kernelCost)))
		workers = parallel.ForWork(e.Workers, float64(rows)*(cost+kernelCost))
	}
	return parallel.For(workers, parallel.Blocks(rows, step), func(i int) error {
		if err := e.Ctx.Err(); err != nil {
			return err
		}
		return task(i*step, min(rows, (i+1)*step))
	})
}
