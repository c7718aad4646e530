package solve

import (
	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
)

// rowsPerTask is whole tiles of six, whose features stay in cache from one step to the next.
const rowsPerTask = 66

// eachTask shares n rows among the workers, given the multiply-adds of one.
func eachTask(r job.Run, n int, cost float64, task func(lo, hi int) error) error {
	workers := parallel.ForWork(r.Workers, cost*float64(n))
	return parallel.For(workers, parallel.Blocks(n, rowsPerTask), func(i int) error {
		if err := r.Ctx.Err(); err != nil {
			return err
		}
		return task(i*rowsPerTask, min((i+1)*rowsPerTask, n))
	})
}

// forTasks returns the run and the data for tasks that each compute the features of their own rows.
func forTasks(r job.Run, d design.Data) (job.Run, design.Data) {
	if !d.Map.Concurrent {
		r.Workers = 1
		return r, d
	}
	return r, design.Data{Features: d.Serial(), Targets: d.Targets}
}

// fillCentred sets block to the centred rows [z y] of d from first on.
func (p primal) fillCentred(r job.Run, d design.Data, block matrix.View, first int) error {
	const featureCost = 32 // in multiply-adds
	r, d = forTasks(r, d)
	return eachTask(r, block.Rows, featureCost*float64(block.Cols), func(lo, hi int) error {
		part := block.Slice(lo, hi, 0, block.Cols)
		if err := d.FillRows(part, first+lo); err != nil {
			return err
		}
		p.Centre(part)
		return nil
	})
}

// TestRows returns all rows, or a sample of about so many that misses no rare class, in order and with their weights in a loss.
func (d Data) TestRows(size int) (rows []int, weights []float64) { return d.testRows(size) }
