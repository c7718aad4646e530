package parallel

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
)

func TestEachCoversEveryIndexOnce(t *testing.T) {
	for _, workers := range []int{-1, 1, 3, 100} {
		for _, n := range []int{0, 1, 7, 8, 50} {
			visits := make([]int, n)
			Each(workers, n, 7, func(lo, hi int) {
				if lo%7 != 0 || hi != min(n, lo+7) {
					t.Errorf("%d workers cut %d at [%d, %d)", workers, n, lo, hi)
				}
				for i := lo; i < hi; i++ {
					visits[i]++
				}
			})
			if !slices.Equal(visits, slices.Repeat([]int{1}, n)) {
				t.Errorf("%d workers: visits are %v", workers, visits)
			}
		}
	}
}

func TestForUsesExactlyItsWorkers(t *testing.T) {
	const workers = 3
	var running atomic.Int64
	var together sync.WaitGroup
	together.Add(workers)
	_ = For(workers, 60, func(i int) error {
		if running.Add(1) > workers {
			t.Error("too many tasks run at once")
		}
		defer running.Add(-1)
		if i < workers { // these pass only if they all run at once
			together.Done()
			together.Wait()
		}
		runtime.Gosched()
		return nil
	})
}

func TestForReturnsTheLowestErrorEvenIfItComesLast(t *testing.T) {
	laterFailed := make(chan struct{})
	err := For(2, 1000, func(i int) error {
		switch i {
		case 0:
			<-laterFailed
			for range 100 {
				runtime.Gosched()
			}
		case 1:
			defer close(laterFailed)
		default:
			t.Errorf("task %d started after a failure", i)
		}
		return fmt.Errorf("task %d", i)
	})
	if err == nil || err.Error() != "task 0" {
		t.Errorf("got %v", err)
	}
}

func TestOneWorkerStopsAtAnError(t *testing.T) {
	failure, ran := errors.New("failure"), 0
	err := For(1, 10, func(i int) error {
		ran++
		if i == 3 {
			return failure
		}
		return nil
	})
	if !errors.Is(err, failure) || ran != 4 {
		t.Errorf("got %v after %d tasks", err, ran)
	}
}

func TestAPanicOnAnyWorkerReachesTheCaller(t *testing.T) {
	defer func() {
		if p := recover(); p != "in a task" {
			t.Errorf("recovered %v", p)
		}
	}()
	var together sync.WaitGroup
	together.Add(4)
	_ = For(4, 4, func(int) error {
		together.Done()
		together.Wait()
		panic("in a task")
	})
}

func TestSmallJobsGetFewWorkers(t *testing.T) {
	got := []int{ForWork(8, 0), ForWork(8, 1<<20), ForWork(8, 3<<20), ForWork(8, 1e30), ForWork(0, 1e30), Workers(-1)}
	if all := runtime.GOMAXPROCS(0); !slices.Equal(got, []int{1, 1, 3, 8, all, all}) {
		t.Errorf("got %v", got)
	}
}
