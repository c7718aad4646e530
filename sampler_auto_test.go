package rff_test

import (
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff"
	kit "github.com/rff/rff/internal/testkit"
)

// The rule decides what a seed draws, so these choices hold in every release.
func TestSamplingAutoDrawsTheMapOfItsChoice(t *testing.T) {
	threeOf := func(d int) rff.Kernel {
		return ard(unit, append([]float64{1, 2, 3}, slices.Repeat([]float64{inf}, d-3)...)...)
	}
	laplacian := rff.Laplacian{LengthScale: 1}
	for _, c := range []struct {
		k    rff.Kernel
		d, D int
		want rff.Sampling
	}{
		{unit, 1, 1, rff.Halton},
		{unit, 10, 199, rff.Orthogonal},
		{unit, 10, 200, rff.Halton},
		{unit, 44, 1024, rff.Orthogonal},
		{unit, 45, 1024, rff.Hadamard},
		{rff.Matern{Nu: 1.5, LengthScale: 1}, 784, 58, rff.Orthogonal},
		{rff.Matern{Nu: 1.5, LengthScale: 1}, 784, 59, rff.Hadamard},
		{threeOf(100), 100, 1024, rff.Halton},
		{threeOf(1000), 1000, 1024, rff.Hadamard},
		{ard(unit, inf, inf), 2, 8, rff.Halton},
		{product(slices.Repeat([]rff.Kernel{unit}, 65)...), 2, 64, rff.Orthogonal},
		{laplacian, 128, 16, rff.Halton},
		{laplacian, 129, 16, rff.IID},
		{sum(unit, threeOf(64)), 64, 1024, rff.Halton},
		{mistaken{unit}, 1, 16, rff.IID},
		{sum(unit, mistaken{unit}), 64, 1024, rff.IID},
	} {
		for _, e := range embeddings {
			got, want := newMap(c.k, c.d, c.D, e, rff.SamplingAuto), newMap(c.k, c.d, c.D, e, c.want)
			if !slices.Equal(kit.Must(got.MarshalBinary()), kit.Must(want.MarshalBinary())) {
				t.Errorf("got %v, want %v", got, want)
			}
		}
	}
	if m := newMap(unit, 1<<20, 33, rff.CosSin, rff.SamplingAuto); !strings.Contains(m.String(), "Hadamard sampling") {
		t.Errorf("%v holds a matrix of over 256 MiB", m)
	}
}

// kernelsAt returns each kind of kernel, and some composites, for standard normal rows of d columns.
// At a share of 1 their length scales are near the median distance.
func kernelsAt(d int, share float64) map[string]rff.Kernel {
	scale := share * math.Sqrt(2*float64(d))
	gaussian := rff.Gaussian{LengthScale: scale}
	periodic := rff.Periodic{Period: 5, LengthScale: scale}
	uneven := make([]float64, d)
	for i := range uneven {
		uneven[i] = 0.5 + float64(i%4)
	}
	return map[string]rff.Kernel{
		"Gaussian":          gaussian,
		"Matern 0.5":        rff.Matern{Nu: 0.5, LengthScale: scale},
		"Matern 2.5":        rff.Matern{Nu: 2.5, LengthScale: scale},
		"RationalQuadratic": rff.RationalQuadratic{Alpha: 1, LengthScale: scale},
		"Laplacian":         rff.Laplacian{LengthScale: scale * scale},
		"Cauchy":            rff.Cauchy{LengthScale: math.Sqrt2 * scale},
		"Periodic":          periodic,
		"ARD":               ard(gaussian, uneven...),
		"Sum":               sum(gaussian, periodic),
		"Product":           product(gaussian, rff.Cosine{Frequencies: slices.Repeat([]float64{0.1 / scale}, d)}),
	}
}

// relativeErrors returns, for each of some draws of a CosSin map, its squared error on some pairs
// of normal rows, over the exact variance of independent frequencies there.
func relativeErrors(cfg rff.Config, draws int) []float64 {
	const pairs = 32
	x := kit.Normal(1, 2*pairs, cfg.InputDim)
	var doubled mat.Dense
	doubled.Scale(2, x)
	exact := make([]float64, pairs)
	var independent float64
	for i := range exact {
		exact[i] = cfg.Kernel.Eval(x.RawRowView(i), x.RawRowView(pairs+i))
		variance := (1+cfg.Kernel.Eval(doubled.RawRowView(i), doubled.RawRowView(pairs+i)))/2 - exact[i]*exact[i]
		independent += variance / float64(cfg.NumFrequencies)
	}
	var z *mat.Dense
	ratios := make([]float64, draws)
	for seed := range ratios {
		cfg.Seed = uint64(seed)
		z = kit.Must(kit.Must(rff.New(cfg)).Transform(z, x))
		for i, want := range exact {
			miss := floats.Dot(z.RawRowView(i), z.RawRowView(pairs+i)) - want
			ratios[seed] += miss * miss / independent
		}
	}
	return ratios
}

// checkNoWorse requires the mean relative error of SamplingAuto to be within chance of 1, or under it.
func checkNoWorse(t *testing.T, d, frequencies, draws int, shares ...float64) {
	t.Helper()
	const deviations = 4 // of the mean over draws
	for _, share := range shares {
		for name, k := range kernelsAt(d, share) {
			ratios := relativeErrors(rff.Config{Kernel: k, InputDim: d, NumFrequencies: frequencies, Sampling: rff.SamplingAuto}, draws)
			mean, deviation := stat.MeanStdDev(ratios, nil)
			if !(mean <= 1+deviations*deviation/math.Sqrt(float64(draws))) {
				t.Errorf("%s, d = %d, D = %d, %g of the median distance: %.3f of IID's squared error", name, d, frequencies, share, mean)
			}
		}
	}
}

func TestSamplingAutoIsNoWorseThanIID(t *testing.T) {
	checkNoWorse(t, 3, 100, 30, 1, 0.1)
	checkNoWorse(t, 20, 30, 30, 1, 0.1)
	checkNoWorse(t, 140, 120, 20, 0.3)
}

func TestSamplingAutoStudy(t *testing.T) {
	kit.SkipUnlessLong(t)
	for _, d := range []int{1, 2, 8, 30, 64, 140} {
		for _, frequencies := range []int{20, 300} {
			checkNoWorse(t, d, frequencies, 100, 3, 1, 0.3, 0.1, 0.01)
		}
	}
}

// timeToError is in proportion to the time that a sampling takes to reach some kernel error: that
// to draw a map and to transform 10,000 rows, times its squared error.
func timeToError(cfg rff.Config) float64 {
	const (
		rows, timedRows = 10000, 240
		calls           = 5
		frequencies     = 1 << 15 // over all draws, which gives the squared error to about 5%
	)
	m, err := rff.New(cfg)
	if errors.Is(err, rff.ErrUnsupported) {
		return inf
	}
	quickest := func(f func()) float64 {
		least := inf
		for range calls {
			start := time.Now()
			f()
			least = min(least, time.Since(start).Seconds())
		}
		return least
	}
	x := kit.Normal(1, timedRows, cfg.InputDim)
	z := kit.Must(m.Transform(nil, x))
	draw := quickest(func() { kit.Must(rff.New(cfg)) })
	transform := quickest(func() { kit.Must(m.Transform(z, x)) })
	return (draw + transform*rows/timedRows) * stat.Mean(relativeErrors(cfg, frequencies/cfg.NumFrequencies), nil)
}

// BenchmarkTimeToError measures the rule of SamplingAuto, over widths, sizes and length scales. It reports
// the geometric mean and the worst of its time over that of the best sampling for each case, and over IID's.
// Run it with -cpu 1 -benchtime 1x.
func BenchmarkTimeToError(b *testing.B) {
	for _, name := range slices.Sorted(maps.Keys(kernelsAt(1, 1))) {
		b.Run(name, func(b *testing.B) {
			var overBest, overIID []float64
			for _, d := range []int{2, 5, 10, 20, 40, 60, 120, 300} {
				for _, frequencies := range []int{32, 200, 1024} {
					for _, share := range []float64{1, 0.5, 0.1} {
						times := make([]float64, len(samplings))
						for _, s := range samplings {
							times[s] = timeToError(rff.Config{Kernel: kernelsAt(d, share)[name], InputDim: d, NumFrequencies: frequencies, Sampling: s})
						}
						overBest = append(overBest, times[rff.SamplingAuto]/slices.Min(times))
						overIID = append(overIID, times[rff.SamplingAuto]/times[rff.IID])
					}
				}
			}
			b.ReportMetric(stat.GeometricMean(overBest, nil), "mean/best")
			b.ReportMetric(slices.Max(overBest), "worst/best")
			b.ReportMetric(stat.GeometricMean(overIID, nil), "mean/IID")
			b.ReportMetric(slices.Max(overIID), "worst/IID")
		})
	}
}
