package ridge

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/random"
)

// looseTolerance adds 0.16% to the objective.
const looseTolerance = 0.04

// defaultTolerance is tight where passes are cheap. On many rows it need only be
// well below the error that the coefficients have from sampling.
func defaultTolerance(f *design.Features) float64 {
	size := float64(f.Rows) * float64(f.Cols)
	if f.Map.Sparse {
		size = float64(f.Rows) * 1024
	}
	switch {
	case size <= 1<<22:
		return 1e-8
	case size <= 1<<26:
		return 1e-3
	}
	return looseTolerance
}

// Iterative solves by preconditioned conjugate gradients, at the one alpha given or at
// the best on held-out rows. It holds nothing of size n x F, beyond a budget of kept
// features, and no matrix larger than the preconditioner's. A tolerance of 0 picks a default.
func Iterative(r job.Run, d design.Data, given []float64, tolerance float64) (Solution, error) {
	if len(given) > 0 && given[0] == 0 {
		return Solution{}, errs.Parameter("iterative ridge need not converge at alpha = 0; use a positive alpha, or SolverDirect")
	}
	if err := d.CheckParameters(d.Targets.Cols); err != nil {
		return Solution{}, err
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
	parameters, solution := d.NewParameters(d.Targets.Cols), Solution{}
	if len(given) == 1 {
		solution.Alpha = given[0]
	} else if solution.Alpha, err = s.search(r, parameters, given, max(tolerance, 1e-2), d.Targets.IsLabels); err != nil {
		return Solution{}, err
	}
	if s.Features = d.Features; s.preconditioner == nil || !s.preconditioner.Best || s.preconditioner.Cost < firstEffort {
		err = s.precondition(r, max(firstEffort, s.effort), solution.Alpha)
	}
	progress := &job.Convergence{Run: r, Stage: "solve"}
	if err == nil {
		err = s.solve(progress, parameters, solution.Alpha, tolerance)
	}
	if errors.Is(err, errNotConverged) && acceptable > tolerance { // rounding can put a default tolerance out of reach
		err = s.solve(progress, parameters, solution.Alpha, acceptable)
	}
	if err != nil {
		return Solution{}, err
	}
	solution.Coef, solution.Intercepts = d.Split(parameters)
	if floats.Add(solution.Intercepts, targets.mean); !solution.finite() {
		return Solution{}, errSingular(solution.Alpha)
	}
	return solution, nil
}

// holdOut returns the weights of the rows to fit, and of a random fifth, at most 10,000, to judge by.
func holdOut(f *design.Features) (training, heldOut []float64) {
	training, heldOut = make([]float64, f.Rows), make([]float64, f.Rows)
	for i := range training {
		training[i] = f.Weight(i)
	}
	for _, i := range random.Prefix(random.Seeded(0), f.Rows, min(10000, max(1, f.Rows/5))) {
		training[i], heldOut[i] = 0, training[i]
	}
	return training, heldOut
}

// search follows the solutions from large alphas to small, each starting from the
// last, and leaves parameters at the best on the held-out rows.
func (s *conjugateGradients) search(r job.Run, parameters matrix.View, given []float64, tolerance float64, isLabels bool) (float64, error) {
	_, squares, err := s.ColumnMoments(r)
	if err != nil {
		return 0, err
	}
	trace := floats.Sum(squares)
	alphas := Candidates(given, trace)
	if len(alphas) == 1 {
		return alphas[0], nil
	}
	if len(given) == 0 {
		alphas = LogSpaced(trace, 10*AlphaFloor*trace, 1)
	}
	training, heldOut := holdOut(s.Features)
	s.Features = s.Reweighted(training)
	if err := s.precondition(r, firstEffort, 0); err != nil {
		return 0, err
	}
	curve, current := newCurve(alphas, s.variances, isLabels), matrix.Clone(parameters)
	var criteria []float64
	forSmall := AlphaForSmall(squares)
	for a, alpha := range alphas {
		if err := r.Report("choose alpha", a, len(alphas)); err != nil {
			return 0, err
		}
		err := s.solve(&job.Convergence{Run: r.Quiet()}, current, alpha, tolerance)
		if errors.Is(err, errNotConverged) && a > 0 {
			break // smaller alphas are harder still
		}
		if err == nil {
			err = s.heldOutLosses(r, curve.Losses.Row(a), current, heldOut)
		}
		if err != nil {
			return 0, err
		}
		if criteria = append(criteria, curve.Criterion(a)); floats.MinIdx(criteria) == a {
			copy(parameters.Data, current.Data)
		}
		if len(given) == 0 && pastMinimum(criteria, alpha <= forSmall) {
			break
		}
	}
	best := floats.MinIdx(criteria)
	alpha := alphas[best]
	if len(given) == 0 && best > 0 && best+1 < len(criteria) { // the vertex of a parabola through three decades
		above, below := criteria[best-1]-criteria[best], criteria[best+1]-criteria[best]
		if decades := (below - above) / (2 * (above + below)); errs.Finite(decades) {
			alpha *= math.Pow(10, decades)
		}
	}
	return alpha, r.Report("choose alpha", len(alphas), len(alphas))
}

// pastMinimum reports whether logarithms of losses, a decade of alpha apart, have stopped
// falling. While they have not yet begun to, it waits longer, and until all features
// count, for a clear rise.
func pastMinimum(criteria []float64, allCount bool) bool {
	const gain, learned, clearRise, patience = 0.003, 0.03, 0.4, 6
	last := len(criteria) - 1
	if last == 0 || criteria[last] < slices.Min(criteria[:last])-gain {
		return false
	}
	if !allCount && criteria[last] < slices.Min(criteria)+clearRise {
		return false
	}
	return slices.Min(criteria) < criteria[0]-learned || last >= patience
}

// heldOutLosses sets losses to each target's weighted sum of squared errors, over the total weight.
func (s *conjugateGradients) heldOutLosses(r job.Run, losses []float64, parameters matrix.View, weights []float64) error {
	sums := matrix.New(design.MaxParts, len(losses))
	err := s.Pass(r, matrix.View{}, parameters, func(part, first int, scores matrix.View) {
		for i := range scores.Rows {
			for t, score := range scores.Row(i) {
				miss := s.y.Row(first + i)[t] - score
				sums.Row(part)[t] += weights[first+i] * miss * miss
			}
		}
	})
	floats.ScaleTo(losses, 1/floats.Sum(weights), sumRows(sums))
	return err
}
