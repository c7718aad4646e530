// Package job carries what every long computation needs: its context, its
// workers, and where to report progress.
package job

import (
	"context"

	"github.com/rff/rff/internal/linalg"
)

// A Run is one computation.
type Run struct {
	linalg.Engine
	Progress func(stage string, done, total int) // may be nil
}

// New returns a run that reports nothing.
func New(ctx context.Context, workers int) Run {
	return Run{Engine: linalg.Engine{Ctx: ctx, Workers: workers}}
}

// Report passes on progress, and returns the context's error.
func (r Run) Report(stage string, done, total int) error {
	if r.Progress != nil && r.Ctx.Err() == nil {
		r.Progress(stage, done, total)
	}
	return r.Ctx.Err()
}

// Quiet is the run without its reports.
func (r Run) Quiet() Run {
	r.Progress = nil
	return r
}
