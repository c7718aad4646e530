package mmd_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/mmd"
)

// A scenario draws row i of the reference sample, or of the changed one.
type scenario struct {
	name    string
	n, m, d int
	draw    func(rnd *rand.Rand, row []float64, i int, changed bool)
}

func (s scenario) samples(seed uint64) (x, y *mat.Dense) {
	rnd := kit.Rand(seed)
	x, y = mat.NewDense(s.n, s.d, nil), mat.NewDense(s.m, s.d, nil)
	for _, sample := range []*mat.Dense{x, y} {
		for i := range sample.RawMatrix().Rows {
			row := sample.RawRowView(i)
			for j := range row {
				row[j] = rnd.NormFloat64()
			}
			s.draw(rnd, row, i, sample == y)
		}
	}
	return x, y
}

// shift moves one changed row in every so many by a distance.
func shift(every int, distance float64) func(*rand.Rand, []float64, int, bool) {
	return func(_ *rand.Rand, row []float64, i int, changed bool) {
		if changed && i%every == 0 {
			floats.AddConst(distance/math.Sqrt(float64(len(row))), row)
		}
	}
}

func spread(factor float64) func(*rand.Rand, []float64, int, bool) {
	return func(_ *rand.Rand, row []float64, _ int, changed bool) {
		if changed {
			floats.Scale(factor, row)
		}
	}
}

// blobs are a grid of clusters ten deviations apart, within which the changed rows'
// two columns are correlated (Gretton et al., 2012, "Optimal kernel choice").
func blobs(side int, correlation float64) func(*rand.Rand, []float64, int, bool) {
	return func(rnd *rand.Rand, row []float64, _ int, changed bool) {
		if changed {
			row[1] = correlation*row[0] + math.Sqrt(1-correlation*correlation)*row[1]
		}
		row[0] += 10 * float64(rnd.IntN(side))
		row[1] += 10 * float64(rnd.IntN(side))
	}
}

// twoPeaks splits every changed column into peaks at ±at, and keeps its mean and variance.
func twoPeaks(at float64) func(*rand.Rand, []float64, int, bool) {
	return func(rnd *rand.Rand, row []float64, _ int, changed bool) {
		if !changed {
			return
		}
		for j := range row {
			row[j] = math.Sqrt(1-at*at)*row[j] + at*float64(2*rnd.IntN(2)-1)
		}
	}
}

// exactTest is the permutation test on the whole kernel matrix, at the median scale.
func exactTest(x, y *mat.Dense, permutations int, seed uint64) (p float64) {
	var pooled mat.Dense
	pooled.Stack(x, y)
	n, size := x.RawMatrix().Rows, pooled.RawMatrix().Rows
	k := kit.Must(rff.Gram(nil, rff.Gaussian{LengthScale: kit.Must(rff.MedianLengthScale(&pooled))}, &pooled, &pooled))
	for i := range size {
		k.Set(i, i, 0)
	}
	rnd, inX := kit.Rand(^seed), matrix.New(permutations+2, size)
	for b := range permutations + 1 {
		row := inX.Row(b)
		floats.AddConst(1, row[:n])
		if b > 0 {
			rnd.Shuffle(size, func(i, j int) { row[i], row[j] = row[j], row[i] })
		}
	}
	ones, sums := inX.Row(permutations+1), matrix.New(inX.Rows, size)
	floats.AddConst(1, ones)
	linalg.Serial.Mul(sums, linalg.N(inX), linalg.N(matrix.Of(k)))
	statistic := func(b int) float64 {
		xx, xAll, all := floats.Dot(sums.Row(b), inX.Row(b)), floats.Sum(sums.Row(b)), floats.Sum(sums.Row(permutations+1))
		n, m := float64(n), float64(size-n)
		return xx/(n*(n-1)) + (all-2*xAll+xx)/(m*(m-1)) - 2*(xAll-xx)/(n*m)
	}
	for b := range permutations + 1 {
		if statistic(b) >= statistic(0) {
			p++
		}
	}
	return p / float64(permutations+1)
}

// power returns the percentage of trials that each test rejects at 0.05, on the same samples.
func (s scenario) power(t *testing.T, trials int) (ours, exact float64) {
	for seed := range uint64(trials) {
		x, y := s.samples(seed)
		if kit.Must(mmd.Test(t.Context(), x, y, mmd.Options{Seed: seed})).PValue <= 0.05 {
			ours += 100 / float64(trials)
		}
		if exactTest(x, y, 199, seed) <= 0.05 {
			exact += 100 / float64(trials)
		}
	}
	t.Logf("%s, d = %d, %d and %d rows: power %.1f%%, and %.1f%% for the exact kernel", s.name, s.d, s.n, s.m, ours, exact)
	return ours, exact
}

func TestFineShapeIsFoundWhereTheMedianScaleMissesIt(t *testing.T) {
	if testing.Short() {
		t.Skip("runs 20 tests")
	}
	if ours, exact := (scenario{"blobs", 250, 250, 2, blobs(3, 0.95)}).power(t, 10); ours < exact+40 {
		t.Error("want at least 40 points more than the exact kernel")
	}
}

// TestPowerStudy gives the figures in docs/drift.md. The changes are sized so that
// neither test finds nearly all or none, which would hide a loss.
func TestPowerStudy(t *testing.T) {
	kit.SkipUnlessLong(t)
	for _, c := range []struct {
		scenario
		gain float64
	}{
		{scenario{"shift of a tenth of the rows", 500, 500, 384, shift(10, 4.5)}, -5},
		{scenario{"shift of all rows", 100, 100, 2, shift(1, 0.38)}, -5},
		{scenario{"shift of all rows, in groups", 800, 800, 10, shift(1, 0.155)}, -5},
		{scenario{"spread", 250, 250, 384, spread(1.055)}, -5},
		{scenario{"spread", 100, 100, 10, spread(1.18)}, -5},
		{scenario{"spread", 100, 100, 2, spread(1.3)}, -5},
		{scenario{"two peaks", 100, 100, 1, twoPeaks(0.9)}, 20},
		{scenario{"blobs", 500, 500, 2, blobs(3, 0.7)}, 20},
	} {
		t.Run(fmt.Sprint(c.name, ",d=", c.d), func(t *testing.T) {
			if ours, exact := c.power(t, 500); ours < exact+c.gain {
				t.Errorf("want a difference of at least %g", c.gain)
			}
		})
	}
}

func unchanged(*rand.Rand, []float64, int, bool) {}

// tied leaves few distinct rows.
func tied(_ *rand.Rand, row []float64, _ int, _ bool) {
	for j, v := range row {
		row[j] = math.Round(v / 1.5)
	}
}

// A test rejects at its level, or with ties may be conservative.
const atLevel, conservative = true, false

// checkSize requires that null trials reject 5%, within three binomial deviations.
func checkSize(t *testing.T, s scenario, opts mmd.Options, trials int, isExact bool) {
	const level = 0.05
	var rejected float64
	for opts.Seed = range uint64(trials) {
		x, y := s.samples(opts.Seed)
		if kit.Must(mmd.Test(t.Context(), x, y, opts)).PValue <= level {
			rejected++
		}
	}
	share := rejected / float64(trials)
	tolerance := 3 * math.Sqrt(level*(1-level)/float64(trials))
	least := level / 5
	if isExact {
		least = level - tolerance
	}
	t.Logf("%s, d = %d, %d and %d rows: %.2f%% rejected", s.name, s.d, s.n, s.m, 100*share)
	if share < least || share > level+tolerance {
		t.Errorf("want %.1f to %.1f%%", 100*least, 100*(level+tolerance))
	}
}

func TestSizeWithAMap(t *testing.T) {
	if testing.Short() {
		t.Skip("runs 4000 tests")
	}
	opts := mmd.Options{Map: fourier(1, 8, rff.Cos), Permutations: 39}
	checkSize(t, scenario{"null", 25, 7, 1, unchanged}, opts, 2000, atLevel)
	checkSize(t, scenario{"tied", 7, 25, 1, tied}, opts, 2000, conservative)
}

func TestSizeStudy(t *testing.T) {
	kit.SkipUnlessLong(t)
	checkSize(t, scenario{"null", 30, 90, 3, unchanged}, mmd.Options{}, 2000, atLevel)
	checkSize(t, scenario{"null", 100, 10, 64, unchanged}, mmd.Options{}, 2000, atLevel)
	checkSize(t, scenario{"null, in groups", 1030, 1500, 2, unchanged}, mmd.Options{Map: fourier(2, 32, rff.CosSin)}, 2000, atLevel)
	checkSize(t, scenario{"tied", 20, 50, 1, tied}, mmd.Options{}, 2000, conservative)
	checkSize(t, scenario{"exp(100z)", 30, 10, 1, through(wideRanges["exp(100z)"], 0)}, mmd.Options{Permutations: 19}, 2000, atLevel)
	checkTableSizes(t, 2000)
}
