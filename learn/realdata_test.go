package learn_test

import (
	"math"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
)

func labelsOf(y *mat.Dense) (labels []int) {
	for _, v := range y.RawMatrix().Data {
		labels = append(labels, int(v))
	}
	return labels
}

// standardised is scikit-learn's StandardScaler on the first columns of x, then its RBF kernel.
func standardised(x *mat.Dense, columns int, gamma float64) rff.Kernel {
	scales := make([]float64, x.RawMatrix().Cols)
	for j := range scales {
		scales[j] = 1
		if j < columns {
			scales[j] = stat.PopStdDev(mat.Col(nil, j, x), nil)
		}
	}
	return rff.ARD{Kernel: rff.GaussianFromGamma(gamma), LengthScales: scales}
}

// TestRealData prints the test errors to compare with those of benchmarks/accuracy.py.
func TestRealData(t *testing.T) {
	for _, c := range []struct {
		data, method       string
		columns            int
		gammaPower, scaled int
		alpha, limit       float64 // the limit is a mean test error in %
	}{
		{"adult", "ridge", 500, -7, 0, 0.1, 15.05}, {"cpu", "ridge", 300, -20, 21, 1e-12, 3.6}, {"digits", "ridge", 500, -12, 0, 0.01, 2.7},
		{"adult", "logistic", 500, -5, 0, 0.1, 15.1}, {"digits", "logistic", 500, -12, 0, 0.01, 3.4},
		{data: "adult", method: "auto", columns: 500, limit: 15.2}, {data: "cpu", method: "auto", columns: 300, limit: 3.1},
		{data: "digits", method: "auto", columns: 500, limit: 3.1},
	} {
		t.Run(c.method+"/"+c.data, func(t *testing.T) {
			ctx := t.Context()
			x, y := kit.Data(t, c.data+"-train")
			testX, testY := kit.Data(t, c.data+"-test")
			errors, start := make([]float64, 5), time.Now()
			if c.method == "auto" {
				errors = errors[:3]
			}
			for seed := range errors {
				auto := learn.AutoOptions{NumFrequencies: c.columns / 2, Seed: uint64(seed)}
				m := kit.Must(rff.New(rff.Config{
					Kernel:   standardised(x, c.scaled, math.Ldexp(1, c.gammaPower)),
					InputDim: x.RawMatrix().Cols, NumFrequencies: c.columns, Embedding: rff.Cos, Seed: uint64(seed),
				}))
				var r *learn.Regressor
				var model *learn.Classifier
				var err error
				switch {
				case c.data == "cpu" && c.method == "auto":
					r, _, err = learn.AutoRegressor(ctx, x, y, auto)
				case c.data == "cpu":
					r, err = learn.FitRidge(ctx, m, x, y, fixed(c.alpha))
				case c.method == "auto":
					model, _, err = learn.AutoClassifier(ctx, x, labelsOf(y), auto)
				case c.method == "logistic":
					model, err = learn.FitLogistic(ctx, m, x, labelsOf(y), fixed(c.alpha))
				default:
					model, err = learn.FitRidgeClassifier(ctx, m, x, labelsOf(y), fixed(c.alpha))
				}
				switch {
				case err != nil:
					t.Fatal(err)
				case r != nil:
					errors[seed] = 100 * relativeError(r, testX, testY)
				default:
					errors[seed] = 100 * errorRate(model, testX, labelsOf(testY))
				}
			}
			mean, deviation := stat.MeanStdDev(errors, nil)
			t.Logf("test error %.2f ± %.2f%%, %.2f s a fit", mean, deviation, time.Since(start).Seconds()/float64(len(errors)))
			if !(mean <= c.limit) {
				t.Errorf("want at most %g%%", c.limit)
			}
		})
	}
}
