package solve

import (
	"cmp"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
)

// dual is the system in the space of the rows, as in kernel ridge regression: with S the
// centred, scaled features, (SSᵀ + alpha I)a = y and W = aᵀS.
//
// Centring leaves SSᵀ the null vector u of the weights' roots. The Gram matrix here has
// lift uuᵀ added, for unit u, which changes no solution and keeps a tiny alpha's digits.
type dual struct {
	*design.RowSpace
	centredTargets
	y           matrix.View // all of those
	data        Data
	trace, lift float64
}

func newDual(r job.Run, d Data) (System, error) {
	targets, err := readTargets(r, d.Data)
	if err != nil {
		return nil, err
	}
	kept := d.Reweighted(d.Weights) // a copy, since Keep moves the origin
	if err := kept.Keep(r, design.Budget/2); err != nil {
		return nil, err
	}
	space, err := kept.RowSpace(r)
	if err != nil {
		return nil, err
	}
	s := &dual{space, targets, targets.rows(0, d.Rows), d, space.Trace(), space.Trace() / float64(d.Rows)}
	total := d.TotalWeight()
	for i, root := range s.Roots {
		floats.AddScaled(s.Gram.Row(i)[:i+1], s.lift*root/total, s.Roots[:i+1])
	}
	return s, nil
}

func (s *dual) Trace() float64 { return s.trace }

// scaledTargets returns a row for each target, scaled by the weights' roots.
func (s *dual) scaledTargets() matrix.View {
	b := matrix.New(s.y.Cols, s.Rows)
	for i, root := range s.Roots {
		for t, v := range s.y.Row(i) {
			b.Row(t)[i] = root * v
		}
	}
	return b
}

func (s *dual) Solve(r job.Run, alpha float64) (Solution, error) {
	if alpha == 0 { // fewer rows than features have no single least-squares solution
		return Solution{}, errSingular(alpha)
	}
	const (
		tinyAlpha = 1e-9 // of the trace: near enough to the rounding of SSᵀ for that to show
		lopsided  = 1e4  // the trace, over what it would be without the largest quarter of the features
	)
	if alpha < tinyAlpha*s.trace && s.trace > lopsided*traceAt(0.75, s.Squares) {
		// The large features have rounded the others out of SSᵀ. SᵀS keeps each to its own precision.
		byFeatures, err := newPrimal(r.Quiet(), s.data)
		if err != nil {
			return Solution{}, err
		}
		return byFeatures.Solve(r, alpha)
	}
	l, ok := r.Cholesky(s.Gram, alpha)
	if !ok {
		return Solution{}, cmp.Or(r.Ctx.Err(), errSingular(alpha))
	}
	a, parameters := s.scaledTargets(), s.NewParameters(s.y.Cols)
	r.Solve(a, l)
	if err := s.Expand(r, parameters, a); err != nil {
		return Solution{}, err
	}
	for t, mean := range s.mean {
		row := parameters.Row(t)
		row[s.Cols] = mean - floats.Dot(row[:s.Cols], s.Mean)
	}
	solution := Solution{Alpha: alpha}
	solution.Coef, solution.Intercepts = s.Split(parameters)
	if !solution.finite() {
		return Solution{}, errSingular(alpha)
	}
	return solution, r.Report("solve", 1, 1)
}

// LeaveOneOut is that of the primal system, in which the scaled residuals are alpha a,
// and 1 - wh is alpha times the diagonal of the inverse, less u's part of it.
func (s *dual) LeaveOneOut(r job.Run, alphas []float64, _ bool, visit Visitor) (Curve, error) {
	_, testWeights := s.data.testRows(s.Rows)
	path := newPath(r, s.Gram, s.scaledTargets(), alphas)
	curve := newCurve(alphas, s.variances, s.data.Targets.IsLabels, s.data.units)
	total := s.TotalWeight()
	step := path.batchRows()
	for first := 0; first < s.Rows; first += step {
		end := min(first+step, s.Rows)
		path.each(path.basis.Slice(first, end, 0, s.Rows), func(i, a int, inverse float64, coefs, spare []float64) {
			i += first
			alpha, weight := alphas[a], s.Weight(i)
			rest := alpha * (inverse - weight/total/(alpha+s.lift))
			if together := s.data.leftOut(i); together != weight {
				rest = 1 - together/weight*(1-rest)
			}
			if !(rest > leastRest) {
				curve.exclude(a)
				return
			}
			residuals := floats.ScaleTo(coefs, alpha/s.Roots[i]/rest, coefs)
			curve.add(a, testWeights[i]/total, residuals, s.y.Row(i))
			if visit != nil {
				visit(LeftOut{i, a, testWeights[i], 1 - rest, floats.AddTo(spare, s.y.Row(i), s.mean), residuals})
			}
		})
		if err := r.Report(chooseAlpha, end, s.Rows); err != nil {
			return Curve{}, err
		}
	}
	return curve, nil
}
