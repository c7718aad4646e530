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

// Beside runs two unlike tasks side by side. The first stays on the calling goroutine and makes the reports, and the
// second has so many of the workers. If either would have none, they take turns with them all.
func (r Run) Beside(ofSecond int, first, second func(r Run) error) error {
	workers := parallel.Workers(r.Workers)
	tasks, runs := []func(Run) error{first, second}, []Run{r, r}
	sideBySide := 1
	if 0 < ofSecond && ofSecond < workers {
		sideBySide = len(tasks)
		runs[0].Workers = workers - ofSecond
		runs[1] = r.Quiet()
		runs[1].Workers = ofSecond
	}
	return parallel.For(sideBySide, len(tasks), func(i int) error { return tasks[i](runs[i]) })
}
