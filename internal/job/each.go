package job

import (
	"sync/atomic"

	"github.com/rff/rff/internal/parallel"
)

// Each runs n tasks of similar size side by side, such as folds or candidates. Each gets a quiet run with its share of
// the workers. Finished tasks are reported as a stage, on the calling goroutine, unless the stage is "".
func (r Run) Each(stage string, n int, task func(r Run, i int) error) error {
	if stage == "" {
		r = r.Quiet()
	}
	workers := parallel.Workers(r.Workers)
	var done atomic.Int64
	round := func(first, count int) error {
		return parallel.ForWorker(workers, count, func(worker, i int) error {
			own := r.Quiet()
			own.Workers = max(1, (workers+count-1-i)/count)
			if err := task(own, first+i); err != nil {
				return err
			}
			if finished := int(done.Add(1)); worker == 0 && finished < n {
				return r.Report(stage, finished, n)
			}
			return r.Ctx.Err()
		})
	}
	// The tasks of a last, short round share all the workers, so that none is idle.
	whole := n - n%workers
	if err := round(0, whole); err != nil {
		return err
	}
	if err := round(whole, n-whole); err != nil {
		return err
	}
	return r.Report(stage, n, n)
}
