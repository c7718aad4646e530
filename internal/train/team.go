package train

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// A team runs the phases of gradient steps. These last some tens of microseconds, which is
// what it takes to wake a thread, so its workers spin for a while before they sleep.
type team struct {
	workers  int
	current  atomic.Pointer[phase] // nil once stopped
	started  atomic.Int64          // phases so far
	sleepers atomic.Int32
	wake     *sync.Cond
	done     sync.WaitGroup
}

// A phase is some tasks that may run in any order. It is made once, and run at every step.
type phase struct {
	task func(i int)
	open []atomic.Bool // tasks that nobody has taken
	left atomic.Int32  // tasks that have not ended
}

func newPhase(tasks int, task func(i int)) *phase {
	return &phase{task: task, open: make([]atomic.Bool, tasks)}
}

// newTeam starts workers-1 goroutines, which stop ends.
func newTeam(workers int) *team {
	t := &team{workers: min(workers, runtime.GOMAXPROCS(0)), wake: sync.NewCond(new(sync.Mutex))}
	for w := 1; w < t.workers; w++ {
		t.done.Add(1)
		go func() {
			defer t.done.Done()
			for seen := int64(0); ; {
				t.await(func() bool { return t.started.Load() != seen })
				seen = t.started.Load()
				p := t.current.Load()
				if p == nil {
					return
				}
				t.work(p, w)
			}
		}()
	}
	return t
}

func (t *team) stop() {
	t.start(nil)
	t.done.Wait()
}

// run returns when all of p's tasks have ended.
func (t *team) run(p *phase) {
	if t.workers == 1 || len(p.open) < 2 {
		for i := range p.open {
			p.task(i)
		}
		return
	}
	p.left.Store(int32(len(p.open)))
	for i := range p.open {
		p.open[i].Store(true)
	}
	t.start(p)
	t.work(p, 0)
	t.await(func() bool { return p.left.Load() == 0 })
}

func (t *team) start(p *phase) {
	t.current.Store(p)
	t.started.Add(1)
	t.signal()
}

// work takes the worker's own share first, whose data is still in its cache
// from the last step, and then what the others have not reached.
func (t *team) work(p *phase, worker int) {
	n := len(p.open)
	take := func(i int) {
		if p.open[i].Load() && p.open[i].Swap(false) {
			p.task(i)
			if p.left.Add(-1) == 0 {
				t.signal()
			}
		}
	}
	first, end := worker*n/t.workers, (worker+1)*n/t.workers
	for i := first; i < end; i++ {
		take(i)
	}
	for k := 1; k <= n-(end-first); k++ {
		take((first - k + n) % n)
	}
}

func (t *team) await(ready func() bool) {
	const spins = 1 << 16 // about 100 µs
	for range spins {
		if ready() {
			return
		}
	}
	t.wake.L.Lock()
	defer t.wake.L.Unlock()
	t.sleepers.Add(1)
	for !ready() {
		t.wake.Wait()
	}
	t.sleepers.Add(-1)
}

func (t *team) signal() {
	if t.sleepers.Load() > 0 {
		t.wake.L.Lock()
		defer t.wake.L.Unlock()
		t.wake.Broadcast()
	}
}
