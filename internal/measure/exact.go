package measure

import (
	"context"
	"sync"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/simd"
	"github.com/rff/rff/internal/spectral"
)

// An Exact is a valid kernel at one width, ready to be evaluated on many pairs.
type Exact struct {
	// Concurrent is false for a user's code, which may be called from only one goroutine at a time.
	Concurrent bool

	eval func(x, y []float64) float64
	tree *term // nil if eval has to take each pair
}

// Past these sizes Eval takes each pair. The first keeps the padding of a few fixed
// rows to whole tiles under 8 MiB, and the second a composite's terms under 32 MiB.
const (
	maxVectorDim  = 1 << 14
	maxTermValues = 1 << 22
)

// NewExact validates k for rows of dim columns.
func NewExact(k spectral.Evaluator, dim int) (*Exact, error) {
	if err := errs.NotNil("the kernel", k); err != nil {
		return nil, err
	}
	if kernel, ok := k.(spectral.Kernel); ok {
		l, err := spectral.LawOf(kernel, dim)
		if err != nil {
			return nil, err
		}
		e := &Exact{Concurrent: spectral.BuiltIn(l), eval: l.Eval}
		if room := maxTermValues; e.Concurrent && dim <= maxVectorDim {
			e.tree = newTerm(l, &room)
		}
		return e, nil
	}
	if v, ok := k.(interface{ Validate(dim int) error }); ok {
		if err := spectral.UserError(v.Validate(dim)); err != nil {
			return nil, err
		}
	}
	return &Exact{eval: k.Eval}, nil
}

// A Prepared is a kernel with its second rows fixed, such as landmarks.
type Prepared struct {
	*Exact
	y      matrix.View
	first  int // the number of y's first row, for errors
	points simd.Points
	tame   bool // no scale and no value of y is past tameBound
}

// tameBound is a size of scales and values up to which no step can give NaN.
const tameBound = 1e100

// Against fixes the finite rows y, and keeps them.
func (e *Exact) Against(y matrix.View) *Prepared {
	p := &Prepared{Exact: e}
	p.reset(y, 0)
	return p
}

func (p *Prepared) reset(y matrix.View, first int) {
	if p.y, p.first = y, first; p.tree != nil {
		p.points.Reset(y)
		p.tame = p.tree.tame && tame(y)
	}
}

func tame(x matrix.View) bool {
	for i := range x.Rows {
		if !simd.Within(x.Row(i), tameBound) {
			return false
		}
	}
	return true
}

type scratch struct {
	row    []float64   // sines, or a copy of x, as whatever is passed to Eval escapes to the heap
	levels [][]float64 // a tile for each level of a composite
}

var scratchPool = sync.Pool{New: func() any { return new(scratch) }}

// Fill sets dst[i][j] to k(x_i, y_j), whose bits depend on those two rows alone. x must be
// finite, and a value that is not is ErrNonFinite. dst may have fewer columns than y has
// rows. Fill runs on the calling goroutine, and allocates nothing once warm.
func (p *Prepared) Fill(dst, x matrix.View) error { return p.fill(context.Background(), dst, x, 0) }

// A tile of a kernel matrix takes all its steps while it is in cache.
const tileRows, tileCols = 12, 1024

// fill is Fill for an x whose first row has the given number.
func (p *Prepared) fill(ctx context.Context, dst, x matrix.View, first int) error {
	s := scratchPool.Get().(*scratch)
	defer scratchPool.Put(s)
	if p.tree == nil {
		return p.evalEach(ctx, dst, x, first, s)
	}
	cols := min(tileCols, p.points.BlockLen())
	for j := 0; j < dst.Cols; j += cols {
		for i := 0; i < x.Rows; i += tileRows {
			end := min(i+tileRows, x.Rows)
			p.tree.fill(dst.Slice(i, end, j, min(j+cols, dst.Cols)), x.Slice(i, end, 0, x.Cols), p, j, s, 0)
		}
	}
	if p.tame && tame(x) {
		return nil
	}
	return p.evalEach(ctx, dst, x, first, s)
}

// evalEach calls Eval for each pair, but for those to which vector code gave a finite value.
// That leaves it the difference that overflows in a column which the kernel ignores.
func (p *Prepared) evalEach(ctx context.Context, dst, x matrix.View, first int, s *scratch) error {
	for i := range x.Rows {
		s.row = append(s.row[:0], x.Row(i)...)
		out := dst.Row(i)
		for j := range out {
			if p.tree != nil && errs.Finite(out[j]) {
				continue
			}
			if !p.Concurrent && ctx.Err() != nil { // one Eval of a user's may be slow
				return ctx.Err()
			}
			if out[j] = p.eval(s.row, p.y.Row(j)); !errs.Finite(out[j]) {
				return errs.NonFinite("the kernel of rows %d and %d is %g", first+i, p.first+j, out[j])
			}
		}
	}
	return nil
}

// fillInParallel is fill on several goroutines, if that is allowed and worth it.
// With lower it may skip what lies above the diagonal.
func (p *Prepared) fillInParallel(ctx context.Context, dst, x matrix.View, first int, lower bool) error {
	workers, rows, cost := 1, 1, 8*float64(x.Cols+16) // of a pair, in multiply-adds
	if p.tree != nil {
		if cost = p.tree.cost; cost*float64(dst.Cols) < 1<<25 { // or a task would delay cancellation
			rows = 4 * tileRows
		}
	}
	if p.Concurrent {
		workers = parallel.ForWork(0, cost*float64(dst.Rows)*float64(dst.Cols))
	}
	return parallel.For(workers, parallel.Blocks(x.Rows, rows), func(task int) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		i0, i1, cols := task*rows, min((task+1)*rows, x.Rows), dst.Cols
		if lower {
			cols = i1
		}
		return p.fill(ctx, dst.Slice(i0, i1, 0, cols), x.Slice(i0, i1, 0, x.Cols), first+i0)
	})
}
