package main

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/learn"
)

// train fits a raw table with a Seed and an Effort, and with Smooth if the Variant is
// "smooth". For the test rows it gives the predictions, or the probabilities of the classes.
func train(p problem) trial {
	x, y, labels := p.matrix("x"), p.matrix("y"), p.labels()
	opts := learn.TrainOptions{Seed: p.Seed, Effort: p.Effort, Smooth: p.Variant == "smooth"}
	for j, is := range lastRow(p.matrix("categorical")) {
		if is != 0 {
			opts.Categorical = append(opts.Categorical, j)
		}
	}
	if p.Classes == 0 {
		return p.regression(func() (*learn.Regressor, error) {
			model, _, err := learn.TrainRegressor(context.Background(), x, y, opts)
			return model, err
		})
	}
	var model *learn.Classifier
	return trial{
		call: func() {
			var err error
			model, _, err = learn.TrainClassifier(context.Background(), x, labels, opts)
			must(model, err)
		},
		values: func() []float64 {
			seen := must(model.Probabilities(nil, p.matrix("test")))
			all := mat.NewDense(seen.RawMatrix().Rows, p.Classes, nil) // a class may have no training row
			for j, class := range model.Classes() {
				all.SetCol(class, mat.Col(nil, j, seen))
			}
			return all.RawMatrix().Data
		},
	}
}
