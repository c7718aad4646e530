// Package logistic minimises Σ -w_i ln p(class_i | z_i) + alpha |W|²/2, with a sigmoid
// for two classes and a softmax for more, and chooses alpha. It knows nothing of models.
package logistic

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/random"
	"github.com/rff/rff/internal/ridge"
)

const (
	defaultTolerance = 1e-8
	searchTolerance  = 1e-3

	folds = 5
	// fewRowsForFolds is the size under which one fold is too noisy a judge.
	fewRowsForFolds = 2000
	neverHeldOut    = folds
)

// A Problem is labelled features, and how to fit them.
type Problem struct {
	Features *design.Features
	Class    []int32 // of each row, from 0; every class has a row
	Classes  int

	Alphas    []float64 // positive and falling; none searches a wide range
	Tolerance float64   // 0 picks a default
	Budget    int       // bytes of features to keep
}

// Fit returns the solution at the one alpha given, or at the best by cross-validation.
func Fit(r job.Run, p Problem) (ridge.Solution, error) {
	f, outputs := p.Features, design.Outputs(p.Classes)
	if err := f.CheckParameters(outputs); err != nil {
		return ridge.Solution{}, err
	}
	if err := f.Keep(r, p.Budget); err != nil {
		return ridge.Solution{}, err
	}
	o := &objective{Features: f, class: p.Class, classes: p.Classes, curvatures: matrix.New(hessianBlocks(outputs, f.Cols), f.Rows)}
	m := &minimiser{objective: o, effort: firstEffort}
	parameters := p.start()
	var err error
	if len(p.Alphas) == 1 {
		o.alpha = p.Alphas[0]
	} else if o.alpha, err = p.search(r, m, parameters); err != nil {
		return ridge.Solution{}, err
	}
	o.folds = nil
	if err := m.minimise(r, parameters, cmp.Or(p.Tolerance, defaultTolerance)); err != nil {
		return ridge.Solution{}, err
	}
	coef, intercepts := f.Split(parameters)
	centreOutputs(matrix.Shaped(outputs, 1, intercepts))
	return ridge.Solution{Coef: coef, Intercepts: intercepts, Alpha: o.alpha}, nil
}

// start returns the best parameters without features.
func (p Problem) start() matrix.View {
	totals := make([]float64, p.Classes)
	for i, class := range p.Class {
		totals[class] += p.Features.Weight(i)
	}
	parameters := p.Features.NewParameters(design.Outputs(p.Classes))
	for k, total := range totals[p.Classes-parameters.Rows:] {
		parameters.Row(k)[p.Features.Cols] = math.Log(total) - math.Log(totals[0])
	}
	return parameters
}

// assignFolds is stratified: it goes class by class, in a fixed random order. A class
// of one row is never held out.
func (p Problem) assignFolds() (assigned []int8, heldOut int) {
	counts := make([]int, p.Classes)
	for _, class := range p.Class {
		counts[class]++
	}
	assigned = make([]int8, len(p.Class))
	order := random.Seeded(0).Perm(len(p.Class))
	slices.SortStableFunc(order, func(i, j int) int { return int(p.Class[i] - p.Class[j]) })
	for _, i := range order {
		if assigned[i] = neverHeldOut; counts[p.Class[i]] > 1 {
			assigned[i] = int8(heldOut % folds)
			heldOut++
		}
	}
	return assigned, heldOut
}

// candidates returns the alphas given, or else a wide range for the size of the features
// and their ridge.AlphaForSmall.
func (p Problem) candidates(r job.Run) (alphas []float64, forSmall float64, err error) {
	if len(p.Alphas) > 0 {
		return p.Alphas, 0, nil
	}
	_, squares, err := p.Features.ColumnMoments(r)
	if err != nil {
		return nil, 0, err
	}
	trace, forSmall := floats.Sum(squares), ridge.AlphaForSmall(squares)
	if !(trace > 1e-250) { // constant features: any scale will do
		trace, forSmall = 1, 1
	}
	return ridge.LogSpaced(trace/10, min(1e-11*trace, 1e-6*forSmall), 2), forSmall, nil
}

// search follows the solutions from large alphas to small, each starting from the last,
// and returns the alpha of the least held-out log loss. It leaves parameters at one of its solutions.
func (p Problem) search(r job.Run, m *minimiser, parameters matrix.View) (float64, error) {
	alphas, forSmall, err := p.candidates(r)
	if err != nil {
		return 0, err
	}
	var heldOut int
	if m.folds, heldOut = p.assignFolds(); heldOut == 0 {
		return alphas[min(4, len(alphas)/2)], nil
	}
	paths := make([]matrix.View, min(folds, heldOut))
	if len(p.Class) >= fewRowsForFolds {
		paths = paths[:1]
	}
	for fold := range paths {
		paths[fold] = matrix.Clone(parameters)
	}
	best, least := 0, math.Inf(1)
	for a := range alphas {
		if err := r.Report("choose alpha", a, len(alphas)); err != nil {
			return 0, err
		}
		loss, err := m.crossValidate(r.Quiet(), paths, alphas[a], max(p.Tolerance, searchTolerance))
		if errors.Is(err, errNotConverged) && a > 0 {
			break // smaller alphas are harder still
		} else if err != nil {
			return 0, err
		}
		if loss < least {
			best, least = a, loss
			copy(parameters.Data, paths[0].Data)
		}
		// Our own range ends once the loss has turned: clearly, unless all features count.
		if len(p.Alphas) == 0 && a >= best+3 && (alphas[a] <= forSmall || loss > 1.5*least) {
			break
		}
	}
	m.hessian = nil
	return alphas[best], r.Report("choose alpha", len(alphas), len(alphas))
}

func (m *minimiser) crossValidate(r job.Run, paths []matrix.View, alpha, tolerance float64) (loss float64, err error) {
	for fold, parameters := range paths {
		m.fold, m.alpha = int8(fold), alpha
		if err := m.minimise(r, parameters, tolerance); err != nil {
			return 0, err
		}
		loss += m.heldOutLoss
	}
	return loss, nil
}
