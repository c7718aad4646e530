package solve

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
	kit "github.com/rff/rff/internal/testkit"
)

// identity is the map whose features are its input.
type identity int

func (m identity) InputDim() int  { return int(m) }
func (m identity) OutputDim() int { return int(m) }
func (identity) Transform(dst *mat.Dense, x mat.Matrix) (*mat.Dense, error) {
	dst.Copy(x)
	return dst, nil
}

func data(z, y *mat.Dense, weights []float64) Data {
	f := kit.Must(design.Open(identity(z.RawMatrix().Cols), z, 0))
	return Independent(design.Data{Features: f.Weighted(weights), Targets: kit.Must(design.MatrixTargets(y))})
}

// residualsWithout fits all rows but one, as one least-squares problem, and returns its errors on that row.
func residualsWithout(z, y *mat.Dense, weights []float64, alpha float64, out int) *mat.Dense {
	n, f := z.Dims()
	a, b := mat.NewDense(n+f, f+1, nil), mat.NewDense(n+f, y.RawMatrix().Cols, nil)
	for i := range n {
		if i != out {
			root := math.Sqrt(weights[i])
			a.RowView(i).(*mat.VecDense).ScaleVec(root, mat.NewVecDense(f+1, append(mat.Row(nil, i, z), 1)))
			b.RowView(i).(*mat.VecDense).ScaleVec(root, y.RowView(i))
		}
	}
	for j := range f {
		a.Set(n+j, j, math.Sqrt(alpha))
	}
	var w, residuals mat.Dense
	kit.Must(0, w.Solve(a, b))
	residuals.Mul(kit.Dense(append(mat.Row(nil, out, z), 1)), &w)
	residuals.Sub(&residuals, kit.Dense(y.RawRowView(out)))
	return &residuals
}

func TestWeightedLeaveOneOutAgreesWithBruteForce(t *testing.T) {
	r, alphas := job.New(t.Context(), 0), []float64{100, 1, 1e-3, 1e-7}
	for _, n := range []int{7, 15, 16, 30} { // the first is solved in the rows' space
		z, y, weights, total := kit.Normal(1, n, 15), kit.Normal(2, n, 2), make([]float64, n), 0.0
		for i, v := range kit.Normal(3, n, 1).RawMatrix().Data {
			weights[i] = math.Exp(v)
			total += weights[i]
		}
		curve := kit.Must(kit.Must(NewSystem(r, data(z, y, weights))).LeaveOneOut(r, alphas, false, nil))
		for a, alpha := range alphas {
			var want [2]float64
			for i := range n {
				for k, e := range residualsWithout(z, y, weights, alpha, i).RawRowView(0) {
					want[k] += weights[i] * e * e / total
				}
			}
			for k := range want {
				kit.Near(t, fmt.Sprint("n ", n, ", alpha ", alpha), curve.Loss(a, k)/want[k], 1, 1e-10/min(1e-2, alpha))
			}
		}
	}
}

func TestManyTargetsHaveTheLossesThatEachHasAlone(t *testing.T) {
	r, alphas := job.New(t.Context(), 0), logSpaced(100, 0.01, 1)
	z, y := kit.Normal(1, 20, 4), kit.Normal(2, 20, 400) // the alphas then come in groups of two
	all := kit.Must(kit.Must(NewSystem(r, data(z, y, nil))).LeaveOneOut(r, alphas, false, nil))
	last := kit.Must(kit.Must(NewSystem(r, data(z, mat.DenseCopyOf(y.ColView(399)), nil))).LeaveOneOut(r, alphas, false, nil))
	for a := range alphas {
		kit.Near(t, "a loss", all.Loss(a, 399), last.Loss(a, 0), 1e-12)
	}
}

func TestASampleRanksTheAlphasAsAllRowsDo(t *testing.T) {
	const n = 30000
	r, alphas := job.New(t.Context(), 0), logSpaced(1e7, 10, 1)
	z, y, weights := kit.Normal(1, n, 4), kit.Normal(2, n, 1), make([]float64, n)
	for i := range n { // sorted rows, of which a few hold half the weight and are noisier
		weights[i] = 1
		if i >= n-30 {
			weights[i] = 1000
			y.Set(i, 0, 3*y.At(i, 0))
		}
		y.Set(i, 0, y.At(i, 0)+z.At(i, 0))
	}
	system := kit.Must(NewSystem(r, data(z, y, weights)))
	exact, sampled := kit.Must(system.LeaveOneOut(r, alphas, false, nil)), kit.Must(system.LeaveOneOut(r, alphas, true, nil))
	for a := range alphas { // the light half's mean of 4096 squares of variance up to 2 has a deviation of 0.044
		if got, want := sampled.MeanLoss(a), exact.MeanLoss(a); got == want || math.Abs(got-want) > 4.5*0.044/2 {
			t.Errorf("at alpha %g the loss is %g on a sample, and %g on all rows", alphas[a], got, want)
		}
	}
	kit.Near(t, "the sample's choice", exact.MeanLoss(sampled.Best())/exact.MeanLoss(exact.Best()), 1, 0.002)
}

func TestAScaledToleranceShrinksWithTheResiduals(t *testing.T) {
	const rows, alpha = 1000, 1e-3
	r, x := job.New(t.Context(), 0), kit.Normal(1, rows, 3)
	y := mat.NewDense(rows, 1, nil)
	y.Apply(func(i, _ int, _ float64) float64 { return math.Sin(x.At(i, 0)) }, y)
	d := design.Data{Features: kit.Must(design.Open(fourier(2, 50), x, 0)), Targets: kit.Must(design.MatrixTargets(y))}
	kit.Must(0, d.Keep(r, design.Budget))
	s := conjugateGradients{Features: d.Features, centredTargets: kit.Must(readTargets(r, d))}
	s.preconditioner = &preconditioner{plan: plan{best: true}, approximation: kit.Must(newSample(r, d.Features, 100, design.Exact)), unit: 1}
	objective := func(g goal) float64 {
		parameters := d.NewParameters(1)
		s.stepsLeft = maxRidgeSteps
		kit.Must(0, s.solve(&job.Convergence{Run: r}, parameters, g))
		return kit.Must(s.residual(r, d.NewParameters(1), parameters, alpha))[0]
	}
	least := objective(goal{alpha: alpha, tolerance: 1e-7})
	unexplained := least / (rows * s.variances[0])
	kit.Near(t, "the objective", objective(goal{alpha: alpha, tolerance: looseTolerance, scaled: true})/least, 1, 4*looseTolerance*looseTolerance*unexplained)
}
