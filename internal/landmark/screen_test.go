package landmark

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/kernel"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/simd"
	"github.com/rff/rff/internal/testkit"
)

func TestScreenAgreesWithTheKernel(t *testing.T) {
	if !simd.Available() {
		t.Skip("there is no screen without SIMD")
	}
	const centres, dim = 37, 5
	rows := 1000
	if testing.Short() {
		rows = 60
	}
	gaussian := rff.Gaussian{LengthScale: 2}
	same := func(v float64) float64 { return v }
	for name, c := range map[string]struct {
		kernel  rff.Kernel
		value   func(normal float64) float64
		settled float64 // the least share of the rows
	}{
		"plain":               {gaussian, same, 0.95},
		"far from the origin": {rff.Matern{Nu: 1.5, LengthScale: 2}, func(v float64) float64 { return 1e9 + v }, 0.95},
		"an ignored column":   {rff.ARD{Kernel: gaussian, LengthScales: []float64{1, 9, math.Inf(1), 0.3, 2}}, same, 0.95},
		"heavy tails":         {rff.RationalQuadratic{Alpha: 0.1, LengthScale: 2}, func(v float64) float64 { return v * v * v }, 0.5},
		"ties":                {gaussian, math.Round, 0.3},
		"near ties":           {gaussian, func(v float64) float64 { return math.Round(v) + 1e-7*v }, 0.3},
		"distant clusters":    {gaussian, func(v float64) float64 { return math.Copysign(1e3, math.Sin(99*v)) + v }, 0},
		"a kernel of 0":       {rff.Gaussian{LengthScale: 0.02}, same, 0},
		"a kernel of 1":       {rff.Gaussian{LengthScale: 1e8}, same, 0},
	} {
		x, e := matrix.Of(testkit.Normal(1, rows, dim)), linalg.Engine{Ctx: context.Background()}
		for i, v := range x.Data {
			x.Data[i] = c.value(v)
		}
		k := testkit.Must(kernel.Compile(c.kernel, dim))
		s, columns := newScreen(linalg.Serial, k, x), k.Against(x.Slice(0, centres, 0, dim))
		if !slices.Equal(testkit.Must(s.assign(e, columns, x)), testkit.Must(assign(e, columns, x))) {
			t.Errorf("%s: the screen changes an assignment", name)
		}
		settled := slices.DeleteFunc(testkit.Must(s.settle(e, columns)), func(c int) bool { return c < 0 })
		if float64(len(settled)) < c.settled*float64(rows) {
			t.Errorf("%s: the screen settles only %d rows of %d", name, len(settled), rows)
		}
	}
}
