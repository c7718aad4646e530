package learn_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/neural"
	"github.com/rff/rff/pipeline"
	"github.com/rff/rff/polynomial"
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

func cubicMap(features int) *polynomial.Map {
	k := polynomial.Kernel{Degree: 3, Gamma: 0.2, Coef0: 1}
	return kit.Must(polynomial.New(polynomial.Config{Kernel: k, InputDim: 2 + wildColumns, NumFeatures: features}))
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
		for _, code := range []float64{9999, 99999, 9999999} {
			kit.Near(t, fmt.Sprint(name, " with ", code), errorWith(code), want, 0.2*want)
		}
	}
}

// Somewhere among these codes rounding takes over. A search may then refuse, but not return a poor fit.
func TestSearchesBesideAHugeCodeAreRightOrRefused(t *testing.T) {
	kit.SkipUnlessLong(t)
	testX, testY, _ := rowsWithCode(10, 2000, 0)
	x, y, _ := rowsWithCode(1, 2100, 0)
	want := relativeError(kit.Must(learn.FitRidge(t.Context(), reluMap(520), x, y, learn.Options{})), testX, testY)
	for _, code := range []float64{1e8, 1e10} {
		x, y, _ = rowsWithCode(1, 2100, code)
		model, err := learn.FitRidge(t.Context(), reluMap(520), x, y, learn.Options{})
		if err != nil {
			kit.Is(t, err, rff.ErrNonFinite, "rounding hides the others")
			continue
		}
		kit.Near(t, fmt.Sprint("the error with ", code), relativeError(model, testX, testY), want, 0.2*want)
	}
}

func TestSearchesNameARowThatNoSolverResolves(t *testing.T) {
	x, y, labels := rowsWithCode(1, 200, 0)
	x.Set(77, 2, 1e20)
	for _, solver := range []learn.Solver{learn.SolverAuto, learn.SolverDirect, learn.SolverIterative} {
		kit.Is(t, kit.Err(learn.FitRidge(t.Context(), reluMap(50), x, y, learn.Options{Solver: solver})), rff.ErrNonFinite, "row 77")
	}
	kit.Is(t, kit.Err(learn.FitLogistic(t.Context(), cubicMap(64), x, labels, learn.Options{})), rff.ErrNonFinite, "row 77")
}

// Every feature of a cubic map has the code's cube in it, and so no column stays small.
func TestSearchesOnACubicMapPassAWildCell(t *testing.T) {
	m := cubicMap(64)
	testX, testY, testLabels := rowsWithCode(10, 2000, 0)
	errorsWith := func(code float64) (ridge, logistic float64) {
		x, y, labels := rowsWithCode(1, 500, 0)
		x.Set(77, 2, code)
		return relativeError(kit.Must(learn.FitRidge(t.Context(), m, x, y, learn.Options{})), testX, testY),
			errorRate(kit.Must(learn.FitLogistic(t.Context(), m, x, labels, learn.Options{})), testX, testLabels)
	}
	wantRidge, wantLogistic := errorsWith(0)
	ridge, logistic := errorsWith(2999)
	kit.Near(t, "ridge", ridge, wantRidge, 0.2*wantRidge)
	kit.Near(t, "logistic regression", logistic, wantLogistic, 0.2*wantLogistic)
}

// The problem is large enough for a search's tolerance to be loose.
func TestLogisticSearchConvergesBesideManyWildRows(t *testing.T) {
	m := cubicMap(300)
	testX, _, testLabels := rowsWithCode(10, 2000, 0)
	errorWith := func(code float64) float64 {
		x, _, labels := rowsWithCode(1, 3000, 0)
		for i := 3; i < 3000; i += 20 {
			x.Set(i, 2, code)
		}
		return errorRate(kit.Must(learn.FitLogistic(t.Context(), m, x, labels, learn.Options{})), testX, testLabels)
	}
	want := errorWith(0)
	kit.Near(t, "the error rate", errorWith(999), want, 0.2*want)
}

// Most rows are nearly 0 here, and the others are no mistakes.
func TestSearchesFitRowsThatDecayToNothing(t *testing.T) {
	m := kit.Must(pipeline.Linear(mat.NewDiagDense(2, []float64{1, 1}), nil))
	x, y, labels := mat.NewDense(600, 2, nil), kit.Normal(1, 600, 1), make([]int, 600)
	for i := range labels {
		first := math.Exp(-float64(i) / 8)
		x.SetRow(i, []float64{first, first * first})
		y.Set(i, 0, 5*first-3*first*first+0.01*y.At(i, 0))
		if first > 0.01 {
			labels[i] = 1
		}
	}
	for _, solver := range []learn.Solver{learn.SolverAuto, learn.SolverDirect, learn.SolverIterative} {
		kit.Close(t, "ridge", kit.Must(kit.Must(learn.FitRidge(t.Context(), m, x, y, learn.Options{Solver: solver})).Predict(nil, x)), y, 0.05)
	}
	kit.Near(t, "the error rate", errorRate(kit.Must(learn.FitLogistic(t.Context(), m, x, labels, learn.Options{})), x, labels), 0, 0.02)
}

// The rows of ordinary size are separable, and the others say nothing.
func TestLogisticSearchFitsRowsOfWhichMostAreNearlyZero(t *testing.T) {
	x, labels := kit.Normal(1, 500, 2), make([]int, 500)
	for i := range labels {
		if x.At(i, 0) > x.At(i, 1) {
			labels[i] = 1
		}
		if i%10 < 7 {
			floats.Scale(1e-12, x.RawRowView(i))
		}
	}
	m := kit.Must(pipeline.Linear(mat.NewDiagDense(2, []float64{1, 1}), nil))
	model := kit.Must(learn.FitLogistic(t.Context(), m, x, labels, learn.Options{}))
	if got := kit.Must(model.Predict(nil, kit.Dense([]float64{1, 0}, []float64{0, 1}))); !slices.Equal(got, []int{1, 0}) {
		t.Errorf("the classes on either side of the diagonal are %v", got)
	}
}

// Rows that are huge, but whose targets follow them, are no mistakes.
func TestRidgeFitsAPolynomialOfHeavyTailedRows(t *testing.T) {
	m := kit.Must(polynomial.New(polynomial.Config{Kernel: polynomial.Kernel{Degree: 3, Gamma: 1, Coef0: 1}, InputDim: 1, NumFeatures: 32}))
	x := kit.Normal(1, 500, 1)
	x.Apply(func(_, _ int, v float64) float64 { return math.Exp(v) }, x)
	for i := range 20 {
		x.Set(25*i, 0, 1e4*(1+x.At(25*i, 0)))
	}
	var y mat.Dense
	y.Apply(func(_, _ int, v float64) float64 { return v * v * v }, x)
	kit.Near(t, "the error", relativeError(kit.Must(learn.FitRidge(t.Context(), m, x, &y, learn.Options{})), x, &y), 0, 1e-6)
}

// A constant's log loss is about twice that of the fit to the clean rows.
func TestWildCellsDoNotMisleadASearchOfLogisticRegression(t *testing.T) {
	testX, _, testLabels := rowsWithCode(10, 2000, 0)
	seeds := []uint64{0, 1, 2, 3, 18, 26, 39, 52, 54} // at the last five, one wild row could decide
	kit.Sweep(t, "seed", seeds, 5, func(t *testing.T, seed uint64) {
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
	})
}
