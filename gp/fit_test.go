package gp_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff"
	"github.com/rff/rff/gp"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
)

func testError(p *gp.Process, x *mat.Dense, f func([]float64) float64) float64 {
	return rmse(kit.Must(p.Predict(nil, x)), targets(x, 0, f))
}

func TestLearnsScalesAndNoise(t *testing.T) {
	x := uniform(1, 220, 3)
	y := targets(x, 0.1, waves)
	for _, opts := range []gp.Options{{}, {NoiseVariance: 0.01}, {SignalVariance: 4}, {MaxLandmarks: 30}} {
		p := kit.Must(gp.Fit(ctx, x, y, opts))
		if scales := p.Kernel().(rff.ARD).LengthScales; scales[0] > scales[1] || scales[2] < 10*scales[1] {
			t.Errorf("%+v: the scales are %.3g, but the first column varies most and the last not at all", opts, scales)
		}
		kit.Near(t, "the noise", p.NoiseVariance(), 0.01, 0.01*4*math.Sqrt(2.0/220))
		kit.Near(t, "the signal", p.SignalVariance(), cmp.Or(opts.SignalVariance, p.SignalVariance()), 0)
		if got := testError(p, uniform(2, 100, 3), waves); got > 0.05 {
			t.Errorf("%+v: the test error is %.3g, over half the noise", opts, got)
		}
		if testing.Short() {
			break
		}
	}
}

// The priors are worth less than a nat, so no nearby setting gains that much.
func TestEstimatesMaximiseTheEvidence(t *testing.T) {
	x := uniform(1, 80, 2)
	y := targets(x, 0.1, waves)
	p := kit.Must(gp.Fit(ctx, x, y, gp.Options{Kernel: matern}))
	for i := range 27 {
		factor := func(place int) float64 { return math.Pow(1.3, float64(i/place%3-1)) }
		k := rff.Matern{Nu: 2.5, LengthScale: p.Kernel().(rff.Matern).LengthScale * factor(1)}
		other := kit.Must(gp.Fit(ctx, x, y, fixed(k, p.SignalVariance()*factor(3), p.NoiseVariance()*factor(9), 0)))
		if other.LogEvidence() > p.LogEvidence()+0.5 {
			t.Errorf("the evidence is %g, but %g nearby", p.LogEvidence(), other.LogEvidence())
		}
	}
}

func TestAnyUnits(t *testing.T) {
	x, at := uniform(1, 40, 2), probes()
	y := targets(x, 0.1, waves)
	p := kit.Must(gp.Fit(ctx, x, y, gp.Options{}))
	for _, unit := range []float64{1e-100, 1e5, 1e100} {
		convert := func(x *mat.Dense) *mat.Dense {
			var c mat.Dense
			c.Apply(func(_, j int, v float64) float64 { return []float64{(v + 1e4) * unit, v / unit}[j] }, x)
			return &c
		}
		q := kit.Must(gp.Fit(ctx, convert(x), floats.ScaleTo(make([]float64, 40), unit, y), gp.Options{}))
		mean, variance, draws := kit.Must(q.Predict(nil, convert(at))), kit.Must(q.Variance(nil, convert(at))), drawAt(q, 1, 64, convert(at))
		floats.Scale(1/unit, mean)
		floats.Scale(1/unit/unit, variance)
		draws.Scale(1/unit, draws)
		kit.Close(t, "the mean", vector(mean), vector(kit.Must(p.Predict(nil, at))), 1e-5)
		kit.Close(t, "the variance", vector(variance), vector(kit.Must(p.Variance(nil, at))), 1e-4)
		kit.Near(t, "a draw on a row", draws.At(0, 0), mean[0], 5*math.Sqrt(variance[0]))
	}
}

func TestRecoversFromAPoorStart(t *testing.T) {
	x, test := uniform(1, 60, 2), uniform(2, 100, 2)
	y := targets(x, 0.05, waves)
	for _, k := range []rff.Kernel{rff.Gaussian{LengthScale: 1e-6}, rff.Gaussian{LengthScale: 1e6}, rff.ARD{Kernel: kit.Sinc{}, LengthScales: []float64{100, 100}}} {
		if got := testError(kit.Must(gp.Fit(ctx, x, y, gp.Options{Kernel: k})), test, waves); got > 0.05 {
			t.Errorf("from %v the test error is %.3g", k, got)
		}
	}
	x.Set(7, 1, -9999)
	if got := testError(kit.Must(gp.Fit(ctx, x, y, gp.Options{})), test, waves); got > 0.05 {
		t.Errorf("with a wild cell the test error is %.3g", got)
	}
}

func TestTellsDetailFromNoise(t *testing.T) {
	if testing.Short() {
		t.Skip("fits 300 rows twice")
	}
	x, test := uniform(1, 300, 1), uniform(2, 200, 1)
	ripple := func(x []float64) float64 { return 5*x[0] + math.Sin(150*x[0]) }
	if got := testError(kit.Must(gp.Fit(ctx, x, targets(x, 0.05, ripple), gp.Options{})), test, ripple); got > 0.1 {
		t.Errorf("the test error is %.3g; taking the ripple for noise gives 0.7", got)
	}
	zero := func([]float64) float64 { return 0 }
	if got := testError(kit.Must(gp.Fit(ctx, x, targets(x, 1, zero), gp.Options{})), test, zero); got > 0.25 {
		t.Errorf("the fit to pure noise has a size of %.3g", got)
	}
}

func TestFiveRowsInSixDimensions(t *testing.T) {
	var shares []float64
	test := uniform(99, 100, 6)
	for seed := range uint64(20) {
		x := uniform(seed, 5, 6)
		y := targets(x, 0, friedman)
		p := kit.Must(gp.Fit(ctx, x, y, gp.Options{}))
		if scales := p.Kernel().(rff.ARD).LengthScales; floats.Min(scales) < 0.02 || floats.Max(scales) > 20 || testError(p, x, friedman) > 0.1*stat.StdDev(y, nil) {
			t.Errorf("the scales are %.3g, and the noise %.3g", scales, p.NoiseVariance())
		}
		shares = append(shares, covered(p, test, targets(test, 0, friedman)))
	}
	// Intervals from four degrees of freedom cover 88% at best.
	if got := stat.Mean(shares, nil); got < 0.7 {
		t.Errorf("the intervals cover %.2f", got)
	}
}

func TestDegenerateData(t *testing.T) {
	spread, repeated := uniform(1, 12, 2), mat.NewDense(12, 2, slices.Repeat([]float64{0.5, 0}, 12))
	noisy, constant := targets(spread, 1, waves), slices.Repeat([]float64{7}, 12)
	for name, c := range map[string]struct {
		x *mat.Dense
		y []float64
	}{"repeated x": {repeated, noisy}, "constant y": {spread, constant}, "both": {repeated, constant}, "one row": {rows(spread, 0, 1), constant[:1]}} {
		for _, opts := range []gp.Options{{}, {MaxLandmarks: 4}, {NoiseVariance: 1e-300}, {Kernel: mixed}, fixed(matern, 1, 1e-30, 0), fixed(matern, 1, 1e-30, 4)} {
			p := kit.Must(gp.Fit(ctx, c.x, c.y, opts))
			kit.Near(t, name+": the mean", kit.Must(p.Predict(nil, c.x))[0], stat.Mean(c.y, nil), 0.01)
			if variance := kit.Must(p.Variance(nil, probes())); floats.Min(variance) < 0 || !(variance[5] > 0.1*p.SignalVariance()) {
				t.Errorf("%s, %+v: the variances are %g", name, opts, variance)
			}
			drawAt(kit.Must(p.Extend(ctx, spread, noisy)), 1, 8, spread)
		}
	}
}

func TestLeavesPeriodsAndShapes(t *testing.T) {
	x := uniform(1, 30, 2)
	start := func(periodic, rational, weight float64) rff.Kernel {
		return rff.Sum{Weights: []float64{weight, 0, 1 - weight}, Kernels: []rff.Kernel{
			rff.ARD{LengthScales: []float64{2, math.Inf(1)}, Kernel: rff.Periodic{Period: 0.6, LengthScale: periodic}},
			matern,
			rff.Product{Kernels: []rff.Kernel{rff.Cosine{Frequencies: []float64{0, 0.5}}, rff.RationalQuadratic{Alpha: 2, LengthScale: rational}}},
		}}
	}
	given := start(1, 1, 0.5)
	got := kit.Must(gp.Fit(ctx, x, targets(x, 0.1, waves), gp.Options{Kernel: given})).Kernel().(rff.Sum)
	periodic, rational := got.Kernels[0].(rff.ARD).Kernel.(rff.Periodic).LengthScale, got.Kernels[2].(rff.Product).Kernels[1].(rff.RationalQuadratic).LengthScale
	kit.Close(t, "the kernel", gram(got, 1, x, x), gram(start(periodic, rational, got.Weights[0]), 1, x, x), 1e-14)
	if periodic == 1 || rational == 1 || got.Weights[0] == 0.5 || !reflect.DeepEqual(given, start(1, 1, 0.5)) {
		t.Errorf("from %v it learned %v", given, got)
	}
}

func TestLearnsTheSeasonOfCO2(t *testing.T) {
	kit.SkipUnlessLong(t)
	x, y := kit.Data(t, "co2-train")
	later, truth := kit.Data(t, "co2-test")
	p := kit.Must(gp.Fit(ctx, x, y.RawMatrix().Data, gp.Options{Kernel: rff.Sum{Kernels: []rff.Kernel{
		rff.Gaussian{LengthScale: 50},
		rff.Product{Kernels: []rff.Kernel{rff.Gaussian{LengthScale: 100}, rff.Periodic{Period: 1, LengthScale: 1}}},
		rff.RationalQuadratic{Alpha: 1, LengthScale: 1},
	}}}))
	// season is the size of the yearly cycle and its first overtone, beside a quadratic trend.
	season := func(values []float64) float64 {
		basis := mat.NewDense(len(values), 7, nil)
		for i := range values {
			year := later.At(i, 0) - later.At(0, 0)
			turn := 2 * math.Pi * year
			basis.SetRow(i, []float64{1, year, year * year, math.Cos(turn), math.Sin(turn), math.Cos(2 * turn), math.Sin(2 * turn)})
		}
		return mat.Norm(rows(solve(basis, vector(values)), 3, 7), 2) / math.Sqrt2
	}
	mean, want := kit.Must(p.Predict(nil, later)), truth.RawMatrix().Data
	got := rmse(mean, want)
	left := season(floats.SubTo(mean, mean, want)) / season(want)
	t.Logf("RMSE %.2f, with %.2f of the season left; %+v, evidence %.1f", got, left, p.Kernel(), p.LogEvidence())
	if got >= 6 || left >= 1.0/3 {
		t.Error("want an RMSE under 6, and under a third of the season")
	}
}

func TestWorkersAndFormsOfInputChangeNoBits(t *testing.T) {
	if testing.Short() {
		t.Skip("needs enough rows to start workers")
	}
	x := uniform(1, 1100, 2)
	y := targets(x, 0.1, waves)
	for _, c := range []struct {
		n    int
		opts gp.Options
	}{{330, gp.Options{}}, {1100, fixed(matern, 1, 0.01, 100)}} {
		results := func(workers int, x mat.Matrix) []byte {
			c.opts.Workers = workers
			p := kit.Must(gp.Fit(ctx, x, y[:c.n], c.opts))
			return fmt.Append(kit.Must(p.MarshalBinary()), kit.Must(p.Predict(nil, x)), kit.Must(p.Variance(nil, x)))
		}
		if !bytes.Equal(results(1, rows(x, 0, c.n)), results(3, kit.Opaque{Matrix: rows(x, 0, c.n)})) {
			t.Errorf("%d rows give other bits", c.n)
		}
	}
}

// counted is a user's kernel that the race detector catches if two goroutines call it at once.
type counted struct {
	kit.Sinc
	calls *int
}

func (c counted) Eval(x, y []float64) float64 {
	*c.calls++
	return c.Sinc.Eval(x, y)
}

func TestSearchesSideBySideChangeNoBits(t *testing.T) {
	x := uniform(1, 600, 2)
	y := targets(x, 0.1, waves)
	sentinels := mat.DenseCopyOf(rows(x, 0, 100))
	for i := 0; i < 100; i += 8 {
		sentinels.Set(i, 1, -999)
	}
	for name, c := range map[string]struct {
		x    *mat.Dense
		opts gp.Options
	}{
		"two blocks":      {x, gp.Options{MaxLandmarks: 32}},
		"two readings":    {sentinels, gp.Options{}},
		"a user's kernel": {sentinels, gp.Options{Kernel: counted{calls: new(int)}}},
	} {
		results := func(workers int) string {
			c.opts.Workers = workers
			c.opts.Progress = func(learn.Progress) { kit.OnTestGoroutine(t) }
			p := kit.Must(gp.Fit(ctx, c.x, y[:c.x.RawMatrix().Rows], c.opts))
			return fmt.Sprint(p.LogEvidence(), kit.Must(p.Predict(nil, c.x)))
		}
		want := results(1)
		for _, workers := range []int{2, 5, 16} {
			if results(workers) != want {
				t.Errorf("%s: %d workers give other bits", name, workers)
			}
		}
	}
}

func TestProgressAndCancellation(t *testing.T) {
	x := uniform(1, 30, 2)
	y := targets(x, 0.1, waves)
	var reports []learn.Progress
	kit.Must(gp.Fit(ctx, x, y, gp.Options{MaxLandmarks: 8, Progress: func(p learn.Progress) { reports = append(reports, p) }}))
	for i, p := range reports {
		if last := i+1 == len(reports) || reports[i+1].Stage != p.Stage; last != (p.Done == p.Total) || !last && reports[i+1].Done < p.Done {
			t.Fatalf("report %d is out of order in %v", i, reports)
		}
	}
	for _, after := range []int{1, len(reports) / 2, len(reports) - 2, len(reports)} {
		ctx, cancel := context.WithCancel(ctx)
		left := after
		kit.Is(t, kit.Err(gp.Fit(ctx, x, y, gp.Options{MaxLandmarks: 8, Progress: func(learn.Progress) {
			left--
			if left <= 0 {
				cancel()
			}
		}})), context.Canceled)
		cancel()
		if left != 0 {
			t.Errorf("%d reports after the context ended", -left)
		}
	}
}

// doubled breaks the rule that an rff.Kernel is 1 on its diagonal.
type doubled struct{ kit.Sinc }

func (k doubled) Eval(x, y []float64) float64 { return 2 * k.Sinc.Eval(x, y) }

func TestRefusals(t *testing.T) {
	x := uniform(1, 5, 2)
	y, bad := targets(x, 0.1, waves), mat.DenseCopyOf(x)
	bad.Set(3, 1, math.Inf(1))
	for word, opts := range map[string]gp.Options{
		"SignalVariance": {SignalVariance: -1}, "NoiseVariance": {NoiseVariance: math.NaN()}, "MaxLandmarks": {MaxLandmarks: -1},
		"LengthScale": {Kernel: rff.Gaussian{}}, "Kernel is nil": {Kernel: (*rff.Gaussian)(nil)}, "must be 1": {Kernel: doubled{}},
		"NoiseVariance/SignalVariance": fixed(matern, 1e-300, 1e300, 0),
	} {
		kit.Is(t, kit.Err(gp.Fit(ctx, x, y, opts)), rff.ErrParameter, word)
	}
	kit.Is(t, kit.Err(gp.Fit(ctx, x, []float64{0, 0, 0, 0, 1e200}, gp.Options{})), rff.ErrNonFinite, "rescale y")
	kit.Is(t, kit.Err(gp.Fit(ctx, x, []float64{0, 0, 0, 0, 1e200}, fixed(matern, 1, 1, 2))), rff.ErrNonFinite, "rescale y")
	many := mat.NewDense(20000, 2, nil)
	kit.Is(t, kit.Err(gp.Fit(ctx, many, make([]float64, 20000), gp.Options{MaxLandmarks: math.MaxInt})), rff.ErrTooLarge, "MaxLandmarks")
	kit.Is(t, kit.Err(gp.Fit(ctx, mat.NewBandDense(5, 1<<20, 0, 0, y), y, gp.Options{})), rff.ErrTooLarge, "columns")

	p := kit.Must(gp.Fit(ctx, x, y, gp.Options{MaxLandmarks: math.MaxInt}))
	kit.Is(t, kit.Err(p.Extend(ctx, many, make([]float64, 20000))), rff.ErrTooLarge)
	kit.Is(t, kit.Err(p.Covariance(nil, many)), rff.ErrTooLarge)
	fit := func(ctx context.Context, x mat.Matrix, y []float64) (*gp.Process, error) {
		return gp.Fit(ctx, x, y, gp.Options{})
	}
	for _, add := range []func(context.Context, mat.Matrix, []float64) (*gp.Process, error){fit, p.Extend} {
		kit.Is(t, kit.Err(add(nil, x, y)), rff.ErrParameter, "ctx")
		kit.Is(t, kit.Err(add(ctx, nil, y)), rff.ErrShape)
		kit.Is(t, kit.Err(add(ctx, x, y[:4])), rff.ErrShape)
		kit.Is(t, kit.Err(add(ctx, bad, y)), rff.ErrNonFinite, "row 3, column 1")
		kit.Is(t, kit.Err(add(ctx, x, []float64{0, 1, math.NaN(), 0, 0})), rff.ErrNonFinite, "y is NaN at row 2")
	}
	gradient := func(p *gp.Process, ofMean, ofVariance, x []float64) error {
		_, _, err := p.Gradient(ofMean, ofVariance, x)
		return err
	}
	each := func(p *gp.Process, x *mat.Dense) []error {
		return []error{kit.Err(p.Predict(nil, x)), kit.Err(p.Variance(nil, x)), kit.Err(p.Covariance(nil, x)), kit.Err(p.Extend(ctx, x, y)), gradient(p, nil, nil, x.RawRowView(3))}
	}
	for want, errs := range map[error][]error{
		rff.ErrNonFinite: each(p, bad),
		rff.ErrShape:     append(each(p, uniform(1, 5, 3)), kit.Err(p.Predict(y[:2], x)), kit.Err(p.Covariance(x, x)), gradient(p, y, nil, y[:2])),
		rff.ErrParameter: slices.Concat(each(nil, x), each(new(gp.Process), x), []error{
			kit.Err(p.Variance(x.RawMatrix().Data[:5], x)), gradient(p, y[:2], nil, y[:2]), gradient(p, y[2:4], y[3:], y[:2]),
			kit.Err(p.Draw(0, kit.Rand(1))), kit.Err(p.Draw(8, nil)), kit.Err(new(gp.Process).Draw(8, kit.Rand(1))),
		}),
		rff.ErrTooLarge: {kit.Err(p.Draw(math.MaxInt, kit.Rand(1)))},
	} {
		for _, err := range errs {
			kit.Is(t, err, want)
		}
	}

	own := kit.Must(gp.Fit(ctx, x, y, gp.Options{Kernel: kit.Sinc{}}))
	kit.Is(t, gradient(own, nil, nil, y[:2]), nil)
	kit.Is(t, gradient(own, y[2:4], nil, y[:2]), rff.ErrUnsupported)
	kit.Is(t, kit.Err(own.MarshalBinary()), rff.ErrUnsupported)
	kit.Is(t, kit.Err(kit.Must(own.Draw(8, kit.Rand(1))).MarshalBinary()), rff.ErrUnsupported)
}
