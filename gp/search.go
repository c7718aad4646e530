package gp

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/gp/internal/lbfgs"
	"github.com/rff/rff/internal/holdout"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
)

// The settings of the search.
const (
	// The scan tries length scales that are each scanFactor times shorter than the last.
	scanFactor  = 3
	scanSteps   = 10
	columnSteps = 5 // for one column alone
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
	manyRows    = 1024 // past which a user's start counts only through the warm start
	contestRows = 300  // the least on which readings of the columns compete, if there are that many
	warmShare   = 3    // a warm start takes one row in this many, and costs about a tenth as much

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
		found, err := s.warmStart(o)
		if err != nil {
			return candidate{}, err
		}
		// The scan wins where there is detail that the warm start's rows were too few to show.
		starts = []candidate{lowest(append(starts, found)...)}
	}
	if s.given && len(o.stretches) > 0 && o.rows() <= manyRows {
		own, err := s.try(o, o.stretched(1))
		if err != nil {
			return candidate{}, err
		}
		starts = append(starts, lowest(own[0].levels...))
	}
	best, err := s.descendFrom(o, starts...)
	if err != nil {
		return best, err
	}
	return s.shortenColumns(o, best)
}

// sideBySide returns what several searches find, on objectives of the size of o.
func (s *search) sideBySide(o *objective, n int, find func(s *search, i int) (candidate, error)) ([]candidate, error) {
	const usualEvaluations = 30 // of a descent, with their gradients
	found := make([]candidate, n)
	tasks := make([]search, n)
	err := o.each(n, usualEvaluations, func(e linalg.Engine, i int) (err error) {
		tasks[i] = search{Run: job.Run{Engine: e}, given: s.given}
		found[i], err = find(&tasks[i], i)
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, task := range tasks {
		s.evaluations += task.evaluations
	}
	return found, s.report()
}

// descendFrom returns the lowest of the minima below some starts.
func (s *search) descendFrom(o *objective, starts ...candidate) (candidate, error) {
	if len(starts) == 1 {
		return s.descend(o, starts[0])
	}
	minima, err := s.sideBySide(o, len(starts), func(s *search, i int) (candidate, error) { return s.descend(o.on(s.Engine), starts[i]) })
	if err != nil {
		return candidate{}, err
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

// stretched returns the parameters of the starting kernel, stretched by a factor.
func (o *objective) stretched(stretch float64) []float64 {
	theta := make([]float64, len(o.widths)+1)
	for _, index := range o.stretches {
		theta[index] = math.Log(stretch)
	}
	return theta
}

// A trial is a kernel at each level of noise.
type trial struct {
	levels      []candidate
	correlation float64 // how far the kernel matrix is from a diagonal one, at most
}

// try evaluates the parameters of some kernels.
func (s *search) try(o *objective, kernels ...[]float64) ([]trial, error) {
	levels := o.noiseLevels()
	var thetas [][]float64
	for _, at := range kernels {
		for _, level := range levels {
			thetas = append(thetas, append(slices.Clone(at[:len(at)-1]), level))
		}
	}
	all, err := o.evaluateAll(thetas)
	if err != nil {
		return nil, err
	}
	trials := make([]trial, len(kernels))
	for i, v := range all {
		t := &trials[i/len(levels)]
		t.levels = append(t.levels, candidate{theta: v.theta, value: v.value})
		t.correlation = max(t.correlation, math.Log1p(v.ratio)-v.logDet/v.degrees)
	}
	s.evaluations += len(all) - 1
	return trials, s.report()
}

// scan returns, for each level of noise, the best of ever shorter length scales. The
// evidence often has one maximum that takes fine detail for noise, and one that follows
// it, and is flat at scales that are far too short.
func (s *search) scan(o *objective) ([]candidate, error) {
	var best []candidate
	var kernels [][]float64
	for stretch := o.longest; len(kernels) < scanSteps; stretch /= scanFactor {
		kernels = append(kernels, o.stretched(stretch))
	}
	if len(o.stretches) == 0 {
		kernels = kernels[:1]
	}
	for next := range slices.Chunk(kernels, o.lookahead()) {
		trials, err := s.try(o, next...)
		if err != nil {
			return nil, err
		}
		for _, t := range trials {
			if best == nil {
				best = t.levels
			}
			for level, c := range t.levels {
				best[level] = lowest(best[level], c)
			}
			if t.correlation < leastCorrelation {
				return best, nil
			}
		}
	}
	return best, nil
}

// lookahead is how many of a scan's kernels to try at once, where only the first is sure to be needed. It
// gives each worker a block, and changes no result.
func (o *objective) lookahead() int {
	const usualSteps = 4
	if o.external || o.rows() <= fewRows {
		return 1
	}
	return min(max(1, parallel.Workers(o.Workers)/(len(o.blocks)*len(o.noiseLevels()))), usualSteps)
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

// warmStart returns the minimum for a part of the rows, as a start for them all.
func (s *search) warmStart(o *objective) (candidate, error) {
	part := o.head(o.rows() / warmShare)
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

// allowForTails raises the price of columns if the targets have heavy tails, and returns the minimum at that price. It
// starts from the minimum at the usual one, as a real peak is then not lost on the way, and from a smooth kernel.
//
// A normal likelihood can still gain hundreds of nats by setting a few far targets apart. If the minimum
// then predicts the rows no better than luck would, the price goes up again, which leaves little but the constant.
func (s *search) allowForTails(o *objective, best candidate, tails float64) (candidate, error) {
	const standardErrors, markUp = 2, 10
	const testedRows = 100 // among fewer, a real peak is a row or two, and looks like luck
	if o.spans == nil || o.plenty() == 0 || !(tails > holdout.HeavyTails) {
		return best, nil
	}
	o.tails = (3*tails - 1) / 2 // the variance of the squared targets, over that of normal ones
	tried, err := s.try(o, o.stretched(scanFactor*o.longest))
	if err != nil {
		return best, err
	}
	smooth := lowest(tried[0].levels...)
	best, err = s.descendFrom(o, best, smooth)
	if err != nil || o.rows() < testedRows {
		return best, err
	}
	gain, err := o.leaveOneOut(best.theta)
	if err != nil || math.Log(gain.Loss/gain.Constant)+standardErrors*gain.Luck() < 0 {
		return best, err
	}
	o.tails *= markUp
	return s.descend(o, smooth)
}

// shortenColumns looks for detail in a single column, which the scan of all columns together takes for noise. As long as the residuals
// show some, it scans that column's length scale alone, and descends from there.
func (s *search) shortenColumns(o *objective, best candidate) (candidate, error) {
	if o.spans == nil || math.IsInf(best.value, 1) {
		return best, nil
	}
	ard := o.slots[0]
	for range ard.values {
		v, err := o.evaluate(best.theta)
		if err != nil {
			return best, err
		}
		column := columnWithDetail(o.blocks[0].x, v.fits[0].weights)
		if column < 0 || ard.values[column] == fixed {
			break
		}
		var kernels [][]float64
		for step := 1.0; step <= columnSteps; step++ {
			theta := slices.Clone(best.theta)
			theta[ard.values[column]] = min(theta[ard.values[column]], -theta[ard.scale]) - step*math.Log(scanFactor)
			kernels = append(kernels, theta)
		}
		trials, err := s.try(o, kernels...)
		if err != nil {
			return best, err
		}
		start := candidate{value: math.Inf(1)}
		for _, t := range trials {
			start = lowest(append(t.levels, start)...)
		}
		found, err := s.descend(o, start)
		if err != nil || !(found.value < best.value) {
			return best, err
		}
		best = found
	}
	return best, nil
}

// columnWithDetail returns the column in whose order the residuals are most like their neighbours, or -1 if chance explains
// that. For independent residuals, their autocorrelation times the root of their number is standard normal.
func columnWithDetail(x matrix.View, residuals []float64) int {
	const significant = 4
	order := matrix.Indexes(x.Rows)
	best, most := -1, significant*floats.Dot(residuals, residuals)/math.Sqrt(float64(x.Rows))
	for c := range x.Cols {
		slices.SortFunc(order, func(i, k int) int { return cmp.Or(cmp.Compare(x.Row(i)[c], x.Row(k)[c]), i-k) })
		products := 0.0
		for k := 1; k < len(order); k++ {
			products += residuals[order[k-1]] * residuals[order[k]]
		}
		if products > most {
			best, most = c, products
		}
	}
	return best
}
