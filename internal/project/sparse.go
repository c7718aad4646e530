package project

import (
	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/simd"
)

// sparseRows is the rows in a task. Where W is past the caches, more of them share
// each line that is fetched.
func sparseRows(job *Job[float64], rows int) int {
	if job.In < 4096 {
		return 256
	}
	return min(1024, max(256, parallel.Blocks(rows, parallel.Workers(job.Workers))))
}

// fillSparse adds up one column of W for each nonzero of x.
func fillSparse(job *Job[float64], dst matrix.View, src *matrix.Source) error {
	src, err := src.StagedIn(dst)
	if err != nil {
		return err
	}
	const cost = 400 // the nonzeros of a row are not known yet
	return job.run(dst, plan{sparseRows(job, dst.Rows), job.Out, cost}, func(out matrix.View, i0, i1, _, _ int) error {
		s := job.borrow()
		defer job.release(s)
		if err := src.SparseBlock(i0, i1, &s.sparse); err != nil {
			return err
		}
		return sparseBlock(job, out, &s.sparse, s)
	})
}

// FromSparse transforms rows that are sorted and without repeats into dst, whose shape
// the caller has checked. It runs on the calling goroutine, and allocates nothing.
func FromSparse(job *Job[float64], dst matrix.View, x *matrix.Sparse) error {
	s := job.borrow()
	defer job.release(s)
	return sparseBlock(job, dst, x, s)
}

func sparseBlock(job *Job[float64], dst matrix.View, x *matrix.Sparse, s *scratch[float64]) error {
	for i := range dst.Rows {
		if err := job.f64.guard().checkEntries(i, x.Row(i)); err != nil {
			return err
		}
	}
	switch {
	case job.Structured != nil:
		row := matrix.Reuse(&s.block, 1, job.In)
		for i := range dst.Rows {
			x.Scatter(row.Data, i)
			job.structuredBlock(dst.Slice(i, i+1, 0, dst.Cols), row, 0, job.Out, s)
		}
	case job.fused():
		simd.MulSparse(job.packed(), dst, x.Row, job.Act)
	default:
		w, sums := job.f64.columns(), matrix.Reuse(&s.sums, 1, job.Out).Data
		for i := range dst.Rows {
			clear(sums)
			for _, e := range x.Row(i) {
				floats.AddScaled(sums, e.Value, w.Row(e.Col))
			}
			job.activate(dst.Row(i), sums, nil, 0)
		}
	}
	return job.then(dst, 0)
}
