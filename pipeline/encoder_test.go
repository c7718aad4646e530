package pipeline_test

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/conformance"
	"github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/pipeline"
)

func encoderFor(x mat.Matrix, categorical ...int) *pipeline.Encoder {
	return testkit.Must(pipeline.FitEncoder(pipeline.EncoderConfig{Categorical: categorical}, x))
}

func encoded(e *pipeline.Encoder, row ...float64) []float64 {
	return testkit.Must(e.TransformRow(nil, row))
}

func oneColumn(n int, value func(i int) float64) *mat.Dense {
	x := mat.NewDense(n, 1, nil)
	for i := range n {
		x.Set(i, 0, value(i))
	}
	return x
}

// rawTable has a numeric column, one with gaps, codes, codes with gaps, a flag and a constant.
func rawTable(n int) *mat.Dense {
	x := mat.NewDense(n, 6, nil)
	for i := range n {
		x.SetRow(i, []float64{float64(i * i % 23), float64(i%5) - 2, float64(i % 3), float64(10 * (i % 2)), float64(i % 4 / 3), 7})
		if i%7 == 3 {
			x.Set(i, 1, math.NaN())
			x.Set(i, 3, math.NaN())
		}
	}
	return x
}

func TestEncoderConformance(t *testing.T) {
	e := encoderFor(testkit.Normal(2, 12, 3))
	conformance.Run(t, e, testkit.Normal(1, 40, 3), conformance.TakesNaN)
	if testing.Short() {
		return
	}
	t.Run("in a Chain", func(t *testing.T) {
		conformance.Run(t, chain(e, fourier(3, 2, 1)), testkit.Normal(1, 40, 3), conformance.TakesNaN)
	})
}

func TestEncoderFormula(t *testing.T) {
	nan := math.NaN()
	e := encoderFor(testkit.Dense(
		[]float64{2, 30, 5}, []float64{2, 10, 5}, []float64{4, 30, 5}, []float64{nan, nan, 5}), 1)
	want := testkit.Dense( // the curve, its flag, the codes 10 and 30, and their flag
		[]float64{-0.25, -0.25, -0.25, 0.5, -0.25},
		[]float64{0.25, -0.25, 0.75, -0.5, -0.25},
		[]float64{0.75, -0.25, -0.25, -0.5, -0.25},
		[]float64{-0.25, 0.75, -0.25, -0.5, 0.75})
	x := testkit.Dense([]float64{-9, 30, 1}, []float64{3, 10, nan}, []float64{9, 20, 5}, []float64{nan, nan, 5})
	testkit.Close(t, "the outputs", features(e, x), want, 0)
	if e.String() != "Encoder(d=3, F=5)" {
		t.Errorf("got %v", e)
	}
}

func TestEncoderCurvesAreMonotoneBoundedAndCentred(t *testing.T) {
	rnd := testkit.Rand(1)
	for name, value := range map[string]func(i int) float64{
		"normal":      func(int) float64 { return rnd.NormFloat64() },
		"Cauchy":      func(int) float64 { return rnd.NormFloat64() / rnd.NormFloat64() },
		"timestamps":  func(i int) float64 { return 1.7e18 + 256*float64(i) },
		"mostly 0":    func(i int) float64 { return float64(max(0, i%1000-990)) },
		"nearly huge": func(int) float64 { return math.MaxFloat64 * (2*rnd.Float64() - 1) },
		"subnormal":   func(i int) float64 { return 5e-324 * float64(i%50) },
		"all scales":  func(int) float64 { return math.Pow(10, 600*rnd.Float64()-300) },
		"three":       func(i int) float64 { return []float64{-math.MaxFloat64, 5e-324, math.MaxFloat64}[i%3] },
	} {
		n := 2000
		if name == "Cauchy" && !testing.Short() {
			n = 50000 // more than the sample that knots come from
		}
		x := oneColumn(n, value)
		e := encoderFor(x)
		slices.Sort(x.RawMatrix().Data)
		z := features(e, x).RawMatrix().Data
		mean, deviation := stat.PopMeanStdDev(z, nil)
		if !slices.IsSorted(z) || !(math.Abs(mean) < 1e-12) || z[n-1]-z[0] > 8+1e-12 || deviation < 0.2 || deviation > 1.1 {
			t.Errorf("%s: from %g to %g, mean %g, deviation %g, sorted %v", name, z[0], z[n-1], mean, deviation, slices.IsSorted(z))
		}
		if encoded(e, -math.MaxFloat64)[0] != z[0] || encoded(e, math.MaxFloat64)[0] != z[n-1] {
			t.Errorf("%s: the curve is not flat beyond the values seen", name)
		}
	}
}

func TestEncoderKeepsTheBulkApartBesideOutliers(t *testing.T) {
	for _, every := range []int{1000, 100, 10} {
		e := encoderFor(oneColumn(1000, func(i int) float64 {
			if i%every == 5 {
				return -9999
			}
			return float64(i) / 1000
		}))
		for v := 0.0; v < 0.95; v += 0.02 { // a clean column rises by 0.07 in such a step
			if rise := encoded(e, v+0.02)[0] - encoded(e, v)[0]; rise < 0.025 {
				t.Errorf("with one -9999 in %d, the curve rises by %g after %g", every, rise, v)
			}
		}
	}
}

func TestEncoderMissingValues(t *testing.T) {
	nan := math.NaN()
	x := mat.NewDense(101, 4, nil)
	for i := range 101 {
		x.SetRow(i, []float64{float64(i * i), nan, float64(min(i%5, 2)), nan})
	}
	e := encoderFor(x, 2, 3)
	want := encoded(e, 50*50, nan, 2, nan)
	if got := encoded(e, nan, 123, nan, 4); e.OutputDim() != 4 || !slices.Equal(got, want) {
		t.Errorf("got %v, want the median, the commonest code and nothing for the empty columns: %v", got, want)
	}
	if got := encoded(encoderFor(testkit.Dense([]float64{nan, 3})), 1, 2); !slices.Equal(got, []float64{0}) {
		t.Errorf("a table with nothing to encode gives %v", got)
	}
}

func TestEncoderUnseenCodeIsEquallyFarFromAll(t *testing.T) {
	for _, codes := range [][]float64{{4}, {0, 1}, {-1e300, 0, 0.5, pipeline.Category("red")}} {
		e := encoderFor(oneColumn(50, func(i int) float64 { return codes[i%7%len(codes)] }), 0)
		for _, code := range codes {
			testkit.Near(t, fmt.Sprint("the distance to ", code), floats.Distance(encoded(e, 0.25), encoded(e, code), 2), 1, 1e-15)
		}
		if !slices.Equal(encoded(e, 0), encoded(e, math.Copysign(0, -1))) {
			t.Error("0 and -0 are different codes")
		}
	}
}

func TestEncoderKeepsTheCommonestCodes(t *testing.T) {
	x := oneColumn(55, func(i int) float64 { return math.Floor(math.Sqrt(float64(2*i)+0.25) - 0.5) }) // code k has k+1 rows
	e := testkit.Must(pipeline.FitEncoder(pipeline.EncoderConfig{Categorical: []int{0}, MaxCategories: 3}, x))
	if got := encoded(e, 7); !floats.EqualApprox(got, []float64{1 - 8.0/55, -9.0 / 55, -10.0 / 55}, 1e-15) {
		t.Errorf("got %v", got)
	}
	if !slices.Equal(encoded(e, 6), encoded(e, 99)) {
		t.Error("a rare code differs from an unseen one")
	}
}

func TestEncoderCountsDistinctCodesInBoundedMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("reads half a million rows")
	}
	allocated := func(n int) uint64 {
		x := oneColumn(n, func(i int) float64 {
			if i > n/2 && i%100 == 0 { // common codes that come only after the counter has overflowed
				return -float64(i%300 + 1)
			}
			return float64(i)
		})
		var e *pipeline.Encoder
		total := testkit.Allocated(func() { e = encoderFor(x, 0) })
		if e.OutputDim() != 3 {
			t.Errorf("%d rows give %d outputs, want the 3 codes that repeat", n, e.OutputDim())
		}
		return total
	}
	for _, n := range []int{100_000, 400_000} { // a count for each of the latter would take over 6 MB
		if total := allocated(n); total > 5<<19 {
			t.Errorf("allocated %d bytes for %d codes", total, n)
		}
	}
}

func TestEncoderIsTheSameForEveryFormOfMatrix(t *testing.T) {
	x := rawTable(60)
	want := encoderFor(x, 2, 3)
	for name, form := range testkit.Forms(x) {
		e := encoderFor(form, 3, 2)
		if !bytes.Equal(testkit.Must(e.MarshalBinary()), testkit.Must(want.MarshalBinary())) {
			t.Errorf("%s gives another Encoder", name)
		}
		testkit.Close(t, name, features(e, form), features(want, x), 0)
	}
}

func TestEncoderJacobianIsZeroWhereNothingMoves(t *testing.T) {
	e := encoderFor(rawTable(60), 2, 3)
	got := testkit.Must(e.Jacobian(nil, []float64{99, math.NaN(), 1, 10, -1, 7}))
	testkit.Close(t, "the Jacobian", got, mat.NewDense(e.OutputDim(), 6, nil), 0)
}

func TestEncoderErrors(t *testing.T) {
	x := rawTable(9)
	fit := func(cfg pipeline.EncoderConfig, x mat.Matrix) error { return testkit.Err(pipeline.FitEncoder(cfg, x)) }
	testkit.Is(t, fit(pipeline.EncoderConfig{Categorical: []int{1, 6}}, x), rff.ErrParameter, "Categorical[1] is 6")
	testkit.Is(t, fit(pipeline.EncoderConfig{Categorical: []int{-1}}, x), rff.ErrParameter, "Categorical[0] is -1")
	testkit.Is(t, fit(pipeline.EncoderConfig{Categorical: []int{2, 2}}, x), rff.ErrParameter, "column 2 twice")
	testkit.Is(t, fit(pipeline.EncoderConfig{MaxCategories: -1}, x), rff.ErrParameter, "MaxCategories")
	testkit.Is(t, fit(pipeline.EncoderConfig{}, nil), rff.ErrParameter, "x is nil")
	testkit.Is(t, fit(pipeline.EncoderConfig{}, new(mat.Dense)), rff.ErrShape)
	testkit.Is(t, fit(pipeline.EncoderConfig{}, mat.NewDense(1, 1<<20+1, nil)), rff.ErrTooLarge, "columns")
	x.Set(4, 2, math.Inf(-1))
	for _, form := range testkit.Forms(x) {
		testkit.Is(t, fit(pipeline.EncoderConfig{Categorical: []int{2}}, form), rff.ErrNonFinite, "row 4, column 2")
	}
}

// The codes are from a separate implementation in Python.
func TestCategoryGolden(t *testing.T) {
	for s, want := range map[string]float64{"a": 96858892993156, "red": 6608409563693205, "Zürich": 6979503992988935} {
		testkit.Near(t, s, pipeline.Category(s), want, 0)
	}
	if !math.IsNaN(pipeline.Category("")) {
		t.Error("the empty string is not missing")
	}
}

func TestEncoderGolden(t *testing.T) {
	data := testkit.Golden("v2-encoder.rff", func() []byte { return testkit.Must(encoderFor(rawTable(20), 2, 3).MarshalBinary()) })
	testkit.CheckFormat[pipeline.Encoder](t, data)
	got := encoded(testkit.Must(pipeline.Load(data)).(*pipeline.Encoder), 5, math.NaN(), 2, 10, 1, 0)
	if want := []float64{-0.5648590041247605, -0.023252113122522178, 0.85, -0.35, -0.35, 0.7, -0.45, 0.6, -0.15, 0.75}; !floats.EqualApprox(got, want, 1e-14) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func FuzzEncoder(f *testing.F) {
	testkit.Fuzz(f, func(t *testing.T, e *pipeline.Encoder) {
		for _, v := range []float64{0, 1.5, math.NaN(), -math.MaxFloat64} {
			z, err := e.TransformRow(nil, slices.Repeat([]float64{v}, e.InputDim()))
			testkit.Finite(t, z, err)
		}
	})
}

func ExampleEncoder() {
	red, blue := pipeline.Category("red"), pipeline.Category("blue")
	x := mat.NewDense(4, 2, []float64{
		1.5, red,
		2.5, blue,
		math.NaN(), red,
		-9999, red,
	})
	e, err := pipeline.FitEncoder(pipeline.EncoderConfig{Categorical: []int{1}}, x)
	if err != nil {
		panic(err)
	}
	// The curve, its flag for missing values, and the two colours.
	z, err := e.TransformRow(nil, []float64{2, pipeline.Category("green")})
	fmt.Printf("%.2f %v\n", z, err)
	// Output: [0.58 -0.25 -0.75 -0.25] <nil>
}

func ExampleEncoderConfig() {
	x := mat.NewDense(6, 1, []float64{7, 7, 7, 3, 3, 9})
	e, err := pipeline.FitEncoder(pipeline.EncoderConfig{Categorical: []int{0}, MaxCategories: 2}, x)
	fmt.Println(e, err)
	// Output: Encoder(d=1, F=2) <nil>
}
