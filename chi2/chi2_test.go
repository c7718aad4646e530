package chi2_test

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/chi2"
	"github.com/rff/rff/internal/conformance"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/nystroem"
	"github.com/rff/rff/pipeline"
)

func additive(dim, steps int, interval float64) *chi2.Map {
	return kit.Must(chi2.NewAdditive(chi2.AdditiveConfig{InputDim: dim, Steps: steps, Interval: interval}))
}

func skewed(skew float64, dim, frequencies int, seed uint64) *chi2.Map {
	return kit.Must(chi2.NewSkewed(chi2.SkewedConfig{Kernel: chi2.Skewed{Skew: skew}, InputDim: dim, NumFrequencies: frequencies, Seed: seed}))
}

// logNormal returns positive rows.
func logNormal(rows, cols int) *mat.Dense {
	x := kit.Normal(1, rows, cols)
	x.Apply(func(_, _ int, v float64) float64 { return math.Exp(v) }, x)
	return x
}

func sklearn(name string) *mat.Dense {
	return kit.Dense(kit.JSON[map[string][][]float64]("testdata/sklearn.json")[name]...)
}

func TestConformance(t *testing.T) {
	x := logNormal(40, 3)
	t.Run("additive", func(t *testing.T) { conformance.Run(t, additive(3, 3, 0), x) })
	t.Run("skewed", func(t *testing.T) { conformance.Run(t, skewed(0.5, 3, 7, 1), x) })
	for _, k := range []rff.Evaluator{chi2.Additive{}, &chi2.Skewed{Skew: 0.5}} {
		m := kit.Must(nystroem.Fit(t.Context(), nystroem.Config{Kernel: k, NumLandmarks: 6}, x))
		t.Run(fmt.Sprintf("Nystroem on %T", k), func(t *testing.T) { conformance.Run(t, m, x) })
	}
}

func TestAdditiveAgreesWithScikitLearn(t *testing.T) {
	x, settings := sklearn("x"), sklearn("additive")
	rows, dim := x.Dims()
	for i := range settings.RawMatrix().Rows {
		m := additive(dim, int(settings.At(i, 0)), settings.At(i, 1))
		for name, form := range kit.Forms(x) {
			kit.Close(t, fmt.Sprint(m, name), kit.Must(m.Transform(nil, form)), sklearn(fmt.Sprint("additive ", i)), 1e-12)
		}
	}
	kit.Close(t, "no Steps", kit.Must(additive(dim, 0, 0).Transform(nil, x)), sklearn("additive 1"), 1e-12)

	gram := kit.Must(rff.Gram(nil, chi2.Additive{}, x, x))
	distances := mat.NewDense(rows, rows, nil)
	distances.Apply(func(i, j int, k float64) float64 { return 2*k - gram.At(i, i) - gram.At(j, j) }, gram)
	kit.Close(t, "minus the distance", distances, sklearn("minus the distance"), 1e-12)
}

func TestAdditiveTendsToItsKernel(t *testing.T) {
	// The spectrum past 60 x 0.15 is exp(-28), and the kernel repeats at 2π/0.15, where it is exp(-21).
	kit.Near(t, "the error", kit.Must(rff.Audit(t.Context(), additive(3, 60, 0.15), chi2.Additive{}, logNormal(30, 3))).MaxError, 0, 1e-6)
}

func TestExponentialKernelAgreesWithItsReferenceValues(t *testing.T) {
	x := kit.Dense([]float64{0, 1, 3}, []float64{0, 3, 1})
	exponential := func(m *chi2.Map) float64 {
		z := kit.Must(m.Transform(nil, x))
		return rff.GaussianFromGamma(1).Eval(z.RawRowView(0), z.RawRowView(1))
	}
	kit.Near(t, "20 steps", exponential(additive(3, 20, 0.2)), 0.13534, 5e-5)
	kit.Near(t, "the default", exponential(additive(3, 0, 0)), 0.254, 5e-4)

	const frequencies = 5000 // each has a variance of at most 1/2
	first := additive(3, 20, 0.2)
	second := kit.Must(rff.New(rff.Config{Kernel: rff.GaussianFromGamma(1), InputDim: first.OutputDim(), NumFrequencies: frequencies}))
	z := kit.Must(kit.Must(pipeline.Chain(first, second)).Transform(nil, x))
	kit.Near(t, "a chain", floats.Dot(z.RawRowView(0), z.RawRowView(1)), 0.13534, 4*math.Sqrt(0.5/frequencies))
}

func TestSkewedAgreesWithItsReferenceValues(t *testing.T) {
	kit.Near(t, "k(-0.5, 1)", chi2.Skewed{}.Eval([]float64{-0.5}, []float64{1}), 0.8, 1e-15)

	// A column of scikit-learn's has a variance of at most 3/2.
	x, settings := sklearn("x"), sklearn("skewed settings")
	gram := kit.Must(rff.Gram(nil, chi2.Skewed{Skew: settings.At(0, 0)}, x, x))
	kit.Close(t, "scikit-learn's estimate", gram, sklearn("skewed estimate"), 4*math.Sqrt(1.5/settings.At(0, 1)))
}

func TestSkewedIsUnbiased(t *testing.T) {
	frequencies := 100_000 // each has a variance of at most 1
	if testing.Short() {
		frequencies = 2000
	}
	for _, skew := range []float64{0, 1e-3, 50} {
		for _, dim := range []int{1, 4} {
			x, c := logNormal(6, dim), skew
			if skew == 0 {
				c = 1
			}
			x.Set(0, 0, -0.999*c)
			x.Set(1, 0, 0)
			x.Set(2, 0, 1e200)
			accuracy := kit.Must(rff.Audit(t.Context(), skewed(skew, dim, frequencies, uint64(dim)), chi2.Skewed{Skew: skew}, x))
			kit.Near(t, fmt.Sprintf("the error at skew %g, d=%d", skew, dim), accuracy.MaxError, 0, 4/math.Sqrt(float64(frequencies)))
		}
	}
}

func TestKernelsKeepTheirDigitsAtAnyScale(t *testing.T) {
	for _, scale := range []float64{1e-300, 1e-160, 1e-101, 1, 1e160, 4e307} {
		x, y := []float64{scale, 0, 0}, []float64{3 * scale, 0, scale}
		kit.Near(t, "Additive", chi2.Additive{}.Eval(x, y)/scale, 1.5, 1e-15)
		kit.Near(t, "Skewed", chi2.Skewed{Skew: scale}.Eval([]float64{-scale / 2}, []float64{scale}), 0.8, 1e-15)
	}
}

func TestAValueOutsideTheDomainIsNamed(t *testing.T) {
	const cell = "row 1050, column 1"
	good, y := logNormal(4, 3), kit.Normal(1, 1100, 1)
	for _, c := range []struct {
		k     rff.Evaluator
		m     *chi2.Map
		value float64
	}{
		{chi2.Additive{}, additive(3, 1, 0), -1e-300},
		{chi2.Skewed{Skew: 2}, skewed(2, 3, 4, 1), -2},
		{chi2.Skewed{}, skewed(0, 3, 4, 1), -7},
		{chi2.Skewed{Skew: 1e308}, skewed(1e308, 3, 4, 1), 1e308},
	} {
		x := logNormal(1100, 3)
		x.Set(1050, 1, c.value)
		bad := x.RawRowView(1050)
		if v := c.k.Eval(good.RawRowView(0), bad); !math.IsNaN(v) {
			t.Errorf("%T gives %g at %g", c.k, v, c.value)
		}
		kit.Is(t, kit.Err(rff.Gram(nil, c.k, x, good)), rff.ErrNonFinite, "x is", cell)
		kit.Is(t, kit.Err(rff.Gram(nil, c.k, good, x)), rff.ErrNonFinite, "y is", cell)
		kit.Is(t, kit.Err(rff.Audit(t.Context(), c.m, c.k, x)), rff.ErrNonFinite, cell)
		kit.Is(t, kit.Err(nystroem.Fit(t.Context(), nystroem.Config{Kernel: c.k, NumLandmarks: 2}, x)), rff.ErrNonFinite, cell)

		landmarks := kit.Must(nystroem.FromLandmarks(c.k, good))
		kit.Is(t, kit.Err(landmarks.Jacobian(nil, bad)), rff.ErrNonFinite, "column 1")
		kit.Is(t, kit.Err(c.m.Jacobian(nil, bad)), rff.ErrNonFinite, "column 1")
		for _, m := range []rff.Transformer{c.m, landmarks} {
			model := kit.Must(learn.NewRegressor(m, kit.Normal(1, 1, m.OutputDim()), []float64{0}))
			for _, form := range kit.Forms(x) {
				kit.Is(t, kit.Err(m.Transform(nil, form)), rff.ErrNonFinite, cell)
				kit.Is(t, kit.Err(model.Predict(nil, form)), rff.ErrNonFinite, cell)
			}
			kit.Is(t, kit.Err(learn.FitRidge(t.Context(), m, x, y, learn.Options{})), rff.ErrNonFinite, cell)
		}
	}
	kit.Is(t, kit.Err(additive(2, 2, 0).Jacobian(nil, []float64{1, 0})), rff.ErrNonFinite, "column 1", "derivative")
}

func TestBadFieldsAreNamed(t *testing.T) {
	for cfg, want := range map[chi2.AdditiveConfig]struct {
		err   error
		field string
	}{
		{}:                                         {rff.ErrParameter, "InputDim"},
		{InputDim: 1, Steps: -1}:                   {rff.ErrParameter, "Steps"},
		{InputDim: 1, Steps: 4}:                    {rff.ErrParameter, "Interval"},
		{InputDim: 1, Interval: -1}:                {rff.ErrParameter, "Interval"},
		{InputDim: 1, Interval: math.NaN()}:        {rff.ErrParameter, "Interval"},
		{InputDim: 1, Interval: math.Inf(1)}:       {rff.ErrParameter, "Interval"},
		{InputDim: 1, Steps: 1025, Interval: 1}:    {rff.ErrTooLarge, "Steps"},
		{InputDim: 1 << 24, Steps: 5, Interval: 1}: {rff.ErrTooLarge, "features"},
	} {
		kit.Is(t, kit.Err(chi2.NewAdditive(cfg)), want.err, want.field)
	}
	kit.Is(t, kit.Err(chi2.NewSkewed(chi2.SkewedConfig{NumFrequencies: 1})), rff.ErrParameter, "InputDim")
	kit.Is(t, kit.Err(chi2.NewSkewed(chi2.SkewedConfig{InputDim: 1})), rff.ErrParameter, "NumFrequencies")
	kit.Is(t, kit.Err(chi2.NewSkewed(chi2.SkewedConfig{InputDim: 1 << 16, NumFrequencies: 1 << 16})), rff.ErrTooLarge, "NumFrequencies")
	for _, skew := range []float64{-1, math.NaN(), math.Inf(1)} {
		k, x := chi2.Skewed{Skew: skew}, logNormal(1, 1)
		kit.Is(t, kit.Err(chi2.NewSkewed(chi2.SkewedConfig{Kernel: k, InputDim: 1, NumFrequencies: 1})), rff.ErrParameter, "Skew")
		kit.Is(t, kit.Err(rff.Gram(nil, k, x, x)), rff.ErrParameter, "Skew")
	}
}

func BenchmarkTransform(b *testing.B) {
	x := logNormal(10000, 64)
	for name, m := range map[string]*chi2.Map{"additive": additive(64, 2, 0), "additive16": additive(64, 16, 0.2), "skewed": skewed(1, 64, 1024, 1)} {
		serial, dst := m.WithWorkers(1), mat.NewDense(10000, m.OutputDim(), nil)
		b.Run(name, func(b *testing.B) {
			kit.Must(serial.Transform(dst, x)) // which faults the pages in
			for b.Loop() {
				kit.Must(serial.Transform(dst, x))
			}
		})
	}
}
