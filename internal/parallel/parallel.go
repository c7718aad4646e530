// Package parallel runs numbered tasks on a few goroutines.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Workers resolves a user's setting: below 1 means GOMAXPROCS.
func Workers(n int) int {
	if n < 1 {
		return runtime.GOMAXPROCS(0)
	}
	return n
}

// ForWork is Workers, lowered so that each worker has enough multiply-adds to
// pay for starting it.
func ForWork(n int, multiplyAdds float64) int {
	const perWorker = 1 << 20
	if multiplyAdds < 2*perWorker {
		return 1
	}
	return int(min(float64(Workers(n)), multiplyAdds/perWorker))
}

// Blocks is the number of blocks of a size that cover n.
func Blocks(n, size int) int { return (n + size - 1) / size }

// For runs task(0) to task(n-1) on the calling goroutine and up to workers-1
// others. Tasks start in order and none starts after one has failed, so the
// error returned, the lowest task's, does not depend on the workers. A panic
// in a task is raised again in the caller.
func For(workers, n int, task func(i int) error) error {
	return ForWorker(workers, n, func(_, i int) error { return task(i) })
}

// Simulate, if set, runs every loop that would have several workers. The benchmark of scaling
// sets it, to time the tasks one by one and schedule them on more cores than it has.
var Simulate func(workers, n int, task func(worker, i int) error) error

// ForWorker is For that tells each task its worker, from 0, which is the calling goroutine.
// Task 0 is always that one's. No result may depend on the number: it is for scratch memory, and for reports.
func ForWorker(workers, n int, task func(worker, i int) error) error {
	workers = min(workers, n)
	if workers <= 1 {
		for i := range n {
			if err := task(0, i); err != nil {
				return err
			}
		}
		return nil
	}
	if Simulate != nil {
		return Simulate(workers, n, task)
	}
	g := &group{n: int64(n), task: task}
	g.next.Store(1)
	g.wg.Add(workers)
	for worker := 1; worker < workers; worker++ {
		go g.work(worker)
	}
	g.work(0)
	g.wg.Wait()
	if g.panicked != nil {
		panic(g.panicked)
	}
	return g.err
}

// Each is For over blocks of [0, n), for tasks that cannot fail.
func Each(workers, n, size int, task func(lo, hi int)) {
	_ = ForWorker(workers, Blocks(n, size), func(_, i int) error {
		task(i*size, min(n, (i+1)*size))
		return nil
	})
}

type group struct {
	n    int64
	task func(worker, i int) error
	next atomic.Int64
	wg   sync.WaitGroup

	mu       sync.Mutex
	err      error
	errTask  int64
	panicked any
}

func (g *group) work(worker int) {
	defer g.wg.Done()
	defer func() {
		if p := recover(); p != nil {
			g.stop(func() { g.panicked = p })
		}
	}()
	i := int64(0)
	if worker > 0 {
		i = g.take()
	}
	for ; i < g.n; i = g.take() {
		if err := g.task(worker, int(i)); err != nil {
			g.stop(func() {
				if g.err == nil || i < g.errTask {
					g.err, g.errTask = err, i
				}
			})
		}
	}
}

// take returns the next task.
func (g *group) take() int64 { return g.next.Add(1) - 1 }

// stop lets no more tasks start, and records why.
func (g *group) stop(record func()) {
	g.next.Store(g.n)
	g.mu.Lock()
	defer g.mu.Unlock()
	record()
}
