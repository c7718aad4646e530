package solve

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/holdout"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
)

const (
	// searchTolerance moves a held-out loss by far less than the step between two alphas does.
	searchTolerance = 1e-3

	// The search ends once its loss has been over its least for logisticPatience alphas: by the
	// factor clearRise, unless all features count.
	logisticPatience, clearRise = 3, 1.5
)

// logisticPlan asks less than a trained model does, since a loss that is flat near its minimum forgives a rough choice.
var logisticPlan = holdout.Plan{Units: 600, Losses: 300, FoldCases: math.MaxInt}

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

// search follows the solutions from large alphas to small, each starting from the last. It returns the
// alpha with the least held-out log loss, allowing for luck, and leaves parameters at one of its solutions.
func (p LogisticProblem) search(r job.Run, folds *holdout.Folds, m *minimiser, parameters matrix.View) (float64, error) {
	alphas, forSmall, err := p.candidates(r)
	if err != nil {
		return 0, err
	}
	if folds.Count == 0 { // each class has one row
		const moderate = 4 // two decades below a constant model
		return alphas[min(moderate, len(alphas)/2)], nil
	}
	paths := make([]matrix.View, folds.Count)
	for fold := range paths {
		paths[fold] = matrix.Clone(parameters)
	}
	m.heldOut = &heldOut{Folds: folds, losses: make([]float64, len(folds.Of))}
	defer func() { m.heldOut, m.hessian = nil, nil }()

	var atFirst []float64 // each row's held-out loss at the first alpha, where the fit is all but a constant
	var losses, criteria []float64
	caution := 2 * p.Units.Caution() // as a row of a rare class can gain without limit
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
		if a == 0 {
			atFirst = slices.Clone(m.heldOut.losses)
		}
		var gain holdout.Gain
		for i, loss := range m.heldOut.losses {
			gain.Add(loss, atFirst[i])
		}
		losses = append(losses, gain.Loss)
		criteria = append(criteria, math.Log(gain.Loss)+caution*gain.Luck())
		if floats.MinIdx(criteria) == a {
			copy(parameters.Data, paths[0].Data)
		}
		least := floats.MinIdx(losses)
		hasTurned := a >= least+logisticPatience && (alpha <= forSmall || losses[a] > clearRise*losses[least])
		if hasTurned && len(p.Alphas) == 0 {
			break
		}
	}
	return alphas[floats.MinIdx(criteria)], r.Report(chooseAlpha, len(alphas), len(alphas))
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
	*holdout.Folds
	fold   int8      // that is left out now
	losses []float64 // of each row, weighted, when it was last left out
}

func (h *heldOut) has(row int) bool { return h != nil && h.Of[row] == h.fold }
