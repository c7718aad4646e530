package solve

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
)

// A System is data that is ready to be solved exactly at any alpha.
type System interface {
	// Trace is that of the centred ZᵀZ.
	Trace() float64
	// LeaveOneOut returns each row's exact error under the fit to all other rows, averaged
	// over all rows or, if sampled is set and they far outnumber the features, over a sample.
	// Generalised cross-validation would be quicker, but fails near n = F and on outliers.
	// visit may be nil.
	LeaveOneOut(r job.Run, alphas []float64, sampled bool, visit Visitor) (Curve, error)
	Solve(r job.Run, alpha float64) (Solution, error)
}

// A LeftOut is a row that was left out of the fit at one alpha.
type LeftOut struct {
	Row, Alpha   int     // indices, of the data's rows and of the alphas
	Weight       float64 // in a sample, that of all the rows that it stands for
	Leverage     float64
	Y, Residuals []float64
}

// A Visitor sees rows as they are left out: those of one alpha in order, and several alphas side by side.
// It must not keep their slices.
type Visitor func(LeftOut)

// NewSystem reads the data once, into the smaller of an F x F and an n x n matrix.
func NewSystem(r job.Run, d Data) (System, error) {
	if err := design.CheckStatistics(d.Cols, d.Targets.Cols); err != nil {
		return nil, err
	}
	if d.isDual() {
		return newDual(r, d)
	}
	return newPrimal(r, d)
}

// RidgeDirect solves at the one alpha given, or at the best by leave-one-out error of
// several, which fall, or of a wide range. The Search is set even if the system is then singular.
func RidgeDirect(r job.Run, d Data, given []float64) (Solution, error) {
	system, err := NewSystem(r, d)
	if err != nil {
		return Solution{}, err
	}
	alphas := CandidateAlphas(given, system.Trace())
	search := Search{Criterion: math.Inf(1), IsLopsided: d.isLopsided(alphas, given, system.Trace())}
	best := 0
	if len(alphas) > 1 {
		curve, err := system.LeaveOneOut(r, alphas, len(given) == 0, nil)
		if err != nil {
			return Solution{}, err
		}
		best = curve.Best()
		if err := d.checkJudged(curve, best); err != nil {
			return Solution{}, err
		}
		search.Criterion = curve.Criterion(best)
	}
	solution, err := system.Solve(r, alphas[best])
	solution.Search = search
	return solution, err
}

// isLopsided reports whether the floor ends some candidate alphas, and would hide typical features.
func (d Data) isLopsided(alphas, given []float64, trace float64) bool {
	return len(alphas) != len(given) && typicalTraces(trace, d.Features).isLopsided()
}

// checkJudged fails if a weight has kept even the best alpha from being judged.
func (d Data) checkJudged(curve Curve, best int) error {
	if d.Weights != nil && math.IsInf(curve.Criterion(best), 1) {
		return errs.Parameter("one of the Weights is so far above the rest that its row cannot be left out to choose alpha; " +
			"lower it, or give one alpha")
	}
	return nil
}

// Ridge returns the solution for some statistics, and the Cholesky factor of ZᵀZ + alpha I.
func Ridge(r job.Run, s *design.Statistics, alpha float64) (Solution, matrix.View, error) {
	l, ok := r.Cholesky(s.Gram(), alpha)
	if !ok {
		return Solution{}, l, cmp.Or(r.Ctx.Err(), errSingular(alpha))
	}
	coef := s.CrossMoments()
	r.Solve(coef, l)
	solution, err := centredSolution(r, coef, s.Mean(), alpha)
	return solution, l, err
}

// solveEquations is Ridge for equations.
func solveEquations(r job.Run, e *design.Equations, alpha float64) (Solution, error) {
	factor, err := e.Gram.Factorise(r, alpha)
	if factor == nil {
		return Solution{}, cmp.Or(err, errSingular(alpha))
	}
	defer factor.Release()
	coef := matrix.Clone(e.CrossMoments)
	if err := factor.Solve(r, coef); err != nil {
		return Solution{}, err
	}
	return centredSolution(r, coef, e.Mean(), alpha)
}

// centredSolution gives the coefficients of centred rows their intercepts, from the mean of [z y].
func centredSolution(r job.Run, coef matrix.View, mean []float64, alpha float64) (Solution, error) {
	solution := Solution{Coef: coef, Intercepts: mean[coef.Cols:], Alpha: alpha}
	for t := range solution.Intercepts {
		solution.Intercepts[t] -= floats.Dot(coef.Row(t), mean[:coef.Cols])
	}
	if !solution.finite() {
		return Solution{}, cmp.Or(r.Ctx.Err(), errSingular(alpha))
	}
	return solution, r.Report("solve", 1, 1)
}

// leastRest is the least 1 - leverage that is more than rounding. A row with less cannot be left out.
const leastRest = 1e-14

// primal is the system ZᵀZ + alpha I.
type primal struct {
	*design.Statistics
	data Data
}

func newPrimal(r job.Run, d Data) (System, error) {
	s, err := d.Statistics(r)
	return primal{s, d}, err
}

func (p primal) Solve(r job.Run, alpha float64) (Solution, error) {
	solution, _, err := Ridge(r, p.Statistics, alpha)
	return solution, err
}

// LeaveOneOut divides each residual by 1 - wh, for the row's weight w and leverage
// h = 1/Σw + zᵀ(ZᵀZ + alpha I)⁻¹z. A row's copies are left out with it, so their weights add.
func (p primal) LeaveOneOut(r job.Run, alphas []float64, sampled bool, visit Visitor) (Curve, error) {
	path := newPath(r, p.Gram(), p.CrossMoments(), alphas)
	if err := r.Report("reduce", 1, 1); err != nil {
		return Curve{}, err
	}
	rows, weights := p.data.judgedRows(sampled)
	d := p.data.only(rows)

	f := p.Features
	mean := p.Mean()[f:]
	curve := newCurve(alphas, floats.ScaleTo(make([]float64, p.Targets), 1/p.Weight, p.Squares), d.Targets.IsLabels, p.data.units)
	var blockBuf, rotatedBuf []float64
	for first := 0; first < d.Rows; first += path.batchRows() {
		block := matrix.Padded(&blockBuf, min(path.batchRows(), d.Rows-first), f+p.Targets)
		if err := p.fillCentred(r, d, block, first); err != nil {
			return Curve{}, err
		}
		path.each(path.rotate(&rotatedBuf, block.Slice(0, block.Rows, 0, f)), func(i, a int, quadratic float64, fitted, spare []float64) {
			rest := 1 - p.data.leftOut(rows[first+i])*(1/p.Weight+quadratic)
			if !(rest > leastRest) {
				curve.exclude(a)
				return
			}
			centred, residuals := block.Row(i)[f:], fitted
			for t, v := range centred {
				residuals[t] = (v - fitted[t]) / rest
			}
			curve.add(a, weights[first+i]/p.Weight, residuals, centred)
			if visit != nil {
				visit(LeftOut{rows[first+i], a, weights[first+i], 1 - rest, floats.AddTo(spare, centred, mean), residuals})
			}
		})
		if err := r.Report(chooseAlpha, first+block.Rows, d.Rows); err != nil {
			return Curve{}, err
		}
	}
	return curve, nil
}
