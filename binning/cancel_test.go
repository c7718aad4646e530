package binning_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rff/rff/binning"
	"github.com/rff/rff/internal/testkit"
)

// polled counts the calls of Err, and is cancelled after limit of them.
type polled struct {
	context.Context
	calls atomic.Int64
	limit int64
}

func (p *polled) Err() error {
	if p.calls.Add(1) > p.limit {
		return context.Canceled
	}
	return nil
}

func TestFitLooksAtItsContextAsOftenAsItsWorkAsks(t *testing.T) {
	const placementsPerLook, drawsPerLook = 1 << 20, 1 << 17 // each some milliseconds
	for _, c := range []struct{ rows, cols, grids int }{{200, 1024, 64}, {1000, 1024, 16}, {1, 1 << 16, 16}} {
		x := testkit.Normal(1, c.rows, c.cols)
		cfg := binning.Config{LengthScales: []float64{1}, NumGrids: c.grids}
		whole := &polled{Context: t.Context(), limit: 1 << 40}
		testkit.Must(binning.Fit(whole, cfg, x))
		looks := whole.calls.Load()
		if want := int64(c.rows*c.cols*c.grids/placementsPerLook + c.cols*c.grids/drawsPerLook); looks-int64(c.grids) < want {
			t.Errorf("%+v: %d looks at the context, want %d and one for each grid", c, looks, want)
		}
		for _, limit := range []int64{0, looks / 4, looks / 2, looks - 1} {
			ctx := &polled{Context: t.Context(), limit: limit}
			testkit.Is(t, testkit.Err(binning.Fit(ctx, cfg, x)), context.Canceled)
			if late := ctx.calls.Load() - limit; late > int64(c.grids) { // one for each worker
				t.Errorf("%+v: Fit went on for %d looks after it was cancelled", c, late)
			}
		}
	}
}

// BenchmarkCancelledFit gives Fit 100 ms of a job that takes seconds.
func BenchmarkCancelledFit(b *testing.B) {
	x := testkit.Normal(1, 1000, 1024)
	for b.Loop() {
		ctx, cancel := context.WithTimeout(b.Context(), 100*time.Millisecond)
		_, err := binning.Fit(ctx, binning.Config{LengthScales: []float64{1}, NumGrids: 1000}, x)
		cancel()
		testkit.Is(b, err, context.DeadlineExceeded)
	}
}
