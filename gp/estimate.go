package gp

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/kernel"
)

// An estimator learns the settings that the options leave open.
type estimator struct {
	*search
	open      settings // with a nil kernel, and variances of 0, for those
	fixKernel bool
}

// estimate fills in the settings, and returns them with the data to condition on, which has no copies.
func estimate(r job.Run, open settings, fixKernel bool, d data) (settings, data, error) {
	fixed := fixKernel && open.signal > 0 && open.noise > 0
	if fixed && open.kernel != nil {
		return open, d, nil
	}
	e := &estimator{&search{Run: r, given: open.kernel != nil}, open, fixKernel}
	all, err := d.sample(open)
	if err != nil {
		return open, d, err
	}
	if fixed || all.deviation == 0 {
		s, err := e.unlearned(all)
		return s, d, err
	}
	s, d, err := e.learnWithoutCopies(d, all)
	if err != nil {
		return s, d, err
	}
	return s, d, r.Report(stageKernel, expectedEvaluations, expectedEvaluations)
}

const (
	// Near repeats can be copies only if the other rows show this many times their noise variance.
	copyNoiseFactor = 100
	// Noise under this share of the variance of y is none: close rows then agree as they should.
	negligibleNoise = 1e-6
	// They are copies if the settings that they lead to also cost the other rows this many nats.
	copyEvidence = 2
	// If under one row in fewRepeats is a near repeat, and no copy, it is not worth a second search.
	fewRepeats = 10
)

// learnWithoutCopies returns the settings, and d less its copies. all is the sample of d.
func (e *estimator) learnWithoutCopies(d data, all *sample) (settings, data, error) {
	found, err := findRepeats(e.Ctx, d, all)
	if err != nil {
		return settings{}, d, err
	}
	distinct := d.without(slices.Concat(found.copies, found.near))
	rows := all
	if len(distinct.y) < len(d.y) {
		rows, err = distinct.sample(e.open)
		if err != nil {
			return settings{}, d, err
		}
	}
	s, err := e.learn(rows)
	if err != nil || len(found.near) == 0 {
		return s, distinct, err
	}

	// The near repeats are replicates, unless the distinct rows say otherwise.
	withNear := d.without(found.copies)
	suspect := s.noise > max(copyNoiseFactor*found.nearVariance(), negligibleNoise*rows.deviation*rows.deviation)
	if suspect && e.open.noise > 0 { // a given noise is not in doubt
		return s, distinct, nil
	}
	if !suspect && fewRepeats*len(found.near) < len(withNear.y) {
		return s, withNear, nil
	}
	all, err = withNear.sample(e.open)
	if err != nil {
		return settings{}, d, err
	}
	replicated, err := e.learn(all)
	if err != nil || !suspect {
		return replicated, withNear, err
	}
	best, err := e.logEvidence(rows, s)
	if err != nil {
		return settings{}, d, err
	}
	misled, err := e.logEvidence(rows, replicated)
	if err != nil {
		return settings{}, d, err
	}
	if best-misled > copyEvidence {
		return s, distinct, nil
	}
	return replicated, withNear, nil
}

// unlearned returns the settings where there is nothing to learn, or nothing to learn from:
// for a constant y the evidence would rise without end as the process became a constant.
func (e *estimator) unlearned(rows *sample) (settings, error) {
	s := e.open
	s.signal = cmp.Or(s.signal, 1)
	s.noise = cmp.Or(s.noise, typicalNoise*s.signal)
	var err error
	s.kernel, err = e.startingKernel(rows.readings[0])
	return s, err
}

// learn returns the settings that maximise the evidence of the sample, times the priors.
func (e *estimator) learn(rows *sample) (settings, error) {
	if rows.deviation == 0 {
		return e.unlearned(rows)
	}
	s := e.open
	o, best, err := e.minimizeOverReadings(rows)
	if err != nil {
		return s, err
	}
	v, err := o.evaluate(best.theta)
	if err != nil {
		return s, err
	}
	if math.IsInf(v.value, 0) {
		return s, errs.Parameter("the evidence is not finite at any length scale; raise NoiseVariance, or check a Kernel of your own")
	}
	unit := rows.deviation * rows.deviation
	s.signal = cmp.Or(s.signal, v.signal*unit)
	s.noise = cmp.Or(s.noise, v.ratio*v.signal*unit)
	s.kernel, err = o.kernelAt(best.theta, rows.blocks[0].x.Cols)
	return s, err
}

// minimizeOverReadings returns the objective of the best reading of the columns, and its minimum.
func (e *estimator) minimizeOverReadings(rows *sample) (*objective, candidate, error) {
	objectives := make([]*objective, len(rows.readings))
	for i, reading := range rows.readings {
		var err error
		objectives[i], err = e.objectiveFor(rows, reading)
		if err != nil {
			return nil, candidate{}, err
		}
	}
	chosen := objectives[0]
	if len(objectives) > 1 {
		// The readings compete on a part of the rows, if there are many.
		size := min(max(contestRows, chosen.rows()/pilotShare), rows.blocks[0].x.Rows)
		best := candidate{value: math.Inf(1)}
		for i, o := range objectives {
			found, err := e.minimize(o.head(size))
			if err != nil {
				return nil, candidate{}, err
			}
			found.value += rows.readings[i].penalty
			if i == 0 || found.value < best.value {
				chosen, best = o, found
			}
		}
		if size == chosen.rows() {
			return chosen, best, nil
		}
	}
	best, err := e.minimize(chosen)
	return chosen, best, err
}

// objectiveFor returns the objective whose priors are centred on one reading's starting kernel.
func (e *estimator) objectiveFor(rows *sample, columns reading) (*objective, error) {
	start, err := e.startingKernel(columns)
	if err != nil {
		return nil, err
	}
	o, err := newObjective(e.Engine, rows, e.open, newParameters(start.Tree, !e.fixKernel))
	if err != nil {
		return nil, err
	}
	if stretch := span(start.Tree, columns.spreads, nil); !math.IsInf(stretch, 1) {
		o.longest = stretch
	}
	return o, nil
}

// startingKernel returns the user's kernel, or else a Matern 5/2 under which the rows span
// one length scale, whatever their width and units.
func (e *estimator) startingKernel(columns reading) (*kernel.Kernel, error) {
	if e.open.kernel != nil {
		return e.open.kernel, nil
	}
	d := len(columns.spreads)
	scales := floats.ScaleTo(make([]float64, d), math.Sqrt(float64(d)), columns.spreads)
	matern := kernel.Tree{Kind: kernel.Matern, Shape: 2.5, LengthScale: 1}
	return kernel.FromTree(kernel.Tree{Kind: kernel.ARD, Values: scales, Parts: []kernel.Tree{matern}}, d)
}

// logEvidence returns that of the sample at complete settings, up to a constant.
func (e *estimator) logEvidence(rows *sample, s settings) (float64, error) {
	o, err := newObjective(e.Engine, rows, s, newParameters(s.kernel.Tree, false))
	if err != nil {
		return 0, err
	}
	v, err := o.evaluate([]float64{0})
	if err != nil {
		return 0, err
	}
	return -v.value, nil
}
