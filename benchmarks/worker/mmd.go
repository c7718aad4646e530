package main

import (
	"context"

	"github.com/rff/rff/mmd"
)

// twoSampleTest gives the p-value of x against y, from Draws permutations.
func twoSampleTest(p problem) trial {
	x, y := p.matrix("x"), p.matrix("y")
	var result mmd.Result
	return trial{
		call:   func() { result = must(mmd.Test(context.Background(), x, y, mmd.Options{Permutations: p.Draws})) },
		values: func() []float64 { return []float64{result.PValue} },
	}
}
