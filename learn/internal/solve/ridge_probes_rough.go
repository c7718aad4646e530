package solve

import (
	"errors"
	"slices"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
)

// searchByProbes chooses alpha on Rough equations, and refines that fit to the goal. Where their rounding could hide a better
// alpha, as it does for smooth features of a few columns or a nearly exact fit, it starts again on Exact ones.
func searchByProbes(r job.Run, d Data, given []float64, g goal) (Solution, error) {
	p, err := newProbing(r, d, given)
	if err != nil {
		return Solution{}, err
	}
	promising, err := p.roughPromises(r)
	if err != nil {
		return Solution{}, err
	}
	if promising {
		solution, err := p.roughly(r, g)
		if !errors.Is(err, errNotConverged) {
			return solution, err
		}
		r = again(r)
	}
	return p.exactly(r)
}

func (p *probing) exactly(r job.Run) (Solution, error) {
	e, err := p.probed.Equations(r, design.Exact)
	if err != nil {
		return Solution{}, err
	}
	c, err := p.choose(r, e, CandidateAlphas(p.given, e.Trace()))
	if err != nil {
		return Solution{}, err
	}
	if c.parameters.Rows == 0 {
		return Solution{}, errSingular(c.alpha)
	}
	return p.targets.solution(p.probed.Features, c.parameters, c.alpha)
}

// roughly returns errNotConverged if Rough equations will not do.
func (p *probing) roughly(r job.Run, g goal) (Solution, error) {
	const (
		resolvedLoss = 1e-4 // of a target's variance: far above what rounding adds
		steps        = 8    // each gains a digit at the least
	)
	e, err := p.probed.Equations(r, design.Rough)
	if err != nil {
		return Solution{}, err
	}
	whole := wholeSketch(p.probed.Features, e, design.Rough)
	defer whole.release()
	alphas, err := p.resolvedAlphas(r, e)
	if err != nil {
		return Solution{}, err
	}
	if alphas == nil {
		return Solution{}, errNotConverged
	}
	c, err := p.choose(r, e, alphas)
	if err != nil {
		return Solution{}, err
	}
	if c.leastLoss < resolvedLoss {
		return Solution{}, errNotConverged
	}
	f := p.probed.Features // which a pass or two do not repay keeping
	s := &conjugateGradients{centredTargets: p.targets, precisions: &precisions{exact: f, kept: f}}
	s.preconditioner = &preconditioner{plan: plan{best: true, cost: firstEffort}, approximation: whole, unit: 1}
	g.alpha = c.alpha
	return s.fit(r, c.parameters, g, steps)
}

// resolvedAlphas returns the candidates for Rough equations, or nil unless ZᵀZ + alpha I is far above their rounding at all of those.
// Of a wide range it then leaves out the smallest, which are far below every eigenvalue and change nothing.
func (p *probing) resolvedAlphas(r job.Run, e *design.Equations) ([]float64, error) {
	const (
		aboveRounding         = 3
		negligible            = 0.03        // of the least eigenvalue
		leastTrace, mostTrace = 1e-10, 1e20 // well within float32's range
	)
	if !(e.Trace() > leastTrace && e.Trace() < mostTrace) {
		return nil, nil
	}
	alphas := CandidateAlphas(p.given, e.Trace())
	floor := aboveRounding * p.probed.Rounding() * e.Trace()
	if lowest := alphas[len(alphas)-1]; lowest < floor {
		factor, err := e.Gram.Factorise(r, lowest-floor)
		if factor == nil {
			return nil, err
		}
		factor.Release()
	}
	if len(p.given) > 0 {
		return alphas, nil
	}
	return slices.DeleteFunc(alphas, func(alpha float64) bool { return alpha < negligible*floor }), nil
}

// roughPromises reports whether Rough equations are worth a try. Where a failure would waste much time, it tries a sample of the rows first.
func (p *probing) roughPromises(r job.Run) (bool, error) {
	const (
		sampleRowsPerFeature = 4 // whose least eigenvalue is about a quarter of that of all the rows
		rowsPerSampled       = 6 // at the least, for the sample to be a small cost
		fewRowsPerFeature    = 2 // under which the least eigenvalue is near 0, and the products are the smaller part of the work
	)
	f := p.probed.Features
	size := sampleRowsPerFeature * f.Cols
	if f.Rows < fewRowsPerFeature*f.Cols || isSmall(f, 1) {
		return false, nil
	}
	if f.Device != nil || f.Rows < rowsPerSampled*size {
		return true, nil
	}
	rows, weights := f.Sample(size)
	e, err := design.Data{Features: f.Subset(rows).Reweighted(weights)}.Equations(r.Quiet(), design.Rough)
	if err != nil {
		return false, r.Ctx.Err() // all the rows will show the first bad one
	}
	alphas, err := p.resolvedAlphas(r, e)
	return alphas != nil, err
}
