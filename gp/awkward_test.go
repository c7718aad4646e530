package gp_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff"
	"github.com/rff/rff/gp"
	kit "github.com/rff/rff/internal/testkit"
)

func slope(x []float64) float64 { return math.Sin(x[0]) + x[1]/2 }

// A table is rows and their targets.
type table struct {
	x [][]float64
	y []float64
}

// normalTable returns standard normal rows, and slope at each plus noise of a deviation.
func normalTable(rnd *rand.Rand, n, d int, noise float64) *table {
	t := new(table)
	for range n {
		row := make([]float64, d)
		for c := range row {
			row[c] = rnd.NormFloat64()
		}
		t.add(row, slope(row)+noise*rnd.NormFloat64())
	}
	return t
}

func (t *table) add(row []float64, y float64) {
	t.x = append(t.x, slices.Clone(row))
	t.y = append(t.y, y)
}

// copyRows adds the first rows again, some times, with normal errors in x and in y.
func (t *table) copyRows(rnd *rand.Rand, rows, times int, inX, inY float64) {
	for range times {
		for i := range rows {
			t.add(t.x[i], t.y[i]+inY*rnd.NormFloat64())
			for c := range t.x[i] {
				t.x[len(t.x)-1][c] += inX * rnd.NormFloat64()
			}
		}
	}
}

func (t *table) dense() *mat.Dense { return mat.NewDense(len(t.x), len(t.x[0]), slices.Concat(t.x...)) }

func (t *table) fit(opts gp.Options) *gp.Process { return kit.Must(gp.Fit(ctx, t.dense(), t.y, opts)) }

func seeds(full uint64) uint64 {
	if testing.Short() {
		return 1
	}
	return full
}

func requireSameFit(t *testing.T, what string, got, want *gp.Process, at *mat.Dense, tolerance float64) {
	t.Helper()
	kit.Near(t, what+": the noise", got.NoiseVariance(), want.NoiseVariance(), tolerance*want.NoiseVariance())
	if distance := rmse(kit.Must(got.Predict(nil, at)), kit.Must(want.Predict(nil, at))); !(distance <= tolerance) {
		t.Errorf("%s: the means are %.3g apart", what, distance)
	}
	ratio := floats.Sum(kit.Must(got.Variance(nil, at))) / floats.Sum(kit.Must(want.Variance(nil, at)))
	kit.Near(t, what+": the ratio of the variances", ratio, 1, tolerance)
}

// Copies say nothing of the kernel or the noise. Where all rows have as many they change nothing, and
// otherwise the fit is the one that conditions on every row.
func TestCopiesAreNoEvidence(t *testing.T) {
	for _, c := range []struct {
		d, rows, times int
		noise, step    float64 // y is rounded to a multiple of step
		inX, inY       float64
		opts           gp.Options
	}{
		{d: 2, rows: 100, times: 1, noise: 0.3},
		{d: 5, rows: 20, times: 1, noise: 0.3},
		{d: 5, rows: 3, times: 400, noise: 0.3},
		{d: 2, rows: 100, times: 14, noise: 0.3, opts: gp.Options{MaxLandmarks: 50}},
		{d: 2, rows: 100, times: 4, noise: 0.3, opts: gp.Options{NoiseVariance: 0.09}},
		{d: 2, rows: 50, times: 2, noise: 0.3, opts: gp.Options{Kernel: rff.Gaussian{LengthScale: 1}}},
		{d: 3, rows: 100, times: 2},
		{d: 3, rows: 100, times: 1, noise: 0.3, step: 1},
		{d: 5, rows: 100, times: 1, noise: 0.3, inX: 1e-9},
		{d: 5, rows: 30, times: 3, noise: 0.3, inX: 1e-3},
		{d: 3, rows: 100, times: 1, noise: 0.3, inY: 1e-7},
		{d: 3, rows: 40, times: 1, noise: 0.3, inX: 1e-4, inY: 1e-6},
		{d: 3, rows: 1, times: 200, noise: 0.3, inX: 1e-6},
	} {
		for seed := range seeds(3) {
			rnd := kit.Rand(seed)
			data := normalTable(rnd, 100, c.d, c.noise)
			if c.step > 0 {
				for i, y := range data.y {
					data.y[i] = c.step * math.Round(y/c.step)
				}
			}
			want := data.fit(c.opts)
			data.copyRows(rnd, c.rows, c.times, c.inX, c.inY)
			if c.rows < 100 {
				want = data.fit(fixed(want.Kernel(), want.SignalVariance(), want.NoiseVariance(), 0))
			}
			requireSameFit(t, fmt.Sprintf("%+v, seed %d", c, seed), data.fit(c.opts), want, kit.Normal(9, 50, c.d), 0.05)
		}
	}
}

// The noise has the distribution of a χ² on the replicates' degrees of freedom, at worst.
func TestReplicatesMeasureTheNoise(t *testing.T) {
	for _, c := range []struct {
		sites, each, copies int
		noise, step         float64
	}{
		{sites: 5, each: 30, noise: 0.3},
		{sites: 5, each: 30, noise: 1e-4},
		{sites: 60, each: 3, noise: 0.3, copies: 100},
		{sites: 60, each: 3, noise: 1e-3},
		{sites: 15, each: 4, noise: 2e-3},
		{sites: 4, each: 40, noise: 0.02, step: 0.02},
		{sites: 60, each: 3, noise: 1, step: 1},
	} {
		for seed := range seeds(3) {
			rnd := kit.Rand(seed)
			data := new(table)
			for _, row := range normalTable(rnd, c.sites, 2, 0).x {
				for range c.each {
					y := slope(row) + c.noise*rnd.NormFloat64()
					if c.step > 0 {
						y = c.step * math.Round(y/c.step)
					}
					data.add(row, y)
				}
			}
			data.copyRows(rnd, c.copies, 3, 0, 0)
			want := c.noise*c.noise + c.step*c.step/12
			degrees := float64(c.sites * (c.each - 1))
			kit.Near(t, fmt.Sprintf("%+v: the noise", c), data.fit(gp.Options{}).NoiseVariance(), want, 4*want*math.Sqrt(2/degrees))
		}
	}
}

// Ties that are chance, or a plateau of the function, are observations: the fit is the one
// that conditions on every row.
func TestTiesThatAreNoCopiesCount(t *testing.T) {
	rnd := kit.Rand(1)
	events, claims, plateau := new(table), new(table), new(table)
	for i := range 180 {
		site := []float64{float64(i % 6), float64(i % 10)}
		hit := math.Floor(rnd.Float64() + 0.1)
		events.add(site, hit)
		claims.add(site, hit*rnd.ExpFloat64())
		x := rnd.NormFloat64()
		plateau.add([]float64{x, 2 * x, 1, 1, 1}, max(0, x))
	}
	for name, data := range map[string]*table{"events": events, "claims": claims, "plateau": plateau} {
		p := data.fit(gp.Options{})
		all := data.fit(fixed(p.Kernel(), p.SignalVariance(), p.NoiseVariance(), 0))
		kit.Near(t, name+": the evidence", p.LogEvidence(), all.LogEvidence(), 1e-3)
	}
}

func TestSentinelsAndTailsHideNoColumn(t *testing.T) {
	constant := func(v float64) func(*rand.Rand) float64 { return func(*rand.Rand) float64 { return v } }
	cases := []struct {
		name    string
		share   float64
		columns int
		value   func(*rand.Rand) float64
	}{
		{"-999", 0.1, 1, constant(-999)},
		{"-99 in both", 0.2, 2, constant(-99)},
		{"-20", 0.1, 1, constant(-20)},
		{"mostly 99999", 0.7, 1, constant(99999)},
		{"1e30", 0.3, 2, constant(1e30)},
		{"the least float64", 0.1, 1, constant(-math.MaxFloat64)},
		{"three codes", 0.3, 1, func(r *rand.Rand) float64 { return []float64{-999, -9999, 8888}[r.IntN(3)] }},
		{"a heavy tail", 0.3, 2, func(r *rand.Rand) float64 { return math.Exp(12 * r.ExpFloat64()) }},
	}
	for _, c := range cases[:seeds(uint64(len(cases)))] {
		kit.Sweep(t, c.name+", seed", kit.Seeds(2), 1, func(t *testing.T, seed uint64) {
			rnd := kit.Rand(seed)
			data := normalTable(rnd, 300, 3, 0.1)
			for _, row := range data.x {
				for column := range c.columns {
					if rnd.Float64() < c.share {
						row[column] = c.value(rnd)
					}
				}
			}
			got := data.fit(gp.Options{})
			want := data.fit(gp.Options{Kernel: rff.ARD{Kernel: rff.Matern{Nu: 2.5, LengthScale: 1}, LengthScales: []float64{1, 1, 1}}})
			// The two priors have other centres, which is worth a few nats. Losing a column costs tens.
			if got.LogEvidence() < want.LogEvidence()-3 {
				t.Errorf("%s: the evidence is %.1f, and %.1f from scales of 1", c.name, got.LogEvidence(), want.LogEvidence())
			}
			if got := testError(got, kit.Normal(9, 200, 3), slope); got > 0.35 {
				t.Errorf("%s: the error is %.2f, and without the first column it would be 0.66", c.name, got)
			}
		})
	}
}

func TestColumnsConstantUpToRounding(t *testing.T) {
	tenth := 0.1
	sum := tenth + 0.2
	for _, pair := range [][2]float64{
		{0.3, sum}, {-0.3e-200, -sum * 1e-200}, {1e18, 1e18 + 256}, {0.3e200, math.Nextafter(0.3e200, 0)},
		{100, 99.9999999999986}, {0.3, float64(float32(0.3))}, {0, sum - 0.3},
	} {
		for seed := range seeds(3) {
			rnd := kit.Rand(seed)
			data := normalTable(rnd, 80, 3, 0.1)
			for _, row := range data.x {
				row[2] = pair[0]
			}
			want := data.fit(gp.Options{})
			for _, row := range data.x {
				row[2] = pair[rnd.IntN(2)]
			}
			at := kit.Normal(9, 50, 3)
			at.SetCol(2, slices.Repeat([]float64{cmp.Or(pair[0]*1.0003, 1e-4)}, 50))
			requireSameFit(t, fmt.Sprint(pair), data.fit(gp.Options{}), want, at, 1e-4)
		}
	}
}

func TestSmallDifferencesThatMatter(t *testing.T) {
	tenth := 0.1
	for _, values := range [][]float64{{1.7e9, 1.7e9 + 60}, {1e15, 1e15 + 4}, {0, 1e-15}, append(slices.Repeat([]float64{0.3, tenth + 0.2}, 15), 5)} {
		data := normalTable(kit.Rand(1), 124, 3, 0.1)
		for i, row := range data.x {
			row[2] = values[i%len(values)]
			if row[2] == values[len(values)-1] {
				data.y[i] += 2
			}
		}
		p := data.fit(gp.Options{})
		residuals := floats.SubTo(make([]float64, len(data.y)), kit.Must(p.Predict(nil, data.dense())), data.y)
		if p.NoiseVariance() > 0.02 || stat.StdDev(residuals, nil) > 0.15 {
			t.Errorf("%g: the noise is %.3g, want 0.01", values, p.NoiseVariance())
		}
	}
}
