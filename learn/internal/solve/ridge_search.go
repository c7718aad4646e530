package solve

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/holdout"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
)

// ridgePlan is modest, as each further fold needs a preconditioner of its own at every alpha.
var ridgePlan = holdout.Plan{Units: 200, Losses: 50, FoldCases: 10000}

// A ridgeSearch fits all rows but a fold's, for each fold, and validates the fits on those.
type ridgeSearch struct {
	*conjugateGradients
	all       *design.Features
	folds     *holdout.Folds
	paths     []matrix.View // the parameters of each fold
	tolerance float64
}

// search follows the solutions from large alphas to small, each starting from the
// last, and leaves parameters at the best on the held-out rows.
func (s *conjugateGradients) search(r job.Run, units *holdout.Units, folds *holdout.Folds, parameters matrix.View, given []float64, tolerance float64) (float64, error) {
	squares, err := s.precisions.squares(r, tolerance)
	if err != nil {
		return 0, err
	}
	sizes := searchTraces(s.precisions.exact, squares)
	alphas := alphasAbove(sizes.floor(), given, sizes.whole)
	if len(alphas) == 1 {
		return alphas[0], nil
	}
	if len(given) == 0 {
		alphas = logSpaced(sizes.whole, 10*sizes.floor(), 1)
	}
	if folds.Count == 0 { // each class has one row
		return alphas[min(1, len(alphas)/2)], nil
	}
	search := ridgeSearch{conjugateGradients: s, folds: folds, tolerance: tolerance}
	for range folds.Count {
		search.paths = append(search.paths, matrix.Clone(parameters))
	}

	curve := newCurve(alphas, s.variances, s.source.Targets.IsLabels, units)
	var criteria []float64
	stuckAt := sizes.floor()
	for a, alpha := range alphas {
		if err := r.Report(chooseAlpha, a, len(alphas)); err != nil {
			return 0, err
		}
		err := s.precisions.attempt(r, alpha, tolerance, func(f *design.Features) error {
			search.all = f
			return search.crossValidate(r, curve, a)
		})
		if errors.Is(err, errNotConverged) && a > 0 {
			stuckAt = alpha
			break // smaller alphas are harder still
		}
		if err != nil {
			return 0, err
		}
		criteria = append(criteria, curve.Criterion(a))
		if floats.MinIdx(criteria) == a {
			copy(parameters.Data, search.paths[0].Data)
		}
		if len(given) == 0 && pastMinimum(criteria, alpha <= sizes.forSmall()) {
			break
		}
	}
	if err := sizes.checkSearch(s.precisions.exact, stuckAt, criteria); err != nil {
		return 0, err
	}
	s.criterion = slices.Min(criteria)
	alpha := alphas[floats.MinIdx(criteria)]
	if len(given) == 0 {
		alpha *= math.Pow(10, decadesToVertex(criteria))
	}
	return alpha, r.Report(chooseAlpha, len(alphas), len(alphas))
}

// crossValidate moves each fold's parameters to its solution at the a-th alpha, and adds the held-out rows to the curve.
func (s *ridgeSearch) crossValidate(r job.Run, curve Curve, a int) error {
	heldOut := s.folds.HeldOut()
	residuals := matrix.New(len(heldOut), len(s.mean))
	for fold, parameters := range s.paths {
		s.Features, s.stepsLeft = s.all.Reweighted(s.weightsWithout(fold)), maxRidgeSteps
		// Several folds take turns with the memory of one preconditioner.
		if s.preconditioner == nil || len(s.paths) > 1 {
			if err := s.precondition(r, max(firstEffort, s.effort), 0); err != nil {
				return err
			}
		}
		if err := s.solve(&job.Convergence{Run: r.Quiet()}, parameters, goal{alpha: curve.Alphas[a], tolerance: s.tolerance}); err != nil {
			return err
		}
		if err := s.setResiduals(r, residuals, heldOut, fold); err != nil {
			return err
		}
	}
	total := s.folds.HeldOutWeight()
	for k, i := range heldOut {
		curve.add(a, s.folds.Cases[i].TestWeight/total, residuals.Row(k), s.rows(i, 1).Data)
	}
	return nil
}

func (s *ridgeSearch) weightsWithout(fold int) []float64 {
	weights := make([]float64, s.all.Rows)
	for i, of := range s.folds.Of {
		if int(of) != fold {
			weights[i] = s.all.Weight(i)
		}
	}
	return weights
}

// setResiduals sets those of the held-out rows that are in a fold.
func (s *ridgeSearch) setResiduals(r job.Run, residuals matrix.View, heldOut []int, fold int) error {
	return s.Pass(r, matrix.View{}, s.paths[fold], func(_, first int, scores matrix.View) {
		k, _ := slices.BinarySearch(heldOut, first)
		for ; k < len(heldOut) && heldOut[k] < first+scores.Rows; k++ {
			if i := heldOut[k]; int(s.folds.Of[i]) == fold {
				floats.SubTo(residuals.Row(k), s.rows(i, 1).Data, scores.Row(i-first))
			}
		}
	})
}

// leastFall in the logarithm of a loss is worth another alpha.
const leastFall = 0.003

// pastMinimum reports whether logarithms of losses, a decade of alpha apart, have stopped
// falling. While they have not yet begun to, it waits longer, and until all features
// count, for a clear rise.
func pastMinimum(criteria []float64, allCount bool) bool {
	const rise = 0.4 // that is clear: half as much loss again
	last := len(criteria) - 1
	if last == 0 || criteria[last] < criteria[last-1]-leastFall {
		return false
	}
	if !allCount && criteria[last] < slices.Min(criteria)+rise {
		return false
	}
	return isPastPlateau(criteria, 1)
}

// isPastPlateau reports whether logarithms of losses have fallen below a constant's, or rose above it too long ago for that. The
// plateau itself may have any length, as a few wild rows can hold nearly all of the trace from which the alphas start.
func isPastPlateau(criteria []float64, perDecade int) bool {
	const (
		risen    = 0.1 // more than wild rows move the loss while the others are fitted by a constant
		patience = 3   // decades after a rise, for a fall to make up for the wild rows' losses
	)
	rise := slices.IndexFunc(criteria, func(c float64) bool { return c > criteria[0]+risen })
	return hasLearned(criteria) || rise >= 0 && len(criteria) > rise+patience*perDecade
}

// hasLearned reports whether logarithms of losses have fallen by enough to show that there is something to fit.
func hasLearned(criteria []float64) bool {
	const fall = 0.03
	return slices.Min(criteria) < criteria[0]-fall
}

// decadesToVertex returns how far above the best alpha the parabola through its criterion and its
// neighbours' has its minimum, or 0 if there is none.
func decadesToVertex(criteria []float64) float64 {
	best := floats.MinIdx(criteria)
	if best == 0 || best == len(criteria)-1 {
		return 0
	}
	above, below := criteria[best-1]-criteria[best], criteria[best+1]-criteria[best]
	if decades := (below - above) / (2 * (above + below)); errs.Finite(decades) {
		return decades
	}
	return 0
}
