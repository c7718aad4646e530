package learn_test

import (
	"context"
	"encoding"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/neural"
)

func TestGivenModelsAreCheckedAndCopied(t *testing.T) {
	m, coef, intercepts, classes := identity{2}, kit.Dense([]float64{1, -1}), []float64{0.5}, []int{9, 4}
	kit.Is(t, kit.Err(learn.NewRegressor(m, coef.T(), intercepts)), rff.ErrShape)
	kit.Is(t, kit.Err(learn.NewRegressor(m, coef, nil)), rff.ErrShape)
	kit.Is(t, kit.Err(learn.NewRegressor(m, coef, []float64{nan})), rff.ErrNonFinite)
	kit.Is(t, kit.Err(learn.NewLogistic(m, coef, intercepts, []int{1, 2, 3})), rff.ErrShape)
	kit.Is(t, kit.Err(learn.NewLogistic(m, coef, intercepts, []int{1, 1})), rff.ErrParameter)
	r, c := kit.Must(learn.NewRegressor(m, coef, intercepts)), kit.Must(learn.NewLogistic(m, coef, intercepts, classes))
	coef.Zero()
	r.Coefficients().Zero()
	intercepts[0], r.Intercepts()[0], classes[1], c.Classes()[1] = 0, 0, 0, 0

	x := kit.Dense([]float64{3, 1}, []float64{-1e4, 0})
	kit.Close(t, "predictions", kit.Must(r.Predict(nil, x)), column(2.5, -9999.5), 0)
	kit.Close(t, "extreme probabilities", kit.Dense(kit.Must(c.ProbabilitiesRow(nil, x.RawRowView(1)))), kit.Dense([]float64{1, 0}), 0)
	if got := kit.Must(c.Predict(nil, x)); !slices.Equal(got, []int{4, 9}) {
		t.Errorf("labels %v, want [4 9]", got)
	}
	kit.Is(t, kit.Err(r.PredictRow(nil, []float64{1e308, -1e308})), rff.ErrNonFinite)
	kit.Is(t, kit.Err(r.PredictRow(nil, []float64{0, nan})), rff.ErrNonFinite, "x is NaN")
	kit.Is(t, kit.Err(r.PredictRow(x.RawRowView(0)[:1], x.RawRowView(0))), rff.ErrParameter, "overlap")
	kit.Is(t, kit.Err(c.Probabilities(x, x)), rff.ErrParameter, "overlap")
	kit.Is(t, kit.Err(c.Predict(make([]int, 3), x)), rff.ErrShape)
	kit.Is(t, kit.Err(c.PredictRow(nil)), rff.ErrShape)
}

func TestZeroValuesAreErrors(t *testing.T) {
	ctx, x := t.Context(), column(1)
	for i := range 2 {
		r, c, p := []*learn.Regressor{nil, {}}[i], []*learn.Classifier{nil, {}}[i], []*learn.Posterior{nil, {}}[i]
		a, ca := []*learn.Accumulator{nil, {}}[i], []*learn.ClassAccumulator{nil, {}}[i]
		for _, err := range []error{
			kit.Err(r.Predict(nil, x)), kit.Err(r.PredictRow(nil, nil)), kit.Err(c.Predict(nil, x)), kit.Err(c.PredictRow(nil)),
			kit.Err(c.Scores(nil, x)), kit.Err(c.Probabilities(nil, x)), kit.Err(c.ProbabilitiesRow(nil, nil)),
			kit.Err(p.Variance(nil, x)), kit.Err(p.Draw(rand.NewPCG(1, 1))), kit.Err(p.Mean().Predict(nil, x)),
			a.Add(ctx, x, x), a.Merge(a), kit.Err(a.Solve(ctx, fixed(1))), kit.Err(a.Posterior(ctx, known)),
			ca.Add(ctx, x, []int{1}), ca.Merge(ca), kit.Err(ca.Solve(ctx, fixed(1))),
		} {
			kit.Is(t, err, rff.ErrParameter)
		}
		if r.Alpha() != 0 || !r.Coefficients().IsEmpty() || c.Classes() != nil || c.Intercepts() != nil || a.Rows() != 0 || ca.Transformer() != nil {
			t.Error("a zero value claims to hold something")
		}
	}
}

func TestMemory(t *testing.T) {
	kit.SkipUnderRace(t)
	const n = 100000 // the features would take 51 MB
	ctx, m := t.Context(), newMap(3, 32, 1)
	x, y := oneTarget(1, n)
	_, _, labels := waves(1, 100)
	c := kit.Must(learn.FitLogistic(ctx, m, rows(x, 0, 100), labels, fixed(1)))
	p := kit.Must(accumulate(m, rows(x, 0, 100), rows(y, 0, 100)).Posterior(ctx, known))
	r, out := p.Mean(), mat.NewDense(n, 1, nil)
	for name, f := range map[string]func(){
		"FitRidge": func() { kit.Must(learn.FitRidge(ctx, m, x, y, learn.Options{})) },
		"Predict":  func() { kit.Must(r.Predict(out, x)) },
		"Variance": func() { kit.Must(p.Variance(out.RawMatrix().Data, x)) },
	} {
		if bytes := kit.Allocated(f); bytes > 10<<20 {
			t.Errorf("%s allocated %d bytes", name, bytes)
		}
	}
	kit.Near(t, "allocations for rows", testing.AllocsPerRun(20, func() {
		var dst [3]float64
		row := []float64{1, 2, 3}
		kit.Must(r.PredictRow(dst[:1], row))
		kit.Must(c.PredictRow(row))
		kit.Must(c.ProbabilitiesRow(dst[:], row))
	}), 0, 0)
}

// golden loads the named file, which a released version saved from v. optional is as for CheckFormat.
func golden[T any, P kit.Saved[T]](t *testing.T, name string, v encoding.BinaryMarshaler, optional ...int) P {
	data := kit.Golden(name, func() []byte { return kit.Must(v.MarshalBinary()) })
	kit.CheckFormat[T, P](t, data, optional...)
	return kit.Must(kit.Load[T, P](data))
}

func TestGoldenModels(t *testing.T) {
	ctx, m := t.Context(), newMap(3, 2, 1)
	x, y, labels := waves(1, 30)
	_, y0 := oneTarget(1, 30)
	same := func(got, want *mat.Dense) { t.Helper(); kit.Close(t, "a loaded value's output", got, want, 1e-7) }

	r := kit.Must(learn.FitRidge(ctx, kit.Must(neural.New(neural.Config{InputDim: 3, Width: 3, WeightStd: 1})), x, y, fixed(0.5)))
	loaded := golden[learn.Regressor](t, "v1-regressor.rff", r)
	same(kit.Must(loaded.Predict(nil, x)), kit.Must(r.Predict(nil, x)))
	kit.Near(t, "alpha", loaded.Alpha(), 0.5, 0)

	c := kit.Must(learn.FitLogistic(ctx, m, x, labels, fixed(0.5)))
	same(kit.Must(golden[learn.Classifier](t, "v1-logistic.rff", c).Probabilities(nil, x)), kit.Must(c.Probabilities(nil, x)))

	ca := kit.Must(learn.NewClassAccumulator(m, []int{-7, 3, 40}))
	kit.Must(0, ca.Add(ctx, x, labels))
	c = kit.Must(golden[learn.ClassAccumulator](t, "v1-class-accumulator.rff", ca).Solve(ctx, fixed(0.5)))
	ridge := golden[learn.Classifier](t, "v1-ridge-classifier.rff", kit.Must(ca.Solve(ctx, fixed(0.5))))
	same(kit.Must(ridge.Scores(nil, x)), kit.Must(c.Scores(nil, x)))
	kit.Is(t, kit.Err(ridge.Probabilities(nil, x)), rff.ErrUnsupported)
	if !slices.Equal(ridge.Classes(), []int{-7, 3, 40}) {
		t.Errorf("classes %v", ridge.Classes())
	}

	a := accumulate(m, x, y0)
	p := kit.Must(golden[learn.Accumulator](t, "v1-accumulator.rff", a).Posterior(ctx, known))
	saved := golden[learn.Posterior](t, "v1-posterior.rff", kit.Must(a.Posterior(ctx, known)))
	same(column(kit.Must(saved.Variance(nil, x))...), column(kit.Must(p.Variance(nil, x))...))
	same(kit.Must(saved.Mean().Predict(nil, x)), kit.Must(kit.Must(a.Solve(ctx, fixed(0.045))).Predict(nil, x)))
	same(column(saved.NoiseVariance(), saved.LogEvidence()), column(0.09, p.LogEvidence()))
}

func ones(m rff.Transformer) []float64 { return slices.Repeat([]float64{1}, m.InputDim()) }

func useRegressor(t *testing.T, r *learn.Regressor) {
	y, err := r.PredictRow(nil, ones(r.Transformer()))
	kit.Finite(t, y, err)
}

func useClassifier(t *testing.T, c *learn.Classifier) {
	if label, err := c.PredictRow(ones(c.Transformer())); err == nil && !slices.Contains(c.Classes(), label) {
		t.Errorf("label %d is not among %v", label, c.Classes())
	}
	p, err := c.ProbabilitiesRow(nil, ones(c.Transformer()))
	kit.Finite(t, p, err)
}

func FuzzRegressor(f *testing.F)  { kit.Fuzz(f, useRegressor) }
func FuzzClassifier(f *testing.F) { kit.Fuzz(f, useClassifier) }

func FuzzAccumulator(f *testing.F) {
	kit.Fuzz(f, func(t *testing.T, a *learn.Accumulator) {
		if r, err := a.Solve(context.Background(), learn.Options{}); err == nil {
			useRegressor(t, r)
		}
		if p, err := a.Posterior(context.Background(), learn.PosteriorOptions{}); err == nil {
			usePosterior(t, p)
		}
	})
}

func FuzzClassAccumulator(f *testing.F) {
	kit.Fuzz(f, func(t *testing.T, a *learn.ClassAccumulator) {
		_ = a.Merge(a)
		if c, err := a.Solve(context.Background(), learn.Options{}); err == nil {
			useClassifier(t, c)
		}
	})
}

func usePosterior(t *testing.T, p *learn.Posterior) {
	v, err := p.Variance(nil, kit.Dense(ones(p.Mean().Transformer())))
	kit.Finite(t, v, err)
	if r, err := p.Draw(rand.NewPCG(1, 1)); err == nil {
		useRegressor(t, r)
	}
}

func FuzzPosterior(f *testing.F) { kit.Fuzz(f, usePosterior) }
