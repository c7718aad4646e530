package train

import (
	"math"

	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/simd"
)

// A plan turns the findings of a search, and the number of rows, into recipes.
type plan struct {
	rows        int
	frequencies int // of the model
	effort      float64
}

const (
	memberFrequencies  = 2 * simd.Block // and a pilot's
	defaultFrequencies = 4 * memberFrequencies
)

const (
	// On a table of unitRows, a pilot sees pilotRows, and level 0 has firstStrength.
	unitRows      = 3000
	pilotRows     = 144000.0
	firstStrength = 1.3
	maxStrength   = 30

	levelRatio = 3
	bandRatio  = 4

	// The last run is finalLength pilots long, times its lengthGain over unitLengthGain if that is more.
	finalLength    = 1.3
	unitLengthGain = 0.05
	manyRows       = 10000
)

func (p *plan) size() float64 { return float64(p.rows) / unitRows }

// recipe returns the settings for a run of some pilots' length. The rows that a pilot sees
// grow as the root of the table's. As a prior does, the regularisation counts for less
// beside more rows.
func (p *plan) recipe(level float64, band int, length float64) recipe {
	const leastSteps, mostSteps = 10, 1 << 30
	root := math.Sqrt(max(p.size(), 0.1))
	batch := chunkRows * int(min(max(root, 2), 5))
	return recipe{
		frequencies: p.frequencies, members: 1, batch: batch,
		steps:     int(min(max(length*p.effort*pilotRows*root/float64(batch), leastSteps), mostSteps)),
		strength:  min(firstStrength*math.Pow(levelRatio, level)/math.Pow(max(p.size(), 0.3), 0.75), maxStrength),
		bandwidth: math.Pow(bandRatio, float64(band)),
	}
}

func (p *plan) pilot(c candidate) recipe {
	length := 1.0
	if c.brief {
		length /= 3
	}
	r := p.recipe(float64(c.level), c.band, length)
	r.frequencies = min(r.frequencies, memberFrequencies)
	return r
}

// splits holds out a fifth of a small table, in as many folds as it takes to judge by
// over a thousand rows, and some thousands of the rows of a large one.
func (p *plan) splits(order []int32) []split {
	const enough, plenty = 1200, 4000
	parts := max(min(5, len(order)), len(order)/plenty)
	splits := make([]split, min(parts, parallel.Blocks(enough*parts, len(order))))
	for fold := range splits {
		splits[fold] = holdOut(order, fold, parts)
	}
	return splits
}

// final returns the recipe of the model itself, and its rows.
//
// Where noise limits the fit, it is an ensemble of networks like the pilot, on all the rows.
// Where training does, it is one wide network, which runs for longer. With a large lengthGain it
// starts from higher frequencies, and can far outdo the pilot, so a table that can spare
// them holds rows out to judge it by.
func (p *plan) final(c choice, order []int32) (recipe, split) {
	const wideBandwidth, parts, plenty = 3, 20, 2000
	root, enough := math.Sqrt(p.size()), 2*unitLengthGain
	if p.rows >= manyRows { // a wide network has little to overfit
		enough = unitLengthGain
	}
	length := min(max(c.lengthGain/unitLengthGain, 1), max(2, root))
	if c.lengthGain < enough {
		r := p.recipe(c.level, c.band, finalLength*length)
		if r.frequencies%memberFrequencies == 0 {
			r.members = r.frequencies / memberFrequencies
		}
		return r, split{training: order}
	}
	r := p.recipe(c.level, c.band, finalLength*max(length, min(0.6*root, 4))) // lengthGain is a noisy measure
	if c.lengthGain < 2*unitLengthGain {
		return r, split{training: order}
	}
	if r.bandwidth = max(r.bandwidth, min(root, wideBandwidth)); p.rows < manyRows {
		return r, split{training: order}
	}
	return r, holdOut(order, 0, max(parts, len(order)/plenty))
}
