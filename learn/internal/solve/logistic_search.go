package solve

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/random"
	"github.com/rff/rff/learn/internal/holdout"
)

const (
	// searchTolerance moves a held-out loss by far less than the step between two alphas does.
	searchTolerance = 1e-3

	// Under fewRowsForFolds, every part is held out in turn, which costs little. Past it,
	// as many are as it takes to judge judgedRows, counted by effectiveRows.
	fewRowsForFolds, judgedRows = 2000, 300

	// The search ends once its loss has been over its least for logisticPatience alphas: by the
	// factor clearRise, unless all features count.
	logisticPatience, clearRise = 3, 1.5
)

// split cuts each class into parts.
func (p LogisticProblem) split() holdout.Folds {
	folds := parts
	if len(p.Class) >= fewRowsForFolds {
		totals := p.classWeights()
		all := p.Features.TotalWeight()
		losses := make([]float64, len(p.Class))
		for i, class := range p.Class {
			losses[i] = p.Features.Weight(i) * (math.Log(all) - math.Log(totals[class]))
		}
		folds = foldsFor(effectiveRows(losses), judgedRows)
	}
	return holdout.NewPopulation(len(p.Class), p.Class, nil).Split(parts, folds, random.Seeded(0))
}

// candidates returns the alphas given, or else a wide range for the size of the features
// and their alphaForSmall.
func (p LogisticProblem) candidates(r job.Run) (alphas []float64, forSmall float64, err error) {
	const (
		// As shares of the trace. At the first, the model is all but constant; the second is near rounding.
		highest, lowest = 0.1, 1e-11
		belowSmall      = 1e-6   // of alphaForSmall: the range that the smaller features get
		constant        = 1e-250 // a trace under which those would underflow
	)
	if len(p.Alphas) > 0 {
		return p.Alphas, 0, nil
	}
	_, squares, err := p.Features.ColumnMoments(r)
	if err != nil {
		return nil, 0, err
	}
	trace, forSmall := floats.Sum(squares), alphaForSmall(squares)
	if !(trace > constant) { // any scale will do
		trace, forSmall = 1, 1
	}
	return logSpaced(highest*trace, min(lowest*trace, belowSmall*forSmall), 2), forSmall, nil
}

// search follows the solutions from large alphas to small, each starting from the last. Of
// the alphas that clearly beat the first, it returns that of the least held-out log loss, and
// otherwise the first. It leaves parameters at one of its solutions.
func (p LogisticProblem) search(r job.Run, m *minimiser, parameters matrix.View) (float64, error) {
	alphas, forSmall, err := p.candidates(r)
	if err != nil {
		return 0, err
	}
	folds := p.split()
	if folds.Count == 0 { // each class has one row
		const moderate = 4 // two decades below a constant model
		return alphas[min(moderate, len(alphas)/2)], nil
	}
	paths := make([]matrix.View, folds.Count)
	for fold := range paths {
		paths[fold] = matrix.Clone(parameters)
	}
	m.heldOut = &heldOut{folds: folds.Of, losses: make([]float64, len(p.Class))}
	defer func() { m.heldOut, m.hessian = nil, nil }()

	var atFirst []float64 // each row's held-out loss
	var losses []float64  // their sum at each alpha
	best := 0
	for a, alpha := range alphas {
		if err := r.Report(chooseAlpha, a, len(alphas)); err != nil {
			return 0, err
		}
		err := m.crossValidate(r.Quiet(), paths, alpha, max(p.Tolerance, searchTolerance))
		if errors.Is(err, errNotConverged) && a > 0 {
			break // smaller alphas are harder still
		}
		if err != nil {
			return 0, err
		}
		losses = append(losses, floats.Sum(m.heldOut.losses))
		if a == 0 {
			atFirst = slices.Clone(m.heldOut.losses)
		}
		if a == 0 || losses[a] < losses[best] && m.heldOut.clearlyBeats(atFirst) {
			best = a
			copy(parameters.Data, paths[0].Data)
		}
		least := floats.MinIdx(losses)
		hasTurned := a >= least+logisticPatience && (alpha <= forSmall || losses[a] > clearRise*losses[least])
		if hasTurned && len(p.Alphas) == 0 {
			break
		}
	}
	return alphas[best], r.Report(chooseAlpha, len(alphas), len(alphas))
}

// crossValidate moves each fold's parameters to its solution at alpha, which sets the held-out losses.
func (m *minimiser) crossValidate(r job.Run, paths []matrix.View, alpha, tolerance float64) error {
	m.alpha = alpha
	for fold, parameters := range paths {
		m.heldOut.fold = int8(fold)
		if err := m.minimise(r, parameters, tolerance); err != nil {
			return err
		}
	}
	return nil
}

// heldOut is the rows that an objective leaves out, and how it does on them.
type heldOut struct {
	folds  []int8    // of each row
	fold   int8      // that is left out now
	losses []float64 // of each row, weighted, when it was last left out
}

func (h *heldOut) has(row int) bool { return h != nil && h.folds[row] == h.fold }

// clearlyBeats reports whether the losses are lower than others by more than luck.
//
// A row can gain without limit, so where a class is rare, two of its rows that happen to lie
// close decide the sum: each predicts the other. A real gain shows in the other rows too. A
// test by the standard error would do as well here, but loses 1 or 2% on small, noisy tables.
func (h *heldOut) clearlyBeats(others []float64) bool {
	const leastOthers = 1.0 / 16 // of the two luckiest rows' gain; about half of what a real pair gives the rest
	var total, luckiest, second float64
	for i, loss := range h.losses {
		gain := others[i] - loss
		total += gain
		second = max(second, min(luckiest, gain))
		luckiest = max(luckiest, gain)
	}
	return total > (1+leastOthers)*(luckiest+second)
}
