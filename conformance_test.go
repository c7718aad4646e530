package rff_test

import (
	"fmt"
	"testing"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/conformance"
	"github.com/rff/rff/internal/testkit"
)

func TestConformance(t *testing.T) {
	for _, cfg := range []rff.Config{{}, {Embedding: rff.Cos, Sampling: rff.Hadamard}} {
		cfg.Kernel, cfg.InputDim, cfg.NumFrequencies = rff.Gaussian{LengthScale: 2}, 3, 7
		m, x := testkit.Must(rff.New(cfg)), testkit.Normal(1, 40, 3)
		t.Run(fmt.Sprint(cfg.Embedding, cfg.Sampling), func(t *testing.T) { conformance.Run(t, m, x) })
	}
}
