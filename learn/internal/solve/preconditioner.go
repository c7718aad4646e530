package solve

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
)

// A preconditioner approximates the inverse Hessian of a penalised, weighted linear
// model, for one set of weights and the alpha last set.
//
// The Hessian is [Z 1]ᵀW[Z 1], plus alpha on the coefficients. Eliminating the intercept
// leaves ZᵀWZ + alpha I for centred Z, which an approximation stands for.
type preconditioner struct {
	plan
	approximation approximation
	// inflation is the factor, from 1 up, by which the approximation has had to raise alpha.
	// solve may fall short by that much, in the directions where the penalty is all there is.
	inflation float64

	unit float64 // the weights are divided by this, as logistic curvatures can be near underflow
}

// An approximation stands for the centred ZᵀWZ + alpha I. There is a type for each method.
type approximation interface {
	// describe returns what it has found out about the features.
	describe() moments
	// factorise prepares for solves at alpha, and returns the inflation.
	factorise(alpha float64) (float64, error)
	// solve multiplies the coefficients in each row of g by the inverse, and leaves the intercepts undefined.
	solve(g matrix.View) error
}

// moments describe weighted features.
type moments struct {
	weight float64 // of all rows
	mean   []float64
	trace  float64 // of the centred ZᵀWZ
}

func (m moments) describe() moments { return m }

// newPreconditioner makes the best one that takes about as long as effort passes. Some weight
// is positive. leastAlpha is the least that setAlpha will get, if that is known, or else 0.
func newPreconditioner(r job.Run, f *design.Features, effort, leastAlpha float64) (*preconditioner, error) {
	p := &preconditioner{plan: shapeOf(f).plan(effort), unit: 1}
	if f.Weights != nil {
		p.unit = floats.Max(f.Weights)
		weights := slices.Clone(f.Weights)
		for i := range weights {
			weights[i] /= p.unit
		}
		f = f.Reweighted(weights)
	}
	var err error
	if p.rows < float64(f.Rows) {
		p.approximation, err = p.approximateQuickly(r.Quiet(), f, leastAlpha/p.unit)
	} else {
		p.approximation, err = p.approximate(r.Quiet(), f, leastAlpha/p.unit)
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

func (p plan) approximate(r job.Run, f *design.Features, leastAlpha float64) (approximation, error) {
	switch p.method {
	case byDiagonal:
		return newDiagonal(r, f)
	case bySketch:
		return newSketch(r, f, int(p.rows), leastAlpha)
	case bySample:
		return newSample(r, f, p.rows)
	}
	panic("solve: a method has no approximation")
}

// approximateQuickly is approximate for a plan that is inexact anyway. Its products are
// in float32, where their rounding is far below the shift.
func (p plan) approximateQuickly(r job.Run, f *design.Features, leastAlpha float64) (approximation, error) {
	const (
		rounding              = 3e-8        // of float32, as a share of the trace
		leastTrace, mostTrace = 1e-10, 1e20 // well within its range
		mostSurprise          = 10          // of the trace over its estimate; more shows an outlier that the estimate missed
	)
	estimate, err := f.RoughTrace(r)
	if err != nil {
		return nil, err
	}
	shift := leastAlpha
	if p.method == bySample {
		shift = sampleShift(leastAlpha, estimate, p.rows, f.Rows)
	}
	if shift >= rounding*estimate && estimate > leastTrace && estimate < mostTrace {
		single := r
		single.Single = true
		a, err := p.approximate(single, f, leastAlpha)
		if err != nil {
			return nil, err
		}
		if a.describe().trace <= mostSurprise*estimate {
			return a, nil
		}
	}
	return p.approximate(r, f, leastAlpha)
}

// setAlpha factorises for a positive alpha.
func (p *preconditioner) setAlpha(alpha float64) (err error) {
	p.inflation, err = p.approximation.factorise(min(alpha/p.unit, mostShift))
	return err
}

// solve multiplies each row of g, coefficients and then intercept, by the approximate inverse.
func (p *preconditioner) solve(g matrix.View) error {
	m := p.approximation.describe()
	f := len(m.mean)
	intercepts := make([]float64, g.Rows)
	for k := range g.Rows {
		row := g.Row(k)
		floats.Scale(1/p.unit, row)
		floats.AddScaled(row[:f], -row[f], m.mean)
		intercepts[k] = row[f] / m.weight
	}
	if err := p.approximation.solve(g); err != nil {
		return err
	}
	for k, intercept := range intercepts {
		g.Row(k)[f] = intercept - floats.Dot(g.Row(k)[:f], m.mean)
	}
	return nil
}
