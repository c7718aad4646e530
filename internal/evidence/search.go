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
	theta     []float64
	value     float64
	curvature lbfgs.Curvature // that a descent to it has learned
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

// memory is how many steps L-BFGS remembers, which is all of most searches.
const memory = 30

// descend stops when its steps gain a fiftieth of a nat, which is far less than the data can tell.
func (s *search) descend(o *objective, from candidate) (candidate, error) {
	theta := slices.Clone(from.theta)
	result, err := lbfgs.Minimize(func(grad, theta []float64) (float64, error) {
		if err := s.report(); err != nil {
			return 0, err
		}
		return o.withGradient(grad, theta)
	}, theta, lbfgs.Settings{GradientTolerance: 0.02, ValueTolerance: 0.02, MaxEvaluations: 200, MaxStep: 3, Memory: memory, Curvature: &from.curvature})
	return candidate{theta, result.Value, from.curvature}, err
}

const (
	fewRows  = 200  // as many as make a descent from each start cheap
	manyRows = 1024 // past which a user's start counts only through the pilot
)

// minimize takes the blocks' rows to be in random order, if there are more than fewRows.
func (s *search) minimize(o *objective) (candidate, error) {
	starts, err := s.scan(o)
	if err != nil {
		return candidate{}, err
	}
	if o.rows() > fewRows {
		found, err := s.pilot(o)
		if err != nil {
			return found, err
		}
		// The scan wins where there is detail that the pilot's rows were too few to show.
		starts = []candidate{lowest(append(starts, found)...)}
	}
	if s.given && len(o.stretches) > 0 && o.rows() <= manyRows {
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

// pilot returns the minimum for a part of the rows, which costs about a tenth as much, as a start for them all.
func (s *search) pilot(o *objective) (candidate, error) {
	first := o.blocks[0]
	rows := min(first.x.Rows, o.rows()/3)
	part := &objective{Engine: o.Engine, parameters: o.parameters, signal: o.signal, noise: o.noise}
	part.blocks = []block{{first.x.Slice(0, rows, 0, first.x.Cols), first.y[:rows]}}
	found, err := s.minimize(part)
	if err != nil {
		return found, err
	}
	v, err := o.evaluate(found.theta)
	if err != nil {
		return found, err
	}
	found.value = v.value
	found.curvature.Scale(math.Sqrt(float64(o.rows()) / float64(rows)))
	return found, nil
}

func (o *objective) rows() (n int) {
	for _, b := range o.blocks {
		n += b.x.Rows
	}
	return n
}
