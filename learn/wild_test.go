package learn_test

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/neural"
)

// wildColumns is how many columns have one wild cell. The target ignores them.
const wildColumns = 3

// rowsWithCode returns rows of which a few hold a code, such as 9999 for a missing value, with their targets and the signs of those.
func rowsWithCode(seed uint64, n int, code float64) (x, y *mat.Dense, labels []int) {
	x, y = kit.Normal(seed, n, 2+wildColumns), kit.Normal(seed+1, n, 1)
	for i := range n {
		y.Set(i, 0, math.Sin(x.At(i, 0))+math.Abs(x.At(i, 1))-0.8+0.3*y.At(i, 0))
		labels = append(labels, int(math.Copysign(1, y.At(i, 0))+1)/2)
	}
	for k := range wildColumns {
		x.Set(7*k, 2+k, code)
	}
	return x, y, labels
}

func reluMap(width int) *neural.Map {
	return kit.Must(neural.New(neural.Config{Activation: neural.ReLU, InputDim: 2 + wildColumns, Width: width, WeightStd: 0.45, BiasStd: 1}))
}

// A constant's error is over twice that of the fit to the clean rows.
func TestWildCellsDoNotMisleadASearchOfRidge(t *testing.T) {
	testX, testY, _ := rowsWithCode(10, 2000, 0)
	for name, tc := range map[string]struct {
		rows, width int
		solver      learn.Solver
	}{
		"dual":      {150, 300, learn.SolverAuto},
		"primal":    {600, 100, learn.SolverAuto},
		"probes":    {2100, 520, learn.SolverAuto},
		"iterative": {200, 100, learn.SolverIterative}, // so few that every row is held out in turn
	} {
		errorWith := func(code float64) float64 {
			x, y, _ := rowsWithCode(1, tc.rows, code)
			return relativeError(kit.Must(learn.FitRidge(t.Context(), reluMap(tc.width), x, y, learn.Options{Solver: tc.solver})), testX, testY)
		}
		want := errorWith(0)
		for _, code := range []float64{9999, 99999} {
			kit.Near(t, fmt.Sprint(name, " with ", code), errorWith(code), want, 0.2*want)
		}
	}
}

// A constant's log loss is about twice that of the fit to the clean rows.
func TestWildCellsDoNotMisleadASearchOfLogisticRegression(t *testing.T) {
	testX, _, testLabels := rowsWithCode(10, 2000, 0)
	for seed := range uint64(4) {
		lossWith := func(code float64) (loss float64) {
			x, _, labels := rowsWithCode(2*seed, 200, code)
			model := kit.Must(learn.FitLogistic(t.Context(), reluMap(100), x, labels, learn.Options{}))
			probabilities := kit.Must(model.Probabilities(nil, testX))
			for i, label := range testLabels {
				loss -= math.Log(probabilities.At(i, label)) / float64(len(testLabels))
			}
			return loss
		}
		want := lossWith(0)
		kit.Near(t, fmt.Sprint("the log loss for seed ", seed), lossWith(9999), want, 0.2*want)
	}
}
