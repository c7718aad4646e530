package learn_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
)

// numeric returns a table's training and test inputs with categories one-hot, and with
// missing numbers replaced by their median on the training rows.
func numeric(table kit.Table) (train, test *mat.Dense) {
	var recoders []func(row []float64) float64
	for j := range table.Train.X.RawMatrix().Cols {
		seen := slices.Sorted(slices.Values(slices.DeleteFunc(mat.Col(nil, j, table.Train.X), math.IsNaN)))
		if slices.Contains(table.Categorical, j) {
			for _, code := range slices.Compact(seen) {
				recoders = append(recoders, func(row []float64) float64 {
					if row[j] == code {
						return 1
					}
					return 0
				})
			}
		} else if len(seen) > 0 {
			recoders = append(recoders, func(row []float64) float64 {
				if math.IsNaN(row[j]) {
					return seen[len(seen)/2]
				}
				return row[j]
			})
		}
	}
	recode := func(raw *mat.Dense) *mat.Dense {
		x := mat.NewDense(raw.RawMatrix().Rows, len(recoders), nil)
		x.Apply(func(i, j int, _ float64) float64 { return recoders[j](raw.RawRowView(i)) }, x)
		return x
	}
	return recode(table.Train.X), recode(table.Test.X)
}

// TestAutoOnTwelveTables holds the automatic fits to their errors on the classic tables.
func TestAutoOnTwelveTables(t *testing.T) {
	kit.SkipUnlessLong(t)
	released := map[string]float64{ // the test errors in % of commit 0a434d3
		"pol": 13.23, "elevators": 30.29, "bank32nh": 66.74, "cpu": 10.29, "hypothyroid": 4.95, "spambase": 7.60,
		"splice": 3.45, "creditg": 30.67, "pendigits": 0.32, "adult": 14.88, "digits": 1.84, "covtype": 20.27,
	}
	var ratios []float64
	for _, name := range kit.TableNames {
		table := kit.ReadTable(t, name)
		x, testX := numeric(table)
		var testError float64
		var tuning learn.Tuning
		if table.Train.Labels == nil {
			var model *learn.Regressor
			model, tuning = autoRegressor(t, x, table.Train.Y, learn.AutoOptions{})
			testError = firstTargetError(model, testX, table.Test.Y) / stat.PopStdDev(mat.Col(nil, 0, table.Test.Y), nil)
		} else {
			model, chosen, err := learn.AutoClassifier(t.Context(), x, table.Train.Labels, learn.AutoOptions{})
			testError, tuning = errorRate(kit.Must(model, err), testX, table.Test.Labels), chosen
		}
		t.Logf("%-12s D = %4d, test error %5.2f%%", name, tuning.Config.NumFrequencies, 100*testError)
		ratios = append(ratios, 100*testError/released[name])
	}
	atMost(t, "the geometric mean of the errors over the released ones", stat.GeometricMean(ratios, nil), 1)
	atMost(t, "the worst of those ratios", floats.Max(ratios), 1.3)
}
