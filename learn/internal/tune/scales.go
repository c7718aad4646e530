package tune

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// Under manyRows, a third of the rows is too little evidence, and each third is held out in turn.
const fewestRows, manyRows, mostHeldOut = 12, 1000, 2500

// decisive is the gain, in standard errors, past which further folds would not change the verdict.
const decisive = 3

// learnScales learns a scale for each column. It returns those, or else the first of the
// plain trials, as a trial of compareSize.
//
// Learned scales flatter the leave-one-out error of the rows that they were fitted to. So a
// third of the rows is held out of the ascent, and only their errors count.
func (t *tuner) learnScales(plain []trial) (trial, error) {
	const stage = "learn length scales"
	typical := t.typicalRows()
	if t.width() == 1 || t.isHashed() || len(typical) < fewestRows {
		return t.try(plain[0].scales, compareSize, 0)
	}
	starts := append(slices.Clone(plain[:min(2, len(plain))]), t.shortStart())

	folds := 1
	steps := len(starts)*openingSteps + mainSteps
	if t.y.Rows < manyRows {
		folds = 3
		steps = folds*steps + closingSteps
	}
	done := 0
	count := func() error {
		done++
		return t.run.Report(stage, done, steps)
	}
	held := min(t.y.Rows/3, mostHeldOut)
	baseline, err := t.try(plain[0].scales, compareSize, folds*held)
	if err != nil {
		return trial{}, err
	}

	test := holdOut{margin: 1}
	if folds > 1 { // the folds share rows, so their standard error is too small
		test.margin = 2
	}
	var learned trial
	for fold := range folds {
		lo, hi := fold*held, (fold+1)*held
		rows := slices.DeleteFunc(slices.Clone(typical), func(row int) bool { return row >= lo && row < hi })
		if len(rows) < 2 {
			continue
		}
		p, err := t.newAscent(rows, count).fromBest(starts)
		if err != nil {
			return trial{}, err
		}
		candidate, err := t.try(p.scales, compareSize, hi)
		if err != nil {
			return trial{}, err
		}
		test.add(t.sample, baseline, candidate, lo, hi)
		if learned.path == nil || candidate.criterion < learned.criterion {
			learned = candidate
			learned.path = p
		}
		if test.passes(t.isLabels) && exceeds(test.lossGains, decisive) {
			break
		}
	}
	if !test.passes(t.isLabels) {
		learned = baseline
	} else if folds > 1 {
		learned, err = t.newAscent(typical, count).improve(learned)
		if err != nil {
			return trial{}, err
		}
	}
	return learned, t.run.Report(stage, steps, steps)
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
