package main

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/nystroem"
)

// draw returns a map of Size columns for the Gaussian kernel of a Scale. The Variant is that
// of a Fourier map, or "Nystroem".
func (p problem) draw(x *mat.Dense, seed uint64) rff.Transformer {
	if p.Variant == "Nystroem" {
		k := rff.Gaussian{LengthScale: p.Scale}
		return must(nystroem.Fit(context.Background(), nystroem.Config{Kernel: k, NumLandmarks: p.Size, Seed: seed}, x))
	}
	return must(p.Fourier(x.RawMatrix().Cols, seed))
}

// fitMap times draw, and gives the last row's features.
func fitMap(p problem) trial {
	x := p.matrix("x")
	var m rff.Transformer
	return trial{call: func() { m = p.draw(x, 0) }, values: func() []float64 { return transforming(m, x).values() }}
}

// drawnMap transforms by a map from draw.
func drawnMap(p problem) trial {
	x := p.matrix("x")
	return transforming(p.draw(x, 0), x)
}

// kernelError gives the RMS error on all pairs of test rows, over some Draws.
func kernelError(p problem) trial {
	x, test := p.matrix("x"), p.matrix("test")
	var squares float64
	return trial{values: func() []float64 { return []float64{math.Sqrt(squares / float64(p.Draws))} }, call: func() {
		squares = 0
		for seed := range uint64(p.Draws) {
			a := must(rff.Audit(context.Background(), p.draw(x, seed), rff.Gaussian{LengthScale: p.Scale}, test))
			squares += a.RMSError * a.RMSError
		}
	}}
}

// gram gives the last row of the matrix of x and y under the kernel Variant, of a Scale.
func gram(p problem) trial {
	x, y := p.matrix("x"), p.matrix("y")
	k := lookUp(map[string]rff.Kernel{
		"Gaussian": rff.Gaussian{LengthScale: p.Scale}, "Laplacian": rff.Laplacian{LengthScale: p.Scale},
		"Matern 5/2": rff.Matern{Nu: 2.5, LengthScale: p.Scale},
	}, p.Variant)
	return reusing(func(dst *mat.Dense) (*mat.Dense, error) { return rff.Gram(dst, k, x, y) })
}
