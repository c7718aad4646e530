package learn_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/neural"
	"github.com/rff/rff/pipeline"
)

func onlineMap(d, frequencies int) *rff.FeatureMap {
	return testkit.Must(rff.New(rff.Config{Kernel: rff.Gaussian{LengthScale: 1}, InputDim: d, NumFrequencies: frequencies, Seed: 3}))
}

// onlineAfter returns a model that has taken the rows of x, with the targets y(i).
func onlineAfter(m rff.Transformer, opts learn.OnlineOptions, x *mat.Dense, y func(i int) float64) *learn.Online {
	o := testkit.Must(learn.NewOnline(m, opts))
	for i := range x.RawMatrix().Rows {
		testkit.Must(0, o.AddRow(x.RawRowView(i), y(i)))
	}
	return o
}

func onlineAt(o *learn.Online, x ...float64) (mean, variance float64) {
	mean, variance, err := o.PredictRow(x)
	return testkit.Must(mean, err), variance
}

// The batch solution is least squares on the rows and the prior's, by gonum's QR.
func TestOnlineAgreesWithTheBatchSolution(t *testing.T) {
	n := 100_000
	if testing.Short() {
		n = 500
	}
	const f = 16
	// In one dimension the features are all but dependent, which with little noise ruins a covariance that is updated.
	for _, c := range []struct {
		d     int
		noise float64
	}{{3, 0.01}, {1, 1e-4}, {1, 1e-10}} {
		m, x, noise := onlineMap(c.d, f/2), testkit.Normal(1, n, c.d), testkit.Normal(2, n, 1)
		opts := learn.OnlineOptions{SignalVariance: 4, NoiseVariance: c.noise, Mean: 1000}
		y := func(i int) float64 { return 1000 + math.Sin(x.At(i, 0)) + math.Sqrt(c.noise)*noise.At(i, 0) }
		o := onlineAfter(m, opts, x, y)

		rows, targets := mat.NewDense(n+f, f, nil), mat.NewVecDense(n+f, nil)
		testkit.Must(m.Transform(rows.Slice(0, n, 0, f).(*mat.Dense), x))
		for i := range n {
			targets.SetVec(i, y(i)-1000)
		}
		for j := range f {
			rows.Set(n+j, j, math.Sqrt(c.noise/4))
		}
		var qr mat.QR
		var w mat.VecDense
		var r mat.Dense
		qr.Factorize(rows)
		testkit.Must(0, qr.SolveVecTo(&w, false, targets))
		qr.RTo(&r)
		testkit.Close(t, fmt.Sprint("the coefficients at ", c), o.Mean().Coefficients(), w.T(), 1e-6)

		for i, queries := 0, testkit.Normal(3, 5, c.d); i < 5; i++ {
			at := queries.RawRowView(i)
			z := mat.NewVecDense(f, testkit.Must(m.TransformRow(nil, at)))
			var v mat.VecDense
			testkit.Must(0, v.SolveVec(r.Slice(0, f, 0, f).T(), z))
			mean, variance := onlineAt(o, at...)
			testkit.Near(t, "the mean", mean, 1000+mat.Dot(z, &w), 1e-9)
			testkit.Near(t, "Mean", testkit.Must(o.Mean().PredictRow(nil, at))[0], mean, 1e-9)
			testkit.Near(t, "the variance", variance, c.noise*mat.Dot(&v, &v), 1e-6*variance)
		}
	}
}

// Forgetting makes a Gaussian process whose kernel falls by sqrt(1 - Forgetting) for each row between two times.
func TestOnlineForgettingFormula(t *testing.T) {
	const n, signal, noise, prior = 130, 2.5, 0.1, -3
	m, x, y := onlineMap(2, 5), testkit.Normal(1, n+1, 2), testkit.Normal(2, n, 1)
	z := testkit.Must(m.Transform(nil, x))
	for _, forgetting := range []float64{0, 1e-300, 1e-12, 0.02, 0.7, 1} {
		var k mat.Dense // of the rows, and then the query, which is at the time of the last
		k.Mul(z, z.T())
		k.Apply(func(i, j int, v float64) float64 {
			return signal * v * math.Pow(1-forgetting, math.Abs(float64(min(i, n-1)-min(j, n-1)))/2)
		}, &k)
		for i := range n {
			k.Set(i, i, k.At(i, i)+noise)
		}
		cross := k.Slice(0, n, n, n+1).(*mat.Dense).ColView(0)
		var gain mat.VecDense
		testkit.Must(0, gain.SolveVec(k.Slice(0, n, 0, n), cross))

		opts := learn.OnlineOptions{SignalVariance: signal, NoiseVariance: noise, Mean: prior, Forgetting: forgetting}
		o := onlineAfter(m, opts, x.Slice(0, n, 0, 2).(*mat.Dense), func(i int) float64 { return prior + y.At(i, 0) })
		mean, variance := onlineAt(o, x.RawRowView(n)...)
		testkit.Near(t, fmt.Sprint("the mean at ", forgetting), mean, prior+mat.Dot(&gain, y.ColView(0)), 1e-10)
		testkit.Near(t, fmt.Sprint("the variance at ", forgetting), variance, k.At(n, n)-mat.Dot(&gain, cross), 1e-10)
		testkit.Near(t, "Mean", testkit.Must(o.Mean().PredictRow(nil, x.RawRowView(n)))[0], mean, 1e-12)
	}
}

func TestOnlineColdStart(t *testing.T) {
	for _, forgetting := range []float64{0, 0.1} {
		o := testkit.Must(learn.NewOnline(onlineMap(2, 5), learn.OnlineOptions{SignalVariance: 3, NoiseVariance: 1, Mean: 7, Forgetting: forgetting}))
		early := o.Mean()
		mean, variance := onlineAt(o, 1, 2)
		testkit.Near(t, "the prior's mean", mean, 7, 0)
		testkit.Near(t, "the prior's variance", variance, 3, 1e-13)
		testkit.Must(0, o.AddRow([]float64{1, 2}, 11))
		mean, variance = onlineAt(o, 1, 2)
		testkit.Near(t, "the mean after a row", mean, 10, 1e-13)
		testkit.Near(t, "the variance after a row", variance, 0.75, 1e-13)
		testkit.Near(t, "an earlier Mean", testkit.Must(early.PredictRow(nil, []float64{1, 2}))[0], 7, 0)
	}
}

func TestOnlineRecoversAfterTheTargetFlips(t *testing.T) {
	const before, after, noise = 2000, 500, 0.1
	m, x, e := onlineMap(1, 10), testkit.Normal(1, before+after, 1), testkit.Normal(2, before+after, 1)
	errorAt := func(rows int, forgetting float64) float64 {
		truth := func(i int, v float64) float64 { return math.Copysign(1, float64(before-1-i)) * math.Sin(2*v) }
		opts := learn.OnlineOptions{SignalVariance: 1, NoiseVariance: noise * noise, Forgetting: forgetting}
		o := onlineAfter(m, opts, x.Slice(0, rows, 0, 1).(*mat.Dense), func(i int) float64 { return truth(i, x.At(i, 0)) + noise*e.At(i, 0) })
		var squares float64
		for _, v := range floats.Span(make([]float64, 25), -1.5, 1.5) {
			mean, _ := onlineAt(o, v)
			squares += math.Pow(mean-truth(rows-1, v), 2) / 25
		}
		return math.Sqrt(squares)
	}
	early, flipped, late, stuck := errorAt(before, 1e-4), errorAt(before+1, 1e-4), errorAt(before+after, 1e-4), errorAt(before+after, 0)
	t.Logf("RMS error %.3f before the flip, %.3f just after it, %.3f later, and %.3f without forgetting", early, flipped, late, stuck)
	if early > noise || flipped < 1 || late > noise || stuck < 1 {
		t.Error("want an error under the noise, but for just after the flip and without forgetting")
	}
}

func TestOnlineVarianceReturnsToThePrior(t *testing.T) {
	n := 100_000
	if testing.Short() {
		n = 3000
	}
	// The first two features see only the first column, so rows with 0 there tell nothing of them.
	m := testkit.Must(pipeline.Linear(testkit.Dense([]float64{1, 0, 0}, []float64{-2, 0, 0}, []float64{0, 1, 1}, []float64{0, 1, -1}), nil))
	fourier := onlineMap(3, 16)
	for _, noise := range []float64{0.01, 1e-20} {
		opts := learn.OnlineOptions{SignalVariance: 2, NoiseVariance: noise, Forgetting: 0.01}
		everywhere := testkit.Normal(1, 200, 3)
		o, smooth := onlineAfter(m, opts, everywhere, func(int) float64 { return 1 }), onlineAfter(fourier, opts, everywhere, func(int) float64 { return 1 })
		fresh := testkit.Must(learn.NewOnline(fourier, opts)) // never sees the rows from everywhere
		_, known := onlineAt(o, 1, 0, 0)
		rnd := testkit.Rand(2)
		for i := range n {
			corner := []float64{0, 3 + rnd.Float64()/100, 3 + rnd.Float64()/100}
			for _, model := range []*learn.Online{o, smooth, fresh} {
				if model == o || i < n/10+2500 {
					testkit.Must(0, model.AddRow(corner, 1))
				}
			}
		}
		mean, variance := onlineAt(o, 1, 0, 0)
		if known > 1 || math.Abs(mean) > 1e-5 || variance > 10 || variance < 10-1e-9 {
			t.Errorf("the variance went from %g to %g, with the mean %g; the prior has 10 and 0", known, variance, mean)
		}
		for i := range 20 {
			_, variance := onlineAt(smooth, everywhere.RawRowView(i)...)
			_, want := onlineAt(fresh, everywhere.RawRowView(i)...)
			if variance > 2+1e-14 || variance < 1 || math.Abs(variance-want) > 1e-6 {
				t.Errorf("far from the corner the variance is %g, want %g, which is near the prior's 2", variance, want)
			}
		}
		testkit.Must(o.Draw(rand.NewPCG(1, 2)))
		testkit.Must(smooth.Draw(rand.NewPCG(1, 2)))
	}
}

func TestOnlineDraws(t *testing.T) {
	draws := 4000
	if testing.Short() {
		draws = 300
	}
	m, x, at := onlineMap(1, 4), testkit.Normal(1, 30, 1), []float64{0.2, 2, 9}
	for _, forgetting := range []float64{0, 0.05} {
		opts := learn.OnlineOptions{SignalVariance: 9, NoiseVariance: 0.3, Mean: 100, Forgetting: forgetting}
		o, src := onlineAfter(m, opts, x, func(i int) float64 { return 100 + x.At(i, 0) }), rand.NewPCG(1, 2)
		before, values := testkit.Must(o.MarshalBinary()), mat.NewDense(draws, len(at), nil)
		for i := range draws {
			values.SetRow(i, testkit.Must(testkit.Must(o.Draw(src)).Predict(nil, mat.NewDense(len(at), 1, at))).RawMatrix().Data)
		}
		for j, v := range at {
			wantMean, wantVariance := onlineAt(o, v)
			mean, variance := stat.MeanVariance(mat.Col(nil, j, values), nil)
			testkit.Near(t, "the draws' mean", mean, wantMean, 4*math.Sqrt(wantVariance/float64(draws)))
			testkit.Near(t, "the draws' variance", variance, wantVariance, 4*wantVariance*math.Sqrt(2/float64(draws)))
		}
		if !bytes.Equal(testkit.Must(o.MarshalBinary()), before) {
			t.Error("drawing changed the model")
		}
	}
}

func TestOnlineRefusedRowChangesNothing(t *testing.T) {
	m := testkit.Must(neural.New(neural.Config{InputDim: 2, Width: 6, WeightStd: 1}))
	for _, forgetting := range []float64{0, 0.1} {
		opts := learn.OnlineOptions{SignalVariance: 1, NoiseVariance: 0.1, Forgetting: forgetting}
		o := onlineAfter(m, opts, testkit.Normal(1, 10, 2), func(int) float64 { return 1 })
		before := testkit.Must(o.MarshalBinary())
		testkit.Is(t, o.AddRow([]float64{1}, 0), rff.ErrShape)
		testkit.Is(t, o.AddRow([]float64{1, math.NaN()}, 0), rff.ErrNonFinite, "column 1")
		testkit.Is(t, o.AddRow([]float64{1e200, -1e200}, 0), rff.ErrNonFinite, "rescale x")
		for _, y := range []float64{math.NaN(), math.Inf(-1), math.MaxFloat64, 1e200} {
			testkit.Is(t, o.AddRow([]float64{1, 2}, y), rff.ErrNonFinite, "y is")
		}
		_, _, err := o.PredictRow([]float64{1e200, -1e200})
		testkit.Is(t, err, rff.ErrNonFinite)
		if !bytes.Equal(testkit.Must(o.MarshalBinary()), before) {
			t.Error("a refused row changed the model")
		}

		// The largest rows that are taken leave a model that works.
		for i := range 100 {
			testkit.Must(0, o.AddRow([]float64{1e58 * math.Sin(float64(i)), 1e58}, 1e99))
		}
		onlineAt(testkit.Must(testkit.Load[learn.Online](testkit.Must(o.MarshalBinary()))), 1, 2)
	}
}

func TestOnlineBadArguments(t *testing.T) {
	m, good := onlineMap(1, 2), learn.OnlineOptions{SignalVariance: 1, NoiseVariance: 1}
	for field, list := range map[string][]learn.OnlineOptions{
		"SignalVariance": {{NoiseVariance: 1}, {SignalVariance: math.Inf(1), NoiseVariance: 1}, {SignalVariance: 1e200, NoiseVariance: 1e-200}},
		"NoiseVariance":  {{SignalVariance: 1}, {SignalVariance: 1, NoiseVariance: math.NaN()}, {SignalVariance: 1, NoiseVariance: -1}},
		"Mean":           {{SignalVariance: 1, NoiseVariance: 1, Mean: math.NaN()}},
	} {
		for _, opts := range list {
			testkit.Is(t, testkit.Err(learn.NewOnline(m, opts)), rff.ErrParameter, field)
		}
	}
	for _, forgetting := range []float64{-0.1, 1.1, math.NaN()} {
		opts := good
		opts.Forgetting = forgetting
		testkit.Is(t, testkit.Err(learn.NewOnline(m, opts)), rff.ErrParameter, "Forgetting")
	}
	testkit.Is(t, testkit.Err(learn.NewOnline(nil, good)), rff.ErrParameter, "map")
	testkit.Is(t, testkit.Err(learn.NewOnline(onlineMap(1, 1<<14+1), good)), rff.ErrTooLarge, "32770 features")
	testkit.Is(t, testkit.Err(testkit.Must(learn.NewOnline(m, good)).Draw(nil)), rff.ErrParameter, "src")

	for _, zero := range []*learn.Online{nil, {}} {
		_, _, err := zero.PredictRow([]float64{1})
		for _, err := range []error{
			err, zero.AddRow([]float64{1}, 1), testkit.Err(zero.Draw(rand.NewPCG(1, 2))),
			testkit.Err(zero.MarshalBinary()), testkit.Err(zero.Mean().PredictRow(nil, []float64{1})),
		} {
			testkit.Is(t, err, rff.ErrParameter)
		}
	}
}

func TestOnlineAllocatesNothing(t *testing.T) {
	testkit.SkipUnderRace(t)
	for _, forgetting := range []float64{0, 0.9} {
		o := testkit.Must(learn.NewOnline(onlineMap(2, 8), learn.OnlineOptions{SignalVariance: 1, NoiseVariance: 1, Forgetting: forgetting}))
		if allocs := testing.AllocsPerRun(50, func() {
			x := [2]float64{1, 2}
			if _, _, err := o.PredictRow(x[:]); err != nil || o.AddRow(x[:], 3) != nil {
				t.Fatal("a row was refused")
			}
		}); allocs != 0 {
			t.Errorf("a row allocates %v times", allocs)
		}
	}
}

func TestOnlineGolden(t *testing.T) {
	x := testkit.Dense([]float64{-1}, []float64{0.5}, []float64{2})
	m := testkit.Must(rff.FromParams(rff.Params{Frequencies: testkit.Dense([]float64{0.7}, []float64{-1.9})}))
	for name, forgetting := range map[string]float64{"v2-online.rff": 0, "v2-online-forgetting.rff": 0.25} {
		opts := learn.OnlineOptions{SignalVariance: 2, NoiseVariance: 0.5, Mean: 1, Forgetting: forgetting}
		fresh := onlineAfter(m, opts, x, func(i int) float64 { return float64(i * i) })
		data := testkit.Golden(name, func() []byte { return testkit.Must(fresh.MarshalBinary()) })
		testkit.CheckFormat[learn.Online](t, data)

		// Both carry on as the original does: the one just saved with the same bits.
		golden := testkit.Must(testkit.Load[learn.Online](data))
		resumed := testkit.Must(testkit.Load[learn.Online](testkit.Must(fresh.MarshalBinary())))
		for _, o := range []*learn.Online{fresh, golden, resumed} {
			testkit.Must(0, o.AddRow([]float64{1}, -2))
		}
		wantMean, wantVariance := onlineAt(fresh, 0.3)
		for o, tolerance := range map[*learn.Online]float64{golden: 1e-13, resumed: 0} {
			mean, variance := onlineAt(o, 0.3)
			testkit.Near(t, "the mean", mean, wantMean, tolerance)
			testkit.Near(t, "the variance", variance, wantVariance, tolerance)
		}
	}
}

func FuzzOnline(f *testing.F) {
	testkit.Fuzz(f, func(t *testing.T, o *learn.Online) {
		x := make([]float64, o.Mean().Transformer().InputDim())
		_ = o.AddRow(x, 1) // which may refuse it
		mean, variance, err := o.PredictRow(x)
		testkit.Finite(t, []float64{mean, math.Sqrt(variance)}, err)
		if draw, err := o.Draw(rand.NewPCG(1, 2)); err == nil {
			values, err := draw.PredictRow(nil, x)
			testkit.Finite(t, values, err)
		}
	})
}

// BenchmarkOnline times the posterior after one more row, at F = 1024.
func BenchmarkOnline(b *testing.B) {
	m, x, y := onlineMap(8, 512), testkit.Normal(1, 200, 8), testkit.Normal(2, 200, 1)
	for _, c := range []struct {
		name       string
		forgetting float64
	}{{"keeping", 0}, {"forgetting", 1e-3}} {
		opts := learn.OnlineOptions{SignalVariance: 1, NoiseVariance: 0.1, Forgetting: c.forgetting}
		o := onlineAfter(m, opts, x, func(i int) float64 { return y.At(i, 0) })
		b.Run("AddRow/"+c.name, func(b *testing.B) {
			for i := 0; b.Loop(); i = (i + 1) % 200 {
				testkit.Must(0, o.AddRow(x.RawRowView(i), y.At(i, 0)))
			}
		})
		b.Run("PredictRow/"+c.name, func(b *testing.B) {
			for b.Loop() {
				onlineAt(o, x.RawRowView(0)...)
			}
		})
	}
	b.Run("AddAndPosterior", func(b *testing.B) {
		a := testkit.Must(learn.NewAccumulator(m, 1))
		testkit.Must(0, a.Add(b.Context(), x, y))
		for i := 0; b.Loop(); i = (i + 1) % 200 {
			testkit.Must(0, a.Add(b.Context(), x.Slice(i, i+1, 0, 8), y.Slice(i, i+1, 0, 1)))
			testkit.Must(a.Posterior(b.Context(), learn.PosteriorOptions{SignalVariance: 1, NoiseVariance: 0.1}))
		}
	})
}
