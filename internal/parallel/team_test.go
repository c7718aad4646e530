package parallel

import (
	"sync/atomic"
	"testing"
)

func TestTeamRunsEveryTaskOnce(t *testing.T) {
	workers := NewTeam(4)
	defer workers.Stop()
	var counts [5]int // not atomic, so that the race detector checks the order of phases
	var total atomic.Int64
	a, b := NewPhase(5, func(_, i int) { counts[i]++ }), NewPhase(3, func(_, i int) { total.Add(int64(counts[4-i])) })
	const rounds = 200
	for range rounds {
		workers.Run(a)
		workers.Run(b)
	}
	if counts != [5]int{rounds, rounds, rounds, rounds, rounds} || total.Load() != 3*rounds*(rounds+1)/2 {
		t.Errorf("got %v and %d", counts, total.Load())
	}
}

func TestWaiterStopsSpinningWhereThatIsWasted(t *testing.T) {
	const waits = 4 * retryPeriod
	var w waiter
	checks := 0
	for range waits {
		w.spin(func() bool {
			checks++
			return false
		})
	}
	if checks > (mostMisses+waits/retryPeriod)*spins {
		t.Errorf("%d waits in vain spun %d times each", waits, checks/waits)
	}
	for !w.spin(func() bool { return true }) {
		if w.misses > waits+retryPeriod {
			t.Fatal("it never spins again")
		}
	}
}
