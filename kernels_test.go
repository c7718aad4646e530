package rff_test

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/kernel"
	kit "github.com/rff/rff/internal/testkit"
)

// A kernelCase is an entry of the reference file.
type kernelCase struct {
	Kernel string
	Params struct {
		Nu, Alpha              float64
		Period, Weights, Means []float64
	}
	Scales              []float64 `json:"length_scale"`
	X, Y                []float64
	Value, Pairs, Phase float64
	Dim                 int
	Second              *float64 `json:"sigma_p2"`
	Gradient            *float64 `json:"c_k"`
	Supremum            *float64 `json:"c_k_sup"`
}

func (c kernelCase) build(dim int) rff.Kernel {
	at := func(values []float64, i int) float64 { return values[min(i, len(values)-1)] }
	if c.Kernel == "spectral_mixture" {
		mixture := rff.Sum{Weights: c.Params.Weights}
		for m := range mixture.Weights {
			wave := rff.Cosine{Frequencies: c.Params.Means[m*dim:][:dim]}
			mixture.Kernels = append(mixture.Kernels, product(ard(unit, c.Scales[m*dim:][:dim]...), wave))
		}
		return mixture
	}
	if c.Kernel == "periodic" && len(c.Scales)+len(c.Params.Period) > 2 {
		var factors []rff.Kernel
		for i := range dim {
			mask := slices.Repeat([]float64{inf}, dim)
			mask[i] = 1
			factors = append(factors, ard(rff.Periodic{Period: at(c.Params.Period, i), LengthScale: at(c.Scales, i)}, mask...))
		}
		return product(factors...)
	}
	if scales := c.Scales; len(scales) > 1 {
		c.Scales = []float64{1}
		return ard(c.build(dim), scales...)
	}
	switch l := c.Scales[0]; c.Kernel {
	case "gaussian":
		return rff.Gaussian{LengthScale: l}
	case "laplacian":
		return rff.Laplacian{LengthScale: l}
	case "cauchy":
		return rff.Cauchy{LengthScale: l}
	case "matern":
		return rff.Matern{Nu: c.Params.Nu, LengthScale: l}
	case "rational_quadratic":
		return rff.RationalQuadratic{Alpha: c.Params.Alpha, LengthScale: l}
	default:
		return rff.Periodic{Period: c.Params.Period[0], LengthScale: l}
	}
}

func kernelCases() struct{ Kernel, Variance, Moments []kernelCase } {
	type sections struct{ Kernel, Variance, Moments []kernelCase }
	file := kit.JSON[struct {
		sections
		MixtureKernel   []kernelCase `json:"mixture_kernel"`
		MixtureVariance []kernelCase `json:"mixture_variance"`
		MixtureMoments  []kernelCase `json:"mixture_moments"`
	}]("testdata/reference.json")
	return sections{
		append(file.Kernel, file.MixtureKernel...), append(file.Variance, file.MixtureVariance...), append(file.Moments, file.MixtureMoments...),
	}
}

func TestKernelValues(t *testing.T) {
	for i, c := range kernelCases().Kernel {
		k, name := c.build(len(c.X)), fmt.Sprint(c.Kernel, " ", i)
		kit.Near(t, name, k.Eval(c.X, c.Y), c.Value, 1e-12*math.Abs(c.Value))
		gram := kit.Must(rff.Gram(nil, k, kit.Dense(c.X, c.Y), kit.Dense(c.Y)))
		kit.Close(t, name+" by Gram", gram, kit.Dense([]float64{c.Value}, []float64{1}), 1e-12*math.Abs(c.Value))
	}
}

func TestKernelMoments(t *testing.T) {
	orInf := func(v *float64) float64 {
		if v == nil {
			return inf
		}
		return *v
	}
	for i, c := range kernelCases().Moments {
		k, name := c.build(c.Dim), fmt.Sprint(c.Kernel, " ", i)
		m := kit.Must(k.(rff.Momenter).Moments(c.Dim))
		kit.Near(t, name+": 1/SecondMoment", 1/m.SecondMoment, 1/orInf(c.Second), 1e-12/orInf(c.Second))
		if _, composite := k.(rff.Product); !composite {
			kit.Near(t, name+": 1/gradient", 1/m.SquaredGradientBound, 1/orInf(c.Gradient), 1e-12/orInf(c.Gradient))
		}
		if c.Supremum != nil && m.SquaredGradientBound < *c.Supremum*(1-1e-12) {
			t.Errorf("%s: the gradient bound %g is under the supremum %g", name, m.SquaredGradientBound, *c.Supremum)
		}
	}
}

func TestVarianceOfOneFrequency(t *testing.T) {
	const D = 40000
	for _, c := range kernelCases().Variance {
		k := c.build(len(c.X))
		if bound := kit.Must(k.(rff.Momenter).Moments(len(c.X))).VarianceBound; c.Pairs > bound {
			t.Errorf("%v: variance %g is over the bound %g", k, c.Pairs, bound)
		}
		m := newMap(k, len(c.X), D, rff.Cos, rff.IID)
		terms := kit.Must(m.TransformRow(nil, c.X))
		floats.Mul(terms, kit.Must(m.TransformRow(nil, c.Y)))
		floats.Scale(D, terms)
		// A term is within 3 of its mean, so its square has a variance under 9 times its own.
		kit.Near(t, fmt.Sprint(k), stat.Variance(terms, nil), c.Phase, 5*math.Sqrt(9*c.Phase/D))
	}
}

func TestSpectralMixturesHaveUnbiasedFeatures(t *testing.T) {
	const D = 20000
	cases := slices.DeleteFunc(kernelCases().Kernel, func(c kernelCase) bool { return c.Kernel != "spectral_mixture" })
	kit.Near(t, "the number of cases", float64(len(cases)), 6, 0)
	for _, c := range cases {
		for _, s := range []rff.Sampling{rff.IID, rff.Halton} {
			for _, e := range embeddings { // one frequency's variance is at most 1 - k², and 1/2 more with a phase
				m := newMap(c.build(len(c.X)), len(c.X), D, e, s)
				kit.Near(t, m.String(), estimate(m, c.X, c.Y), c.Value, 1e-12+4.5*math.Sqrt((1-c.Value*c.Value+float64(e)/2)/D))
			}
		}
	}
}

func TestCompositesFollowTheirDefinitions(t *testing.T) {
	x, y := []float64{0.3, -1}, []float64{1.1, 0.4}
	a, b := rff.Cauchy{LengthScale: 2}, sinc{}
	k := ard(rff.Sum{Kernels: []rff.Kernel{&a, product(a, b)}, Weights: []float64{1e308, 1.5e308}}, 2, 0.5)
	u, v := []float64{0.15, -2}, []float64{0.55, 0.8}
	kit.Near(t, "Eval", k.Eval(x, y), a.Eval(u, v)*(0.4+0.6*b.Eval(u, v)), 1e-15)
	kit.Is(t, kit.Err(k.Moments(2)), rff.ErrUnsupported, "Momenter")

	// The outer scales meet the inner ones at the leaves: 1/0.1² + 1/10², and 1 + 1.
	nested := ard(sum(ard(unit, 0.1, 10), ard(unit, 1, 1)), 0.1, 1)
	kit.Near(t, "SecondMoment", kit.Must(nested.Moments(2)).SecondMoment, (1e4+0.01+100+1)/2, 1e-9)
	user := kit.Must(ard(given{second: 3}, 0.5, 2).Moments(2))
	if user != (rff.Moments{SecondMoment: 12, SquaredGradientBound: 12, VarianceBound: 1}) {
		t.Errorf("a user's moments under ARD are %+v", user)
	}
	kit.Is(t, kit.Err(ard(unit, inf).Moments(1)), rff.ErrParameter, "constant")
}

func TestBadKernels(t *testing.T) {
	bad := []rff.Kernel{
		ard(unit, 1), ard(nil, 1, 1), ard(unit, 1, 0), ard(unit, -inf, 1), ard(unit, nan, 1), sum(), product(), product(unit, nil),
		rff.Sum{Kernels: []rff.Kernel{unit}, Weights: []float64{0}}, rff.Sum{Kernels: []rff.Kernel{unit}, Weights: []float64{1, 1}},
		rff.Gaussian{LengthScale: 1e-320}, rff.Cosine{}, rff.Cosine{Frequencies: []float64{1}},
		rff.Cosine{Frequencies: []float64{1, nan}}, rff.Cosine{Frequencies: []float64{-inf, 1}}, rff.Cosine{Frequencies: []float64{1e308, 1}},
	}
	for _, v := range []float64{0, -1, nan, inf} {
		bad = append(bad, rff.Gaussian{LengthScale: v}, rff.GaussianFromGamma(v), rff.Laplacian{LengthScale: v}, rff.Cauchy{LengthScale: v},
			rff.Matern{Nu: v, LengthScale: 1}, rff.Matern{Nu: 1, LengthScale: v}, rff.RationalQuadratic{Alpha: v, LengthScale: 1},
			rff.Periodic{Period: v, LengthScale: 1}, rff.Periodic{Period: 1, LengthScale: v},
			rff.Sum{Kernels: []rff.Kernel{unit, unit}, Weights: []float64{1, v - 1}})
	}
	x := kit.Normal(1, 2, 2)
	for _, k := range bad {
		kit.Is(t, k.Validate(2), rff.ErrParameter)
		kit.Is(t, kit.Err(k.(rff.Momenter).Moments(2)), rff.ErrParameter)
		kit.Is(t, kit.Err(rff.Gram(nil, k, x, x)), rff.ErrParameter)
		kit.Is(t, panicOf(func() { k.Eval(x.RawRowView(0), x.RawRowView(1)) }), rff.ErrParameter)
		kit.Is(t, panicOf(func() { k.Sample(make([]float64, 2), kit.Rand(1)) }), rff.ErrParameter)
	}
	kit.Is(t, panicOf(func() { unit.Eval([]float64{1}, []float64{1, 2}) }), rff.ErrShape)
}

func panicOf(f func()) (err error) {
	defer func() { err, _ = recover().(error) }()
	f()
	return nil
}

func TestGram(t *testing.T) {
	x, y := kit.Normal(1, 520, 2), kit.Normal(2, 515, 2)
	want := mat.NewDense(520, 515, nil)
	want.Apply(func(i, j int, _ float64) float64 { return unit.Eval(x.RawRowView(i), y.RawRowView(j)) }, want)
	for name, form := range kit.Forms(y) {
		kit.Close(t, name, kit.Must(rff.Gram(nil, unit, x, form)), want, 1e-15)
	}
	kit.Is(t, kit.Err(rff.Gram(nil, nil, x, y)), rff.ErrParameter)
	kit.Is(t, kit.Err(rff.Gram(nil, invalid{}, x, y)), errOwn)
	kit.Is(t, kit.Err(rff.Gram(nil, unit, x, y.T())), rff.ErrShape)
	kit.Is(t, kit.Err(rff.Gram(x, unit, x, y.Slice(0, 2, 0, 2))), rff.ErrParameter, "overlap")
	kit.Is(t, kit.Err(rff.Gram(nil, sinc{}, kit.Dense([]float64{1e308}), kit.Dense([]float64{-1e308}))), rff.ErrNonFinite)
	y.Set(513, 1, nan)
	kit.Is(t, kit.Err(rff.Gram(nil, unit, x, y)), rff.ErrNonFinite, "y is NaN at row 513")
}

// doubled returns Sums nested so that the last has 2^levels leaves.
func doubled(k rff.Kernel, levels int) rff.Kernel {
	for range levels {
		k = sum(k, k)
	}
	return k
}

func TestKernelsOfTooManyPartsAreRefused(t *testing.T) {
	const d = 1 << 12
	x := kit.Normal(1, 1, d)
	row := x.RawRowView(0)
	kernels := map[string]rff.Kernel{"length scales": doubled(ard(unit, slices.Repeat([]float64{1}, d)...), 17)}
	if !testing.Short() {
		kernels["parts"] = doubled(unit, 30)
	}
	for word, k := range kernels {
		for _, err := range []error{
			k.Validate(d), kit.Err(k.(rff.Momenter).Moments(d)), kit.Err(rff.Gram(nil, k, x, x)),
			kit.Err(rff.New(rff.Config{Kernel: k, InputDim: d, NumFrequencies: 1})),
			panicOf(func() { k.Eval(row, row) }), panicOf(func() { k.Sample(row, kit.Rand(1)) }),
		} {
			kit.Is(t, err, rff.ErrTooLarge, word)
		}
	}
	kit.Is(t, doubled(unit, 10).Validate(1<<22), rff.ErrTooLarge, "2047 parts")
	if s := newMap(doubled(unit, 14), 1, 1, rff.Cos, rff.IID).String(); len(s) > 30000 {
		t.Errorf("a map of many parts has a description of %d bytes", len(s))
	}
}

func TestKernelsSurviveTheirTrees(t *testing.T) {
	k := rff.Sum{Weights: []float64{1, 2, 3}, Kernels: []rff.Kernel{
		product(unit, rff.Laplacian{LengthScale: 2}, rff.Cauchy{LengthScale: 3}, rff.Cosine{Frequencies: []float64{0.5, -1}}),
		ard(sum(rff.Matern{Nu: 1.5, LengthScale: 4}, rff.RationalQuadratic{Alpha: 5, LengthScale: 6e-7}), 7, inf),
		product(rff.Periodic{Period: 8, LengthScale: 9}, overridden{unit, 1}),
	}}
	if back := kit.Must(kernel.TreeOf(&k)).Kernel(); !reflect.DeepEqual(back, k) {
		t.Errorf("got %+v, want %+v", back, k)
	}
	const want = "FeatureMap(Sum{Product{Gaussian{LengthScale:1}, Laplacian{LengthScale:2}, Cauchy{LengthScale:3}, Cosine{[0.5, -1]}}, " +
		"ARD{Sum{Matern{Nu:1.5 LengthScale:4}, RationalQuadratic{Alpha:5 LengthScale:6e-07}}, [7, +Inf]}, " +
		"Product{Periodic{Period:8 LengthScale:9}, rff_test.overridden}, [1, 2, 3]}, IID sampling, Cos embedding, d=2, D=1, F=1)"
	if got := newMap(k, 2, 1, rff.Cos, rff.IID).String(); got != want {
		t.Errorf("the description is %s", got)
	}
	// A type that embeds a built-in kernel is a user's.
	embedded := rff.Config{Kernel: struct{ rff.Gaussian }{unit}, InputDim: 2, NumFrequencies: 1, Sampling: rff.Halton}
	kit.Is(t, kit.Err(rff.New(embedded)), rff.ErrUnsupported, "IID")
}

func TestBasicKernelsEvaluateWithoutAllocating(t *testing.T) {
	wave := rff.Cosine{Frequencies: []float64{1, 2}}
	if n := testing.AllocsPerRun(10, func() {
		x, y := []float64{1, 2}, []float64{3, 4}
		_ = unit.Eval(x, y) + wave.Eval(x, y) + rff.Periodic{Period: 1, LengthScale: 1}.Eval(x, y) + rff.Matern{Nu: 1, LengthScale: 1}.Eval(x, y)
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
