// Package design is the design matrix Z, the features of some weighted rows under
// any map. Z is never needed whole: it is read in blocks, multiplied from either
// side, or reduced to its Statistics. It may be dense or sparse, and kept or computed
// again each time; the solvers and the models see no difference.
package design

import (
	"errors"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/matrix"
)

// Features are those of some rows of an input. Their methods are as safe for
// concurrent use as the map is.
type Features struct {
	Rows, Cols int
	Weights    []float64 // of each row; nil is all ones
	// Origin, which Keep sets, is subtracted from every row, so that products keep
	// their digits where a feature is far from 0. nil is all zeros.
	Origin []float64

	Map   maps.Handle
	Input *matrix.Source

	index  []int // the row of Input behind each row; nil is all of them
	single bool  // the features are rounded to float32
	cache
}

// Open checks m, and that x is of its width and not empty. Workers from 1 up hold the map to that many.
func Open(m maps.Map, x mat.Matrix, workers int) (*Features, error) {
	if err := maps.Check(m); err != nil {
		return nil, err
	}
	src, err := matrix.Open("x", x, m.InputDim())
	if err != nil {
		return nil, err
	}
	h := maps.Of(m)
	if workers > 0 {
		h = h.WithWorkers(workers)
	}
	return &Features{Rows: src.Rows, Cols: m.OutputDim(), Map: h, Input: src}, nil
}

// InputRow returns the number that the caller knows row i by.
func (f *Features) InputRow(i int) int {
	if f.index == nil {
		return i
	}
	return f.index[i]
}

// renumber restates an error about a block that starts at row first for the caller's rows.
func (f *Features) renumber(err error, first int) error {
	if err == nil || f.index == nil {
		return errs.Shift(err, first)
	}
	var cell *errs.CellError
	if errors.As(err, &cell) && cell.Row >= 0 && first+cell.Row < f.Rows {
		cell.Row = f.index[first+cell.Row]
	}
	return err
}

// scratch is the memory of one goroutine's reading.
type scratch struct {
	input, row, features, scores []float64
	sparse, sparseRow, nonzeros  matrix.Sparse
	entries, shifted             []matrix.Entry
	compressed                   sparseBlock
	narrowInput                  []float32
	doubles                      denseScratch[float64]
	singles                      denseScratch[float32]
}

var scratchPool = sync.Pool{New: func() any { return new(scratch) }}

// denseInput returns the input of rows [i0, i1), unchecked and for reading only.
func (f *Features) denseInput(s *scratch, i0, i1 int) (matrix.View, error) {
	if f.index == nil {
		return f.Input.Block(i0, i1, &s.input)
	}
	x := matrix.Reuse(&s.input, i1-i0, f.Input.Cols)
	for k, i := range f.index[i0:i1] {
		row, err := f.Input.Block(i, i+1, &s.row)
		if err != nil {
			return x, err
		}
		copy(x.Row(k), row.Row(0))
	}
	return x, nil
}

// sparseInput is denseInput for a sparse input, which it leaves in s.sparse.
func (f *Features) sparseInput(s *scratch, i0, i1 int) error {
	if f.index == nil {
		return f.Input.SparseBlock(i0, i1, &s.sparse)
	}
	s.sparse.Reset(f.Input.Cols)
	for _, i := range f.index[i0:i1] {
		if err := f.Input.SparseBlock(i, i+1, &s.sparseRow); err != nil {
			return err
		}
		s.sparse.AppendRow(s.sparseRow.Row(0))
	}
	return nil
}

// EachInput visits the input of every row, dense and unchecked.
func (f *Features) EachInput(visit func(i int, x []float64) error) error {
	s := scratchPool.Get().(*scratch)
	defer scratchPool.Put(s)
	return f.eachInput(s, 0, f.Rows, visit)
}

func (f *Features) eachInput(s *scratch, i0, i1 int, visit func(i int, x []float64) error) error {
	step := f.Input.BlockRows(256)
	for ; i0 < i1; i0 += step {
		x, err := f.denseInput(s, i0, min(i0+step, i1))
		if err != nil {
			return err
		}
		for i := range x.Rows {
			if err := visit(i0+i, x.Row(i)); err != nil {
				return err
			}
		}
	}
	return nil
}

// Fill sets dst to the rows from first on. They are dense whatever the map.
func (f *Features) Fill(dst matrix.View, first int) error {
	s := scratchPool.Get().(*scratch)
	defer scratchPool.Put(s)
	switch {
	case first+dst.Rows <= f.kept.rows:
		for i := range dst.Rows {
			f.kept.copyRow(dst.Row(i), first+i)
		}
	case f.inParent != nil:
		for k, i := range f.inParent[first:][:dst.Rows] {
			f.parent.copyRow(dst.Row(k), i)
		}
	case f.single:
		z, err := f.computeBlock(s, first, first+dst.Rows)
		if err != nil {
			return err
		}
		for i := range dst.Rows {
			z.copyRow(dst.Row(i), i)
		}
	default:
		return f.compute(s, f.Map, dst, first)
	}
	return nil
}

// Serial returns the same features, with a map that starts no goroutines, for workers that each have rows of their own.
func (f *Features) Serial() *Features {
	g := *f
	g.Map = f.Map.WithWorkers(1)
	return &g
}

// compute is Fill from the map.
func (f *Features) compute(s *scratch, m maps.Handle, dst matrix.View, first int) error {
	step := dst.Rows
	if copied := f.index != nil || !f.Input.InPlace(); copied && !f.Input.IsSparse() {
		step = f.Input.BlockRows(step)
	}
	for i := 0; i < dst.Rows; i += step {
		if err := f.transform(s, m, dst.Slice(i, min(i+step, dst.Rows), 0, f.Cols), first+i); err != nil {
			return err
		}
	}
	if f.Origin != nil {
		for i := range dst.Rows {
			floats.Sub(dst.Row(i), f.Origin)
		}
	}
	return nil
}

func (f *Features) transform(s *scratch, m maps.Handle, z matrix.View, first int) error {
	if f.Input.IsSparse() {
		if err := f.sparseInput(s, first, first+z.Rows); err != nil {
			return err
		}
		return f.renumber(m.Transform(z, &s.sparse), first)
	}
	x, err := f.denseInput(s, first, first+z.Rows)
	if err != nil {
		return err
	}
	return f.renumber(m.Block(z, x), first)
}

// BlockRows is how many rows of the given width fill about 4 MiB.
func BlockRows(width int) int { return min(4096, max(1, (1<<19)/width)) }

// Each visits the rows in blocks of step, which visit may overwrite.
func (f *Features) Each(step int, visit func(first int, z matrix.View) error) error {
	s := scratchPool.Get().(*scratch)
	defer scratchPool.Put(s)
	for first := 0; first < f.Rows; first += step {
		z := matrix.Reuse(&s.features, min(step, f.Rows-first), f.Cols)
		if err := f.Fill(z, first); err != nil {
			return err
		}
		if err := visit(first, z); err != nil {
			return err
		}
	}
	return nil
}
