package kernel_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/kernel"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/testkit"
)

// everyKernel has each basic kernel alone and under ARD, and composites, for
// rows whose columns differ by about unit.
func everyKernel(dim int, unit float64) []rff.Kernel {
	l := unit * math.Sqrt(float64(dim)) * 1.1
	scales := make([]float64, dim)
	for i := range scales {
		scales[i] = 0.7 + float64(i%5)/3
	}
	if dim > 1 {
		scales[1] = math.Inf(1)
	}
	basic := []rff.Kernel{
		rff.Gaussian{LengthScale: l}, rff.Laplacian{LengthScale: unit * float64(dim)}, rff.Cauchy{LengthScale: l},
		rff.Matern{Nu: 0.5, LengthScale: l}, rff.Matern{Nu: 1.5, LengthScale: l}, rff.Matern{Nu: 2.5, LengthScale: l},
		rff.RationalQuadratic{Alpha: 0.3, LengthScale: l}, rff.Periodic{Period: 3 * unit, LengthScale: 4},
	}
	kernels := slices.Clone(basic)
	for _, k := range basic {
		kernels = append(kernels, rff.ARD{Kernel: k, LengthScales: scales})
	}
	product := rff.Product{Kernels: []rff.Kernel{kernels[8], kernels[5], rff.Cosine{Frequencies: slices.Repeat([]float64{0.1 / l}, dim)}}}
	sum := rff.Sum{Kernels: []rff.Kernel{basic[1], product, basic[2]}, Weights: []float64{0.1, 0.7, 3}}
	return append(kernels, product, sum, rff.ARD{Kernel: rff.Product{Kernels: []rff.Kernel{sum, sum}}, LengthScales: scales})
}

// around returns rows of deviation unit about a centre.
func around(seed uint64, rows, cols int, centre, unit float64) *mat.Dense {
	x := testkit.Normal(seed, rows, cols)
	x.Apply(func(_, _ int, v float64) float64 { return centre + unit*v }, x)
	return x
}

// checkAgainstEval compares every step-th entry of a Gram matrix with Eval.
func checkAgainstEval(t *testing.T, k rff.Kernel, x, y *mat.Dense, step int) {
	t.Helper()
	gram := testkit.Must(rff.Gram(nil, k, x, y))
	rows, cols := gram.Dims()
	for n := 0; n < rows*cols; n += step {
		i, j := n/cols, n%cols
		if want := k.Eval(x.RawRowView(i), y.RawRowView(j)); !(math.Abs(gram.At(i, j)-want) <= 1e-14) {
			t.Fatalf("%v: (%d, %d) is %v, want %v", k, i, j, gram.At(i, j), want)
		}
	}
}

func TestGramAgreesWithEval(t *testing.T) {
	cases := []struct {
		dim, rows, cols, step int
		centre, unit          float64
	}{
		{3, 7, 9, 1, 1e9, 1e-3}, // near neighbours far from the origin
		{1, 13, 40, 1, 0, 1},
		{2, 7, 9, 1, 0, 1e-170}, // squares underflow
		{2, 7, 9, 1, 0, 1e170},  // and overflow
		{2, 50, 1100, 37, -1e6, 1},
		{300, 14, 270, 17, 1e12, 1},
		{1<<14 + 1, 2, 2, 1, 0, 1},
	}
	if testing.Short() {
		cases = cases[:1]
	}
	for _, c := range cases {
		x, y := around(1, c.rows, c.dim, c.centre, c.unit), around(2, c.cols, c.dim, c.centre, c.unit)
		for _, k := range append(everyKernel(c.dim, c.unit), rff.Matern{Nu: 0.8, LengthScale: c.unit}) {
			checkAgainstEval(t, k, x, y, c.step)
		}
	}
}

// Some blocks of these rows are near enough to the first to be scaled in advance, and some are not.
func TestGramUnderARDIsSymmetricAndAgreesWithEval(t *testing.T) {
	n := 4200 // two of Gram's blocks
	if testing.Short() {
		n = 33
	}
	for _, outlier := range []float64{0, 1e6} {
		x := around(4, n, 3, 1e9, 2)
		for i := n - 2; i < n; i++ { // neighbours
			x.Set(i, 0, x.At(i, 0)+outlier)
		}
		kernels := everyKernel(3, 1)
		for _, k := range []rff.Kernel{kernels[8], kernels[11]} {
			gram := testkit.Must(rff.Gram(nil, k, x, x))
			for i := n - 1; i >= 0; i -= 97 {
				for j, got := range gram.RawRowView(i) {
					if want := k.Eval(x.RawRowView(i), x.RawRowView(j)); !(math.Abs(got-want) <= 1e-14) || got != gram.At(j, i) {
						t.Fatalf("%v: (%d, %d) is %v and its mirror %v, want %v", k, i, j, got, gram.At(j, i), want)
					}
				}
			}
		}
	}
}

func TestSharpPeriodicGramAgreesWithEval(t *testing.T) {
	for _, l := range []float64{1, 1.0 / 16, 1e-4} {
		x := around(5, 20, 2, 0, l)
		for i := range 20 {
			x.Set(i, 0, x.At(i, 0)+float64(3*i)) // whole periods apart, where the kernel is steep
		}
		checkAgainstEval(t, rff.Periodic{Period: 3, LengthScale: l}, x, x, 1)
	}
}

func TestGramOfExtremeRows(t *testing.T) {
	x := testkit.Dense([]float64{0, 1.7e308}, []float64{1, -1.7e308}, []float64{1e200, 0}, []float64{-1e99, 0}, []float64{1e-300, 0})
	for _, k := range everyKernel(2, 1) {
		if !math.IsNaN(k.Eval(x.RawRowView(0), x.RawRowView(1))) {
			checkAgainstEval(t, k, x, x, 1)
			continue
		}
		testkit.Is(t, testkit.Err(rff.Gram(nil, k, x, x)), rff.ErrNonFinite, "rows 0 and 1")
	}
}

func TestGramOfAWideSumNeedsLittleMemory(t *testing.T) {
	testkit.SkipUnderRace(t)
	if testing.Short() {
		t.Skip("it takes 16 million differences")
	}
	k, x := rff.Sum{Kernels: slices.Repeat([]rff.Kernel{rff.Laplacian{LengthScale: 1}}, 2000)}, mat.NewDense(1, 8000, nil)
	if bytes := testkit.Allocated(func() { testkit.Near(t, "k(x, x)", testkit.Must(rff.Gram(nil, k, x, x)).At(0, 0), 1, 0) }); bytes > 48<<20 {
		t.Errorf("%d bytes, where a scale for each part and column would be 128 MB", bytes)
	}
}

func TestFillBitsDependOnThePairAlone(t *testing.T) {
	const n = 21
	x := testkit.Normal(3, n, 4)
	for _, k := range everyKernel(4, 1) {
		gram, row := testkit.Must(rff.Gram(nil, k, x, x)), matrix.New(1, n)
		p := testkit.Must(kernel.Compile(k, 4)).Against(matrix.Of(x))
		for i := range n {
			if err := p.Fill(row, matrix.Of(x).Slice(i, i+1, 0, 4)); err != nil {
				t.Fatal(err)
			}
			if !slices.Equal(row.Data, gram.RawRowView(i)) || !slices.Equal(row.Data, mat.Col(nil, i, gram)) || row.Data[i] != 1 {
				t.Fatalf("%v: row %d is %v alone, and %v in a matrix that must be symmetric with a unit diagonal", k, i, row.Data, gram.RawRowView(i))
			}
		}
	}
}

func TestFillAllocatesNothing(t *testing.T) {
	testkit.SkipUnderRace(t)
	for _, k := range everyKernel(4, 1) {
		p := testkit.Must(kernel.Compile(k, 4)).Against(matrix.Of(testkit.Normal(1, 10, 4)))
		dst, x := matrix.New(1, 10), matrix.New(1, 4)
		allocations := testing.AllocsPerRun(3, func() {
			if err := p.Fill(dst, x); err != nil {
				t.Fatal(err)
			}
		})
		if allocations != 0 {
			t.Errorf("%v: %v allocations", k, allocations)
		}
	}
}

// BenchmarkGramShapes has rows that are all short, on both sides of the switch to subtracting, and all long.
func BenchmarkGramShapes(b *testing.B) {
	const dim = 64
	for _, size := range [][2]int{{2000, 2000}, {20000, 1}, {1, 20000}} {
		x, y := testkit.Normal(1, size[0], dim), testkit.Normal(2, size[1], dim)
		dst := mat.NewDense(size[0], size[1], nil)
		for _, scale := range []float64{8, 6.4, 5.6, 5, 3} {
			b.Run(fmt.Sprintf("%dx%d/scale=%g", size[0], size[1], scale), func(b *testing.B) {
				for b.Loop() {
					testkit.Must(rff.Gram(dst, rff.Gaussian{LengthScale: scale}, x, y))
				}
			})
		}
	}
}

func BenchmarkGram(b *testing.B) {
	const n, dim = 2000, 64
	x, y, dst := testkit.Normal(1, n, dim), testkit.Normal(2, n, dim), mat.NewDense(n, n, nil)
	kernels := everyKernel(dim, 1)
	for i, name := range []string{"Gaussian", "Laplacian", "Cauchy", "Matern0.5", "Matern1.5", "Matern2.5"} {
		for ard, k := range []rff.Kernel{kernels[i], kernels[8+i]} {
			b.Run(fmt.Sprintf("%s/ARD=%v", name, ard == 1), func(b *testing.B) {
				for b.Loop() {
					testkit.Must(rff.Gram(dst, k, x, y))
				}
			})
		}
	}
}
