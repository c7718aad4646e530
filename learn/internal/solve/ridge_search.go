package solve

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/random"
	"github.com/rff/rff/learn/internal/holdout"
)

// The iterative solver's search holds out a fifth of the rows, and less where that is more than
// enoughHeldOut and enoughEffective. It takes more fifths in turn to judge fewestEffective.
const enoughHeldOut, enoughEffective, fewestEffective = 10000, 1000, 20

// split cuts each class into parts, or for quantities the rare rows and the rest.
func (c centredTargets) split(d design.Data) (holdout.Folds, error) {
	var strata []int32
	if d.Targets.IsLabels {
		strata = c.classes()
	} else {
		rare, err := FindRare(d)
		if err != nil {
			return holdout.Folds{}, err
		}
		strata = rare
	}
	effective := effectiveRows(c.constantLosses(d))
	cuts := max(parts, min(d.Rows/enoughHeldOut, int(effective/enoughEffective)))
	return holdout.NewPopulation(d.Rows, strata, nil).Split(cuts, foldsFor(effective, fewestEffective), random.Seeded(0)), nil
}

// A ridgeSearch fits all rows but a fold's, for each fold, and judges the fits by those.
type ridgeSearch struct {
	*conjugateGradients
	all       *design.Features
	folds     holdout.Folds
	paths     []matrix.View // the parameters of each fold
	tolerance float64
}

// search follows the solutions from large alphas to small, each starting from the
// last, and leaves parameters at the best on the held-out rows.
func (s *conjugateGradients) search(r job.Run, d design.Data, parameters matrix.View, given []float64, tolerance float64) (float64, error) {
	_, squares, err := d.ColumnMoments(r)
	if err != nil {
		return 0, err
	}
	trace := floats.Sum(squares)
	alphas := CandidateAlphas(given, trace)
	if len(alphas) == 1 {
		return alphas[0], nil
	}
	if len(given) == 0 {
		alphas = logSpaced(trace, 10*AlphaFloor*trace, 1)
	}
	folds, err := s.split(d)
	if err != nil {
		return 0, err
	}
	if folds.Count == 0 { // each class has one row
		return alphas[min(1, len(alphas)/2)], nil
	}
	search := ridgeSearch{conjugateGradients: s, all: d.Features, folds: folds, tolerance: tolerance}
	for range folds.Count {
		search.paths = append(search.paths, matrix.Clone(parameters))
	}

	curve := newCurve(alphas, s.variances, d.Targets.IsLabels)
	forSmall := alphaForSmall(squares)
	var criteria []float64
	for a, alpha := range alphas {
		if err := r.Report(chooseAlpha, a, len(alphas)); err != nil {
			return 0, err
		}
		err := search.crossValidate(r, curve.Losses.Row(a), alpha)
		if errors.Is(err, errNotConverged) && a > 0 {
			break // smaller alphas are harder still
		}
		if err != nil {
			return 0, err
		}
		criteria = append(criteria, curve.Criterion(a))
		if floats.MinIdx(criteria) == a {
			copy(parameters.Data, search.paths[0].Data)
		}
		if len(given) == 0 && pastMinimum(criteria, alpha <= forSmall) {
			break
		}
	}
	alpha := alphas[floats.MinIdx(criteria)]
	if len(given) == 0 {
		alpha *= math.Pow(10, decadesToVertex(criteria))
	}
	return alpha, r.Report(chooseAlpha, len(alphas), len(alphas))
}

// crossValidate moves each fold's parameters to its solution at alpha, and sets losses to each
// target's weighted mean squared error on the held-out rows.
func (s *ridgeSearch) crossValidate(r job.Run, losses []float64, alpha float64) error {
	sums := matrix.New(design.MaxParts, len(losses))
	for fold, parameters := range s.paths {
		// Several folds take turns with the memory of one preconditioner.
		if s.preconditioner == nil || len(s.paths) > 1 {
			s.Features = s.all.Reweighted(s.weightsWithout(fold))
			if err := s.precondition(r, max(firstEffort, s.effort), 0); err != nil {
				return err
			}
		}
		if err := s.solve(&job.Convergence{Run: r.Quiet()}, parameters, alpha, s.tolerance); err != nil {
			return err
		}
		if err := s.addSquaredErrors(r, sums, fold); err != nil {
			return err
		}
	}
	var weight float64
	for _, i := range s.folds.HeldOut() {
		weight += s.all.Weight(i)
	}
	floats.ScaleTo(losses, 1/weight, sumRows(sums))
	return nil
}

func (s *ridgeSearch) weightsWithout(fold int) []float64 {
	weights := make([]float64, s.Rows)
	for i, of := range s.folds.Of {
		if int(of) != fold {
			weights[i] = s.all.Weight(i)
		}
	}
	return weights
}

// addSquaredErrors adds those of a fold's rows, weighted, to a row of sums for each part of a Pass.
func (s *ridgeSearch) addSquaredErrors(r job.Run, sums matrix.View, fold int) error {
	return s.Pass(r, matrix.View{}, s.paths[fold], func(part, first int, scores matrix.View) {
		for i := first; i < first+scores.Rows; i++ {
			if int(s.folds.Of[i]) != fold {
				continue
			}
			for t, score := range scores.Row(i - first) {
				residual := s.y.Row(i)[t] - score
				sums.Row(part)[t] += s.all.Weight(i) * residual * residual
			}
		}
	})
}

// pastMinimum reports whether logarithms of losses, a decade of alpha apart, have stopped
// falling. While they have not yet begun to, it waits longer, and until all features
// count, for a clear rise.
func pastMinimum(criteria []float64, allCount bool) bool {
	const (
		gain     = 0.003 // the least fall that is worth another decade
		learned  = 0.03  // a fall in all that shows that there is something to fit
		rise     = 0.4   // that is clear: half as much loss again
		patience = 6     // decades without anything learned
	)
	last := len(criteria) - 1
	if last == 0 || criteria[last] < slices.Min(criteria[:last])-gain {
		return false
	}
	if !allCount && criteria[last] < slices.Min(criteria)+rise {
		return false
	}
	return slices.Min(criteria) < criteria[0]-learned || last >= patience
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
