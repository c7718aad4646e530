package ridge

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/precond"
)

const (
	maxSteps = 3000
	// firstEffort is the passes that the first preconditioner is worth. Once a solve has
	// taken stepsPerEffort times as many, it makes one of four times the effort.
	firstEffort, stepsPerEffort = 4, 10
	// Under this tolerance the recurrence's residual may have drifted from the true one, which is checked.
	driftTolerance = 1e-6
	// objectiveFloor, times a target's sum of squares, is the least objective that an error is measured against.
	objectiveFloor = 1e-6
)

var errNotConverged = errors.New("iterative ridge did not converge")

// conjugateGradients solves the normal equations of all targets side by side, with one
// pass over the features for each step.
type conjugateGradients struct {
	*design.Features // with the weights to fit by
	centredTargets
	preconditioner *precond.Preconditioner
	effort         float64
}

// residual sets dst to the negative half gradient, [Z 1]ᵀW(y - fitted) - alpha coef, and
// returns each target's objective.
func (s *conjugateGradients) residual(r job.Run, dst, parameters matrix.View, alpha float64) ([]float64, error) {
	at, squares := parameters, matrix.New(design.MaxParts, dst.Rows)
	if floats.Norm(parameters.Data, math.Inf(1)) == 0 {
		at = matrix.View{}
	}
	err := s.Pass(r, dst, at, func(part, first int, scores matrix.View) {
		for i := range scores.Rows {
			if at.Rows == 0 {
				clear(scores.Row(i))
			}
			for t, y := range s.y.Row(first + i) {
				miss := y - scores.Row(i)[t]
				scores.Row(i)[t] = s.Weight(first+i) * miss
				squares.Row(part)[t] += s.Weight(first+i) * miss * miss
			}
		}
	})
	s.penalise(dst, -alpha, parameters)
	objectives := sumRows(squares)
	for t := range objectives {
		coef := parameters.Row(t)[:s.Cols]
		objectives[t] += alpha * floats.Dot(coef, coef)
	}
	return objectives, err
}

func sumRows(v matrix.View) []float64 {
	sums := make([]float64, v.Cols)
	for i := range v.Rows {
		floats.Add(sums, v.Row(i))
	}
	return sums
}

// product sets dst to the normal equations' matrix times v.
func (s *conjugateGradients) product(r job.Run, dst, v matrix.View, alpha float64) error {
	err := s.Pass(r, dst, v, func(_, first int, scores matrix.View) {
		for i := 0; s.Weights != nil && i < scores.Rows; i++ {
			floats.Scale(s.Weights[first+i], scores.Row(i))
		}
	})
	s.penalise(dst, alpha, v)
	return err
}

func (s *conjugateGradients) penalise(dst matrix.View, alpha float64, v matrix.View) {
	for t := range dst.Rows {
		floats.AddScaled(dst.Row(t)[:s.Cols], alpha, v.Row(t)[:s.Cols])
	}
}

func (s *conjugateGradients) precondition(r job.Run, effort, leastAlpha float64) (err error) {
	s.preconditioner = nil // so that its memory can be collected
	s.effort = effort
	s.preconditioner, err = precond.New(r, s.Features, effort, leastAlpha)
	return err
}

// solve moves parameters to the solution at alpha, until every target's objective is
// within a share tolerance² of its minimum.
func (s *conjugateGradients) solve(progress *job.Convergence, parameters matrix.View, alpha, tolerance float64) error {
	if err := s.preconditioner.SetAlpha(alpha); err != nil {
		return err
	}
	exact := s.Features
	defer func() { s.Features = exact }()
	if tolerance >= 1e-2 {
		s.Features = exact.InFloat32(alpha)
	}
	left := maxSteps
	for checks := 0; checks < 4 && left > 0; {
		limit := left
		if !s.preconditioner.Best {
			limit = min(left, int(stepsPerEffort*s.effort))
		}
		steps, converged, err := s.iterate(progress, parameters, alpha, tolerance, limit, checks > 0)
		switch left -= steps; {
		case err != nil:
			return err
		case converged && (steps == 0 || tolerance >= driftTolerance):
			return progress.Finish()
		case converged:
			checks++
		case steps < limit: // rounding has broken the recurrence
			left = 0
		case left > 0:
			if err := s.precondition(progress.Run, 4*s.effort, alpha); err != nil {
				return err
			}
			if err := s.preconditioner.SetAlpha(alpha); err != nil {
				return err
			}
		}
	}
	return errs.Parameter("%w to a Tolerance of %g at alpha = %g; use a larger alpha or Tolerance, or SolverDirect", errNotConverged, tolerance, alpha)
}

// iterate takes up to limit steps from the true residual. With check it takes none if that is small.
//
// The squared error in the norm of the system is what the steps to come will take off the
// objective. As Hestenes and Stiefel (1952) proposed, the last few steps' gains stand for it.
func (s *conjugateGradients) iterate(progress *job.Convergence, parameters matrix.View, alpha, tolerance float64, limit int, check bool) (steps int, converged bool, err error) {
	r, targets := progress.Run, parameters.Rows
	residual, direction, work := s.NewParameters(targets), s.NewParameters(targets), s.NewParameters(targets)
	objectives, err := s.residual(r, residual, parameters, alpha)
	if err != nil {
		return 0, false, err
	}
	norms, gains, total := make([]float64, targets), make([][]float64, targets), s.TotalWeight()
	for ; ; steps++ {
		copy(work.Data, residual.Data)
		if err := s.preconditioner.Solve(work); err != nil {
			return steps, false, err
		}
		var worst float64 // the largest relative error
		for t := range targets {
			norm := floats.Dot(residual.Row(t), work.Row(t))
			if math.IsNaN(norm) {
				return steps, false, nil
			}
			if !(norm > 1e-200*total*s.variances[t]) { // solved, or lost in rounding
				clear(direction.Row(t))
				norms[t] = 0
				continue
			}
			if norms[t] > 0 {
				floats.AddScaled(work.Row(t), norm/norms[t], direction.Row(t))
			}
			copy(direction.Row(t), work.Row(t))
			norms[t] = norm
			recent := floats.Sum(gains[t][max(0, len(gains[t])-1-steps/6):])
			if !check { // the true residual has a floor of rounding, and the recurrence's has none
				recent = max(recent, norm*s.preconditioner.Inflation)
			}
			worst = max(worst, math.Sqrt(max(norm, recent)/max(objectives[t], objectiveFloor*total*s.variances[t])))
		}
		if converged = worst <= tolerance && (steps > 0 || check || slices.Max(norms) == 0); converged || steps == limit {
			return steps, converged, nil
		}
		if err := progress.Step(worst, tolerance); err != nil {
			return steps, false, err
		}
		if err := s.product(r, work, direction, alpha); err != nil {
			return steps, false, err
		}
		for t, norm := range norms {
			if norm == 0 {
				continue
			}
			length := norm / floats.Dot(direction.Row(t), work.Row(t))
			if !(length > 0 && errs.Finite(length)) {
				return steps, false, nil
			}
			floats.AddScaled(parameters.Row(t), length, direction.Row(t))
			floats.AddScaled(residual.Row(t), -length, work.Row(t))
			objectives[t] -= length * norm
			gains[t] = append(gains[t], length*norm)
		}
	}
}
