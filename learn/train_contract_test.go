package learn_test

import (
	"bytes"
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/pipeline"
)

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
		opts := briefly()
		opts.Smooth = true
		model, training := trainedClassifier(x, labelsAbove(y, 0, 1), opts)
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
		if testing.Short() && n == trainingSizes[0] {
			continue
		}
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
