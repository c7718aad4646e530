package kernel_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/testkit"
)

// rowShapes give element c of a direction. Equal terms round the same way at every
// step of a sum, and a large first one keeps all its partial sums large.
var rowShapes = []func(c int, rnd *rand.Rand) float64{
	func(_ int, rnd *rand.Rand) float64 { return rnd.NormFloat64() },
	func(int, *rand.Rand) float64 { return 1 },
	func(c int, _ *rand.Rand) float64 { return max(1e-3, float64(1-c)) },
	func(c int, _ *rand.Rand) float64 { return max(1e-8, float64(1-c)) },
}

// neighbours returns groups of three rows that are near each other or equal. The groups' distances from the origin,
// in units of scale, lie on both sides of every limit on a short row, and one in eight is far beyond.
func neighbours(seed uint64, groups, dim int, scale float64) *mat.Dense {
	rnd := rand.New(rand.NewPCG(seed, 1))
	x := mat.NewDense(3*groups, dim, nil)
	for g := range groups {
		length := math.Pow(40, rnd.Float64()) / 10
		if g%8 == 7 {
			length = math.Pow(1e9, rnd.Float64())
		}
		row, shape := x.RawRowView(g), rowShapes[rnd.IntN(len(rowShapes))]
		for c := range row {
			row[c] = shape(c, rnd)
		}
		floats.Scale(scale*length/floats.Norm(row, 2), row)
		for _, other := range []int{groups + g, 2*groups + g} {
			gap := math.Pow(1e-17, rnd.Float64())
			floats.ScaleTo(x.RawRowView(other), 1+gap/length, row)
		}
	}
	return x
}

func radialKernels(scale float64) []rff.Kernel {
	return []rff.Kernel{
		rff.Gaussian{LengthScale: scale}, rff.Matern{Nu: 1.5, LengthScale: scale},
		rff.Matern{Nu: 2.5, LengthScale: scale}, rff.Matern{Nu: 0.5, LengthScale: scale},
	}
}

func TestGramOfShortAndLongRowsAgreesWithEval(t *testing.T) {
	dims, groups := []int{31, 32, 33, 36, 50, 64, 100, 300, 784, 3000}, 100
	if testing.Short() {
		dims, groups = []int{35}, 9
	}
	for n, dim := range dims {
		scale := []float64{1.7, 1e-99, 1e99}[n%3]
		x := neighbours(uint64(dim), min(groups, 60000/dim), dim, scale)
		rows, _ := x.Dims()
		for _, k := range radialKernels(scale) {
			gram := testkit.Must(rff.Gram(nil, k, x, x))
			if !mat.Equal(gram, gram.T()) || mat.Trace(gram) != float64(rows) || mat.Max(gram) > 1 {
				t.Fatalf("%v on %d columns: not symmetric with a unit diagonal", k, dim)
			}
			for i := range rows {
				for _, j := range []int{(i + rows/3) % rows, (i + 1) % rows, i * 7 % rows} {
					want, tolerance := k.Eval(x.RawRowView(i), x.RawRowView(j)), 1e-14
					if dim > 100 { // Eval's own sum of so many equal terms may be off by more, unless the rows are near
						tolerance = max(tolerance, float64(dim)*0x1p-52*(1-want))
					}
					if !(math.Abs(gram.At(i, j)-want) <= tolerance) {
						t.Fatalf("%v on %d columns: (%d, %d) is %v, want %v", k, dim, i, j, gram.At(i, j), want)
					}
				}
			}
		}
	}
}

func TestGramBitsOfShortAndLongRowsDependOnThePairAlone(t *testing.T) {
	dim, groups := 260, 50 // two blocks of fixed rows
	if testing.Short() {
		dim, groups = 33, 6
	}
	x, n := neighbours(1, groups, dim, 1), 3*groups
	// From mostly long rows to mostly short ones.
	for _, k := range slices.Concat(radialKernels(0.12)[:1], radialKernels(1)[:2], radialKernels(5)[2:3]) {
		gram := testkit.Must(rff.Gram(nil, k, x, x))
		for i := range n {
			one := x.Slice(i, i+1, 0, dim)
			row, column := testkit.Must(rff.Gram(nil, k, one, x.Slice(0, i+1, 0, dim))), testkit.Must(rff.Gram(nil, k, x, one))
			if !mat.Equal(row, gram.Slice(i, i+1, 0, i+1)) || !mat.Equal(column, gram.ColView(i)) {
				t.Fatalf("%v: row %d differs on its own", k, i)
			}
		}
	}
}

// The second of Gram's blocks reuses the memory of the first, and has another share of short rows.
func TestTallGramIsTheTransposeOfAWideOne(t *testing.T) {
	const rows, dim = 5000, 32
	many, few := testkit.Normal(1, rows, dim), neighbours(2, 5, dim, 4)
	for i := range rows {
		floats.Scale(float64(2*i)/rows, many.RawRowView(i))
	}
	for _, k := range radialKernels(4)[:3] {
		tall, wide := testkit.Must(rff.Gram(nil, k, many, few)), testkit.Must(rff.Gram(nil, k, few, many))
		if !mat.Equal(tall, wide.T()) {
			t.Errorf("%v: the bits differ", k)
		}
		checkAgainstEval(t, k, few, many, 1)
	}
}

// Rows that are scaled in advance are short or long about the first row, not the origin.
func TestWideGramUnderARDIsSymmetricAndAgreesWithEval(t *testing.T) {
	const rows, dim = 40, 36
	scales := slices.Repeat([]float64{0.7, 1, 1.6}, dim/3)
	x := around(6, rows, dim, 1e6, 1)
	for _, inner := range radialKernels(7)[:3] {
		k := rff.ARD{Kernel: inner, LengthScales: scales}
		checkAgainstEval(t, k, x, x, 1)
		gram := testkit.Must(rff.Gram(nil, k, x, x))
		if !mat.Equal(gram, gram.T()) || mat.Trace(gram) != rows {
			t.Errorf("%v: not symmetric with a unit diagonal", k)
		}
	}
}
