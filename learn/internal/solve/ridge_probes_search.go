package solve

import (
	"cmp"
	"errors"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
)

// nearlyExact is the share of a target's variance under which a fit on ill-conditioned features goes to a tiny alpha. A few
// rows of high leverage then hold most of the loss, and probes are too rough for those.
const nearlyExact = 1e-2

// Under fewRowsPerFeature the least eigenvalue of ZᵀZ is near 0, and forming it is the smaller part of a search.
const fewRowsPerFeature = 2

// Two ways in which a quicker search gives way to a slower one.
var (
	errNeedsFloat64   = errors.New("the rounding of Rough equations could hide a better alpha")
	errNeedsLeverages = errors.New("the fit is nearly exact")
)

// searchByProbes chooses alpha by the first of three methods that is sound for the data: probes on Rough equations, whose fit is
// then refined to the goal; probes on Exact ones, as smooth features of a few columns need; and the direct solver's exact leverages.
func searchByProbes(r job.Run, d Data, given []float64, g goal) (Solution, error) {
	p, err := newProbing(r, d, given)
	if err != nil {
		return Solution{}, err
	}
	solution, err := p.roughly(r, g)
	if errors.Is(err, errNeedsFloat64) || errors.Is(err, errNotConverged) {
		solution, err = p.exactly(again(r))
	}
	if errors.Is(err, errNeedsLeverages) {
		return RidgeDirect(Renamed(r, " exactly"), d, given)
	}
	return solution, err
}

func (p *probing) exactly(r job.Run) (Solution, error) {
	e, err := p.probed.Equations(r, design.Exact)
	if err != nil {
		return Solution{}, err
	}
	alphas := CandidateAlphas(p.given, e.Trace())
	if p.data.isLopsided(alphas, p.given, e.Trace()) {
		return Solution{}, errNeedsLeverages
	}
	if p.data.Rows < fewRowsPerFeature*p.data.Cols { // where no Rough equations have told of a nearly exact fit
		if c, err := p.choose(r.Quiet(), e, alphas[len(alphas)/2:][:1]); err == nil && c.parameters.Rows > 0 && c.leastLoss < nearlyExact {
			return Solution{}, errNeedsLeverages
		}
	}
	c, err := p.choose(r, e, alphas)
	switch {
	case err != nil:
		return Solution{}, err
	case c.parameters.Rows == 0:
		return Solution{}, errSingular(c.alpha)
	case c.leastLoss < nearlyExact:
		return Solution{}, errNeedsLeverages
	}
	return p.targets.solution(p.probed.Features, c.parameters, c.alpha)
}

func (p *probing) roughly(r job.Run, g goal) (Solution, error) {
	const (
		resolvedLoss = 1e-4 // of a target's variance: far above what rounding adds
		steps        = 8    // each gains a digit at the least
	)
	if err := p.tryOnSample(r); err != nil {
		return Solution{}, err
	}
	e, err := p.probed.Equations(r, design.Rough)
	if err != nil {
		return Solution{}, err
	}
	f := p.probed.Features
	whole := wholeSketch(f, e, design.Rough)
	alphas, err := p.resolvedAlphas(r, e)
	if err != nil {
		return Solution{}, err
	}
	c, err := p.choose(r, e, alphas)
	if err != nil {
		return Solution{}, err
	}
	if c.leastLoss < resolvedLoss {
		return Solution{}, errNeedsLeverages
	}
	s := &conjugateGradients{centredTargets: p.targets, precisions: &precisions{exact: f, kept: f}} // a pass or two do not repay keeping them
	s.preconditioner = &preconditioner{plan: plan{best: true, cost: firstEffort}, approximation: whole, unit: 1}
	g.alpha = c.alpha
	return s.fit(r, c.parameters, g, steps)
}

// resolvedAlphas returns the candidates for Rough equations, if ZᵀZ + alpha I is far above their rounding at all of those.
// Of a wide range it then leaves out the smallest, which are far below every eigenvalue and change nothing.
func (p *probing) resolvedAlphas(r job.Run, e *design.Equations) ([]float64, error) {
	const (
		aboveRounding         = 3
		negligible            = 0.03        // of the least eigenvalue
		leastTrace, mostTrace = 1e-10, 1e20 // well within float32's range
	)
	if !(e.Trace() > leastTrace && e.Trace() < mostTrace) {
		return nil, errNeedsFloat64
	}
	alphas := CandidateAlphas(p.given, e.Trace())
	floor := aboveRounding * design.RoughRounding * e.Trace()
	if lowest := alphas[len(alphas)-1]; lowest < floor {
		factor, err := e.Gram.Factorise(r, lowest-floor)
		if factor == nil {
			return nil, cmp.Or(err, p.whyUnresolved(r, e, floor))
		}
		factor.Release()
	}
	if len(p.given) > 0 {
		return alphas, nil
	}
	return slices.DeleteFunc(alphas, func(alpha float64) bool { return alpha < negligible*floor }), nil
}

// whyUnresolved tells from the residuals at the least alpha that Rough equations allow which search to turn to.
func (p *probing) whyUnresolved(r job.Run, e *design.Equations, alpha float64) error {
	solution, err := solveEquations(r.Quiet(), e, alpha)
	if err != nil {
		return cmp.Or(r.Ctx.Err(), errNeedsFloat64)
	}
	for t, squares := range e.Diagonal[e.Features():][:len(p.scales)] {
		if explained := floats.Dot(solution.Coef.Row(t), e.CrossMoments.Row(t)); squares-explained < nearlyExact*squares {
			return errNeedsLeverages
		}
	}
	return errNeedsFloat64
}

// tryOnSample returns the error that Rough equations of all the rows are likely to end in, where those would take much longer.
func (p *probing) tryOnSample(r job.Run) error {
	const (
		sampleRowsPerFeature = 4 // whose least eigenvalue is about a quarter of that of all the rows
		rowsPerSampled       = 4 // at the least, for the sample to be a small cost
	)
	d := p.probed
	size := sampleRowsPerFeature * d.Cols
	if d.Rows < fewRowsPerFeature*d.Cols || isSmall(d.Features, 1) {
		return errNeedsFloat64
	}
	if d.Rows < rowsPerSampled*size {
		return nil
	}
	rows, weights := d.Sample(size)
	d.Features = d.Subset(rows).Reweighted(weights)
	e, err := d.Equations(r.Quiet(), design.Rough)
	if err != nil {
		return r.Ctx.Err() // all the rows will show the first bad one
	}
	_, err = p.resolvedAlphas(r, e)
	return err
}
