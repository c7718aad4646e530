package tune

import (
	"cmp"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/random"
	"github.com/rff/rff/learn/internal/solve"
)

// drawMap returns features of the Gaussian kernel at length scale 1, for the sample's scaled rows.
func (t *tuner) drawMap(frequencies int, src rand.Source) (*rff.FeatureMap, error) {
	if err := t.run.Ctx.Err(); err != nil {
		return nil, err
	}
	return rff.New(rff.Config{
		Kernel: rff.Gaussian{LengthScale: 1}, InputDim: t.width(), NumFrequencies: frequencies,
		Sampling: rff.SamplingAuto, Src: src,
	})
}

// A trial is length scales with their best alpha.
type trial struct {
	scales []float64
	score
	tally *tally
	path  *path // that led to the scales, if they were learned
	// beside, if set, are the trials of adjust's first steps: at shorter scales, and at longer ones.
	beside []trial
}

func byCriterion(a, b trial) int { return cmp.Compare(a.criterion, b.criterion) }

// try scores length scales by leave-one-out, and keeps the losses of the first rowsKept.
// Trials of one size share their rows and frequencies, so that they do not differ by chance.
func (t *tuner) try(scales []float64, s size, rowsKept int) (trial, error) {
	s = t.fit(s)
	r := t.run.Quiet()
	system, targets, err := t.system(r, t.first(r, s.rows, scales), s.frequencies)
	if err != nil {
		return trial{}, err
	}
	tally := newTally(system, targets, t.outlying, float64(s.rows), rowsKept)
	best, _, err := tally.compareAll(r, system)
	return trial{scales: scales, score: best, tally: tally}, err
}

// system returns the ridge problem of the first rows, given them scaled, and its targets.
func (t *tuner) system(r job.Run, x matrix.View, frequencies int) (solve.System, design.Targets, error) {
	targets, err := design.MatrixTargets(matrix.Dense(t.y.Slice(0, x.Rows, 0, t.y.Cols)))
	if err != nil {
		return nil, targets, err
	}
	targets.IsLabels = t.isLabels
	m, err := t.drawMap(frequencies, random.Seeded(t.seed))
	if err != nil {
		return nil, targets, err
	}
	features, err := design.Open(m, matrix.Dense(x), r.Workers)
	if err != nil {
		return nil, targets, err
	}
	system, err := solve.NewSystem(r, solve.Independent(design.Data{Features: features, Targets: targets}))
	return system, targets, err
}

// on returns a copy of the tuner for one of several tasks.
func (t *tuner) on(r job.Run) *tuner {
	own := *t
	own.run = r
	return &own
}

// tryAll tries several scales side by side, and reports them as a stage, unless that is "".
func (t *tuner) tryAll(stage string, scales [][]float64, s size, rowsKept int) ([]trial, error) {
	trials := make([]trial, len(scales))
	return trials, t.run.Each(stage, len(scales), func(r job.Run, i int) (err error) {
		trials[i], err = t.on(r).try(scales[i], s, rowsKept)
		return err
	})
}

// lookahead is how many trials to make at once, where only the first is sure to be needed. It
// changes no choice. One trial makes good use of a few workers, and poor use of many.
func (t *tuner) lookahead(s size) int {
	const frequenciesPerWorker = 48 // with fewer, its share of a factorisation is too short
	return max(1, parallel.Workers(t.run.Workers)/max(2, t.fit(s).frequencies/frequenciesPerWorker))
}

// longer returns the scales times 2^octaves.
func longer(scales []float64, octaves float64) []float64 {
	return floats.ScaleTo(make([]float64, len(scales)), math.Exp2(octaves), scales)
}

// A walk lengthens all scales by a step of some octaves, for as long as that helps.
type walk struct {
	best  trial
	step  float64
	ahead []trial // the next steps, if they have been tried
}

// upcoming returns the scales of the next steps.
func (w *walk) upcoming(steps int) (scales [][]float64) {
	for next := w.best.scales; len(scales) < steps; {
		next = longer(next, w.step)
		scales = append(scales, next)
	}
	return scales
}

// finish returns the trial at which a walk ends.
func (t *tuner) finish(w walk, s size) (_ trial, err error) {
	const mostSteps = 8
	for left := mostSteps; left > 0; left-- {
		if len(w.ahead) == 0 {
			w.ahead, err = t.tryAll("", w.upcoming(min(left, t.lookahead(s))), s, 0)
			if err != nil {
				return trial{}, err
			}
		}
		next := w.ahead[0]
		if !(next.criterion < w.best.criterion) {
			break
		}
		if next.criterion > w.best.criterion-leastGain {
			return next, nil
		}
		w.best, w.ahead = next, w.ahead[1:]
	}
	return w.best, nil
}

// adjustStep is in octaves.
const adjustStep = 0.5

// besides returns the scales of adjust's first steps, if there are workers to spare for both.
func (t *tuner) besides(scales []float64) [][]float64 {
	if t.lookahead(compareSize) < 2 {
		return nil
	}
	return [][]float64{longer(scales, -adjustStep), longer(scales, adjustStep)}
}

// tryToAdjust returns a trial of compareSize, with those beside it.
func (t *tuner) tryToAdjust(scales []float64) (trial, error) {
	trials, err := t.tryAll("", append([][]float64{scales}, t.besides(scales)...), compareSize, 0)
	trials[0].beside = trials[1:]
	return trials[0], err
}

// adjust finds the best common factor of scales that were tuned at smaller sizes, for
// a trial of compareSize. More rows and frequencies usually resolve shorter ones.
func (t *tuner) adjust(start trial) (_ trial, err error) {
	const stage = "adjust length scales"
	if err := t.run.Report(stage, 0, 1); err != nil {
		return trial{}, err
	}
	if len(start.beside) == 0 {
		start.beside, err = t.tryAll("", t.besides(start.scales), compareSize, 0)
		if err != nil {
			return trial{}, err
		}
	}
	half := len(start.beside) / 2
	down, up := walk{start, -adjustStep, start.beside[:half]}, walk{start, adjustStep, start.beside[half:]}
	best, err := t.finish(down, compareSize)
	if err != nil {
		return trial{}, err
	}
	if best.criterion == start.criterion {
		best, err = t.finish(up, compareSize)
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
	rnd := random.Seeded(t.seed)
	seeds, trials := make([]uint64, draws-1), make([]trial, draws-1)
	for k := range seeds {
		seeds[k] = rnd.Uint64()
	}
	err := t.run.Each(stage, len(seeds), func(r job.Run, k int) (err error) {
		other := t.on(r)
		other.seed = seeds[k]
		trials[k], err = other.try(best.scales, compareSize, 0)
		return err
	})
	if err != nil {
		return trial{}, err
	}
	for k, next := range trials {
		if next.criterion < best.criterion {
			best, t.seed = next, seeds[k]
		}
	}
	return best, nil
}
