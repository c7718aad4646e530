package learn_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/neural"
)

func errorRate(c *learn.Classifier, x mat.Matrix, labels []int) (rate float64) {
	for i, label := range kit.Must(c.Predict(nil, x)) {
		if label != labels[i] {
			rate += 1 / float64(len(labels))
		}
	}
	return rate
}

func TestLogisticAgreesWithScikitLearn(t *testing.T) {
	f, m := scikitLearn()
	for i, want := range []logisticFixture{f.Binary, f.Three} {
		fitted := kit.Must(learn.FitLogistic(t.Context(), m, kit.Dense(f.Train.X...), [][]int{f.Train.Binary, f.Train.Three}[i], fixed(1/want.C)))
		kit.Close(t, "coefficients", fitted.Coefficients(), kit.Dense(want.Coef...), 1e-6)
		kit.Close(t, "intercepts", kit.Dense(fitted.Intercepts()), kit.Dense(want.Intercept), 1e-6)
		served := kit.Must(learn.NewLogistic(m, kit.Dense(want.Coef...), want.Intercept, want.Classes))
		kit.Close(t, "probabilities", kit.Must(served.Probabilities(nil, kit.Dense(f.X...))), kit.Dense(want.Probabilities...), 1e-12)
		for r, p := range want.Probabilities {
			kit.Close(t, "a row", kit.Dense(kit.Must(served.ProbabilitiesRow(nil, f.X[r]))), kit.Dense(p), 1e-12)
			kit.Near(t, "a label", float64(kit.Must(served.PredictRow(f.X[r]))), float64(want.Classes[slices.Index(p, slices.Max(p))]), 0)
		}
	}
}

// TestLogisticIsStationary checks the gradient of the objective by its formula.
func TestLogisticIsStationary(t *testing.T) {
	x, _, noisy := waves(1, 200)
	separable := make([]int, 200)
	for i := range separable {
		separable[i] = int(math.Copysign(1, x.At(i, 0)))
	}
	for _, m := range []rff.Transformer{newMap(3, 15, 1), newMap(3, 2100, 1), identity{3}} {
		for _, labels := range [][]int{noisy, separable} {
			for _, alpha := range []float64{1e6, 0.1, 1e-5} {
				if m.OutputDim() > 4000 && alpha != 0.1 {
					continue
				}
				c := kit.Must(learn.FitLogistic(t.Context(), m, x, labels, fixed(alpha)))
				residuals, w := kit.Must(c.Probabilities(nil, x)), c.Coefficients()
				for i, label := range labels {
					residuals.RawRowView(i)[slices.Index(c.Classes(), label)]--
				}
				classes := len(c.Classes())
				var grad mat.Dense
				grad.Mul(residuals.Slice(0, 200, classes-w.RawMatrix().Rows, classes).T(), kit.Must(m.Transform(nil, x)))
				w.Scale(-alpha, w)
				kit.Close(t, "the gradient", &grad, w, 1e-4*math.Sqrt(alpha))
				kit.Near(t, "the intercept's gradient", mat.Sum(residuals.ColView(1)), 0, 1e-6)
			}
		}
	}
	kit.Is(t, kit.Err(learn.FitLogistic(t.Context(), identity{3}, x, separable, fixed(0))), rff.ErrParameter, "converge")
	kit.Is(t, kit.Err(learn.FitLogistic(t.Context(), identity{3}, x, separable, fixed(5e-324))), rff.ErrParameter, "did not converge")
}

// At the minimum alpha w = Σ y x exp(-margin), however small both sides are.
func TestLogisticConvergesOnSeparableRows(t *testing.T) {
	x, labels := kit.Normal(1, 200, 3), make([]int, 200)
	for i := range labels {
		labels[i] = int(math.Copysign(1, x.At(i, 0)))
	}
	for _, alpha := range []float64{1e-10, 1e-30, 1e-60, 1e-100, 1e-200, 1e-300} {
		c := kit.Must(learn.FitLogistic(t.Context(), identity{3}, x, labels, fixed(alpha)))
		scores, pull := kit.Must(c.Scores(nil, x)), 0.0
		for i, label := range labels {
			pull += float64(label) * x.At(i, 0) * math.Exp(-float64(label)*scores.At(i, 0)-math.Log(alpha))
		}
		kit.Near(t, "the two sides' ratio", pull/c.Coefficients().At(0, 0), 1, 1e-3)
	}
}

func TestLogisticBudgetChangesNoBits(t *testing.T) {
	x, _, labels := waves(1, 9000)
	m := newMap(3, 5, 1)
	want := kit.Must(learn.FitLogistic(t.Context(), m, x, labels, fixed(1))).Coefficients()
	for _, budget := range []int{0, 400000} {
		kit.Close(t, "coefficients", kit.Must(learn.FitLogisticWithin(t.Context(), m, x, labels, fixed(1), budget)).Coefficients(), want, 0)
	}
}

func TestSearchesFindAGoodAlpha(t *testing.T) {
	t.Parallel()
	ctx, m := t.Context(), newMap(3, 40, 1)
	testX, testY, testLabels := waves(2, 3000)
	logLoss := func(c *learn.Classifier) (sum float64) {
		p := kit.Must(c.Probabilities(nil, testX))
		for i, label := range testLabels {
			sum -= math.Log(p.At(i, slices.Index(c.Classes(), label)))
		}
		return sum
	}
	// A choice from few rows is itself random, so it is judged by its mean over samples.
	for n, samples := range map[int]uint64{80: 8, 2000: 1} {
		excess := map[string]float64{}
		for seed := range samples {
			x, y, labels := waves(1+2*seed, n)
			a := accumulate(m, x, y)
			for name, loss := range map[string]func(learn.Options) float64{
				"leave-one-out": func(o learn.Options) float64 {
					return relativeError(kit.Must(learn.FitRidge(ctx, m, x, y, o)), testX, testY)
				},
				"held out": func(o learn.Options) float64 {
					o.Solver = learn.SolverIterative
					return relativeError(kit.Must(learn.FitRidge(ctx, m, x, y, o)), testX, testY)
				},
				"evidence": func(o learn.Options) float64 { return relativeError(kit.Must(a.Solve(ctx, o)), testX, testY) },
				"logistic": func(o learn.Options) float64 { return logLoss(kit.Must(learn.FitLogistic(ctx, m, x, labels, o))) },
			} {
				best := math.Inf(1)
				for alpha := 1e-3; alpha < 20; alpha *= 4 {
					best = min(best, loss(fixed(alpha)))
				}
				excess[name] += loss(learn.Options{}) / best / float64(samples)
			}
		}
		for name, ratio := range excess {
			if !(ratio <= 1.1) {
				t.Errorf("%s, n = %d: the test loss is %.3f times that of the best alpha", name, n, ratio)
			}
		}
	}
}

func TestLogisticToleranceBoundsTheLoss(t *testing.T) {
	x, _, labels := waves(1, 1500)
	m := newMap(3, 30, 1)
	objective := func(tolerance float64) float64 {
		c := kit.Must(learn.FitLogistic(t.Context(), m, x, labels, learn.Options{Alphas: []float64{0.01}, Tolerance: tolerance}))
		p, sum := kit.Must(c.Probabilities(nil, x)), 0.01*math.Pow(mat.Norm(c.Coefficients(), 2), 2)/2
		for i, label := range labels {
			sum -= math.Log(p.At(i, slices.Index(c.Classes(), label)))
		}
		return sum
	}
	least := objective(0)
	for _, tolerance := range []float64{0.1, 0.01, 1e-4} {
		if over := objective(tolerance)/least - 1; !(over > 0 && over < 2*tolerance*tolerance) {
			t.Errorf("at a Tolerance of %g the loss is %g over its minimum", tolerance, over)
		}
	}
}

// Timestamps are far from 0 beside their spread, and must not cost the fit its digits.
func TestIterativeFitsDoNotDependOnAnOffset(t *testing.T) {
	x, y, labels := waves(1, 300)
	var far mat.Dense
	far.Apply(func(_, j int, v float64) float64 { return v + []float64{1.7e9, 0, -1e6}[j] }, x)
	ctx, m, opts := t.Context(), identity{3}, learn.Options{Alphas: []float64{1}, Solver: learn.SolverIterative}
	kit.Close(t, "logistic", kit.Must(learn.FitLogistic(ctx, m, &far, labels, opts)).Coefficients(), kit.Must(learn.FitLogistic(ctx, m, x, labels, opts)).Coefficients(), 1e-6)
	kit.Close(t, "ridge", kit.Must(learn.FitRidge(ctx, m, &far, y, opts)).Coefficients(), kit.Must(learn.FitRidge(ctx, m, x, y, fixed(1))).Coefficients(), 1e-6)
}

// A rare class on features of low rank makes the Hessian very uneven.
func TestLogisticConvergesWithAlmostNoPenalty(t *testing.T) {
	m := kit.Must(neural.New(neural.Config{Activation: neural.Step, InputDim: 3, Width: 40, WeightStd: 1}))
	for seed := range uint64(4) {
		x, _, labels := waves(seed, 150)
		labels[0], labels[1] = 5, 5
		loose, tight := kit.Must(learn.FitLogistic(t.Context(), m, x, labels, fixed(1e-6))), kit.Must(learn.FitLogistic(t.Context(), m, x, labels, fixed(1)))
		if a, b := errorRate(loose, x, labels), errorRate(tight, x, labels); a >= b {
			t.Errorf("the training error is %g with almost no penalty, and %g with one", a, b)
		}
	}
}
