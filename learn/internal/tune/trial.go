package tune

import (
	"cmp"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/random"
	"github.com/rff/rff/learn/internal/solve"
)

// drawMap returns features of the Gaussian kernel at length scale 1, for the sample's scaled rows.
func (t *tuner) drawMap(frequencies int, src rand.Source) (*rff.FeatureMap, error) {
	if err := t.run.Ctx.Err(); err != nil {
		return nil, err
	}
	dim := t.width()
	m, err := rff.New(rff.Config{
		Kernel: rff.Gaussian{LengthScale: 1}, InputDim: dim, NumFrequencies: frequencies,
		Sampling: samplingFor(dim, dim, frequencies), Src: src,
	})
	if err != nil {
		return nil, err
	}
	return m.WithWorkers(t.run.Workers), nil
}

// A trial is length scales with their best alpha.
type trial struct {
	scales []float64
	score
	tally *tally
	path  *path // that led to the scales, if they were learned
}

func byCriterion(a, b trial) int { return cmp.Compare(a.criterion, b.criterion) }

// try scores length scales by leave-one-out, and keeps the losses of the first rowsKept.
// Trials of one size share their rows and frequencies, so that they do not differ by chance.
func (t *tuner) try(scales []float64, s size, rowsKept int) (trial, error) {
	s = t.fit(s)
	r := t.run.Quiet()
	m, err := t.drawMap(s.frequencies, random.Seeded(t.seed))
	if err != nil {
		return trial{}, err
	}
	features, err := design.Open(m, matrix.Dense(t.first(s.rows, scales)), r.Workers)
	if err != nil {
		return trial{}, err
	}
	targets, err := design.MatrixTargets(matrix.Dense(t.y.Slice(0, s.rows, 0, t.y.Cols)))
	if err != nil {
		return trial{}, err
	}
	targets.IsLabels = t.isLabels
	system, err := solve.NewSystem(r, solve.Independent(design.Data{Features: features, Targets: targets}))
	if err != nil {
		return trial{}, err
	}
	tally := newTally(system, targets, t.outlying, float64(s.rows), rowsKept)
	best, _, err := tally.compareAll(r, system)
	return trial{scales: scales, score: best, tally: tally}, err
}

// longer returns the scales times 2^octaves.
func longer(scales []float64, octaves float64) []float64 {
	return floats.ScaleTo(make([]float64, len(scales)), math.Exp2(octaves), scales)
}

// walk lengthens all scales by a step of some octaves for as long as that helps.
func (t *tuner) walk(best trial, s size, step float64) (trial, error) {
	const mostSteps = 8
	for range mostSteps {
		next, err := t.try(longer(best.scales, step), s, 0)
		if err != nil || !(next.criterion < best.criterion) {
			return best, err
		}
		if next.criterion > best.criterion-leastGain {
			return next, nil
		}
		best = next
	}
	return best, nil
}

// adjust finds the best common factor of scales that were tuned at smaller sizes, for
// a trial of compareSize. More rows and frequencies usually resolve shorter ones.
func (t *tuner) adjust(start trial) (trial, error) {
	const stage = "adjust length scales"
	if err := t.run.Report(stage, 0, 1); err != nil {
		return trial{}, err
	}
	const step = 0.5 // octaves
	best, err := t.walk(start, compareSize, -step)
	if err != nil {
		return trial{}, err
	}
	if best.criterion == start.criterion {
		best, err = t.walk(start, compareSize, step)
		if err != nil {
			return trial{}, err
		}
	}
	return best, t.run.Report(stage, 1, 1)
}

// wantsFeatures reports whether a trial of compareSize uses so many of its features that
// more of them, or better ones, would improve it.
func (t *tuner) wantsFeatures(tr trial) bool {
	const usedShare = 0.3 // of the features, in degrees of freedom
	return tr.degreesOfFreedom > usedShare*float64(2*t.fit(compareSize).frequencies)
}

// redraw keeps the best of several draws, and sets the seed to it. That is for a model whose
// frequencies are so few that a trial has the very same, and that wants more.
func (t *tuner) redraw(best trial) (trial, error) {
	const stage, draws = "compare draws", 8
	if t.frequencies > compareSize.frequencies || t.isHashed() || !t.wantsFeatures(best) {
		return best, nil
	}
	other := *t
	seeds := random.Seeded(t.seed)
	for k := 1; k < draws; k++ {
		other.seed = seeds.Uint64()
		next, err := other.try(best.scales, compareSize, 0)
		if err != nil {
			return trial{}, err
		}
		if err := t.run.Report(stage, k, draws-1); err != nil {
			return trial{}, err
		}
		if next.criterion < best.criterion {
			best = next
			t.seed = other.seed
		}
	}
	return best, nil
}
