package learn_test

import (
	"fmt"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
)

// catBoost is the test loss of CatBoost 1.2.7 with its defaults. The benchmarks measure it afresh.
var catBoost = map[string]float64{
	"diamonds": 0.1314, "ames": 0.3184, "hotel": 0.2047, "flights": 0.3736, "wages": 0.8545, "concrete": 0.2289,
	"churn": 0.1528, "credit": 0.4333, "hpc": 0.4606, "taxi": 0.2761, "caravan": 0.2167, "leaf": 0.1344,
}

// meanTestLoss returns the RMS error over the targets' deviation, or the log loss, in the mean of three seeds.
func meanTestLoss(table testkit.Table, grids bool) float64 {
	var losses []float64
	for seed := range uint64(3) {
		opts := learn.TrainOptions{Categorical: table.Categorical, Smooth: !grids, Seed: seed}
		if table.Test.Labels == nil {
			model, _ := trainedRegressor(table.Train.X, table.Train.Y, opts)
			losses = append(losses, shareLeft(model, table.Test.X, table.Test.Y))
			continue
		}
		model, _ := trainedClassifier(table.Train.X, table.Train.Labels, opts)
		_, loss := mistakesAndLogLoss(model, table.Test.X, table.Test.Labels)
		losses = append(losses, loss)
	}
	return stat.Mean(losses, nil)
}

func TestGridsOnEverydayTables(t *testing.T) {
	testkit.SkipUnlessLong(t)
	var ratios []float64
	for _, name := range testkit.EverydayNames {
		ratio := meanTestLoss(testkit.ReadTable(t, name), true) / catBoost[name]
		ratios = append(ratios, ratio)
		t.Logf("%s: %.3f of CatBoost's loss", name, ratio)
	}
	regressions, butLeaf := stat.GeometricMean(ratios[:6], nil), stat.GeometricMean(ratios[:11], nil)
	t.Logf("geometric means: %.3f for the regressions, and %.3f for all but leaf", regressions, butLeaf)
	if regressions > 1 || butLeaf > 0.985 || slices.Max(ratios) > 1.05 {
		t.Error("the means are over 1 and 0.985, or a table is over 1.05")
	}
}

func TestGridsDoNoHarmOnSmoothTables(t *testing.T) {
	testkit.SkipUnlessLong(t)
	var ratios []float64
	for _, name := range testkit.TableNames {
		table := testkit.ReadTable(t, name)
		ratio := meanTestLoss(table, true) / meanTestLoss(table, false)
		ratios = append(ratios, ratio)
		t.Logf("%s: %.3f of the loss with Smooth", name, ratio)
	}
	mean := stat.GeometricMean(ratios, nil)
	if mean > 1 || slices.Max(ratios) > 1.05 {
		t.Errorf("the geometric mean is %.3f, or a table is over 1.05", mean)
	}
}

// BenchmarkBinnedRow sets PredictRow with grids beside that without, on narrow tables, where the frequencies are quickest.
func BenchmarkBinnedRow(b *testing.B) {
	for _, name := range []string{"concrete", "wages", "diamonds"} {
		table := testkit.ReadTable(b, name)
		rows, _ := table.Test.X.Dims()
		for _, grids := range []bool{false, true} {
			opts := learn.TrainOptions{Categorical: table.Categorical, Smooth: !grids, Effort: 0.1}
			model, _ := trainedRegressor(table.Train.X, table.Train.Y, opts)
			b.Run(fmt.Sprintf("%s/grids=%t", name, grids), func(b *testing.B) {
				b.ReportAllocs()
				y := make([]float64, 1)
				for i := range b.N {
					testkit.Must(model.PredictRow(y, table.Test.X.RawRowView(i%rows)))
				}
			})
		}
	}
}
