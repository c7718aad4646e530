package job

import (
	"errors"
	"testing"
)

func TestBesideSharesTheWorkersAndReportsFromOneTask(t *testing.T) {
	for _, c := range []struct {
		workers, ofSecond int
		want              [2]int
		wantReports       int
	}{{5, 2, [2]int{3, 2}, 1}, {5, 0, [2]int{5, 5}, 2}, {1, 1, [2]int{1, 1}, 2}} {
		r, reports := New(t.Context(), c.workers), 0
		r.Progress = func(string, int, int) { reports++ }
		var got [2]int
		task := func(i int) func(Run) error {
			return func(r Run) error {
				got[i] = r.Workers
				return r.Report("stage", 1, 1)
			}
		}
		if err := r.Beside(c.ofSecond, task(0), task(1)); err != nil || got != c.want || reports != c.wantReports {
			t.Errorf("%+v: got workers %v, %d reports and %v", c, got, reports, err)
		}

		first, second := errors.New("first"), errors.New("second")
		if err := r.Beside(c.ofSecond, func(Run) error { return first }, func(Run) error { return second }); !errors.Is(err, first) {
			t.Errorf("%+v: the error is %v", c, err)
		}
	}
}
