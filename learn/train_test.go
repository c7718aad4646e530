package learn_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/simd"
	"github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/pipeline"
)

// skipWhereTrainingIsSlow skips a test of what a full fit achieves.
func skipWhereTrainingIsSlow(t *testing.T) {
	t.Helper()
	if testing.Short() || !simd.Available() {
		t.Skip("takes thousands of gradient steps")
	}
}

// briefly is options for a fit whose quality does not matter.
func briefly() learn.TrainOptions {
	return learn.TrainOptions{Categorical: []int{2}, NumFrequencies: 8, Effort: 1e-3}
}

// messyTable has two columns in unlike units, one with -9999s and one with gaps that matter,
// codes, and noise. y is their effects plus noise of deviation 0.1, and the rows are sorted by it.
func messyTable(seed uint64, n int) (x, y *mat.Dense) {
	rnd, rows := testkit.Rand(seed), make([][]float64, n)
	for i := range rows {
		u, v, code := rnd.NormFloat64(), rnd.NormFloat64(), rnd.IntN(5)
		if i%10 == 0 {
			v = math.NaN()
		}
		target := []float64{1, -1, 0, 0.5, -0.5}[code] + math.Sin(2*u) + 1.5 + 0.1*rnd.NormFloat64()
		if i%10 > 0 {
			target += math.Cos(v) - 1.5
		}
		if i%100 == 1 {
			target, u = target-math.Sin(2*u), -9999
		}
		rows[i] = []float64{u, 1000 * v, pipeline.Category(fmt.Sprint(code)), rnd.Float64(), target}
	}
	slices.SortFunc(rows, func(a, b []float64) int { return int(math.Copysign(1, a[4]-b[4])) })
	all := testkit.Dense(rows...)
	return mat.DenseCopyOf(all.Slice(0, n, 0, 4)), mat.DenseCopyOf(all.Slice(0, n, 4, 5))
}

func trainedRegressor(x, y mat.Matrix, opts learn.TrainOptions) (*learn.Regressor, learn.Training) {
	model, training, err := learn.TrainRegressor(context.Background(), x, y, opts)
	return testkit.Must(model, err), training
}

func trainedClassifier(x mat.Matrix, labels []int, opts learn.TrainOptions) (*learn.Classifier, learn.Training) {
	model, training, err := learn.TrainClassifier(context.Background(), x, labels, opts)
	return testkit.Must(model, err), training
}

// targetError is the root mean square error of the k-th target.
func targetError(model *learn.Regressor, x, y *mat.Dense, k int) float64 {
	want := mat.Col(nil, k, y)
	return floats.Distance(mat.Col(nil, k, testkit.Must(model.Predict(nil, x))), want, 2) / math.Sqrt(float64(len(want)))
}

// mistakesAndLogLoss returns the share of wrong labels, and the mean log loss.
func mistakesAndLogLoss(model *learn.Classifier, x *mat.Dense, labels []int) (mistakes, loss float64) {
	p, classes, n := testkit.Must(model.Probabilities(nil, x)), model.Classes(), float64(len(labels))
	for i, label := range labels {
		if classes[floats.MaxIdx(p.RawRowView(i))] != label {
			mistakes++
		}
		probability := 1e-15
		if k := slices.Index(classes, label); k >= 0 {
			probability = max(probability, p.At(i, k))
		}
		loss -= math.Log(probability)
	}
	return mistakes / n, loss / n
}

func labelsAbove(y *mat.Dense, cuts ...float64) (labels []int) {
	for _, v := range y.RawMatrix().Data {
		class, _ := slices.BinarySearch(cuts, v)
		labels = append(labels, 10*class-7)
	}
	return labels
}

func TestTrainRegressorOnAMessyTable(t *testing.T) {
	skipWhereTrainingIsSlow(t)
	testX, testY := messyTable(2, 2000)
	for n, most := range map[int]float64{1500: 0.13, 250: 0.25} {
		x, y := messyTable(1, n)
		y.Set(n/2, 0, 1e6) // a mistyped target
		model, training := trainedRegressor(x, y, learn.TrainOptions{Categorical: []int{2}, NumFrequencies: 128})
		if got := targetError(model, testX, testY, 0); got > most {
			t.Errorf("%d rows: the error is %.3f, with noise of 0.1", n, got)
		}
		if training.Importance[3] > 0.01 {
			t.Errorf("%d rows: the importances are %.3f, and the last column is noise", n, training.Importance)
		}
	}
}

func TestTrainTargetsInUnlikeUnits(t *testing.T) {
	skipWhereTrainingIsSlow(t)
	withMore := func(seed uint64, n int) (x, y *mat.Dense) {
		x, first := messyTable(seed, n)
		y, noise := mat.NewDense(n, 3, nil), testkit.Rand(seed+9)
		for i := range n {
			y.SetRow(i, []float64{1e-6 * first.At(i, 0), 1e9 + 1e3*(x.At(i, 3)+0.3*noise.NormFloat64()), 0.1})
		}
		return x, y
	}
	x, y := withMore(1, 1500)
	model, training := trainedRegressor(x, y, learn.TrainOptions{Categorical: []int{2}, NumFrequencies: 128, Effort: 0.5})
	x, y = withMore(2, 2000)
	for k, most := range []float64{0.17e-6, 330, 0} {
		if got := targetError(model, x, y, k); got > most {
			t.Errorf("target %d has an error of %g, want at most %g", k, got, most)
		}
	}
	testkit.Near(t, "ValidationLoss", training.ValidationLoss, 300*300/3, 5000)
}

func TestTrainOnPureNoise(t *testing.T) {
	skipWhereTrainingIsSlow(t)
	testX, testY := testkit.Normal(3, 4000, 20), testkit.Normal(4, 4000, 1)
	for _, n := range []int{100, 600} {
		x, y, opts := testkit.Normal(1, n, 20), testkit.Normal(2, n, 1), learn.TrainOptions{NumFrequencies: 64, Effort: 0.5}
		model, training := trainedRegressor(x, y, opts)
		variance := stat.PopVariance(y.RawMatrix().Data, nil)
		testkit.Near(t, "the test error", targetError(model, testX, testY, 0), 1, 0.05)
		testkit.Near(t, "ValidationLoss", training.ValidationLoss, variance, 0.1*variance)

		classifier, training := trainedClassifier(x, labelsAbove(y, 0), opts)
		_, loss := mistakesAndLogLoss(classifier, testX, labelsAbove(testY, 0))
		testkit.Near(t, "the test log loss", loss, math.Ln2, 0.05*math.Ln2)
		testkit.Near(t, "ValidationLoss of labels", training.ValidationLoss, math.Ln2, 0.05*math.Ln2)
	}
}

func TestTrainImportanceFindsThreeColumnsOfFifty(t *testing.T) {
	skipWhereTrainingIsSlow(t)
	x, y := testkit.Normal(1, 2000, 50), testkit.Normal(2, 2000, 1)
	y.Apply(func(i, _ int, noise float64) float64 {
		return math.Sin(2*x.At(i, 7)) + 0.7*x.At(i, 19)*x.At(i, 42) + 0.3*noise
	}, y)
	_, training := trainedRegressor(x, y, learn.TrainOptions{NumFrequencies: 64, Effort: 0.5})
	shares := training.Importance
	testkit.Near(t, "the sum", floats.Sum(shares), 1, 1e-12)
	testkit.Near(t, "the three together", shares[7]+shares[19]+shares[42], 1, 0.02)
	for _, j := range []int{7, 19, 42} { // each has a total effect of 1/2, with a standard error of a sixth of it
		testkit.Near(t, fmt.Sprint("column ", j), shares[j], 1.0/3, 0.15)
	}
}

func TestTrainClassifierIsCalibratedOnARareClass(t *testing.T) {
	skipWhereTrainingIsSlow(t)
	draw := func(seed uint64, n int) (x *mat.Dense, labels []int, entropy float64) {
		x, rnd := testkit.Normal(seed, n, 4), testkit.Rand(seed+9)
		for i := range n {
			p, label := 1/(1+math.Exp(6-2*x.At(i, 0)-x.At(i, 1))), 5
			if rnd.Float64() < p {
				label = -1
			}
			labels, entropy = append(labels, label), entropy+stat.Entropy([]float64{p, 1 - p})/float64(n)
		}
		return x, labels, entropy
	}
	x, labels, _ := draw(1, 5000) // 2% are -1
	testX, testLabels, entropy := draw(2, 20000)
	opts := learn.TrainOptions{NumFrequencies: 64, Effort: 0.5}
	model, _ := trainedClassifier(x, labels, opts)
	if _, loss := mistakesAndLogLoss(model, testX, testLabels); loss > 1.15*entropy {
		t.Errorf("the log loss is %.4f, and the least possible %.4f", loss, entropy)
	}

	opts.Weights = testkit.Must(learn.BalancedWeights(labels, nil))
	model, _ = trainedClassifier(x, labels, opts)
	var found, rare float64
	for i, label := range testkit.Must(model.Predict(nil, testX)) {
		if testLabels[i] == -1 {
			if rare++; label == -1 {
				found++
			}
		}
	}
	if found < 0.75*rare {
		t.Errorf("with balanced weights, %g of %g rare rows are found", found, rare)
	}
}

func TestTrainWeightsGiveTheWeightedMean(t *testing.T) {
	skipWhereTrainingIsSlow(t)
	for _, n := range []int{100, 1000} {
		x, y := mat.NewDense(n, 1, nil), mat.NewDense(n, 1, nil)
		opts := learn.TrainOptions{NumFrequencies: 64, Effort: 0.3}
		for i := range n { // each x has two targets, 4 apart, that weigh 1 and 3
			x.Set(i, 0, float64(i/2)/float64(n))
			y.Set(i, 0, 10*x.At(i, 0)+float64(4*(i%2)))
			opts.Weights = append(opts.Weights, 1e-9*float64(1+2*(i%2)))
		}
		model, _ := trainedRegressor(x, y, opts)
		testkit.Near(t, fmt.Sprint(n, " rows"), testkit.Must(model.PredictRow(nil, []float64{0.25}))[0], 2.5+3, 0.4)
	}
}

// trainingSizes are numbers of rows on each side of the change of method.
var trainingSizes = []int{30, 320}

func TestTrainIgnoresRowsOfWeightZero(t *testing.T) {
	for _, n := range trainingSizes {
		x, y := messyTable(1, n)
		want, wantTraining := trainedRegressor(x, y, briefly())
		moreX, moreY, opts := mat.NewDense(2*n, 4, nil), mat.NewDense(2*n, 1, nil), briefly()
		for i := range n {
			moreX.SetRow(2*i, []float64{math.Inf(1), 1e300, float64(i), math.NaN()})
			moreX.SetRow(2*i+1, x.RawRowView(i))
			moreY.Set(2*i, 0, math.NaN())
			moreY.Set(2*i+1, 0, y.At(i, 0))
			opts.Weights = append(opts.Weights, 0, 1)
		}
		got, training := trainedRegressor(moreX, moreY, opts)
		if !bytes.Equal(testkit.Must(got.MarshalBinary()), testkit.Must(want.MarshalBinary())) ||
			training.ValidationLoss != wantTraining.ValidationLoss || !slices.Equal(training.Importance, wantTraining.Importance) {
			t.Errorf("%d rows: those of weight 0 changed the fit", n)
		}
	}
}

func TestTrainedBitsDependOnTheSeedAlone(t *testing.T) {
	x, y := messyTable(1, 320)
	x.Apply(func(i, j int, v float64) float64 { // zeros, for the sparse forms to leave out
		if (i+j)%3 == 0 {
			return 0
		}
		return v
	}, x)
	fit := func(x mat.Matrix, workers int, seed uint64) []byte {
		opts := briefly()
		opts.Workers, opts.Seed = workers, seed
		model, _ := trainedClassifier(x, labelsAbove(y, 0, 1), opts)
		return testkit.Must(model.MarshalBinary())
	}
	want := fit(x, 1, 0)
	if !bytes.Equal(fit(testkit.Scattered{M: x}, 3, 0), want) {
		t.Error("three workers on a sparse matrix give another model")
	}
	if testing.Short() {
		return
	}
	if bytes.Equal(fit(x, 1, 1), want) {
		t.Error("another seed gives the same model")
	}
	for name, form := range testkit.Forms(x) {
		if !bytes.Equal(fit(form, 2, 0), want) {
			t.Errorf("%s gives another model", name)
		}
	}
}

func TestTrainedModelServesRawRows(t *testing.T) {
	nan := math.NaN()
	for _, n := range trainingSizes {
		some, y := messyTable(1, n)
		x := mat.NewDense(n, 5, slices.Repeat([]float64{nan}, 5*n)) // the last column is always missing
		x.Copy(some)
		model, training := trainedClassifier(x, labelsAbove(y, 0, 1), briefly())
		model = testkit.Must(testkit.Load[learn.Classifier](testkit.Must(model.MarshalBinary())))
		parts := model.Transformer().(*pipeline.Map).Parts()
		if _, ok := parts[0].(*pipeline.Encoder); !ok || len(parts) != 2 || parts[1].(*rff.FeatureMap).NumFrequencies() != 8 {
			t.Errorf("the map is %v", model.Transformer())
		}
		at := func(row ...float64) []float64 { return testkit.Must(model.ProbabilitiesRow(nil, row)) }
		median := stat.Quantile(0.5, stat.Empirical, slices.Sorted(slices.Values(mat.Col(nil, 3, x))), nil)
		unseen := pipeline.Category("new")
		if !slices.Equal(at(1, nan, unseen, nan, 1e9), at(1, nan, unseen, median, nan)) || training.Importance[4] != 0 {
			t.Errorf("%d rows: a value that was never missing is not the median, or the empty column has an effect", n)
		}
		testkit.Near(t, "the sum", floats.Sum(at(1e300, -1e300, nan, nan, nan)), 1, 1e-15)
		testkit.Is(t, testkit.Err(model.PredictRow([]float64{0, 0, 0, 0, math.Inf(1)})), rff.ErrNonFinite, "column 4")
		t.Run("allocation", func(t *testing.T) {
			testkit.SkipUnderRace(t)
			if allocs := testing.AllocsPerRun(20, func() { _, _ = model.PredictRow(x.RawRowView(0)) }); allocs > 0 {
				t.Errorf("PredictRow allocates %g times", allocs)
			}
		})
	}
}

func TestTrainOnDegenerateTables(t *testing.T) {
	opts := briefly()
	opts.Categorical = nil
	for _, n := range []int{2, 3, 320} {
		varied, constant := testkit.Normal(1, n, 2), mat.NewDense(n, 2, slices.Repeat([]float64{0.3}, 2*n))
		model, training := trainedRegressor(varied, constant, opts)
		testkit.Close(t, "constant targets", testkit.Must(model.Predict(nil, varied)), constant, 1e-15)
		if training.ValidationLoss > 1e-30 || !slices.Equal(training.Importance, []float64{0.5, 0.5}) {
			t.Errorf("%d rows: constant targets give %+v", n, training)
		}
		model, _ = trainedRegressor(constant, varied, opts)
		testkit.Near(t, "constant columns", testkit.Must(model.PredictRow(nil, []float64{1, 2}))[0], stat.Mean(mat.Col(nil, 0, varied), nil), 0.1)

		labels := make([]int, n)
		labels[1] = 1 // a class of one row
		classifier, training := trainedClassifier(varied, labels, opts)
		if _, loss := mistakesAndLogLoss(classifier, varied, labels); !(loss < 1 && training.ValidationLoss < 3) {
			t.Errorf("%d rows: the log loss is %g, and held out %g", n, loss, training.ValidationLoss)
		}
	}
}

// wideRows returns rows of 2^20 columns, with some entries each among so many of them. Those
// of class 1 also have one of the first ten.
func wideRows(n, entries, used int) (x *matrix.Sparse, labels []int) {
	x, rnd := new(matrix.Sparse), testkit.Rand(uint64(n))
	x.Reset(1 << 20)
	for i := range n {
		var row []matrix.Entry
		if i%2 == 1 {
			row = append(row, matrix.Entry{Col: rnd.IntN(10), Value: 1 + rnd.Float64()})
		}
		for range entries {
			row = append(row, matrix.Entry{Col: 1<<20 - 1 - rnd.IntN(used), Value: rnd.Float64()})
		}
		x.AppendRow(row)
		labels = append(labels, i%2)
	}
	return x, labels
}

func TestTrainOnWideSparseRows(t *testing.T) {
	skipWhereTrainingIsSlow(t)
	x, labels := wideRows(500, 100, 1<<19)
	_, _, err := learn.TrainClassifier(context.Background(), x, labels, learn.TrainOptions{})
	testkit.Is(t, err, rff.ErrTooLarge, "columns")

	x, labels = wideRows(500, 5, 600)
	model, _ := trainedClassifier(x, labels, learn.TrainOptions{NumFrequencies: 64, Effort: 0.3})
	x, labels = wideRows(100, 5, 600)
	if got := testkit.Must(model.Predict(nil, x)); !slices.Equal(got, labels) {
		t.Errorf("got %v, want 0 and 1 in turn", got)
	}
}

func TestTrainErrors(t *testing.T) {
	x, y := messyTable(1, 30)
	regress := func(x, y mat.Matrix, opts learn.TrainOptions) error {
		model, training, err := learn.TrainRegressor(context.Background(), x, y, opts)
		if model != nil || training.Importance != nil {
			t.Error("a result came with the error")
		}
		return err
	}
	with := func(m *mat.Dense, i, j int, v float64) *mat.Dense {
		m = mat.DenseCopyOf(m)
		m.Set(i, j, v)
		return m
	}
	none, one := learn.TrainOptions{}, make([]float64, 30)
	one[4] = 1
	testkit.Is(t, regress(with(x, 17, 3, math.Inf(1)), y, none), rff.ErrNonFinite, "x is +Inf at row 17, column 3")
	testkit.Is(t, regress(x, with(y, 21, 0, math.NaN()), none), rff.ErrNonFinite, "y is NaN at row 21, column 0")
	testkit.Is(t, regress(x, y, learn.TrainOptions{Categorical: []int{2, 4}}), rff.ErrParameter, "Categorical[1] is 4")
	testkit.Is(t, regress(x, y, learn.TrainOptions{NumFrequencies: -1}), rff.ErrParameter, "NumFrequencies")
	testkit.Is(t, regress(x, y, learn.TrainOptions{NumFrequencies: 1 << 30}), rff.ErrTooLarge, "NumFrequencies")
	testkit.Is(t, regress(x, y, learn.TrainOptions{Effort: math.NaN()}), rff.ErrParameter, "Effort")
	testkit.Is(t, regress(x, y, learn.TrainOptions{Weights: []float64{1}}), rff.ErrParameter, "Weights")
	testkit.Is(t, regress(x, y, learn.TrainOptions{Weights: one}), rff.ErrShape, "two")
	testkit.Is(t, regress(x, y.Slice(0, 29, 0, 1), none), rff.ErrShape, "29 rows")
	testkit.Is(t, regress(nil, y, none), rff.ErrParameter, "x is nil")
	testkit.Is(t, regress(x, nil, none), rff.ErrParameter, "y is nil")
	testkit.Is(t, regress(mat.NewDense(30, 1<<14+1, nil), y, none), rff.ErrTooLarge, "columns")

	_, _, err := learn.TrainClassifier(context.Background(), x, make([]int, 30), none)
	testkit.Is(t, err, rff.ErrParameter, "two classes")
	_, _, err = learn.TrainClassifier(context.Background(), x, []int{0, 1}, none)
	testkit.Is(t, err, rff.ErrShape, "2 labels")
}

func TestTrainReportsProgressAndStops(t *testing.T) {
	for _, n := range trainingSizes {
		x, y := messyTable(1, n)
		var reports []learn.Progress
		opts := briefly()
		opts.Progress = func(p learn.Progress) { reports = append(reports, p) }
		trainedRegressor(x, y, opts)
		for i, p := range reports {
			last := i+1 == len(reports) || reports[i+1].Stage != p.Stage
			if p.Done > p.Total || last && p.Done != p.Total || !last && reports[i+1].Done < p.Done {
				t.Fatalf("%d rows: the reports are %v", n, reports)
			}
		}
		for _, stopAt := range []int{0, len(reports) / 2, len(reports) - 1} {
			ctx, cancel := context.WithCancel(context.Background())
			calls := 0
			opts.Progress = func(learn.Progress) {
				if calls++; calls > stopAt {
					cancel()
				}
			}
			if _, _, err := learn.TrainRegressor(ctx, x, y, opts); !errors.Is(err, context.Canceled) || calls != stopAt+1 {
				t.Errorf("%d rows: cancelled at report %d, the fit made %d and returned %v", n, stopAt+1, calls, err)
			}
			cancel()
		}
	}
}
