package main

import (
	"context"

	"github.com/rff/rff"
	"github.com/rff/rff/binning"
	"github.com/rff/rff/learn"
)

// classification times a fit, and gives its labels for the test rows.
func (p problem) classification(fit func() (*learn.Classifier, error)) trial {
	var model *learn.Classifier
	return trial{
		call: func() { model = must(fit()) },
		values: func() (labels []float64) {
			for _, label := range must(model.Predict(nil, p.matrix("test"))) {
				labels = append(labels, float64(label))
			}
			return labels
		},
	}
}

// ridgeClassifier makes the map that Variant names, of a Size and a Scale, and fits on it.
func ridgeClassifier(p problem) trial {
	x, labels := p.matrix("x"), p.labels()
	opts := p.options()
	return p.classification(func() (*learn.Classifier, error) {
		var m rff.Transformer
		switch p.Variant {
		case "binning":
			m = must(binning.Fit(context.Background(), binning.Config{LengthScales: []float64{p.Scale}, NumGrids: p.Size}, x))
		case "Fourier":
			m = must(rff.New(rff.Config{
				Kernel: rff.Gaussian{LengthScale: p.Scale}, InputDim: x.RawMatrix().Cols, NumFrequencies: p.Size, Embedding: rff.Cos,
			}))
		default:
			m = p.draw(x, 0)
		}
		return learn.FitRidgeClassifier(context.Background(), m, x, labels, opts)
	})
}

// auto fits with Size frequencies, or for 0 the default number.
func auto(p problem) trial {
	x, y, labels := p.matrix("x"), p.matrix("y"), p.labels()
	opts := learn.AutoOptions{NumFrequencies: p.Size}
	if p.Classes == 0 {
		return p.regression(func() (*learn.Regressor, error) {
			model, _, err := learn.AutoRegressor(context.Background(), x, y, opts)
			return model, err
		})
	}
	return p.classification(func() (*learn.Classifier, error) {
		model, _, err := learn.AutoClassifier(context.Background(), x, labels, opts)
		return model, err
	})
}
