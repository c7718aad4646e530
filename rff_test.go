package rff_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	exprand "golang.org/x/exp/rand" //nolint:staticcheck // Its sources must fit Config.Src.
	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff"
	kit "github.com/rff/rff/internal/testkit"
)

var (
	unit       = rff.Gaussian{LengthScale: 1}
	inf, nan   = math.Inf(1), math.NaN()
	embeddings = []rff.Embedding{rff.CosSin, rff.Cos}
	samplings  = []rff.Sampling{rff.IID, rff.Orthogonal, rff.Halton, rff.Hadamard, rff.SamplingAuto}
	backends   = []rff.Backend{rff.BackendAuto, rff.BackendBLAS}
)

func newMap(k rff.Kernel, d, D int, e rff.Embedding, s rff.Sampling) *rff.FeatureMap {
	return kit.Must(rff.New(rff.Config{Kernel: k, InputDim: d, NumFrequencies: D, Embedding: e, Sampling: s, Seed: 7}))
}

func ard(k rff.Kernel, scales ...float64) rff.ARD { return rff.ARD{Kernel: k, LengthScales: scales} }
func sum(ks ...rff.Kernel) rff.Sum                { return rff.Sum{Kernels: ks} }
func product(ks ...rff.Kernel) rff.Product        { return rff.Product{Kernels: ks} }

// estimate returns z(x)·z(y).
func estimate(m *rff.FeatureMap, x, y []float64) float64 {
	return floats.Dot(kit.Must(m.TransformRow(nil, x)), kit.Must(m.TransformRow(nil, y)))
}

type sinc = kit.Sinc

// overridden embeds a built-in kernel, and replaces its Sample.
type overridden struct {
	rff.Gaussian
	value float64
}

func (k overridden) Sample(w []float64, _ *rand.Rand) { w[0] = k.value }

var errOwn = errors.New("my own error")

type invalid struct{ sinc }

func (invalid) Validate(int) error { return errOwn }

func TestNewRefuses(t *testing.T) {
	cycle := sum(unit, unit)
	cycle.Kernels[0], cycle.Kernels[1] = cycle, cycle
	for name, c := range map[string]struct {
		change func(*rff.Config)
		want   error
		word   string
	}{
		"no width":        {func(c *rff.Config) { c.InputDim = 0 }, rff.ErrParameter, "InputDim"},
		"no frequencies":  {func(c *rff.Config) { c.NumFrequencies = 0 }, rff.ErrParameter, "NumFrequencies"},
		"negative D":      {func(c *rff.Config) { c.NumFrequencies = -1 }, rff.ErrParameter, "NumFrequencies"},
		"huge d":          {func(c *rff.Config) { c.InputDim = 1<<24 + 1 }, rff.ErrTooLarge, "InputDim"},
		"huge D":          {func(c *rff.Config) { c.NumFrequencies = math.MaxInt }, rff.ErrTooLarge, "NumFrequencies"},
		"huge product":    {func(c *rff.Config) { c.InputDim, c.NumFrequencies = 1<<16, 1<<16 }, rff.ErrTooLarge, "limit"},
		"embedding":       {func(c *rff.Config) { c.Embedding = 2 }, rff.ErrParameter, "Embedding"},
		"sampling":        {func(c *rff.Config) { c.Sampling = -1 }, rff.ErrParameter, "Sampling"},
		"seed and source": {func(c *rff.Config) { c.Seed, c.Src = 1, rand.NewPCG(1, 1) }, rff.ErrParameter, "Src"},
		"nil source":      {func(c *rff.Config) { c.Src = (*rand.PCG)(nil) }, rff.ErrParameter, "Src"},
		"nil kernel":      {func(c *rff.Config) { c.Kernel = nil }, rff.ErrParameter, "Kernel"},
		"nil pointer":     {func(c *rff.Config) { c.Kernel = (*rff.Gaussian)(nil) }, rff.ErrParameter, "Kernel"},
		"zero kernel":     {func(c *rff.Config) { c.Kernel = rff.Gaussian{} }, rff.ErrParameter, "MedianLengthScale"},
		"user's error":    {func(c *rff.Config) { c.Kernel = sum(invalid{}) }, errOwn, rff.ErrParameter.Error()},
		"user's NaN":      {func(c *rff.Config) { c.Kernel = overridden{unit, nan} }, rff.ErrNonFinite, "Sample"},
		"cycle":           {func(c *rff.Config) { c.Kernel = cycle }, rff.ErrParameter, "itself"},
	} {
		t.Run(name, func(t *testing.T) {
			cfg := rff.Config{Kernel: unit, InputDim: 2, NumFrequencies: 4}
			c.change(&cfg)
			kit.Is(t, kit.Err(rff.New(cfg)), c.want, c.word)
		})
	}
}

func TestSeedIsTheSourceOfXExpRand(t *testing.T) {
	cfg := rff.Config{Kernel: unit, InputDim: 3, NumFrequencies: 5, Seed: 9}
	seeded := kit.Must(rff.New(cfg)).Params().Frequencies
	cfg.Seed = 0
	if mat.Equal(kit.Must(rff.New(cfg)).Params().Frequencies, seeded) {
		t.Error("seeds 0 and 9 give one map")
	}
	cfg.Src = exprand.NewSource(9)
	kit.Close(t, "frequencies from Src", kit.Must(rff.New(cfg)).Params().Frequencies, seeded, 0)
}

// TestFaultsOfOtherLibraries pins values that are easy to get plausibly wrong.
func TestFaultsOfOtherLibraries(t *testing.T) {
	for name, c := range map[string]struct {
		k      rff.Kernel
		s      rff.Sampling
		offset []float64
		want   float64
	}{
		"a factor of 2 in gamma":     {rff.GaussianFromGamma(1), rff.IID, []float64{1}, 0.3679},
		"gamma's root":               {rff.GaussianFromGamma(0.25), rff.IID, []float64{2}, 0.3679},
		"scale multiplied":           {rff.Gaussian{LengthScale: 2}, rff.IID, []float64{1}, 0.8825},
		"scales swapped":             {ard(unit, 0.5, 2), rff.IID, []float64{0.5, 2}, 0.3679},
		"Matern 1/2 by coordinate":   {rff.Matern{Nu: 0.5, LengthScale: 1}, rff.IID, []float64{1, 1}, 0.2431},
		"Matern 3/2 by coordinate":   {rff.Matern{Nu: 1.5, LengthScale: 1}, rff.IID, []float64{1, 1}, 0.2978},
		"radii on coordinates":       {unit, rff.Orthogonal, []float64{1, 1, 1, 1}, 0.1353},
		"padding changes the kernel": {unit, rff.Hadamard, []float64{1, 1, 0}, 0.3679},
	} {
		origin := make([]float64, len(c.offset))
		kit.Near(t, name+": Eval", c.k.Eval(origin, c.offset), c.want, 1e-4)
		kit.Near(t, name, estimate(newMap(c.k, len(origin), 100000, rff.Cos, c.s), origin, c.offset), c.want, 0.015)
	}

	x := []float64{0.1, 0.2}
	for _, D := range []int{1, 32, 500} {
		kit.Near(t, "K(x, x)", estimate(newMap(unit, 2, D, rff.CosSin, rff.IID), x, x), 1, 1e-12)
	}
	if top := floats.Norm(kit.Must(newMap(unit, 2, 3, rff.Cos, rff.IID).TransformRow(nil, x)), inf); top == 0 || top > 0.8165 {
		t.Errorf("the largest of 3 features is %g", top)
	}
	if f := newMap(unit, 100, 50, rff.CosSin, rff.Hadamard).OutputDim(); f != 100 {
		t.Errorf("padding left %d columns, want 100", f)
	}

	w := newMap(ard(unit, 0.5, 2), 2, 20000, rff.CosSin, rff.Orthogonal).Params().Frequencies
	kit.Near(t, "first deviation", stat.StdDev(mat.Col(nil, 0, w), nil), 2, 0.05)
	kit.Near(t, "second deviation", stat.StdDev(mat.Col(nil, 1, w), nil), 0.5, 0.0125)
	var positive float64
	for block := range 10000 {
		if w.At(2*block, 0) > 0 {
			positive++
		}
	}
	kit.Near(t, "share of blocks that start positive", positive/10000, 0.5, 0.02)
}

func TestBadInputIsRefused(t *testing.T) {
	for _, s := range []rff.Sampling{rff.IID, rff.Hadamard} {
		for _, b := range backends {
			m := newMap(rff.GaussianFromGamma(100), 3, 40, rff.Cos, s).WithBackend(b)
			for _, v := range []float64{nan, inf, -inf, 1e308, -1e20} {
				x := kit.Normal(1, 700, 3)
				x.Set(650, 0, v)
				x.Set(431, 2, v)
				for _, form := range kit.Forms(x) { // the first of two, on each back end
					kit.Is(t, kit.Err(m.Transform(nil, form)), rff.ErrNonFinite, "row 431, column 2")
				}
				kit.Is(t, kit.Err(m.TransformComplex(nil, x)), rff.ErrNonFinite, "row 431")
				kit.Is(t, kit.Err(m.Transform32(blas32.General{}, single(x))), rff.ErrNonFinite, "row 431")
				kit.Is(t, kit.Err(m.TransformRow32(nil, []float32{0, float32(v), 0})), rff.ErrNonFinite, "column 1")
			}
		}
	}
}

// tall claims more rows than any output could hold.
type tall struct{ mat.Matrix }

func (tall) Dims() (int, int) { return math.MaxInt / 2, 3 }

// overflowing lists an entry outside itself.
type overflowing struct{ mat.Matrix }

func (overflowing) DoNonZero(visit func(i, j int, v float64)) { visit(0, 3, 1) }

func TestWrongShapesAreRefused(t *testing.T) {
	m, x := newMap(unit, 3, 4, rff.Cos, rff.IID), kit.Normal(1, 2, 3)
	for _, bad := range []mat.Matrix{nil, (*mat.Dense)(nil), mat.Transpose{}, &mat.Dense{}, x.T(), x.Slice(0, 0, 0, 3), overflowing{x}} {
		kit.Is(t, kit.Err(m.Transform(nil, bad)), rff.ErrShape)
		kit.Is(t, kit.Err(m.TransformComplex(nil, bad)), rff.ErrShape)
	}
	kit.Is(t, kit.Err(m.Transform(nil, tall{x})), rff.ErrTooLarge, "batches")
	kit.Is(t, kit.Err(m.TransformComplex(mat.NewCDense(3, 4, nil), x)), rff.ErrShape)
	for _, bad := range []blas32.General{
		{}, {Rows: 2, Cols: 3, Stride: 2, Data: make([]float32, 9)}, {Rows: 2, Cols: 3, Stride: 3, Data: make([]float32, 5)},
		{Rows: math.MaxInt, Cols: 3, Stride: math.MaxInt, Data: make([]float32, 6)},
	} {
		kit.Is(t, kit.Err(m.Transform32(blas32.General{}, bad)), rff.ErrShape)
	}
	kit.Is(t, kit.Err(m.Transform32(blas32.General{Rows: 2, Cols: 4, Stride: 4}, single(x))), rff.ErrShape)

	for _, zero := range []*rff.FeatureMap{nil, {}} {
		zero = zero.WithWorkers(2).WithBackend(rff.BackendBLAS)
		kit.Is(t, kit.Err(zero.TransformComplex(nil, x)), rff.ErrParameter)
		kit.Is(t, kit.Err(zero.Transform32(blas32.General{}, single(x))), rff.ErrParameter)
		kit.Is(t, kit.Err(zero.TransformRow32(nil, nil)), rff.ErrParameter)
		if zero.Params().Frequencies != nil {
			t.Error("a zero map claims to hold something")
		}
	}
}

func TestOverlapIsSeenThroughATransposeOrAReset(t *testing.T) {
	m, both := newMap(unit, 3, 4, rff.Cos, rff.IID), kit.Normal(1, 4, 7)
	x := both.Slice(0, 4, 0, 3)
	kit.Is(t, kit.Err(m.Transform(both.Slice(0, 4, 3, 7).(*mat.Dense), both.Slice(0, 3, 0, 4).T())), rff.ErrParameter)
	before := mat.DenseCopyOf(x)
	both.Reset() // empty, but its room is still x's
	kit.Is(t, kit.Err(m.Transform(both, x)), rff.ErrParameter)
	kit.Close(t, "the input", x, before, 0)
}

func TestUnresolvablePhasesAreRefused(t *testing.T) {
	const now = 1.7e9
	for _, s := range samplings {
		m := newMap(rff.Gaussian{LengthScale: 60}, 1, 20000, rff.CosSin, s)
		kit.Near(t, "Unix seconds in float64", estimate(m, []float64{now}, []float64{now + 60}), math.Exp(-0.5), 0.02)
		kit.Is(t, kit.Err(m.TransformRow32(nil, []float32{now})), rff.ErrNonFinite, "centre", "float64")
		kit.Must(m.TransformRow32(nil, []float32{86400}))
	}
	// Rare large phases are harmless, and an ignored column may hold anything finite.
	kit.Must(newMap(rff.Laplacian{LengthScale: 1}, 50, 20000, rff.Cos, rff.IID).TransformRow32(nil, slices.Repeat([]float32{5}, 50)))
	kit.Must(newMap(ard(unit, 1, inf), 2, 10, rff.Cos, rff.IID).TransformRow(nil, []float64{1, 1e308}))

	rough := rff.Matern{Nu: 0.05, LengthScale: 1}
	m, x, y := newMap(rough, 1, 400000, rff.CosSin, rff.IID), []float64{0.3}, []float64{1.4}
	kit.Near(t, "a very heavy tail", estimate(m, x, y), rough.Eval(x, y), 5*math.Sqrt(0.5625/400000))
	kit.Is(t, kit.Err(m.TransformRow32(nil, []float32{1.4})), rff.ErrNonFinite)
	kit.Is(t, kit.Err(newMap(rff.Gaussian{LengthScale: 1e-50}, 1, 4, rff.Cos, rff.IID).TransformRow32(nil, []float32{0})), rff.ErrNonFinite)
}

// The Laplacian's Cauchy columns add up far faster than a Euclidean length does.
func TestFloat32IsUnbiasedOrRefusesOnWideHeavyTails(t *testing.T) {
	const d, D = 200, 20000
	m := newMap(rff.Laplacian{LengthScale: 1}, d, D, rff.CosSin, rff.IID)
	for _, offset := range []float64{0, 100, 400, 1500, 6000} {
		x := kit.Normal(1, 20, d)
		x.Apply(func(_, _ int, v float64) float64 { return v + offset }, x)
		z, err := m.Transform32(blas32.General{}, single(x))
		if err != nil && offset > 100 {
			kit.Is(t, err, rff.ErrNonFinite, "float64")
			continue
		}
		var mean float64 // of ten independent estimates of 0, each with variance 1/2D
		for i := 0; i < kit.Must(z, err).Rows; i += 2 {
			mean += float64(blas32.Implementation().Sdot(z.Cols, z.Data[i*z.Stride:], 1, z.Data[(i+1)*z.Stride:], 1)) / 10
		}
		kit.Near(t, "the kernel of distant rows", mean, 0, 0.005+4/math.Sqrt(20*D)) // one phase in 200 may be lost
	}
}

func TestARowIsWeighedAsAWholeInEveryForm(t *testing.T) {
	m := newMap(rff.Laplacian{LengthScale: 1}, 500, 1000, rff.CosSin, rff.IID)
	for value, want := range map[float64]error{1e9: nil, 1e12: rff.ErrNonFinite} {
		for name, x := range kit.Forms(kit.Dense(slices.Repeat([]float64{value}, 500))) {
			if _, err := m.Transform(nil, x); !errors.Is(err, want) {
				t.Errorf("%s, %g: got error %v, want %v", name, value, err, want)
			}
		}
	}
}

// vast is two rows of any width.
type vast struct {
	mat.Matrix
	cols int
}

func (m vast) Dims() (rows, cols int) { return 2, m.cols }

func TestExtremesOutsideTheTransforms(t *testing.T) {
	x := vast{cols: math.MaxInt}
	kit.Is(t, kit.Err(rff.Diameter(x)), rff.ErrTooLarge)
	kit.Is(t, kit.Err(rff.MedianLengthScale(x)), rff.ErrTooLarge)
	kit.Is(t, kit.Err(rff.Gram(nil, unit, x, x)), rff.ErrTooLarge)

	steep := kit.Must(rff.FromParams(rff.Params{Frequencies: kit.Dense([]float64{1.7e308}), Phases: []float64{1.5}, Embedding: rff.Cos}))
	kit.Is(t, kit.Err(steep.Jacobian(nil, []float64{0})), rff.ErrNonFinite)

	shared := make([]float64, 12)
	bands := mat.NewTridiag(3, make([]float64, 2), make([]float64, 3), shared[5:7])
	kit.Is(t, kit.Err(newMap(unit, 3, 2, rff.CosSin, rff.IID).Transform(mat.NewDense(3, 4, shared), bands)), rff.ErrParameter, "overlap")
}

func TestEnumsPrintTheirNames(t *testing.T) {
	got := fmt.Sprint(embeddings, samplings, backends, rff.Embedding(-1), rff.Sampling(5), rff.Backend(2))
	if got != "[CosSin Cos] [IID Orthogonal Halton Hadamard SamplingAuto] [BackendAuto BackendBLAS] Embedding(-1) Sampling(5) Backend(2)" {
		t.Error(got)
	}
}

func TestTransposedTriangularBands(t *testing.T) {
	m, shared := newMap(unit, 3, 2, rff.CosSin, rff.IID), kit.Normal(1, 1, 12).RawRowView(0)
	band := mat.NewTriBandDense(3, 1, mat.Upper, shared[:6])
	for _, x := range []mat.Matrix{band.TTriBand(), &mat.Transpose{Matrix: band}} {
		kit.Close(t, "features", kit.Must(m.Transform(nil, x)), formula(m.Params(), mat.DenseCopyOf(band.T())), 1e-14)
		kit.Is(t, kit.Err(m.Transform(mat.NewDense(3, 4, shared), x)), rff.ErrParameter, "overlap")
	}
	for _, x := range []mat.Matrix{(*mat.TriBandDense)(nil).TTriBand(), mat.TransposeTriBand{}, (*mat.Transpose)(nil)} {
		kit.Is(t, kit.Err(m.Transform(nil, x)), rff.ErrParameter, "nil")
	}
}

func TestFloat32GoesWhereverAMatrixGoes(t *testing.T) {
	g := single(kit.Normal(1, 300, 3))
	x, view, m := double(g), rff.Float32(g), newMap(unit, 3, 5, rff.Cos, rff.IID)
	kit.Close(t, "the view", view, x, 0)
	for _, form := range []mat.Matrix{view, rff.Float32(single(x.T())).T()} {
		kit.Close(t, "features", kit.Must(m.Transform(nil, form)), kit.Must(m.Transform(nil, x)), 0)
		kit.Close(t, "Gram", kit.Must(rff.Gram(nil, unit, form, form)), kit.Must(rff.Gram(nil, unit, x, x)), 0)
		kit.Near(t, "MedianLengthScale", kit.Must(rff.MedianLengthScale(form)), kit.Must(rff.MedianLengthScale(x)), 0)
	}
	g.Data[299*g.Stride+1] = float32(inf) // which the view sees, as it is no copy
	kit.Is(t, kit.Err(m.Transform(nil, view)), rff.ErrNonFinite, "row 299, column 1")
	g.Data = g.Data[1:]
	kit.Is(t, kit.Err(m.Transform(nil, rff.Float32(g))), rff.ErrShape, "Stride")
}

func TestTheOrderOfSparseEntriesChangesNoBits(t *testing.T) {
	dense := kit.Normal(1, 20, 6)
	x := kit.Shuffled{Scattered: kit.Scattered{M: dense}, Rand: kit.Rand(1)}
	for _, s := range []rff.Sampling{rff.IID, rff.Hadamard} {
		for _, D := range []int{1, 17, 18, 50} { // a row's 18 entries fit into its features from D = 18
			for _, b := range backends {
				m := newMap(unit, 6, D, rff.CosSin, s).WithBackend(b)
				first := kit.Must(m.Transform(nil, x))
				kit.Close(t, m.String(), first, formula(m.Params(), dense), 1e-13)
				kit.Close(t, m.String()+" again", kit.Must(m.Transform(nil, x)), first, 0)
			}
		}
	}
}
