package conformance

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/pipeline"
)

// negated is a user's type that embeds a map and overrides Transform, to change the features'
// sign. Every other method is promoted, so a learner that used one would get the sign wrong.
type negated struct{ libraryMap }

func (n negated) Transform(dst *mat.Dense, x mat.Matrix) (*mat.Dense, error) {
	dst, err := n.libraryMap.Transform(dst, x)
	if err == nil {
		dst.Scale(-1, dst)
	}
	return dst, err
}

// A task is a problem for the learners, on the map or on its negation.
type task struct {
	*suite
	m           rff.Transformer
	z           *mat.Dense
	saved       bool
	y           *mat.Dense
	labels      []int // 1 where y is positive, else 0
	alpha       float64
	hasJacobian bool
}

func (s *suite) learners(t *testing.T) {
	own := task{suite: s, m: s.m, z: s.z, saved: !s.is(NotSaved), hasJacobian: !s.is(NoJacobian), y: testkit.Normal(2, s.n, 1)}
	own.alpha = 0.01 * s.size * s.size
	for _, y := range own.y.RawMatrix().Data {
		own.labels = append(own.labels, int(max(0, math.Copysign(1, y))))
	}
	users := own
	users.m = negated{s.m}
	users.saved, users.hasJacobian = false, false
	users.z = new(mat.Dense)
	users.z.Scale(-1, s.z)

	for name, k := range map[string]task{"learners": own, "learners, through a user's type": users} {
		t.Run(name, func(t *testing.T) {
			t.Run("ridge", k.ridge)
			t.Run("classifiers", k.classifiers)
			t.Run("accumulators", k.accumulators)
			t.Run("Online", k.online)
		})
	}
}

func (k task) options(solver learn.Solver) learn.Options {
	return learn.Options{Alphas: []float64{k.alpha}, Solver: solver, Tolerance: 1e-10}
}

// stationary requires that a model with one output minimises its loss plus alpha |w|²/2, given the
// loss's slope for a row and its score. It returns the scores, worked out from the dense features.
func (k task) stationary(t *testing.T, coef *mat.Dense, intercept *float64, slope func(i int, score float64) float64) *mat.Dense {
	t.Helper()
	w, scores := coef.RawRowView(0), mat.NewDense(k.n, 1, nil)
	gradient := floats.ScaleTo(make([]float64, k.f), k.alpha, w)
	var sum float64
	for i := range k.n {
		score := floats.Dot(w, k.z.RawRowView(i))
		if intercept != nil {
			score += *intercept
			sum += slope(i, score)
		}
		scores.Set(i, 0, score)
		floats.AddScaled(gradient, slope(i, score), k.z.RawRowView(i))
	}
	testkit.Near(t, "the gradient", max(floats.Norm(gradient, math.Inf(1))/k.size, math.Abs(sum)), 0, 1e-6*float64(k.n))
	return scores
}

func (k task) squaredLoss(i int, score float64) float64 { return score - k.y.At(i, 0) }

// regressor checks a ridge model, and all the ways to use it.
func (k task) regressor(t *testing.T, r *learn.Regressor) {
	t.Helper()
	want := k.stationary(t, r.Coefficients(), &r.Intercepts()[0], k.squaredLoss)
	got := testkit.Must(r.Predict(nil, k.x))
	testkit.Close(t, "Predict", got, want, 1e-8)
	testkit.Close(t, "Predict on sparse rows", testkit.Must(r.Predict(nil, testkit.Forms(k.x)["by row"])), want, 1e-8)
	testkit.Near(t, "PredictRow", testkit.Must(r.PredictRow(nil, k.x.RawRowView(1)))[0], want.At(1, 0), 1e-8)
	if loaded := reload(t, k, r); loaded != nil && !mat.Equal(testkit.Must(loaded.Predict(nil, k.x)), got) {
		t.Error("the loaded model predicts other bits")
	}
	slopes, err := r.Jacobian(nil, k.between(0))
	if !k.hasJacobian {
		testkit.Is(t, err, rff.ErrUnsupported)
	} else {
		var want mat.Dense
		want.Mul(r.Coefficients(), testkit.Must(k.m.(differentiable).Jacobian(nil, k.between(0))))
		testkit.Close(t, "the model's Jacobian", testkit.Must(slopes, err), &want, 1e-8*max(1, mat.Norm(&want, 2)))
	}
}

// reload returns a saved and loaded copy of a model, or nil if it must refuse to be saved.
func reload[T any, P testkit.Saved[T]](t *testing.T, k task, model P) P {
	t.Helper()
	data, err := model.MarshalBinary()
	if !k.saved {
		testkit.Is(t, err, rff.ErrUnsupported)
		return nil
	}
	return testkit.Must(testkit.Load[T, P](testkit.Must(data, err)))
}

func (k task) ridge(t *testing.T) {
	for _, solver := range []learn.Solver{learn.SolverAuto, learn.SolverDirect, learn.SolverIterative} {
		k.regressor(t, testkit.Must(learn.FitRidge(t.Context(), k.m, k.x, k.y, k.options(solver))))
	}
	k.regressor(t, testkit.Must(learn.FitRidge(t.Context(), k.m, testkit.Forms(k.x)["scattered"], k.y, k.options(learn.SolverAuto))))

	searched := testkit.Must(learn.FitRidge(t.Context(), k.m, k.x, k.y, learn.Options{Alphas: []float64{k.alpha, 100 * k.alpha}, Tolerance: 1e-10}))
	k.alpha = searched.Alpha()
	k.regressor(t, searched)
	testkit.Must(learn.FitRidge(t.Context(), k.m, k.x, k.y, learn.Options{}))

	x := mat.DenseCopyOf(k.x)
	x.Set(11, 0, math.NaN())
	_, err := learn.FitRidge(t.Context(), k.m, x, k.y, k.options(learn.SolverAuto))
	if !k.is(TakesNaN) {
		testkit.Is(t, err, rff.ErrNonFinite, "row 11, column 0")
	} else if err != nil {
		t.Errorf("a fit refuses NaN: %v", err)
	}
}

func (k task) signLoss(i int, score float64) float64 { return score - float64(2*k.labels[i]-1) }

func (k task) logLoss(i int, score float64) float64 {
	return 1/(1+math.Exp(-score)) - float64(k.labels[i])
}

func (k task) classifier(t *testing.T, c *learn.Classifier, slope func(i int, score float64) float64) {
	t.Helper()
	want := k.stationary(t, c.Coefficients(), &c.Intercepts()[0], slope)
	got := testkit.Must(c.Scores(nil, k.x))
	testkit.Close(t, "Scores", got, want, 1e-8)
	if label := testkit.Must(c.PredictRow(k.x.RawRowView(1))); (label == 1) != (want.At(1, 0) > 0) {
		t.Errorf("PredictRow gives %d for the score %g", label, want.At(1, 0))
	}
	if loaded := reload(t, k, c); loaded != nil && !mat.Equal(testkit.Must(loaded.Scores(nil, k.x)), got) {
		t.Error("the loaded model gives other bits")
	}
}

func (k task) classifiers(t *testing.T) {
	opts := k.options(learn.SolverAuto)
	k.classifier(t, testkit.Must(learn.FitRidgeClassifier(t.Context(), k.m, k.x, k.labels, opts)), k.signLoss)
	opts.Tolerance = 0
	k.classifier(t, testkit.Must(learn.FitLogistic(t.Context(), k.m, k.x, k.labels, opts)), k.logLoss)
}

// accumulators merge the halves of the rows, the second on a loaded copy of the map if there can be one.
func (k task) accumulators(t *testing.T) {
	half := k.n / 2
	opts := learn.Options{Alphas: []float64{k.alpha}}
	second := k.m
	if k.saved {
		second = testkit.Must(pipeline.Load(testkit.Must(k.suite.m.MarshalBinary())))
	}
	top, bottom := k.x.Slice(0, half, 0, k.d), k.x.Slice(half, k.n, 0, k.d)

	a, b := testkit.Must(learn.NewAccumulator(k.m, 1)), testkit.Must(learn.NewAccumulator(second, 1))
	testkit.Must(0, a.Add(t.Context(), top, k.y.Slice(0, half, 0, 1)))
	testkit.Must(0, b.Add(t.Context(), bottom, k.y.Slice(half, k.n, 0, 1)))
	if loaded := reload(t, k, b); loaded != nil {
		b = loaded
	}
	testkit.Must(0, a.Merge(b))
	k.regressor(t, testkit.Must(a.Solve(t.Context(), opts)))
	if _, isUsers := k.m.(negated); isUsers {
		testkit.Is(t, a.Merge(testkit.Must(learn.NewAccumulator(k.suite.m, 1))), rff.ErrParameter)
	}

	// At the rows, the variances of a posterior add up to the noise's times the degrees of freedom.
	p := testkit.Must(a.Posterior(t.Context(), learn.PosteriorOptions{SignalVariance: 1 / k.alpha, NoiseVariance: 1}))
	k.regressor(t, p.Mean())
	testkit.Near(t, "the variances", floats.Sum(testkit.Must(p.Variance(nil, k.x))), 1+k.degreesOfFreedom(true), 1e-7)
	reload(t, k, p)

	c, d := testkit.Must(learn.NewClassAccumulator(k.m, []int{0, 1})), testkit.Must(learn.NewClassAccumulator(second, []int{0, 1}))
	testkit.Must(0, c.Add(t.Context(), top, k.labels[:half]))
	testkit.Must(0, d.Add(t.Context(), bottom, k.labels[half:]))
	testkit.Must(0, c.Merge(d))
	k.classifier(t, testkit.Must(c.Solve(t.Context(), opts)), k.signLoss)
	reload(t, k, c)
}

// degreesOfFreedom is the trace of the ridge's hat matrix, from the singular values of the features.
func (k task) degreesOfFreedom(centred bool) (sum float64) {
	z := mat.DenseCopyOf(k.z)
	if centred {
		for j := range k.f {
			column := mat.Col(nil, j, z)
			floats.AddConst(-stat.Mean(column, nil), column)
			z.SetCol(j, column)
		}
	}
	var svd mat.SVD
	svd.Factorize(z, mat.SVDNone)
	for _, v := range svd.Values(nil) {
		sum += v * v / (v*v + k.alpha)
	}
	return sum
}

func (k task) online(t *testing.T) {
	o := testkit.Must(learn.NewOnline(k.m, learn.OnlineOptions{SignalVariance: 1 / k.alpha, NoiseVariance: 1}))
	for i := range k.n {
		testkit.Must(0, o.AddRow(k.x.RawRowView(i), k.y.At(i, 0)))
	}
	if loaded := reload(t, k, o); loaded != nil {
		o = loaded
	}
	want := k.stationary(t, o.Mean().Coefficients(), nil, k.squaredLoss)
	var total float64
	for i := range k.n {
		mean, variance, err := o.PredictRow(k.x.RawRowView(i))
		testkit.Near(t, "the mean", testkit.Must(mean, err), want.At(i, 0), 1e-8)
		total += variance
	}
	testkit.Near(t, "the variances", total, k.degreesOfFreedom(false), 1e-7)
	reload(t, k, testkit.Must(o.Draw(rand.NewPCG(1, 2))))
}
