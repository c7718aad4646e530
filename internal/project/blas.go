package project

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/simd"
)

// The BLAS back end multiplies tiles of this size, and activates each while it
// is in cache. They are fixed, so that the worker count changes no bits.
const (
	blasRows = 192
	blasCols = 768
)

func (job *Job[T]) blasBlock(dst, x simd.Matrix[T], j0, j1 int, s *scratch[T]) {
	w := job.forms().columns()
	for j := j0; j < j1; j += blasCols {
		end := min(j+blasCols, j1)
		sums := matrix.Reuse(&s.sums, x.Rows, end-j)
		linalg.MulBLAS(sums, 1, x, w.Slice(0, w.Rows, j, end), 0)
		for i := range x.Rows {
			job.activate(dst.Row(i)[(j-j0)*job.Act.Op.Width():], sums.Row(i), nil, j)
		}
	}
}

// blasRow copies x, because whatever is passed to a BLAS escapes to the heap.
func (job *Job[T]) blasRow(dst, x []T) {
	s := job.borrow()
	defer job.release(s)
	w := job.forms().columns()
	in, sums := matrix.Reuse(&s.in, 1, job.In).Data, matrix.Reuse(&s.sums, 1, job.Out).Data
	copy(in, x)
	switch data := any(w.Data).(type) {
	case []float64:
		blas64.Implementation().Dgemv(blas.Trans, w.Rows, w.Cols, 1, data, w.Stride, any(in).([]float64), 1, 0, any(sums).([]float64), 1)
	case []float32:
		blas32.Implementation().Sgemv(blas.Trans, w.Rows, w.Cols, 1, data, w.Stride, any(in).([]float32), 1, 0, any(sums).([]float32), 1)
	}
	job.activate(dst, sums, nil, 0)
}
