package mmd

import (
	"errors"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
)

const (
	// The origin is the mean of originRows rows: near enough to all, and next to no work.
	originRows = 12
	// A batch of groups is one matrix product. It has batchGroups of them, or batchValues features.
	batchGroups = 256
	batchValues = 1 << 22
	// The features of stepRows rows are computed at once, and summed while they are in cache.
	stepRows = 96
	// featureCost is about the operations behind one feature, for the choice of workers.
	featureCost = 32
	// sumRounding bounds the relative error of a feature, and of a long sum of them.
	sumRounding = 1e-12
)

// A pass streams the rows once, for all that the statistics of some splits need. Its
// sums have a column for each split's smaller sample, and a last one for all rows.
type pass struct {
	run     job.Run
	groups  grouping
	splits  *splits
	sums    matrix.View // of z, F rows
	squares []float64   // of |z|²
	// origin is subtracted from dense features. That changes no statistic, and keeps
	// their digits where the features are far from 0.
	origin []float64

	sumsBuf, groupsBuf, memberBuf []float64
}

var passPool = sync.Pool{New: func() any { return new(pass) }}

// release hands the memory on to the next pass.
func (w *pass) release() {
	*w = pass{sumsBuf: w.sumsBuf, groupsBuf: w.groupsBuf, memberBuf: w.memberBuf}
	passPool.Put(w)
}

func (w *pass) sum(p pair, s *splits) error {
	columns := len(s.wanted) + 1
	w.splits = s
	w.origin = nil
	w.squares = make([]float64, columns)
	w.sums = matrix.Reuse(&w.sumsBuf, p.x.Cols, columns)
	clear(w.sums.Data)
	p = w.groups.reorder(p)
	add := w.addSparse
	if !p.x.Map.Sparse {
		if err := w.setOrigin(p.x); err != nil {
			return err
		}
		add = w.addDense
	}
	if err := add(p.x, true); err != nil {
		return err
	}
	return rename(add(p.y, false), "y")
}

// setOrigin takes the mean of a few rows.
func (w *pass) setOrigin(f *design.Features) error {
	z := matrix.Reuse(&w.groupsBuf, min(f.Rows, originRows, design.BlockRows(f.Cols)), f.Cols)
	if err := f.Fill(z, 0); err != nil {
		return err
	}
	w.origin = make([]float64, f.Cols)
	for i := range z.Rows {
		floats.AddScaled(w.origin, 1/float64(z.Rows), z.Row(i))
	}
	return nil
}

// addDense adds up each group's features, and multiplies a batch of those sums by the
// matrix that says which splits put which groups in the smaller sample.
func (w *pass) addDense(f *design.Features, inX bool) error {
	size := w.groups.size
	workers := 1
	if f.Map.Concurrent {
		serial := *f
		serial.Map = f.Map.WithWorkers(1)
		f = &serial
		workers = parallel.ForWork(w.run.Workers, featureCost*float64(f.Rows)*float64(f.Cols))
	}
	groups := parallel.Blocks(f.Rows, size)
	batch := min(batchGroups, max(1, batchValues/f.Cols))
	step := min(stepRows, design.BlockRows(f.Cols))
	perTask := max(1, step/size)
	norms := make([]float64, batch)
	for first := 0; first < groups; first += batch {
		z := matrix.Reuse(&w.groupsBuf, min(batch, groups-first), f.Cols)
		err := parallel.For(workers, parallel.Blocks(z.Rows, perTask), func(task int) error {
			lo, hi := task*perTask, min((task+1)*perTask, z.Rows)
			return w.sumGroups(z.Slice(lo, hi, 0, z.Cols), norms[lo:hi], f, (first+lo)*size, step)
		})
		if err != nil {
			return err
		}
		member := matrix.Reuse(&w.memberBuf, z.Rows, w.sums.Cols)
		for g := range z.Rows {
			w.splits.next(member.Row(g), inX, f.Rows-(first+g)*size >= size)
			floats.AddScaled(w.squares, norms[g], member.Row(g))
		}
		w.run.MulAdd(w.sums, 1, linalg.T(z), linalg.N(member))
	}
	return w.run.Ctx.Err()
}

var blockPool = sync.Pool{New: func() any { return new([]float64) }}

// sumGroups sets the sums of z and of |z|² for the groups that start at row first.
func (w *pass) sumGroups(sums matrix.View, norms []float64, f *design.Features, first, step int) error {
	buf := blockPool.Get().(*[]float64)
	defer blockPool.Put(buf)
	clear(sums.Data)
	clear(norms)
	rows := min(f.Rows-first, sums.Rows*w.groups.size)
	for done := 0; done < rows; done += step {
		if err := w.run.Ctx.Err(); err != nil {
			return err
		}
		z := matrix.Reuse(buf, min(step, rows-done), f.Cols)
		if err := f.Fill(z, first+done); err != nil {
			return err
		}
		for i := range z.Rows {
			row := z.Row(i)
			g := (done + i) / w.groups.size
			floats.Sub(row, w.origin)
			floats.Add(sums.Row(g), row)
			norms[g] += floats.Dot(row, row)
		}
	}
	return w.run.Ctx.Err()
}

func (w *pass) addSparse(f *design.Features, inX bool) error {
	member := make([]float64, w.sums.Cols)
	var entries []matrix.Entry
	return f.EachInput(func(i int, x []float64) (err error) {
		entries, err = f.Map.SparseRow(entries[:0], x)
		if err != nil {
			return errs.Shift(err, f.InputRow(i))
		}
		if i%w.groups.size == 0 {
			w.splits.next(member, inX, f.Rows-i >= w.groups.size)
		}
		var norm float64
		for _, e := range entries {
			floats.AddScaled(w.sums.Row(e.Col), e.Value, member)
			norm += e.Value * e.Value
		}
		floats.AddScaled(w.squares, norm, member)
		return w.run.Ctx.Err()
	})
}

// statistics sets the value of each split, and returns a bound on their rounding. With
// sums S and T of z and |z|² over samples of n and m rows, the value is
//
//	(|Sx|² - Tx)/(n(n-1)) + (|Sy|² - Ty)/(m(m-1)) - 2 Sx·Sy/(nm)
func (w *pass) statistics(values []float64) (rounding float64) {
	last := len(values)
	n, m := float64(min(w.groups.n, w.groups.m)), float64(max(w.groups.n, w.groups.m))
	xx, yy, xy := 1/(n*(n-1)), 1/(m*(m-1)), 2/(n*m)
	for b := range values {
		values[b] = -xx*w.squares[b] - yy*(w.squares[last]-w.squares[b])
	}
	for j := range w.sums.Rows {
		row := w.sums.Row(j)
		for b, x := range row[:last] {
			y := row[last] - x
			values[b] += xx*x*x + yy*y*y - xy*x*y
		}
	}
	// The second term is for equal rows whose features differ in their last digits.
	return sumRounding*w.squares[last]/(n+m) + sumRounding*sumRounding*floats.Dot(w.origin, w.origin)
}

// rename restates an error about a cell of a map's input, which every map calls x.
func rename(err error, name string) error {
	var cell *errs.CellError
	if errors.As(err, &cell) && cell.Name == "x" {
		cell.Name = name
	}
	return err
}
