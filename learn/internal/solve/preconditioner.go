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
	alpha     float64

	unit float64 // the weights are divided by this, as logistic curvatures can be near underflow
}

// An approximation stands for the centred ZᵀWZ + alpha I. There is a type for each method.
type approximation interface {
	// describe returns what it has found out about the features.
	describe() moments
	// factorise prepares for solves at alpha, and returns the inflation.
	factorise(r job.Run, alpha float64) (float64, error)
	// solve multiplies the coefficients in each row of g by the inverse, and leaves the intercepts undefined.
	solve(r job.Run, g matrix.View) error
}

// moments describe weighted features.
type moments struct {
	weight float64 // of all rows
	mean   []float64
	trace  float64 // of the centred ZᵀWZ
	// isWhole says that the approximation is the matrix of all the rows, and so is right but for its inflation.
	isWhole bool
}

func (m moments) describe() moments { return m }

// newPreconditioner follows a plan. Some weight is positive. leastAlpha is the least that setAlpha will get, if that is known, or else 0.
func newPreconditioner(r job.Run, f *design.Features, plan plan, leastAlpha float64) (*preconditioner, error) {
	p := &preconditioner{plan: plan, unit: 1}
	if f.Weights != nil {
		p.unit = floats.Max(f.Weights)
		weights := slices.Clone(f.Weights)
		for i := range weights {
			weights[i] /= p.unit
		}
		f = f.Reweighted(weights)
	}
	if err := p.approximateQuickly(r.Quiet(), f, leastAlpha/p.unit); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *preconditioner) approximate(r job.Run, f *design.Features, precision design.Precision) (err error) {
	switch p.method {
	case byDiagonal:
		p.approximation, err = newDiagonal(r, f)
	case bySketch:
		p.approximation, err = newSketch(r, f, int(p.rows), precision)
	case bySample:
		p.approximation, err = newSample(r, f, p.rows, precision)
	case byLightSample:
		p.approximation, err = newLightSample(r, f, int(p.rows))
	}
	return err
}

// approximateQuickly makes Rough products, where they take any time and the shift allows them.
func (p *preconditioner) approximateQuickly(r job.Run, f *design.Features, leastAlpha float64) error {
	const (
		leastTrace, mostTrace = 1e-10, 1e20 // well within float32's range
		briefWork             = 1 << 28     // multiply-adds, which take a few milliseconds
		mostSurprise          = 10          // of the trace over its estimate; more shows an outlier that the estimate missed
	)
	if p.method == byDiagonal || p.method == byLightSample || p.rows*float64(f.Cols)*min(p.rows, float64(f.Cols)) <= briefWork {
		return p.approximate(r, f, design.Exact)
	}
	estimate, err := f.RoughTrace(r)
	if err != nil {
		return err
	}
	shift := leastAlpha
	if p.method == bySample {
		shift = sampleShift(leastAlpha, estimate, p.rows, f.Rows)
	}
	if shift >= design.RoughRounding*estimate && estimate > leastTrace && estimate < mostTrace {
		if err := p.approximate(r, f, design.Rough); err != nil {
			return err
		}
		if p.approximation.describe().trace <= mostSurprise*estimate {
			return nil
		}
	}
	return p.approximate(r, f, design.Exact)
}

// setAlpha factorises for a positive alpha.
func (p *preconditioner) setAlpha(r job.Run, alpha float64) (err error) {
	if alpha == p.alpha {
		return nil
	}
	p.alpha = alpha
	p.inflation, err = p.approximation.factorise(r, min(alpha/p.unit, mostShift))
	return err
}

// solve multiplies each row of g, coefficients and then intercept, by the approximate inverse.
func (p *preconditioner) solve(r job.Run, g matrix.View) error {
	m := p.approximation.describe()
	f := len(m.mean)
	intercepts := make([]float64, g.Rows)
	for k := range g.Rows {
		row := g.Row(k)
		floats.Scale(1/p.unit, row)
		floats.AddScaled(row[:f], -row[f], m.mean)
		intercepts[k] = row[f] / m.weight
	}
	if err := p.approximation.solve(r, g); err != nil {
		return err
	}
	for k, intercept := range intercepts {
		g.Row(k)[f] = intercept - floats.Dot(g.Row(k)[:f], m.mean)
	}
	return nil
}
