package table

import (
	"context"

	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
)

const (
	// rowsPerCheck is the work between two looks at the context.
	rowsPerCheck = 256
	// A block of a dense table has blockCells, which fit in the L2 caches of a few cores.
	blockCells = 1 << 18
	// cellCost is the multiply-adds that take as long as reading a cell, or summing it up.
	cellCost = 32
)

// ReadColumns sets each row of dst to one of some columns, in the rows from first on.
func (r Rows) ReadColumns(ctx context.Context, workers int, dst matrix.View, columns []int, first int) error {
	workers = parallel.ForWork(workers, cellCost*float64(dst.Rows*dst.Cols))
	return parallel.For(workers, parallel.Blocks(dst.Cols, rowsPerCheck), func(task int) error {
		var reader Reader
		for i := task * rowsPerCheck; i < min(dst.Cols, (task+1)*rowsPerCheck); i++ {
			values, _, err := reader.Row(r.Source, r.Index(first+i))
			if err != nil {
				return err
			}
			for k, j := range columns {
				dst.Data[k*dst.Stride+i] = values[j]
			}
		}
		return ctx.Err()
	})
}

// A runVisitor takes the cells of column j in some consecutive rows, from first on.
type runVisitor func(j, first int, cells []float64) error

// eachRun visits all the cells that are not 0, and perhaps others. Those of a column come in
// order, so its sums do not depend on the workers, which take different columns.
func (r Rows) eachRun(ctx context.Context, workers int, visit runVisitor) error {
	if r.Source.IsSparse() {
		return r.eachEntry(ctx, visit)
	}
	const fewestRows, mostRows = 16, 1 << 14 // for a visit to be worth its call, and for narrow tables to take little memory
	columns := matrix.Indexes(r.Source.Cols)
	// An odd length spreads the columns over the sets of a cache.
	size := min(max(blockCells/len(columns), fewestRows), mostRows) | 1
	var buf []float64
	for first := 0; first < r.Len(); first += size {
		block := matrix.Reuse(&buf, len(columns), min(size, r.Len()-first))
		if err := r.ReadColumns(ctx, workers, block, columns, first); err != nil {
			return err
		}
		busy := parallel.ForWork(workers, cellCost*float64(block.Rows*block.Cols))
		if err := parallel.For(busy, block.Rows, func(j int) error { return visit(j, first, block.Row(j)) }); err != nil {
			return err
		}
	}
	return nil
}

// eachEntry is eachRun for a sparse table.
func (r Rows) eachEntry(ctx context.Context, visit runVisitor) error {
	var reader Reader
	for i := range r.Len() {
		if i%rowsPerCheck == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		values, listed, err := reader.Row(r.Source, r.Index(i))
		if err != nil {
			return err
		}
		for _, j := range listed {
			if err := visit(j, i, values[j:j+1]); err != nil {
				return err
			}
		}
	}
	return nil
}
