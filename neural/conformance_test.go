package neural_test

import (
	"math"
	"testing"

	"github.com/rff/rff/internal/conformance"
	"github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/neural"
)

func TestConformance(t *testing.T) {
	run := func(name string, cfg neural.Config, exceptions ...conformance.Exception) {
		cfg.InputDim, cfg.Width, cfg.WeightStd, cfg.BiasStd = 3, 9, 0.6, 0.5
		t.Run(name, func(t *testing.T) {
			conformance.Run(t, testkit.Must(neural.New(cfg)), testkit.Normal(1, 40, 3), exceptions...)
		})
	}
	run("ReLU", neural.Config{Activation: neural.ReLU})
	run("Step", neural.Config{Activation: neural.Step})
	run("Erf", neural.Config{Activation: neural.Erf})
	run("Tanh", neural.Config{Activation: neural.Tanh})
	run("Func", neural.Config{Func: math.Atan}, conformance.NoJacobian, conformance.NotSaved)
}
