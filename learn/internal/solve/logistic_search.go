package solve

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/holdout"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
)

const (
	// leastSearchTolerance moves a held-out loss by far less than the step between two alphas does.
	leastSearchTolerance = 1e-3

	logisticPerDecade = 2 // of the alphas in a wide range

	// The search ends once its loss has risen for logisticPatience alphas on end: to clearRise
	// times its least, unless all features count and the plateau is past.
	logisticPatience, clearRise = 3, 1.5
)

// logisticPlan asks less than a trained model does, since a loss that is flat near its minimum forgives a rough choice.
var logisticPlan = holdout.Plan{Units: 600, Losses: 300, FoldCases: math.MaxInt}

// candidates returns the alphas given, or else a wide range for the sizes of the features, and those.
func (p LogisticProblem) candidates(r job.Run, features *precisions) (alphas []float64, sizes traces, err error) {
	const (
		// As shares of the trace. At the first, the model is all but constant; the second is near rounding.
		highest, lowest = 0.1, 1e-11
		belowSmall      = 1e-6   // of forSmall: the range that the smaller features get
		constant        = 1e-250 // a trace under which those would underflow
	)
	if len(p.Alphas) > 0 {
		return p.Alphas, traces{}, nil
	}
	squares, err := features.squares(r, predictionTolerance)
	if err != nil {
		return nil, traces{}, err
	}
	sizes = searchTraces(features.exact, squares)
	if !(sizes.whole > constant) { // any scale will do
		sizes = traces{whole: 1, small: 1}
	}
	return logSpaced(highest*sizes.whole, min(lowest*sizes.whole, belowSmall*sizes.forSmall()), logisticPerDecade), sizes, nil
}

// search follows the solutions from large alphas to small, each starting from the last. It returns the
// alpha with the least held-out log loss, allowing for luck, and leaves parameters at one of its solutions.
func (p LogisticProblem) search(r job.Run, features *precisions, folds *holdout.Folds, m *minimiser, parameters matrix.View) (float64, error) {
	tolerance := predictionTolerance
	if features.tiny || p.Tolerance > 0 {
		tolerance = max(p.Tolerance, leastSearchTolerance)
	}
	alphas, sizes, err := p.candidates(r, features)
	if err != nil {
		return 0, err
	}
	if folds.Count == 0 { // each class has one row
		const moderate = 4 // two decades below a constant model
		return alphas[min(moderate, len(alphas)/2)], nil
	}
	far, err := sizes.farRows(features.exact)
	if err != nil {
		return 0, err
	}
	heldOutLosses := make([]float64, len(folds.Of))
	paths := make([]foldPath, folds.Count)
	for fold := range paths {
		paths[fold] = foldPath{&heldOut{folds, int8(fold), heldOutLosses}, matrix.Clone(parameters), matrix.Clone(parameters)}
	}
	defer func() {
		m.heldOut = nil
		m.dropHessian()
	}()

	var atFirst []float64 // each row's held-out loss at the first alpha, where the fit is all but a constant
	var losses, criteria []float64
	var stuckAt float64
	caution := 2 * p.Units.Caution() // as a row of a rare class can gain without limit
	for a, alpha := range alphas {
		if err := r.Report(chooseAlpha, a, len(alphas)); err != nil {
			return 0, err
		}
		for _, path := range paths {
			path.extrapolate(reach(alphas, a))
		}
		err := features.attempt(r, alpha, tolerance, func(f *design.Features) error {
			m.Features, m.alpha = f, alpha
			return m.crossValidate(r.Quiet(), paths, tolerance)
		})
		if errors.Is(err, errNotConverged) && a > 0 {
			stuckAt = alpha
			break // smaller alphas are harder still
		}
		if err != nil {
			return 0, err
		}
		if a == 0 {
			atFirst = slices.Clone(heldOutLosses)
		}
		for _, i := range far { // whose score is huge, with a sign that flips by chance from one alpha to the next
			heldOutLosses[i] = min(heldOutLosses[i], atFirst[i])
		}
		var gain holdout.Gain
		constant, weight := floats.SumCompensated(atFirst), folds.HeldOutWeight()
		for i, loss := range heldOutLosses {
			gain.Add(holdout.TruncateLoss(loss, atFirst[i], folds.Cases[i].TestWeight/weight, constant), atFirst[i])
		}
		losses = append(losses, gain.Loss)
		criteria = append(criteria, math.Log(gain.Loss)+caution*gain.Luck())
		if floats.MinIdx(criteria) == a {
			copy(parameters.Data, paths[0].parameters.Data)
		}
		isRising := a >= logisticPatience && slices.IsSorted(losses[a-logisticPatience:])
		isSettled := alpha <= sizes.forSmall() && isPastPlateau(criteria, logisticPerDecade)
		if len(p.Alphas) == 0 && isRising && (isSettled || losses[a] > clearRise*slices.Min(losses)) {
			break
		}
	}
	if err := sizes.checkSearch(features.exact, stuckAt, criteria); err != nil {
		return 0, err
	}
	return alphas[floats.MinIdx(criteria)], r.Report(chooseAlpha, len(alphas), len(alphas))
}

// A foldPath is the fits without one fold, at the last two alphas.
type foldPath struct {
	*heldOut
	parameters, previous matrix.View
}

// reach is the step to alphas[a] as a share of the one before, in their logarithms, and at most 1. It is 0 until there are two fits.
func reach(alphas []float64, a int) float64 {
	if a < 2 {
		return 0
	}
	last, next := math.Log(alphas[a-2])-math.Log(alphas[a-1]), math.Log(alphas[a-1])-math.Log(alphas[a])
	if next >= last {
		return 1
	}
	return next / last
}

// extrapolate moves the parameters on by a share of their last change, which about halves the steps at the next alpha.
func (p foldPath) extrapolate(share float64) {
	for j, v := range p.parameters.Data {
		p.parameters.Data[j] += share * (v - p.previous.Data[j])
		p.previous.Data[j] = v
	}
}

// crossValidate moves each fold's parameters to its solution at alpha, which sets the held-out losses.
// The first fold leaves a Hessian, on which the others go side by side.
func (m *minimiser) crossValidate(r job.Run, paths []foldPath, tolerance float64) error {
	m.heldOut, m.memory = paths[0].heldOut, nil
	if err := m.minimise(&job.Convergence{Run: r}, paths[0].parameters, goal{tolerance: tolerance}); err != nil {
		return err
	}
	if !m.Map.Concurrent {
		r.Workers = 1
	}
	return r.Each("", len(paths)-1, func(r job.Run, i int) error {
		o, path := *m.objective, paths[1+i]
		o.heldOut, o.curvatures = path.heldOut, matrix.New(m.curvatures.Rows, m.curvatures.Cols)
		follower := &minimiser{objective: &o, hessian: m.hessian, effort: m.effort, light: m.light, borrowed: true, lossAt: m.lossAt}
		return follower.minimise(&job.Convergence{Run: r}, path.parameters, goal{tolerance: tolerance})
	})
}

// heldOut is the rows that an objective leaves out, and how it does on them.
type heldOut struct {
	*holdout.Folds
	fold   int8      // that is left out now
	losses []float64 // of each row, weighted, when it was last left out
}

func (h *heldOut) has(row int) bool { return h != nil && h.Of[row] == h.fold }
