package mmd_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/binning"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/mmd"
	"github.com/rff/rff/neural"
	"github.com/rff/rff/pipeline"
)

func fourier(d, D int, e rff.Embedding) *rff.FeatureMap {
	return kit.Must(rff.New(rff.Config{Kernel: rff.Gaussian{LengthScale: 1}, InputDim: d, NumFrequencies: D, Embedding: e}))
}

// own is a user's type, which is not one of the library's maps.
type own struct{ rff.Transformer }

// everyMap has a map of two columns for each way that features are read.
func everyMap(t *testing.T) map[string]rff.Transformer {
	return map[string]rff.Transformer{
		"Fourier":  fourier(2, 9, rff.Cos),
		"neural":   kit.Must(neural.New(neural.Config{InputDim: 2, Activation: neural.ReLU, WeightStd: 1, BiasStd: 1, Width: 7})),
		"sparse":   kit.Must(binning.Fit(t.Context(), binning.Config{LengthScales: []float64{2}, NumGrids: 3}, kit.Normal(1, 20, 2))),
		"a user's": own{fourier(2, 5, rff.CosSin)},
	}
}

func identity() rff.Transformer {
	return kit.Must(pipeline.Linear(mat.NewDiagDense(2, []float64{1, 1}), nil))
}

func moved(x *mat.Dense, by float64) *mat.Dense {
	x = mat.DenseCopyOf(x)
	floats.AddConst(by, x.RawMatrix().Data)
	return x
}

// byPairs is the unbiased squared MMD by its definition, as three weighted means of a
// kernel over pairs of different rows. nil weights are 1.
func byPairs(k func(x, y *mat.Dense) *mat.Dense, x, y *mat.Dense, xWeights []float64) float64 {
	mean := func(a, b *mat.Dense, u, v []float64) float64 {
		var sum, total float64
		gram := k(a, b)
		for i := range u {
			for j := range v {
				if a != b || i != j {
					sum, total = sum+u[i]*v[j]*gram.At(i, j), total+u[i]*v[j]
				}
			}
		}
		return sum / total
	}
	ones := func(m *mat.Dense) []float64 { return slices.Repeat([]float64{1}, m.RawMatrix().Rows) }
	if xWeights == nil {
		xWeights = ones(x)
	}
	return mean(x, x, xWeights, xWeights) + mean(y, y, ones(y), ones(y)) - 2*mean(x, y, xWeights, ones(y))
}

func kernelOf(m rff.Transformer) func(x, y *mat.Dense) *mat.Dense {
	return func(x, y *mat.Dense) *mat.Dense {
		var gram mat.Dense
		gram.Mul(kit.Must(m.Transform(nil, x)), kit.Must(m.Transform(nil, y)).T())
		return &gram
	}
}

func TestTheStatisticAgreesWithItsDefinition(t *testing.T) {
	x, y := kit.Normal(1, 270, 2), moved(kit.Normal(2, 13, 2), 0.5)
	for name, m := range everyMap(t) {
		want, opts := byPairs(kernelOf(m), x, y, nil), mmd.Options{Map: m, Permutations: 5}
		for form, x := range kit.Forms(x) {
			kit.Near(t, name+", "+form, kit.Must(mmd.Test(t.Context(), x, y, opts)).Statistic, want, 1e-13)
		}
		kit.Near(t, name+", swapped", kit.Must(mmd.Test(t.Context(), y, x, opts)).Statistic, want, 1e-13)
	}
}

func TestGroupedRowsAgreeWithTheRunningMean(t *testing.T) {
	x, y := kit.Normal(1, 775, 2), moved(kit.Normal(2, 1001, 2), 0.3) // groups of 3, and rows left over
	bad := mat.DenseCopyOf(y)
	bad.Set(555, 1, math.NaN())
	for name, m := range everyMap(t) {
		opts := mmd.Options{Map: m, Permutations: 19}
		want := kit.Must(mmd.SquaredDistance(meanOf(t, m, x), meanOf(t, m, y)))
		for _, got := range []mmd.Result{kit.Must(mmd.Test(t.Context(), x, y, opts)), kit.Must(mmd.Test(t.Context(), kit.Scattered{M: y}, x, opts))} {
			kit.Near(t, name+": Statistic", got.Statistic, want, 1e-13)
			kit.Near(t, name+": PValue", got.PValue, 0.05, 0)
		}
		kit.Is(t, kit.Err(mmd.Test(t.Context(), x, bad, opts)), rff.ErrNonFinite, "y is NaN at row 555, column 1")
	}
}

func TestTheDefaultStatisticIsThatOfTheMedianScaleForAShift(t *testing.T) {
	x, y := kit.Normal(1, 60, 3), moved(kit.Normal(2, 50, 3), 1)
	var pooled mat.Dense
	pooled.Stack(x, y)
	k := rff.Gaussian{LengthScale: kit.Must(rff.MedianLengthScale(&pooled))}
	want := byPairs(func(x, y *mat.Dense) *mat.Dense { return kit.Must(rff.Gram(nil, k, x, y)) }, x, y, nil)
	for _, unit := range []float64{1, 1e-200, 1e200} {
		var a, b mat.Dense
		a.Scale(unit, x)
		b.Scale(unit, y)
		// A frequency's term deviates by less than twice its mean, and there are 256.
		kit.Near(t, fmt.Sprint("in units of ", unit), kit.Must(mmd.Test(t.Context(), &a, &b, mmd.Options{Permutations: 19})).Statistic, want, want/4)
	}
}

// With few rows all splits can be listed. Those that tie with the observed one count.
func TestThePValueAgreesWithListingEverySplit(t *testing.T) {
	const permutations = 9999
	rows := [][]float64{{0, 0}, {0, 0}, {1, 0}, {0, 0}, {1, 0}, {1, 0}, {0.5, 2}}
	for name, m := range everyMap(t) {
		var statistics []float64 // the first is the observed one
		for set := range uint(1 << len(rows)) {
			var parts [2][][]float64
			for i, row := range rows {
				parts[set>>i&1] = append(parts[set>>i&1], row)
			}
			if len(parts[1]) == 3 {
				statistics = append(statistics, byPairs(kernelOf(m), kit.Dense(parts[1]...), kit.Dense(parts[0]...), nil))
			}
		}
		want := float64(floats.Count(func(v float64) bool { return v >= statistics[0]-1e-12 }, statistics)) / float64(len(statistics))
		got := kit.Must(mmd.Test(t.Context(), kit.Dense(rows[:3]...), kit.Dense(rows[3:]...), mmd.Options{Map: m, Permutations: permutations}))
		kit.Near(t, name, got.PValue, want, 4*math.Sqrt(want*(1-want)/permutations)+1.0/permutations)
	}
}

func TestTheExtremePValues(t *testing.T) {
	x, y := kit.Normal(1, 30, 2), moved(kit.Normal(2, 41, 2), 20)
	same := func(n int, v float64) *mat.Dense { return moved(mat.NewDense(n, 2, nil), v) }
	candidates := everyMap(t)
	candidates["default"], candidates["BLAS"] = nil, fourier(2, 50, rff.Cos).WithBackend(rff.BackendBLAS)
	for name, m := range candidates {
		opts := mmd.Options{Map: m, Permutations: 99}
		kit.Near(t, name+": very different samples", kit.Must(mmd.Test(t.Context(), x, y, opts)).PValue, 0.01, 0)
		kit.Near(t, name+": a sample and itself", kit.Must(mmd.Test(t.Context(), x, x, opts)).PValue, 1, 0)
		for _, v := range []float64{0, 0.3, 1.7e9} {
			got := kit.Must(mmd.Test(t.Context(), same(7, v), same(258, v), opts))
			kit.Near(t, name+": equal rows", got.PValue, 1, 0)
			kit.Near(t, name+": their statistic", got.Statistic, 0, 1e-10)
		}
	}
	kit.Near(t, "two constants", kit.Must(mmd.Test(t.Context(), same(20, 1), same(20, 2), mmd.Options{})).PValue, 0.005, 0)
}

func TestAFewOddRowsAmongEqualOnesSetTheScale(t *testing.T) {
	if testing.Short() {
		t.Skip("needs rows enough for the subsample to miss those that differ")
	}
	x, y := mat.NewDense(20000, 1, nil), kit.Dense([]float64{1e-9}, []float64{1e-9})
	got := kit.Must(mmd.Test(t.Context(), x, y, mmd.Options{Permutations: 9}))
	kit.Near(t, "PValue", got.PValue, 0.1, 0)
	kit.Near(t, "Statistic", got.Statistic, 2-2*math.Exp(-0.5), 0.02)
}

func TestRowsThatDifferOnlyByRoundingSetNoScale(t *testing.T) {
	x, y := mat.NewDense(40, 1, nil), mat.NewDense(40, 1, nil)
	for i := range 40 {
		x.Set(i, 0, math.Nextafter(float64(1+i%3), float64(9*(i%2))))
		y.Set(i, 0, math.Nextafter(float64(3+i%3), float64(9*(i%2))))
	}
	kit.Near(t, "PValue", kit.Must(mmd.Test(t.Context(), x, y, mmd.Options{Permutations: 19})).PValue, 0.05, 0)
}

func TestFeaturesFarFromZeroKeepTheirDigits(t *testing.T) {
	x, y, opts := kit.Normal(1, 300, 2), moved(kit.Normal(2, 40, 2), 0.2), mmd.Options{Map: identity()}
	want := kit.Must(mmd.Test(t.Context(), x, y, opts))
	x, y = moved(x, 1e8), moved(y, 1e8)
	got := kit.Must(mmd.Test(t.Context(), x, y, opts))
	kit.Near(t, "Statistic", got.Statistic, want.Statistic, 1e-7)
	kit.Near(t, "PValue", got.PValue, want.PValue, 0)
	a := meanOf(t, opts.Map, x.Slice(0, 100, 0, 2), x.Slice(100, 170, 0, 2), x.Slice(170, 300, 0, 2))
	kit.Near(t, "SquaredDistance", kit.Must(mmd.SquaredDistance(a, meanOf(t, opts.Map, y))), want.Statistic, 1e-7)
}

func single(x *mat.Dense) mat.Matrix {
	raw := x.RawMatrix()
	g := blas32.General{Rows: raw.Rows, Cols: raw.Cols, Stride: raw.Stride}
	for _, v := range raw.Data {
		g.Data = append(g.Data, float32(v))
	}
	return rff.Float32(g)
}

func TestWorkersAndFloat32ViewsChangeNoBits(t *testing.T) {
	x, y := single(kit.Normal(1, 260, 9)), single(kit.Normal(2, 20, 9))
	want := kit.Must(mmd.Test(t.Context(), mat.DenseCopyOf(x), mat.DenseCopyOf(y), mmd.Options{Workers: 1, Permutations: 19}))
	if got := kit.Must(mmd.Test(t.Context(), x, y, mmd.Options{Workers: 5, Permutations: 19})); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestMapsSideBySideChangeNoBits(t *testing.T) {
	for _, shape := range [][2]int{{150, 3}, {600, 250}} { // several maps of one width; a wider first one, and rows in groups
		x, y := kit.Normal(1, shape[0], shape[1]), kit.Normal(2, shape[0], shape[1])
		for i := range shape[0] {
			x.Set(i, 0, 10*x.At(i, 0))
			y.Set(i, 0, 10*y.At(i, 0))
		}
		want := kit.Must(mmd.Test(t.Context(), x, y, mmd.Options{Workers: 1}))
		for _, workers := range []int{2, 5, 16} {
			if got := kit.Must(mmd.Test(t.Context(), x, y, mmd.Options{Workers: workers})); got != want {
				t.Errorf("%v on %d workers: got %v, want %v", shape, workers, got, want)
			}
		}
	}
}

func TestNeitherRowsNorFeaturesAreCopied(t *testing.T) {
	kit.SkipUnderRace(t)
	x, m := single(kit.Normal(1, 10000, 64)), fourier(64, 32, rff.CosSin) // a copy of x, or of its features, is 5 MB
	mean := kit.Must(mmd.NewMean(m))
	if bytes := kit.Allocated(func() {
		kit.Must(mmd.Test(t.Context(), x, x, mmd.Options{Map: m, Permutations: 19}))
		kit.Must(0, mean.Add(t.Context(), x))
	}); bytes > 2<<20 {
		t.Errorf("%d bytes", bytes)
	}
}

func TestTestRefuses(t *testing.T) {
	x, m := kit.Normal(1, 600, 2), fourier(2, 3, rff.Cos)
	run := func(x, y mat.Matrix, opts mmd.Options) error { return kit.Err(mmd.Test(t.Context(), x, y, opts)) }
	kit.Is(t, run(nil, x, mmd.Options{}), rff.ErrShape, "x is nil")
	kit.Is(t, run(x, x.T(), mmd.Options{}), rff.ErrShape, "y has 600 columns")
	kit.Is(t, run(x, x.Slice(0, 1, 0, 2), mmd.Options{}), rff.ErrShape, "two")
	kit.Is(t, run(x.T(), x.T(), mmd.Options{Map: m}), rff.ErrShape, "want 2")
	kit.Is(t, run(x, x, mmd.Options{Map: (*rff.FeatureMap)(nil)}), rff.ErrParameter, "nil")
	kit.Is(t, run(x, x, mmd.Options{Permutations: -1}), rff.ErrParameter, "Permutations")
	kit.Is(t, run(x, x, mmd.Options{Permutations: math.MaxInt}), rff.ErrTooLarge, "Permutations")
	kit.Is(t, run(x, moved(x, 1e200), mmd.Options{Map: identity()}), rff.ErrNonFinite, "rescale")
	kit.Is(t, run(moved(x, -1e308).Slice(0, 9, 0, 2), moved(x, 1e308).Slice(0, 9, 0, 2), mmd.Options{}), rff.ErrNonFinite, "rescale")

	candidates, y := everyMap(t), mat.DenseCopyOf(x)
	candidates["default"] = nil
	y.Set(555, 1, math.NaN())
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for _, m := range candidates {
		opts := mmd.Options{Map: m, Permutations: 1}
		kit.Is(t, run(x, y, opts), rff.ErrNonFinite, "y is NaN at row 555, column 1")
		kit.Is(t, run(y, x, opts), rff.ErrNonFinite, "x is NaN at row 555, column 1")
		kit.Is(t, kit.Err(mmd.Test(ended, x, x, opts)), context.Canceled)
	}
}

func BenchmarkTest(b *testing.B) {
	for _, s := range [][2]int{{100, 3}, {500, 384}, {10000, 3}, {10000, 384}} {
		b.Run(fmt.Sprintf("n=%d,d=%d", s[0], s[1]), func(b *testing.B) {
			x, y := single(kit.Normal(1, s[0], s[1])), single(kit.Normal(2, s[0], s[1]))
			b.ReportAllocs()
			for b.Loop() {
				kit.Must(mmd.Test(b.Context(), x, y, mmd.Options{}))
			}
		})
	}
}
