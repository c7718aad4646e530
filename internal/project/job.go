package project

import (
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/simd"
)

// A Job is a Projection with an activation and the way to run it.
type Job[T simd.Float] struct {
	*Projection
	Act     *simd.Activation[T]
	Then    func(T) T // if set, applied to each output
	NoBias  bool
	BLAS    bool // even where there is a fused tile
	Workers int

	phases []T // if set, in place of the bias; not for the packed multiply
}

// OutputDim is the number of outputs for each row.
func (job *Job[T]) OutputDim() int { return job.Out * job.Act.Op.Width() }

func (job *Job[T]) forms() *forms[T] { return formsOf[T](job.Projection) }
func (job *Job[T]) fused() bool      { return simd.Available() && !job.BLAS }

func (job *Job[T]) packed() *simd.Packed[T] {
	if job.NoBias {
		return job.forms().packed()[1]
	}
	return job.forms().packed()[0]
}

// bias returns nil for none.
func (job *Job[T]) bias() []T {
	if job.phases != nil || job.NoBias {
		return job.phases
	}
	return job.forms().bias()
}

// activate finishes the sums of the columns from j, for one row of output that starts there.
func (job *Job[T]) activate(row, sums, gain []T, j int) {
	bias := job.bias()
	if bias != nil {
		bias = bias[j:]
	}
	job.Act.Apply(row, sums, gain, bias)
}

// then applies job.Then to a block whose first column has the given number.
func (job *Job[T]) then(dst simd.Matrix[T], first int) error {
	if job.Then == nil {
		return nil
	}
	for i := range dst.Rows {
		row := dst.Row(i)
		for j := range row {
			row[j] = job.Then(row[j])
			if v := float64(row[j]); !errs.Finite(v) {
				return &errs.CellError{Name: "the activation", Row: i, Col: first + j, Value: v}
			}
		}
	}
	return nil
}

// Row transforms one row. Neither slice escapes, and nothing is allocated but a nil dst.
func (job *Job[T]) Row(dst, x []T) ([]T, error) {
	dst, err := matrix.Row(dst, x, job.In, job.OutputDim())
	if err != nil {
		return nil, err
	}
	in, out := matrix.Shaped(1, len(x), x), matrix.Shaped(1, len(dst), dst)
	if err := checkBlock(job.forms().guard(), in); err != nil {
		return nil, err
	}
	switch {
	case job.Structured != nil:
		s := job.borrow()
		job.structuredBlock(out, in, 0, job.Out, s)
		job.release(s)
	case job.fused():
		job.packed().Mul(out, in, 0, job.Out, job.Act)
	default:
		job.blasRow(dst, x)
	}
	if err := job.then(out, 0); err != nil {
		return nil, err
	}
	return dst, nil
}

// block checks a block of rows, and transforms it by rows [j0, j1) of W into their columns of dst.
func (job *Job[T]) block(dst, x simd.Matrix[T], j0, j1 int, s *scratch[T]) error {
	if err := checkBlock(job.forms().guard(), x); err != nil {
		return err
	}
	width := job.Act.Op.Width()
	return job.features(dst.Slice(0, dst.Rows, j0*width, j1*width), x, j0, j1, s)
}

// features fills dst with the outputs of rows [j0, j1) of W, for an x that has been checked.
func (job *Job[T]) features(dst, x simd.Matrix[T], j0, j1 int, s *scratch[T]) error {
	switch {
	case job.Structured != nil:
		job.structuredBlock(dst, x, j0, j1, s)
	case job.fused():
		columns := job.packed().Columns(j0, j1)
		columns.Mul(dst, x, 0, j1-j0, job.Act)
	default:
		job.blasBlock(dst, x, j0, j1, s)
	}
	return job.then(dst, j0)
}

// A plan cuts a job into tasks.
type plan struct {
	rows    int     // in a task
	granule int     // a task's columns are a multiple of this
	cost    float64 // multiply-adds for one sum
}

// activationCost is roughly the multiply-adds of a cosine and its store.
const activationCost = 12

func (job *Job[T]) plan() plan {
	cost := float64(job.In + activationCost)
	switch {
	case job.Structured != nil:
		return plan{24, job.Structured.chunk(), 100}
	case !job.fused():
		return plan{blasRows, blasCols, 8 * cost}
	case job.In > 128: // more rows pay for each pass of W through the cache
		return plan{336, simd.Align, cost}
	}
	return plan{96, simd.Align, cost}
}

// run fills dst by tasks. Columns are split too when the rows alone would not
// keep the workers evenly busy. No cut changes any bits.
func (job *Job[T]) run(dst simd.Matrix[T], p plan, task func(out simd.Matrix[T], i0, i1, j0, j1 int) error) error {
	workers := parallel.ForWork(job.Workers, float64(dst.Rows)*float64(job.Out)*p.cost)
	rowBlocks, cols := parallel.Blocks(dst.Rows, p.rows), job.Out
	if workers > 1 {
		parts := parallel.Blocks(16*workers, rowBlocks)
		cols = parallel.Blocks(parallel.Blocks(job.Out, p.granule), parts) * p.granule
	}
	colBlocks := parallel.Blocks(job.Out, cols)
	return parallel.For(workers, rowBlocks*colBlocks, func(t int) error {
		i0, j0 := t/colBlocks*p.rows, t%colBlocks*cols
		i1 := min(i0+p.rows, dst.Rows)
		return errs.Shift(task(dst.Slice(i0, i1, 0, dst.Cols), i0, i1, j0, min(j0+cols, job.Out)), i0)
	})
}

// into returns the job for a whole output, which streams if that is large.
func (job *Job[T]) into(dst simd.Matrix[T]) *Job[T] {
	const beyondCaches = 32 << 20 // bytes
	if float64(dst.Rows)*float64(dst.Cols)*float64(elementBytes[T]()) < beyondCaches {
		return job
	}
	streaming, act := *job, *job.Act
	act.Stream, streaming.Act = true, &act
	return &streaming
}

// Matrix transforms x into dst, whose shapes the caller has checked.
func (job *Job[T]) Matrix(dst, x simd.Matrix[T]) error {
	job = job.into(dst)
	return job.run(dst, job.plan(), func(out simd.Matrix[T], i0, i1, j0, j1 int) error {
		s := job.borrow()
		defer job.release(s)
		return job.block(out, x.Slice(i0, i1, 0, x.Cols), j0, j1, s)
	})
}

// Transform checks x and dst, and transforms the one into the other.
func Transform(job *Job[float64], dst *mat.Dense, x mat.Matrix) (*mat.Dense, error) {
	src, err := matrix.Open("x", x, job.In)
	if err != nil {
		return nil, err
	}
	if dst, err = matrix.Output(dst, src.Rows, job.OutputDim(), src.Region()); err != nil {
		return nil, err
	}
	if err := Fill(job, matrix.Of(dst), src); err != nil {
		return nil, err
	}
	return dst, nil
}

// Fill transforms src into dst, whose shapes the caller has checked.
func Fill(job *Job[float64], dst matrix.View, src *matrix.Source) error {
	if src.IsSparse() && job.Structured == nil {
		return fillSparse(job, dst, src)
	}
	job = job.into(dst)
	p := job.plan()
	if !src.InPlace() {
		p.rows = src.BlockRows(p.rows)
	}
	return job.run(dst, p, func(out matrix.View, i0, i1, j0, j1 int) error {
		s := job.borrow()
		defer job.release(s)
		x, err := src.Block(i0, i1, &s.block)
		if err != nil {
			return err
		}
		return job.block(out, x, j0, j1, s)
	})
}

func (job *Job[T]) borrow() *scratch[T]   { return job.forms().scratch.Get().(*scratch[T]) }
func (job *Job[T]) release(s *scratch[T]) { job.forms().scratch.Put(s) }
