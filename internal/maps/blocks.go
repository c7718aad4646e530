package maps

import (
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
)

// Blocks is a map that transforms a few rows at a time, on the calling goroutine. Its methods
// are given the right shapes, check the values, and are safe for concurrent use.
type Blocks interface {
	InputDim() int
	OutputDim() int
	// RowCost is roughly that of one row, in multiply-adds.
	RowCost() float64
	Dense(dst, x matrix.View) error
	// Sparse is given rows that are sorted and without repeats.
	Sparse(dst matrix.View, x *matrix.Sparse) error
}

// blockRows are enough for each to share a pass over a map's weights, and few enough to share out.
const blockRows = 96

type blockScratch struct {
	dense  []float64
	sparse matrix.Sparse
}

var blockPool = sync.Pool{New: func() any { return new(blockScratch) }}

// TransformBlocks is the Transform of such a map: it checks x and dst, and shares the rows among the workers.
func TransformBlocks(m Blocks, workers int, dst *mat.Dense, x mat.Matrix) (*mat.Dense, error) {
	src, err := matrix.Open("x", x, m.InputDim())
	if err != nil {
		return nil, err
	}
	dst, err = matrix.Output(dst, src.Rows, m.OutputDim(), src.Region())
	if err != nil {
		return nil, err
	}
	step := blockRows
	if !src.IsSparse() {
		step = src.BlockRows(step)
	}
	out := matrix.Of(dst)
	workers = parallel.ForWork(workers, float64(src.Rows)*m.RowCost())
	err = parallel.For(workers, parallel.Blocks(src.Rows, step), func(task int) error {
		lo := task * step
		hi := min(lo+step, src.Rows)
		return errs.Shift(transformBlock(m, out.Slice(lo, hi, 0, out.Cols), src, lo), lo)
	})
	if err != nil {
		return nil, err
	}
	return dst, nil
}

func transformBlock(m Blocks, dst matrix.View, src *matrix.Source, first int) error {
	s := blockPool.Get().(*blockScratch)
	defer blockPool.Put(s)
	if src.IsSparse() {
		if err := src.SparseBlock(first, first+dst.Rows, &s.sparse); err != nil {
			return err
		}
		return m.Sparse(dst, &s.sparse)
	}
	x, err := src.Block(first, first+dst.Rows, &s.dense)
	if err != nil {
		return err
	}
	return m.Dense(dst, x)
}
