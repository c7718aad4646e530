package learn_test

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/binning"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/pipeline"
)

func bins(t *testing.T, x *mat.Dense, scale float64, grids int) *binning.Map {
	return kit.Must(binning.Fit(t.Context(), binning.Config{LengthScales: []float64{scale}, NumGrids: grids}, x))
}

// excess is the root of the share by which a model's objective is over the exact solution's, for the worst target.
func excess(got, exact *learn.Regressor, x, y *mat.Dense) (worst float64) {
	var apart, residuals, w mat.Dense
	apart.Sub(kit.Must(got.Predict(nil, x)), kit.Must(exact.Predict(nil, x)))
	residuals.Sub(y, kit.Must(exact.Predict(nil, x)))
	w.Sub(got.Coefficients(), exact.Coefficients())
	size := func(fitted, coef mat.Vector) float64 {
		return mat.Dot(fitted, fitted) + exact.Alpha()*mat.Dot(coef, coef)
	}
	for k := range y.RawMatrix().Cols {
		worst = max(worst, math.Sqrt(size(apart.ColView(k), w.RowView(k))/size(residuals.ColView(k), exact.Coefficients().RowView(k))))
	}
	return worst
}

func TestIterativeRidgeMeetsItsTolerance(t *testing.T) {
	x, y, _ := waves(1, 1500)
	y.Apply(func(_, k int, v float64) float64 { return []float64{v, 1e6*v + 1e9}[k] }, y)
	rough := func(frequencies int) rff.Transformer {
		return kit.Must(rff.New(rff.Config{Kernel: rff.Matern{Nu: 0.5, LengthScale: 2}, InputDim: 3, NumFrequencies: frequencies}))
	}
	for name, c := range map[string]struct {
		m      rff.Transformer
		alphas []float64
	}{
		"smooth":          {newMap(3, 40, 1), []float64{10, 1e-3, 1e-8}},
		"sampled":         {rough(150), []float64{1, 1e-6}},
		"sparse":          {bins(t, x, 4, 20), []float64{1, 1e-3}},
		"sparse in parts": {kit.Must(pipeline.Concat([]rff.Transformer{bins(t, x, 4, 10), newMap(3, 4, 1)}, nil)), []float64{0.1}},
	} {
		if testing.Short() && name != "smooth" && name != "sparse in parts" {
			continue
		}
		for _, alpha := range c.alphas {
			opts := learn.Options{Alphas: []float64{alpha}, Solver: learn.SolverDirect}
			exact := kit.Must(learn.FitRidge(t.Context(), c.m, x, y, opts))
			for _, tolerance := range []float64{0.03, 1e-5} {
				opts.Solver, opts.Tolerance = learn.SolverIterative, tolerance
				kit.Near(t, fmt.Sprint(name, " at alpha ", alpha), excess(kit.Must(learn.FitRidge(t.Context(), c.m, x, y, opts)), exact, x, y), 0, 2*tolerance)
			}
		}
	}
}

func TestIterativeRidgeTakesMoreFeaturesThanDirect(t *testing.T) {
	x, y := oneTarget(1, 40)
	m := newMap(3, 1<<14+1, 1)
	got := kit.Must(learn.FitRidge(t.Context(), m, x, y, fixed(0.1)))
	// At the solution the residuals add up to 0, and alpha w is their combination of the features.
	var residuals, want mat.Dense
	residuals.Sub(y, kit.Must(got.Predict(nil, x)))
	want.Mul(residuals.T(), kit.Must(m.Transform(nil, x)))
	want.Scale(10, &want)
	kit.Close(t, "coefficients", got.Coefficients(), &want, 1e-8)
	kit.Near(t, "the residuals' sum", mat.Sum(&residuals), 0, 1e-8)
}

func TestIterativeRidgeSaysWhatToChange(t *testing.T) {
	ctx, m := t.Context(), newMap(3, 20, 1)
	x, y, _ := waves(1, 200)
	fit := func(alpha, tolerance float64, solver learn.Solver) error {
		return kit.Err(learn.FitRidge(ctx, m, x, y, learn.Options{Alphas: []float64{alpha}, Solver: solver, Tolerance: tolerance}))
	}
	kit.Is(t, fit(1e-9, 1e-30, learn.SolverIterative), rff.ErrParameter, "did not converge", "alpha", "Tolerance")
	kit.Is(t, fit(0, 0, learn.SolverIterative), rff.ErrParameter, "positive alpha")
	kit.Is(t, fit(1, 0, 3), rff.ErrParameter, "Solver")
	for _, tolerance := range []float64{-1, 1, nan} {
		kit.Is(t, fit(1, tolerance, learn.SolverIterative), rff.ErrParameter, "Tolerance")
	}
}

func TestSparseFeaturesStaySparse(t *testing.T) {
	kit.SkipUnderRace(t)
	x, y, labels := waves(1, 2000)
	centred := kit.Must(pipeline.Linear(mat.NewDiagDense(3, []float64{1, 1, 1}), nil))
	m := kit.Must(pipeline.Chain(centred, kit.Must(pipeline.Concat([]rff.Transformer{bins(t, x, 0.05, 20), newMap(3, 8, 1)}, nil))))
	var r *learn.Regressor
	var c *learn.Classifier
	bytes := kit.Allocated(func() {
		r = kit.Must(learn.FitRidge(t.Context(), m, x, y, learn.Options{Alphas: []float64{1}, Tolerance: 1e-3}))
		c = kit.Must(learn.FitLogistic(t.Context(), m, x, labels, learn.Options{Alphas: []float64{1}, Tolerance: 0.03}))
		kit.Must(r.Predict(nil, x))
	})
	if dense := uint64(8 * 2000 * m.OutputDim()); m.OutputDim() < 1<<15 || bytes > dense/3 {
		t.Errorf("%d features took %d bytes, and would take %d dense", m.OutputDim(), bytes, dense)
	}
	// The rows have cells of their own, which give ridge at alpha = 1 half of what the rest leaves.
	if a, b := relativeError(r, x, y), errorRate(c, x, labels); a > 0.5 || b > 0.25 {
		t.Errorf("training errors %g and %g", a, b)
	}
}
