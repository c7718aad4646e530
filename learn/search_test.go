package learn_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
)

func TestASearchDoesNotDependOnATargetsUnits(t *testing.T) {
	ctx, m := t.Context(), newMap(2, 60, 1)
	draw := func(seed uint64, noise, unit float64) (x, y *mat.Dense) { // a precise target, and pure noise
		x, y = kit.Normal(seed, 300, 2), kit.Normal(seed+1, 300, 2)
		x.Apply(func(_, _ int, v float64) float64 { return 2 * math.Tanh(v) }, x)
		y.Apply(func(i, k int, v float64) float64 {
			return []float64{math.Sin(2*x.At(i, 0)) + math.Cos(2*x.At(i, 1)) + noise*v, unit * v}[k]
		}, y)
		return x, y
	}
	testX, testY := draw(5, 0, 1)
	miss := func(r *learn.Regressor) float64 {
		var d mat.VecDense
		d.SubVec(kit.Must(r.Predict(nil, testX)).ColView(0), testY.ColView(0))
		return mat.Norm(&d, 2) / math.Sqrt(300)
	}
	for name, fit := range map[string]func(x, y *mat.Dense) (*learn.Regressor, error){
		"leave-one-out": func(x, y *mat.Dense) (*learn.Regressor, error) { return learn.FitRidge(ctx, m, x, y, learn.Options{}) },
		"held out": func(x, y *mat.Dense) (*learn.Regressor, error) {
			return learn.FitRidge(ctx, m, x, y, learn.Options{Solver: learn.SolverIterative})
		},
		"evidence": func(x, y *mat.Dense) (*learn.Regressor, error) {
			return accumulate(m, x, y).Solve(ctx, learn.Options{})
		},
	} {
		x, y := draw(1, 0.05, 1)
		alone, beside := kit.Must(fit(x, mat.DenseCopyOf(y.ColView(0)))), kit.Must(fit(x, y))
		if miss(beside) > 1.5*miss(alone) {
			t.Errorf("%s: the error is %g beside noise, and %g alone", name, miss(beside), miss(alone))
		}
		for _, unit := range []float64{1e-9, 1e3, 1e12} {
			kit.Near(t, name+": alpha", kit.Must(fit(draw(1, 0.05, unit))).Alpha()/beside.Alpha(), 1, 1e-6)
		}
	}
}

func TestEstimatesMaximiseTheEvidenceOfCopiedRows(t *testing.T) {
	x, y := oneTarget(1, 80)
	m := newMap(3, 128, 1)
	once := kit.Must(accumulate(m, x, y).Posterior(t.Context(), learn.PosteriorOptions{}))
	a := accumulate(m, twice(x), twice(y))
	p := kit.Must(a.Posterior(t.Context(), learn.PosteriorOptions{}))
	signal, noise := p.NoiseVariance()/p.Mean().Alpha(), p.NoiseVariance()
	at := func(signal, noise float64) float64 {
		return kit.Must(a.Posterior(t.Context(), learn.PosteriorOptions{SignalVariance: signal, NoiseVariance: noise})).LogEvidence()
	}
	kit.Near(t, "the evidence at the estimate", at(signal, noise), p.LogEvidence(), 1e-8)
	for _, factor := range []float64{1e-3, 0.9, 1.1, 10} {
		if most := max(at(factor*signal, noise), at(signal, factor*noise), at(factor*signal, factor*noise)); most >= p.LogEvidence() {
			t.Errorf("a variance times %g has evidence %g, over the estimate's %g", factor, most, p.LogEvidence())
		}
	}
	kit.Close(t, "variances", column(kit.Must(p.Variance(nil, x))...), column(kit.Must(once.Variance(nil, x))...), 0.001)
}

func TestQuantitiesAreRefusedAsLabels(t *testing.T) {
	ctx, m := t.Context(), newMap(3, 8, 1)
	x, prices, classes := kit.Normal(1, 10000, 3), make([]int, 10000), make([]int, 10000)
	for i := range prices {
		prices[i], classes[i] = int(5000*math.Exp(x.At(i, 0))), i%1000
	}
	kit.Is(t, kit.Err(learn.FitRidgeClassifier(ctx, m, x, prices, learn.Options{})), rff.ErrTooLarge, "regressor")
	kit.Is(t, kit.Err(learn.FitLogistic(ctx, m, x, prices, learn.Options{})), rff.ErrTooLarge, "regressor")
	if testing.Short() {
		return
	}
	c := kit.Must(learn.FitRidgeClassifier(ctx, m, rows(x, 0, 2000), classes[:2000], learn.Options{}))
	kit.Near(t, "classes", float64(len(c.Classes())), 1000, 0)
}
