package learn_test

import (
	"math"
	"os"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/matrix"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
)

// relativeError is |prediction - y| / |y|.
func relativeError(r *learn.Regressor, x, y *mat.Dense) float64 {
	miss := kit.Must(r.Predict(nil, x))
	miss.Sub(miss, y)
	return mat.Norm(miss, 2) / mat.Norm(y, 2)
}

// awkward has a timestamp and a tiny column that matter, a constant, and five that do not.
func awkward(seed uint64, n int) (x, y *mat.Dense) {
	x, y = kit.Normal(seed, n, 8), kit.Normal(seed+1, n, 1)
	for i := range n {
		row := x.RawRowView(i)
		y.Set(i, 0, math.Sin(3*row[0])+row[1]*row[1]/2+0.1*y.At(i, 0))
		row[0], row[1], row[2], row[3] = 1.7e9+3600*row[0], 1e-6*row[1], 0.1, 1e5*row[3]
	}
	return x, y
}

func TestAutoRegressorFindsTheColumnsThatMatter(t *testing.T) {
	x, y := awkward(1, 600)
	model, tuning, err := learn.AutoRegressor(t.Context(), x, y, learn.AutoOptions{NumFrequencies: 48, Seed: 3})
	kit.Must(0, err)
	testX, testY := awkward(5, 1000)
	if got := relativeError(model, testX, testY); got > 0.15 { // the noise alone gives 0.09
		t.Errorf("relative error %g with %v", got, model.Transformer())
	}
	kit.Near(t, "ValidationLoss", tuning.ValidationLoss, 0.01, 0.005)
	again := kit.Must(learn.FitRidge(t.Context(), kit.Must(rff.New(tuning.Config)), x, y, fixed(tuning.Alpha)))
	kit.Close(t, "the model from the Tuning", again.Coefficients(), model.Coefficients(), 0)
}

func TestAutoOnDegenerateData(t *testing.T) {
	fit := func(x, y mat.Matrix, D int) (*learn.Regressor, error) {
		model, _, err := learn.AutoRegressor(t.Context(), x, y, learn.AutoOptions{NumFrequencies: D})
		return model, err
	}
	constant, varied := column(0.1, 0.1, 0.1), column(1, 2, 6)
	kit.Close(t, "from constant rows", kit.Must(kit.Must(fit(constant, varied, 4)).Predict(nil, varied)), column(3, 3, 3), 1e-12)
	kit.Close(t, "of a constant target", kit.Must(kit.Must(fit(varied, constant, 4)).Predict(nil, varied)), constant, 0)
	kit.Near(t, "from two rows", mat.Sum(kit.Must(kit.Must(fit(column(1, 2), column(3, 5), 4)).Predict(nil, column(1, 2)))), 8, 1e-6)
	kit.Is(t, kit.Err(fit(column(1), column(1), 0)), rff.ErrShape)
	kit.Is(t, kit.Err(fit(varied, column(1, 2), 0)), rff.ErrShape)
	kit.Is(t, kit.Err(fit(varied, column(1, nan, 2), 0)), rff.ErrNonFinite, "y is NaN at row 1")
	kit.Is(t, kit.Err(fit(column(1, 2, 1e308), varied, 0)), rff.ErrNonFinite, "row 2")
	kit.Is(t, kit.Err(fit(varied, varied, -1)), rff.ErrParameter)
	kit.Is(t, kit.Err(fit(varied, varied, 1<<14+1)), rff.ErrTooLarge)
	_, _, err := learn.AutoClassifier(t.Context(), varied, []int{1, 1, 1}, learn.AutoOptions{})
	kit.Is(t, err, rff.ErrParameter, "two classes")
}

func TestAutoIgnoresRoundingAndReachesFarColumns(t *testing.T) {
	x, y := oneTarget(1, 200)
	for i := range 200 {
		x.Set(i, 0, 1000*x.At(i, 0))
		x.Set(i, 1, 1+float64(i%3-1)*0x1p-52)
	}
	for _, offset := range []float64{0, 2e14} {
		for i := range 200 {
			x.Set(i, 2, x.At(i, 2)+offset)
		}
		r, tuning, err := learn.AutoRegressor(t.Context(), x, y, learn.AutoOptions{NumFrequencies: 64})
		if err != nil {
			t.Fatal(err)
		}
		if scales := tuning.Config.Kernel.(rff.ARD).LengthScales; !math.IsInf(scales[1], 1) || relativeError(r, x, y) > 0.5 {
			t.Errorf("offset %g: scales %v, relative error %g", offset, scales, relativeError(r, x, y))
		}
	}
}

func TestValidationLossIsThatOfLeavingEachRowOut(t *testing.T) {
	// The last two take the quicker search for alpha, and the space of the rows.
	for _, c := range []struct{ rows, targets, frequencies int }{{40, 2, 8}, {40, 33, 8}, {20, 1, 24}} {
		x, y := kit.Normal(1, c.rows, 2), kit.Normal(2, c.rows, c.targets)
		y.Apply(func(i, k int, e float64) float64 { return float64(1+k) * (math.Sin(x.At(i, 0)) + e/10) }, y)
		x.Set(3, 1, -9999)
		model, tuning := autoRegressor(t, x, y, learn.AutoOptions{NumFrequencies: c.frequencies})
		m, want := kit.Must(rff.New(tuning.Config)), 0.0
		kit.Close(t, "the model from the Tuning", kit.Must(learn.FitRidge(t.Context(), m, x, y, fixed(tuning.Alpha))).Coefficients(), model.Coefficients(), 0)
		for i := range c.rows {
			opts := learn.Options{Alphas: []float64{tuning.Alpha}, Weights: slices.Repeat([]float64{1}, c.rows)}
			opts.Weights[i] = 0
			got := kit.Must(kit.Must(learn.FitRidge(t.Context(), m, x, y, opts)).Predict(nil, x))
			want += math.Pow(floats.Distance(got.RawRowView(i), y.RawRowView(i), 2), 2) / float64(c.rows*c.targets)
		}
		kit.Near(t, "ValidationLoss", tuning.ValidationLoss, want, 1e-5*want)
	}
}

func TestAutoDoesNotDependOnWorkersOrTheFormOfX(t *testing.T) {
	kit.SkipUnderRace(t)
	x, y := awkward(1, 1100)
	_, want := autoRegressor(t, x, y, learn.AutoOptions{NumFrequencies: 24, Workers: 1})
	_, got := autoRegressor(t, x, y, learn.AutoOptions{NumFrequencies: 24, Workers: 3})
	_, sparse := autoRegressor(t, kit.Scattered{M: x}, y, learn.AutoOptions{NumFrequencies: 24})
	if !reflect.DeepEqual(got, want) || !reflect.DeepEqual(sparse.Config, want.Config) {
		t.Errorf("got %v on three workers and %v from sparse rows, want %v", got, sparse, want)
	}
}

func TestAutoCandidatesSideBySideChangeNoBits(t *testing.T) {
	for name, c := range map[string]struct{ rows, cols, classes, frequencies int }{
		"three folds, and several draws": {150, 4, 0, 8},
		"one fold, and wide rows":        {1100, 40, 0, 24},
		"one column":                     {1100, 1, 0, 16},
		"few columns, and many classes":  {200, 2, 34, 12},
	} {
		x, y, labels := kit.Normal(1, c.rows, c.cols), kit.Normal(2, c.rows, 1), make([]int, c.rows)
		for i := range labels {
			y.Set(i, 0, math.Sin(2*x.At(i, 0))+y.At(i, 0)/10)
			labels[i] = int(float64(c.classes) * (1 + math.Erf(x.At(i, 0)/math.Sqrt2)) / 2)
			x.Set(i, c.cols-1, 100*x.At(i, c.cols-1))
		}
		saved := func(t *testing.T, workers int) []byte {
			opts := learn.AutoOptions{NumFrequencies: c.frequencies, Workers: workers, Progress: func(learn.Progress) { kit.OnTestGoroutine(t) }}
			if c.classes == 0 {
				model, _ := autoRegressor(t, x, y, opts)
				return kit.Must(model.MarshalBinary())
			}
			model, _, err := learn.AutoClassifier(t.Context(), x, labels, opts)
			return kit.Must(kit.Must(model, err).MarshalBinary())
		}
		want := saved(t, 1)
		kit.Sweep(t, name+", workers", []int{16, 5, 2}, 1, func(t *testing.T, workers int) {
			if !slices.Equal(saved(t, workers), want) {
				t.Errorf("%s: %d workers give another model", name, workers)
			}
		})
	}
}

// documents returns sparse rows with three words of their class's ten, and twenty from anywhere.
func documents(seed uint64, rows, cols int) (x *matrix.Sparse, labels []int) {
	rnd, x := kit.Rand(seed), new(matrix.Sparse)
	x.Reset(cols)
	for i := range rows {
		var words []matrix.Entry
		for k := range 23 {
			col := rnd.IntN(cols)
			if k < 3 {
				col = cols / 20 * (10*(i%2) + rnd.IntN(10))
			}
			words = append(words, matrix.Entry{Col: col, Value: 1})
		}
		x.AppendRow(words)
		labels = append(labels, i%2)
	}
	return x, labels
}

func TestAutoFitsWideRowsInBoundedMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("a wide fit")
	}
	rows, cols, frequencies := 200, 1<<14, 128
	if os.Getenv("RFF_LONG") != "" {
		rows, cols, frequencies = 500, 1<<20, 0
	}
	x, labels := documents(1, rows, cols)
	var model *learn.Classifier
	var tuning learn.Tuning
	var err error
	bytes := kit.Allocated(func() {
		model, tuning, err = learn.AutoClassifier(t.Context(), x, labels, learn.AutoOptions{NumFrequencies: frequencies})
	})
	kit.Must(0, err)
	atMost(t, "the GiB allocated in all", float64(bytes)/(1<<30), 1)
	x, labels = documents(2, 100, cols)
	mistakes := 0.0
	for i, label := range kit.Must(model.Predict(nil, x)) {
		mistakes += math.Abs(float64(label - labels[i]))
	}
	atMost(t, "the mistakes in 100, with "+tuning.Config.Sampling.String(), mistakes, 30)
}

func TestAutoRefusesWhatWouldNotEnd(t *testing.T) {
	x, labels := documents(1, 1<<12+1, 1<<22)
	_, _, err := learn.AutoClassifier(t.Context(), x, labels, learn.AutoOptions{})
	kit.Is(t, err, rff.ErrTooLarge, "hash to fewer")

	prices := make([]int, 10000)
	for i := range prices {
		prices[i] = 100000 + 37*i
	}
	_, _, err = learn.AutoClassifier(t.Context(), kit.Normal(1, len(prices), 3), prices, learn.AutoOptions{})
	kit.Is(t, err, rff.ErrTooLarge, "regressor")
}

func TestAutoFitsManyClasses(t *testing.T) {
	if testing.Short() {
		t.Skip("a large fit")
	}
	classes, frequencies := 50, 48
	if os.Getenv("RFF_LONG") != "" {
		classes, frequencies = 1000, 0
	}
	centres := kit.Normal(1, classes, 16)
	clusters := func(seed uint64, n int) (*mat.Dense, []int) {
		x, labels := kit.Normal(seed, n, 16), make([]int, n)
		x.Apply(func(i, j int, e float64) float64 {
			labels[i] = i % classes
			return centres.At(i%classes, j) + e/5
		}, x)
		return x, labels
	}
	x, labels := clusters(2, 10*classes)
	model, _, err := learn.AutoClassifier(t.Context(), x, labels, learn.AutoOptions{NumFrequencies: frequencies})
	x, labels = clusters(3, 2*classes)
	atMost(t, "the error rate", errorRate(kit.Must(model, err), x, labels), 0.02)
}
