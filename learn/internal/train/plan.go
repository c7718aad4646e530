package train

import (
	"cmp"
	"math"

	"github.com/rff/rff/internal/simd"
)

// A plan turns the size of a table, and the findings of a search, into recipes.
type plan struct {
	rows        int
	groups      int // the rows, if they have none
	frequencies int // of the model
	effort      float64
}

func (p *Problem) newPlan(d *dataset) *plan {
	return &plan{
		rows:        p.Rows.Len(),
		groups:      d.population.Groups(),
		frequencies: cmp.Or(p.Frequencies, defaultFrequencies),
		effort:      cmp.Or(p.Effort, 1),
	}
}

const (
	memberFrequencies  = 2 * simd.Block // and a pilot's
	defaultFrequencies = 4 * memberFrequencies
)

// The length of a run. Sizes are measured in tables of unitRows.
const (
	unitRows = 3000
	// A pilot on such a table sees pilotRows. That grows as the root of the size,
	// since a larger table needs fewer passes over its rows.
	pilotRows = 144000.0
	// A table under tinySize needs as many steps as one of that size.
	tinySize = 0.1
	// A batch grows as the root of the size too. Under leastChunks Adam's update would take most of
	// the time, and over mostChunks a step gains no more.
	leastChunks, mostChunks = 2, 5
	leastSteps, mostSteps   = 10, 1 << 30

	briefLength = 1.0 / 3 // of a pilot

	// Updating the curves costs about as much as the rest of a pilot's step, so not every step does.
	finalCurveInterval, pilotCurveInterval = 2, 3
)

// The strength of the regularisation.
const (
	// Level 0 is firstStrength on a table of unitRows. As a prior does, it counts for less beside
	// more rows: it falls as the size to the power strengthDecay, from smallSize on.
	firstStrength = 1.3
	strengthDecay = 0.75
	smallSize     = 0.3
	// maxStrength leaves little but the constant.
	maxStrength = 30

	levelRatio = 3 // between the strengths of two levels
	bandRatio  = 4 // between the first frequencies of two bands
)

func sizeOf(rows int) float64 { return float64(rows) / unitRows }

// firstGuess is the strength that suits so many independent rows.
func firstGuess(rows int) float64 {
	return firstStrength / math.Pow(max(sizeOf(rows), smallSize), strengthDecay)
}

// firstLevel is where a search starts: at 0, unless rows come in groups. Then it takes each group
// for one row, since the loss falls steadily from too strong a start, but is flat around too weak a one.
func (p *plan) firstLevel() int {
	return int(math.Round(math.Log(firstGuess(p.groups)/firstGuess(p.rows)) / math.Log(levelRatio)))
}

// recipe returns the settings for a run of some pilots' length.
func (p *plan) recipe(level float64, band int, length float64) recipe {
	root := math.Sqrt(max(sizeOf(p.rows), tinySize))
	batch := chunkRows * int(min(max(root, leastChunks), mostChunks))
	steps := length * p.effort * pilotRows * root / float64(batch)
	return recipe{
		frequencies:   p.frequencies,
		members:       1,
		batch:         batch,
		curveInterval: finalCurveInterval,
		steps:         int(min(max(steps, leastSteps), mostSteps)),
		strength:      min(firstGuess(p.rows)*math.Pow(levelRatio, level), maxStrength),
		bandwidth:     math.Pow(bandRatio, float64(band)),
	}
}

func (p *plan) pilot(c candidate) recipe {
	length := 1.0
	if c.brief {
		length = briefLength
	}
	r := p.recipe(float64(c.level), c.band, length)
	r.frequencies = min(r.frequencies, memberFrequencies)
	r.curveInterval = pilotCurveInterval
	return r
}

// A regime says what limits the fit, and so what the last run should be.
type regime int

const (
	// noiseLimited: longer training would not help. The model is an ensemble of networks like the pilot.
	noiseLimited regime = iota
	// stepLimited: it would. The model is one wide network, which runs for longer.
	stepLimited
	// underfitted: it would by far. The wide network also starts from higher frequencies.
	underfitted
)

// A choice's lengthGain decides the regime.
const (
	someLengthGain  = 0.05
	largeLengthGain = 0.1
	// With under manyRows a wide network overfits, so only a large gain is worth one.
	manyRows = 10000
)

func (p *plan) regime(c choice) regime {
	switch {
	case c.lengthGain >= largeLengthGain:
		return underfitted
	case c.lengthGain >= someLengthGain && p.rows >= manyRows:
		return stepLimited
	}
	return noiseLimited
}

// The length of the last run, in pilots.
const (
	// It is finalLength, times a stretch of lengthGain over someLengthGain.
	finalLength = 1.3
	// The stretch is from 1 to the root of the size, or to smallStretch if that is more.
	smallStretch = 2
	// On a noisy table, where a brief pilot did as well as a whole one, it is noisyStretch.
	noisyStretch = 0.5
	// As lengthGain is noisy, a wide network's is at least wideStretch times that root, up to mostWideStretch.
	wideStretch, mostWideStretch = 0.6, 4

	// An underfitted network starts at a bandwidth of the root of the size, up to wideBandwidth.
	wideBandwidth = 3
)

// final returns the recipe of the model itself.
func (p *plan) final(c choice) recipe {
	root := math.Sqrt(sizeOf(p.rows))
	stretch := min(max(c.lengthGain/someLengthGain, 1), max(root, smallStretch))
	if c.noisy {
		stretch = noisyStretch
	}
	regime := p.regime(c)
	if regime != noiseLimited {
		stretch = max(stretch, min(wideStretch*root, mostWideStretch))
	}

	r := p.recipe(c.level, c.band, finalLength*stretch)
	if regime == noiseLimited && r.frequencies%memberFrequencies == 0 {
		r.members = r.frequencies / memberFrequencies
	}
	if regime == underfitted {
		r.bandwidth = max(r.bandwidth, min(root, wideBandwidth))
	}
	return r
}
