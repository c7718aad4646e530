package learn_test

import (
	"context"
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
	for n, most := range map[int]float64{1500: 0.13, 300: 0.25} {
		x, y := messyTable(1, n)
		y.Set(n/2, 0, 1e6) // a mistyped target
		model, training := trainedRegressor(x, y, learn.TrainOptions{Categorical: []int{2}, NumFrequencies: 64, Effort: 0.5})
		if got := targetError(model, testX, testY, 0); got > most {
			t.Errorf("%d rows: the error is %.3f, with noise of 0.1", n, got)
		}
		if training.Importance[3] > 0.01 {
			t.Errorf("%d rows: the importances are %.3f, and the last column is noise", n, training.Importance)
		}
	}
}

func TestTrainOnFewRowsOfASmoothFunction(t *testing.T) {
	skipWhereTrainingIsSlow(t)
	draw := func(seed uint64, n int) (x, y *mat.Dense) {
		x, y, rnd := mat.NewDense(n, 3, nil), mat.NewDense(n, 2, nil), testkit.Rand(seed)
		for i := range n {
			x.SetRow(i, []float64{rnd.Float64(), 1000 * rnd.Float64(), rnd.Float64()})
			v := math.Sin(4*x.At(i, 0)+x.At(i, 1)/300) + 0.01*rnd.NormFloat64()
			y.SetRow(i, []float64{v, 5 - 100*v})
		}
		return x, y
	}
	x, y := draw(1, 120)
	model, training := trainedRegressor(x, y, learn.TrainOptions{NumFrequencies: 32, Effort: 0.3})
	x, y = draw(2, 1000)
	if first, second := targetError(model, x, y, 0), targetError(model, x, y, 1); first > 0.02 || second > 2 {
		t.Errorf("the errors are %.4f and %.2f, with noise of 0.01 and 1", first, second)
	}
	if loss := training.ValidationLoss; loss < 0.25 || loss > 2 || training.Importance[2] > 0.01 {
		t.Errorf("got %+v, want a loss a little over 0.5, and nothing for the last column", training)
	}
}

func TestTrainFindsAFinePattern(t *testing.T) {
	skipWhereTrainingIsSlow(t)
	checkerboard := func(seed uint64) (x *mat.Dense, labels []int) {
		x, rnd := mat.NewDense(3000, 3, nil), testkit.Rand(seed)
		for i := range 3000 {
			x.SetRow(i, []float64{6 * rnd.Float64(), 6 * rnd.Float64(), rnd.Float64()})
			labels = append(labels, (int(x.At(i, 0))+int(x.At(i, 1)))%2)
		}
		return x, labels
	}
	x, labels := checkerboard(1)
	model, _ := trainedClassifier(x, labels, learn.TrainOptions{NumFrequencies: 64, Effort: 0.4})
	x, labels = checkerboard(2)
	if mistakes, _ := mistakesAndLogLoss(model, x, labels); mistakes > 0.06 {
		t.Errorf("%.1f%% of the rows are wrong", 100*mistakes)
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
	model, training := trainedRegressor(x, y, learn.TrainOptions{Categorical: []int{2}, NumFrequencies: 64, Effort: 0.5})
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
		x, y, opts := testkit.Normal(1, n, 20), testkit.Normal(2, n, 1), learn.TrainOptions{NumFrequencies: 24, Effort: 0.3}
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
	t.Parallel()
	skipWhereTrainingIsSlow(t)
	x, y := testkit.Normal(1, 2000, 50), testkit.Normal(2, 2000, 1)
	y.Apply(func(i, _ int, noise float64) float64 {
		return math.Sin(2*x.At(i, 7)) + 0.7*x.At(i, 19)*x.At(i, 42) + 0.3*noise
	}, y)
	// The candidates of a narrow, hurried fit leave up to a tenth to the other columns, and the model under half of that.
	_, training := trainedRegressor(x, y, learn.TrainOptions{NumFrequencies: 64, Effort: 0.5})
	testkit.Near(t, "the three in a hurried fit", training.Importance[7]+training.Importance[19]+training.Importance[42], 1, 0.06)

	_, training = trainedRegressor(x, y, learn.TrainOptions{NumFrequencies: 128})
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
		opts := learn.TrainOptions{NumFrequencies: 16, Effort: 0.3}
		for i := range n { // each x has two targets, 4 apart, that weigh 1 and 3
			x.Set(i, 0, float64(i/2)/float64(n))
			y.Set(i, 0, 10*x.At(i, 0)+float64(4*(i%2)))
			opts.Weights = append(opts.Weights, 1e-9*float64(1+2*(i%2)))
		}
		model, _ := trainedRegressor(x, y, opts)
		testkit.Near(t, fmt.Sprint(n, " rows"), testkit.Must(model.PredictRow(nil, []float64{0.25}))[0], 2.5+3, 0.4)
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
