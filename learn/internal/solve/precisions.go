package solve

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
)

// singleTolerance is the least at which passes in float32 save time: the rest of the way is in float64.
const singleTolerance = 1e-4

// precisions are some features in float32 and in float64, of which one at a time is kept.
type precisions struct {
	exact, single *design.Features
	leastAlpha    float64 // for float32
	tiny          bool    // so that float32 would save nothing
	budget        int
	kept          *design.Features
}

func newPrecisions(f *design.Features, outputs, budget int) *precisions {
	return &precisions{exact: f, tiny: isTiny(f, outputs), budget: budget}
}

// choose returns the features in float32 if that is worth while for a tolerance, and safe at alpha.
func (p *precisions) choose(alpha, tolerance float64) *design.Features {
	if p.tiny || tolerance < singleTolerance || p.kept == p.exact {
		return p.exact
	}
	if p.single == nil {
		p.single, p.leastAlpha = p.exact.InFloat32()
	}
	if alpha >= p.leastAlpha {
		return p.single
	}
	return p.exact
}

// at returns the features that choose does, ready for passes.
func (p *precisions) at(r job.Run, alpha, tolerance float64) (*design.Features, error) {
	f := p.choose(alpha, tolerance)
	if f == p.kept {
		return f, nil
	}
	if p.kept != nil { // in float32, which is of no more use
		p.single, r = nil, again(r)
	}
	p.kept = f
	err := f.Keep(r, p.budget)
	if errors.Is(err, design.ErrRange) {
		return p.widen(r)
	}
	return f, err
}

// widen gives up float32, and returns the features in float64, ready for passes.
func (p *precisions) widen(r job.Run) (*design.Features, error) {
	return p.at(r, 0, 0)
}

// attempt does some work on the features that choose returns, and again in float64 if float32 has let it down.
func (p *precisions) attempt(r job.Run, alpha, tolerance float64, work func(*design.Features) error) error {
	f, err := p.at(r, alpha, tolerance)
	if err != nil {
		return err
	}
	err = work(f)
	if !f.IsSingle() || !errors.Is(err, design.ErrRange) && !errors.Is(err, stalled) {
		return err
	}
	if f, err = p.widen(r); err != nil {
		return err
	}
	return work(f)
}

// squares returns the diagonal of the centred ZᵀZ, from the features that a search will start on.
func (p *precisions) squares(r job.Run, tolerance float64) (squares []float64, err error) {
	err = p.attempt(r, math.MaxFloat64, tolerance, func(f *design.Features) error {
		_, squares, err = f.ColumnMoments(r)
		return err
	})
	if err != nil || !p.kept.IsSingle() || p.leastAlpha < tracesOf(floats.SumCompensated(squares), squares).forSmall() {
		return squares, err
	}
	// The smaller features may be all rounding.
	f, err := p.widen(r)
	if err == nil {
		_, squares, err = f.ColumnMoments(r)
	}
	return squares, err
}

// again is the run for work that starts over in float64.
func again(r job.Run) job.Run { return Renamed(r, " in float64") }

// Renamed gives the stages of a run names of their own, so that none is seen to go backwards.
func Renamed(r job.Run, suffix string) job.Run {
	if report := r.Progress; report != nil {
		r.Progress = func(stage string, done, total int) { report(stage+suffix, done, total) }
	}
	return r
}
