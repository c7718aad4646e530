package tune

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
)

// fewColumns can hold detail far finer than their median distance.
const fewColumns = 3

// screen returns the best multiple of each of the usual scalings, best first. It
// tries multiples of the median distance between rows, which is the customary length scale.
//
// In a few columns it seeks fine detail too, with larger trials, unless those are costly and the residuals show none.
func (t *tuner) screen() ([]trial, error) {
	medians, err := t.medianScales()
	if err != nil {
		return nil, err
	}
	octaves := []float64{4, 2, 1, 0, -1, -2}
	isCostly := t.y.Rows >= manyRows && t.frequencies >= compareSize.frequencies
	if t.width() > fewColumns || isCostly {
		winners, err := t.screenAt("compare length scales", medians, screenSize, octaves)
		if err != nil || t.width() > fewColumns {
			return winners, err
		}
		if detail, err := t.missesDetail(winners[0]); err != nil || !detail {
			return winners, err
		}
		octaves = octaves[1:] // a walk still reaches the longest
	}
	return t.screenAt("seek fine detail", medians, compareSize, octaves, []float64{-3, -4, -5}, []float64{-6, -7, -8})
}

// medianScales returns each of the usual scalings, at the median distance between rows under it.
func (t *tuner) medianScales() ([][]float64, error) {
	const medianRows = 300 // enough for a median that is only the middle of a range of octaves
	scalings := t.columns.scalings()
	return scalings, t.run.Each("", len(scalings), func(r job.Run, k int) error {
		median, err := rff.MedianLengthScale(matrix.Dense(t.first(r, min(t.y.Rows, medianRows), scalings[k])))
		if err == nil { // or else these rows are all equal
			floats.Scale(median, scalings[k])
		}
		return nil
	})
}

// A ladder is the trials of one scaling, at ever shorter scales.
type ladder []trial

func (l ladder) best() trial { return slices.MinFunc(l, byCriterion) }

// isSpent reports whether no shorter scale can win. Once the loss has doubled, the fit misses
// more of the coarse structure than all that finer detail could gain.
func (l ladder) isSpent() bool {
	return len(l) > 0 && l[len(l)-1].criterion > l.best().criterion+math.Ln2
}

// screenAt is screen for trials of a size, at some rounds of falling octaves from the medians. It reports the first round.
func (t *tuner) screenAt(stage string, medians [][]float64, s size, rounds ...[]float64) ([]trial, error) {
	ladders := make([]ladder, len(medians))
	for _, octaves := range rounds {
		var scales [][]float64
		var owners []int
		for k, median := range medians {
			if ladders[k].isSpent() {
				continue
			}
			for _, octave := range octaves {
				scales = append(scales, longer(median, octave))
				owners = append(owners, k)
			}
		}
		trials, err := t.tryAll(stage, scales, s, 0)
		if err != nil {
			return nil, err
		}
		for i, k := range owners {
			ladders[k] = append(ladders[k], trials[i])
		}
		stage = ""
	}
	return t.winners(ladders, s)
}

// winners returns the best of each ladder, best first. Where that is at an end, it walks on beyond it.
func (t *tuner) winners(ladders []ladder, s size) ([]trial, error) {
	winners := make([]trial, len(ladders))
	steps := make([]float64, len(ladders))
	var walkers []int
	for k, l := range ladders {
		winners[k] = l.best()
		switch winners[k].criterion {
		case l[0].criterion:
			steps[k] = 2
		case l[len(l)-1].criterion:
			steps[k] = -1
		default:
			continue
		}
		walkers = append(walkers, k)
	}
	err := t.run.Each("", len(walkers), func(r job.Run, i int) (err error) {
		k := walkers[i]
		winners[k], err = t.on(r).finish(walk{best: winners[k], step: steps[k]}, s)
		return err
	})
	slices.SortStableFunc(winners, byCriterion)
	return winners, err
}
