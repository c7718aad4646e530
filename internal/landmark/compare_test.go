package landmark

import (
	"cmp"
	"context"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/kernel"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/random"
	"github.com/rff/rff/internal/testkit"
)

// The cases run from light tails in many columns, where k-means gains, to few columns, where it loses.
func TestASureGainHoldsOnAllRows(t *testing.T) {
	if testing.Short() {
		t.Skip("it selects landmarks a hundred times")
	}
	e := linalg.Engine{Ctx: context.Background()}
	var sure, losses int
	for seed := range 96 {
		dim, power := []int{2, 3, 6, 20}[seed%4], []float64{1, 2, 4}[seed%3]
		x := matrix.Of(testkit.Normal(uint64(seed), 1200, dim))
		for i, v := range x.Data {
			x.Data[i] = math.Copysign(math.Pow(math.Abs(v), power), v)
		}
		scale := testkit.Must(rff.MedianLengthScale(matrix.Dense(x.Slice(0, 100, 0, dim))))
		k := testkit.Must(kernel.Compile(rff.Gaussian{LengthScale: scale}, dim))
		chosen := testkit.Must(randomPivots(e, k, x, 30+seed/2, random.Seeded(uint64(seed))))
		centres := gather(x, chosen.pivots)
		moved := testkit.Must(New(e, k, testkit.Must(centres, kMeans(e, k, centres, x))))
		_, missed, err := explain(e, k, moved, x)
		if err != nil {
			t.Fatal(err)
		}
		c := newComparison(moved, chosen, probeRows)
		if err := cmp.Or(c.measure(probeRows), chosen.refresh()); err != nil {
			t.Fatal(err)
		}
		gain := floats.Sum(chosen.missed) - floats.Sum(missed)
		if gain <= 0 {
			losses++
		}
		estimate, isSure := c.gain()
		if isSure && estimate < 0 && gain >= 0 {
			t.Errorf("seed %d: a sure loss is a gain of %g on all rows", seed, gain)
		}
		if isSure && estimate > 0 {
			sure++
			if gain <= 0 {
				t.Errorf("seed %d: a sure gain is %g on all rows", seed, gain)
			}
		}
	}
	if sure == 0 || losses == 0 {
		t.Errorf("%d sure gains and %d losses; the cases should have both", sure, losses)
	}
	t.Logf("%d sure gains and %d losses", sure, losses)
}
