package rff_test

import (
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/blas/gonum"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/simd"
	kit "github.com/rff/rff/internal/testkit"
)

// formula computes the features by their definition.
func formula(p rff.Params, x *mat.Dense) *mat.Dense {
	var phases mat.Dense
	phases.Mul(x, p.Frequencies.T())
	n, D := phases.Dims()
	if p.Embedding == rff.Cos {
		phases.Apply(func(_, j int, v float64) float64 { return math.Sqrt(2/float64(D)) * math.Cos(v+p.Phases[j]) }, &phases)
		return &phases
	}
	z := mat.NewDense(n, 2*D, nil)
	z.Apply(func(i, j int, _ float64) float64 {
		return [2]func(float64) float64{math.Cos, math.Sin}[j%2](phases.At(i, j/2)) / math.Sqrt(float64(D))
	}, z)
	return z
}

// single rounds x to a strided float32 matrix.
func single(x mat.Matrix) blas32.General {
	rows, cols := x.Dims()
	g := blas32.General{Rows: rows, Cols: cols, Stride: cols + 1, Data: make([]float32, rows*(cols+1)-1)}
	for i := range rows {
		for j := range cols {
			g.Data[i*g.Stride+j] = float32(x.At(i, j))
		}
	}
	return g
}

func double(g blas32.General) *mat.Dense {
	m := mat.NewDense(g.Rows, g.Cols, nil)
	m.Apply(func(i, j int, _ float64) float64 { return float64(g.Data[i*g.Stride+j]) }, m)
	return m
}

func TestTransformsAgreeWithTheFormula(t *testing.T) {
	rnd := kit.Rand(1)
	shapes := [][3]int{{1, 1, 1}, {2, 1023, 9}, {7, 1024, 33}, {3, 1025, 70}, {205, 3, 800}, {350, 130, 5}, {3, 70, 2100}}
	for range 20 {
		shapes = append(shapes, [3]int{1 + rnd.IntN(20), 1 + rnd.IntN(70), 1 + rnd.IntN(300)})
	}
	for _, shape := range shapes {
		n, d, D := shape[0], shape[1], shape[2]
		x := kit.Normal(2, n, d)
		for _, s := range []rff.Sampling{rff.IID, rff.Hadamard} {
			for _, e := range embeddings {
				m := newMap(rff.Gaussian{LengthScale: math.Sqrt(float64(d))}, d, D, e, s)
				for _, b := range backends {
					t.Run(fmt.Sprint(shape, s, e, b), func(t *testing.T) { checkTransforms(t, m.WithBackend(b), x) })
				}
			}
		}
	}
}

func checkTransforms(t *testing.T, m *rff.FeatureMap, x *mat.Dense) {
	p := m.Params()
	want := formula(p, x)
	n, f := want.Dims()
	scale := 1 / math.Sqrt(float64(m.NumFrequencies()))
	for name, form := range kit.Forms(x) {
		framed := mat.NewDense(n+2, f+2, slices.Repeat([]float64{9}, (n+2)*(f+2)))
		inner := framed.Slice(1, n+1, 1, f+1).(*mat.Dense)
		kit.Close(t, name, kit.Must(m.Transform(inner, form)), want, 1e-13*scale)
		inner.Zero()
		kit.Near(t, name+": the frame around dst", mat.Sum(framed), float64(9*(2*n+2*f+4)), 0)
	}
	kit.Close(t, "a row", kit.Dense(kit.Must(m.TransformRow(nil, x.RawRowView(0)))), want.Slice(0, 1, 0, f), 1e-13*scale)

	x32 := single(x)
	kit.Close(t, "float32", double(kit.Must(m.Transform32(single(want), x32))), want, 2e-5*scale)
	row := kit.Must(m.TransformRow32(nil, x32.Data[:x32.Cols]))
	kit.Close(t, "a float32 row", double(blas32.General{Rows: 1, Cols: f, Stride: f, Data: row}), want.Slice(0, 1, 0, f), 2e-5*scale)

	wide := mat.NewCDense(n, m.NumFrequencies()+1, nil)
	z := kit.Must(m.TransformComplex(wide.Slice(0, n, 1, m.NumFrequencies()+1).(*mat.CDense), x))
	for i := range n {
		for j := range m.NumFrequencies() {
			phase := floats.Dot(p.Frequencies.(*mat.Dense).RawRowView(j), x.RawRowView(i))
			if !(cmplx.Abs(z.At(i, j)-cmplx.Rect(scale, phase)) <= 1e-13*scale) || wide.At(i, 0) != 0 {
				t.Fatalf("complex feature %d, %d is %v, for phase %g", i, j, z.At(i, j), phase)
			}
		}
	}
}

func TestFromParamsReproducesScikitLearn(t *testing.T) {
	fixture := kit.JSON[struct {
		Sampler struct {
			Weights [][]float64 `json:"random_weights_"`
			Offset  []float64   `json:"random_offset_"`
		} `json:"rbf_sampler"`
		X, Transform [][]float64
	}]("testdata/sklearn_fixture.json")
	w, b := kit.Dense(fixture.Sampler.Weights...), fixture.Sampler.Offset
	m := kit.Must(rff.FromParams(rff.Params{Frequencies: w.T(), Phases: b, Embedding: rff.Cos}))

	kit.Is(t, kit.Err(rff.FromParams(rff.Params{Frequencies: w.T(), Phases: b})), rff.ErrParameter, "Cos")
	kit.Is(t, kit.Err(rff.FromParams(rff.Params{Frequencies: w, Phases: b, Embedding: rff.Cos})), rff.ErrShape, "D x d")
	kit.Is(t, kit.Err(rff.FromParams(rff.Params{})), rff.ErrParameter)
	b[3] = nan
	kit.Is(t, kit.Err(rff.FromParams(rff.Params{Frequencies: w.T(), Phases: b, Embedding: rff.Cos})), rff.ErrNonFinite, "Phases")
	w.Set(0, 0, inf)
	kit.Is(t, kit.Err(rff.FromParams(rff.Params{Frequencies: w})), rff.ErrNonFinite, "Frequencies")

	// Neither those changes nor these may reach the map.
	m.Params().Frequencies.(*mat.Dense).Zero()
	clear(m.Params().Phases)
	for _, backend := range backends {
		kit.Close(t, "features", kit.Must(m.WithBackend(backend).Transform(nil, kit.Dense(fixture.X...))), kit.Dense(fixture.Transform...), 1e-12)
	}
}

func TestWorkersAndBatchesChangeNoBits(t *testing.T) {
	for _, shape := range [][3]int{{1003, 7, 130}, {400, 140, 1700}} {
		x := kit.Normal(3, shape[0], shape[1])
		for _, s := range []rff.Sampling{rff.IID, rff.Hadamard} {
			for _, b := range backends {
				m := newMap(unit, shape[1], shape[2], rff.CosSin, s).WithBackend(b)
				want, want32 := kit.Must(m.WithWorkers(1).Transform(nil, x)), kit.Must(m.WithWorkers(1).Transform32(blas32.General{}, single(x)))
				for _, workers := range []int{2, 8} {
					got, got32 := kit.Must(m.WithWorkers(workers).Transform(nil, x)), kit.Must(m.WithWorkers(workers).Transform32(blas32.General{}, single(x)))
					if !mat.Equal(got, want) || !slices.Equal(got32.Data, want32.Data) {
						t.Errorf("%v, backend %d: %d workers change the bits", m, b, workers)
					}
				}
				for i := 0; i < shape[0] && b == rff.BackendAuto && simd.Available(); i += 37 {
					if !slices.Equal(kit.Must(m.TransformRow(nil, x.RawRowView(i))), want.RawRowView(i)) {
						t.Errorf("%v: row %d differs on its own", m, i)
					}
				}
			}
		}
	}
}

func TestOneMapServesManyGoroutines(t *testing.T) {
	x := kit.Normal(4, 30, 5)
	for _, s := range []rff.Sampling{rff.IID, rff.Hadamard} {
		m := newMap(unit, 5, 70, rff.Cos, s)
		var wg sync.WaitGroup
		for i := range 6 {
			wg.Add(1)
			go func() {
				defer wg.Done()
				checkTransforms(t, m.WithBackend(backends[i%2]), x)
			}()
		}
		wg.Wait()
	}
}

// counting is a BLAS that counts its multiply-adds.
type counting struct {
	gonum.Implementation
	count *atomic.Int64
}

func (c counting) Dgemm(tA, tB blas.Transpose, m, n, k int, alpha float64, a []float64, lda int, b []float64, ldb int, beta float64, out []float64, ldc int) {
	c.count.Add(int64(m * n * k))
	c.Implementation.Dgemm(tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, out, ldc)
}

func (c counting) Sgemm(tA, tB blas.Transpose, m, n, k int, alpha float32, a []float32, lda int, b []float32, ldb int, beta float32, out []float32, ldc int) {
	c.count.Add(int64(m * n * k))
	c.Implementation.Sgemm(tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, out, ldc)
}

func TestBackendBLASUsesTheInstalledImplementation(t *testing.T) {
	m, x := newMap(unit, 9, 900, rff.Cos, rff.IID).WithBackend(rff.BackendBLAS), kit.Normal(5, 500, 9)
	want := formula(m.Params(), x)
	c := counting{count: new(atomic.Int64)}
	defer blas64.Use(blas64.Implementation())
	defer blas32.Use(blas32.Implementation())
	blas64.Use(c)
	blas32.Use(c)
	kit.Close(t, "float64", kit.Must(m.Transform(nil, x)), want, 1e-13)
	kit.Close(t, "float32", double(kit.Must(m.Transform32(blas32.General{}, single(x)))), want, 1e-5)
	kit.Near(t, "multiply-adds seen", float64(c.count.Load()), 2*500*9*900, 0)
}

func TestRowsAllocateNothing(t *testing.T) {
	kit.SkipUnderRace(t)
	for _, s := range []rff.Sampling{rff.IID, rff.Hadamard} {
		for _, b := range backends {
			m := newMap(unit, 3, 1001, rff.Cos, s).WithBackend(b)
			if n := testing.AllocsPerRun(20, func() {
				var dst [1001]float64 // which would count, were they to escape
				var dst32 [1001]float32
				_, err := m.TransformRow(dst[:], []float64{1, 2, 3})
				_, err32 := m.TransformRow32(dst32[:], []float32{1, 2, 3})
				if err != nil || err32 != nil {
					t.Fatal(err, err32)
				}
			}); n != 0 {
				t.Errorf("%v, backend %d: %v allocations", m, b, n)
			}
		}
	}
}

func TestExtraMemoryDoesNotGrowWithRows(t *testing.T) {
	kit.SkipUnderRace(t)
	const n = 50000 // a copy of x would be 3 MB, and of the output 13 MB
	dst, complexDst := mat.NewDense(n, 32, nil), mat.NewCDense(n, 32, nil)
	for name, x := range kit.Forms(kit.Normal(6, n, 8)) {
		for _, b := range backends {
			m := newMap(unit, 8, 32, rff.Cos, rff.IID).WithBackend(b).WithWorkers(2)
			if bytes := kit.Allocated(func() {
				kit.Must(m.Transform(dst, x))
				kit.Must(m.TransformComplex(complexDst, x))
			}); bytes > 300<<10 {
				t.Errorf("%s, backend %d: %d bytes", name, b, bytes)
			}
		}
	}
}

func TestBlocksAllocateNothing(t *testing.T) {
	kit.SkipUnderRace(t)
	m := newMap(unit, 8, 32, rff.Cos, rff.IID).WithWorkers(1)
	allocations := func(n int) float64 {
		x, dst := kit.Normal(6, n, 8), mat.NewDense(n, 32, nil)
		return testing.AllocsPerRun(5, func() { kit.Must(m.Transform(dst, x)) })
	}
	kit.Near(t, "allocations for a hundred times the rows", allocations(10000), allocations(100), 0)
}

// negated embeds a *mat.Dense, whose storage is not what it shows.
type negated struct{ *mat.Dense }

func (m negated) At(i, j int) float64 { return -m.Dense.At(i, j) }

func TestGonumsOtherMatrices(t *testing.T) {
	data := kit.Normal(7, 1, 25).RawRowView(0)
	band := mat.NewBandDense(5, 5, 1, 2, data[:20])
	for _, x := range []mat.Matrix{
		mat.NewSymDense(5, data), mat.NewTriDense(5, mat.Lower, data).TTri(), mat.NewDiagDense(5, data[:5]), band, band.T(), band.TBand(),
		mat.NewSymBandDense(5, 1, data[:10]), mat.NewVecDense(5, data[:5]).T(), negated{mat.NewDense(5, 5, data)},
	} {
		m := newMap(unit, 5, 9, rff.Cos, rff.IID)
		kit.Close(t, fmt.Sprintf("%T", x), kit.Must(m.Transform(nil, x)), formula(m.Params(), mat.DenseCopyOf(kit.Opaque{Matrix: x})), 1e-13)
	}
}
