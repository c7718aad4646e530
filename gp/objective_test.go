package gp

import (
	"fmt"
	"math"
	"testing"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/kernel"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	kit "github.com/rff/rff/internal/testkit"
)

func ard(k rff.Kernel, scales ...float64) rff.Kernel { return rff.ARD{Kernel: k, LengthScales: scales} }
func product(parts ...rff.Kernel) rff.Kernel         { return rff.Product{Kernels: parts} }
func sum(weights []float64, parts ...rff.Kernel) rff.Kernel {
	return rff.Sum{Kernels: parts, Weights: weights}
}

func TestGradientAgreesWithDifferences(t *testing.T) {
	gaussian, periodic := rff.Gaussian{LengthScale: 1.5}, rff.Periodic{Period: 2, LengthScale: 1.5}
	cosine := rff.Cosine{Frequencies: []float64{0.1, 0.3}}
	var blocks []block
	for seed, rows := range []int{52, 7} { // more than one strip, and more than one block
		blocks = append(blocks, block{matrix.Of(kit.Normal(uint64(seed), rows, 2)), kit.Normal(9, 1, rows).RawRowView(0)})
	}
	wild := block{matrix.Clone(blocks[1].x), blocks[1].y}
	wild.x.Row(0)[0] = -1e9
	copy(wild.x.Row(2), wild.x.Row(1))

	check := func(k rff.Kernel, count int, signal, noise float64, blocks ...block) {
		o := &objective{Engine: linalg.Serial, parameters: newParameters(kit.Must(kernel.TreeOf(k)), true), blocks: blocks, signal: signal, noise: noise}
		if len(o.widths) != count {
			t.Fatalf("%v has %d parameters, want %d", k, len(o.widths), count)
		}
		theta, grad := kit.Normal(1, 1, count+1).RawRowView(0), make([]float64, count+1)
		kit.Must(o.withGradient(grad, theta))
		for i, v := range theta {
			const h = 1e-5
			theta[i] = v + h
			rise := kit.Must(o.evaluate(theta)).value
			theta[i] = v - h
			rise -= kit.Must(o.evaluate(theta)).value
			theta[i] = v
			kit.Near(t, fmt.Sprintf("%v, variances %g and %g: derivative %d", k, signal, noise, i), grad[i], rise/(2*h), 1e-6*(1+math.Abs(grad[i])))
		}
	}
	matern := ard(rff.Matern{Nu: 2.5, LengthScale: 2}, 1, 0.5)
	for _, variances := range [][2]float64{{0, 0}, {2, 0}, {0, 0.3}, {2, 0.3}} {
		check(matern, 3, variances[0], variances[1], blocks...)
	}
	check(matern, 3, 0, 0, wild)
	for _, c := range []struct {
		k     rff.Kernel
		count int
	}{
		{gaussian, 1}, {periodic, 1}, {cosine, 0}, {kit.Sinc{}, 0},
		{rff.Matern{Nu: 0.5, LengthScale: 1}, 1}, {rff.Matern{Nu: 1.2, LengthScale: 1}, 1},
		{ard(rff.RationalQuadratic{Alpha: 0.7, LengthScale: 1}, 2, math.Inf(1)), 2},
		{ard(rff.Laplacian{LengthScale: 1}, 2, 1), 3}, {ard(rff.Cauchy{LengthScale: 1}, 2, 1), 3}, {ard(kit.Sinc{}, 2, 1), 3},
		{ard(product(gaussian, periodic, cosine), 2, 1), 2},
		{ard(sum([]float64{1, 0, 2}, matern, matern, gaussian), 2, 3), 9},
		{sum(nil, kit.Sinc{}, product(matern, cosine), product(periodic, sum(nil, gaussian, gaussian))), 11},
	} {
		check(c.k, c.count, 0, 0, blocks[1])
	}
}
