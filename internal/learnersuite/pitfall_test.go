package learnersuite

import (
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
	"github.com/rff/rff/learn"
)

func noisyLine(x []float64, rnd *rand.Rand) float64 { return x[0] + x[1] + rnd.NormFloat64() }

// coverage is the share of the targets that lie in their intervals.
func coverage(training, fresh sample) (share float64) {
	m, _ := fitTable(training)
	for i, p := range kit.Must(m.Predict(sample{x: fresh.x}.records())) {
		if p.Low <= fresh.y[i] && fresh.y[i] <= p.High {
			share += 1 / float64(len(fresh.y))
		}
	}
	return share
}

// Intervals from m independent residuals cover 0.9, give or take 0.3/sqrt(m).
func TestIntervalsCountIndependentRows(t *testing.T) {
	skipWhereFitsAreSlow(t)
	fresh := draw(99, 4000, 4, noisyLine)
	kit.Near(t, "each row twice", coverage(draw(1, 1000, 4, noisyLine).repeated(times(2)), fresh), 0.9, 3*0.3/math.Sqrt(1000))

	const seeds, worth = 3, 80 // of 2000 rows with such weights
	mean := 0.0
	for seed := range uint64(seeds) {
		s := draw(seed, 2000, 4, noisyLine)
		s.weights = draw(seed+50, 2000, 1, func(x []float64, _ *rand.Rand) float64 { return math.Exp(2 * x[0]) }).y
		mean += coverage(s, fresh) / seeds
	}
	kit.Near(t, "log-normal weights", mean, 0.9, 2.5*0.3/math.Sqrt(seeds*worth))
}

func TestCopiesOfNoisyLabelsAreNotMemorised(t *testing.T) {
	skipWhereFitsAreSlow(t)
	label := func(x []float64, rnd *rand.Rand) float64 { return coin(x[0]+x[1], rnd) }
	s, fresh := draw(1, 300, 8, label).withClasses(2), draw(99, 5000, 8, label)
	for _, l := range []learner{logistic, trained} {
		once := l.fit(s).meanLoss(fresh)
		for _, copies := range []int{3, 20, 50} {
			kit.Near(t, fmt.Sprint(l.name, " on ", copies, " copies"), l.fit(s.repeated(times(copies))).meanLoss(fresh), once, copyTolerance*once)
		}
	}
}

func TestAnOversampledClassIsNotMemorised(t *testing.T) {
	skipWhereFitsAreSlow(t)
	rare := func(x []float64, rnd *rand.Rand) float64 { return coin(x[0]-4.5, rnd) }
	balanced := func(s sample) sample {
		return s.withClasses(2).repeated(func(row int) int { return 1 + 69*int(s.y[row]) })
	}
	s, fresh := balanced(draw(1, 1000, 6, rare)), balanced(draw(99, 10000, 6, rare))
	for _, l := range []learner{logistic, trained} {
		if loss := l.fit(s).meanLoss(fresh); !(loss <= 1.05*math.Ln2) {
			t.Errorf("%s has a log loss of %.3g, and a coin 0.693", l.name, loss)
		}
	}
}

func TestRareLargeCostsCount(t *testing.T) {
	skipWhereFitsAreSlow(t)
	cost := func(x []float64, rnd *rand.Rand) float64 {
		if rnd.Float64() < 0.007 {
			return 20000 + 60000*rnd.Float64()
		}
		return 145 + 10*x[0] + 20*rnd.NormFloat64()
	}
	s, fresh := draw(1, 4000, 4, cost), draw(99, 20000, 4, cost)
	mean, variance := stat.MeanVariance(s.y, nil)
	m := table.fit(s)
	kit.Near(t, "the mean prediction", mat.Sum(m.predict(fresh.x))/20000, mean, 0.15*mean)
	kit.Near(t, "the reported loss", m.reported, variance, constantTolerance*variance)
}

func TestALoneWildTargetDoesNoHarm(t *testing.T) {
	skipWhereFitsAreSlow(t)
	s, fresh := draw(1, 2000, 4, noisyLine), draw(99, 5000, 4, noisyLine)
	s.y[7] = 1e7
	for name, s := range map[string]sample{"once": s, "in a table that is given twice": s.repeated(times(2))} {
		m := table.fit(s)
		kit.Near(t, name, m.meanLoss(fresh), 1, 0.1)
		kit.Near(t, name+", reported", m.reported, 1, reportTolerance)
	}
}

func TestLabelsOfTheirOwnLowerTheOthersProbabilities(t *testing.T) {
	skipWhereFitsAreSlow(t)
	own := 1.0
	label := func(x []float64, rnd *rand.Rand) float64 {
		if rnd.Float64() < 0.3 {
			own++
			return own
		}
		return coin(1000*x[0], rnd)
	}
	s, fresh := draw(1, 400, 3, label).withClasses(2), draw(99, 1000, 3, label)
	for _, l := range []learner{trained, logistic} {
		var top, right float64
		p := l.fit(s).predict(fresh.x)
		for i, y := range fresh.y {
			top += floats.Max(p.RawRowView(i)) / 1000
			if floats.MaxIdx(p.RawRowView(i)) == int(y) {
				right += 1.0 / 1000
			}
		}
		// The share of such labels has a standard error of 0.023 in training, and 0.014 in the fresh rows.
		kit.Near(t, l.name+": the accuracy", right, 0.7, 0.06)
		kit.Near(t, l.name+": the top probability", top, right, 0.08)
	}
}

func TestWholeWeightsOfRowsThatRecurAreCounts(t *testing.T) {
	skipWhereFitsAreSlow(t)
	const cells, cases = 12, 1000
	s, rates := sample{x: mat.NewDense(2*cells, 2, nil), classes: 2}, make([]float64, cells)
	for cell := range cells {
		rates[cell] = 0.1 + 0.8*float64(cell%2)
		positives := math.Round(cases*rates[cell]) + float64(cell%5)
		for label, count := range []float64{cases - positives, positives} {
			s.x.SetRow(len(s.y), []float64{float64(cell%4) - 1.5, float64(cell/4) - 1})
			s.y = append(s.y, float64(label))
			s.weights = append(s.weights, count)
		}
	}
	for _, l := range learners {
		for _, s := range []sample{s, s.withClasses(0)} {
			if !l.takes(s) {
				continue
			}
			p := l.fit(s).predict(s.x)
			for cell, rate := range rates { // whose standard error is 0.01
				kit.Near(t, fmt.Sprint(l.name, ", cell ", cell), p.At(2*cell, p.RawMatrix().Cols-1), rate, 0.03)
			}
		}
	}
}

func TestOneHeavyRowGivesASoundFitOrAnError(t *testing.T) {
	skipWhereFitsAreSlow(t)
	s, fresh := draw(1, 1000, 4, noisyLine), draw(99, 5000, 4, noisyLine)
	s.weights = slices.Repeat([]float64{1}, 1000)
	s.weights[17] = 1e6
	_, _, err := learn.TrainRegressor(ctx, s.x, s.targets(), learn.TrainOptions{Weights: s.weights})
	kit.Is(t, err, rff.ErrParameter, "row 17")
	kit.Near(t, "ridge", direct.fit(s).meanLoss(fresh), 1, 0.5) // it must pass through a noisy row; a constant has 3

	s.weights[17] = 500
	m := trained.fit(s)
	kit.Near(t, "a weight of 500", m.meanLoss(fresh), 1, 0.3)
	kit.Near(t, "as reported", m.reported, m.meanLoss(fresh), 0.25)
}

func TestAnAccumulatorsSearchIgnoresTheUnitsOfWeights(t *testing.T) {
	wave := func(x []float64, rnd *rand.Rand) float64 { return math.Sin(2*x[0]) + 0.1*rnd.NormFloat64() }
	s, fresh := draw(1, 400, 2, wave), draw(99, 200, 2, wave)
	want := accumulator.fit(s).predict(fresh.x)
	for _, weight := range []float64{0.001, 1000} {
		s.weights = slices.Repeat([]float64{weight}, len(s.y))
		a := accumulate(s)
		posterior := kit.Must(a.Posterior(ctx, learn.PosteriorOptions{}))
		kit.Near(t, "the posterior's noise", posterior.NoiseVariance()/weight, 0.01, 4*0.01*math.Sqrt(2.0/400))
		kit.Must(0, a.Decay(0.001))
		a = kit.Must(kit.Load[learn.Accumulator](kit.Must(a.MarshalBinary())))
		kit.Close(t, fmt.Sprint("weights of ", weight), ofRegressor(kit.Must(a.Solve(ctx, learn.Options{})), 0).predict(fresh.x), want, 1e-6)
	}
}

func TestAProcessKeepsEqualRows(t *testing.T) {
	skipWhereFitsAreSlow(t)
	for name, zeros := range map[string]float64{"nine in ten": 0.9, "all": 1} {
		var atZero []float64
		s := draw(1, 400, 1, func(x []float64, rnd *rand.Rand) float64 {
			x[0] = float64(rnd.IntN(2))
			y := 8 + rnd.NormFloat64()
			if x[0] == 0 {
				y *= math.Floor(rnd.Float64() + 1 - zeros)
				atZero = append(atZero, y)
			}
			return y
		})
		kit.Near(t, name, process.fit(s).predict(kit.Dense([]float64{0})).At(0, 0), stat.Mean(atZero, nil), 0.03)
	}
}

func TestAProcessFindsAFastWaveInOneColumn(t *testing.T) {
	skipWhereFitsAreSlow(t)
	wave := func(noise float64) func(x []float64, rnd *rand.Rand) float64 {
		return func(x []float64, rnd *rand.Rand) float64 {
			for j := range x {
				x[j] = rnd.Float64()
			}
			return math.Sin(30*x[0]) + 3*x[1] + noise*rnd.NormFloat64()
		}
	}
	fresh := draw(99, 1000, 5, wave(0))
	for seed := range uint64(2) {
		s := draw(seed, 400, 5, wave(0.1))
		p := kit.Must(gp.Fit(ctx, s.x, s.y, gp.Options{}))
		mean, variance := kit.Must(p.Predict(nil, fresh.x)), kit.Must(p.Variance(nil, fresh.x))
		held := 0.0
		for i, y := range fresh.y {
			if math.Abs(mean[i]-y) <= 1.96*math.Sqrt(variance[i]) {
				held += 1.0 / 1000
			}
		}
		if miss := floats.Distance(mean, fresh.y, 2) / math.Sqrt(1000); miss > 0.06 || held < 0.9 {
			t.Errorf("the error is %.3f, and the bands hold %.2f", miss, held)
		}
	}
}

func TestAProcessCallsNoiseNoise(t *testing.T) {
	skipWhereFitsAreSlow(t)
	for seed := range uint64(4) {
		s := draw(seed, 400, 8, func(_ []float64, rnd *rand.Rand) float64 { return rnd.NormFloat64() })
		kit.Near(t, "the noise", kit.Must(gp.Fit(ctx, s.x, s.y, gp.Options{})).NoiseVariance(), 1, 4*math.Sqrt(2.0/400))
	}
}

// BenchmarkWideTable fits 30 rows of ever more columns.
func BenchmarkWideTable(b *testing.B) {
	for _, d := range []int{500, 1000, 2000, 4000} {
		s := draw(1, 30, d, noisyLine)
		b.Run(fmt.Sprint(d), func(b *testing.B) {
			for b.Loop() {
				fitTable(s)
			}
		})
	}
}
