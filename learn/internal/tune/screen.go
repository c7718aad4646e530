package tune

import (
	"math"
	"slices"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/matrix"
)

// fewColumns can hold detail far finer than their median distance.
const fewColumns = 3

// screen returns the best multiple of each of the usual scalings, best first. It
// tries multiples of the median distance between rows, which is the customary length scale.
func (t *tuner) screen() ([]trial, error) {
	const stage = "compare length scales"
	const medianRows = 300 // enough for a median that is only the middle of a range of octaves
	octaves := []float64{4, 2, 1, 0, -1, -2}
	s := screenSize
	if t.width() <= fewColumns {
		octaves = append(octaves, -3, -4, -5, -6, -7, -8)
		s = compareSize
	}
	scalings := t.columns.scalings()
	var winners []trial
	for k, scaling := range scalings {
		median, err := rff.MedianLengthScale(matrix.Dense(t.first(min(t.y.Rows, medianRows), scaling)))
		if err != nil { // these rows are all equal
			median = 1
		}
		trials := make([]trial, len(octaves))
		for o, octave := range octaves {
			if err := t.run.Report(stage, k*len(octaves)+o, len(scalings)*len(octaves)); err != nil {
				return nil, err
			}
			trials[o], err = t.try(longer(scaling, math.Log2(median)+octave), s, 0)
			if err != nil {
				return nil, err
			}
		}
		best := slices.MinFunc(trials, byCriterion)
		switch best.criterion { // the best may lie beyond either end
		case trials[0].criterion:
			best, err = t.walk(best, s, 2)
		case trials[len(trials)-1].criterion:
			best, err = t.walk(best, s, -1)
		}
		if err != nil {
			return nil, err
		}
		winners = append(winners, best)
	}
	slices.SortStableFunc(winners, byCriterion)
	return winners, t.run.Report(stage, len(scalings)*len(octaves), len(scalings)*len(octaves))
}
