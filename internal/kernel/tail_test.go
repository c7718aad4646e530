package kernel

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/rff/rff/internal/matrix"
	kit "github.com/rff/rff/internal/testkit"
)

// tailEstimates returns the mean and the standard error of weight g(w), over batches of an odd size.
func tailEstimates(compiled *Kernel, dim, batches int, g func(w []float64) float64) (mean, standardError float64) {
	rnd, means := kit.Rand(1), make([]float64, batches)
	for b := range means {
		w := matrix.New(31, dim)
		for j, weight := range compiled.SampleWithTail(w, rnd) {
			means[b] += weight * g(w.Row(j)) / 31
		}
	}
	mean, deviation := stat.MeanStdDev(means, nil)
	return mean, deviation / math.Sqrt(float64(batches))
}

func TestTailSamplingIsUnbiased(t *testing.T) {
	batches := 400
	if testing.Short() {
		batches = 30
	}
	for _, tree := range []Tree{
		unit, basic(Matern, 0.1, 1), basic(Matern, 2.5, 1), basic(Matern, 50, 1), basic(RationalQuadratic, 0.5, 1),
		basic(Laplacian, 0, 2), basic(Cauchy, 0, 1), basic(Periodic, 2, 1), sinc, ard(unit, 1, inf, 2), ard(unit, inf, inf, inf),
		productOf(basic(Matern, 1.5, 2), productOf(basic(Periodic, 2, 2), wave(0.1, 0, 0.2)), sumOf(unit, basic(Matern, 0.5, 3))),
	} {
		compiled := kit.Must(tree.Compile(3))
		for _, delta := range [][]float64{{0, 0, 0}, {0.1, 0, -0.05}, {0.5, -1, 0.7}} {
			got, standardError := tailEstimates(compiled, 3, batches, func(w []float64) float64 { return math.Cos(floats.Dot(w, delta)) })
			kit.Near(t, fmt.Sprint(tree, " at ", delta), got, compiled.Eval(delta, make([]float64, 3)), 4.5*standardError+1e-15)
		}
	}
}

// Ordinary sampling would need a billion draws to see one of these frequencies.
func TestTailSamplingReachesRareFrequencies(t *testing.T) {
	for _, c := range []struct {
		tree         Tree
		beyond, want float64
	}{
		{unit, 6.2, math.Erfc(6.2 / math.Sqrt2)},
		{basic(Cauchy, 0, 1), 21, math.Exp(-21)},
		{basic(Matern, 2.5, 1), 110, 2 * distuv.StudentsT{Sigma: 1, Nu: 5}.CDF(-110)},
	} {
		got, standardError := tailEstimates(kit.Must(c.tree.Compile(1)), 1, 300, func(w []float64) float64 {
			if math.Abs(w[0]) > c.beyond {
				return 1
			}
			return 0
		})
		kit.Near(t, fmt.Sprint("the tail of ", c.tree), got, c.want, min(4.5*standardError, c.want/2))
	}
}
