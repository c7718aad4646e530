package binning_test

import (
	"context"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff"
	"github.com/rff/rff/binning"
	"github.com/rff/rff/internal/conformance"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/testkit"
)

func fit(x mat.Matrix, grids int, seed uint64, scales ...float64) *binning.Map {
	return testkit.Must(binning.Fit(context.Background(), binning.Config{LengthScales: scales, NumGrids: grids, Seed: seed}, x))
}

func estimate(m *binning.Map, a, b []float64) float64 {
	return floats.Dot(testkit.Must(m.TransformRow(nil, a)), testkit.Must(m.TransformRow(nil, b)))
}

func laplacian(a, b, scales []float64) float64 {
	var sum float64
	for j := range a {
		sum += math.Abs(a[j]-b[j]) / scales[j%len(scales)]
	}
	return math.Exp(-sum)
}

func TestConformance(t *testing.T) {
	x := testkit.Normal(1, 40, 3)
	conformance.Run(t, fit(x, 5, 1, 1, math.Inf(1), 3), x, conformance.NoJacobian)
}

var pairs = []struct {
	name         string
	a, b, scales []float64
}{
	{"either side of 0", []float64{-0.5}, []float64{0.5}, []float64{1}},
	{"from 0", []float64{0, 0}, []float64{-0.3, 0.2}, []float64{1}},
	{"close", []float64{3, -4}, []float64{3.02, -4.03}, []float64{1}},
	{"distant", []float64{-7, 1}, []float64{-11, 3}, []float64{2}},
	{"along the diagonal", []float64{1, 2}, []float64{2, 1}, []float64{2}},
	{"a scale for each column", []float64{-1e-6, -500, 3, 1e300}, []float64{-1.4e-6, -200, 3, -1e300}, []float64{1e-6, 1e3, 1, math.Inf(1)}},
	{"timestamps", []float64{1.7e18}, []float64{1.7e18 + 1<<20}, []float64{1 << 20}},
	{"at the limit", []float64{-8e12, 8e12}, []float64{-8e12 + 0.25, 8e12 - 0.5}, []float64{1}},
	{"tiny", []float64{-3e-310}, []float64{-2e-310}, []float64{1e-310}},
	{"huge", []float64{-1e307}, []float64{7e307}, []float64{1e308}},
	{"many columns", slices.Repeat([]float64{-1, 0}, 20), slices.Repeat([]float64{0, 1}, 20), []float64{50}},
}

// Each grid is a coin that shows heads with probability k, whichever of the two rows was fitted.
func TestUnbiased(t *testing.T) {
	grids := 40_000
	if testing.Short() {
		grids = 2000
	}
	for i, p := range pairs {
		k := laplacian(p.a, p.b, p.scales)
		for j, x := range []*mat.Dense{testkit.Dense(p.a), testkit.Dense(p.b), testkit.Dense(p.a, p.b)} {
			m := fit(x, grids, uint64(3*i+j), p.scales...)
			testkit.Near(t, p.name, estimate(m, p.a, p.b), k, 4*math.Sqrt(k*(1-k)/float64(grids)))
			testkit.Near(t, p.name+", a fitted row with itself", estimate(m, x.RawRowView(0), x.RawRowView(0)), 1, 1e-11)
		}
	}
}

func TestVariance(t *testing.T) {
	const grids = 20
	estimates := make([]float64, 2000)
	if testing.Short() {
		estimates = estimates[:150]
	}
	for _, p := range pairs[:7] {
		for seed := range estimates {
			estimates[seed] = estimate(fit(testkit.Dense(p.a), grids, uint64(seed), p.scales...), p.a, p.b)
		}
		k := laplacian(p.a, p.b, p.scales)
		want := k * (1 - k) / grids
		excessKurtosis := (1 - 6*k*(1-k)) / (grids * k * (1 - k)) // of a binomial
		testkit.Near(t, p.name, stat.Variance(estimates, nil), want, 4*want*math.Sqrt((2+excessKurtosis)/float64(len(estimates))))
	}
}

func TestNewCellsGiveNoFeature(t *testing.T) {
	m := fit(testkit.Normal(1, 50, 2), 30, 1, 1)
	if z := testkit.Must(m.TransformRow(nil, []float64{1e6, 0})); floats.Norm(z, 1) != 0 {
		t.Errorf("a distant row has the features %v", z)
	}
	z := testkit.Must(m.TransformRow(nil, []float64{3, -3}))
	if met := floats.Count(func(v float64) bool { return v != 0 }, z); met == 0 || met == 30 || floats.Max(z) != 1/math.Sqrt(30) {
		t.Errorf("a row at the edge has %d features, up to %v", met, floats.Max(z))
	}
}

func TestTransformSparse(t *testing.T) {
	const grids = 20
	m, x := fit(testkit.Normal(1, 30, 3), grids, 1, 1), testkit.Normal(2, 300, 3)
	want := testkit.Must(m.Transform(nil, x))
	for name, form := range testkit.Forms(x) {
		z, got := testkit.Must(m.TransformSparse(form)), mat.NewDense(300, m.OutputDim(), nil)
		for i := range 300 {
			var columns []int
			z.(mat.RowNonZeroDoer).DoRowNonZero(i, func(_, j int, _ float64) { columns = append(columns, j) })
			if len(columns) > grids || !slices.IsSorted(columns) {
				t.Fatalf("%s: row %d has the columns %v", name, i, columns)
			}
		}
		z.(mat.NonZeroDoer).DoNonZero(func(i, j int, v float64) { got.Set(i, j, got.At(i, j)+v) })
		if !mat.Equal(got, want) || name == "dense" && !mat.Equal(z.T(), want.T()) {
			t.Errorf("%s: the sparse features differ from the dense", name)
		}
	}
	testkit.Is(t, testkit.Err(m.TransformSparse(nil)), rff.ErrShape)
	testkit.Is(t, testkit.Err(m.TransformSparse(testkit.Normal(1, 2, 4))), rff.ErrShape)
	testkit.Is(t, testkit.Err(m.TransformSparse(testkit.Dense([]float64{0, math.NaN(), 0}))), rff.ErrNonFinite, "column 1")
	testkit.Is(t, testkit.Err(m.TransformSparse(zeros{1 << 30, 3})), rff.ErrTooLarge, "batches")
	testkit.Is(t, testkit.Err(new(binning.Map).TransformSparse(x)), rff.ErrParameter)
}

// zeros is a matrix of any size that takes no memory.
type zeros [2]int

func (z zeros) Dims() (rows, cols int) { return z[0], z[1] }
func (z zeros) At(int, int) float64    { return 0 }
func (z zeros) T() mat.Matrix          { return mat.Transpose{Matrix: z} }

func TestFitDependsOnTheSetOfRowsAlone(t *testing.T) {
	x := testkit.Normal(1, 200, 4)
	x.Apply(func(_, _ int, v float64) float64 { return max(v, 0) }, x)
	want := fit(x, 35, 1, 0.5)
	forms := testkit.Forms(x)
	again := mat.NewDense(9000, 4, nil) // backwards, and over more than one block
	for i := range 9000 {
		again.SetRow(i, x.RawRowView(199-i/45))
	}
	forms["repeated"] = again
	for name, form := range forms {
		if !maps.Equal(fit(form, 35, 1, 0.5, 0.5, 0.5, 0.5), want) {
			t.Errorf("x as %s gives another map", name)
		}
	}
	if maps.Equal(fit(x, 35, 2, 0.5), want) || maps.Equal(fit(x.Slice(0, 100, 0, 4), 35, 1, 0.5), want) {
		t.Error("another seed, or other rows, give an equal map")
	}
}

func TestEveryRowInItsOwnCells(t *testing.T) {
	const n, grids = 2000, 10
	x := testkit.Normal(1, n, 3)
	var m *binning.Map
	bytes := testkit.Allocated(func() { m = fit(x, grids, 1, 1e-9) })
	if m.OutputDim() != n*grids || bytes > 100*n*grids {
		t.Errorf("%d cells for %d rows in %d grids, in %d bytes", m.OutputDim(), n, grids, bytes)
	}
	seen := make([]bool, m.OutputDim())
	testkit.Must(m.TransformSparse(x)).(mat.NonZeroDoer).DoNonZero(func(_, j int, _ float64) { seen[j] = true })
	if slices.Contains(seen, false) {
		t.Error("a fitted cell is not found")
	}
}

func TestBadArguments(t *testing.T) {
	x := testkit.Normal(1, 5, 2)
	try := func(x mat.Matrix, grids int, scales ...float64) error {
		return testkit.Err(binning.Fit(t.Context(), binning.Config{LengthScales: scales, NumGrids: grids}, x))
	}
	testkit.Is(t, try(x, 0, 1), rff.ErrParameter, "NumGrids")
	testkit.Is(t, try(x, math.MaxInt, 1), rff.ErrTooLarge, "NumGrids")
	testkit.Is(t, try(zeros{1, 1 << 20}, 1000, 1), rff.ErrTooLarge, "NumGrids")
	testkit.Is(t, try(x, 1), rff.ErrParameter, "LengthScales")
	testkit.Is(t, try(x, 1, 1, 2, 3), rff.ErrShape, "LengthScales")
	for _, scale := range []float64{0, -1, math.NaN(), math.Inf(-1)} {
		testkit.Is(t, try(x, 1, 1, scale), rff.ErrParameter, "LengthScales[1]")
	}
	testkit.Is(t, try(nil, 1, 1), rff.ErrShape)
	testkit.Is(t, try(new(mat.Dense), 1, 1), rff.ErrShape)

	m := fit(x, 3, 1, 1)
	for _, v := range []float64{math.NaN(), math.Inf(1), 1e13, -1e19, math.MaxFloat64} {
		x.Set(3, 1, v)
		for _, form := range testkit.Forms(x) {
			testkit.Is(t, try(form, 3, 1), rff.ErrNonFinite, "row 3, column 1")
			testkit.Is(t, testkit.Err(m.Transform(nil, form)), rff.ErrNonFinite, "row 3, column 1")
		}
	}
	testkit.Is(t, try(x, 3, 1, 5e-324), rff.ErrNonFinite, "row 0, column 1", "lengthen the scale")
	x.Set(3, 1, math.NaN())
	testkit.Is(t, try(x, 3, 1, math.Inf(1)), rff.ErrNonFinite, "row 3, column 1")

	cfg := binning.Config{LengthScales: []float64{1}, NumGrids: 1}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	testkit.Is(t, testkit.Err(binning.Fit(ctx, cfg, zeros{1 << 30, 2})), context.Canceled)
	var noContext context.Context
	testkit.Is(t, testkit.Err(binning.Fit(noContext, cfg, x)), rff.ErrParameter, "ctx")
}

func TestRowsOnTheStackStayThere(t *testing.T) {
	testkit.SkipUnderRace(t)
	m := fit(testkit.Dense([]float64{1, 2}), 4, 1, 1)
	if allocs := testing.AllocsPerRun(20, func() {
		x, dst := [2]float64{1, 2}, [4]float64{}
		if _, err := m.TransformRow(dst[:], x[:]); err != nil {
			t.Fatal(err)
		}
	}); allocs != 0 {
		t.Errorf("TransformRow allocates %v times", allocs)
	}
}
