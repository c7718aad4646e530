package main

import (
	"context"

	"github.com/rff/rff/gp"
)

// process fits with the default options, and gives the mean at the test rows.
func process(p problem) trial {
	x, y := p.matrix("x"), p.matrix("y").RawMatrix().Data
	var model *gp.Process
	return trial{
		call:   func() { model = must(gp.Fit(context.Background(), x, y, gp.Options{})) },
		values: func() []float64 { return must(model.Predict(nil, p.matrix("test"))) },
	}
}
