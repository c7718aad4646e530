package kernel

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/project"
	"github.com/rff/rff/internal/simd"
	kit "github.com/rff/rff/internal/testkit"
)

// distances are in length scales. Frequencies that lie on a lattice look right near 1,
// and show only far out, along few columns.
var distances = []float64{0.1, 0.3, 0.7, 1.5, 2.5, 4, 7, 12, 20, 35, 50, 70, 100, 200, 500, 1000, 3000, 10000}

// offsets returns rows at those distances from 0: along the first column, the last,
// two neighbours, two that are half a row apart, and all columns.
func offsets(d int, distances []float64) *mat.Dense {
	all := make([]int, d)
	for i := range all {
		all[i] = i
	}
	sets := [][]int{{0}, {d - 1}, {0, 1}, {0, d / 2}, all}
	if d == 1 {
		sets = sets[:1]
	}
	x := mat.NewDense(len(sets)*len(distances), d, nil)
	for s, columns := range sets {
		for r, distance := range distances {
			for _, column := range columns {
				x.Set(s*len(distances)+r, column, distance/math.Sqrt(float64(len(columns))))
			}
		}
	}
	return x
}

// checkBias compares k(x, 0) with the mean of cos(w·x) over several maps, for each row x.
func checkBias(t *testing.T, r request, maps int, x *mat.Dense, tolerance float64) {
	t.Helper()
	rows, _ := x.Dims()
	means, terms := make([]float64, rows), make([]float64, r.NumFrequencies)
	act := simd.NewActivation[float64](simd.Cos, 1/float64(maps*r.NumFrequencies))
	for seed := range uint64(maps) {
		job := project.Job[float64]{Projection: kit.Must(draw(r, seed)), Act: act}
		for i := range means {
			means[i] += floats.Sum(kit.Must(job.Row(terms, x.RawRowView(i))))
		}
	}
	compiled, origin := kit.Must(r.Kernel.Compile(r.InputDim)), make([]float64, r.InputDim)
	for i := range means {
		means[i] = math.Abs(means[i] - compiled.Eval(x.RawRowView(i), origin))
	}
	worst := x.RawRowView(floats.MaxIdx(means))
	report := fmt.Sprintf("%s, d = %d, %d frequencies: the largest error is %.5f, at distance %.4g along %d columns",
		SchemeNames[r.Scheme], r.InputDim, maps*r.NumFrequencies, floats.Max(means), floats.Norm(worst, 2),
		floats.Count(func(v float64) bool { return v != 0 }, worst))
	if floats.HasNaN(means) || floats.Max(means) > tolerance {
		t.Errorf("%s; want under %.5f", report, tolerance)
	} else {
		t.Log(report)
	}
}

// noise is five standard deviations of a mean of cosines, whose variance for the Gaussian is at most 1/2.
func noise(frequencies int) float64 { return 5 * math.Sqrt(0.5/float64(frequencies)) }

func TestEverySchemeIsUnbiasedNearAndFar(t *testing.T) {
	maps, widths := 8, []int{1, 8, 100}
	if testing.Short() {
		maps, widths = 2, []int{8}
	}
	for _, s := range schemes {
		for _, d := range widths {
			checkBias(t, request{unit, s, d, 2000, false}, maps, offsets(d, distances), noise(maps*2000))
		}
	}
}

func TestHadamardIsUnbiasedFarAway(t *testing.T) {
	if testing.Short() {
		t.Skip("draws two million frequencies")
	}
	const D = 1 << 19 // the deviation is under 0.001
	for _, d := range []int{8, 100, 256} {
		checkBias(t, request{unit, Hadamard, d, D, false}, 1, offsets(d, []float64{50, 70}), 0.004)
	}
	checkBias(t, request{sumOf(unit, basic(Gaussian, 0, 0.02)), Hadamard, 8, D, false}, 1, offsets(8, []float64{1}), 0.004)
}

func TestHadamardIsUnbiasedNearby(t *testing.T) {
	if testing.Short() {
		t.Skip("draws four million frequencies")
	}
	for _, d := range []int{1, 3, 65, 100} { // the deviation is under 0.0006, so 0.002 is over three of them
		x := mat.NewDense(3, d, nil)
		x.Set(0, 0, 1)
		floats.AddConst(1, x.RawRowView(1))
		x.SetRow(2, kit.Normal(1, 1, d).RawRowView(0))
		var both mat.Dense
		both.Stack(x, x)
		for i, distance := range []float64{0.7, 0.7, 0.7, 1.5, 1.5, 1.5} {
			floats.Scale(distance/floats.Norm(both.RawRowView(i), 2), both.RawRowView(i))
		}
		checkBias(t, request{unit, Hadamard, d, 1 << 16, false}, 16, &both, 0.002)
	}
}

// TestBiasStudy gives the figure in docs/kernels.md. Its noise alone has a deviation of 0.00024.
func TestBiasStudy(t *testing.T) {
	kit.SkipUnlessLong(t)
	for _, d := range []int{1, 8, 64, 100, 256} {
		checkBias(t, request{unit, Hadamard, d, 1 << 15, false}, 1<<8, offsets(d, distances), 0.002)
		for _, s := range []Scheme{IID, Orthogonal, Halton} {
			checkBias(t, request{unit, s, d, 1 << 11, false}, 1<<6, offsets(d, distances), noise(1<<17))
		}
	}
}
