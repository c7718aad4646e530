package evidence

import (
	"cmp"
	"math"
	"slices"

	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/lbfgs"
)

// A candidate is a point with the objective's value there.
type candidate struct {
	theta []float64
	value float64
}

func lowest(candidates ...candidate) candidate {
	return slices.MinFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.value, b.value) })
}

// A search looks for the lowest of an objective's minima.
type search struct {
	job.Run
	fit         float64 // the stretch at which the rows span about one length scale
	given       bool    // whether the start is a user's, and so worth a descent of its own
	evaluations int
}

const (
	stage = "learn the kernel"
	// expectedEvaluations scales the reports of progress, which approach it but cannot know the end.
	expectedEvaluations = 100
)

func (s *search) report() error {
	s.evaluations++
	return s.Report(stage, expectedEvaluations*s.evaluations/(s.evaluations+expectedEvaluations/2), expectedEvaluations)
}

// ratios returns the last parameter for a signal well above the noise, and for one level with it.
func (o *objective) ratios() []float64 {
	switch {
	case o.noise == 0:
		return []float64{math.Log(0.01 / cmp.Or(o.signal, 1)), math.Log(1 / cmp.Or(o.signal, 1))}
	case o.signal == 0:
		return []float64{math.Log(o.noise)}
	}
	return []float64{0}
}

// try evaluates the starting kernel, stretched by a factor, and reports how far its matrix is from a diagonal one.
func (s *search) try(o *objective, stretch, last float64) (c candidate, correlation float64, err error) {
	c.theta = append(make([]float64, len(o.widths)), last)
	for _, index := range o.stretches {
		c.theta[index] = math.Log(stretch)
	}
	v, err := o.evaluate(c.theta)
	if err != nil {
		return c, 0, err
	}
	c.value = v.value
	return c, math.Log1p(v.ratio) - v.logDet/v.freedom, s.report()
}

// scan returns, for each level of noise, the best of ever shorter length scales. The
// evidence often has one maximum that takes fine detail for noise, and one that follows
// it, and is flat at scales that are far too short.
func (s *search) scan(o *objective) (starts []candidate, err error) {
	const step, steps = 3, 10
	for stretch, i := s.fit, 0; i < steps; stretch, i = stretch/step, i+1 {
		var most float64
		for r, last := range o.ratios() {
			c, correlation, err := s.try(o, stretch, last)
			if err != nil {
				return nil, err
			}
			if most = max(most, correlation); i == 0 {
				starts = append(starts, c)
			}
			starts[r] = lowest(starts[r], c)
		}
		if most < 0.5 || len(o.stretches) == 0 { // at the next, each row would be on its own
			break
		}
	}
	return starts, nil
}

// descend stops within about a hundredth of a nat, which is far less than the data can tell.
func (s *search) descend(o *objective, from candidate) (candidate, error) {
	theta := slices.Clone(from.theta)
	result, err := lbfgs.Minimize(func(grad, theta []float64) (float64, error) {
		if err := s.report(); err != nil {
			return 0, err
		}
		return o.withGradient(grad, theta)
	}, theta, lbfgs.Settings{GradientTolerance: 0.01, ValueTolerance: 0.005, MaxEvaluations: 200, MaxStep: 3, Memory: 30})
	return candidate{theta, result.Value}, err
}

const (
	// fewRows is as many as make a second descent too cheap to leave out.
	fewRows = 256
	// pilotRows is the size of the sample that is searched first, where there are many more.
	pilotRows = 512
)

// minimize takes the blocks' rows to be in random order, if there are more than pilotRows.
func (s *search) minimize(o *objective) (candidate, error) {
	starts, err := s.scan(o)
	if err != nil {
		return candidate{}, err
	}
	first := o.blocks[0]
	switch {
	case len(o.blocks) > 1 || first.x.Rows > 3*pilotRows/2:
		pilot, rows := *o, min(pilotRows, first.x.Rows)
		pilot.blocks = []block{{first.x.Slice(0, rows, 0, first.x.Cols), first.y[:rows]}}
		found, err := s.minimize(&pilot)
		if err != nil {
			return found, err
		}
		v, err := o.evaluate(found.theta)
		if err != nil {
			return found, err
		}
		return s.descend(o, lowest(append(starts, candidate{found.theta, v.value})...))
	case first.x.Rows > fewRows:
		starts = []candidate{lowest(starts...)}
	}
	if s.given && len(o.stretches) > 0 {
		var own []candidate
		for _, last := range o.ratios() {
			c, _, err := s.try(o, 1, last)
			if err != nil {
				return c, err
			}
			own = append(own, c)
		}
		starts = append(starts, lowest(own...))
	}
	for i, start := range starts {
		if starts[i], err = s.descend(o, start); err != nil {
			return start, err
		}
	}
	return lowest(starts...), nil
}
