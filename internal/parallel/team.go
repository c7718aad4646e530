package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// A Team runs loops of some tens of microseconds, such as the phases of a gradient step. That is
// what it takes to wake a thread, so its workers spin for a while before they sleep.
type Team struct {
	workers  int
	current  atomic.Pointer[Phase] // nil once stopped
	started  atomic.Int64          // phases so far
	sleepers atomic.Int32
	wake     *sync.Cond
	done     sync.WaitGroup
	leader   waiter // of the goroutine that calls Run
}

// A Phase is some tasks that may run in any order, and must not panic. It is made once, and run many times.
type Phase struct {
	task func(worker, i int)
	open []atomic.Bool // tasks that nobody has taken
	left atomic.Int32  // tasks that have not ended
}

// NewPhase returns one whose tasks are told their worker, as those of ForWorker are.
func NewPhase(tasks int, task func(worker, i int)) *Phase {
	return &Phase{task: task, open: make([]atomic.Bool, tasks)}
}

// SimulatePhase is Simulate for the phases of a Team.
var SimulatePhase func(workers, n int, task func(worker, i int) error) error

// NewTeam starts up to workers-1 goroutines, which Stop ends.
func NewTeam(workers int) *Team {
	t := &Team{workers: workers, wake: sync.NewCond(new(sync.Mutex))}
	if SimulatePhase != nil {
		return t
	}
	// A worker without a core would spin in the time of one with work.
	t.workers = min(workers, runtime.GOMAXPROCS(0), runtime.NumCPU())
	for w := 1; w < t.workers; w++ {
		t.done.Add(1)
		go t.serve(w)
	}
	return t
}

// serve works on each phase that starts, until the team stops.
func (t *Team) serve(worker int) {
	defer t.done.Done()
	var w waiter
	var seen int64
	for {
		t.await(&w, func() bool { return t.started.Load() != seen })
		seen = t.started.Load()
		p := t.current.Load()
		if p == nil {
			return
		}
		t.work(p, worker)
	}
}

// Stop returns when the goroutines have ended.
func (t *Team) Stop() {
	t.start(nil)
	t.done.Wait()
}

// Run returns when all of p's tasks have ended.
func (t *Team) Run(p *Phase) {
	if t.workers == 1 || len(p.open) < 2 {
		for i := range p.open {
			p.task(0, i)
		}
		return
	}
	if SimulatePhase != nil {
		_ = SimulatePhase(min(t.workers, len(p.open)), len(p.open), func(worker, i int) error {
			p.task(worker, i)
			return nil
		})
		return
	}
	p.left.Store(int32(len(p.open)))
	for i := range p.open {
		p.open[i].Store(true)
	}
	t.start(p)
	t.work(p, 0)
	t.await(&t.leader, func() bool { return p.left.Load() == 0 })
}

func (t *Team) start(p *Phase) {
	t.current.Store(p)
	t.started.Add(1)
	t.signal()
}

// work takes the worker's own share first, whose data is still in its cache
// from the last step, and then what the others have not reached.
func (t *Team) work(p *Phase, worker int) {
	n := len(p.open)
	take := func(i int) {
		if p.open[i].Load() && p.open[i].Swap(false) {
			p.task(worker, i)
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

// A waiter learns whether spinning pays. It does not where the workers outnumber the free
// cores, since the one that is waited for is then often not running.
type waiter struct {
	misses int // waits in a row that ended in sleep
}

const (
	spins = 1 << 16 // about 100 µs
	// After mostMisses a waiter sleeps at once, but for one wait in every retryPeriod.
	mostMisses, retryPeriod = 2, 64
)

// spin reports whether ready came true while it spun.
func (w *waiter) spin(ready func() bool) bool {
	if w.misses < mostMisses || w.misses%retryPeriod == 0 {
		for range spins {
			if ready() {
				w.misses = 0
				return true
			}
		}
	}
	w.misses++
	return false
}

func (t *Team) await(w *waiter, ready func() bool) {
	if ready() || w.spin(ready) {
		return
	}
	t.wake.L.Lock()
	defer t.wake.L.Unlock()
	t.sleepers.Add(1)
	for !ready() {
		t.wake.Wait()
	}
	t.sleepers.Add(-1)
}

func (t *Team) signal() {
	if t.sleepers.Load() > 0 {
		t.wake.L.Lock()
		defer t.wake.L.Unlock()
		t.wake.Broadcast()
	}
}
