package learn_test

import (
	"runtime"
	"sync/atomic"
	"testing"

	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
)

// startsGoroutines watches f from another thread. It may miss a goroutine, but sees none that is not there.
func startsGoroutines(f func()) bool {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	var done atomic.Bool
	most := make(chan int)
	before := runtime.NumGoroutine() + 1
	go func() {
		seen := 0
		for !done.Load() {
			// NumGoroutine is quick, but can read high while the scheduler moves dead goroutines. A profile stops the world.
			if runtime.NumGoroutine() > max(seen, before) {
				exact, _ := runtime.GoroutineProfile(make([]runtime.StackRecord, 1))
				seen = max(seen, exact)
			}
			runtime.Gosched()
		}
		most <- seen
	}()
	f()
	done.Store(true)
	return <-most > before
}

func TestCallsWithoutWorkersFollowTheMap(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs enough work to share")
	}
	ctx, m := t.Context(), newMap(3, 256, 1).WithWorkers(1)
	x, y := oneTarget(1, 3000)
	a := accumulate(m, x, y)
	p := kit.Must(a.Posterior(ctx, known))
	classes := kit.Must(learn.NewClassAccumulator(m, []int{0, 1}))
	for name, call := range map[string]func() error{
		"Add":             func() error { return a.Add(ctx, x, y) },
		"Add, of labels":  func() error { return classes.Add(ctx, x, make([]int, 3000)) },
		"Posterior":       func() error { return kit.Err(a.Posterior(ctx, learn.PosteriorOptions{})) },
		"Variance":        func() error { return kit.Err(p.Variance(nil, x)) },
		"Predict":         func() error { return kit.Err(p.Mean().Predict(nil, x)) },
		"Predict, sparse": func() error { return kit.Err(p.Mean().Predict(nil, kit.Scattered{M: x})) },
		"WithFloat32":     func() error { return kit.Err(p.Mean().WithFloat32(x, 1)) },
	} {
		if startsGoroutines(func() { kit.Must(0, call()) }) {
			t.Errorf("%s started a goroutine", name)
		}
	}
}
