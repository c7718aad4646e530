package learn_test

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
)

// rareClass returns n rows, of which so many are positive: at random, or in a cluster of their own.
func rareClass(seed uint64, n, cols, positives int, clustered bool) (x *mat.Dense, labels []int) {
	x, labels = kit.Normal(seed, n, cols), make([]int, n)
	for _, i := range kit.Rand(seed).Perm(n)[:positives] {
		labels[i] = 1
		if clustered {
			x.Set(i, 0, 3+x.At(i, 0)/5)
			x.Set(i, 1, 3+x.At(i, 1)/5)
		}
	}
	return x, labels
}

// coded returns labels of 0 and 1 as a column of -1 and 1.
func coded(labels []int) *mat.Dense {
	y := mat.NewDense(len(labels), 1, nil)
	for i, label := range labels {
		y.Set(i, 0, float64(2*label-1))
	}
	return y
}

// unexplained is the mean squared error over the variance of y.
func unexplained(predicted, y *mat.Dense) float64 {
	var residuals mat.Dense
	residuals.Sub(predicted, y)
	values := mat.Col(nil, 0, y)
	return math.Pow(mat.Norm(&residuals, 2), 2) / float64(len(values)) / stat.PopVariance(values, nil)
}

// searchSeeds runs a test at the first seed, or at all with RFF_LONG.
func searchSeeds(t *testing.T, seeds []uint64, test func(t *testing.T, seed uint64)) {
	if testing.Short() {
		t.Skip("searches on thousands of rows")
	}
	kit.Sweep(t, "seed", seeds, 1, test)
}

// excessLogLoss is that of a search on rareClass, on new rows, over the best constant's.
func excessLogLoss(t *testing.T, seed uint64, n, positives int, clustered bool) float64 {
	x, labels := rareClass(seed, n, 4, positives, clustered)
	model := kit.Must(learn.FitLogistic(t.Context(), newMap(4, 16, seed), x, labels, learn.Options{}))
	x, labels = rareClass(seed+100, 10*n, 4, 10*positives, clustered)
	p := kit.Must(model.Probabilities(nil, x))
	var loss float64
	for i, label := range labels {
		loss -= math.Log(p.At(i, label)) / float64(len(labels))
	}
	rate := float64(positives) / float64(n)
	return loss / stat.Entropy([]float64{rate, 1 - rate})
}

// Seed 1 comes first, since there the loss falls so far that a fit must renew its Hessian.
func TestLogisticSearchWithARareClass(t *testing.T) {
	t.Parallel()
	searchSeeds(t, []uint64{1, 0, 2, 3, 4, 5}, func(t *testing.T, seed uint64) {
		for _, c := range []struct{ n, positives int }{{2000, 2}, {2500, 3}} {
			atMost(t, fmt.Sprint("the loss on noise, ", c), excessLogLoss(t, seed, c.n, c.positives, false), 1.2)
		}
		if seed < 3 {
			atMost(t, "the loss on a cluster of four", excessLogLoss(t, seed, 2000, 4, true), 0.6)
		}
	})
}

// A search that judges by none of the rare rows chooses a constant, which leaves all unexplained.
func TestRidgeSearchesSeeRareRows(t *testing.T) {
	t.Parallel()
	searchSeeds(t, kit.Seeds(5), func(t *testing.T, seed uint64) {
		for solver, n := range map[learn.Solver]int{learn.SolverIterative: 2000, learn.SolverDirect: 60000} {
			m, opts := newMap(2, 24, seed), learn.Options{Solver: solver}
			x, labels := rareClass(seed, n, 2, 5, true)
			scores := kit.Must(kit.Must(learn.FitRidgeClassifier(t.Context(), m, x, labels, opts)).Scores(nil, x))
			atMost(t, fmt.Sprint("a rare class, by solver ", solver), unexplained(scores, coded(labels)), 0.8)
			predicted := kit.Must(kit.Must(learn.FitRidge(t.Context(), m, x, coded(labels), opts)).Predict(nil, x))
			atMost(t, fmt.Sprint("a rare value, by solver ", solver), unexplained(predicted, coded(labels)), 0.8)
		}
	})
}

func TestAutoSeesRareLargeTargets(t *testing.T) {
	t.Parallel()
	draw := func(seed uint64) (x, y *mat.Dense) { // y is the second column, which is nearly always 0
		x, labels := rareClass(seed, 50000, 2, 8, false)
		for i, label := range labels {
			x.Set(i, 1, float64(label)*x.At(i, 1))
		}
		return x, mat.DenseCopyOf(x.ColView(1))
	}
	searchSeeds(t, kit.Seeds(3), func(t *testing.T, seed uint64) {
		x, y := draw(seed)
		model, _ := autoRegressor(t, x, y, learn.AutoOptions{NumFrequencies: 16, Seed: seed})
		x, y = draw(seed + 100)
		atMost(t, "the share unexplained", unexplained(kit.Must(model.Predict(nil, x)), y), 0.05)
	})
}
