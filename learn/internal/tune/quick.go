package tune

import (
	"math"
	"slices"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
)

// quickFrequencies is the most that a quick search learns its scales on.
const quickFrequencies = 64

// A Candidate is a map, and the alpha that suits it.
type Candidate struct {
	Config rff.Config
	Alpha  float64
}

// Quick is [Choose] for a few hundred standardised rows, in a tenth of the time. It holds no rows
// out, so it cannot tell whether a scale for each column is worth learning. It returns both
// candidates, a common scale and then the learned ones, for the caller to cross-validate.
func Quick(r job.Run, x *matrix.Source, targets design.Targets, frequencies int, seed uint64) ([2]Candidate, error) {
	var candidates [2]Candidate
	s, _, err := drawSample(r, x, targets, seed)
	if err != nil {
		return candidates, err
	}
	t := &tuner{sample: s, run: r.Quiet(), seed: seed, frequencies: min(frequencies, quickFrequencies)}
	trials, err := t.quickSearch(frequencies)
	if err != nil {
		return candidates, err
	}
	for i, tr := range trials {
		candidates[i] = Candidate{t.config(x.Cols, tr), tr.alpha}
	}
	return candidates, nil
}

// quickSearch returns the trials of Quick's candidates, at the model's frequencies.
func (t *tuner) quickSearch(frequencies int) ([2]trial, error) {
	if len(t.columns.varying) == 0 {
		t.frequencies = frequencies
		constant := trial{score: score{alpha: 1}}
		return [2]trial{constant, constant}, nil
	}
	common, err := t.commonScale()
	if err != nil {
		return [2]trial{}, err
	}
	scales := [2][]float64{common.scales, common.scales}
	if typical := t.typicalRows(); t.width() > 1 && len(typical) >= fewestRows {
		p, err := t.newAscent(typical).fromBest([]trial{common, t.shortStart()})
		if err != nil {
			return [2]trial{}, err
		}
		scales[1] = p.scales
	}

	t.frequencies = frequencies
	trials, err := t.tryAll("", scales[:], compareSize, 0)
	return [2]trial(trials), err
}

// commonScale returns the best multiple of the columns' deviations.
func (t *tuner) commonScale() (trial, error) {
	typicalDistance := math.Sqrt(2 * float64(t.width())) // between two standardised rows
	octaves := []float64{2, 1, 0, -1, -2}
	if t.width() <= fewColumns {
		octaves = append(octaves, -3, -4, -5, -6)
	}
	var scales [][]float64
	for _, octave := range octaves {
		scales = append(scales, longer(t.columns.deviations(), math.Log2(typicalDistance)+octave))
	}
	trials, err := t.tryAll("", scales, screenSize, 0)
	return slices.MinFunc(trials, byCriterion), err
}
