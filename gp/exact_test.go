package gp_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/gp"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/nystroem"
	"github.com/rff/rff/pipeline"
)

var (
	ctx    = context.Background()
	matern = rff.Matern{Nu: 2.5, LengthScale: 0.5}
	mixed  = rff.Sum{Weights: []float64{30, 1}, Kernels: []rff.Kernel{
		rff.ARD{Kernel: rff.Gaussian{LengthScale: 1}, LengthScales: []float64{0.7, math.Inf(1)}},
		rff.Product{Kernels: []rff.Kernel{rff.Periodic{Period: 0.6, LengthScale: 2}, rff.RationalQuadratic{Alpha: 2, LengthScale: 1}}},
	}}
)

// uniform returns rows in the unit cube.
func uniform(seed uint64, n, d int) *mat.Dense {
	x, rnd := mat.NewDense(n, d, nil), kit.Rand(seed)
	x.Apply(func(int, int, float64) float64 { return rnd.Float64() }, x)
	return x
}

// targets returns f at each row, plus normal noise of a deviation.
func targets(x *mat.Dense, noise float64, f func(row []float64) float64) []float64 {
	y, rnd := make([]float64, x.RawMatrix().Rows), kit.Rand(uint64(x.RawMatrix().Rows)+1000)
	for i := range y {
		y[i] = f(x.RawRowView(i)) + noise*rnd.NormFloat64()
	}
	return y
}

func waves(x []float64) float64 { return 3 + math.Sin(5*x[0]) + math.Cos(3*x[1]) }

func rows(x *mat.Dense, lo, hi int) *mat.Dense {
	return x.Slice(lo, hi, 0, x.RawMatrix().Cols).(*mat.Dense)
}

func vector(v []float64) *mat.VecDense { return mat.NewVecDense(len(v), v) }

func rmse(got, want []float64) float64 {
	return floats.Distance(got, want, 2) / math.Sqrt(float64(len(got)))
}

func fixed(k rff.Kernel, signal, noise float64, landmarks int) gp.Options {
	return gp.Options{Kernel: k, FixKernel: true, SignalVariance: signal, NoiseVariance: noise, MaxLandmarks: landmarks}
}

// landmarksOf finds the landmarks in a draw's map.
func landmarksOf(p *gp.Process) *mat.Dense {
	return kit.Must(p.Draw(1, kit.Rand(1))).Transformer().(*pipeline.Map).Parts()[1].(*nystroem.Map).Landmarks()
}

// gram is signal k(x, y), by the kernel's own Eval.
func gram(k rff.Kernel, signal float64, x, y *mat.Dense) *mat.Dense {
	g := mat.NewDense(x.RawMatrix().Rows, y.RawMatrix().Rows, nil)
	g.Apply(func(i, j int, _ float64) float64 { return signal * k.Eval(x.RawRowView(i), y.RawRowView(j)) }, g)
	return g
}

func solve(a, b mat.Matrix) *mat.Dense {
	var x mat.Dense
	kit.Must(0, x.Solve(a, b))
	return &x
}

func mul(factors ...mat.Matrix) *mat.Dense {
	var product mat.Dense
	product.Product(factors...)
	return &product
}

// requireKriging compares p with the textbook's ordinary kriging, by LU on the bordered
// system, and with the density of Helmert's contrasts. With landmarks, the rows' covariances
// are those of their projections.
func requireKriging(t *testing.T, p *gp.Process, x *mat.Dense, y []float64, landmarks, at *mat.Dense) {
	t.Helper()
	k, signal, noise, n := p.Kernel(), p.SignalVariance(), p.NoiseVariance(), len(y)
	among, across := gram(k, signal, x, x), gram(k, signal, x, at)
	if landmarks != nil {
		weights := solve(gram(k, signal, landmarks, landmarks), gram(k, signal, landmarks, x))
		among, across = mul(weights.T(), gram(k, signal, landmarks, x)), mul(weights.T(), gram(k, signal, landmarks, at))
	}
	missed := float64(n)*signal - mat.Trace(among)
	bordered, right := among.Grow(1, 1).(*mat.Dense), across.Grow(1, 0).(*mat.Dense)
	for i := range n {
		bordered.Set(i, i, bordered.At(i, i)+noise)
		bordered.Set(i, n, 1)
		bordered.Set(n, i, 1)
	}
	right.SetRow(n, slices.Repeat([]float64{1}, at.RawMatrix().Rows))
	weights, covariance := solve(bordered, right), gram(k, signal, at, at)
	covariance.Sub(covariance, mul(weights.T(), right))
	kit.Close(t, "the mean", vector(kit.Must(p.Predict(nil, at))), mul(rows(weights, 0, n).T(), vector(y)), 1e-8)
	got := kit.Must(p.Covariance(nil, at))
	kit.Close(t, "the covariance", got, covariance, 1e-8)
	kit.Close(t, "its transpose", got.T(), got, 0)
	kit.Close(t, "the variance", mat.NewDiagDense(at.RawMatrix().Rows, kit.Must(p.Variance(nil, at))), covariance.DiagView(), 1e-8)

	evidence := -missed / (2 * noise)
	if n > 1 {
		helmert := mat.NewDense(n-1, n, nil)
		for i := range n - 1 {
			size := float64(i + 1)
			floats.AddConst(1/math.Sqrt(size*(size+1)), helmert.RawRowView(i)[:i+1])
			helmert.Set(i, i+1, -math.Sqrt(size/(size+1)))
		}
		contrasts, spread := mul(helmert, vector(y)), mul(helmert, bordered.Slice(0, n, 0, n), helmert.T())
		logDet, _ := mat.LogDet(spread)
		evidence -= (mul(contrasts.T(), solve(spread, contrasts)).At(0, 0) + logDet + float64(n-1)*math.Log(2*math.Pi)) / 2
	}
	kit.Near(t, "the evidence", p.LogEvidence(), evidence, 1e-8)
}

// probes are rows among those of the unit square, on the first of uniform(1, ...), and far away.
func probes() *mat.Dense {
	at := uniform(2, 6, 2)
	at.SetRow(0, uniform(1, 1, 2).RawRowView(0))
	at.SetRow(4, []float64{1.4, 0.5})
	at.SetRow(5, []float64{30, -40})
	return at
}

func TestAgreesWithKriging(t *testing.T) {
	for _, c := range []struct {
		k            rff.Kernel
		noise        float64
		n, landmarks int
	}{
		{matern, 0.1, 1, 0}, {matern, 0.1, 2, 0}, {matern, 1e-6, 50, 0}, {mixed, 0.01, 40, 40}, {kit.Sinc{}, 0.01, 20, 0},
		{matern, 0.1, 2, 1}, {matern, 0.01, 70, 35}, {mixed, 0.01, 40, 12}, {kit.Sinc{}, 0.1, 20, 4},
	} {
		t.Run(fmt.Sprintf("%T %d %d", c.k, c.n, c.landmarks), func(t *testing.T) {
			x := uniform(1, c.n, 2)
			y := targets(x, math.Sqrt(c.noise), waves)
			p := kit.Must(gp.Fit(ctx, x, y, fixed(c.k, 2, c.noise, c.landmarks)))
			var landmarks *mat.Dense
			if c.landmarks > 0 && c.landmarks < c.n {
				landmarks = landmarksOf(p)
			}
			requireKriging(t, p, x, y, landmarks, probes())
		})
	}
}

func TestExtend(t *testing.T) {
	x := uniform(1, 60, 2)
	y := targets(x, 0.1, waves)
	extend := func(p *gp.Process, lo, hi int) *gp.Process { return kit.Must(p.Extend(ctx, rows(x, lo, hi), y[lo:hi])) }

	first := kit.Must(gp.Fit(ctx, rows(x, 0, 10), y[:10], gp.Options{MaxLandmarks: 20}))
	full := extend(extend(first, 10, 11), 11, 20)
	requireKriging(t, full, rows(x, 0, 20), y[:20], nil, probes())
	requireKriging(t, first, rows(x, 0, 10), y[:10], nil, probes())
	if fmt.Sprint(full.Kernel(), full.SignalVariance(), full.NoiseVariance()) != fmt.Sprint(first.Kernel(), first.SignalVariance(), first.NoiseVariance()) {
		t.Error("Extend changed the settings")
	}

	first = kit.Must(gp.Fit(ctx, rows(x, 0, 10), y[:10], fixed(matern, 2, 0.01, 20)))
	requireKriging(t, extend(extend(extend(first, 10, 20), 20, 21), 21, 60), x, y, rows(x, 0, 20), probes())
	crossed := extend(first, 10, 40) // which chooses among all 40
	requireKriging(t, extend(crossed, 40, 60), x, y, landmarksOf(crossed), probes())
}

// Landmarks that span the rows so far are fewer than allowed, and rows elsewhere need more.
func TestExtendAddsLandmarks(t *testing.T) {
	x := uniform(1, 150, 1)
	for i := 80; i < 150; i++ {
		x.Set(i, 0, x.At(i, 0)+float64(i/40-1)*1.5)
	}
	y, at := targets(x, 0.1, func(x []float64) float64 { return math.Sin(3 * x[0]) }), kit.Dense([]float64{0.5}, []float64{1.2}, []float64{2}, []float64{3.5})
	k := rff.Gaussian{LengthScale: 0.5}
	p, exact := kit.Must(gp.Fit(ctx, rows(x, 0, 80), y[:80], fixed(k, 1, 0.01, 60))), kit.Must(gp.Fit(ctx, x, y, fixed(k, 1, 0.01, 0)))
	for i := 80; i < 150; i += 10 {
		p = kit.Must(p.Extend(ctx, rows(x, i, i+10), y[i:i+10]))
	}
	// A row counts as spanned at 1e-9 of its variance, which is 3e-5 of its deviation.
	kit.Close(t, "the mean", vector(kit.Must(p.Predict(nil, at))), vector(kit.Must(exact.Predict(nil, at))), 3e-5)
	kit.Close(t, "the covariance", kit.Must(p.Covariance(nil, at)), kit.Must(exact.Covariance(nil, at)), 3e-5)
	kit.Near(t, "the evidence", p.LogEvidence(), exact.LogEvidence(), 150*3e-5)
}

func TestGradientAgreesWithDifferences(t *testing.T) {
	const h = 1e-5
	x := uniform(1, 40, 2)
	for _, opts := range []gp.Options{fixed(matern, 2, 1e-3, 0), fixed(mixed, 2, 0.01, 0), fixed(matern, 2, 0.01, 15), fixed(mixed, 2, 0.1, 15)} {
		p := kit.Must(gp.Fit(ctx, x, targets(x, 0.1, waves), opts))
		for i := range 6 {
			at, ofMean, ofVariance := probes().RawRowView(i), make([]float64, 2), make([]float64, 2)
			mean, variance, err := p.Gradient(ofMean, ofVariance, at)
			kit.Must(0, err)
			around := kit.Dense(at, []float64{at[0] + h, at[1]}, []float64{at[0] - h, at[1]}, []float64{at[0], at[1] + h}, []float64{at[0], at[1] - h})
			m, v := kit.Must(p.Predict(nil, around)), kit.Must(p.Variance(nil, around))
			kit.Close(t, "the mean and its gradient", vector([]float64{ofMean[0], ofMean[1], mean}), vector([]float64{(m[1] - m[2]) / (2 * h), (m[3] - m[4]) / (2 * h), m[0]}), 1e-6)
			kit.Close(t, "the variance and its gradient", vector([]float64{ofVariance[0], ofVariance[1], variance}), vector([]float64{(v[1] - v[2]) / (2 * h), (v[3] - v[4]) / (2 * h), v[0]}), 1e-6)
		}
	}
}
