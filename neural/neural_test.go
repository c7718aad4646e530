package neural_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/neural"
)

var activations = map[string]neural.Activation{"relu": neural.ReLU, "step": neural.Step, "erf": neural.Erf, "tanh": neural.Tanh}

func config(a neural.Activation, width int) neural.Config {
	return neural.Config{Activation: a, InputDim: 3, Width: width, WeightStd: 0.8, BiasStd: 0.5, Seed: 1}
}

func TestLimitKernelMatchesTheReference(t *testing.T) {
	cases := kit.JSON[struct {
		Neural []struct {
			Activation string
			WeightStd  float64 `json:"weight_std"`
			BiasStd    float64 `json:"bias_std"`
			X, Y       []float64
			Value      float64
			Variance   *float64
		}
	}]("../testdata/reference.json").Neural
	for i, c := range cases {
		k := kit.Must(neural.NewLimitKernel(neural.Config{
			Activation: activations[c.Activation], InputDim: len(c.X), WeightStd: c.WeightStd, BiasStd: c.BiasStd,
		}))
		name := fmt.Sprint(c.Activation, " ", i)
		kit.Near(t, name, k.Eval(c.X, c.Y), c.Value, 1e-12*math.Abs(c.Value)+1e-16)
		if c.Variance != nil {
			kit.Near(t, name+": variance", k.Variance(c.X, c.Y), *c.Variance, 1e-12**c.Variance+1e-16)
		}
	}
	if len(cases) == 0 {
		t.Error("no cases")
	}
}

func TestQuadratureAgreesWithClosedForms(t *testing.T) {
	x, y := []float64{3, -1, 0.5}, []float64{1, 2, 2}
	for a, c := range map[neural.Activation]struct {
		g         func(float64) float64
		tolerance float64
	}{neural.Erf: {math.Erf, 1e-13}, neural.ReLU: {func(t float64) float64 { return max(t, 0) }, 5e-3}} {
		cfg := config(a, 0)
		closed := kit.Must(neural.NewLimitKernel(cfg))
		cfg.Func = c.g
		numeric := kit.Must(neural.NewLimitKernel(cfg))
		kit.Near(t, "Eval", numeric.Eval(x, y), closed.Eval(x, y), c.tolerance)
		kit.Near(t, "Variance", numeric.Variance(x, y), closed.Variance(x, y), c.tolerance*closed.Variance(x, y))
	}
}

func TestActivationsAreAppliedToTheSameSums(t *testing.T) {
	const width = 77
	x, cfg := kit.Normal(1, 203, 3), config(0, width)
	cfg.Func = func(t float64) float64 { return t }
	sums := kit.Must(kit.Must(neural.New(cfg)).Transform(nil, x))
	for a, g := range map[neural.Activation]func(float64) float64{
		neural.ReLU: func(t float64) float64 { return max(t, 0) }, neural.Step: func(t float64) float64 { return max(math.Copysign(1, t), 0) },
		neural.Erf: math.Erf, neural.Tanh: math.Tanh,
	} {
		var want mat.Dense
		want.Apply(func(_, _ int, v float64) float64 { return g(v*math.Sqrt(width)) / math.Sqrt(width) }, sums)
		m := kit.Must(neural.New(config(a, width))).WithWorkers(3)
		for name, form := range kit.Forms(x) {
			kit.Close(t, name, kit.Must(m.Transform(nil, form)), &want, 1e-14)
		}
		kit.Close(t, "a row", kit.Dense(kit.Must(m.TransformRow(nil, x.RawRowView(0)))), want.Slice(0, 1, 0, width), 1e-14)
	}
}

func TestErrorHasTheUnitsVarianceOverTheWidth(t *testing.T) {
	const eps, q, seeds = 0.1, 0.2, 400
	x, y := []float64{1, -0.5, 0.3}, []float64{0.4, 0.8, 1}
	for name, a := range activations {
		k := kit.Must(neural.NewLimitKernel(config(a, 0)))
		limit, variance := k.Eval(x, y), k.Variance(x, y)
		enough := kit.Must(neural.ChebyshevWidth(variance, eps, q))
		for _, width := range []int{enough, 4 * enough} {
			var failures, squares float64
			cfg := config(a, width)
			for cfg.Seed = range uint64(seeds) {
				m := kit.Must(neural.New(cfg))
				miss := floats.Dot(kit.Must(m.TransformRow(nil, x)), kit.Must(m.TransformRow(nil, y))) - limit
				squares += miss * miss
				if math.Abs(miss) >= eps {
					failures++
				}
			}
			kit.Near(t, name+": squared error over its forecast", squares/seeds*float64(width)/variance, 1, 4.5*math.Sqrt(2.0/seeds))
			if failures > q*seeds {
				t.Errorf("%s: %g failures in %d", name, failures, seeds)
			}
		}
	}
}

func TestChebyshevWidth(t *testing.T) {
	for variance, want := range map[float64]float64{0: 1, 0.25: 500, 0.5: 1000, 0.5001: 1001} {
		kit.Near(t, "width", float64(kit.Must(neural.ChebyshevWidth(variance, 0.1, 0.05))), want, 0)
	}
	kit.Is(t, kit.Err(neural.ChebyshevWidth(1, 1e-12, 0.05)), rff.ErrTooLarge)
	kit.Is(t, kit.Err(neural.ChebyshevWidth(1, 0.1, 0.95)), rff.ErrParameter, "confidence")
	kit.Is(t, kit.Err(neural.ChebyshevWidth(-1, 0.1, 0.05)), rff.ErrParameter)
}

func TestBadInputIsRefused(t *testing.T) {
	for field, change := range map[string]func(*neural.Config){
		"Activation": func(c *neural.Config) { c.Activation = -1 },
		"InputDim":   func(c *neural.Config) { c.InputDim = 0 },
		"WeightStd":  func(c *neural.Config) { c.WeightStd = 0 },
		"BiasStd":    func(c *neural.Config) { c.BiasStd = math.NaN() },
	} {
		cfg := config(neural.ReLU, 4)
		change(&cfg)
		kit.Is(t, kit.Err(neural.New(cfg)), rff.ErrParameter, field)
		kit.Is(t, kit.Err(neural.NewLimitKernel(cfg)), rff.ErrParameter, field)
	}
	kit.Is(t, kit.Err(neural.New(config(neural.ReLU, 0))), rff.ErrParameter, "Width")
	kit.Is(t, kit.Err(neural.New(config(neural.ReLU, math.MaxInt))), rff.ErrTooLarge, "Width")

	cfg, x := config(neural.ReLU, 40), kit.Normal(1, 2, 3)
	m, k := kit.Must(neural.New(cfg)), kit.Must(neural.NewLimitKernel(cfg))
	kit.Is(t, kit.Err(m.TransformRow(nil, []float64{1, 1e308, 1})), rff.ErrNonFinite, "column 1")
	kit.Must(m.TransformRow(nil, []float64{1, 1e200, 1}))
	kit.Is(t, kit.Err(new(neural.Map).Transform(nil, x)), rff.ErrParameter)
	kit.Is(t, kit.Err(rff.Gram(nil, k, x.T(), x.T())), rff.ErrShape)
	kit.Is(t, kit.Err(rff.Audit(t.Context(), m, neural.LimitKernel{}, x)), rff.ErrParameter)
	cfg.Func = math.Sqrt
	m = kit.Must(neural.New(cfg))
	kit.Is(t, kit.Err(m.Transform(nil, x)), rff.ErrNonFinite, "activation")
	kit.Is(t, kit.Err(m.MarshalBinary()), rff.ErrUnsupported)
}

func TestGoldenMaps(t *testing.T) {
	x := kit.Normal(1, 4, 3)
	for name, a := range activations {
		m := kit.Must(neural.New(config(a, 5)))
		data := kit.Golden("v1-"+name+".rff", func() []byte { return kit.Must(m.MarshalBinary()) })
		kit.CheckFormat[neural.Map](t, data)
		kit.Close(t, name, kit.Must(kit.Must(kit.Load[neural.Map](data)).Transform(nil, x)), kit.Must(m.Transform(nil, x)), 1e-14)
		kit.Is(t, new(rff.FeatureMap).UnmarshalBinary(data), rff.ErrFormat, "neural.Map")
	}
}

func FuzzMap(f *testing.F) {
	kit.Fuzz(f, func(t *testing.T, m *neural.Map) {
		for _, v := range []float64{0, 1, 1e300} {
			z, err := m.TransformRow(nil, slices.Repeat([]float64{v}, m.InputDim()))
			kit.Finite(t, z, err)
		}
	})
}

// BenchmarkTransform is on the second shape of package rff's BenchmarkTransform.
func BenchmarkTransform(b *testing.B) {
	x, dst := kit.Normal(1, 10000, 64), mat.NewDense(10000, 2048, nil)
	for name, m := range map[string]rff.Transformer{
		"ReLU": kit.Must(neural.New(neural.Config{InputDim: 64, Width: 2048, WeightStd: 0.125})),
		"Erf":  kit.Must(neural.New(neural.Config{Activation: neural.Erf, InputDim: 64, Width: 2048, WeightStd: 0.125})),
		"Tanh": kit.Must(neural.New(neural.Config{Activation: neural.Tanh, InputDim: 64, Width: 2048, WeightStd: 0.125})),
		"Cos":  kit.Must(rff.New(rff.Config{Kernel: rff.Gaussian{LengthScale: 8}, InputDim: 64, NumFrequencies: 2048, Embedding: rff.Cos})),
	} {
		b.Run(name, func(b *testing.B) {
			kit.Must(m.Transform(dst, x))
			for b.Loop() {
				kit.Must(m.Transform(dst, x))
			}
		})
	}
}

func TestQuadratureFollowsAFuncThatOscillatesOrGrows(t *testing.T) {
	limit := func(g func(float64) float64) neural.LimitKernel {
		return kit.Must(neural.NewLimitKernel(neural.Config{Func: g, InputDim: 2, WeightStd: 1}))
	}
	x, y := []float64{1, 0}, []float64{0.99, 0.02}
	apart, together := 0.01*0.01+0.02*0.02, 1.99*1.99+0.02*0.02
	for _, f := range []float64{1, 6, 12.5, 35} {
		got := limit(func(t float64) float64 { return math.Sin(f * t) }).Eval(x, y)
		kit.Near(t, "a sine", got, (math.Exp(-f*f*apart/2)-math.Exp(-f*f*together/2))/2, 1e-12)
	}
	kit.Near(t, "an exponential", limit(func(t float64) float64 { return math.Exp(5 * t) }).Eval(x, y)/math.Exp(25*together/2), 1, 1e-12)
}
