package nystroem_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/conformance"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/neural"
	"github.com/rff/rff/nystroem"
	"github.com/rff/rff/polynomial"
)

var (
	ctx  = context.Background()
	unit = rff.Gaussian{LengthScale: 1}

	// nested has every kind of built-in kernel, for three columns.
	nested = rff.Sum{Weights: []float64{3, 0, 2, 1}, Kernels: []rff.Kernel{
		rff.ARD{LengthScales: []float64{1, math.Inf(1), 2}, Kernel: rff.Product{Kernels: []rff.Kernel{
			rff.Matern{Nu: 2.5, LengthScale: 2}, rff.Cosine{Frequencies: []float64{0.1, 0.2, -0.3}}, rff.Cauchy{LengthScale: 3},
		}}},
		unit,
		rff.Sum{Kernels: []rff.Kernel{rff.Laplacian{LengthScale: 4}, rff.RationalQuadratic{Alpha: 0.7, LengthScale: 1}}},
		rff.Periodic{Period: 5, LengthScale: 1.5},
	}}
)

// own is a user's kernel.
type own func(x, y []float64) float64

func (k own) Eval(x, y []float64) float64 { return k(x, y) }

var (
	linear = own(floats.Dot)
	cubic  = own(func(x, y []float64) float64 { return math.Pow(1+floats.Dot(x, y), 3) })
)

func network(a neural.Activation) neural.LimitKernel {
	return kit.Must(neural.NewLimitKernel(neural.Config{Activation: a, InputDim: 3, WeightStd: 0.3, BiasStd: 0.2}))
}

// builtIn lists kernels for three columns.
func builtIn() map[string]rff.Evaluator {
	return map[string]rff.Evaluator{
		"Gaussian": unit, "nested": nested, "rough Matern": rff.Matern{Nu: 0.3, LengthScale: 2},
		"Matern 1": rff.Matern{Nu: 1, LengthScale: 2}, "Matern 1/2": &rff.Matern{Nu: 0.5, LengthScale: 2},
		"ReLU": network(neural.ReLU), "Step": network(neural.Step), "Erf": network(neural.Erf), "Tanh": network(neural.Tanh),
	}
}

func fit(k rff.Evaluator, landmarks int, x mat.Matrix) *nystroem.Map {
	return kit.Must(nystroem.Fit(ctx, nystroem.Config{Kernel: k, NumLandmarks: landmarks, Seed: 1}, x))
}

// estimate returns z(x)·z(y) for each pair of rows.
func estimate(m *nystroem.Map, x, y mat.Matrix) *mat.Dense {
	var k mat.Dense
	k.Mul(kit.Must(m.Transform(nil, x)), kit.Must(m.Transform(nil, y)).T())
	return &k
}

func rmsError(m *nystroem.Map, k rff.Evaluator, x *mat.Dense) float64 {
	diff := estimate(m, x, x)
	diff.Sub(diff, kit.Must(rff.Gram(nil, k, x, x)))
	return mat.Norm(diff, 2) / float64(x.RawMatrix().Rows)
}

func TestConformance(t *testing.T) {
	x := kit.Normal(1, 40, 3)
	for _, name := range []string{"Gaussian", "nested", "ReLU"} {
		t.Run(name, func(t *testing.T) { conformance.Run(t, fit(builtIn()[name], 7, x), x) })
	}
	for name, k := range map[string]rff.Evaluator{"own": cubic, "own part": rff.Sum{Kernels: []rff.Kernel{unit, kit.Sinc{}}}} {
		t.Run(name, func(t *testing.T) { conformance.Run(t, fit(k, 7, x), x, conformance.NoJacobian, conformance.NotSaved) })
	}
}

func TestAgreesWithScikitLearn(t *testing.T) {
	fixture := kit.JSON[map[string][][]float64]("testdata/sklearn.json")
	landmarks, x := kit.Dense(fixture["landmarks"]...), kit.Dense(fixture["x"]...)
	for name, k := range map[string]rff.Evaluator{
		"rbf": rff.GaussianFromGamma(0.3), "rbf_long": rff.GaussianFromGamma(0.03), "laplacian": rff.Laplacian{LengthScale: 2}, "poly": cubic,
	} {
		m := kit.Must(nystroem.FromLandmarks(k, landmarks))
		kit.Close(t, name, estimate(m, x, x), kit.Dense(fixture[name]...), 1e-9)
		kit.Close(t, "the landmarks", m.Landmarks(), landmarks, 0)
	}
}

func TestExactOnItsLandmarks(t *testing.T) {
	x, elsewhere, kernels := kit.Normal(1, 60, 3), kit.Normal(2, 5, 3), builtIn()
	kernels["cubic"] = cubic
	for name, k := range kernels {
		m := fit(k, 8, x)
		kit.Close(t, name, estimate(m, m.Landmarks(), elsewhere), kit.Must(rff.Gram(nil, k, m.Landmarks(), elsewhere)), 1e-10)
	}
	// Several panels and strips, and scales up to those at which most landmarks add nothing.
	x = kit.Normal(3, 150, 3)
	for _, scale := range []float64{1e-3, 1, 5, 100, 1e9} {
		k := rff.Gaussian{LengthScale: scale}
		m := kit.Must(nystroem.FromLandmarks(k, x))
		kit.Close(t, fmt.Sprint("at a scale of ", scale), estimate(m, x, x), kit.Must(rff.Gram(nil, k, x, x)), 1e-11)
	}
}

func TestRepeatedLandmarks(t *testing.T) {
	m := kit.Must(nystroem.FromLandmarks(rff.GaussianFromGamma(0.5), kit.Dense([]float64{0}, []float64{0}, []float64{1})))
	kit.Close(t, "the landmarks", m.Landmarks(), kit.Dense([]float64{0}, []float64{1}), 0)
	kit.Near(t, "K(0, 1)", estimate(m, m.Landmarks(), m.Landmarks()).At(0, 1), math.Exp(-0.5), 1e-15)
}

func TestFindsTheRankAndRareRows(t *testing.T) {
	for want, k := range map[int]rff.Evaluator{3: linear, 20: cubic} {
		if got := fit(k, 50, kit.Normal(1, 300, 3)).OutputDim(); got != want {
			t.Errorf("F = %d, but the kernel has rank %d", got, want)
		}
	}
	// Three rows in 20,000 are mostly missing from the sample; the others' kernel may be 0.
	x, rare := mat.NewDense(20000, 3, nil), kit.Dense([]float64{9, 0, 0}, []float64{0, 9, 0}, []float64{0, 0, 9})
	for i := range 3 {
		x.SetRow(6000*i+7, rare.RawRowView(i))
	}
	for _, k := range []rff.Evaluator{unit, linear} {
		kit.Close(t, "the rare rows", estimate(fit(k, 10, x), rare, rare), kit.Must(rff.Gram(nil, k, rare, rare)), 1e-12)
	}
}

func TestBeatsUniformLandmarks(t *testing.T) {
	x := kit.Normal(1, 600, 3)
	inUnits := mat.DenseCopyOf(x)
	inUnits.Apply(func(_, j int, v float64) float64 { return v * math.Pow(1000, float64(j)) }, x)
	for name, c := range map[string]struct {
		k rff.Evaluator
		x *mat.Dense
	}{
		"Gaussian": {unit, x}, "own": {own(unit.Eval), x}, "ReLU": {network(neural.ReLU), x},
		"ARD":      {rff.ARD{Kernel: unit, LengthScales: []float64{1, 1e3, 1e6}}, inUnits},
		"Periodic": {rff.Periodic{Period: 0.1, LengthScale: 2}, x}, // where means of rows are no use
	} {
		rows, got, uniform := c.x.Slice(400, 600, 0, 3).(*mat.Dense), 0.0, 0.0
		for i := range 4 {
			uniform += rmsError(kit.Must(nystroem.FromLandmarks(c.k, c.x.Slice(40*i, 40*i+40, 0, 3))), c.k, rows) / 4
			cfg := nystroem.Config{Kernel: c.k, NumLandmarks: 40, Seed: uint64(1 + i)}
			got += rmsError(kit.Must(nystroem.Fit(ctx, cfg, c.x.Slice(0, 400, 0, 3))), c.k, rows) / 4
		}
		if got > 0.9*uniform {
			t.Errorf("%s: the error on new rows is %.3g, and %.3g with uniform landmarks", name, got, uniform)
		}
	}
}

// scikit-learn's landmarks are uniform, and on the same landmarks its estimates are ours.
func TestErrorOnRealData(t *testing.T) {
	kit.SkipUnlessLong(t)
	for name, target := range map[string]float64{"digits": 0.85, "cpu": 0.6} {
		x, _ := kit.Data(t, name+"-train")
		n, d := x.Dims()
		if name == "cpu" {
			for j := range d {
				column := mat.Col(nil, j, x)
				floats.AddConst(-floats.Sum(column)/float64(n), column)
				floats.Scale(math.Sqrt(float64(n))/floats.Norm(column, 2), column)
				x.SetCol(j, column)
			}
		}
		pick := func(seed uint64, count int) *mat.Dense {
			rows := mat.NewDense(count, d, nil)
			for i, row := range kit.Rand(seed).Perm(n)[:count] {
				rows.SetRow(i, x.RawRowView(row))
			}
			return rows
		}
		k := rff.Gaussian{LengthScale: kit.Must(rff.MedianLengthScale(x))}
		var ours, uniform float64
		for seed := range uint64(5) {
			rows := pick(100+seed, 1000)
			ours += rmsError(kit.Must(nystroem.Fit(ctx, nystroem.Config{Kernel: k, NumLandmarks: 500, Seed: seed}, x)), k, rows) / 5
			uniform += rmsError(kit.Must(nystroem.FromLandmarks(k, pick(seed, 500))), k, rows) / 5
		}
		t.Logf("%s: RMS error %.3g, which is %.2f of uniform landmarks' %.3g", name, ours, ours/uniform, uniform)
		if ours > target*uniform {
			t.Errorf("%s: want at most %g", name, target)
		}
	}
}

func TestJacobianAgreesWithDifferences(t *testing.T) {
	const h = 1e-5
	x := []float64{0.3, -0.7, 1.1}
	for name, k := range builtIn() {
		m := kit.Must(nystroem.FromLandmarks(k, kit.Normal(1, 4, 3)))
		want := mat.NewDense(m.OutputDim(), 3, nil)
		for i := range x {
			up, down := slices.Clone(x), slices.Clone(x)
			up[i], down[i] = x[i]+h, x[i]-h
			rise := kit.Must(m.TransformRow(nil, up))
			floats.Sub(rise, kit.Must(m.TransformRow(nil, down)))
			want.SetCol(i, floats.ScaleTo(rise, 0.5/h, rise))
		}
		kit.Close(t, name, kit.Must(m.Jacobian(nil, x)), want, 1e-7)
		if _, err := m.Jacobian(nil, m.Landmarks().RawRowView(0)); err != nil {
			t.Errorf("%s on a landmark: %v", name, err)
		}
	}
}

func TestRowsAllocateNothing(t *testing.T) {
	kit.SkipUnderRace(t)
	for name, k := range builtIn() {
		m := kit.Must(nystroem.FromLandmarks(k, kit.Normal(1, 3, 3)))
		if allocations := testing.AllocsPerRun(3, func() {
			var x, z [3]float64
			kit.Must(m.TransformRow(z[:], x[:]))
		}); allocations > 0 {
			t.Errorf("%s: %g allocations", name, allocations)
		}
	}
}

func TestKeepsNoReference(t *testing.T) {
	k, x := rff.ARD{Kernel: unit, LengthScales: []float64{1, 2, 3}}, kit.Normal(1, 5, 3)
	m := kit.Must(nystroem.FromLandmarks(k, x))
	before := kit.Must(m.MarshalBinary())
	k.LengthScales[0] = 9
	x.Zero()
	m.Landmarks().Zero()
	if !slices.Equal(kit.Must(m.MarshalBinary()), before) {
		t.Error("the map changed with its inputs")
	}
}

// A Func with a kink is integrated only to 2e-3, so its kernel is not quite semidefinite.
func TestTakesAKernelWithSmallErrors(t *testing.T) {
	noisy := own(func(x, y []float64) float64 {
		return rff.Gaussian{LengthScale: 3}.Eval(x, y) + 1e-3*math.Sin(1e6*floats.Dot(x, y))
	})
	x := kit.Normal(1, 200, 2)
	for _, m := range []*nystroem.Map{fit(noisy, 50, x), kit.Must(nystroem.FromLandmarks(noisy, x))} {
		if got := rmsError(m, noisy, x); got > 0.01 {
			t.Errorf("%v has an error of %g", m, got)
		}
	}
}

func TestRefusals(t *testing.T) {
	x := kit.Normal(1, 30, 3)
	try := func(k rff.Evaluator, landmarks int, x mat.Matrix) error {
		return kit.Err(nystroem.Fit(ctx, nystroem.Config{Kernel: k, NumLandmarks: landmarks}, x))
	}
	kit.Is(t, try(nil, 5, x), rff.ErrParameter, "Kernel")
	kit.Is(t, try((*neural.LimitKernel)(nil), 5, x), rff.ErrParameter, "Kernel")
	kit.Is(t, try(rff.Gaussian{}, 5, x), rff.ErrParameter, "LengthScale")
	kit.Is(t, try(unit, 0, x), rff.ErrParameter, "NumLandmarks")
	kit.Is(t, try(unit, 5, nil), rff.ErrShape)
	kit.Is(t, try(network(neural.Erf), 5, kit.Normal(1, 9, 2)), rff.ErrShape)
	kit.Is(t, try(unit, 20000, mat.NewDense(20000, 1, nil)), rff.ErrTooLarge, "NumLandmarks")
	for _, landmarks := range []int{5, math.MaxInt} {
		kit.Is(t, try(linear, landmarks, mat.NewDense(30, 3, nil)), rff.ErrParameter, "is 0")
		kit.Is(t, try(own(func(x, y []float64) float64 { return math.NaN() }), landmarks, x), rff.ErrNonFinite)
		kit.Is(t, try(own(func(x, y []float64) float64 { return -1 }), landmarks, x), rff.ErrParameter, "semidefinite")
		kit.Is(t, try(own(func(x, y []float64) float64 { return 1 + floats.Distance(x, y, 2) }), landmarks, x), rff.ErrParameter, "semidefinite")
	}
	x.Set(27, 1, math.NaN())
	kit.Is(t, try(unit, 2, x), rff.ErrNonFinite, "row 27, column 1")
	kit.Is(t, kit.Err(nystroem.FromLandmarks(unit, x)), rff.ErrNonFinite, "landmarks")
}

func TestFitStopsWithItsContext(t *testing.T) {
	for _, after := range []int{1, 300, 3000, 6000} {
		ctx, cancel := context.WithCancel(ctx)
		calls := 0
		k := own(func(x, y []float64) float64 {
			if calls++; calls == after {
				cancel()
			}
			return unit.Eval(x, y)
		})
		kit.Is(t, kit.Err(nystroem.Fit(ctx, nystroem.Config{Kernel: k, NumLandmarks: 10}, kit.Normal(1, 200, 3))), context.Canceled)
		cancel()
		if calls > after+250 {
			t.Errorf("%d calls after the context ended", calls-after)
		}
	}
}

func BenchmarkTransform(b *testing.B) {
	x := kit.Normal(1, 4000, 64)
	m := kit.Must(nystroem.FromLandmarks(rff.Gaussian{LengthScale: 11}, x.Slice(0, 500, 0, 64)))
	z := kit.Must(m.Transform(nil, x))
	for b.Loop() {
		kit.Must(m.Transform(z, x))
	}
}

func BenchmarkFit(b *testing.B) {
	x := kit.Normal(1, 4000, 64)
	for b.Loop() {
		fit(rff.Gaussian{LengthScale: 11}, 500, x)
	}
}

// The kernel has rank 6 on two columns. A matrix of all pairs of landmarks would take 2 GiB.
func TestMemoryFollowsTheRank(t *testing.T) {
	if testing.Short() || strconv.IntSize == 32 {
		t.Skip("the most landmarks that there can be")
	}
	const landmarks = 1 << 14
	k := polynomial.Kernel{Degree: 2, Gamma: 1, Coef0: 1}
	for _, n := range []int{landmarks, 2 * landmarks} {
		x := kit.Normal(1, n, 2)
		var m *nystroem.Map
		bytes := kit.Allocated(func() {
			m = kit.Must(nystroem.Fit(t.Context(), nystroem.Config{Kernel: k, NumLandmarks: landmarks}, x))
		})
		if m.OutputDim() != 6 || bytes > 300<<20 {
			t.Errorf("%d rows give %d features, in %d MiB", n, m.OutputDim(), bytes>>20)
		}
		fresh := kit.Normal(2, 20, 2)
		z := kit.Must(m.Transform(nil, fresh))
		var got mat.Dense
		got.Mul(z, z.T())
		kit.Close(t, "the kernel", &got, kit.Must(rff.Gram(nil, k, fresh, fresh)), 1e-8)
	}
}
