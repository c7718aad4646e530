package rff_test

import (
	"fmt"
	"testing"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/conformance"
	"github.com/rff/rff/internal/testkit"
)

func TestConformance(t *testing.T) {
	k, x := ard(unit, 1, 2, 3), testkit.Normal(1, 40, 3)
	for _, s := range []rff.Sampling{rff.IID, rff.Hadamard} {
		for _, e := range embeddings {
			t.Run(fmt.Sprint(e, s), func(t *testing.T) { conformance.Run(t, newMap(k, 3, 7, e, s), x) })
		}
	}
}
