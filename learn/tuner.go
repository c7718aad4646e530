package learn

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/random"
	"github.com/rff/rff/internal/ridge"
)

// The most rows and frequencies that length scales are tuned on.
const (
	tuningRows        = 5000
	tuningFrequencies = 512
)

// A tuner compares length scales on one sample of rows and one draw of
// frequencies, so that chance does not enter the comparison.
type tuner struct {
	run     job.Run
	x, y    matrix.View // x is centred
	scaled  matrix.View // x over the scales last tried
	targets design.Targets
	unit    *rff.FeatureMap // at length scale 1
	active  int             // columns that are not constant
}

// A trial is length scales with their best alpha.
type trial struct {
	scales []float64
	choice
}

var hopeless = choice{alpha: 1, loss: math.Inf(1), mistakes: math.Inf(1)}

func byLoss(a, b trial) int { return cmp.Compare(a.loss, b.loss) }

// tune completes cfg with a kernel and a sampling.
func tune(r job.Run, cfg rff.Config, src *matrix.Source, t design.Targets) (rff.Config, error) {
	cols, err := describeColumns(r, src)
	if err != nil {
		return cfg, err
	}
	tn := &tuner{run: r, active: floats.Count(errs.Finite, cols.unscaled)}
	cfg.Kernel, cfg.Sampling = gaussianARD(cols.unscaled), rff.Orthogonal
	if tn.active == 0 {
		return cfg, nil
	}
	if tn.active <= 6 {
		cfg.Sampling = rff.Halton
	}
	if err := tn.sample(cfg, src, t, cols.mean); err != nil {
		return cfg, err
	}
	starts, err := tn.compareScalings(cols.scalings())
	if err != nil {
		return cfg, err
	}
	best, err := tn.refine(starts, cols.deviation)
	cfg.Kernel = gaussianARD(cols.resolvable(best.scales))
	return cfg, err
}

func gaussianARD(scales []float64) rff.Kernel {
	return rff.ARD{Kernel: rff.Gaussian{LengthScale: 1}, LengthScales: scales}
}

func (tn *tuner) sample(cfg rff.Config, src *matrix.Source, t design.Targets, mean []float64) error {
	twins, err := ridge.FindCopies(tn.run, design.Data{Features: &design.Features{Rows: src.Rows, Cols: 2 * cfg.NumFrequencies, Input: src}, Targets: t})
	if err != nil {
		return err
	}
	n, candidates := min(src.Rows, tuningRows, max(200, (1<<24)/src.Cols)), len(twins)
	rows := slices.DeleteFunc(random.Prefix(random.Seeded(cfg.Seed), src.Rows, max(n, candidates)), twins.IsRepeat)
	n = min(n, len(rows))
	rows = rows[:n]
	slices.Sort(rows)
	if tn.x, err = src.Gather(rows); err != nil {
		return err
	}
	tn.y, tn.scaled = matrix.New(n, t.Cols), matrix.New(n, src.Cols)
	for k, i := range rows {
		floats.Sub(tn.x.Row(k), mean)
		y := tn.y.Slice(k, k+1, 0, t.Cols)
		if err := cmp.Or(t.Fill(y, i), design.Squarable(t.Name, i, y)); err != nil {
			return err
		}
	}
	if tn.targets, err = design.MatrixTargets(matrix.Dense(tn.y)); err != nil {
		return err
	}
	tn.targets.IsLabels = t.IsLabels
	cfg.NumFrequencies = min(cfg.NumFrequencies, tuningFrequencies, max(128, n))
	if tn.unit, err = rff.New(cfg); err == nil {
		tn.unit = tn.unit.WithWorkers(tn.run.Workers)
	}
	return err
}

func (tn *tuner) rescale(scales []float64) {
	for i := range tn.x.Rows {
		floats.DivTo(tn.scaled.Row(i), tn.x.Row(i), scales)
	}
}

// try gives scales that put some row out of range an infinite loss.
func (tn *tuner) try(scales []float64) (trial, error) {
	tn.rescale(scales)
	_, best, err := validate(tn.run.Quiet(), tn.unit, matrix.Dense(tn.scaled), tn.targets)
	if errors.Is(err, rff.ErrNonFinite) {
		best, err = hopeless, nil
	}
	return trial{scales, best}, err
}

// compareScalings returns the best trial of each scaling, best first.
func (tn *tuner) compareScalings(scalings [][]float64) ([]trial, error) {
	const stage = "compare length scales"
	octaves := []float64{6, 4, 2, 1, 0, -1, -2}
	if tn.active <= 3 { // few dimensions can hold detail far finer than their median distance
		octaves = append(octaves, -3, -4, -5, -6, -7, -8)
	}
	var trials []trial
	for s, scaling := range scalings {
		tn.rescale(scaling)
		median, err := rff.MedianLengthScale(matrix.Dense(tn.scaled))
		if err != nil { // the sample missed the few rows that differ
			median = 1
		}
		best, bestOctave := trial{scaling, hopeless}, 0.0
		try := func(octave float64) error {
			t, err := tn.try(floats.ScaleTo(make([]float64, len(scaling)), median*math.Exp2(octave), scaling))
			if t.loss < best.loss {
				best, bestOctave = t, octave
			}
			return err
		}
		for o, octave := range octaves {
			if err := cmp.Or(tn.run.Report(stage, s*len(octaves)+o, len(scalings)*len(octaves)), try(octave)); err != nil {
				return nil, err
			}
		}
		for edge := octaves[len(octaves)-1]; bestOctave == edge && edge > -12; edge-- {
			if err := try(edge - 1); err != nil {
				return nil, err
			}
		}
		if middle := bestOctave; middle < 2 {
			if err := cmp.Or(try(middle+0.5), try(middle-0.5)); err != nil {
				return nil, err
			}
		}
		trials = append(trials, best)
	}
	slices.SortStableFunc(trials, byLoss)
	return trials, tn.run.Report(stage, len(scalings)*len(octaves), len(scalings)*len(octaves))
}

// refine learns a scale for each column, from starts that may lie in different
// valleys: the best two trials, and short scales, which see what columns that do not
// matter had drowned.
func (tn *tuner) refine(trials []trial, deviations []float64) (trial, error) {
	plain := trials[0]
	if !(plain.loss > 0 && errs.Finite(plain.loss)) {
		return plain, nil
	}
	short := floats.ScaleTo(make([]float64, len(deviations)), math.Sqrt(float64(tn.active))/3, deviations)
	starts := slices.Concat(trials[:min(2, len(trials))], []trial{{short, choice{alpha: 1}}})

	scales, err := newAscent(tn).climb(starts)
	if err != nil {
		return plain, err
	}
	learned, err := tn.try(scales)
	if err == nil && tn.clearlyBetter(learned, plain) {
		return learned, nil
	}
	return plain, err
}

// clearlyBetter judges learned scales, which flatter the leave-one-out error of the
// rows they were fitted to, and lean on fewer columns. They must win by Akaike's margin
// for their number, and a classifier must also make fewer mistakes by more than chance.
func (tn *tuner) clearlyBetter(learned, plain trial) bool {
	if tn.targets.IsLabels && learned.mistakes > plain.mistakes-math.Sqrt(plain.mistakes)-3 {
		return false
	}
	return learned.loss < plain.loss*math.Exp(-1.5*float64(tn.active)/float64(tn.x.Rows))
}
