// Package projection estimates the time of a call on more cores than the machine has. It runs
// every task of every parallel loop on one thread, and schedules their times on the workers that the loop asked for.
//
// On Linux it counts the thread's CPU time, so other programs on the machine hardly disturb it. It knows
// nothing of memory bandwidth or the collector, so it is optimistic where those bind.
package projection

import (
	"runtime"
	"slices"
	"time"

	"github.com/rff/rff/internal/parallel"
)

// These were fitted to the gains of nine fits, as measured on a Xeon of 16 cores.
const (
	// A loop wakes its workers one after another, and the last to finish wakes the caller.
	wakeWorker, wakeCaller = 20 * time.Microsecond, 50 * time.Microsecond
	// crowding is the share by which each other busy core slows a task, through the clock and the caches that they share.
	crowding = 0.02
)

// The workers of a parallel.Team are awake, and wait only for a cache line.
const reachWorker, reachCaller = 100 * time.Nanosecond, 500 * time.Nanosecond

// A delay is how long a loop takes to start each worker, and to end.
type delay struct{ worker, caller time.Duration }

// A Result is the times of a call.
type Result struct {
	Work      time.Duration // of all its tasks: the time on one core, plus that of any candidates that idle workers ran ahead
	Projected time.Duration
	Serial    time.Duration // the part of both that is outside every parallel loop
	Loops     int
}

// Gain is the projected speed over that of one core. For a search that runs ahead, as Train's does, it is too high: time one worker instead.
func (r Result) Gain() float64 { return r.Work.Seconds() / r.Projected.Seconds() }

// Run projects the time of a call on some cores. It sets GOMAXPROCS to that number, so the
// call should leave its workers at the default. Nothing else may use the library meanwhile.
func Run(cores int, call func()) Result {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
	s := &simulation{cores: cores}
	parallel.Simulate = s.after(delay{wakeWorker, wakeCaller})
	parallel.SimulatePhase = s.after(delay{reachWorker, reachCaller})
	defer func() { parallel.Simulate, parallel.SimulatePhase = nil, nil }()

	start := threadTime()
	call()
	work := threadTime() - start
	return Result{Work: work, Projected: work - s.saved, Serial: work - s.inLoops, Loops: s.loops}
}

type simulation struct {
	cores, loops, depth int
	saved               time.Duration // by all loops so far, over running their tasks in turn
	inLoops             time.Duration
}

// after returns the simulation of loops that have some delay.
func (s *simulation) after(d delay) func(int, int, func(worker, i int) error) error {
	return func(workers, n int, task func(worker, i int) error) error { return s.loop(d, workers, n, task) }
}

// loop gives each task, less what its own loops save, to the worker that is free soonest.
func (s *simulation) loop(d delay, workers, n int, task func(worker, i int) error) (err error) {
	free := make([]time.Duration, workers)
	for worker := range free {
		free[worker] = time.Duration(worker) * d.worker
	}
	savedBefore, start := s.saved, threadTime()
	s.depth++
	now := start
	var end time.Duration
	for i := 0; i < n && err == nil; i++ {
		worker := slices.Index(free, slices.Min(free))
		before := now - s.saved
		err = task(worker, i)
		now = threadTime()
		free[worker] += now - s.saved - before
		end = max(end, free[worker])
	}
	s.depth--
	work := now - start
	crowded := float64(work) * (1 + crowding*float64(s.cores-1)) / float64(s.cores)
	s.saved = savedBefore + work - max(end+d.caller, time.Duration(crowded))
	s.loops++
	if s.depth == 0 {
		s.inLoops += work
	}
	return err
}
