package solve

import (
	"cmp"
	"math"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
)

// logisticTolerance is the default, which leaves the loss within rounding of its minimum.
const logisticTolerance = 1e-8

// A LogisticProblem is labelled features, and how to fit them.
type LogisticProblem struct {
	Features *design.Features
	Class    []int32 // of each row, from 0; every class has a row
	Classes  int

	Alphas    []float64 // positive and falling; none searches a wide range
	Tolerance float64   // 0 picks a default
	Budget    int       // bytes of features to keep
}

// Logistic returns the solution at the one alpha given, or at the best by cross-validation.
func Logistic(r job.Run, p LogisticProblem) (Solution, error) {
	f := p.Features
	outputs := design.Outputs(p.Classes)
	if err := f.CheckParameters(outputs); err != nil {
		return Solution{}, err
	}
	if err := f.Keep(r, p.Budget); err != nil {
		return Solution{}, err
	}
	o := &objective{Features: f, class: p.Class, classes: p.Classes, curvatures: matrix.New(hessianBlocks(outputs, f.Cols), f.Rows)}
	m := &minimiser{objective: o, effort: firstEffort}
	parameters := p.start()
	if len(p.Alphas) == 1 {
		o.alpha = p.Alphas[0]
	} else {
		alpha, err := p.search(r, m, parameters)
		if err != nil {
			return Solution{}, err
		}
		o.alpha = alpha
	}
	if err := m.minimise(r, parameters, cmp.Or(p.Tolerance, logisticTolerance)); err != nil {
		return Solution{}, err
	}
	coef, intercepts := f.Split(parameters)
	centreOutputs(matrix.Shaped(outputs, 1, intercepts))
	return Solution{Coef: coef, Intercepts: intercepts, Alpha: o.alpha}, nil
}

// classWeights returns the total weight of each class.
func (p LogisticProblem) classWeights() []float64 {
	totals := make([]float64, p.Classes)
	for i, class := range p.Class {
		totals[class] += p.Features.Weight(i)
	}
	return totals
}

// start returns the best parameters without features.
func (p LogisticProblem) start() matrix.View {
	totals := p.classWeights()
	parameters := p.Features.NewParameters(design.Outputs(p.Classes))
	for k, total := range totals[p.Classes-parameters.Rows:] {
		parameters.Row(k)[p.Features.Cols] = math.Log(total) - math.Log(totals[0])
	}
	return parameters
}
