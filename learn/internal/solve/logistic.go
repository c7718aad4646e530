package solve

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/holdout"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/random"
)

// predictionTolerance leaves the loss within 0.01% of its minimum, which is far less than the loss on new rows can show.
const predictionTolerance = 1e-2

// besideLargeRows is a tolerance that such rows' rounding still allows, and that a blinded Hessian does not meet.
const besideLargeRows = 1e-6

// logisticTolerance is the default. On small problems it leaves the loss within rounding of its minimum.
func logisticTolerance(f *design.Features, outputs int) float64 {
	if isSmall(f, outputs) {
		return 1e-8
	}
	return predictionTolerance
}

// A LogisticProblem is labelled features, and how to fit them.
type LogisticProblem struct {
	Features *design.Features    // for a search, those of all the rows of the Units' table
	ClassOf  func(row int) int32 // of a row of the input, from 0; every class has a row
	Classes  int

	Alphas    []float64      // positive and falling; none searches a wide range
	Units     *holdout.Units // for a search
	Tolerance float64        // 0 picks a default
	Budget    int            // bytes of features to keep
}

// Logistic returns the solution at the one alpha given, or at the best by cross-validation.
func Logistic(r job.Run, p LogisticProblem) (Solution, error) {
	var folds *holdout.Folds
	if len(p.Alphas) != 1 {
		folds = p.Units.Split(logisticPlan, random.Seeded(0)).Merged()
		p.Features = holdout.Features(p.Features, folds.Cases)
	}
	f := p.Features
	if err := f.CheckParameters(design.Outputs(p.Classes)); err != nil {
		return Solution{}, err
	}
	features := newPrecisions(f, design.Outputs(p.Classes), p.Budget)
	if err := p.tightenBesideLargeRows(r, features); err != nil {
		return Solution{}, err
	}
	tolerance := cmp.Or(p.Tolerance, logisticTolerance(f, design.Outputs(p.Classes)))
	m, parameters := newMinimiser(f, p.Classes, func(i int) int32 { return p.ClassOf(f.InputRow(i)) })
	var err error
	switch {
	case folds == nil:
		m.alpha = p.Alphas[0]
	case p.Units.Classes() == p.Classes:
		m.alpha, err = p.search(r, features, folds, m, parameters)
	default: // the search is on the classes as they are pooled
		pooled, start := newMinimiser(f, p.Units.Classes(), func(i int) int32 { return folds.Cases[i].Class })
		m.alpha, err = p.search(r, features, folds, pooled, start)
	}
	if err != nil {
		return Solution{}, err
	}
	if err := m.fit(r, features, parameters, tolerance); err != nil {
		return Solution{}, err
	}
	coef, intercepts := f.Split(parameters)
	centreOutputs(matrix.Shaped(len(intercepts), 1, intercepts))
	return Solution{Coef: coef, Intercepts: intercepts, Alpha: m.alpha}, nil
}

// tightenBesideLargeRows replaces a loose default tolerance if a few rows hold nearly all of the trace. Their
// rounding blinds the Hessian to the other rows, so a small Newton decrement would not mean that those are fitted.
func (p *LogisticProblem) tightenBesideLargeRows(r job.Run, features *precisions) error {
	f := features.exact
	isTight := features.tiny || len(p.Alphas) == 1 && isSmall(f, design.Outputs(p.Classes))
	if isTight || p.Tolerance > 0 || f.Map.Bounded || f.Map.Sparse {
		return nil
	}
	firstAlpha := math.MaxFloat64 // so that the features are kept as the fit will want them
	if len(p.Alphas) > 0 {
		firstAlpha = p.Alphas[0]
	}
	return features.attempt(r, firstAlpha, predictionTolerance, func(kept *design.Features) error {
		_, squares, err := kept.ColumnMoments(r)
		if err == nil && typicalTraces(floats.SumCompensated(squares), f).isLopsidedByRows() {
			p.Tolerance = besideLargeRows
		}
		return err
	})
}

// fit goes as far as it can with features in float32, but only float64 says that it has converged.
func (m *minimiser) fit(r job.Run, features *precisions, parameters matrix.View, tolerance float64) error {
	progress := &job.Convergence{Run: r, Stage: "optimise"}
	m.light = m.light && tolerance >= singleTolerance
	err := features.attempt(r, m.alpha, tolerance, func(f *design.Features) error {
		m.Features, m.memory = f, nil
		if err := m.minimise(progress, parameters, goal{tolerance: tolerance}); err != nil || !f.IsSingle() {
			return err
		}
		m.Features = features.exact // for a pass or two, which do not repay keeping it
		return m.minimise(progress, parameters, goal{tolerance: tolerance, isCheck: true})
	})
	if err != nil {
		return err
	}
	return progress.Finish()
}

// newMinimiser returns one for the classes of some rows, and the best parameters without features.
func newMinimiser(f *design.Features, classes int, classOf func(i int) int32) (*minimiser, matrix.View) {
	outputs := design.Outputs(classes)
	o := &objective{Features: f, class: make([]int32, f.Rows), classes: classes, curvatures: matrix.New(hessianBlocks(outputs, f.Cols), f.Rows)}
	totals := make([]float64, classes)
	for i := range o.class {
		o.class[i] = classOf(i)
		totals[o.class[i]] += f.Weight(i)
	}
	parameters := f.NewParameters(outputs)
	for k, total := range totals[classes-outputs:] {
		parameters.Row(k)[f.Cols] = math.Log(total) - math.Log(totals[0])
	}
	return &minimiser{objective: o, effort: firstEffort, light: startsLight(f, outputs)}, parameters
}
