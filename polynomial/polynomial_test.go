package polynomial_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/conformance"
	"github.com/rff/rff/internal/matrix"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/nystroem"
	"github.com/rff/rff/polynomial"
)

var cubic = polynomial.Kernel{Degree: 3, Gamma: 0.7, Coef0: 1.5}

func newMap(k polynomial.Kernel, dim, features int, seed uint64) *polynomial.Map {
	return kit.Must(polynomial.New(polynomial.Config{Kernel: k, InputDim: dim, NumFeatures: features, Seed: seed}))
}

func sklearn(name string) *mat.Dense {
	return kit.Dense(kit.JSON[map[string][][]float64]("testdata/sklearn.json")[name]...)
}

func TestConformance(t *testing.T) {
	x := kit.Normal(1, 40, 3)
	t.Run("sketch", func(t *testing.T) { conformance.Run(t, newMap(cubic, 3, 14, 1), x) })
	t.Run("sketch of a power of two", func(t *testing.T) { conformance.Run(t, newMap(cubic, 3, 128, 1), x) })
	t.Run("Nystroem", func(t *testing.T) {
		conformance.Run(t, kit.Must(nystroem.Fit(t.Context(), nystroem.Config{Kernel: cubic, NumLandmarks: 6}, x)), x)
	})
}

func TestKernelAgreesWithScikitLearn(t *testing.T) {
	x, want := sklearn("x"), sklearn("kernel")
	for _, k := range []rff.Evaluator{cubic, &cubic, struct{ polynomial.Kernel }{cubic}} {
		kit.Close(t, "Gram", kit.Must(rff.Gram(nil, k, x, x)), want, 1e-12)
	}
	kit.Near(t, "a Gamma of 0", polynomial.Kernel{Degree: 2}.Eval([]float64{1, 2}, []float64{3, -4}), 25, 0)
}

func TestGramAgreesWithEvalAcrossTiles(t *testing.T) {
	shapes := [][3]int{{13, 37, 5}, {7, 1100, 2}, {3, 150, 700}, {2, 2, 1<<14 + 1}}
	if testing.Short() {
		shapes = shapes[:1]
	}
	for _, shape := range shapes {
		k := polynomial.Kernel{Degree: 2, Gamma: 1 / float64(shape[2]), Coef0: 1}
		x, y := kit.Normal(1, shape[0], shape[2]), kit.Normal(2, shape[1], shape[2])
		want := mat.NewDense(shape[0], shape[1], nil)
		want.Apply(func(i, j int, _ float64) float64 { return k.Eval(x.RawRowView(i), y.RawRowView(j)) }, want)
		kit.Close(t, fmt.Sprint(shape), kit.Must(rff.Gram(nil, k, x, y)), want, 1e-12)
	}
}

func TestSketchIsUnbiased(t *testing.T) {
	draws := 1500
	if testing.Short() {
		draws = 60
	}
	for _, dim := range []int{1, 2, 7, 70} {
		x := kit.Normal(uint64(dim), 2, dim)
		floats.Add(x.RawRowView(1), x.RawRowView(0)) // so that the kernel is not near 0
		for degree := 1; degree <= 4; degree++ {
			k := polynomial.Kernel{Degree: degree, Gamma: 1 / float64(dim), Coef0: float64((dim + degree) % 2)}
			want := k.Eval(x.RawRowView(0), x.RawRowView(1))
			for _, features := range []int{2, 6, 128, 130} {
				estimates := make([]float64, draws)
				for seed := range estimates {
					z := kit.Must(newMap(k, dim, features, uint64(seed)).Transform(nil, x))
					estimates[seed] = floats.Dot(z.RawRowView(0), z.RawRowView(1))
				}
				mean, deviation := stat.MeanStdDev(estimates, nil)
				kit.Near(t, fmt.Sprintf("%+v, d=%d, F=%d", k, dim, features), mean, want, 5*deviation/math.Sqrt(float64(draws))+1e-12)
			}
		}
	}
}

// At degree 1, with a slot for each coordinate and every element kept, the sketch is a rotation.
func TestLinearSketchAgreesExactly(t *testing.T) {
	k, x := polynomial.Kernel{Degree: 1, Gamma: 2, Coef0: 3}, kit.Normal(1, 5, 15)
	for _, features := range []int{32, 128, 1024} {
		kit.Near(t, "the error", kit.Must(rff.Audit(t.Context(), newMap(k, 15, features, 1), k, x)).MaxError, 0, 1e-12)
	}
}

func TestErrorBesidePolynomialCountSketch(t *testing.T) {
	if testing.Short() {
		t.Skip("audits thousands of maps")
	}
	const rows, features = 20, 1024 // as in the fixture
	check := func(t *testing.T, name string, x *mat.Dense, draws uint64, most float64) {
		for i := range rows {
			floats.Scale(1/floats.Norm(x.RawRowView(i), 2), x.RawRowView(i))
		}
		for i, theirs := range sklearn(name).RawRowView(0) {
			k := polynomial.Kernel{Degree: 2 + i}
			var squares float64
			for seed := range draws {
				rms := kit.Must(rff.Audit(t.Context(), newMap(k, x.RawMatrix().Cols, features, seed), k, x)).RMSError
				squares += rms * rms
			}
			ratio := math.Sqrt(squares/float64(draws)) / theirs
			t.Logf("degree %d: %.2f of scikit-learn's RMS error, which is %.3g", k.Degree, ratio, theirs)
			if ratio > most {
				t.Errorf("want at most %g", most)
			}
		}
	}
	t.Run("wide", func(t *testing.T) {
		x := mat.NewDense(rows, 3000, nil)
		x.Apply(func(i, j int, _ float64) float64 { return float64(((i+1)*(j+1)*(j+1)+7*(j+1))%1009) / 1009 }, x)
		check(t, "wide", x, 150, 1.2)
	})
	t.Run("digits", func(t *testing.T) {
		x, _ := kit.Data(t, "digits-test")
		check(t, "digits", mat.DenseCopyOf(x.Slice(0, rows, 0, 64)), 1000, 0.9)
	})
}

// wideRows returns rows of three nonzeros each, among 2^20 columns.
func wideRows(rows int) *matrix.Sparse {
	x := new(matrix.Sparse)
	x.Reset(1 << 20)
	for i := range rows {
		x.AppendRow([]matrix.Entry{{Col: i % 7, Value: 1}, {Col: 1000 + i%5, Value: -0.5}, {Col: 1<<20 - 1, Value: float64(i%3) / 2}})
	}
	return x
}

func TestSparseRowsCostOnlyTheirNonzeros(t *testing.T) {
	kit.SkipUnderRace(t)
	if testing.Short() {
		t.Skip("draws two million slots")
	}
	const rows = 200
	m, x, y := newMap(polynomial.Kernel{Degree: 2}, 1<<20, 64, 1), wideRows(rows), kit.Normal(1, rows, 1)
	var z *mat.Dense
	bytes := kit.Allocated(func() {
		z = kit.Must(m.Transform(nil, x))
		model := kit.Must(learn.FitRidge(t.Context(), m, x, y, learn.Options{Alphas: []float64{1}}))
		kit.Must(model.Predict(nil, x))
	})
	if bytes > 4<<20 {
		t.Errorf("%d bytes were allocated, where one dense row is 8 MiB", bytes)
	}
	dense := make([]float64, 1<<20)
	x.Scatter(dense, rows-1)
	if !slices.Equal(kit.Must(m.TransformRow(nil, dense)), z.RawRowView(rows-1)) {
		t.Error("a dense row gives other bits")
	}
}

func TestBadFieldsAreNamed(t *testing.T) {
	x := kit.Normal(1, 3, 2)
	for _, c := range []struct {
		k     polynomial.Kernel
		want  error
		field string
	}{
		{polynomial.Kernel{}, rff.ErrParameter, "Degree"},
		{polynomial.Kernel{Degree: -2}, rff.ErrParameter, "Degree"},
		{polynomial.Kernel{Degree: 33}, rff.ErrTooLarge, "Degree"},
		{polynomial.Kernel{Degree: 2, Gamma: -1}, rff.ErrParameter, "Gamma"},
		{polynomial.Kernel{Degree: 2, Gamma: math.Inf(1)}, rff.ErrParameter, "Gamma"},
		{polynomial.Kernel{Degree: 2, Coef0: -1}, rff.ErrParameter, "Coef0"},
		{polynomial.Kernel{Degree: 2, Coef0: math.NaN()}, rff.ErrParameter, "Coef0"},
		{polynomial.Kernel{Degree: 2, Coef0: 1e200}, rff.ErrParameter, "Coef0"},
	} {
		kit.Is(t, kit.Err(polynomial.New(polynomial.Config{Kernel: c.k, InputDim: 2, NumFeatures: 4})), c.want, c.field)
		kit.Is(t, kit.Err(rff.Gram(nil, c.k, x, x)), c.want, c.field)
		kit.Is(t, kit.Err(nystroem.FromLandmarks(c.k, x)), c.want, c.field)
	}
	for _, c := range []struct {
		degree, dim, features int
		want                  error
		field                 string
	}{
		{2, 0, 4, rff.ErrParameter, "InputDim"},
		{2, 2, 0, rff.ErrParameter, "NumFeatures"},
		{2, 2, -2, rff.ErrParameter, "NumFeatures"},
		{2, 2, 7, rff.ErrParameter, "even"},
		{2, 2, 1<<24 + 2, rff.ErrTooLarge, "NumFeatures"},
		{2, 1<<24 + 1, 4, rff.ErrTooLarge, "InputDim"},
		{17, 1 << 24, 4, rff.ErrTooLarge, "Degree"},
	} {
		cfg := polynomial.Config{Kernel: polynomial.Kernel{Degree: c.degree}, InputDim: c.dim, NumFeatures: c.features}
		kit.Is(t, kit.Err(polynomial.New(cfg)), c.want, c.field)
	}
}

func TestOverflowNamesItsCell(t *testing.T) {
	const cell = "row 1050, column 1"
	x, good := kit.Normal(1, 1100, 3), kit.Normal(2, 4, 3)
	x.Set(1050, 1, -1e120)
	m := newMap(cubic, 3, 8, 1)
	for _, form := range kit.Forms(x) {
		kit.Is(t, kit.Err(m.Transform(nil, form)), rff.ErrNonFinite, cell, "Degree 3")
	}
	kit.Is(t, kit.Err(rff.Gram(nil, cubic, good, x)), rff.ErrNonFinite, "y is", cell)
	kit.Is(t, kit.Err(nystroem.Fit(t.Context(), nystroem.Config{Kernel: cubic, NumLandmarks: 3}, x)), rff.ErrNonFinite, cell)
	kit.Is(t, kit.Err(kit.Must(nystroem.FromLandmarks(cubic, good)).Transform(nil, x)), rff.ErrNonFinite, cell)

	// Past the quick bound, a row is still taken if its features are finite.
	z := kit.Must(m.TransformRow(nil, []float64{0, 1e102, 0}))
	kit.Near(t, "the length", floats.Norm(z, 2)/math.Pow(math.Sqrt(0.7)*1e102, 3), 1, 1e-12)
}

// The cubic polynomials of three columns span 20 dimensions, so as many landmarks are exact.
func TestNystroemMapIsExactAtFullRank(t *testing.T) {
	m := kit.Must(nystroem.Fit(t.Context(), nystroem.Config{Kernel: cubic, NumLandmarks: 50}, kit.Normal(1, 300, 3)))
	if m.OutputDim() != 20 {
		t.Errorf("%v, want 20 features", m)
	}
	kit.Near(t, "the error", kit.Must(rff.Audit(t.Context(), m, cubic, kit.Normal(2, 50, 3))).MaxError, 0, 1e-7)
}

func BenchmarkTransform(b *testing.B) {
	for name, x := range map[string]mat.Matrix{"dense": kit.Normal(1, 10000, 64), "sparse": wideRows(10000)} {
		_, dim := x.Dims()
		dst := mat.NewDense(10000, 2048, nil)
		for _, degree := range []int{2, 3} {
			m := newMap(polynomial.Kernel{Degree: degree, Coef0: 1}, dim, 2048, 1).WithWorkers(1)
			b.Run(fmt.Sprintf("%s/degree=%d", name, degree), func(b *testing.B) {
				for b.Loop() {
					kit.Must(m.Transform(dst, x))
				}
			})
		}
	}
}

// Without a constant the features are homogeneous, so by Euler's theorem J x is the degree times z(x).
func TestJacobianTakesMemoryInProportionToItself(t *testing.T) {
	const degree, features = 32, 1 << 14
	m := kit.Must(polynomial.New(polynomial.Config{Kernel: polynomial.Kernel{Degree: degree, Gamma: 1}, InputDim: 2, NumFeatures: features}))
	x := []float64{0.6, -0.8}
	want := mat.NewVecDense(features, kit.Must(m.TransformRow(nil, x)))
	var jacobian *mat.Dense
	if bytes := kit.Allocated(func() { jacobian = kit.Must(m.Jacobian(nil, x)) }); bytes > 4*2*8*features {
		t.Errorf("a Jacobian of %d bytes allocated %d", 2*8*features, bytes)
	}
	var got mat.VecDense
	got.MulVec(jacobian, mat.NewVecDense(2, x))
	want.ScaleVec(degree, want)
	kit.Close(t, "J x", &got, want, 1e-12*mat.Norm(want, math.Inf(1)))
}
