package solve

import (
	"cmp"
	"errors"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/holdout"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/random"
)

// looseTolerance adds 0.16% to the objective.
const looseTolerance = 0.04

// defaultTolerance is tight where passes are cheap. On many rows it need only be
// well below the error that the coefficients have from sampling.
func defaultTolerance(f *design.Features) float64 {
	const (
		small, medium = 1 << 22, 1 << 26 // elements, of which a pass takes milliseconds, or tens of them
		sparseRow     = 1024             // elements that a sparse row costs as much as
	)
	size := float64(f.Rows) * float64(f.Cols)
	if f.Map.Sparse {
		size = float64(f.Rows) * sparseRow
	}
	switch {
	case size <= small:
		return 1e-8
	case size <= medium:
		return 1e-3
	}
	return looseTolerance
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
	targets, err := readTargets(d)
	if err != nil {
		return Solution{}, err
	}
	if err := d.Keep(r, design.Budget); err != nil {
		return Solution{}, err
	}
	acceptable := cmp.Or(tolerance, looseTolerance)
	tolerance = cmp.Or(tolerance, defaultTolerance(d.Features))
	s := &conjugateGradients{Features: d.Features, centredTargets: targets}
	parameters := d.NewParameters(d.Targets.Cols)
	var solution Solution
	if len(given) == 1 {
		solution.Alpha = given[0]
	} else {
		solution.Alpha, err = s.search(r, d, units, folds, parameters, given, max(tolerance, singleTolerance))
		if err != nil {
			return Solution{}, err
		}
	}
	s.Features = d.Features
	// The search's preconditioner lacks some rows, but serves if it is the best and was costly.
	if p := s.preconditioner; p == nil || !p.best || p.cost < firstEffort {
		if err := s.precondition(r, max(firstEffort, s.effort), solution.Alpha); err != nil {
			return Solution{}, err
		}
	}
	progress := &job.Convergence{Run: r, Stage: "solve"}
	err = s.solve(progress, parameters, solution.Alpha, tolerance)
	if errors.Is(err, errNotConverged) && acceptable > tolerance { // rounding can put a default tolerance out of reach
		err = s.solve(progress, parameters, solution.Alpha, acceptable)
	}
	if err != nil {
		return Solution{}, err
	}
	solution.Coef, solution.Intercepts = d.Split(parameters)
	floats.Add(solution.Intercepts, targets.mean)
	if !solution.finite() {
		return Solution{}, errSingular(solution.Alpha)
	}
	return solution, nil
}
