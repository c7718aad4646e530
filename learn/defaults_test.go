package learn_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/pipeline"
)

// The fits here are just large enough for the defaults to leave the direct solver, and float64.

func skipUnlessQuick(t *testing.T) {
	if testing.Short() {
		t.Skip("millions of features")
	}
}

// smooth returns rows of d columns, a smooth target with noise, and that cut into classes.
func smooth(seed uint64, n, d int, noise float64, classes int) (x, y *mat.Dense, labels []int) {
	x, y = kit.Normal(seed, n, d), kit.Normal(seed+1000, n, 1)
	for i := range n {
		v := math.Sin(x.At(i, 0)) + x.At(i, 1%d)*x.At(i, 2%d)/2 + noise*y.At(i, 0)
		y.Set(i, 0, v)
		labels = append(labels, min(max(0, int((v/4+0.5)*float64(classes))), classes-1))
	}
	return x, y, labels
}

func gaussianMap(d, features int) *rff.FeatureMap {
	return kit.Must(rff.New(rff.Config{Kernel: rff.Gaussian{LengthScale: math.Sqrt(float64(d))}, InputDim: d, NumFrequencies: features / 2}))
}

// watched returns options that record the stages of a fit, and require each to go forwards and to end.
func watched(t *testing.T, opts learn.Options) (_ learn.Options, stages func() string) {
	var names []string
	last := map[string]learn.Progress{}
	opts.Progress = func(p learn.Progress) {
		if before, seen := last[p.Stage]; !seen {
			names = append(names, p.Stage)
		} else if p.Done < before.Done {
			t.Errorf("%v after %v", p, before)
		}
		last[p.Stage] = p
	}
	return opts, func() string {
		for _, p := range last {
			if p.Done != p.Total {
				t.Errorf("a stage ended at %v", p)
			}
		}
		return strings.Join(names, ", ")
	}
}

func TestDefaultRidgeIsWithinItsTolerance(t *testing.T) {
	t.Parallel()
	skipUnlessQuick(t)
	const n, d, features = 10000, 12, 768
	for name, c := range map[string]struct {
		alter  func(i int, x, y []float64) (weight float64)
		alpha  float64
		scale  float64 // of the features
		isSure bool    // to iterate
	}{
		"plain":                   {func(int, []float64, []float64) float64 { return 1 }, 0.1, 1, true},
		"targets past float32":    {func(_ int, _, y []float64) float64 { y[0] = 1e100 * (y[0] + 1e6); return 1 }, 0.1, 1, true},
		"uneven weights":          {func(i int, x, _ []float64) float64 { return float64(i%3) * math.Exp(2*x[3]) }, 10, 1, false},
		"rows far from 0":         {func(_ int, x, _ []float64) float64 { x[4] += 1e7; return 1 }, 0.1, 1, false},
		"a few rows far from 0":   {func(i int, x, _ []float64) float64 { x[4] += 1e7 * float64(i%1000/999); return 1 }, 0.1, 1, true},
		"features past float32":   {func(int, []float64, []float64) float64 { return 1 }, 1e59, 1e30, false},
		"features under float32":  {func(int, []float64, []float64) float64 { return 1 }, 1e-101, 1e-50, false},
		"an alpha below rounding": {func(int, []float64, []float64) float64 { return 1 }, 1e-7, 1, false},
	} {
		x, y, _ := smooth(1, n, d, 0.3, 2)
		opts := fixed(c.alpha)
		for i := range n {
			opts.Weights = append(opts.Weights, c.alter(i, x.RawRowView(i), y.RawRowView(i)))
		}
		var m rff.Transformer = gaussianMap(d, features)
		if c.scale != 1 {
			m = kit.Must(pipeline.Concat([]rff.Transformer{m}, []float64{c.scale * c.scale}))
		}
		seen, stages := watched(t, opts)
		got := kit.Must(learn.FitRidge(t.Context(), m, x, y, seen))
		if c.isSure && strings.Contains(stages(), "accumulate") {
			t.Errorf("%s: the stages were %s", name, stages())
		}
		opts.Solver = learn.SolverDirect
		exact := kit.Must(learn.FitRidge(t.Context(), m, x, y, opts))
		kit.Near(t, name, excess(got, exact, x, y), 0, 2e-3)
	}
}

func TestDefaultRidgeKeepsTheDigitsOfANearlyExactFit(t *testing.T) {
	t.Parallel()
	skipUnlessQuick(t)
	kit.Sweep(t, "columns", []int{3, 1, 2, 4}, 1, func(t *testing.T, d int) {
		m := gaussianMap(d, 640)
		x, y, _ := smooth(1, 11000, d, 1e-4, 2)
		testX, testY, _ := smooth(2, 2000, d, 0, 2)
		for _, alphas := range [][]float64{nil, {1e-2}, {1e-7}} {
			opts, stages := watched(t, learn.Options{Alphas: alphas})
			got := kit.Must(learn.FitRidge(t.Context(), m, x, y, opts))
			exact := kit.Must(learn.FitRidge(t.Context(), m, x, y, learn.Options{Alphas: alphas, Solver: learn.SolverDirect}))
			kit.Near(t, fmt.Sprint(d, alphas, stages()), relativeError(got, testX, testY)/relativeError(exact, testX, testY), 1, 0.005)
		}
	})
}

func TestDefaultSearchIsAsGoodAsTheExactOne(t *testing.T) {
	t.Parallel()
	skipUnlessQuick(t)
	const features = 640
	for _, c := range []struct {
		n, d     int
		copies   int
		alphas   []float64
		inStages string
	}{
		{7000, 20, 1, nil, "accumulate, choose alpha, solve"},
		{12000, 20, 1, []float64{1e3, 3, 1e-3}, "accumulate, choose alpha, solve"},
		{7000, 5, 1, nil, "accumulate, accumulate in float64, choose alpha in float64"},
		{2200, 20, 3, nil, "accumulate in float64, choose alpha in float64"},
	} {
		m := gaussianMap(c.d, features)
		x, y, _ := smooth(1, c.n, c.d, 0.5, 2)
		for range c.copies - 1 {
			var moreX, moreY mat.Dense
			moreX.Stack(x, rows(x, 0, c.n))
			moreY.Stack(y, rows(y, 0, c.n))
			x, y = &moreX, &moreY
		}
		testX, testY, _ := smooth(2, 4000, c.d, 0.5, 2)
		opts, stages := watched(t, learn.Options{Alphas: c.alphas})
		got := kit.Must(learn.FitRidge(t.Context(), m, x, y, opts))
		exact := kit.Must(learn.FitRidge(t.Context(), m, x, y, learn.Options{Alphas: c.alphas, Solver: learn.SolverDirect}))
		if stages() != c.inStages {
			t.Errorf("%v: the stages were %s", c, stages())
		}
		kit.Near(t, fmt.Sprint(c), relativeError(got, testX, testY)/relativeError(exact, testX, testY), 1, 0.01)
		atItsAlpha := kit.Must(learn.FitRidge(t.Context(), m, x, y, learn.Options{Alphas: []float64{got.Alpha()}, Solver: learn.SolverDirect}))
		kit.Near(t, fmt.Sprint(c, ", the fit"), excess(got, atItsAlpha, x, y), 0, 2e-3)
	}
}

func logisticObjective(c *learn.Classifier, x *mat.Dense, labels []int) float64 {
	p, sum := kit.Must(c.Probabilities(nil, x)), c.Alpha()*math.Pow(mat.Norm(c.Coefficients(), 2), 2)/2
	for i, label := range labels {
		sum -= math.Log(p.At(i, slices.Index(c.Classes(), label)))
	}
	return sum
}

func TestDefaultLogisticIsWithinItsTolerance(t *testing.T) {
	t.Parallel()
	skipUnlessQuick(t)
	type problem struct {
		n, d, classes int
		alpha, offset float64
	}
	problems := []problem{{14000, 10, 2, 0.01, 1e4}, {5000, 30, 12, 1, 0}, {14000, 10, 2, 0.01, 0}, {8000, 3, 8, 1e-3, 0}, {2000, 6, 40, 1e-2, 0}}
	kit.Sweep(t, "problem", problems, 2, func(t *testing.T, c problem) {
		m := gaussianMap(c.d, 320)
		x, _, labels := smooth(1, c.n, c.d, 0.3, c.classes)
		x.Apply(func(_, _ int, v float64) float64 { return v + c.offset }, x)
		objective := func(tolerance float64) float64 {
			opts, stages := watched(t, learn.Options{Alphas: []float64{c.alpha}, Tolerance: tolerance})
			defer stages()
			return logisticObjective(kit.Must(learn.FitLogistic(t.Context(), m, x, labels, opts)), x, labels)
		}
		least := objective(1e-6)
		for given, tolerance := range map[float64]float64{0: 1e-2, 1e-3: 1e-3} {
			if over := objective(given)/least - 1; !(over > 0 && over < 2*tolerance*tolerance) {
				t.Errorf("%v: at a Tolerance of %g the loss is %g over its minimum", c, given, over)
			}
		}
	})
}

// A column in large units, or one wild cell, makes a direction that dwarfs those which tell the classes.
func TestLogisticSeesSmallDirectionsBesideLargeOnes(t *testing.T) {
	t.Parallel()
	skipUnlessQuick(t)
	const n, d = 6000, 5
	trend := kit.Must(pipeline.Linear(kit.Dense([]float64{0, 0, 0, 0, 1}), nil))
	waves := kit.Must(rff.New(rff.Config{Kernel: rff.ARD{Kernel: rff.Gaussian{LengthScale: 1}, LengthScales: []float64{2, 2, 2, 2, 1e9}}, InputDim: d, NumFrequencies: 400}))
	m := kit.Must(pipeline.Concat([]rff.Transformer{waves, trend}, nil))
	given, searched := []float64{1}, []float64{1e3, 10, 0.1}
	for name, c := range map[string]struct {
		scale  func(i int) float64
		alphas [][]float64
	}{
		"large units": {func(int) float64 { return 1000 }, [][]float64{searched, given}},
		"a wild cell": {func(i int) float64 { return 1 + 1e5*float64(i/(n-1)) }, [][]float64{given, searched}},
	} {
		x, _, labels := smooth(1, n, d, 0.1, 3)
		for i := range n {
			x.Set(i, 4, c.scale(i)*x.At(i, 4))
		}
		kit.Sweep(t, name+", alphas", c.alphas, 1, func(t *testing.T, alphas []float64) {
			got := kit.Must(learn.FitLogistic(t.Context(), m, x, labels, learn.Options{Alphas: alphas}))
			exact := kit.Must(learn.FitLogistic(t.Context(), m, x, labels, learn.Options{Alphas: alphas[len(alphas)-1:], Tolerance: 1e-8}))
			kit.Near(t, fmt.Sprint(name, alphas), logisticObjective(got, x, labels)/logisticObjective(exact, x, labels), 1, 2e-4)
		})
	}
}

// The few rows that judge float32 miss these, which it takes but rounds badly.
func TestFloat64HasTheLastWord(t *testing.T) {
	skipUnlessQuick(t)
	const tolerance = 1e-4
	ctx, m := t.Context(), gaussianMap(12, 512)
	x, y, labels := smooth(1, 16000, 12, 0.3, 2)
	for i := 777; i < 16000; i += 1000 {
		x.Set(i, 4, x.At(i, 4)+3e5)
	}
	opts, exactly := learn.Options{Alphas: []float64{0.1}, Tolerance: tolerance}, learn.Options{Alphas: []float64{0.1}, Solver: learn.SolverDirect, Tolerance: 1e-8}
	opts.Solver = learn.SolverIterative
	kit.Near(t, "ridge", excess(kit.Must(learn.FitRidge(ctx, m, x, y, opts)), kit.Must(learn.FitRidge(ctx, m, x, y, exactly)), x, y), 0, 2*tolerance)
	objective := func(opts learn.Options) float64 {
		return logisticObjective(kit.Must(learn.FitLogistic(ctx, m, x, labels, opts)), x, labels)
	}
	kit.Near(t, "logistic", objective(opts)/objective(exactly), 1, 2*tolerance*tolerance)
}

// largeFits are a fit by each of the methods that only large problems take.
func largeFits() map[string]func(context.Context, learn.Options) (*mat.Dense, error) {
	x, y, labels := smooth(1, 8000, 20, 0.3, 8)
	ridge := func(n, features int, alphas ...float64) func(context.Context, learn.Options) (*mat.Dense, error) {
		return func(ctx context.Context, opts learn.Options) (*mat.Dense, error) {
			opts.Alphas = alphas
			model, err := learn.FitRidge(ctx, gaussianMap(20, features), rows(x, 0, n), rows(y, 0, n), opts)
			return model.Coefficients(), err
		}
	}
	return map[string]func(context.Context, learn.Options) (*mat.Dense, error){
		"a sketch": ridge(8000, 768, 1), "a sample": ridge(2000, 3000, 1), "probes": ridge(7000, 640),
		"logistic": func(ctx context.Context, opts learn.Options) (*mat.Dense, error) {
			opts.Alphas = []float64{10, 1, 0.1}
			model, err := learn.FitLogistic(ctx, gaussianMap(20, 1100), rows(x, 0, 2000), labels[:2000], opts)
			return model.Coefficients(), err
		},
	}
}

func TestLargeFitsAreTheSameOnAnyWorkers(t *testing.T) {
	skipUnlessQuick(t)
	for name, fit := range largeFits() {
		want := kit.Must(fit(t.Context(), learn.Options{Workers: 1}))
		kit.Sweep(t, name+", workers", []int{3, 16}, 1, func(t *testing.T, workers int) {
			kit.Close(t, name, kit.Must(fit(t.Context(), learn.Options{Workers: workers})), want, 0)
		})
	}
}

func TestLargeFitsCanBeCancelledAtEveryStage(t *testing.T) {
	t.Parallel()
	skipUnlessQuick(t)
	for _, fit := range largeFits() {
		opts, stages := watched(t, learn.Options{})
		kit.Must(fit(t.Context(), opts))
		for stage := range strings.SplitSeq(stages(), ", ") {
			ctx, cancel := context.WithCancel(t.Context())
			kit.Is(t, kit.Err(fit(ctx, learn.Options{Progress: func(p learn.Progress) {
				if p.Stage == stage {
					cancel()
				}
			}})), context.Canceled)
			cancel()
		}
	}
}

func TestLargeFitsNameABadCell(t *testing.T) {
	skipUnlessQuick(t)
	ctx, m := t.Context(), gaussianMap(20, 768)
	x, y, labels := smooth(1, 14000, 20, 0.3, 4)
	for _, opts := range []learn.Options{{}, fixed(1)} {
		y.Set(13001, 0, nan)
		kit.Is(t, kit.Err(learn.FitRidge(ctx, m, x, y, opts)), rff.ErrNonFinite, "y is", "row 13001")
		y.Set(13001, 0, 0)
		x.Set(12345, 7, math.Inf(1))
		kit.Is(t, kit.Err(learn.FitRidge(ctx, m, x, y, opts)), rff.ErrNonFinite, "x is", "row 12345, column 7")
		kit.Is(t, kit.Err(learn.FitLogistic(ctx, m, x, labels, opts)), rff.ErrNonFinite, "x is", "row 12345, column 7")
		x.Set(12345, 7, 0)
	}
}
