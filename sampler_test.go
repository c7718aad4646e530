package rff_test

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	kit "github.com/rff/rff/internal/testkit"
)

// TestSeedsKeepTheirMaps holds every release to the draws of the first, but for
// Hadamard sampling, which was corrected in format 2.
func TestSeedsKeepTheirMaps(t *testing.T) {
	isotropic := ard(product(sum(unit, rff.Matern{Nu: 0.6, LengthScale: 2}), rff.RationalQuadratic{Alpha: 3, LengthScale: 1}), 1, inf, 2)
	separable := product(rff.Laplacian{LengthScale: 1}, rff.Cauchy{LengthScale: 2}, rff.Periodic{Period: 3, LengthScale: 0.5})
	got := map[string][]float64{}
	for name, k := range map[string]rff.Kernel{"gaussian": unit, "isotropic": isotropic, "separable": separable} {
		for s, sampling := range []string{"iid", "orthogonal", "halton", "hadamard"} {
			if m, err := rff.New(rff.Config{Kernel: k, InputDim: 3, NumFrequencies: 7, Embedding: rff.Cos, Sampling: samplings[s], Seed: 42}); err == nil {
				got[name+" "+sampling] = append(m.Params().Frequencies.(*mat.Dense).RawMatrix().Data, m.Params().Phases...)
			}
		}
	}
	kit.Golden("v2-frequencies.json", func() []byte {
		hadamard := maps.Clone(got)
		maps.DeleteFunc(hadamard, func(name string, _ []float64) bool { return !strings.HasSuffix(name, "hadamard") })
		return kit.Must(json.MarshalIndent(hadamard, "", "\t"))
	})
	golden := kit.JSON[map[string][]float64]("testdata/golden/frequencies.json")
	maps.Copy(golden, kit.JSON[map[string][]float64]("testdata/golden/v2-frequencies.json"))
	for name, want := range golden {
		if !floats.EqualApprox(got[name], want, 1e-11) {
			t.Errorf("%s: got %v, want %v", name, got[name], want)
		}
	}
}
