package learn_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/neural"
)

var nan = math.NaN()

func fixed(alpha float64) learn.Options { return learn.Options{Alphas: []float64{alpha}} }

func newMap(d, D int, seed uint64) *rff.FeatureMap {
	return kit.Must(rff.New(rff.Config{Kernel: rff.Gaussian{LengthScale: 1.5}, InputDim: d, NumFrequencies: D, Seed: seed}))
}

// waves returns rows of three columns, two noisy smooth targets, and labels of three classes.
func waves(seed uint64, n int) (x, y *mat.Dense, labels []int) {
	x, y = kit.Normal(seed, n, 3), kit.Normal(seed+1000, n, 2)
	y.Apply(func(i, t int, noise float64) float64 { return math.Sin(x.At(i, t)+x.At(i, 2)) + 0.2*noise }, y)
	for i := range n {
		labels = append(labels, []int{40, -7, 3}[floats.MaxIdx([]float64{y.At(i, 0), y.At(i, 1), 0.2})])
	}
	return x, y, labels
}

func rows(m *mat.Dense, lo, hi int) *mat.Dense {
	return m.Slice(lo, hi, 0, m.RawMatrix().Cols).(*mat.Dense)
}
func column(v ...float64) *mat.Dense { return mat.NewDense(len(v), 1, v) }

// identity is a user's Transformer, which ignores dst.
type identity struct{ width int }

func (m identity) InputDim() int  { return m.width }
func (m identity) OutputDim() int { return m.width }
func (identity) Transform(_ *mat.Dense, x mat.Matrix) (*mat.Dense, error) {
	return mat.DenseCopyOf(x), nil
}

type logisticFixture struct {
	C                   float64
	Classes             []int
	Coef, Probabilities [][]float64
	Intercept           []float64
}

type fixture struct {
	Sampler struct {
		Weights [][]float64 `json:"random_weights_"`
		Offset  []float64   `json:"random_offset_"`
	} `json:"rbf_sampler"`
	X     [][]float64
	Train struct {
		X      [][]float64
		Y      []float64 `json:"y_regression"`
		Binary []int     `json:"y_binary"`
		Three  []int     `json:"y_3class"`
	}
	Ridge struct {
		Alpha, Intercept  float64
		Coef, Predictions []float64
	}
	Binary logisticFixture `json:"logistic_binary"`
	Three  logisticFixture `json:"logistic_3class"`
}

func scikitLearn() (fixture, *rff.FeatureMap) {
	f := kit.JSON[fixture]("../testdata/sklearn_fixture.json")
	return f, kit.Must(rff.FromParams(rff.Params{Frequencies: kit.Dense(f.Sampler.Weights...).T(), Phases: f.Sampler.Offset, Embedding: rff.Cos}))
}

func TestRidgeAgreesWithScikitLearn(t *testing.T) {
	f, m := scikitLearn()
	for name, x := range kit.Forms(kit.Dense(f.Train.X...)) {
		model := kit.Must(learn.FitRidge(t.Context(), m, x, mat.NewVecDense(len(f.Train.Y), f.Train.Y), fixed(f.Ridge.Alpha)))
		kit.Close(t, name+": coefficients", model.Coefficients(), kit.Dense(f.Ridge.Coef), 1e-9)
		kit.Near(t, name+": intercept", model.Intercepts()[0], f.Ridge.Intercept, 1e-9)
		kit.Close(t, name+": predictions", kit.Must(model.Predict(nil, kit.Dense(f.X...))), column(f.Ridge.Predictions...), 1e-9)
		kit.Near(t, name+": a row", kit.Must(model.PredictRow(nil, f.X[3]))[0], f.Ridge.Predictions[3], 1e-9)
	}
}

// byQR solves ridge with an intercept as one least-squares problem.
func byQR(z, y *mat.Dense, alpha float64) (coefAboveIntercept *mat.Dense) {
	n, f := z.Dims()
	a, b := mat.NewDense(n+f, f+1, nil), mat.NewDense(n+f, y.RawMatrix().Cols, nil)
	a.Copy(z)
	b.Copy(y)
	for i := range n {
		a.Set(i, f, 1)
	}
	for j := range f {
		a.Set(n+j, j, math.Sqrt(alpha))
	}
	var w mat.Dense
	kit.Must(0, w.Solve(a, b))
	return &w
}

func TestRidgeAgreesWithQR(t *testing.T) {
	relu := kit.Must(neural.New(neural.Config{InputDim: 3, Width: 70, WeightStd: 1, BiasStd: 1}))
	for _, m := range []rff.Transformer{newMap(3, 65, 1), relu, identity{3}} {
		for _, n := range []int{1, 20, 4500} {
			x, y, _ := waves(1, n)
			f, want := m.OutputDim(), byQR(kit.Must(m.Transform(nil, x)), y, 0.01)
			model := kit.Must(learn.FitRidge(t.Context(), m, x, y, fixed(0.01)))
			kit.Close(t, fmt.Sprintf("%T, n = %d", m, n), model.Coefficients().T(), rows(want, 0, f), 1e-8)
			kit.Close(t, "intercepts", kit.Dense(model.Intercepts()), rows(want, f, f+1), 1e-8)
			kit.Close(t, "a row", kit.Dense(kit.Must(model.PredictRow(nil, x.RawRowView(n-1)))), rows(kit.Must(model.Predict(nil, x)), n-1, n), 1e-12)
		}
	}
}

func TestSearchPicksTheLeastLeaveOneOutError(t *testing.T) {
	alphas := []float64{1e-6, 3, 1e-4, 0.3, 1e-3, 0.01, 0.03, 0.1, 1}
	for seed, n := range []int{12, 20, 21, 22, 45, 6, 10} { // around F = 20
		x, y, _ := waves(uint64(seed), n)
		m := newMap(3, 10, 1)
		z, losses := kit.Must(m.Transform(nil, x)), make([]float64, len(alphas))
		for a, alpha := range alphas {
			var squares [2]float64
			for i := range n {
				others := func(m *mat.Dense) *mat.Dense {
					c := mat.DenseCopyOf(m)
					c.SetRow(i, m.RawRowView(0))
					return rows(c, 1, n)
				}
				var miss mat.Dense
				miss.Mul(kit.Dense(append(slices.Clone(z.RawRowView(i)), 1)), byQR(others(z), others(y), alpha))
				for k := range squares {
					squares[k] += math.Pow(miss.At(0, k)-y.At(i, k), 2)
				}
			}
			losses[a] = squares[0] * squares[1] // which does not depend on either target's units
		}
		got := kit.Must(learn.FitRidge(t.Context(), m, x, y, learn.Options{Alphas: alphas})).Alpha()
		kit.Near(t, fmt.Sprint("alpha at n = ", n), got, alphas[floats.MinIdx(losses)], 0)
	}
}

func TestWorkersChangeNoBits(t *testing.T) {
	x, y, labels := waves(1, 1003)
	m := newMap(3, 130, 1)
	var first []*mat.Dense
	for _, workers := range []int{1, 2, 8} {
		got := []*mat.Dense{
			kit.Must(learn.FitRidge(t.Context(), m, x, y, learn.Options{Workers: workers})).Coefficients(),
			kit.Must(learn.FitLogistic(t.Context(), m, x, labels, learn.Options{Alphas: []float64{1}, Workers: workers})).Coefficients(),
			kit.Must(learn.FitRidge(t.Context(), m, x, y, learn.Options{Alphas: []float64{1}, Workers: workers, Solver: learn.SolverIterative})).Coefficients(),
		}
		if first == nil {
			first = got
		}
		if !slices.EqualFunc(got, first, func(a, b *mat.Dense) bool { return mat.Equal(a, b) }) {
			t.Errorf("%d workers change the coefficients", workers)
		}
	}
}

func TestDegenerateDataGivesASoundModelOrAClearError(t *testing.T) {
	ctx, m := t.Context(), newMap(3, 20, 1)
	x, y, labels := waves(1, 50)
	copies := kit.Dense(slices.Repeat([][]float64{{1, 2, 3}}, 50)...)
	kit.Is(t, kit.Err(learn.FitRidge(ctx, m, copies, y, fixed(0))), rff.ErrParameter, "alpha = 0")
	kit.Is(t, kit.Err(learn.FitRidge(ctx, m, rows(x, 0, 9), rows(y, 0, 9), fixed(0))), rff.ErrParameter, "singular")
	for _, opts := range []learn.Options{{}, fixed(1e-9), {Alphas: []float64{0, 1}}} {
		got := kit.Must(kit.Must(learn.FitRidge(ctx, m, copies, y, opts)).PredictRow(nil, []float64{1, 2, 3}))
		kit.Near(t, "the prediction from copies", got[0], stat.Mean(mat.Col(nil, 0, y), nil), 1e-12)
		for n := 1; n <= 3; n++ {
			constant := kit.Must(learn.FitRidge(ctx, m, rows(x, 0, n), rows(copies, 0, n), opts))
			kit.Close(t, "constant targets", kit.Must(constant.Predict(nil, x)), copies, 0)
		}
	}

	for _, fit := range []func(context.Context, rff.Transformer, mat.Matrix, []int, learn.Options) (*learn.Classifier, error){learn.FitRidgeClassifier, learn.FitLogistic} {
		kit.Is(t, kit.Err(fit(ctx, m, x, make([]int, 50), learn.Options{})), rff.ErrParameter, "two classes")
		kit.Is(t, kit.Err(fit(ctx, m, x, labels[1:], learn.Options{})), rff.ErrShape)
		kit.Is(t, kit.Err(fit(ctx, nil, x, labels, learn.Options{})), rff.ErrParameter)
		kit.Is(t, kit.Err(fit(ctx, m, x, labels, fixed(nan))), rff.ErrParameter, "Alphas[0]")
		two := kit.Must(fit(ctx, m, rows(x, 0, 2), []int{math.MaxInt, math.MinInt}, learn.Options{}))
		if got := kit.Must(two.Predict(nil, rows(x, 0, 2))); !slices.Equal(got, []int{math.MaxInt, math.MinInt}) {
			t.Errorf("two rows are classed as %v", got)
		}
		majority := append(slices.Repeat([]int{5}, 30), make([]int, 20)...)
		kit.Near(t, "the class of copies", float64(kit.Must(kit.Must(fit(ctx, m, copies, majority, learn.Options{})).PredictRow([]float64{1, 2, 3}))), 5, 0)
	}

	kit.Is(t, kit.Err(learn.FitRidge(ctx, m, x, rows(y, 0, 9), fixed(1))), rff.ErrShape)
	kit.Is(t, kit.Err(learn.FitRidge(ctx, newMap(3, 1<<14+1, 1), x, y, learn.Options{Solver: learn.SolverDirect})), rff.ErrTooLarge)
	x, y, _ = waves(1, 5000)
	for _, v := range []float64{nan, 1e200} {
		y.Set(4500, 1, v)
		kit.Is(t, kit.Err(learn.FitRidge(ctx, m, x, y, fixed(1))), rff.ErrNonFinite, "y is", "row 4500, column 1")
	}
	x.Set(4200, 2, 1e308)
	kit.Is(t, kit.Err(learn.FitRidge(ctx, m, x, y, fixed(1))), rff.ErrNonFinite, "x is", "row 4200, column 2")
}

// TestProgressAndCancellation cancels each kind of fit at each of its stages.
func TestProgressAndCancellation(t *testing.T) {
	x, y, labels := waves(1, 300)
	m := newMap(3, 16, 1)
	for name, fit := range map[string]func(context.Context, func(learn.Progress)) error{
		"ridge": func(ctx context.Context, p func(learn.Progress)) error {
			return kit.Err(learn.FitRidge(ctx, m, x, y, learn.Options{Progress: p}))
		},
		"iterative": func(ctx context.Context, p func(learn.Progress)) error {
			return kit.Err(learn.FitRidge(ctx, m, x, y, learn.Options{Progress: p, Solver: learn.SolverIterative}))
		},
		"few rows": func(ctx context.Context, p func(learn.Progress)) error {
			return kit.Err(learn.FitRidge(ctx, m, rows(x, 0, 12), rows(y, 0, 12), learn.Options{Progress: p}))
		},
		"logistic": func(ctx context.Context, p func(learn.Progress)) error {
			return kit.Err(learn.FitLogistic(ctx, m, x, labels, learn.Options{Progress: p}))
		},
		"auto": func(ctx context.Context, p func(learn.Progress)) error {
			_, _, err := learn.AutoClassifier(ctx, x, labels, learn.AutoOptions{NumFrequencies: 8, Progress: p})
			return err
		},
	} {
		last := map[string]learn.Progress{}
		kit.Must(0, fit(t.Context(), func(p learn.Progress) {
			if p.Done < last[p.Stage].Done || p.Done > p.Total {
				t.Errorf("%s: %v after %v", name, p, last[p.Stage])
			}
			last[p.Stage] = p
		}))
		if len(last) < 3 {
			t.Errorf("%s reported only %v", name, last)
		}
		for stage, p := range last {
			kit.Near(t, name+", "+stage, float64(p.Done), float64(p.Total), 0)
			ctx, cancel := context.WithCancel(t.Context())
			kit.Is(t, fit(ctx, func(p learn.Progress) {
				if ctx.Err() != nil {
					t.Errorf("%s went on to %v", name, p)
				}
				if p.Stage == stage {
					cancel()
				}
			}), context.Canceled)
			cancel()

			func() { // a panic in Progress reaches the caller
				defer func() {
					if got := recover(); got != stage {
						t.Errorf("%s: recovered %v from a panic in %s", name, got, stage)
					}
				}()
				_ = fit(t.Context(), func(p learn.Progress) {
					if p.Stage == stage {
						panic(stage)
					}
				})
			}()
		}
	}
}
