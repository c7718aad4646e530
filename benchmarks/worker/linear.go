package main

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/learn"
)

// predict gives the last row's outputs. The peers' model is coef on the given Cos map.
// Ours is the same function on a CosSin map, as a fit with the default embedding would be.
func predict(p problem) trial {
	x := p.matrix("x")
	given := p.matrix("coef")
	phases := p.matrix("b").RawRowView(0)
	outputs, D := given.Dims()
	coef := mat.NewDense(outputs, 2*D, nil)
	for k := range outputs {
		for j, phase := range phases {
			sin, cos := math.Sincos(phase)
			coef.Set(k, 2*j, math.Sqrt2*given.At(k, j)*cos)
			coef.Set(k, 2*j+1, -math.Sqrt2*given.At(k, j)*sin)
		}
	}
	m := must(rff.FromParams(rff.Params{Frequencies: p.matrix("w")}))
	model := must(learn.NewRegressor(m, coef, make([]float64, outputs)))
	if p.Float32 {
		model = must(model.WithFloat32(x, 1e-3))
	}
	if x.RawMatrix().Rows > 1 {
		return reusing(func(dst *mat.Dense) (*mat.Dense, error) { return model.Predict(dst, x) })
	}
	row := x.RawRowView(0)
	y := make([]float64, outputs)
	return trial{call: func() { must(model.PredictRow(y, row)) }, values: func() []float64 { return y }}
}

// options fix Alpha, or search for it if it is 0.
func (p problem) options() learn.Options {
	opts := learn.Options{Tolerance: p.Tolerance}
	opts.Solver = map[string]learn.Solver{"direct": learn.SolverDirect, "iterative": learn.SolverIterative}[p.Variant]
	if p.Alpha > 0 {
		opts.Alphas = []float64{p.Alpha}
	}
	return opts
}

func (p problem) labels() (labels []int) {
	for _, v := range p.matrix("y").RawMatrix().Data {
		labels = append(labels, int(v))
	}
	return labels
}

// regression times a fit, and gives its predictions for the test rows.
func (p problem) regression(fit func() (*learn.Regressor, error)) trial {
	var model *learn.Regressor
	return trial{
		call:   func() { model = must(fit()) },
		values: func() []float64 { return must(model.Predict(nil, p.matrix("test"))).RawMatrix().Data },
	}
}

// mapToFit is the given map, or for a Size one that is drawn with so many columns.
func (p problem) mapToFit() rff.Transformer {
	if p.Size == 0 {
		return p.givenMap()
	}
	p.Variant = "IID"
	return p.draw(p.matrix("test"), 0)
}

// accumulate is ridge on batches of rows.
func accumulate(p problem) trial {
	const batch = 10000
	m, x, y := p.mapToFit(), p.matrix("x"), p.matrix("y")
	n, d := x.Dims()
	return p.regression(func() (*learn.Regressor, error) {
		a := must(learn.NewAccumulator(m, 1))
		for lo := 0; lo < n; lo += batch {
			hi := min(lo+batch, n)
			must(0, a.Add(context.Background(), x.Slice(lo, hi, 0, d), y.Slice(lo, hi, 0, 1)))
		}
		return a.Solve(context.Background(), p.options())
	})
}

// probabilities fits a logistic model, and gives its probabilities for the test rows.
func probabilities(p problem) trial {
	m, x, labels := p.mapToFit(), p.matrix("x"), p.labels()
	var model *learn.Classifier
	return trial{
		call:   func() { model = must(learn.FitLogistic(context.Background(), m, x, labels, p.options())) },
		values: func() []float64 { return must(model.Probabilities(nil, p.matrix("test"))).RawMatrix().Data },
	}
}

// ridge fits on mapToFit.
func ridge(p problem) trial {
	m := p.mapToFit()
	x, y := p.matrix("x"), p.matrix("y")
	return p.regression(func() (*learn.Regressor, error) { return learn.FitRidge(context.Background(), m, x, y, p.options()) })
}

// logistic fits on the given map, and gives the coefficients and then the intercepts.
func logistic(p problem) trial {
	m := p.givenMap()
	x, labels := p.matrix("x"), p.labels()
	var model *learn.Classifier
	return trial{
		call:   func() { model = must(learn.FitLogistic(context.Background(), m, x, labels, p.options())) },
		values: func() []float64 { return append(model.Coefficients().RawMatrix().Data, model.Intercepts()...) },
	}
}
