package learn_test

import (
	"fmt"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/pipeline"
)

// lightGBM is what LightGBM 4.7 gives: the test error in % with its defaults, and the log
// loss with early stopping. The job "tables" in benchmarks measures both afresh.
var lightGBM = map[string]struct{ testError, logLoss float64 }{
	"pol": {11.12, 0}, "elevators": {34.71, 0}, "bank32nh": {67.15, 0}, "cpu": {10.50, 0},
	"hypothyroid": {0.44, 0.0744}, "spambase": {5.00, 0.1500}, "splice": {2.93, 0.1172}, "creditg": {22.67, 0.5410},
	"pendigits": {0.55, 0.0203}, "adult": {14.78, 0.3225}, "digits": {3.56, 0.1435}, "covtype": {14.97, 0.2530},
}

// tableResult returns the test error in %, and for labels the log loss.
func tableResult(table testkit.Table, seed uint64) (testError, logLoss float64) {
	opts, test := learn.TrainOptions{Categorical: table.Categorical, Seed: seed, Workers: 1}, table.Test
	if test.Labels == nil {
		model, _ := trainedRegressor(table.Train.X, table.Train.Y, opts)
		return 100 * targetError(model, test.X, test.Y, 0) / stat.PopStdDev(test.Y.RawMatrix().Data, nil), 0
	}
	model, _ := trainedClassifier(table.Train.X, table.Train.Labels, opts)
	mistakes, logLoss := mistakesAndLogLoss(model, test.X, test.Labels)
	return 100 * mistakes, logLoss
}

// TestTrainOnRealTables prints the table of docs/tables.md, and holds it to its claims.
func TestTrainOnRealTables(t *testing.T) {
	testkit.SkipUnlessLong(t)
	const seeds = 3
	var errorRatios, lossRatios []float64
	for _, name := range testkit.TableNames {
		table, peer := testkit.ReadTable(t, name), lightGBM[name]
		var testError, logLoss float64
		for seed := range uint64(seeds) {
			e, l := tableResult(table, seed)
			testError, logLoss = testError+e/seeds, logLoss+l/seeds
		}
		errorRatios = append(errorRatios, testError/peer.testError)
		losses := "| | |"
		if peer.logLoss > 0 {
			lossRatios = append(lossRatios, logLoss/peer.logLoss)
			losses = fmt.Sprintf("%.4f | %.4f | %.2f |", peer.logLoss, logLoss, logLoss/peer.logLoss)
		}
		t.Logf("| %s | %.2f | %.2f | %.2f | %s", name, peer.testError, testError, testError/peer.testError, losses)
		most, special := map[string]float64{"hypothyroid": 1, "covtype": 10}[name]
		if !special {
			most = 1.2 * peer.testError
		}
		if testError > most {
			t.Errorf("%s: the error is over %.2f%%", name, most)
		}
	}
	errorRatio, lossRatio := stat.GeometricMean(errorRatios, nil), stat.GeometricMean(lossRatios, nil)
	t.Logf("| geometric mean | | | %.2f | | | %.2f |", errorRatio, lossRatio)
	if errorRatio > 0.9 || lossRatio > 1.05 {
		t.Error("the geometric means are over 0.90 and 1.05")
	}
}

// BenchmarkTrainedRow sets PredictRow on a raw row beside the model's FeatureMap on an encoded one.
func BenchmarkTrainedRow(b *testing.B) {
	table := testkit.ReadTable(b, "hypothyroid")
	model, _ := trainedClassifier(table.Train.X, table.Train.Labels, learn.TrainOptions{Categorical: table.Categorical, Effort: 0.1, Smooth: true})
	parts, raw := model.Transformer().(*pipeline.Map).Parts(), table.Test.X
	encoded, features := testkit.Must(parts[0].Transform(nil, raw)), parts[1].(*rff.FeatureMap)
	rows, z := len(table.Test.Labels), make([]float64, features.OutputDim())
	b.Run("PredictRow", func(b *testing.B) {
		b.ReportAllocs()
		for i := range b.N {
			testkit.Must(model.PredictRow(raw.RawRowView(i % rows)))
		}
	})
	b.Run("FeatureMap", func(b *testing.B) {
		for i := range b.N {
			testkit.Must(features.TransformRow(z, encoded.RawRowView(i%rows)))
		}
	})
}

// BenchmarkTrainRows fits covtype, and ten tables much like it. B/op is all that a fit allocates,
// and so bounds its memory.
func BenchmarkTrainRows(b *testing.B) {
	train := testkit.ReadTable(b, "covtype").Train
	n, d := train.X.Dims()
	for _, copies := range []int{1, 10} {
		b.Run(fmt.Sprint(copies*n), func(b *testing.B) {
			x, labels := mat.NewDense(copies*n, d, slices.Repeat(train.X.RawMatrix().Data, copies)), slices.Repeat(train.Labels, copies)
			for i := n; i < copies*n; i++ { // equal rows would be fitted as one
				x.Set(i, 0, x.At(i, 0)+float64(i/n))
			}
			b.ReportAllocs()
			for b.Loop() {
				trainedClassifier(x, labels, learn.TrainOptions{})
			}
		})
	}
}
