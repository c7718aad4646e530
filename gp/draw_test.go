package gp_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff"
	"github.com/rff/rff/gp"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/nystroem"
)

// drawAt returns a row for each draw, with its values at the rows of x.
func drawAt(p *gp.Process, draws, frequencies int, x *mat.Dense) *mat.Dense {
	values, rnd := mat.NewDense(draws, x.RawMatrix().Rows, nil), kit.Rand(1)
	for i := range draws {
		values.SetRow(i, kit.Must(kit.Must(p.Draw(frequencies, rnd)).Predict(nil, x)).RawMatrix().Data)
	}
	return values
}

// requireMean allows four and a half standard errors.
func requireMean(t *testing.T, what string, sample []float64, want float64) {
	t.Helper()
	mean, deviation := stat.MeanStdDev(sample, nil)
	kit.Near(t, what, mean, want, 4.5*deviation/math.Sqrt(float64(len(sample))))
}

func TestDrawsHaveThePosteriorsMoments(t *testing.T) {
	draws := 2500
	if testing.Short() {
		draws = 200
	}
	x, at := uniform(1, 20, 2), probes()
	for name, opts := range map[string]gp.Options{
		"exact": fixed(matern, 2, 0.05, 0), "landmarks": fixed(matern, 2, 0.5, 6), "Sum": fixed(mixed, 2, 0.05, 0), "own": fixed(kit.Sinc{}, 2, 0.5, 0),
	} {
		p := kit.Must(gp.Fit(ctx, x, targets(x, 0.2, waves), opts))
		mean, covariance, values := kit.Must(p.Predict(nil, at)), kit.Must(p.Covariance(nil, at)), drawAt(p, draws, 33, at)
		values.Apply(func(_, j int, v float64) float64 { return v - mean[j] }, values)
		for i := range mean {
			a := mat.Col(nil, i, values)
			requireMean(t, fmt.Sprintf("%s: the mean at %d", name, i), a, 0)
			for j := range i + 1 {
				b := mat.Col(nil, j, values)
				requireMean(t, fmt.Sprintf("%s: the covariance of %d and %d", name, i, j), floats.MulTo(b, a, b), covariance.At(i, j))
			}
		}
	}
}

// Between close rows nearly all the variance comes from frequencies that are rare under the
// kernel's own distribution. Without them the covariance is still right on average, but the median
// draw here is a seventh of the width that it should be.
func TestTypicalDrawsHaveThePosteriorsWidth(t *testing.T) {
	if testing.Short() {
		t.Skip("a study over many draws")
	}
	x, at := uniform(1, 50, 2), uniform(2, 20, 2)
	p := kit.Must(gp.Fit(ctx, x, targets(x, 0, waves), fixed(rff.Matern{Nu: 2.5, LengthScale: 4}, 1, 1e-10, 0)))
	mean, variance, values := kit.Must(p.Predict(nil, at)), kit.Must(p.Variance(nil, at)), drawAt(p, 100, 1024, at)
	values.Apply(func(_, j int, v float64) float64 { return math.Abs(v-mean[j]) / math.Sqrt(variance[j]) }, values)
	sizes := slices.Sorted(slices.Values(values.RawMatrix().Data))
	// That of a normal is 0.674, with a standard error under 0.08 even if each draw counted once.
	kit.Near(t, "the median size", sizes[len(sizes)/2], 0.674, 0.24)
}

func TestDrawsShiftWithTheTargets(t *testing.T) {
	x := uniform(1, 30, 2)
	y := targets(x, 0.1, waves)
	shifted := slices.Clone(y)
	floats.AddConst(100, shifted)
	for _, opts := range []gp.Options{{}, {MaxLandmarks: 10}} {
		want := drawAt(kit.Must(gp.Fit(ctx, x, y, opts)), 3, 64, probes())
		floats.AddConst(100, want.RawMatrix().Data)
		kit.Close(t, "the draws", drawAt(kit.Must(gp.Fit(ctx, x, shifted, opts)), 3, 64, probes()), want, 1e-6)
	}
}

func TestADrawIsAnOrdinaryModel(t *testing.T) {
	const h = 1e-6
	x, at := uniform(1, 30, 2), []float64{0.3, 0.6}
	for _, opts := range []gp.Options{{}, fixed(mixed, 1, 0.01, 10)} {
		f := kit.Must(kit.Must(gp.Fit(ctx, x, targets(x, 0.1, waves), opts)).Draw(64, kit.Rand(1)))
		loaded := kit.Must(kit.Load[learn.Regressor](kit.Must(f.MarshalBinary())))
		kit.Close(t, "the loaded draw", kit.Must(loaded.Predict(nil, x)), kit.Must(f.Predict(nil, x)), 0)
		v := kit.Must(f.Predict(nil, kit.Dense([]float64{0.3 + h, 0.6}, []float64{0.3 - h, 0.6})))
		kit.Near(t, "the slope", kit.Must(f.Jacobian(nil, at)).At(0, 0), (v.At(0, 0)-v.At(1, 0))/(2*h), 1e-5)
	}
}

// covered returns the share of the truth that is within the 95% intervals.
func covered(p *gp.Process, x *mat.Dense, truth []float64) (share float64) {
	mean, variance := kit.Must(p.Predict(nil, x)), kit.Must(p.Variance(nil, x))
	for i, v := range truth {
		if math.Abs(v-mean[i]) <= 1.96*math.Sqrt(variance[i]) {
			share++
		}
	}
	return share / float64(len(truth))
}

func requireCoverage(t *testing.T, what string, shares []float64) {
	t.Helper()
	mean, deviation := stat.MeanStdDev(shares, nil)
	t.Logf("%s: the intervals cover %.1f%% ± %.1f", what, 100*mean, 100*deviation/math.Sqrt(float64(len(shares))))
	if mean < 0.92 || mean > 0.98 {
		t.Errorf("%s: want 92 to 98%%", what)
	}
}

func addNoise(seed uint64, f []float64, variance float64) []float64 {
	return floats.AddScaledTo(make([]float64, len(f)), f, math.Sqrt(variance), kit.Normal(seed+5000, 1, len(f)).RawRowView(0))
}

// This is where the intervals of a posterior on Fourier features cover under a tenth.
func TestIntervalsCoverBetweenCloseRows(t *testing.T) {
	if testing.Short() {
		t.Skip("a study over many seeds")
	}
	const n, all = 50, 100
	var given, learned []float64
	for seed := range uint64(100) {
		x := uniform(seed, all, 2)
		var prior mat.Cholesky
		var root mat.TriDense
		prior.Factorize(mat.NewSymDense(all, kit.Must(rff.Gram(nil, matern, x, x)).RawMatrix().Data))
		prior.LTo(&root)
		f := mul(&root, kit.Normal(seed+1000, all, 1)).RawMatrix().Data
		y := addNoise(seed, f[:n], 1e-6)
		given = append(given, covered(kit.Must(gp.Fit(ctx, rows(x, 0, n), y, fixed(matern, 1, 1e-6, 0))), rows(x, n, all), f[n:]))
		learned = append(learned, covered(kit.Must(gp.Fit(ctx, rows(x, 0, n), y, gp.Options{})), rows(x, n, all), f[n:]))
	}
	requireCoverage(t, "at the true settings", given)
	requireCoverage(t, "with default options", learned)
}

func TestIntervalsCoverOnLandmarks(t *testing.T) {
	kit.SkipUnlessLong(t)
	const n, all, landmarks = 20000, 21000, 110
	shares := map[string][]float64{}
	for seed := range uint64(12) {
		x := uniform(seed, all, 4)
		m := kit.Must(rff.New(rff.Config{Kernel: matern, InputDim: 4, NumFrequencies: 4096, Seed: seed}))
		f := kit.Must(kit.Must(learn.NewRegressor(m, kit.Normal(seed+1000, 1, 8192), []float64{0})).Predict(nil, x)).RawMatrix().Data
		for name, opts := range map[string]gp.Options{
			"noise 1e-4": fixed(matern, 1, 1e-4, landmarks), "noise 0.01": fixed(matern, 1, 0.01, landmarks), "noise 1": fixed(matern, 1, 1, landmarks),
			"noise 0.01, learned": {MaxLandmarks: landmarks},
		} {
			p := kit.Must(gp.Fit(ctx, rows(x, 0, n), addNoise(seed, f[:n], cmp.Or(opts.NoiseVariance, 0.01)), opts))
			shares[name] = append(shares[name], covered(p, rows(x, n, all), f[n:]))
			if seed == 0 {
				z := kit.Must(kit.Must(nystroem.FromLandmarks(p.Kernel(), landmarksOf(p))).Transform(nil, x))
				t.Logf("%s: the landmarks miss %.1f%% of the prior variance", name, 100*(1-math.Pow(mat.Norm(z, 2), 2)/all))
			}
		}
	}
	for name, s := range shares {
		requireCoverage(t, name, s)
	}
}
