package learn_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/pipeline"
)

// withTrend puts scale times the first of three columns, plus offset, beside a map's features.
func withTrend(m rff.Transformer, scale, offset float64) rff.Transformer {
	trend := kit.Must(pipeline.Linear(kit.Dense([]float64{scale, 0, 0}), []float64{offset}))
	return kit.Must(pipeline.Concat([]rff.Transformer{m, trend}, nil))
}

// Once a feature is too large for its penalty to matter, its size does not either.
func TestFewRowsKeepSmallFeaturesBesideALargeOne(t *testing.T) {
	x, y := oneTarget(1, 40)
	predict := func(scale float64, solver learn.Solver) *mat.Dense {
		opts := learn.Options{Alphas: []float64{0.1}, Solver: solver}
		return kit.Must(kit.Must(learn.FitRidge(t.Context(), withTrend(newMap(3, 50, 1), scale, 0), x, y, opts)).Predict(nil, x))
	}
	for _, solver := range []learn.Solver{learn.SolverDirect, learn.SolverIterative} {
		for _, scale := range []float64{1e5, 1e7, 1e10, 1e14} {
			kit.Close(t, fmt.Sprint("solver ", solver, " at scale ", scale), predict(scale, solver), predict(1e3, learn.SolverDirect), 1e-6)
		}
	}
	m, opts := withTrend(newMap(3, 50, 1), 1e10, 0), fixed(0.1)
	exact := kit.Must(learn.FitRidge(t.Context(), m, x, y, opts))
	opts.Solver, opts.Tolerance = learn.SolverIterative, 0.04
	kit.Near(t, "excess at a loose tolerance", excess(kit.Must(learn.FitRidge(t.Context(), m, x, y, opts)), exact, x, y), 0, 0.08)
}

func TestLogisticOnSparseFeaturesIgnoresAnOffset(t *testing.T) {
	x, _, labels := waves(1, 200)
	scores := func(offset float64) *mat.Dense {
		return kit.Must(kit.Must(learn.FitLogistic(t.Context(), withTrend(bins(t, x, 4, 8), 1000, offset), x, labels, fixed(1))).Scores(nil, x))
	}
	kit.Close(t, "scores", scores(1.7e9), scores(0), 1e-6)
}

// Until alpha has fallen to the size of the small features, the held-out loss is level.
func TestSearchesReachSmallFeaturesBesideALargeOne(t *testing.T) {
	m := kit.Must(pipeline.Concat([]rff.Transformer{kit.Must(pipeline.Linear(kit.Dense([]float64{3000}), nil)), newMap(1, 10, 1)}, nil))
	for _, seed := range []uint64{0, 3} {
		x := kit.Normal(seed, 300, 1)
		y, labels := mat.NewDense(300, 1, nil), make([]int, 300)
		for i, v := range x.RawMatrix().Data {
			y.Set(i, 0, v+math.Cos(v))
			if math.Abs(v) > 0.7 {
				labels[i] = 1
			}
		}
		regressor := kit.Must(learn.FitRidge(t.Context(), m, x, y, learn.Options{Solver: learn.SolverIterative}))
		kit.Close(t, "iterative ridge", kit.Must(regressor.Predict(nil, x)), y, 0.1)
		kit.Near(t, "logistic error rate", errorRate(kit.Must(learn.FitLogistic(t.Context(), m, x, labels, learn.Options{})), x, labels), 0, 0.05)
	}
}

// Once a feature is too large for its penalty to matter, its size must not matter to a search either.
func TestEverySearchOfRidgeSeesPastAHugeFeature(t *testing.T) {
	testX, testY := oneTarget(9, 1000)
	for name, size := range map[string][2]int{"dual": {100, 100}, "primal": {400, 40}, "probes": {2100, 260}} {
		x, y := oneTarget(1, size[0])
		errorsAt := func(scale float64) map[string]float64 {
			m := withTrend(newMap(3, size[1], 1), scale, 0)
			errorOf := func(model *learn.Regressor, err error) float64 {
				return relativeError(kit.Must(model, err), testX, testY)
			}
			return map[string]float64{
				"default":      errorOf(learn.FitRidge(t.Context(), m, x, y, learn.Options{})),
				"direct":       errorOf(learn.FitRidge(t.Context(), m, x, y, learn.Options{Solver: learn.SolverDirect})),
				"given alphas": errorOf(learn.FitRidge(t.Context(), m, x, y, learn.Options{Alphas: []float64{1e-3, 0.1, 100}})),
				"accumulator":  errorOf(accumulate(m, x, y).Solve(t.Context(), learn.Options{})),
			}
		}
		want := errorsAt(10)
		for search, got := range errorsAt(1e8) {
			kit.Near(t, name+", "+search, got, want[search], 0.2*want[search])
		}
	}
}

func TestRowsOfNegligibleWeightCostNoDigits(t *testing.T) {
	for _, n := range []int{12, 200} { // in the space of the rows, and of the features
		x, y := oneTarget(1, n)
		m, weights := newMap(3, 16, 1), slices.Repeat([]float64{1}, n)
		want := kit.Must(learn.FitRidge(t.Context(), m, rows(x, 1, n), rows(y, 1, n), fixed(0.1)))
		y.Set(0, 0, 1e20)
		weights[0] = 1e-60
		opts := weighted(0.1, weights)
		sameModel(t, "direct", kit.Must(learn.FitRidge(t.Context(), m, x, y, opts)), want, 1e-9)
		opts.Solver = learn.SolverIterative
		sameModel(t, "iterative", kit.Must(learn.FitRidge(t.Context(), m, x, y, opts)), want, 1e-6)

		light := kit.Must(learn.NewAccumulator(m, 1))
		kit.Is(t, light.AddWeighted(t.Context(), rows(x, 0, 1), rows(y, 0, 1), weights[:1]), nil)
		kit.Is(t, light.Merge(accumulate(m, rows(x, 1, n), rows(y, 1, n))), nil)
		sameModel(t, "merged", kit.Must(light.Solve(t.Context(), fixed(0.1))), want, 1e-9)
	}
}

func TestDecayForgetsAnAbsurdFirstRow(t *testing.T) {
	x, y := oneTarget(1, 20)
	m := newMap(3, 4, 1)
	for factor, batches := range map[float64]int{0.5: 300, 1e-100: 1} {
		clean, spoilt := kit.Must(learn.NewAccumulator(m, 1)), accumulate(m, rows(x, 0, 1), column(1e20))
		for _, a := range []*learn.Accumulator{clean, spoilt} {
			for range batches {
				kit.Is(t, a.Decay(factor), nil)
				kit.Is(t, a.Add(t.Context(), x, y), nil)
			}
		}
		sameModel(t, "decayed", kit.Must(spoilt.Solve(t.Context(), fixed(0.1))), kit.Must(clean.Solve(t.Context(), fixed(0.1))), 1e-9)
	}
}

func TestSearchesRefuseWeightsThatLeaveNothingToCompare(t *testing.T) {
	x, y, labels := waves(1, 100)
	m, opts := newMap(3, 8, 1), learn.Options{Weights: slices.Repeat([]float64{1e-300}, 100)}
	kit.Is(t, kit.Err(learn.FitRidge(t.Context(), m, x, y, opts)), rff.ErrParameter, "Weights")
	kit.Is(t, kit.Err(learn.FitLogistic(t.Context(), m, x, labels, opts)), rff.ErrParameter, "Weights")
	opts.Weights = slices.Repeat([]float64{1}, 100)
	opts.Weights[7] = 1e18
	kit.Is(t, kit.Err(learn.FitRidge(t.Context(), m, x, y, opts)), rff.ErrParameter, "Weights")
}

// The preconditioner chooses float32 from a few rows, and the square of this one overflows it.
func TestIterativeRidgeEndsOnAnOutlyingFeature(t *testing.T) {
	if testing.Short() {
		t.Skip("a sketch needs hundreds of features")
	}
	x, y := kit.Normal(1, 3000, 400), kit.Normal(2, 3000, 1)
	m := kit.Must(pipeline.Linear(mat.NewDiagDense(400, slices.Repeat([]float64{1}, 400)), nil))
	x.Set(1234, 0, 1e30)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	opts := learn.Options{Alphas: []float64{1}, Solver: learn.SolverIterative, Tolerance: 1e-4}
	got, err := learn.FitRidge(ctx, m, x, y, opts)
	kit.Is(t, err, nil)
	if err == nil {
		kit.Near(t, "excess", excess(got, kit.Must(learn.FitRidge(ctx, m, x, y, fixed(1))), x, y), 0, 2e-4)
	}
}

func TestConstantSparseFeaturesPredictTheMean(t *testing.T) {
	x, y := oneTarget(1, 300)
	same := mat.NewDense(300, 3, nil)
	model := kit.Must(learn.FitRidge(t.Context(), bins(t, same, 1, 7), same, y, learn.Options{}))
	mean := column(slices.Repeat([]float64{mat.Sum(y) / 300}, 300)...)
	kit.Close(t, "predictions in other cells", kit.Must(model.Predict(nil, x)), mean, 1e-6)
}
