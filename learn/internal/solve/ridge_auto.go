package solve

import (
	"errors"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
)

const (
	// A direct fit of under quickWork multiply-adds takes some tens of milliseconds.
	quickWork = 1 << 31
	// Up to exactOrder, leaving rows out exactly at every alpha is as quick as estimating that at a few.
	exactOrder = 512
	// Up to exactRows, the errors of estimated leverages would not average out.
	exactRows = 2048
)

// RidgeByCost solves for dense features by whichever method is the quickest, at the one alpha given or at the
// best by leave-one-out error. It is exact, or within a tolerance, for which 0 picks a default.
func RidgeByCost(r job.Run, d Data, given []float64, tolerance float64) (Solution, error) {
	g := ridgeGoal(d.Features, d.Targets.Cols, tolerance)
	switch {
	case len(given) == 1:
		g.alpha = given[0]
		return ridgeAt(r, d, g)
	case d.isDual() || d.Cols <= exactOrder || d.Rows <= exactRows || !d.canSample() || d.Targets.Cols > d.Cols:
		return RidgeDirect(r, d, given)
	}
	return searchByProbes(r, d, given, g)
}

// ridgeAt iterates if that should take less time than a direct solution, and turns to that once it has not.
func ridgeAt(r job.Run, d Data, g goal) (Solution, error) {
	s := &conjugateGradients{precisions: newPrecisions(d.Reweighted(d.Weights), d.Targets.Cols, design.Budget)} // of a copy, as they get an Origin
	if steps := s.affordableSteps(r, d.Targets.Cols, g); steps > 0 {
		var err error
		if s.centredTargets, err = readTargets(r, d.Data); err != nil {
			return Solution{}, err
		}
		solution, err := s.fit(r, d.NewParameters(d.Targets.Cols), g, steps)
		if !errors.Is(err, errNotConverged) {
			return solution, err
		}
		r = again(r)
	}
	return RidgeDirect(r, d, []float64{g.alpha})
}

// affordableSteps returns the steps of conjugate gradients to try, or 0 if the direct solver is the better choice.
func (s *conjugateGradients) affordableSteps(r job.Run, outputs int, g goal) int {
	const (
		margin = 0.9 // of the time allowed, that the expected steps may take
		// At an alpha that low precision cannot resolve, the fit is nearly exact and may need many more
		// steps. So a try may take only this share of the direct solver's time.
		cautiousShare = 0.25
	)
	f := s.precisions.exact
	allowed := shapeOf(f, outputs).directCost()
	if allowed*elementsOf(f) <= quickWork || f.CheckParameters(outputs) != nil {
		return 0
	}
	expected, stiffness := s.prepare(r, outputs, g)
	if !(stiffness < 1/AlphaFloor) {
		return 0
	}
	if stiffness > 1/design.RoughRounding {
		allowed *= cautiousShare
	}
	if expected.cost() > margin*allowed {
		return 0
	}
	return 1 + int(min((allowed-expected.fixed)/expected.step, maxRidgeSteps))
}
