package landmark

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/kernel"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/random"
	"github.com/rff/rff/internal/testkit"
)

// The last pivot is drawn from stale proposals. Its law is found here by going through every choice of the earlier ones.
func TestPivotsAreDrawnByWhatIsMissed(t *testing.T) {
	const count, trials = 3, 6000
	x := testkit.Dense([]float64{0}, []float64{0.1}, []float64{0.2}, []float64{0.35}, []float64{0.5}, []float64{0.6}, []float64{1.2})
	gaussian := rff.Gaussian{LengthScale: 1}
	want := make([]float64, x.RawMatrix().Rows)
	var descend func(left *mat.Dense, chance float64, pivots int)
	descend = func(left *mat.Dense, chance float64, pivots int) {
		for i := range want {
			if pivot := left.At(i, i); pivot > 1e-12 && pivots == count-1 {
				want[i] += chance * pivot / mat.Trace(left)
			} else if pivot > 1e-12 {
				var next mat.Dense
				next.RankOne(left, -1/pivot, left.ColView(i), left.ColView(i))
				descend(&next, chance*pivot/mat.Trace(left), pivots+1)
			}
		}
	}
	descend(testkit.Must(rff.Gram(nil, gaussian, x, x)), 1, 0)

	// Copies leave the law as it is, and make it dear to bring all rows up to date.
	const copies = 100
	rows := matrix.Shaped(copies*len(want), 1, slices.Repeat(x.RawMatrix().Data, copies))
	k, got := testkit.Must(kernel.Compile(gaussian, 1)), make([]float64, len(want))
	for seed := range uint64(trials) {
		chosen := testkit.Must(randomPivots(linalg.Serial, k, rows, count, random.Seeded(seed)))
		got[chosen.pivots[count-1]%len(want)] += 1.0 / trials
	}
	for i, p := range want {
		if math.Abs(got[i]-p) > 4*math.Sqrt(p*(1-p)/trials) {
			t.Errorf("row %d is last with a chance of %.3f, want %.3f", i, got[i], p)
		}
	}
}

func TestWorkersChangeNoLandmark(t *testing.T) {
	for _, dim := range []int{3, 20} { // all rows are brought up to date often, and seldom
		x := testkit.Must(matrix.Open("x", testkit.Normal(1, 3000, dim), 0))
		k := testkit.Must(kernel.Compile(rff.Gaussian{LengthScale: math.Sqrt(float64(dim))}, dim))
		choose := func(workers int) *Basis {
			return testkit.Must(Select(linalg.Engine{Ctx: t.Context(), Workers: workers}, k, x, 300, random.Seeded(1)))
		}
		want := choose(1)
		if !want.Equal(choose(2)) || !want.Equal(choose(16)) {
			t.Errorf("%d columns: the workers change the basis", dim)
		}
		z := matrix.New(want.Size(), want.Size())
		if err := want.Block(z, want.Rows); err != nil {
			t.Fatal(err)
		}
		for i := range z.Rows {
			testkit.Near(t, "a landmark's kernel with itself", floats.Dot(z.Row(i), z.Row(i)), 1, 1e-8)
		}
	}
}

func TestRowsThatAreNotDistinctAreStillDropped(t *testing.T) {
	k := testkit.Must(kernel.Compile(rff.Gaussian{LengthScale: 1}, 1))
	for gap, want := range map[float64]int{0: 2, 2e-7: 2, 0.5: 3} { // the second has a Cholesky factor, but adds only rounding
		if b := testkit.Must(newOfDistinct(linalg.Serial, k, matrix.Shaped(3, 1, []float64{0, gap, 5}))); b.Size() != want {
			t.Errorf("a gap of %g gives %d landmarks, want %d", gap, b.Size(), want)
		}
	}
}
