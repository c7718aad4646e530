package gp

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/holdout"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/kernel"
)

// An estimator learns the settings that the options leave open.
type estimator struct {
	*search
	open      settings // with a nil kernel, and variances of 0, for those
	fixKernel bool
}

// estimate fills in the settings, and returns them with the rows to condition on.
func estimate(r job.Run, open settings, fixKernel bool, d data) (settings, data, error) {
	fixed := fixKernel && open.signal > 0 && open.noise > 0
	if fixed && open.kernel != nil {
		return open, d, nil
	}
	units, err := holdout.Find(r.Ctx, holdout.Table{X: d.x, Y: sourceOf(mat.NewVecDense(len(d.y), d.y))})
	if err != nil {
		return open, d, err
	}
	rows, err := d.only(units.ForLikelihood()).sample(open)
	if err != nil {
		return open, d, err
	}
	e := &estimator{&search{Run: r, given: open.kernel != nil}, open, fixKernel}
	if fixed || rows.deviation == 0 {
		s, err := e.unlearned(rows)
		return s, d, err
	}
	s, err := e.learn(rows, units.Tails())
	if err != nil {
		return s, d, err
	}
	return s, d.only(units.GivenOnce()), r.Report(stageKernel, expectedEvaluations, expectedEvaluations)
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
func (e *estimator) learn(rows *sample, tails float64) (settings, error) {
	s := e.open
	o, best, err := e.minimizeOverReadings(rows)
	if err != nil {
		return s, err
	}
	best, err = e.allowForTails(o, best, tails)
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
		size := min(max(contestRows, chosen.rows()/warmShare), rows.blocks[0].x.Rows)
		minima, err := e.sideBySide(chosen.head(size), len(objectives), func(s *search, i int) (candidate, error) {
			found, err := s.minimize(objectives[i].on(s.Engine).head(size))
			found.value += rows.readings[i].penalty
			return found, err
		})
		if err != nil {
			return nil, candidate{}, err
		}
		best := minima[0]
		for i, found := range minima {
			if found.value < best.value {
				chosen, best = objectives[i], found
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
	o.external = !start.BuiltIn()
	if stretch := span(start.Tree, columns.spreads, nil); !math.IsInf(stretch, 1) {
		o.longest = stretch
	}
	if start.Tree.Kind == kernel.ARD && o.slots[0].scale != fixed {
		perUnit := span(start.Tree.Parts[0], append([]float64{1}, make([]float64, start.Dim-1)...), nil)
		if !math.IsInf(perUnit, 1) {
			o.spans = floats.DivTo(make([]float64, start.Dim), columns.spreads, start.Tree.Values)
			floats.Scale(perUnit, o.spans)
		}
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
