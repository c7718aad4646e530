package learn_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/testkit"
)

// ordinaryRows has targets of 10 + x[0], with noise of deviation 0.5. Column 3 is 0.
func ordinaryRows(seed uint64, n int) (x, y *mat.Dense) {
	x, y = testkit.Normal(seed, n, 4), testkit.Normal(seed+100, n, 1)
	x.SetCol(3, make([]float64, n))
	y.Apply(func(i, _ int, noise float64) float64 { return 10 + x.At(i, 0) + 0.5*noise }, y)
	return x, y
}

func TestTrainClipsOnlyLoneOutliers(t *testing.T) {
	t.Parallel()
	const n, large = 3000, 800
	flag := func(x, y *mat.Dense, count int, value float64) {
		for i := range count {
			x.Set(i, 3, 1)
			y.Set(i, 0, value+y.At(i, 0)-10)
		}
	}
	ordinary, flagged := []float64{0, 0, 0, 0}, []float64{0, 0, 0, 1}
	for i, c := range []struct {
		name    string
		change  func(x, y *mat.Dense)
		clipped int
		at      []float64
		want    float64 // to within a fifth
	}{
		{"flagged", func(x, y *mat.Dense) { flag(x, y, 24, large) }, 0, flagged, large},
		{"three flagged, and negative", func(x, y *mat.Dense) { flag(x, y, 3, -large) }, 0, flagged, -large},
		{"flagged, with mistakes", func(x, y *mat.Dense) {
			flag(x, y, 24, large)
			y.Set(5, 0, 1e9) // among the flagged rows
			y.Set(100, 0, 1e6)
			y.Set(200, 0, -1e6)
		}, 3, flagged, large},
		{"past a threshold", func(x, y *mat.Dense) {
			for i := range n {
				if x.At(i, 1) > 2.5 {
					y.Set(i, 0, large)
				}
			}
		}, 0, []float64{0, 2.9, 0, 0}, large},
	} {
		t.Run(c.name, func(t *testing.T) {
			seed := []uint64{gridsSeed, smoothSeed}[i%2]
			oneSeed(t, seed, func(t *testing.T, seed uint64) {
				x, y := ordinaryRows(seed, n)
				c.change(x, y)
				model, training := trainedRegressor(x, y, narrow(seed))
				testkit.Near(t, "the prediction", testkit.Must(model.PredictRow(nil, c.at))[0], c.want, math.Abs(c.want)/5)
				testkit.Near(t, "an ordinary one", testkit.Must(model.PredictRow(nil, ordinary))[0], 10, 2)
				if training.Clipped != c.clipped {
					t.Errorf("%d rows are clipped, want %d", training.Clipped, c.clipped)
				}
			})
		})
	}
}

func TestTrainLearnsFromAFewRowsAmongMany(t *testing.T) {
	testkit.SkipUnlessLong(t)
	t.Parallel()
	oneSeed(t, smoothSeed, func(t *testing.T, seed uint64) {
		const n = 700000
		x := mat.NewDense(n, 1, nil)
		for k, i := range testkit.Rand(seed).Perm(n)[:12] {
			x.Set(i, 0, float64(1+k))
		}
		opts := narrow(seed)
		opts.Effort = 0.1
		opts.Smooth = true // grids would make steps between so few values
		model, _ := trainedRegressor(x, x, opts)
		for _, v := range []float64{0, 3, 6.5, 11} {
			testkit.Near(t, "the prediction", testkit.Must(model.PredictRow(nil, []float64{v}))[0], v, 0.01+v/5)
		}
	})
}
