package tune

import (
	"math"
	"slices"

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
	octaves := []float64{4, 2, 1, 0, -1, -2}
	isCostly := t.y.Rows >= manyRows && t.frequencies >= compareSize.frequencies
	if t.width() > fewColumns || isCostly {
		winners, err := t.screenAt("compare length scales", octaves, screenSize)
		if err != nil || t.width() > fewColumns {
			return winners, err
		}
		if detail, err := t.missesDetail(winners[0]); err != nil || !detail {
			return winners, err
		}
		octaves = octaves[1:] // a walk still reaches the longest
	}
	return t.screenAt("seek fine detail", append(octaves, -3, -4, -5, -6, -7, -8), compareSize)
}

// screenAt is screen for some octaves from the median, and trials of a size.
func (t *tuner) screenAt(stage string, octaves []float64, s size) ([]trial, error) {
	scales, err := t.multiplesOfMedians(octaves)
	if err != nil {
		return nil, err
	}
	trials, err := t.tryAll(stage, scales, s, 0)
	if err != nil {
		return nil, err
	}
	winners := make([]trial, len(trials)/len(octaves))
	var walks []walk // where the best may lie beyond either end
	var walkers []int
	for k := range winners {
		multiples := trials[k*len(octaves):][:len(octaves)]
		winners[k] = slices.MinFunc(multiples, byCriterion)
		switch winners[k].criterion {
		case multiples[0].criterion:
			walks, walkers = append(walks, walk{best: winners[k], step: 2}), append(walkers, k)
		case multiples[len(multiples)-1].criterion:
			walks, walkers = append(walks, walk{best: winners[k], step: -1}), append(walkers, k)
		}
	}
	err = t.run.Each("", len(walks), func(r job.Run, i int) (err error) {
		winners[walkers[i]], err = t.on(r).finish(walks[i], s)
		return err
	})
	slices.SortStableFunc(winners, byCriterion)
	return winners, err
}

// multiplesOfMedians returns each of the usual scalings in turn, at some octaves from its median distance.
func (t *tuner) multiplesOfMedians(octaves []float64) ([][]float64, error) {
	const medianRows = 300 // enough for a median that is only the middle of a range of octaves
	scalings := t.columns.scalings()
	scales := make([][]float64, len(scalings)*len(octaves))
	return scales, t.run.Each("", len(scalings), func(r job.Run, k int) error {
		median, err := rff.MedianLengthScale(matrix.Dense(t.first(r, min(t.y.Rows, medianRows), scalings[k])))
		if err != nil { // these rows are all equal
			median = 1
		}
		for o, octave := range octaves {
			scales[k*len(octaves)+o] = longer(scalings[k], math.Log2(median)+octave)
		}
		return nil
	})
}
