package learn_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
)

// autoSeeds runs a case at one seed with few frequencies. RFF_LONG adds a second, and eight with the default frequencies.
func autoSeeds(t *testing.T, frequencies int, run func(t *testing.T, opts learn.AutoOptions)) {
	t.Helper()
	if testing.Short() {
		t.Skip("several automatic fits")
	}
	kit.Sweep(t, "few frequencies, seed", kit.Seeds(2), 1, func(t *testing.T, seed uint64) {
		run(t, learn.AutoOptions{NumFrequencies: frequencies, Seed: seed})
	})
	kit.Sweep(t, "seed", kit.Seeds(8), 0, func(t *testing.T, seed uint64) { run(t, learn.AutoOptions{Seed: seed}) })
}

func autoRegressor(t *testing.T, x, y mat.Matrix, opts learn.AutoOptions) (*learn.Regressor, learn.Tuning) {
	t.Helper()
	model, tuning, err := learn.AutoRegressor(t.Context(), x, y, opts)
	if err != nil {
		t.Fatal(err)
	}
	return model, tuning
}

// firstTargetError is the root mean square error of the first target.
func firstTargetError(model *learn.Regressor, x, y *mat.Dense) float64 {
	var miss mat.VecDense
	miss.SubVec(kit.Must(model.Predict(nil, x)).ColView(0), y.ColView(0))
	return miss.Norm(2) / math.Sqrt(float64(miss.Len()))
}

func atMost(t *testing.T, what string, got, limit float64) {
	t.Helper()
	t.Logf("%s: %.4g", what, got)
	if !(got <= limit) {
		t.Errorf("%s is %.4g, over %.4g", what, got, limit)
	}
}

// twoUnits is y = sin 2u + cos 2v + noise, on columns in units of 1 and 1000.
func twoUnits(seed uint64, n int, noise float64) (x, y *mat.Dense) {
	rnd := kit.Rand(seed)
	x, y = mat.NewDense(n, 2, nil), mat.NewDense(n, 1, nil)
	for i := range n {
		u, v := 4*rnd.Float64()-2, 4*rnd.Float64()-2
		x.SetRow(i, []float64{u, 1000 * v})
		y.Set(i, 0, math.Sin(2*u)+math.Cos(2*v)+noise*rnd.NormFloat64())
	}
	return x, y
}

func TestAutoIsNotRuinedByBadCells(t *testing.T) {
	t.Parallel()
	testX, testY := twoUnits(99, 500, 0)
	every := func(step, col int, v float64) func(x, y *mat.Dense) {
		return func(x, _ *mat.Dense) {
			for i := 7; i < 300; i += step {
				x.Set(i, col, v)
			}
		}
	}
	for name, spoil := range map[string]func(x, y *mat.Dense){
		"one cell":                 every(300, 0, -9999),
		"one cell of 1e12":         every(300, 0, 1e12),
		"1e12 in the other column": every(300, 1, 1e12),
		"1% of a column":           every(100, 0, -9999),
		"10% of a column":          every(10, 0, -9999),
		"a row":                    func(x, _ *mat.Dense) { x.SetRow(7, []float64{-9999, -9999}) },
		"a row with its target":    func(x, y *mat.Dense) { x.SetRow(7, []float64{-9999, -9999}); y.Set(7, 0, -9) },
		"cells of three sizes":     func(x, _ *mat.Dense) { x.Set(1, 0, 99); x.Set(2, 0, -1e6); x.Set(3, 1, 1e9) },
	} {
		t.Run(name, func(t *testing.T) {
			autoSeeds(t, 32, func(t *testing.T, opts learn.AutoOptions) {
				x, y := twoUnits(opts.Seed, 300, 0.05)
				spoil(x, y)
				model, _ := autoRegressor(t, x, y, opts)
				atMost(t, "the error", firstTargetError(model, testX, testY), 0.05) // clean rows give 0.023
			})
		})
	}
}

// A straight line wants a long kernel and a tiny alpha, at which a bad row is predicted wildly.
func TestAutoKeepsASmallAlphaBesideABadCell(t *testing.T) {
	autoSeeds(t, 32, func(t *testing.T, opts learn.AutoOptions) {
		line := func(seed uint64, noise float64) (x, y *mat.Dense) {
			x, y = kit.Normal(seed, 200, 4), kit.Normal(seed+50, 200, 1)
			y.Apply(func(i, _ int, e float64) float64 { return x.At(i, 0) - 2*x.At(i, 1) + x.At(i, 2) + noise*e }, y)
			return x, y
		}
		x, y := line(opts.Seed, 0.01)
		x.Set(3, 1, -9999)
		model, _ := autoRegressor(t, x, y, opts)
		testX, testY := line(99, 0)
		atMost(t, "the error", firstTargetError(model, testX, testY), 0.01)
	})
}

func TestAutoLearnsFromOutliersThatMatter(t *testing.T) {
	autoSeeds(t, 32, func(t *testing.T, opts learn.AutoOptions) {
		spikes := func(seed uint64) (x, y *mat.Dense) {
			x, y = kit.Normal(seed, 200, 3), mat.NewDense(200, 1, nil)
			y.Scale(0.05, kit.Normal(seed+50, 200, 1))
			for i := 0; i < 200; i += 20 {
				x.Set(i, 0, 1000+100*x.At(i, 0))
				y.Set(i, 0, y.At(i, 0)+x.At(i, 0)/100)
			}
			return x, y
		}
		x, y := spikes(opts.Seed)
		model, _ := autoRegressor(t, x, y, opts)
		testX, testY := spikes(99)
		atMost(t, "the error", firstTargetError(model, testX, testY), 0.2) // a constant gives 2.2
	})
}

func TestAutoNamesACellThatNoUsefulMapResolves(t *testing.T) {
	x, y := twoUnits(1, 60, 0.05)
	x.Set(7, 1, 9.97e36)
	_, _, err := learn.AutoRegressor(t.Context(), x, y, learn.AutoOptions{NumFrequencies: 16})
	kit.Is(t, err, rff.ErrNonFinite, "row 7, column 1")
}

func TestAutoDoesNotDependOnATargetsUnits(t *testing.T) {
	testX, testY := twoUnits(99, 500, 0)
	autoSeeds(t, 32, func(t *testing.T, opts learn.AutoOptions) {
		x, y := twoUnits(opts.Seed, 300, 0.05)
		alone, _ := autoRegressor(t, x, y, opts)
		var errors []float64
		for _, unit := range []float64{1000, 1e-6} {
			var noisy, both mat.Dense
			noisy.Scale(unit, kit.Normal(opts.Seed+50, 300, 1))
			both.Augment(y, &noisy)
			model, _ := autoRegressor(t, x, &both, opts)
			errors = append(errors, firstTargetError(model, testX, testY))
		}
		atMost(t, "the error, over that alone", errors[0]/firstTargetError(alone, testX, testY), 1.4)
		kit.Near(t, "the error in other units", errors[1], errors[0], 1e-4)
	})
}

func TestAutoLearnsNothingFromNoise(t *testing.T) {
	for _, shape := range [][2]int{{100, 20}, {40, 60}, {200, 5}} {
		autoSeeds(t, 32, func(t *testing.T, opts learn.AutoOptions) {
			x, y := kit.Normal(opts.Seed, shape[0], shape[1]), kit.Normal(opts.Seed+50, shape[0], 1)
			model, tuning := autoRegressor(t, x, y, opts)
			atMost(t, "the variance over ValidationLoss", stat.Variance(y.RawMatrix().Data, nil)/tuning.ValidationLoss, 1.15)
			// The expected squared error on new rows is 1, plus that of predicting anything but 0.
			excess := firstTargetError(model, kit.Normal(99, 1000, shape[1]), mat.NewDense(1000, 1, nil))
			atMost(t, "the test error", 1+excess*excess, 1.15)
		})
	}
}

func TestAutoForecastsStayNearATrend(t *testing.T) {
	for _, c := range []struct {
		months       int
		slope, noise float64
		start        float64
	}{{240, 0.1, 0.3, 0}, {240, -0.1, 0.1, 24000}, {360, 0.05, 0.3, 0}} {
		autoSeeds(t, 64, func(t *testing.T, opts learn.AutoOptions) {
			x, y := mat.NewDense(c.months+36, 1, nil), kit.Normal(opts.Seed, c.months+36, 1)
			for i := range c.months + 36 {
				month := float64(i)
				x.Set(i, 0, c.start+month)
				y.Set(i, 0, 100+c.slope*month+3*math.Sin(2*math.Pi*month/12)+c.noise*y.At(i, 0))
			}
			model, tuning := autoRegressor(t, x.Slice(0, c.months, 0, 1), y.Slice(0, c.months, 0, 1), opts)
			miss := kit.Must(model.Predict(nil, x))
			miss.Sub(miss, y)
			atMost(t, "the worst forecast's error", mat.Norm(miss, math.Inf(1)), 30)
			atMost(t, "ValidationLoss over the noise", tuning.ValidationLoss/(c.noise*c.noise), 2.5) // so the season is fitted
		})
	}
}
