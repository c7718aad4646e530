package kernel

import (
	"math"
	"testing"

	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/limit"
	kit "github.com/rff/rff/internal/testkit"
)

func TestMaternSlopeAgreesWithDifferences(t *testing.T) {
	for _, nu := range []float64{0.05, 0.5, 0.99, 1, 1.01, 1.5, 2.5, 7, 1000} {
		for _, squared := range []float64{1e-3, 0.3, 4, 30} {
			h := 1e-4 * min(1, squared)
			want := (maternFunction(nu, math.Sqrt(squared+h)) - maternFunction(nu, math.Sqrt(squared-h))) / (2 * h)
			kit.Near(t, "the slope", matern{nu}.slope(squared), want, -1e-5*want)
		}
	}
}

func TestLoadRefusesWhatIsPastTheLimits(t *testing.T) {
	load := func(dim int, t Tree) error {
		w := envelope.NewWriter(envelope.NystroemMap)
		w.Int(int64(dim))
		saveTree(w, t)
		r := envelope.Open(w.Finish(), envelope.NystroemMap, true)
		Load(r)
		return r.Close()
	}
	deep := Tree{Kind: Gaussian, LengthScale: 1}
	wide := Tree{Kind: Product}
	for range 1 << 14 {
		wide.Parts = append(wide.Parts, deep)
	}
	for range limit.KernelDepth + 1 {
		deep = Tree{Kind: Product, Parts: []Tree{deep}}
	}
	kit.Is(t, load(1, deep), errs.ErrFormat, "nested")
	kit.Is(t, load(1<<14, wide), errs.ErrFormat, "parts")
}
