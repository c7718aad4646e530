package gp

import (
	"cmp"
	"math"
	"slices"

	"github.com/rff/rff/gp/internal/lbfgs"
	"github.com/rff/rff/internal/job"
)

// The settings of the search.
const (
	// The scan tries length scales that are each scanFactor times shorter than the last.
	scanFactor = 3
	scanSteps  = 10
	// Under leastCorrelation nats a row, the kernel matrix is nearly diagonal, and the scan ends.
	leastCorrelation = 0.5
	// A descent starts from each of these ratios of noise to signal.
	lowNoise, highNoise = 0.01, 1.0

	// A descent ends when its steps gain less than this many nats, which is far less than the data can tell.
	descentTolerance = 0.02
	maxEvaluations   = 200
	maxStep          = 3  // in a logarithm; a longer step can land where the evidence is flat
	descentMemory    = 30 // steps that L-BFGS remembers, which is all of most descents

	fewRows     = 200  // as many as make a descent from each start cheap
	manyRows    = 1024 // past which a user's start counts only through the pilot
	contestRows = 300  // the least on which readings of the columns compete, if there are that many
	pilotShare  = 3    // a pilot takes one row in this many, and costs about a tenth as much

	// expectedEvaluations scales the reports of progress, which approach it but cannot know the end.
	expectedEvaluations = 100
	stageKernel         = "learn the kernel"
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

// A search looks for the lowest of an objective's minima, by L-BFGS from several starts.
type search struct {
	job.Run
	given       bool // whether the start is a user's, and so worth a descent of its own
	evaluations int
}

func (s *search) report() error {
	s.evaluations++
	return s.Report(stageKernel, expectedEvaluations*s.evaluations/(s.evaluations+expectedEvaluations/2), expectedEvaluations)
}

// minimize takes the blocks' rows to be in random order, if there are more than fewRows.
func (s *search) minimize(o *objective) (candidate, error) {
	starts, err := s.scan(o)
	if err != nil {
		return candidate{}, err
	}
	if o.rows() > fewRows {
		found, err := s.pilot(o)
		if err != nil {
			return candidate{}, err
		}
		// The scan wins where there is detail that the pilot's rows were too few to show.
		starts = []candidate{lowest(append(starts, found)...)}
	}
	if s.given && len(o.stretches) > 0 && o.rows() <= manyRows {
		own, _, err := s.try(o, 1)
		if err != nil {
			return candidate{}, err
		}
		starts = append(starts, lowest(own...))
	}
	minima := make([]candidate, len(starts))
	for i, start := range starts {
		minima[i], err = s.descend(o, start)
		if err != nil {
			return candidate{}, err
		}
	}
	return lowest(minima...), nil
}

// noiseLevels returns the values of the last parameter to start from.
func (o *objective) noiseLevels() []float64 {
	switch {
	case o.noise == 0:
		return []float64{math.Log(lowNoise / cmp.Or(o.signal, 1)), math.Log(highNoise / cmp.Or(o.signal, 1))}
	case o.signal == 0:
		return []float64{math.Log(o.noise)}
	}
	return []float64{0}
}

// try evaluates the starting kernel, stretched by a factor, at each level of noise. It also
// returns how far the kernel matrix is from a diagonal one, at most.
func (s *search) try(o *objective, stretch float64) (tried []candidate, correlation float64, err error) {
	for _, level := range o.noiseLevels() {
		theta := append(make([]float64, len(o.widths)), level)
		for _, index := range o.stretches {
			theta[index] = math.Log(stretch)
		}
		v, err := o.evaluate(theta)
		if err != nil {
			return nil, 0, err
		}
		if err := s.report(); err != nil {
			return nil, 0, err
		}
		tried = append(tried, candidate{theta: theta, value: v.value})
		correlation = max(correlation, math.Log1p(v.ratio)-v.logDet/v.degrees)
	}
	return tried, correlation, nil
}

// scan returns, for each level of noise, the best of ever shorter length scales. The
// evidence often has one maximum that takes fine detail for noise, and one that follows
// it, and is flat at scales that are far too short.
func (s *search) scan(o *objective) ([]candidate, error) {
	var best []candidate
	stretch := o.longest
	for range scanSteps {
		tried, correlation, err := s.try(o, stretch)
		if err != nil {
			return nil, err
		}
		if best == nil {
			best = tried
		}
		for level, c := range tried {
			best[level] = lowest(best[level], c)
		}
		if correlation < leastCorrelation || len(o.stretches) == 0 {
			break
		}
		stretch /= scanFactor
	}
	return best, nil
}

// descend returns the minimum below a start.
func (s *search) descend(o *objective, from candidate) (candidate, error) {
	f := func(grad, theta []float64) (float64, error) {
		if err := s.report(); err != nil {
			return 0, err
		}
		return o.withGradient(grad, theta)
	}
	theta := slices.Clone(from.theta)
	result, err := lbfgs.Minimize(f, theta, lbfgs.Settings{
		GradientTolerance: descentTolerance,
		ValueTolerance:    descentTolerance,
		MaxEvaluations:    maxEvaluations,
		MaxStep:           maxStep,
		Memory:            descentMemory,
		Curvature:         &from.curvature,
	})
	return candidate{theta, result.Value, from.curvature}, err
}

// pilot returns the minimum for a part of the rows, as a start for them all.
func (s *search) pilot(o *objective) (candidate, error) {
	part := o.head(o.rows() / pilotShare)
	found, err := s.minimize(part)
	if err != nil {
		return candidate{}, err
	}
	v, err := o.evaluate(found.theta)
	if err != nil {
		return candidate{}, err
	}
	found.value = v.value
	found.curvature.Scale(math.Sqrt(float64(o.rows()) / float64(part.rows())))
	return found, nil
}
