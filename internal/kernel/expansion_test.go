package kernel_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/kernel"
	"github.com/rff/rff/internal/simd"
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
// in units of scale, are from 0.1 to 4, and one in eight is far beyond.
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

// exactDistance is the squared distance in length scales, rounded once.
func exactDistance(x, y, lengthScales []float64) float64 {
	exact := func(v float64) *big.Float { return big.NewFloat(v).SetPrec(200) }
	sum := exact(0)
	for c := range x {
		t := exact(x[c])
		t.Quo(t.Sub(t, exact(y[c])), exact(lengthScales[c]))
		sum.Add(sum, t.Mul(t, t))
	}
	square, _ := sum.Float64()
	return square
}

// radialFormulas are those of radialKernels, in the squared distance.
var radialFormulas = []func(s float64) float64{
	func(s float64) float64 { return math.Exp(-s / 2) },
	func(s float64) float64 { return (1 + math.Sqrt(3*s)) * math.Exp(-math.Sqrt(3*s)) },
	func(s float64) float64 { return (1 + math.Sqrt(5*s) + 5*s/3) * math.Exp(-math.Sqrt(5*s)) },
	func(s float64) float64 { return math.Exp(-math.Sqrt(s)) },
}

// A cloud is normal rows at some length scales from its middle, with hard rows put among them.
type cloud struct {
	offset, radius float64
	hard           func(row []float64, rnd *rand.Rand) // changes a row in length scales, which then gets a near neighbour
}

var clouds = map[string]cloud{
	"centred":            {0, 1, func([]float64, *rand.Rand) {}},
	"default gamma":      {0, math.Sqrt2, func([]float64, *rand.Rand) {}},
	"far from 0":         {1e7, 2, func([]float64, *rand.Rand) {}},
	"short length scale": {3, 20, func([]float64, *rand.Rand) {}},
	"a far cluster":      {1, 1, func(row []float64, _ *rand.Rand) { floats.AddConst(1e4, row) }},
	"outliers":           {1, 1, func(row []float64, rnd *rand.Rand) { floats.Scale(math.Pow(1e30, rnd.Float64()), row) }},
	"lopsided rows": {0, 1, func(row []float64, rnd *rand.Rand) {
		shape := rowShapes[rnd.IntN(len(rowShapes))]
		for c := range row {
			row[c] = shape(c, rnd)
		}
		floats.Scale(math.Pow(8, rnd.Float64())/2/floats.Norm(row, 2), row)
	}},
}

// hardEvery places the hard rows at 1, 1 + hardEvery and so on. Each one's neighbour comes next.
// Gram's sample has none of them, and so cannot avoid them by subtracting all pairs.
const hardEvery = 12

func (c cloud) rows(n int, lengthScales []float64) *mat.Dense {
	dim, rnd := len(lengthScales), rand.New(rand.NewPCG(1, 2))
	x := testkit.Normal(uint64(dim), n, dim)
	x.Scale(c.radius/math.Sqrt(float64(dim)), x)
	for i := 1; i+1 < n; i += hardEvery {
		c.hard(x.RawRowView(i), rnd)
		gap := []float64{0, math.Pow(1e-12, rnd.Float64()), rnd.Float64(), rnd.Float64()}[i/hardEvery%4]
		floats.AddScaledTo(x.RawRowView(i+1), x.RawRowView(i), gap, x.RawRowView(i+1))
	}
	x.Apply(func(_, j int, v float64) float64 { return (v + c.offset) * lengthScales[j] }, x)
	return x
}

func TestExpandedGramAgreesWithExactArithmetic(t *testing.T) {
	const n = 160
	dims := []int{32, 67, 300}
	if testing.Short() {
		dims = []int{35}
	}
	for _, dim := range dims {
		lengthScales := slices.Repeat([]float64{0.7}, dim)
		if dim != 32 {
			floats.Span(lengthScales, 1e-3, 50)
		}
		for name, c := range clouds {
			x := c.rows(n, lengthScales)
			squares := map[[2]int]float64{}
			for i := 1; i+1 < n; i += hardEvery {
				for _, j := range []int{i + 1, i - 1, 7 * i % n, (i + hardEvery) % n, n - 1} {
					squares[[2]int{i, j}] = exactDistance(x.RawRowView(i), x.RawRowView(j), lengthScales)
				}
			}
			for kind, unit := range radialKernels(1) {
				k := rff.ARD{Kernel: unit, LengthScales: lengthScales}
				if kernel.Expands(k, x) != simd.Available() {
					t.Errorf("%s, %v on %d columns: the rows are not expanded", name, unit, dim)
				}
				gram := testkit.Must(rff.Gram(nil, k, x, x))
				if !mat.Equal(gram, gram.T()) || mat.Trace(gram) != n || mat.Max(gram) > 1 {
					t.Errorf("%s, %v on %d columns: not symmetric with a unit diagonal", name, unit, dim)
				}
				for pair, square := range squares {
					got, want := gram.At(pair[0], pair[1]), radialFormulas[kind](square)
					// A small value keeps its digits too, as far as the rounding of its distance allows.
					if !(math.Abs(got-want) <= min(1e-14, 2e-14*(1+square)*want+1e-300)) {
						t.Errorf("%s, %v on %d columns: %v is %v, want %v", name, unit, dim, pair, got, want)
					}
				}
			}
		}
	}
}

func TestGramSubtractsClustersAndHugeValues(t *testing.T) {
	const n, dim = 200, 32
	k := rff.Gaussian{LengthScale: 6}
	clusters, huge := testkit.Normal(1, n, dim), testkit.Normal(2, n, dim)
	for i := range n {
		floats.AddConst(1e6*float64(i%3), clusters.RawRowView(i))
	}
	huge.Set(1, 1, math.MaxFloat64)
	huge.Set(2, 1, -math.MaxFloat64)
	for _, x := range []*mat.Dense{clusters, huge} {
		if kernel.Expands(k, x) {
			t.Error("the rows are expanded")
		}
		checkAgainstEval(t, k, x, x, 1)
	}
}

// The second of Gram's blocks reuses the memory of the first, and has another centre.
func TestTallGramIsTheTransposeOfAWideOne(t *testing.T) {
	const rows, dim = 5000, 32
	many, few := testkit.Normal(1, rows, dim), testkit.Normal(2, 70, dim)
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
