package main

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/chi2"
	"github.com/rff/rff/polynomial"
)

var polynomialKernels = map[string]polynomial.Kernel{"degree 2": {Degree: 2}, "degree 3": {Degree: 3}}

// additiveInterval is given to both libraries, as neither has a default for many steps.
const additiveInterval = 0.2

// named returns the map of Size columns that the Variant names: "additive", "skewed" or a polynomial kernel.
func (p problem) named(dim int, seed uint64) rff.Transformer {
	switch p.Variant {
	case "additive":
		return must(chi2.NewAdditive(chi2.AdditiveConfig{InputDim: dim, Steps: (p.Size/dim + 1) / 2, Interval: additiveInterval}))
	case "skewed":
		return must(chi2.NewSkewed(chi2.SkewedConfig{InputDim: dim, NumFrequencies: p.Size / 2, Seed: seed}))
	}
	return must(polynomial.New(polynomial.Config{Kernel: lookUp(polynomialKernels, p.Variant), InputDim: dim, NumFeatures: p.Size, Seed: seed}))
}

// namedMap gives the last row's features.
func namedMap(p problem) trial {
	x := p.matrix("x")
	return transforming(p.named(x.RawMatrix().Cols, 0), x)
}

// namedMapNewOutput is namedMap without a destination to reuse.
func namedMapNewOutput(p problem) trial {
	x := p.matrix("x")
	m := p.named(x.RawMatrix().Cols, 0)
	var z *mat.Dense
	return trial{call: func() { z = must(m.Transform(nil, x)) }, values: func() []float64 { return lastRow(z) }}
}

// sketchError gives the RMS error of a polynomial kernel on all pairs of rows, over some Draws.
func sketchError(p problem) trial {
	x, k := p.matrix("x"), lookUp(polynomialKernels, p.Variant)
	var squares float64
	return trial{values: func() []float64 { return []float64{math.Sqrt(squares / float64(p.Draws))} }, call: func() {
		squares = 0
		for seed := range uint64(p.Draws) {
			a := must(rff.Audit(context.Background(), p.named(x.RawMatrix().Cols, seed), k, x))
			squares += a.RMSError * a.RMSError
		}
	}}
}
