package binning_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/binning"
	"github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/pipeline"
)

// With every row in cells of its own the kernel is the identity, for which ridge has a closed form.
func TestModelOnCellsThatNoRowsShare(t *testing.T) {
	if testing.Short() {
		t.Skip("60,000 features")
	}
	const n, grids, alpha = 3000, 20, 0.5
	x, y := testkit.Normal(1, n, 2), testkit.Normal(2, n, 1)
	mean, cells := mat.Sum(y)/n, fit(x, grids, 1, 1e-9)
	swap := testkit.Must(pipeline.Linear(testkit.Dense([]float64{0, 1}, []float64{1, 0}), nil))
	nothing := testkit.Must(pipeline.Linear(mat.NewDense(1, 2, nil), nil))
	for _, m := range []rff.Transformer{
		cells, testkit.Must(pipeline.Chain(swap, swap, cells)), testkit.Must(pipeline.Concat([]rff.Transformer{nothing, cells}, nil)),
	} {
		var model *learn.Regressor
		var fitted *mat.Dense
		bytes := testkit.Allocated(func() {
			model = testkit.Must(learn.FitRidge(t.Context(), m, x, y, learn.Options{Alphas: []float64{alpha}}))
			fitted = testkit.Must(model.Predict(nil, x))
		})
		if bytes > 500*n*grids { // the dense features are 24,000 bytes a nonzero
			t.Errorf("%v: %d bytes for %d nonzeros", m, bytes, n*grids)
		}
		var want mat.Dense
		want.Apply(func(_, _ int, v float64) float64 { return mean + (v-mean)/(1+alpha) }, y)
		testkit.Close(t, "the fitted values", fitted, &want, 1e-6)
		testkit.Near(t, "a new row", testkit.Must(model.PredictRow(nil, []float64{0.5, 0.5}))[0], mean, 1e-6)
	}
}

func TestPredictRowAllocatesNothing(t *testing.T) {
	testkit.SkipUnderRace(t)
	x, labels := testkit.Normal(1, 60, 2), make([]int, 60)
	for i := range labels {
		labels[i] = int(math.Abs(x.At(i, 0)))
	}
	model := testkit.Must(learn.FitRidgeClassifier(t.Context(), fit(x, 10, 1, 1), x, labels, learn.Options{Alphas: []float64{1}}))
	if allocs := testing.AllocsPerRun(20, func() {
		row := [2]float64{1, 2}
		if _, err := model.PredictRow(row[:]); err != nil {
			t.Fatal(err)
		}
	}); allocs != 0 {
		t.Errorf("PredictRow allocates %v times", allocs)
	}
}

func TestRealDataCovtype(t *testing.T) {
	testkit.SkipUnlessLong(t)
	train, test, trainLabels, testLabels := covtype(t)
	for seed := range uint64(3) {
		m := testkit.Must(binning.Fit(t.Context(), binning.Config{LengthScales: []float64{1.4}, NumGrids: 100, Seed: seed}, train))
		model := testkit.Must(learn.FitRidgeClassifier(t.Context(), m, train, trainLabels, learn.Options{Alphas: []float64{0.1}}))
		wrong := 0.0
		for i, label := range testkit.Must(model.Predict(nil, test)) {
			if label != testLabels[i] {
				wrong += 100 / float64(len(testLabels))
			}
		}
		t.Logf("seed %d: %d cells, test error %.2f%%", seed, m.OutputDim(), wrong)
		if wrong > 10 {
			t.Error("want at most 10%")
		}
	}
}
