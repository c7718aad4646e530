package pipeline_test

import (
	"testing"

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
	if testing.Short() {
		return
	}
	run("Linear", mix(3, 4))
	run("Linear, mostly zeros", pick(17, 16, 2))
	run("Chain", chain(fourier(3, 2, 1), network(neural.Tanh, 4, 3), mix(3, 2)))
	run("Chain of one", chain(fourier(3, 4, 1)))
	run("Concat", concat(nil, fourier(3, 2, 1), network(neural.ReLU, 3, 4)))
	run("a user's part", chain(&own{d: 3}, concat(nil, fourier(3, 2, 1), &own{d: 3})),
		conformance.TakesNaN, conformance.NoJacobian, conformance.NotSaved)
}
