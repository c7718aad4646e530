package solve

import (
	"cmp"
	"errors"
	"math"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/holdout"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/random"
)

const (
	// looseTolerance adds 0.16% to the objective.
	looseTolerance = 0.04
	// ridgeSearchTolerance moves a held-out loss by far less than the step between two alphas does.
	ridgeSearchTolerance = 1e-2
)

// ridgeGoal has the tolerance given, or for 0 the default. That is tight where digits are cheap,
// and otherwise need only be well below the error that the coefficients have from sampling.
func ridgeGoal(f *design.Features, outputs int, tolerance float64) goal {
	const medium = 1 << 26 // elements, of which a pass takes tens of milliseconds
	switch {
	case tolerance > 0:
		return goal{tolerance: tolerance}
	case isSmall(f, 1):
		return goal{tolerance: 1e-8}
	case elementsOf(f) <= medium || shapeOf(f, outputs).plan(firstEffort).method == bySketch:
		return goal{tolerance: 1e-3, scaled: !f.Map.Sparse}
	}
	return goal{tolerance: looseTolerance, scaled: !f.Map.Sparse}
}

// RidgeIterative solves by preconditioned conjugate gradients, at the one alpha given or at the best
// on held-out units. For that, d has all the rows of the units' table. It holds nothing of size n x F, beyond a budget of kept
// features, and no matrix larger than the preconditioner's. A tolerance of 0 picks a default.
func RidgeIterative(r job.Run, d design.Data, units *holdout.Units, given []float64, tolerance float64) (Solution, error) {
	if len(given) > 0 && given[0] == 0 {
		return Solution{}, errs.Parameter("iterative ridge need not converge at alpha = 0; use a positive alpha, or SolverDirect")
	}
	if err := d.CheckParameters(d.Targets.Cols); err != nil {
		return Solution{}, err
	}
	var folds *holdout.Folds
	if len(given) != 1 {
		folds = units.Split(ridgePlan, random.Seeded(0)).Merged()
		d.Features = holdout.Features(d.Features, folds.Cases)
	}
	targets, err := readTargets(r, d)
	if err != nil {
		return Solution{}, err
	}
	g := ridgeGoal(d.Features, d.Targets.Cols, tolerance)
	s := &conjugateGradients{centredTargets: targets, precisions: newPrecisions(d.Features, d.Targets.Cols, design.Budget), criterion: math.Inf(1)}
	parameters := d.NewParameters(d.Targets.Cols)
	if folds == nil {
		g.alpha = given[0]
		s.prepare(r, d.Targets.Cols, g)
	} else if g.alpha, err = s.search(r, units, folds, parameters, given, max(g.tolerance, ridgeSearchTolerance)); err != nil {
		return Solution{}, err
	}
	solution, err := s.fit(r, parameters, g, maxRidgeSteps)
	if errors.Is(err, errNotConverged) && tolerance == 0 { // rounding can put a default tolerance out of reach
		solution, err = s.fit(r.Quiet(), parameters, goal{alpha: g.alpha, tolerance: looseTolerance}, maxRidgeSteps)
	}
	solution.Search.Criterion = s.criterion
	return solution, err
}

// prepare settles the first effort, and whether to keep the features, by a forecast. It returns that, and the trace
// of ZᵀZ over alpha. That is +Inf for sparse features, and for bad rows, which a later pass will name.
func (s *conjugateGradients) prepare(r job.Run, outputs int, g goal) (forecast, float64) {
	f := s.precisions.choose(g.alpha, g.tolerance)
	if f.Map.Sparse {
		return forecast{}, math.Inf(1)
	}
	trace, err := f.RoughTrace(r)
	if err != nil {
		return forecast{}, math.Inf(1)
	}
	expected := shapeOf(f, outputs).quickest(g.tolerance, trace/g.alpha)
	s.effort = expected.effort
	if !expected.keeps {
		s.precisions.budget = 0
	}
	return expected, trace / g.alpha
}

// fit solves from some parameters, in at most so many steps.
func (s *conjugateGradients) fit(r job.Run, parameters matrix.View, g goal, steps int) (Solution, error) {
	progress := &job.Convergence{Run: r, Stage: "solve"}
	err := s.precisions.attempt(r, g.alpha, g.tolerance, func(f *design.Features) error {
		s.Features = f
		// A search's preconditioner may lack some rows, but serves if it is the best and was costly.
		if p := s.preconditioner; p == nil || !p.best || p.cost < firstEffort {
			if err := s.precondition(r, cmp.Or(s.effort, firstEffort), g.alpha); err != nil {
				return err
			}
		}
		s.stepsLeft = steps
		if err := s.solve(progress, parameters, g); err != nil || !f.IsSingle() {
			return err
		}
		// Only float64 says that it has converged. That takes a pass or two, which do not repay keeping it.
		s.Features = s.precisions.exact
		check := g
		check.isCheck = true
		return s.solve(progress, parameters, check)
	})
	if err == nil || errors.Is(err, errNotConverged) {
		err = cmp.Or(progress.Finish(), err)
	}
	if err != nil {
		return Solution{}, err
	}
	return s.solution(s.Features, parameters, g.alpha)
}
