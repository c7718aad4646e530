package pipeline_test

import (
	"testing"

	"github.com/rff/rff"
	"github.com/rff/rff/binning"
	"github.com/rff/rff/internal/conformance"
	"github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/neural"
	"github.com/rff/rff/pipeline"
)

func TestConformance(t *testing.T) {
	run := func(name string, m *pipeline.Map, exceptions ...conformance.Exception) {
		t.Run(name, func(t *testing.T) { conformance.Run(t, m, testkit.Normal(1, 40, m.InputDim()), exceptions...) })
	}
	run("nested", concat([]float64{3, 0.5}, chain(mix(3, 2), fourier(2, 3, 1)), pick(3, 1)))
	run("binning beside", concat([]float64{2, 3, 0}, fourier(3, 2, 1), bins(3), bins(3)), conformance.NoJacobian)
	if testing.Short() {
		return
	}
	run("Linear", mix(3, 4))
	run("Linear, mostly zeros", pick(17, 16, 2))
	run("Chain", chain(fourier(3, 2, 1), network(neural.Tanh, 4, 3), mix(3, 2)))
	run("Chain of one", chain(fourier(3, 4, 1)))
	run("Concat", concat(nil, fourier(3, 2, 1), network(neural.ReLU, 3, 4)))
	cells := bins(3).OutputDim()
	run("binning last", chain(mix(4, 3), bins(3)), conformance.NoJacobian)
	run("binning first", chain(bins(3), concat(nil, fourier(cells, 1, 1), mix(cells, 1), pick(cells, 4))), conformance.NoJacobian)
	run("binning in the middle", chain(fourier(3, 1, 1), concat(nil, bins(2), pick(2, 0)), network(neural.ReLU, bins(2).OutputDim()+1, 3)),
		conformance.NoJacobian)
	run("binning twice", chain(bins(3), testkit.Must(binning.Fit(t.Context(),
		binning.Config{LengthScales: []float64{2}, NumGrids: 2}, features(bins(3), testkit.Normal(1, 40, 3))))), conformance.NoJacobian)
	run("binning, then Hadamard", chain(bins(3), testkit.Must(rff.New(rff.Config{
		Kernel: rff.Gaussian{LengthScale: 1}, InputDim: cells, NumFrequencies: 3, Sampling: rff.Hadamard,
	}))), conformance.NoJacobian)
	run("a user's part", chain(&own{d: 3}, concat(nil, fourier(3, 2, 1), &own{d: 3})),
		conformance.TakesNaN, conformance.NoJacobian, conformance.NotSaved)
}
