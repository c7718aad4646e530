package project

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/simd"
	"github.com/rff/rff/internal/testkit"
)

// A testMap is a job, and the formula of the features of one sum.
type testMap struct {
	name    string
	job     Job[float64]
	formula func(t float64) []float64
}

// testMaps returns every kind of job, at a scale of 1/2.
func testMaps(rnd *rand.Rand, dim, units int) []testMap {
	w, bias := matrix.Shaped(units, dim, normals(rnd, units*dim, 1/math.Sqrt(float64(dim)))), normals(rnd, units, 1)
	s := randomStructured(rnd, dim, units)
	one := func(g func(float64) float64) func(float64) []float64 {
		return func(t float64) []float64 { return []float64{g(t) / 2} }
	}
	pair := func(t float64) []float64 { return []float64{math.Cos(t) / 2, math.Sin(t) / 2} }
	job := func(p *Projection, op simd.Op) Job[float64] {
		return Job[float64]{Projection: p, Act: simd.NewActivation[float64](op, 0.5)}
	}
	linear := Linear(w, bias)
	all := []testMap{
		{"Func", job(linear, simd.Identity), one(math.Atan)},
		{"BLAS", job(Angular(w, nil), simd.CosSin), pair},
		{"CosSin", job(Angular(w, nil), simd.CosSin), pair},
		{"Cos", job(Angular(w, bias), simd.Cos), one(math.Cos)},
		{"Hadamard CosSin", job(AngularStructured(s, nil), simd.CosSin), pair},
		{"Hadamard Cos", job(AngularStructured(s, bias), simd.Cos), one(math.Cos)},
		{"ReLU", job(linear, simd.ReLU), one(func(t float64) float64 { return max(t, 0) })},
		{"Erf", job(linear, simd.ScaledErf), one(math.Erf)},
		{"Tanh", job(linear, simd.ScaledTanh), one(math.Tanh)},
	}
	all[0].job.Then, all[1].job.BLAS = func(t float64) float64 { return math.Atan(t) / 2 }, true
	return all
}

// features applies the formula to the rows of x.
func (m *testMap) features(x matrix.View) [][]float64 {
	z := make([][]float64, x.Rows)
	m.job.EachRow(func(j int, w []float64) {
		for i := range z {
			t := floats.Dot(w, x.Row(i))
			if m.job.Bias != nil {
				t += m.job.Bias[j]
			}
			z[i] = append(z[i], m.formula(t)...)
		}
	})
	return z
}

// strided returns normal values in a view of a wider matrix.
func strided(rnd *rand.Rand, rows, cols int) matrix.View {
	return matrix.Shaped(rows, cols+3, normals(rnd, rows*(cols+3), 1)).Slice(0, rows, 1, cols+1)
}

func TestProductMatchesTheFormula(t *testing.T) {
	rnd := rand.New(rand.NewPCG(3, 3))
	shapes := []struct{ rows, dim, units, outputs int }{
		{7, 3, 70, 1}, {7, 2, 21, 3},
		{1, 1, 1, 1}, {200, 5, 9, 1}, {101, 4, 130, 2}, {14, 9, 1100, 1}, {14, 9, 1100, 10}, {13, 300, 530, 1}, {13, 300, 530, 5}, {8, 2, 600, 150},
	}
	if testing.Short() {
		shapes = shapes[:2]
	}
	for _, c := range shapes {
		x := strided(rnd, c.rows, c.dim)
		for _, m := range testMaps(rnd, c.dim, c.units) {
			coef, z := strided(rnd, c.outputs, m.job.OutputDim()), m.features(x)
			// Each feature is off by a few roundings of a sum of size 1, independently.
			for single, rounding := range map[bool]float64{false: 0x1p-53, true: 0x1p-24} {
				tolerance := 60 * rounding * math.Sqrt(float64(coef.Cols))
				name := fmt.Sprintf("%s %v, float32 %v", m.name, c, single)
				p := testkit.Must(NewProduct(&m.job, coef, single))
				dst, alone := strided(rnd, c.rows, c.outputs), matrix.New(1, c.outputs)
				beside := slices.Clone(dst.Data)
				if err := p.Apply(dst, x); err != nil {
					t.Fatal(name, err)
				}
				for i := range c.rows {
					for k, got := range dst.Row(i) {
						if want := floats.Dot(z[i], coef.Row(k)); !(math.Abs(got-want) <= tolerance) {
							t.Fatalf("%s: (%d, %d) is %v, want %v", name, i, k, got, want)
						}
					}
					if err := p.Apply(alone, x.Slice(i, i+1, 0, c.dim)); err != nil || !slices.Equal(alone.Data, dst.Row(i)) {
						t.Fatalf("%s: row %d is %v alone, and %v in a batch; error %v", name, i, alone.Data, dst.Row(i), err)
					}
					copy(beside[i*dst.Stride:], dst.Row(i))
				}
				if !slices.Equal(beside, dst.Data) {
					t.Fatalf("%s: wrote outside dst", name)
				}
			}
		}
	}
}

func TestProductRefusesWhatTransformDoes(t *testing.T) {
	rnd := rand.New(rand.NewPCG(4, 4))
	const rows, row = 300, 250
	for _, m := range testMaps(rnd, 3, 5) {
		for _, single := range []bool{false, true} {
			p := testkit.Must(NewProduct(&m.job, strided(rnd, 1, m.job.OutputDim()), single))
			bad := []float64{math.NaN(), math.Inf(-1), 1e308}
			if single {
				bad = append(bad, 1e39)
			}
			if single && m.job.angular {
				bad = append(bad, 1e9)
			}
			for _, v := range bad {
				x := matrix.New(rows, 3)
				x.Row(row)[2] = v
				err := p.Apply(matrix.New(rows, 1), x)
				var cell *errs.CellError
				if !errors.As(err, &cell) || cell.Row != row || cell.Col != 2 || math.Float64bits(cell.Value) != math.Float64bits(v) {
					t.Errorf("%s, float32 %v, %g: got %v", m.name, single, v, err)
				}
			}
		}
	}
}

func TestProductNamesTheUnitWhoseFuncFails(t *testing.T) {
	w := matrix.New(700, 1)
	w.Data[600] = 1
	job := Job[float64]{Projection: Linear(w, nil), Act: simd.NewActivation[float64](simd.Identity, 1), Then: math.Sqrt}
	x := matrix.New(120, 1)
	x.Data[110] = -1
	err := testkit.Must(NewProduct(&job, matrix.New(1, 700), false)).Apply(matrix.New(120, 1), x)
	testkit.Is(t, err, errs.ErrNonFinite, "activation", "110", "600")
}

func TestProductRefusesParametersPastFloat32(t *testing.T) {
	for i := range 3 {
		values := [][]float64{{1}, {1}, {1}}
		values[i][0] = 1e39
		job := Job[float64]{Projection: Linear(matrix.Shaped(1, 1, values[0]), values[1]), Act: simd.NewActivation[float64](simd.ReLU, 1)}
		testkit.Is(t, testkit.Err(NewProduct(&job, matrix.Shaped(1, 1, values[2]), true)), errs.ErrUnsupported, "float32")
	}
}

func TestProductAllocatesNothing(t *testing.T) {
	testkit.SkipUnderRace(t)
	rnd := rand.New(rand.NewPCG(5, 5))
	x := strided(rnd, 7, 3)
	for _, m := range testMaps(rnd, 3, 20) {
		for i := range 4 {
			dst := matrix.New(x.Rows, 1+i/2)
			p := testkit.Must(NewProduct(&m.job, strided(rnd, dst.Cols, m.job.OutputDim()), i%2 == 1))
			var err error
			if n := testing.AllocsPerRun(2, func() { err = p.Apply(dst, x) }); n != 0 || err != nil {
				t.Errorf("%s, case %d: %v allocations, error %v", m.name, i, n, err)
			}
		}
	}
}
