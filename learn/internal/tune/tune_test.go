package tune

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/random"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn/internal/solve"
)

func unitMapOf(t *testing.T, dim, frequencies int) *rff.FeatureMap {
	tn := &tuner{sample: &sample{columns: &columns{varying: make([]column, dim)}}, run: job.New(t.Context(), 1)}
	return kit.Must(tn.drawMap(frequencies, random.Seeded(1)))
}

func centred(m *mat.Dense) *mat.Dense {
	c := mat.DenseCopyOf(m)
	c.Apply(func(_, j int, v float64) float64 { return v - stat.Mean(mat.Col(nil, j, m), nil) }, c)
	return c
}

// processLoss is -ln p(y) of the Gaussian process with covariance I + ZZᵀ/alpha, at the best noise, less a constant.
func processLoss(z, y *mat.Dense, alpha float64, sharedNoise bool) (loss float64) {
	n, targets := y.Dims()
	var covariance mat.SymDense
	covariance.SymOuterK(1/alpha, centred(z))
	for i := range n {
		covariance.SetSym(i, i, covariance.At(i, i)+1)
	}
	var factor mat.Cholesky
	var solved, residuals mat.Dense
	factor.Factorize(&covariance)
	kit.Must(0, factor.SolveTo(&solved, centred(y)))
	residuals.Mul(centred(y).T(), &solved)
	for k := range targets {
		residual := residuals.At(k, k)
		if sharedNoise {
			residual = residuals.Trace() / float64(targets)
		}
		loss += float64(n-1) * math.Log(residual) / float64(2*targets)
	}
	return loss + factor.LogDet()/2
}

func TestGradientIsThatOfTheEvidence(t *testing.T) {
	x, y, m := kit.Normal(1, 40, 3), kit.Normal(2, 40, 2), unitMapOf(t, 3, 12)
	y.Apply(func(i, k int, e float64) float64 { return math.Sin(2*x.At(i, k)) + float64(1+k)*e/10 }, y)
	scaled := func(scales []float64) *mat.Dense {
		var s mat.Dense
		s.Apply(func(_, j int, v float64) float64 { return v / scales[j] }, x)
		return &s
	}
	for _, isLabels := range []bool{false, true} {
		loss := func(point []float64) float64 {
			return processLoss(kit.Must(m.Transform(nil, scaled(point))), y, point[3], isLabels)
		}
		point, grad, e := []float64{0.8, 2, 1.3, 0.05}, make([]float64, 4), newEvidence(size{40, 12}, 3, 2, isLabels)
		e.x, e.y = matrix.Of(scaled(point)), matrix.Of(y)
		kit.Near(t, "the loss", kit.Must(e.gradient(job.New(t.Context(), 1), grad, m, &point[3])), loss(point), 1e-9)
		for j, got := range grad {
			const h = 1e-5
			up, down := slices.Clone(point), slices.Clone(point)
			up[j], down[j] = point[j]*math.Exp(h), point[j]*math.Exp(-h)
			kit.Near(t, "a derivative", got, (loss(up)-loss(down))/(2*h), 1e-6)
		}
	}
}

func describe(t *testing.T, x mat.Matrix) *columns {
	src := kit.Must(matrix.Open("x", x, 0))
	return kit.Must(describeColumns(job.New(t.Context(), 1), src, random.Prefix(random.Seeded(0), src.Rows, src.Rows)))
}

func TestOutliersLieBeyondAGap(t *testing.T) {
	const n = 400
	normal := kit.Normal(1, n, 1).RawMatrix().Data
	for name, c := range map[string]struct {
		value func(i int) float64
		bad   float64 // in rows 5 and 6, unless it is NaN
	}{
		"normal":              {func(i int) float64 { return normal[i] }, -9999},
		"zeros among times":   {func(i int) float64 { return 1.7e9 + 3600*normal[i] }, 0},
		"a rare flag":         {func(i int) float64 { return float64(i % 20 / 19) }, 1e12},
		"a long tail":         {func(i int) float64 { return math.Exp(2 * normal[i]) }, math.NaN()},
		"two tight clusters":  {func(i int) float64 { return float64(i%3/2) + normal[i]/1000 }, math.NaN()},
		"a flag seen 3 times": {func(i int) float64 { return float64(i / (n - 3)) }, math.NaN()},
	} {
		x, want := mat.NewDense(n, 2, nil), make([]bool, n)
		var inliers []float64
		for i := range n {
			x.SetRow(i, []float64{7, c.value(i)})
			if (i == 5 || i == 6) && !math.IsNaN(c.bad) {
				x.Set(i, 1, c.bad)
				want[i] = true
			} else {
				inliers = append(inliers, c.value(i))
			}
		}
		for _, form := range []mat.Matrix{x, kit.Scattered{M: x}} {
			cols := describe(t, form)
			if len(cols.varying) != 1 || !slices.Equal(cols.outlying, want) {
				t.Fatalf("%s: columns %+v, outlying rows %v", name, cols.varying, cols.outlying)
			}
			kit.Near(t, name+": the deviation over that of the inliers", cols.deviations()[0]/stat.PopStdDev(inliers, nil), 1, 1e-6)
		}
	}
}

// Fit has two ways to choose alpha, which must find the same curve.
func TestSteppingThroughAlphasFindsTheBest(t *testing.T) {
	const n = 150
	r, x, y := job.New(t.Context(), 1), kit.Normal(1, n, 3), kit.Normal(2, n, 2)
	y.Apply(func(i, k int, e float64) float64 { return math.Sin(2*x.At(i, k)) + e/10 }, y)
	d := design.Data{Features: kit.Must(design.Open(unitMapOf(t, 3, 30), x, 1)), Targets: kit.Must(design.MatrixTargets(y))}
	system, c := kit.Must(solve.NewSystem(r, solve.Independent(d))), Choice{outlying: make([]bool, n)}
	best, curve, err := newTally(system, d.Targets, c.outlying, n, 0).compareAll(r, system)
	kit.Must(0, err)
	for _, c.alpha = range []float64{best.alpha / 30, best.alpha, 100 * best.alpha} {
		for _, rows := range []int{n, n / 2} {
			result := kit.Must(c.fitNearAlpha(r, kit.Must(solve.NewFactored(r, system, rows)), newTally(system, d.Targets, c.outlying, n, 0)))
			a := slices.Index(curve.Alphas, result.Alpha)
			kit.Near(t, "the loss over all rows", result.Loss, curve.MeanLoss(a), 1e-12)
			kit.Near(t, "the index of alpha", float64(a), float64(best.index), float64(n/rows-1))
		}
	}
}

func TestNearestNeighboursAgreeWithASort(t *testing.T) {
	x := matrix.Of(kit.Normal(1, 200, 3))
	for _, workers := range []int{1, 2, 5, 16} {
		for i, got := range nearestNeighbours(job.New(t.Context(), workers), x) {
			distances, order := make([]float64, x.Rows), make([]int, x.Rows)
			for j := range distances {
				distances[j] = floats.Distance(x.Row(i), x.Row(j), 2)
			}
			floats.Argsort(distances, order)
			if !slices.Equal(got[:], order[1:][:len(got)]) {
				t.Fatalf("row %d has the neighbours %v, want %v", i, got, order[1:][:len(got)])
			}
		}
	}
}

func TestResidualsShowDetailThatATrialMisses(t *testing.T) {
	const n, runs = 1000, 12
	alarms := func(ripple float64) (count float64) {
		for seed := range uint64(runs) {
			x, y := kit.Normal(seed, n, 1), kit.Normal(100+seed, n, 1)
			y.Apply(func(i, _ int, e float64) float64 { return 3*math.Sin(x.At(i, 0)) + ripple*math.Sin(40*x.At(i, 0)) + e }, y)
			r := job.New(t.Context(), 1)
			s, _, err := drawSample(r, kit.Must(matrix.Open("x", x, 0)), kit.Must(design.MatrixTargets(y)), 0)
			tn := &tuner{sample: kit.Must(s, err), run: r, frequencies: 16}
			if kit.Must(tn.missesDetail(kit.Must(tn.try([]float64{2}, screenSize, 0)))) {
				count++
			}
		}
		return count
	}
	// Each of three tests has a level of at most 0.067. The ripple has a fifth of the residuals' variance, which is 9 standard errors.
	const level = 0.2
	kit.Near(t, "the false alarms", alarms(0), 0, runs*level+3*math.Sqrt(runs*level*(1-level)))
	kit.Near(t, "the alarms at a ripple", alarms(0.7), runs, 0)
}
