package solve

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/holdout"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	kit "github.com/rff/rff/internal/testkit"
)

// probedCurve is the error at every alpha, as the probes estimate it.
func probedCurve(r job.Run, p *probing, alphas []float64) Curve {
	e, curve := kit.Must(p.probed.Equations(r, design.Exact)), p.newCurve(alphas)
	for a, alpha := range alphas {
		parameters := p.probed.NewParameters(p.probed.Targets.Cols)
		kit.Must(0, p.solve(r, parameters, e, kit.Must(e.Gram.Factorise(r, alpha)), alpha))
		kit.Must(0, p.leaveOut(r, curve, []int{a}, parameters))
	}
	return curve
}

func inUnits(t *testing.T, z, y *mat.Dense, weights []float64) Data {
	d := data(z, y, nil).Data
	return InUnits(d, kit.Must(holdout.Find(t.Context(), holdout.Table{X: d.Input, Y: d.Targets.Values, Weights: weights})))
}

func TestProbesAgreeWithExactLeverages(t *testing.T) {
	if testing.Short() {
		t.Skip("dozens of searches")
	}
	const n, draws = 120, 48
	r, alphas := job.New(t.Context(), 0), []float64{1000, 30, 1, 1e-5}
	for name, c := range map[string]struct {
		features     int
		weight, near func(i int) float64
	}{
		"twice the features": {features: n / 2},
		"half the features":  {features: 2 * n},
		"uneven weights":     {features: n / 2, weight: func(i int) float64 { return 1e-2 * math.Exp(float64(i%5)) }},
		"near copies":        {features: n / 4, near: func(i int) float64 { return 1e-9 * float64(i) }},
	} {
		ratios := make([]float64, len(alphas))
		for seed := range uint64(draws) {
			z, y := kit.Normal(2*seed, n, c.features), kit.Normal(2*seed+1, n, 2)
			var weights []float64
			for i := range n {
				y.Set(i, 1, 1e6*(y.At(i, 1)+z.At(i, 0))+1e9)
				if c.weight != nil {
					weights = append(weights, c.weight(i))
				}
				if c.near != nil && i%2 == 1 {
					z.SetRow(i, z.RawRowView(i-1))
					y.SetRow(i, y.RawRowView(i-1))
					z.Set(i, 0, z.At(i, 0)+c.near(i))
				}
			}
			d := inUnits(t, z, y, weights)
			if c.near != nil && d.leftOut(0) != 2 {
				t.Fatalf("%s: they are not one unit", name)
			}
			exact, p := kit.Must(kit.Must(NewSystem(r, d)).LeaveOneOut(r, alphas, false, nil)), kit.Must(newProbing(r, d, nil))
			estimate := probedCurve(r, p, alphas)
			for a := range alphas {
				ratios[a] += (estimate.Loss(a, 0)/exact.Loss(a, 0) + estimate.Loss(a, 1)/exact.Loss(a, 1)) / 2 / draws
			}
		}
		// A row's squared growth has a relative deviation of at most 4/sqrt(probes), and a normal loss is worth a third
		// of its rows, of which weights or copies leave half. The draws share their probes, so they count as a third as many.
		deviation := 4 / math.Sqrt(probeCount) / math.Sqrt(n/3/2) / math.Sqrt(draws/3)
		for a, ratio := range ratios {
			if !(math.Abs(ratio-1) <= 3*deviation) {
				t.Errorf("%s, at alpha %g: the estimate is %.3f of the loss", name, alphas[a], ratio)
			}
		}
	}
}

func TestGrowthIsUnbiased(t *testing.T) {
	const draws = 20000
	noise := matrix.Of(kit.Normal(1, draws, 2*probeCount))
	for _, h := range []float64{0.01, 0.5, 0.99} {
		var mean float64
		probes, fitted := make([]float64, probeCount), make([]float64, probeCount)
		for i := range draws {
			for k := range probes {
				fitted[k] = math.Sqrt(h) * noise.Row(i)[k]
				probes[k] = fitted[k] + math.Sqrt(1-h)*noise.Row(i)[probeCount+k]
			}
			mean += math.Pow(leaveOutGrowth(probes, fitted, 1, 1)*(1-h), 2) / draws
		}
		kit.Near(t, "the mean squared growth, over the true one", mean, 1, 4*(5*h/math.Sqrt(probeCount*draws)))
	}
}
