package mmd_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/mmd"
)

// stretches returns two stretches of n rows, one after the other, of a series with an autocorrelation
// of 0.9 and a deviation of 1. The second is shifted.
func stretches(seed uint64, n int, shift float64) (x, y mat.Matrix) {
	const correlation = 0.9
	series := kit.Normal(seed, 2*n, 1)
	values := series.RawMatrix().Data
	for i := 1; i < len(values); i++ {
		values[i] = correlation*values[i-1] + math.Sqrt(1-correlation*correlation)*values[i]
	}
	for i := n; i < len(values); i++ {
		values[i] += shift
	}
	return series.Slice(0, n, 0, 1), series.Slice(n, 2*n, 0, 1)
}

// alarms is the share of some trials that reject at 0.05.
func alarms(t *testing.T, trials uint64, opts mmd.Options, draw func(seed uint64) (x, y mat.Matrix)) (share float64) {
	for seed := range trials {
		x, y := draw(seed)
		opts.Seed = seed
		if kit.Must(mmd.Test(t.Context(), x, y, opts)).PValue <= 0.05 {
			share += 1 / float64(trials)
		}
	}
	return share
}

func TestBlockKeepsTheRateOfFalseAlarmsOnASeries(t *testing.T) {
	if testing.Short() {
		t.Skip("hundreds of tests")
	}
	const trials, n = 200, 630 // which leaves a short last run
	same := func(seed uint64) (x, y mat.Matrix) { return stretches(seed, n, 0) }
	moved := func(seed uint64) (x, y mat.Matrix) { return stretches(seed, n, 1.2) }
	kit.Near(t, "false alarms", alarms(t, trials, mmd.Options{Block: 60}, same), 0.05, 3*math.Sqrt(0.05*0.95/trials))
	if without, found := alarms(t, 20, mmd.Options{}, same), alarms(t, 20, mmd.Options{Block: 60}, moved); without < 0.5 || found < 0.8 {
		t.Errorf("without Block %.2f are false alarms, and with it %.2f of the shifts are found", without, found)
	}
}

func TestBlockLengthStudy(t *testing.T) {
	kit.SkipUnlessLong(t)
	last := 1.0
	for _, block := range []int{0, 20, 60} {
		share := alarms(t, 2000, mmd.Options{Block: block}, func(seed uint64) (x, y mat.Matrix) { return stretches(seed, 600, 0) })
		t.Logf("Block %d: %.1f%% false alarms", block, 100*share)
		if share >= last {
			t.Error("longer runs do not help")
		}
		last = share
	}
}

func TestBlockErrors(t *testing.T) {
	x, y := stretches(1, 50, 0)
	kit.Is(t, kit.Err(mmd.Test(t.Context(), x, y, mmd.Options{Block: -1})), rff.ErrParameter, "Block is -1")
	kit.Is(t, kit.Err(mmd.Test(t.Context(), x, y, mmd.Options{Block: 26})), rff.ErrShape, "50 rows", "Block = 26")
}

func TestAColumnInSmallUnitsIsNotSwamped(t *testing.T) {
	if testing.Short() {
		t.Skip("hundreds of tests")
	}
	people := func(olderBy float64) func(seed uint64) (x, y mat.Matrix) {
		s := scenario{n: 300, m: 300, d: 3, draw: func(_ *rand.Rand, row []float64, _ int, changed bool) {
			row[0] = 40 + 10*row[0]
			row[1] = 5e4 * math.Exp(row[1]/2)
			row[2] = 1
			if changed {
				row[0] += olderBy
			}
		}}
		return func(seed uint64) (x, y mat.Matrix) { return s.samples(seed) }
	}
	kit.Near(t, "ages that move by half a deviation", alarms(t, 20, mmd.Options{}, people(5)), 1, 0.1)
	t.Run("unchanged", func(t *testing.T) {
		kit.SkipUnlessLong(t)
		kit.Near(t, "false alarms", alarms(t, 100, mmd.Options{}, people(0)), 0.05, 3*math.Sqrt(0.05*0.95/100))
	})
}
