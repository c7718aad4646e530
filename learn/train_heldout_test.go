package learn_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
)

// trainingSeeds is how many seeds a statistical test of the trainer has under RFF_LONG.
const trainingSeeds = 8

// eachSeed runs a statistical test at two seeds, of which narrow gives one grids, or at all with RFF_LONG.
func eachSeed(t *testing.T, test func(t *testing.T, seed uint64)) {
	skipWhereTrainingIsSlow(t)
	testkit.Sweep(t, "seed", testkit.Seeds(trainingSeeds), 2, test)
}

// oneSeed is eachSeed for a costly test, which without RFF_LONG runs only at the given seed.
func oneSeed(t *testing.T, seed uint64, test func(t *testing.T, seed uint64)) {
	skipWhereTrainingIsSlow(t)
	seeds := testkit.Seeds(trainingSeeds)
	seeds[0], seeds[seed] = seeds[seed], seeds[0]
	testkit.Sweep(t, "seed", seeds, 1, test)
}

// These are the first seeds at which narrow gives each kind of fit.
const (
	smoothSeed = 0
	gridsSeed  = 1
)

// narrow is options for a quick fit of a simple pattern. Odd seeds have grids.
func narrow(seed uint64) learn.TrainOptions {
	return learn.TrainOptions{NumFrequencies: 64, Effort: 0.5, Seed: seed, Smooth: seed%2 == 0}
}

func TestTrainingPredictionsHaveTheValidationLoss(t *testing.T) {
	for _, n := range trainingSizes {
		x, first := messyTable(1, n)
		y := mat.NewDense(n, 2, nil)
		opts := briefly()
		for i := range n {
			y.SetRow(i, []float64{first.At(i, 0), 1e6 + 50*x.At(i, 3)})
			opts.Weights = append(opts.Weights, float64(i%4))
		}
		check := func(training learn.Training, width int, loss func(row int, predicted []float64) float64) {
			t.Helper()
			if rows, cols := training.Predictions.Dims(); rows != len(training.HeldOut) || cols != width || !slices.IsSorted(training.HeldOut) {
				t.Fatalf("%d rows: Predictions is %d x %d, for rows %v", n, rows, cols, training.HeldOut)
			}
			var losses, weights []float64
			for i, row := range training.HeldOut {
				losses = append(losses, loss(row, training.Predictions.RawRowView(i)))
				weights = append(weights, opts.Weights[row])
			}
			testkit.Near(t, "the loss", stat.Mean(losses, weights), training.ValidationLoss, 1e-12*training.ValidationLoss)
			if slices.Contains(weights, 0) || training.Clipped > 0 {
				t.Errorf("%d rows: one of weight 0 is held out, or %d are clipped", n, training.Clipped)
			}
		}
		_, training := trainedRegressor(x, y, opts)
		check(training, 2, func(row int, predicted []float64) float64 {
			return math.Pow(floats.Distance(predicted, y.RawRowView(row), 2), 2) / 2
		})
		for _, cuts := range [][]float64{{0}, {0, 1}} {
			labels := labelsAbove(first, cuts...)
			model, training := trainedClassifier(x, labels, opts)
			check(training, len(cuts)+1, func(row int, predicted []float64) float64 {
				testkit.Near(t, "the sum", floats.Sum(predicted), 1, 1e-14)
				return -math.Log(predicted[slices.Index(model.Classes(), labels[row])])
			})
		}
	}
}

func TestTrainHoldsGroupsOutWhole(t *testing.T) {
	const n, size = 9000, 3
	x, y := messyTable(1, n)
	labels, opts := labelsAbove(y, 0), briefly()
	for i := range n {
		opts.Groups = append(opts.Groups, -(i % (n / size)))
	}
	labels[5], labels[5+n/size] = 77, 77 // a class in one group
	labels[6], labels[7] = 88, 88        // and one in two
	_, training := trainedClassifier(x, labels, opts)
	held := map[int]int{}
	for _, row := range training.HeldOut {
		held[-opts.Groups[row]]++
	}
	for group, rows := range held {
		if rows != size {
			t.Errorf("%d rows of group %d are held out", rows, group)
		}
	}
	if len(held) == n/size || held[5] > 0 || held[6]+held[7] == 0 {
		t.Errorf("%d groups are held out, and of the rare ones %d, %d and %d rows", len(held), held[5], held[6], held[7])
	}
}

// Rows of weight 0 are dropped before the split, and the rest must keep their own groups.
func TestTrainHoldsGroupsOutWholeAmongRowsWithoutWeight(t *testing.T) {
	const groups, size = 3000, 4 // the first row of each has no weight
	x, y := messyTable(1, groups*size)
	opts := briefly()
	for i := range groups * size {
		opts.Groups = append(opts.Groups, i/size)
		opts.Weights = append(opts.Weights, float64(min(i%size, 1)))
	}
	_, training := trainedRegressor(x, y, opts)
	held := map[int]int{}
	for _, row := range training.HeldOut {
		held[opts.Groups[row]]++
	}
	if len(held) == 0 || len(held) == groups {
		t.Fatalf("%d of %d groups are held out", len(held), groups)
	}
	for group, rows := range held {
		if rows != size-1 {
			t.Fatalf("%d rows of group %d are held out, want %d", rows, group, size-1)
		}
	}
}

func TestTrainGroupErrors(t *testing.T) {
	classify := func(groups []int, weights []float64) error {
		_, _, err := learn.TrainClassifier(t.Context(), testkit.Normal(1, 4, 2), []int{0, 1, 0, 1}, learn.TrainOptions{Groups: groups, Weights: weights})
		return err
	}
	testkit.Is(t, classify([]int{1, 2, 3}, nil), rff.ErrParameter, "3 Groups for 4 rows")
	testkit.Is(t, classify([]int{7, 7, 7, 7}, nil), rff.ErrParameter, "Groups", "two")
	testkit.Is(t, classify([]int{7, 7, 7, 8}, []float64{1, 1, 1, 0}), rff.ErrParameter, "Groups", "two")
	testkit.Is(t, classify([]int{7, 8, 7, 8}, nil), rff.ErrParameter, "Groups", "class")
}

// The columns and the label are fixed for each customer, so a fit can memorise them.
func TestTrainWithGroupsIsForNewGroups(t *testing.T) {
	t.Parallel()
	customers := func(seed uint64, count, visits int) (x *mat.Dense, labels, groups []int) {
		x, rnd := testkit.Normal(seed, count*visits, 10), testkit.Rand(seed+100)
		for c := range count {
			own, label := x.RawRowView(c * visits)[:8], 0
			if rnd.Float64() < 1/(1+math.Exp(1-1.2*own[0]-0.6*own[1])) {
				label = 1
			}
			for v := range visits {
				copy(x.RawRowView(c*visits+v), own)
				labels, groups = append(labels, label), append(groups, c)
			}
		}
		return x, labels, groups
	}
	testX, testLabels, _ := customers(99, 10000, 1) // the least loss is 0.48, and a constant's 0.63
	oneSeed(t, smoothSeed, func(t *testing.T, seed uint64) {
		x, labels, groups := customers(seed, 1000, 12)
		opts := narrow(seed)
		opts.Groups = groups
		model, training := trainedClassifier(x, labels, opts)
		_, loss := mistakesAndLogLoss(model, testX, testLabels)
		if loss > 0.53 {
			t.Errorf("the log loss on new customers is %.3f", loss)
		}
		// A customer's loss has a deviation of 0.5, so the mean of 1000 has 0.016.
		testkit.Near(t, "ValidationLoss", training.ValidationLoss, loss, 4*0.016)
	})
}

func TestTrainKeepsTheRateOfAVeryRareClass(t *testing.T) {
	testkit.SkipUnlessLong(t)
	t.Parallel()
	const n, positives = 60000, 12
	rate := float64(positives) / n
	entropy := stat.Entropy([]float64{rate, 1 - rate})
	eachSeed(t, func(t *testing.T, seed uint64) {
		labels := make([]int, n)
		for _, i := range testkit.Rand(seed).Perm(n)[:positives] {
			labels[i] = 1
		}
		opts := narrow(seed)
		opts.Effort = 0.1
		model, training := trainedClassifier(testkit.Normal(seed, n, 4), labels, opts)
		p := testkit.Must(model.Probabilities(nil, testkit.Normal(99, 20000, 4)))
		testkit.Near(t, "the mean probability", stat.Mean(mat.Col(nil, 1, p), nil), rate, rate/math.Sqrt(positives))
		testkit.Near(t, "ValidationLoss", training.ValidationLoss, entropy, 0.1*entropy)
	})
}

// Whether a run finds so many cycles is partly luck.
func TestTrainedModelIsNoWorseThanReported(t *testing.T) {
	cycles := func(seed uint64, n int) (x, y *mat.Dense) {
		x, y, rnd := mat.NewDense(n, 1, nil), mat.NewDense(n, 1, nil), testkit.Rand(seed)
		for i := range n {
			x.Set(i, 0, rnd.Float64())
			y.Set(i, 0, math.Sin(2*math.Pi*20*x.At(i, 0))+0.1*rnd.NormFloat64())
		}
		return x, y
	}
	testX, testY := cycles(99, 5000)
	oneSeed(t, 0, func(t *testing.T, seed uint64) {
		x, y := cycles(seed, 5000)
		model, training := trainedRegressor(x, y, learn.TrainOptions{Seed: seed})
		loss := math.Pow(targetError(model, testX, testY, 0), 2)
		if loss > 1.3*training.ValidationLoss {
			t.Errorf("the error is %.4f, and ValidationLoss %.4f", loss, training.ValidationLoss)
		}
	})
}

func TestImportanceIgnoresWhatIsOnlyMemorised(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		const n = 400
		x, labels, rnd := mat.NewDense(n, 2, nil), make([]int, n), testkit.Rand(seed)
		for i := range n {
			x.SetRow(i, []float64{float64(i % 2), float64(i)})
			if rnd.Float64() < 0.2+0.6*x.At(i, 0) {
				labels[i] = 1
			}
		}
		opts := narrow(seed)
		opts.Categorical = []int{1}
		_, training := trainedClassifier(x, labels, opts)
		if training.Importance[1] > 0.01 {
			t.Errorf("a category that is new in every row has %.3f", training.Importance[1])
		}
	})
}

func TestImportanceFindsARareFlag(t *testing.T) {
	t.Parallel()
	oneSeed(t, gridsSeed, func(t *testing.T, seed uint64) {
		const n = 20000
		x, y := testkit.Normal(seed, n, 4), mat.NewDense(n, 1, nil)
		x.SetCol(2, make([]float64, n))
		for _, i := range testkit.Rand(seed).Perm(n)[:20] {
			x.Set(i, 2, 1)
			y.Set(i, 0, 100)
		}
		opts := narrow(seed)
		opts.Effort = 0.1
		_, training := trainedRegressor(x, y, opts)
		if training.Importance[2] < 0.9 {
			t.Errorf("the importances are %.3f", training.Importance)
		}
	})
}

// The exact fit of a small table is solved on fewer frequencies than ridge regression could refuse.
func TestTrainTakesManyFrequenciesOnFewRows(t *testing.T) {
	skipWhereTrainingIsSlow(t)
	const n, frequencies = 40, 17000
	x, y := testkit.Normal(1, n, 1), mat.NewDense(n, 1, nil)
	y.Apply(func(i, _ int, _ float64) float64 { return math.Sin(x.At(i, 0)) }, y)
	model, _ := trainedRegressor(x, y, learn.TrainOptions{NumFrequencies: frequencies, Effort: 1e-3})
	testkit.Near(t, "the prediction", testkit.Must(model.PredictRow(nil, []float64{0.5}))[0], math.Sin(0.5), 0.02)
	if got := model.Transformer().OutputDim(); got != 2*frequencies {
		t.Errorf("the map has %d features", got)
	}
}

// BenchmarkTrainSmallTable sets a table that also gets an exact fit beside one a row longer.
func BenchmarkTrainSmallTable(b *testing.B) {
	for _, n := range []int{299, 300} {
		x, y := testkit.Normal(1, n, 5), testkit.Normal(2, n, 1)
		y.Apply(func(i, _ int, noise float64) float64 {
			return math.Sin(x.At(i, 0)) + x.At(i, 1)*x.At(i, 2) + 0.05*noise
		}, y)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				trainedRegressor(x, y, learn.TrainOptions{Workers: 1})
			}
		})
	}
}
