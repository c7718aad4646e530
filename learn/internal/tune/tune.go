// Package tune chooses a Gaussian kernel for ridge regression on random features: a
// length scale for each column, the number of frequencies and alpha. It knows nothing
// of models. docs/automatic.md describes the method.
//
// All but the last step work on a sample of the rows, and on fewer frequencies than
// the model will have:
//
//  1. screen.go compares the usual scalings of the columns by leave-one-out error, and detail.go says if finer ones are worth trying.
//  2. ascent.go learns a scale for each column by stochastic ascent of the evidence.
//  3. scales.go keeps those scales if they do better on rows that they were not fitted to.
//  4. trial.go picks among draws, if the model has few frequencies.
//  5. It also adjusts the scales' common factor.
//  6. [Choice.Fit] chooses alpha, fits all rows, and calibrates a classifier.
package tune

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/holdout"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/kernel"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/matrix"
)

// A Choice is a Gaussian kernel for raw rows, and the way to draw its frequencies.
type Choice struct {
	// Config has an ARD kernel, in which a constant column's length scale is +Inf.
	Config rff.Config

	units    *holdout.Units
	outlying []bool  // of each row
	alpha    float64 // the best on the sample
	learned  float64 // the number of columns that learned scales use, in effect; 0 if none were learned
}

// A size is how many of the sample's rows a step works on, and with how many frequencies.
type size struct{ rows, frequencies int }

// The sizes of the steps, which a smaller problem lowers. A step costs about 6 rows frequencies² multiply-adds.
var (
	screenSize  = size{1000, 128}
	ascentSize  = size{1200, 160}
	compareSize = size{4000, 384}
)

// The range of the default number of frequencies.
const fewestFrequencies, mostFrequencies = 256, 1024

// A tuner holds what the steps share.
type tuner struct {
	*sample
	run         job.Run
	seed        uint64  // of the frequencies
	frequencies int     // the most that the model may have
	learned     float64 // as in Choice
}

// Choose tunes on at least two rows x, and their targets. frequencies is the number
// that the model will have, or 0 to have it chosen too.
func Choose(r job.Run, x *matrix.Source, targets design.Targets, frequencies int, seed uint64) (Choice, error) {
	s, units, err := drawSample(r, x, targets, seed)
	if err != nil {
		return Choice{}, err
	}
	t := &tuner{sample: s, run: r, seed: seed, frequencies: cmp.Or(frequencies, frequenciesFor(int(math.Round(units.Evidence())), x))}
	best, err := t.search()
	if err != nil {
		return Choice{}, err
	}
	if frequencies == 0 && x.Cols <= WideColumns && !t.wantsFeatures(best) {
		t.frequencies = min(t.frequencies, mostFrequencies/2)
	}
	return Choice{Config: t.config(x.Cols, best), units: units, outlying: s.columns.outlying, alpha: best.alpha, learned: t.learned}, nil
}

// drawSample also returns the units of all the rows.
func drawSample(r job.Run, x *matrix.Source, targets design.Targets, seed uint64) (*sample, *holdout.Units, error) {
	units, err := holdout.Find(r.Ctx, holdout.Table{X: x, Y: targets.Values, Labels: targets.Labels})
	if err != nil {
		return nil, nil, err
	}
	chosen := selectRows(units, seed)
	cols, err := describeColumns(r, x, chosen.rows)
	if err != nil {
		return nil, nil, err
	}
	s, err := newSample(r, x, targets, chosen, cols, seed)
	return s, units, err
}

// config returns the map of a trial, for raw rows of a width.
func (t *tuner) config(width int, tr trial) rff.Config {
	return rff.Config{
		Kernel:         rff.ARD{Kernel: rff.Gaussian{LengthScale: 1}, LengthScales: t.columns.lengthScales(tr.scales)},
		InputDim:       width,
		NumFrequencies: t.frequencies,
		Sampling:       t.sampling(width),
		Seed:           t.seed,
	}
}

// search returns the best scales that it finds.
func (t *tuner) search() (trial, error) {
	if len(t.columns.varying) == 0 {
		return trial{score: score{alpha: 1}}, nil
	}
	plain, err := t.screen()
	if err != nil {
		return trial{}, err
	}
	best, err := t.learnScales(plain)
	if err != nil {
		return trial{}, err
	}
	if !slices.Equal(best.scales, plain[0].scales) {
		t.learned = t.columnsUsed(best.scales)
	}
	best, err = t.redraw(best)
	if err != nil {
		return trial{}, err
	}
	return t.adjust(best)
}

// columnsUsed is the number of equal columns that would share the distances between rows as these scales do.
func (t *tuner) columnsUsed(scales []float64) float64 {
	shares := floats.DivTo(make([]float64, len(scales)), t.columns.deviations(), scales)
	ratio := floats.Norm(shares, 1) / floats.Norm(shares, 2)
	return ratio * ratio
}

// fit suits a size to the problem. What a model with few frequencies saves goes to more rows.
func (t *tuner) fit(s size) size {
	frequencies := min(s.frequencies, t.frequencies)
	return size{min(s.rows*s.frequencies/frequencies, t.y.Rows), frequencies}
}

// WideColumns is the width past which even the fewest default frequencies need a Hadamard
// map, which spends as long on a zero as on a value.
const WideColumns = kernel.DenseWeights / fewestFrequencies

// frequenciesFor is the most frequencies that repay their cost on so many independent rows of x.
func frequenciesFor(rows int, x *matrix.Source) int {
	const rowsForFewest = 500 // fewer than the fewest frequencies have features
	frequencies := mostFrequencies
	switch {
	case x.Cols > WideColumns: // more frequencies cost such a Hadamard map nothing
	case rows <= rowsForFewest:
		frequencies = fewestFrequencies
	case rows <= 3*rowsForFewest:
		frequencies = 2 * fewestFrequencies
	}
	if affordable := kernel.DenseWeights / x.Cols; x.IsSparse() && affordable >= fewestFrequencies {
		frequencies = min(frequencies, affordable) // only a matrix of frequencies skips the zeros
	}
	return min(frequencies, limit.MapSize(x.Cols))
}

// sampling is that of the model. Rows that are mostly zeros get a matrix of frequencies, if one fits, since
// only that skips them. It goes by the values, so that sparse and dense storage give one model.
func (t *tuner) sampling(width int) rff.Sampling {
	const sparseDensity = 0.1 // past which a sparse product is no quicker than a dense one
	if t.columns.density >= sparseDensity || t.frequencies > kernel.DenseWeights/width {
		return rff.SamplingAuto
	}
	if varying := len(t.columns.varying); kernel.HaltonError(varying, t.frequencies) <= 1 {
		return rff.Halton
	}
	return rff.Orthogonal
}
