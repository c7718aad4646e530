package learn_test

import (
	"bytes"
	"context"
	"errors"
	"math"
	"math/rand/v2"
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

// mostlyGrids is options for a quick fit in which the frequencies hardly learn.
func mostlyGrids(seed uint64, categorical ...int) learn.TrainOptions {
	return learn.TrainOptions{Categorical: categorical, NumFrequencies: 8, Effort: 0.01, Seed: seed}
}

func hasGrids(m rff.Transformer) bool {
	_, isChain := m.(*pipeline.Map).Parts()[0].(*pipeline.Encoder)
	return !isChain
}

// drawTable returns n rows of standard normal columns, which fill may change, and the targets that it returns.
func drawTable(seed uint64, n, d int, fill func(row []float64, rnd *rand.Rand) float64) (x, y *mat.Dense) {
	x, y = testkit.Normal(seed, n, d), mat.NewDense(n, 1, nil)
	rnd := testkit.Rand(seed + 1000)
	for i := range n {
		y.Set(i, 0, fill(x.RawRowView(i), rnd))
	}
	return x, y
}

func shareLeft(model *learn.Regressor, x, y *mat.Dense) float64 {
	return targetError(model, x, y, 0) / stat.PopStdDev(y.RawMatrix().Data, nil)
}

// levels is a category in column 0 with an effect for each code, a trend in column 1, and noise of deviation 0.3.
func levels(count int) func(row []float64, rnd *rand.Rand) float64 {
	effects := testkit.Normal(77, 1, count).RawRowView(0)
	return func(row []float64, rnd *rand.Rand) float64 {
		level := rnd.IntN(count)
		row[0] = 1e15 - 3*float64(level)
		return effects[level] + 0.7*row[1] + 0.3*rnd.NormFloat64()
	}
}

// The noise alone leaves 0.27 of the deviation.
func TestGridsFindAWeeklyCycle(t *testing.T) {
	week := func(row []float64, rnd *rand.Rand) float64 {
		row[0] = 365 * rnd.Float64()
		return math.Sin(2*math.Pi*row[0]/7) + 0.2*rnd.NormFloat64()
	}
	testX, testY := drawTable(99, 3000, 4, week)
	oneSeed(t, 0, func(t *testing.T, seed uint64) {
		x, y := drawTable(seed, 4000, 4, week)
		model, training := trainedRegressor(x, y, mostlyGrids(seed))
		if left := shareLeft(model, testX, testY); left > 0.4 || training.Importance[0] < 0.9 {
			t.Errorf("%.2f of the deviation is left, and the importances are %.3f", left, training.Importance)
		}
	})
}

// The noise alone leaves 0.24 of the deviation, and six rows of it in each code's mean make that 0.27.
func TestGridsTakeThousandsOfLevels(t *testing.T) {
	testX, testY := drawTable(99, 5000, 3, levels(3000))
	oneSeed(t, 0, func(t *testing.T, seed uint64) {
		x, y := drawTable(seed, 18000, 3, levels(3000))
		model, training := trainedRegressor(x, y, mostlyGrids(seed, 0))
		if left := shareLeft(model, testX, testY); left > 0.34 {
			t.Errorf("%.2f of the deviation is left", left)
		}
		// The held-out fit has a fifth fewer rows.
		loss := math.Pow(targetError(model, testX, testY, 0), 2)
		testkit.Near(t, "ValidationLoss", training.ValidationLoss, 1.1*loss, 0.25*loss)
		testkit.Near(t, "the category's importance", training.Importance[0], 1/1.49, 0.06)

		unseen := testkit.Must(model.PredictRow(nil, []float64{0.5, 1, 0}))
		testkit.Near(t, "an unseen code's prediction", unseen[0], 0.7, 0.3)
	})
}

func TestGridsOnPureNoise(t *testing.T) {
	noise := func(row []float64, rnd *rand.Rand) float64 {
		row[0] = float64(rnd.IntN(300))
		return rnd.NormFloat64()
	}
	testX, testY := drawTable(99, 5000, 5, noise)
	oneSeed(t, 0, func(t *testing.T, seed uint64) {
		x, y := drawTable(seed, 1000, 5, noise)
		model, _ := trainedRegressor(x, y, mostlyGrids(seed, 0))
		classifier, _ := trainedClassifier(x, labelsAbove(y, 0), mostlyGrids(seed, 0))
		_, loss := mistakesAndLogLoss(classifier, testX, labelsAbove(testY, 0))
		if left := shareLeft(model, testX, testY); left > 1.02 || loss > 1.02*math.Ln2 {
			t.Errorf("the error is %.3f of a constant's, and the log loss %.3f", left, loss/math.Ln2)
		}
	})
}

// Each customer has a code, and an effect that says nothing of the next customer's.
func TestGridsWithGroupsAreForNewGroups(t *testing.T) {
	customers := func(seed uint64, count, visits int) (x, y *mat.Dense, groups []int) {
		own := testkit.Normal(seed+500, count, 3)
		x, y = drawTable(seed, count*visits, 4, func(row []float64, _ *rand.Rand) float64 {
			customer := len(groups) / visits
			groups = append(groups, customer)
			row[0] = float64(customer) + 1e6*float64(seed)
			copy(row[1:3], own.RawRowView(customer))
			return math.Copysign(1, row[3]) + own.At(customer, 2)
		})
		return x, y, groups
	}
	testX, testY, _ := customers(99, 5000, 1)
	oneSeed(t, 0, func(t *testing.T, seed uint64) {
		x, y, groups := customers(seed, 400, 8)
		opts := mostlyGrids(seed, 0)
		opts.Groups = groups
		model, training := trainedRegressor(x, y, opts)
		loss := math.Pow(targetError(model, testX, testY, 0), 2)
		if loss > 1.15 || training.Importance[3] < 0.8 { // the least loss is 1, and a constant's 2
			t.Errorf("the loss on new customers is %.3f, and the importances are %.3f", loss, training.Importance)
		}
		testkit.Near(t, "ValidationLoss", training.ValidationLoss, loss, 4*math.Sqrt(2.0/400))
	})
}

func TestGridsGiveTheWeightedMeanOfEachTarget(t *testing.T) {
	const n, codes = 1800, 30
	x, y := mat.NewDense(n, 1, nil), mat.NewDense(n, 3, nil)
	opts := mostlyGrids(1, 0)
	for i := range n {
		code, heavy := float64(i/2%codes), float64(i%2)
		x.Set(i, 0, code)
		y.SetRow(i, []float64{code + 4*heavy, 1e9 - 1e6*math.Mod(code, 2), 5})
		opts.Weights = append(opts.Weights, 1+2*heavy)
	}
	model, _ := trainedRegressor(x, y, opts)
	for _, code := range []float64{0, 13, 29} {
		got := testkit.Must(model.PredictRow(nil, []float64{code}))
		testkit.Near(t, "the first target", got[0], code+3, 0.5)
		testkit.Near(t, "the second", got[1], 1e9-1e6*math.Mod(code, 2), 5e4)
		testkit.Near(t, "the constant", got[2], 5, 1e-12)
	}
}

func TestGridsWithManyClasses(t *testing.T) {
	skipWhereTrainingIsSlow(t)
	for classes, fits := range map[int]bool{21: true, 129: false} {
		x, labels := mat.NewDense(10*classes+300, 1, nil), []int(nil)
		for i := range x.RawMatrix().Rows {
			x.Set(i, 0, float64(i%classes))
			labels = append(labels, i%classes)
		}
		model, _ := trainedClassifier(x, labels, mostlyGrids(1))
		if hasGrids(model.Transformer()) != fits {
			t.Errorf("%d classes have the map %v", classes, model.Transformer())
		}
		if mistakes, _ := mistakesAndLogLoss(model, x, labels); fits && mistakes > 0 {
			t.Errorf("%.2f of the rows are wrong", mistakes)
		}
	}
}

func TestBinnedModelIsAnOrdinaryOne(t *testing.T) {
	x, y := messyTable(1, 320)
	x.Set(3, 3, 0)
	labels := labelsAbove(y, 0, 1)
	fit := func(x mat.Matrix, workers int) (*learn.Classifier, learn.Training) {
		opts := mostlyGrids(1, 2)
		opts.Workers = workers
		return trainedClassifier(x, labels, opts)
	}
	model, training := fit(x, 1)
	saved := testkit.Must(model.MarshalBinary())
	other, otherTraining := fit(testkit.Scattered{M: x}, 3)
	if !bytes.Equal(testkit.Must(other.MarshalBinary()), saved) || !slices.Equal(training.Importance, otherTraining.Importance) {
		t.Error("three workers on a sparse matrix give another fit")
	}
	if !hasGrids(model.Transformer()) {
		t.Fatalf("the map is %v", model.Transformer())
	}

	loss := 0.0
	for i, row := range training.HeldOut {
		loss -= math.Log(training.Predictions.At(i, slices.Index(model.Classes(), labels[row])))
	}
	testkit.Near(t, "the loss of Predictions", loss/float64(len(training.HeldOut)), training.ValidationLoss, 1e-12)
	testkit.Near(t, "the importances' sum", floats.Sum(training.Importance), 1, 1e-14)

	loaded := testkit.Must(testkit.Load[learn.Classifier](saved))
	want := testkit.Must(model.Probabilities(nil, x))
	testkit.Close(t, "the loaded model", testkit.Must(loaded.Probabilities(nil, testkit.Scattered{M: x})), want, 1e-14)
	testkit.Is(t, testkit.Err(loaded.PredictRow([]float64{0, 0, 0, math.Inf(1)})), rff.ErrNonFinite, "column 3")
	testkit.Is(t, testkit.Err(loaded.WithFloat32(x, 1)), rff.ErrUnsupported, "Smooth")
	testkit.SkipUnderRace(t)
	if allocs := testing.AllocsPerRun(20, func() { _, _ = loaded.PredictRow(x.RawRowView(0)) }); allocs > 0 {
		t.Errorf("PredictRow allocates %g times", allocs)
	}
}

func TestOnlyASmoothModelHasAJacobianAndAFloat32Form(t *testing.T) {
	x, y := drawTable(1, 320, 2, levels(20))
	opts := mostlyGrids(1, 0)
	model, _ := trainedRegressor(x, y, opts)
	testkit.Is(t, testkit.Err(model.Jacobian(nil, x.RawRowView(0))), rff.ErrUnsupported, "Smooth")
	testkit.Is(t, testkit.Err(model.WithFloat32(x, 1)), rff.ErrUnsupported, "Smooth")

	opts.Smooth = true
	model, _ = trainedRegressor(x, y, opts)
	const step = 1e-7
	row := slices.Clone(x.RawRowView(0))
	slope, before := testkit.Must(model.Jacobian(nil, row)).At(0, 1), testkit.Must(model.PredictRow(nil, row))[0]
	row[1] += step
	testkit.Near(t, "the slope", slope, (testkit.Must(model.PredictRow(nil, row))[0]-before)/step, 1e-5)
	single := testkit.Must(model.WithFloat32(x, 1e-4))
	testkit.Close(t, "float32", testkit.Must(single.Predict(nil, x)), testkit.Must(model.Predict(nil, x)), 1e-4)
}

// With no noise, the model agrees with the held-out predictions only if both are the blend's.
func TestGridsKeepMissingValuesApart(t *testing.T) {
	x, y := drawTable(1, 600, 2, func(row []float64, rnd *rand.Rand) float64 {
		row[0] = []float64{math.NaN(), -1, 0, 1}[rnd.IntN(4)]
		row[1] = []float64{math.NaN(), 7}[rnd.IntN(2)]
		if math.IsNaN(row[0]) != math.IsNaN(row[1]) {
			return 1
		}
		return 0
	})
	model, training := trainedRegressor(x, y, mostlyGrids(1))
	predictions := testkit.Must(model.Predict(nil, x))
	testkit.Close(t, "the predictions", predictions, y, 0.02)
	for i, row := range training.HeldOut {
		testkit.Near(t, "a held-out prediction", training.Predictions.At(i, 0), predictions.At(row, 0), 0.02)
	}
}

func TestGridsOnDegenerateTables(t *testing.T) {
	for _, n := range []int{2, 3, 12} {
		varied, constant := testkit.Normal(1, n, 2), mat.NewDense(n, 2, slices.Repeat([]float64{0.3}, 2*n))
		model, _ := trainedRegressor(varied, constant, mostlyGrids(1))
		testkit.Close(t, "constant targets", testkit.Must(model.Predict(nil, varied)), constant, 1e-15)
		other, _ := trainedRegressor(constant, varied, mostlyGrids(1, 0))
		if hasGrids(model.Transformer()) || hasGrids(other.Transformer()) {
			t.Errorf("%d rows: there are grids where nothing varies", n)
		}
		labels := make([]int, n)
		labels[1] = 1
		classifier, _ := trainedClassifier(varied, labels, mostlyGrids(1))
		if _, loss := mistakesAndLogLoss(classifier, varied, labels); !(loss < 1) {
			t.Errorf("%d rows: the log loss is %g", n, loss)
		}
	}
}

func TestGridsReportProgressAndStop(t *testing.T) {
	x, y := messyTable(1, 320)
	var reports []learn.Progress
	opts := mostlyGrids(1, 2)
	opts.Progress = func(p learn.Progress) { reports = append(reports, p) }
	trainedRegressor(x, y, opts)
	first := slices.IndexFunc(reports, func(p learn.Progress) bool { return p.Stage == "binning" })
	for i, p := range reports {
		last := i+1 == len(reports) || reports[i+1].Stage != p.Stage
		if first < 0 || last && p.Done != p.Total || !last && reports[i+1].Done < p.Done {
			t.Fatalf("the reports are %v", reports)
		}
	}
	for _, stopAt := range []int{first, first + 1, len(reports) - 1} {
		ctx, cancel := context.WithCancel(t.Context())
		calls := 0
		opts.Progress = func(learn.Progress) {
			calls++
			if calls > stopAt {
				cancel()
			}
		}
		_, _, err := learn.TrainRegressor(ctx, x, y, opts)
		if !errors.Is(err, context.Canceled) || calls != stopAt+1 {
			t.Errorf("cancelled at report %d, the fit made %d and returned %v", stopAt+1, calls, err)
		}
		cancel()
	}
}
