package tune

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/parallel"
)

// Under manyRows, a third of the rows is too little evidence, and each third is held out in turn.
const fewestRows, manyRows, mostHeldOut = 12, 1000, 2500

// decisive is the gain, in standard errors, past which further folds would not change the verdict.
const decisive = 3

const learnStage = "learn length scales"

// learnScales learns a scale for each column. It returns those, or else the first of the
// plain trials, as a trial of compareSize.
//
// Learned scales flatter the leave-one-out error of the rows that they were fitted to. So a
// third of the rows is held out of the ascent, and only their errors count.
func (t *tuner) learnScales(plain []trial) (trial, error) {
	typical := t.typicalRows()
	if t.width() == 1 || t.isHashed() || len(typical) < fewestRows {
		return t.tryToAdjust(plain[0].scales)
	}
	v := validation{tuner: t, typical: typical, held: min(t.y.Rows/3, mostHeldOut)}
	v.starts = append(slices.Clone(plain[:min(2, len(plain))]), t.shortStart())
	if t.y.Rows < manyRows {
		return v.everyThird()
	}
	return v.oneThird()
}

// A validation compares learned scales with those of the first start.
type validation struct {
	*tuner
	starts  []trial
	typical []int
	held    int // the rows of a fold
}

// ascend learns scales without the rows of a fold. It returns nil if too few are left.
func (v validation) ascend(r job.Run, fold int) (*path, error) {
	rows := slices.DeleteFunc(slices.Clone(v.typical), func(row int) bool { return row/v.held == fold })
	if len(rows) < 2 {
		return nil, nil
	}
	return v.on(r).newAscent(rows).fromBest(v.starts)
}

func (v validation) oneThird() (trial, error) {
	p, err := v.ascend(v.run, 0)
	if err != nil {
		return trial{}, err
	}
	if p == nil {
		return v.tryToAdjust(v.starts[0].scales)
	}
	trials, err := v.tryAll("", append([][]float64{v.starts[0].scales, p.scales}, v.besides(p.scales)...), compareSize, v.held)
	if err != nil {
		return trial{}, err
	}
	baseline, learned := trials[0], trials[1]
	learned.beside = trials[2:]
	test := holdOut{margin: 1}
	test.add(v.sample, baseline, learned, 0, v.held)
	if !test.passes(v.isLabels) {
		return baseline, nil
	}
	return learned, nil
}

// everyThird holds out each in turn, until the verdict is clear. It then learns from all the rows.
func (v validation) everyThird() (trial, error) {
	const folds = 3
	baseline, err := v.try(v.starts[0].scales, compareSize, folds*v.held)
	if err != nil {
		return trial{}, err
	}
	test := holdOut{margin: 2} // the folds share rows, so their standard error is too small
	var learned trial
	var ahead []trial
	for fold := range folds {
		if err := v.run.Report(learnStage, fold, folds+1); err != nil {
			return trial{}, err
		}
		if len(ahead) == 0 {
			count := 1 // the verdict may come early, so further folds start only on workers of their own
			if parallel.Workers(v.run.Workers) >= folds-fold {
				count = folds - fold
			}
			ahead, err = v.tryFolds(fold, count)
			if err != nil {
				return trial{}, err
			}
		}
		candidate := ahead[0]
		ahead = ahead[1:]
		if candidate.path == nil {
			continue
		}
		test.add(v.sample, baseline, candidate, fold*v.held, (fold+1)*v.held)
		if learned.path == nil || candidate.criterion < learned.criterion {
			learned = candidate
		}
		if test.passes(v.isLabels) && exceeds(test.lossGains, decisive) {
			break
		}
	}
	if !test.passes(v.isLabels) {
		learned = baseline
	} else if learned, err = v.on(v.run.Quiet()).newAscent(v.typical).improve(learned); err != nil {
		return trial{}, err
	}
	return learned, v.run.Report(learnStage, folds+1, folds+1)
}

// tryFolds returns the trials of the scales that some folds learn, side by side.
func (v validation) tryFolds(first, count int) ([]trial, error) {
	trials := make([]trial, count)
	return trials, v.run.Each("", count, func(r job.Run, i int) error {
		p, err := v.ascend(r, first+i)
		if p == nil || err != nil {
			return err
		}
		trials[i], err = v.on(r).try(p.scales, compareSize, (first+i+1)*v.held)
		trials[i].path = p
		return err
	})
}

// shortStart is a start for the ascent. Short scales reveal columns whose effect is far from
// linear, which long ones average away.
func (t *tuner) shortStart() trial {
	return trial{scales: longer(t.columns.deviations(), math.Log2(math.Sqrt(float64(t.width()))/3)), score: score{alpha: 1}}
}

// typicalRows lists those without an outlier, which would swamp the gradient.
func (s *sample) typicalRows() (rows []int) {
	for row, outlying := range s.outlying {
		if !outlying {
			rows = append(rows, row)
		}
	}
	return rows
}

// A holdOut is a paired comparison of two trials on held-out rows.
type holdOut struct {
	lossGains    []float64 // of each row; their mean is about the fall in the criterion
	mistakeGains []float64
	margin       float64 // the standard errors by which the loss must fall
}

// add counts by how much b improves on a at the rows [lo, hi). Each loss is in units of its
// mean in the row's group.
func (h *holdOut) add(s *sample, a, b trial, lo, hi int) {
	width := a.tally.width
	sums := [2][]float64{make([]float64, width), make([]float64, width)}
	var counts [2]float64
	for row := lo; row < hi; row++ {
		g := groupOf(s.outlying[row])
		floats.Add(sums[g], a.tally.rowLosses(row, a.index))
		floats.Add(sums[g], b.tally.rowLosses(row, b.index))
		counts[g] += 2
	}
	for row := lo; row < hi; row++ {
		g := groupOf(s.outlying[row])
		before, after := a.tally.rowLosses(row, a.index), b.tally.rowLosses(row, b.index)
		var gain float64
		for k, sum := range sums[g] {
			if sum > 0 {
				gain += (before[k] - after[k]) / sum * counts[g] / float64(width)
			}
		}
		h.lossGains = append(h.lossGains, gain)
		h.mistakeGains = append(h.mistakeGains, a.tally.mistakes.Row(row)[a.index]-b.tally.mistakes.Row(row)[b.index])
	}
}

// passes reports whether the loss falls by the margin, and by that of a few
// rows in all: between two fits that are nearly constant, a gain can be steady and mean nothing.
//
// Learned scales lean on fewer columns, which a classifier should not do for a little less
// squared error. It must make clearly fewer mistakes, or not clearly more at a far lower loss.
func (h *holdOut) passes(isLabels bool) bool {
	const fewRows, farLower = 4, 0.3
	if floats.Sum(h.lossGains) < fewRows || !exceeds(h.lossGains, h.margin) {
		return false
	}
	if !isLabels || exceeds(h.mistakeGains, 1) {
		return true
	}
	return stat.Mean(h.lossGains, nil) > farLower && exceeds(h.mistakeGains, -1)
}

// exceeds reports whether the mean gain is over so many standard errors.
func exceeds(gains []float64, errors float64) bool {
	mean, deviation := stat.MeanStdDev(gains, nil)
	return mean > errors*stat.StdErr(deviation, float64(len(gains)))
}
