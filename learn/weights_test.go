package learn_test

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
)

func weighted(alpha float64, weights []float64) learn.Options {
	return learn.Options{Alphas: []float64{alpha}, Weights: weights}
}

type model interface {
	Coefficients() *mat.Dense
	Intercepts() []float64
	Alpha() float64
}

func sameModel(t *testing.T, what string, got, want model, tolerance float64) {
	t.Helper()
	kit.Close(t, what+": coefficients", got.Coefficients(), want.Coefficients(), tolerance)
	kit.Close(t, what+": intercepts", kit.Dense(got.Intercepts()), kit.Dense(want.Intercepts()), tolerance)
}

// pick returns the listed rows.
func pick(m *mat.Dense, rows []int) *mat.Dense {
	out := mat.NewDense(len(rows), m.RawMatrix().Cols, nil)
	for k, i := range rows {
		out.SetRow(k, m.RawRowView(i))
	}
	return out
}

func pickLabels(labels, rows []int) (out []int) {
	for _, i := range rows {
		out = append(out, labels[i])
	}
	return out
}

func TestWeightsAgreeWithScikitLearn(t *testing.T) {
	type fit struct {
		Coef      [][]float64
		Intercept []float64
	}
	want := kit.JSON[struct {
		Alpha                float64
		Weights, Balanced    []float64
		Ridge, Binary, Three fit
	}]("testdata/weighted.json")
	ctx, opts := t.Context(), weighted(want.Alpha, want.Weights)
	f, m := scikitLearn()
	check := func(name string, got model, want fit, tolerance float64) {
		sameModel(t, name, got, kit.Must(learn.NewRegressor(m, kit.Dense(want.Coef...), want.Intercept)), tolerance)
	}
	for name, x := range kit.Forms(kit.Dense(f.Train.X...)) {
		check(name, kit.Must(learn.FitRidge(ctx, m, x, column(f.Train.Y...), opts)), want.Ridge, 1e-9)
		check(name, kit.Must(learn.FitLogistic(ctx, m, x, f.Train.Binary, opts)), want.Binary, 1e-6)
		check(name, kit.Must(learn.FitLogistic(ctx, m, x, f.Train.Three, opts)), want.Three, 1e-6)
	}
	kit.Close(t, "balanced", column(kit.Must(learn.BalancedWeights(f.Train.Three, nil))...), column(want.Balanced...), 1e-14)
}

func TestWholeWeightsAreRepeatedRows(t *testing.T) {
	ctx := t.Context()
	for _, c := range []struct{ n, frequencies int }{{4500, 6}, {30, 50}} { // many blocks; the rows' space
		m := newMap(3, c.frequencies, 1)
		x, y, labels := waves(1, c.n)
		var weights []float64
		var repeated []int
		for i := range c.n {
			weights, repeated = append(weights, float64(i%4)), append(repeated, slices.Repeat([]int{i}, i%4)...)
		}
		bigX, bigY, bigLabels, opts := pick(x, repeated), pick(y, repeated), pickLabels(labels, repeated), weighted(0.1, weights)
		want := kit.Must(learn.FitRidge(ctx, m, bigX, bigY, fixed(0.1)))
		sameModel(t, "ridge", kit.Must(learn.FitRidge(ctx, m, x, y, opts)), want, 1e-9)
		sameModel(t, "logistic", kit.Must(learn.FitLogistic(ctx, m, x, labels, opts)), kit.Must(learn.FitLogistic(ctx, m, bigX, bigLabels, fixed(0.1))), 1e-5)

		a, classes := kit.Must(learn.NewAccumulator(m, 2)), kit.Must(learn.NewClassAccumulator(m, []int{-7, 3, 40}))
		kit.Must(0, a.AddWeighted(ctx, x, y, weights))
		kit.Must(0, classes.AddWeighted(ctx, x, labels, weights))
		kit.Near(t, "Rows", float64(a.Rows()), float64(c.n), 0)
		sameModel(t, "accumulator", kit.Must(a.Solve(ctx, fixed(0.1))), want, 1e-9)
		sameModel(t, "classes", kit.Must(classes.Solve(ctx, fixed(0.1))), kit.Must(learn.FitRidgeClassifier(ctx, m, bigX, bigLabels, fixed(0.1))), 1e-9)
		opts.Solver, opts.Tolerance = learn.SolverIterative, 1e-9
		sameModel(t, "iterative", kit.Must(learn.FitRidge(ctx, m, x, y, opts)), want, 1e-6)

		one := kit.Must(learn.NewAccumulator(m, 1))
		kit.Must(0, one.AddWeighted(ctx, x, y.ColView(0), weights))
		got, wantPosterior := kit.Must(one.Posterior(ctx, known)), kit.Must(accumulate(m, bigX, mat.DenseCopyOf(bigY.ColView(0))).Posterior(ctx, known))
		kit.Close(t, "variances", column(kit.Must(got.Variance(nil, x))...), column(kit.Must(wantPosterior.Variance(nil, x))...), 1e-10)
		kit.Near(t, "evidence", got.LogEvidence(), wantPosterior.LogEvidence(), 1e-6)
	}
}

func TestRowsOfWeightZeroHaveNoEffect(t *testing.T) {
	ctx, m := t.Context(), newMap(3, 12, 1)
	x, y, labels := waves(1, 120)
	weights := make([]float64, 120)
	var others []int
	for i := range weights {
		if i%3 == 0 {
			x.Set(i, 1, 1e300)
			y.Set(i, 0, 1e300)
			labels[i] = 1000 + i
			continue
		}
		weights[i], others = 1, append(others, i)
	}
	for _, solver := range []learn.Solver{learn.SolverDirect, learn.SolverIterative} {
		got := kit.Must(learn.FitRidge(ctx, m, x, y, learn.Options{Weights: weights, Solver: solver}))
		want := kit.Must(learn.FitRidge(ctx, m, pick(x, others), pick(y, others), learn.Options{Solver: solver}))
		sameModel(t, "ridge", got, want, 1e-7)
		kit.Near(t, "alpha", got.Alpha()/want.Alpha(), 1, 1e-9)
	}
	got := kit.Must(learn.FitLogistic(ctx, m, x, labels, learn.Options{Weights: weights}))
	sameModel(t, "logistic", got, kit.Must(learn.FitLogistic(ctx, m, pick(x, others), pickLabels(labels, others), learn.Options{})), 1e-6)

	x.Set(100, 2, nan)
	kit.Is(t, kit.Err(learn.FitRidge(ctx, m, x, y, weighted(1, weights))), rff.ErrNonFinite, "row 100, column 2")
}

func TestBadWeightsAreNamed(t *testing.T) {
	ctx, m := t.Context(), newMap(3, 4, 1)
	x, y, labels := waves(1, 3)
	a := accumulate(m, x, y)
	before := kit.Must(a.MarshalBinary())
	for word, weights := range map[string][]float64{
		"Weights[1] is -1": {1, -1, 1}, "Weights[2] is NaN": {1, 1, nan}, "Weights[0] is +Inf": {math.Inf(1), 1, 1},
		"Weights[0] is 1e+300": {1e300, 1, 1}, "all 0": {0, 0, 0}, "2 Weights for 3": {1, 1}, "0 Weights for 3": {},
	} {
		for _, err := range []error{
			kit.Err(learn.FitRidge(ctx, m, x, y, weighted(1, weights))), kit.Err(learn.FitLogistic(ctx, m, x, labels, weighted(1, weights))),
			kit.Err(learn.BalancedWeights(labels, weights)), a.AddWeighted(ctx, x, y, weights),
		} {
			kit.Is(t, err, rff.ErrParameter, word)
		}
	}
	for _, factor := range []float64{0, -1, 1.5, nan} {
		kit.Is(t, a.Decay(factor), rff.ErrParameter, "factor")
	}
	kit.Is(t, kit.Err(a.Solve(ctx, weighted(1, []float64{1, 1, 1}))), rff.ErrParameter, "AddWeighted")
	if !bytes.Equal(before, kit.Must(a.MarshalBinary())) {
		t.Error("a refusal changed the accumulator")
	}
	a = kit.Must(learn.NewAccumulator(m, 2))
	kit.Must(0, a.AddWeighted(ctx, x, y, []float64{1e17, 0.5, 0.5}))
	kit.Is(t, kit.Err(a.Solve(ctx, learn.Options{})), rff.ErrParameter, "worth one")
	kit.Must(a.Solve(ctx, fixed(1)))
}

func TestBalancedWeights(t *testing.T) {
	kit.Close(t, "weights", column(kit.Must(learn.BalancedWeights([]int{0, 1}, []float64{3, 1}))...), column(2, 2), 1e-15)
	kit.Close(t, "weights", column(kit.Must(learn.BalancedWeights([]int{0, 0, 1, 2}, []float64{1, 3, 2, 0}))...), column(0.75, 2.25, 3, 0), 1e-15)
	kit.Is(t, kit.Err(learn.BalancedWeights(nil, nil)), rff.ErrShape)

	rare := func(seed uint64) (*mat.Dense, []int) { // 2% of the rows, 2.6 deviations away
		x, labels := kit.Normal(seed, 4000, 3), make([]int, 4000)
		for i := 0; i < 4000; i += 50 {
			labels[i] = 1
			floats.AddConst(1.5, x.RawRowView(i))
		}
		return x, labels
	}
	x, labels := rare(1)
	testX, testLabels := rare(2)
	recall := func(c *learn.Classifier) (share float64) {
		for i, label := range kit.Must(c.Predict(nil, testX)) {
			share += float64(label*testLabels[i]) / 80
		}
		return share
	}
	m, opts := newMap(3, 10, 1), weighted(10, kit.Must(learn.BalancedWeights(labels, nil)))
	plain := recall(kit.Must(learn.FitLogistic(t.Context(), m, x, labels, fixed(10))))
	logistic := recall(kit.Must(learn.FitLogistic(t.Context(), m, x, labels, opts)))
	ridge := recall(kit.Must(learn.FitRidgeClassifier(t.Context(), m, x, labels, opts)))
	if plain > 0.5 || logistic <= 0.8 || ridge <= 0.8 {
		t.Errorf("recall is %g without weights, and with them %g (logistic) and %g (ridge)", plain, logistic, ridge)
	}
}

func TestDecayIsFallingWeights(t *testing.T) {
	ctx, m := t.Context(), newMap(3, 8, 1)
	x, y, _ := waves(1, 90)
	a, weights := kit.Must(learn.NewAccumulator(m, 2)), make([]float64, 90)
	for first := 0; first < 90; first += 30 {
		kit.Must(0, a.Decay(0.25))
		kit.Must(0, a.Merge(accumulate(m, rows(x, first, first+30), rows(y, first, first+30))))
		a = kit.Must(kit.Load[learn.Accumulator](kit.Must(a.MarshalBinary())))
		floats.Scale(0.25, weights)
		floats.AddConst(1, weights[first:first+30])
	}
	sameModel(t, "decayed", kit.Must(a.Solve(ctx, fixed(0.1))), kit.Must(learn.FitRidge(ctx, m, x, y, weighted(0.1, weights))), 1e-11)

	for range 3 { // the weight underflows
		kit.Must(0, a.Decay(1e-200))
	}
	kit.Is(t, kit.Err(a.Solve(ctx, fixed(0.1))), rff.ErrShape, "Decay")
	kit.Must(0, a.Add(ctx, x, y))
	sameModel(t, "after forgetting all", kit.Must(a.Solve(ctx, fixed(0.1))), kit.Must(learn.FitRidge(ctx, m, x, y, fixed(0.1))), 1e-11)
	kit.Near(t, "Rows", float64(a.Rows()), 180, 0)
}

// The best of a grid of alphas, judged on the test rows themselves, is the yardstick.
func TestUnevenWeightsLeaveTheEvidenceAGoodAlpha(t *testing.T) {
	const n, mostExcess = 1000, 2
	ctx, m := t.Context(), newMap(3, 64, 1)
	x, y := oneTarget(1, n)
	testX, testY := oneTarget(2, n)
	testError := func(model *learn.Regressor) float64 {
		return math.Pow(floats.Distance(kit.Must(model.Predict(nil, testX)).RawMatrix().Data, testY.RawMatrix().Data, 2), 2) / n
	}
	normal := kit.Normal(3, n, 1)
	for name, weightOf := range map[string]func(i float64) float64{
		"one heavy row": func(i float64) float64 { return max(1, 1e4*(1-i)) },
		"Zipf":          func(i float64) float64 { return 1 / (1 + i) },
		"lognormal":     func(i float64) float64 { return math.Exp(3 * normal.At(int(i), 0)) },
		"decayed":       func(i float64) float64 { return math.Exp(-i / 20) },
	} {
		weights := make([]float64, n)
		for i := range weights {
			weights[i] = weightOf(float64(i))
		}
		a := kit.Must(learn.NewAccumulator(m, 1))
		kit.Must(0, a.AddWeighted(ctx, x, y, weights))
		best := math.Inf(1)
		for _, alpha := range floats.LogSpan(make([]float64, 21), 1e-6, 1e4) {
			best = min(best, testError(kit.Must(a.Solve(ctx, fixed(alpha)))))
		}
		for call, model := range map[string]*learn.Regressor{
			"Solve":     kit.Must(a.Solve(ctx, learn.Options{})),
			"Posterior": kit.Must(a.Posterior(ctx, learn.PosteriorOptions{})).Mean(),
		} {
			if got := testError(model); got > mostExcess*best {
				t.Errorf("%s: %s has a test error of %.3g, where the best alpha has %.3g", name, call, got, best)
			}
		}
	}
}

func TestGoldenWeightedValues(t *testing.T) {
	const weightBytes = 8
	ctx, m := t.Context(), newMap(3, 2, 1)
	x, y := oneTarget(1, 30)
	_, _, labels := waves(1, 30)
	a, classes := accumulate(m, x, y), kit.Must(learn.NewClassAccumulator(m, []int{-7, 3, 40}))
	kit.Must(0, classes.Add(ctx, x, labels))
	kit.Must(0, a.Decay(0.5))
	kit.Must(0, classes.Decay(0.5))
	p := kit.Must(a.Posterior(ctx, known))
	for name, loaded := range map[string]*learn.Posterior{
		"accumulator": kit.Must(golden[learn.Accumulator](t, "v2-accumulator.rff", a, weightBytes).Posterior(ctx, known)),
		"posterior":   golden[learn.Posterior](t, "v2-posterior.rff", p, weightBytes),
	} {
		kit.Close(t, fmt.Sprint(name, ": variances"), column(kit.Must(loaded.Variance(nil, x))...), column(kit.Must(p.Variance(nil, x))...), 1e-9)
	}
	loaded := golden[learn.ClassAccumulator](t, "v2-class-accumulator.rff", classes, weightBytes)
	kit.Must(0, loaded.Add(ctx, x, labels))
	want := kit.Must(learn.FitRidgeClassifier(ctx, m, x, labels, weighted(0.5, slices.Repeat([]float64{1.5}, 30))))
	sameModel(t, "classes", kit.Must(loaded.Solve(ctx, fixed(0.5))), want, 1e-9)
}

// The rows are given twice with small weights, so a file that lost its count of the units would choose another alpha and noise.
func TestGoldenAccumulatorsKeepTheirEvidence(t *testing.T) {
	ctx, m := t.Context(), newMap(3, 2, 1)
	x, y := oneTarget(1, 30)
	_, _, labels := waves(1, 30)
	weights := slices.Repeat([]float64{0.25}, 30)
	a, classes := kit.Must(learn.NewAccumulator(m, 1)), kit.Must(learn.NewClassAccumulator(m, []int{-7, 3, 40}))
	for range 2 {
		kit.Must(0, a.AddWeighted(ctx, x, y, weights))
		kit.Must(0, classes.AddWeighted(ctx, x, labels, weights))
	}
	kit.Must(0, a.Decay(0.8))

	loaded := golden[learn.Accumulator](t, "v4-accumulator.rff", a)
	sameModel(t, "regressor", kit.Must(loaded.Solve(ctx, learn.Options{})), kit.Must(a.Solve(ctx, learn.Options{})), 1e-6)
	got, want := kit.Must(loaded.Posterior(ctx, learn.PosteriorOptions{})), kit.Must(a.Posterior(ctx, learn.PosteriorOptions{}))
	kit.Near(t, "the log evidence", got.LogEvidence(), want.LogEvidence(), 1e-6)
	loadedClasses := golden[learn.ClassAccumulator](t, "v4-class-accumulator.rff", classes)
	sameModel(t, "classifier", kit.Must(loadedClasses.Solve(ctx, learn.Options{})), kit.Must(classes.Solve(ctx, learn.Options{})), 1e-6)
}
