package solve

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
)

const (
	// maxRidgeSteps is far more than a solve needs at any alpha that rounding does not decide.
	maxRidgeSteps = 3000
	// A preconditioner is too weak once a solve has taken stepsPerEffort times the passes that it was allowed.
	stepsPerEffort = 10
	// Under driftTolerance the recurrence's residual may have drifted from the true one, which is
	// checked. After maxChecks restarts from the true one, the tolerance is out of rounding's reach.
	driftTolerance, maxChecks = 1e-6, 4
)

// conjugateGradients solves the normal equations of all targets side by side, with one
// pass over the features for each step.
type conjugateGradients struct {
	*design.Features // with the weights to fit by
	centredTargets
	precisions     *precisions // that the Features are one of
	preconditioner *preconditioner
	effort         float64
	stepsLeft      int     // for the solve that is under way
	criterion      float64 // the least that a search found
}

// residual sets dst to the negative half gradient, [Z 1]ᵀW(y - fitted) - alpha coef, and
// returns each target's objective.
func (s *conjugateGradients) residual(r job.Run, dst, parameters matrix.View, alpha float64) ([]float64, error) {
	squares := matrix.New(design.MaxParts, dst.Rows)
	at := parameters
	if floats.Norm(parameters.Data, math.Inf(1)) == 0 { // which saves a product
		at = matrix.View{}
	}
	err := s.Pass(r, dst, at, func(part, first int, scores matrix.View) {
		if at.Rows == 0 {
			clear(scores.Data)
		}
		y, sums := s.rows(first, scores.Rows), make([]float64, scores.Cols)
		for i := range scores.Rows {
			row, weight := scores.Row(i), s.Weight(first+i)
			for t, v := range y.Row(i) {
				e := v - row[t]
				row[t] = weight * e
				sums[t] += weight * e * e
			}
		}
		floats.Add(squares.Row(part), sums)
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
		if s.Weights == nil {
			return
		}
		for i := range scores.Rows {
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
	s.preconditioner, err = newPreconditioner(r, s.Features, shapeOf(s.Features, len(s.mean)).plan(effort), leastAlpha)
	return err
}

// solve moves parameters to the goal, within the steps that are left.
func (s *conjugateGradients) solve(progress *job.Convergence, parameters matrix.View, g goal) error {
	if err := s.preconditioner.setAlpha(progress.Run, g.alpha); err != nil {
		return err
	}
	end, err := s.restarted(progress, parameters, g)
	if err != nil {
		return err
	}
	if end != converged {
		return errs.Parameter("iterative ridge %w to a Tolerance of %g at alpha = %g, as %w; use a larger alpha or Tolerance, or SolverDirect",
			errNotConverged, g.tolerance, g.alpha, end)
	}
	return nil
}

// restarted iterates again whenever the preconditioner proves too weak, and to check a tight tolerance.
func (s *conjugateGradients) restarted(progress *job.Convergence, parameters matrix.View, g goal) (status, error) {
	for checks := 0; ; {
		most := s.stepsLeft
		if !s.preconditioner.best {
			most = min(most, int(stepsPerEffort*max(s.effort, firstEffort)))
		}
		steps, end, err := s.iterate(progress, parameters, g, most)
		if err != nil {
			return end, err
		}
		s.stepsLeft -= steps

		switch {
		case end == stalled:
			return stalled, nil
		case end == converged && (steps == 0 || g.tolerance >= driftTolerance):
			return converged, nil
		case end == converged:
			checks++
			if checks == maxChecks {
				return stalled, nil
			}
			g.isCheck = true
		case s.stepsLeft <= int(shapeOf(s.Features, parameters.Rows).plan(effortGrowth*s.effort).cost): // too few to pay for a better one
			return stepLimit, nil
		default:
			if err := s.precondition(progress.Run, effortGrowth*s.effort, g.alpha); err != nil {
				return end, err
			}
			if err := s.preconditioner.setAlpha(progress.Run, g.alpha); err != nil {
				return end, err
			}
			s.stepsLeft -= int(s.preconditioner.cost)
		}
	}
}

// iterate takes steps from the true residual, and says how many and why no more.
func (s *conjugateGradients) iterate(progress *job.Convergence, parameters matrix.View, g goal, most int) (int, status, error) {
	r, count := progress.Run, parameters.Rows
	residuals, directions, work := s.NewParameters(count), s.NewParameters(count), s.NewParameters(count)
	objectives, err := s.residual(r, residuals, parameters, g.alpha)
	if err != nil {
		return 0, running, err
	}
	targets := make([]recurrence, count)
	total := s.TotalWeight()
	for t := range targets {
		targets[t] = recurrence{
			parameters: parameters.Row(t), residual: residuals.Row(t), direction: directions.Row(t),
			squares: total * s.variances[t], objective: objectives[t],
		}
	}
	inflation, isWhole := s.preconditioner.inflation, s.preconditioner.approximation.describe().isWhole
	if g.isCheck { // the true residual has a floor of rounding, which inflation would keep over any tolerance
		inflation = 1
	}

	for steps := 0; ; steps++ {
		copy(work.Data, residuals.Data)
		if err := s.preconditioner.solve(r, work); err != nil {
			return steps, running, err
		}
		var worst float64
		for t := range targets {
			if !targets[t].turn(work.Row(t)) {
				return steps, stalled, nil
			}
			worst = max(worst, targets[t].relativeError(inflation, isWhole, g.scaled))
		}
		// Before the first step, the estimate has only the preconditioner's word to go by.
		trusted := steps > 0 || isWhole || g.isCheck || worst == 0
		if trusted && worst <= g.tolerance {
			return steps, converged, nil
		}
		if steps >= most {
			return steps, stepLimit, nil
		}
		if err := progress.Step(worst, g.tolerance); err != nil {
			return steps, running, err
		}
		if err := s.product(r, work, directions, g.alpha); err != nil {
			return steps, running, err
		}
		for t := range targets {
			if !targets[t].advance(work.Row(t)) {
				return steps, stalled, nil
			}
		}
	}
}
