package train

import (
	"cmp"
	"math"

	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/simd"
)

// A plan sizes the runs, from the number of rows alone.
type plan struct {
	rows        int
	frequencies int // as asked for, or 0
	effort      float64
}

// A table of unitRows rows starts its search at a strength of 1.
const unitRows = 3000

const (
	memberFrequencies  = 2 * simd.Block
	defaultFrequencies = 4 * memberFrequencies
)

const (
	pilotRows = 144000.0
	finalRows = 1.3
	headUnit  = 0.05
)

func (p *plan) size() float64 { return float64(p.rows) / unitRows }

// strength returns that of a rung. As a prior does, it counts for less beside more rows.
func (p *plan) strength(rung float64) float64 {
	const most = 30
	return min(math.Pow(rungRatio, rung+0.25)/math.Pow(max(p.size(), 0.3), 0.75), most)
}

// steps returns the batch, and the steps of a run of some pilots' length. A pilot
// sees a number of rows that grows as the root of the table's.
func (p *plan) steps(length float64) (batch, steps int) {
	batch = chunkRows * int(min(max(math.Sqrt(p.size()), 2), 5))
	const least, most = 10, 1 << 30
	return batch, int(min(max(length*p.effort*pilotRows*math.Sqrt(max(p.size(), 0.1))/float64(batch), least), most))
}

func (p *plan) pilot(c candidate) recipe {
	r := recipe{frequencies: min(memberFrequencies, cmp.Or(p.frequencies, defaultFrequencies)), members: 1, strength: p.strength(float64(c.rung))}
	length := 1.0
	if c.brief {
		length /= 3
	}
	r.batch, r.steps = p.steps(length)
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

// final returns the recipe of the model itself. Where noise limits the fit it is an ensemble of
// networks like the pilot. Where training does, it is one wide network, and runs for longer.
func (p *plan) final(c choice) recipe {
	r := recipe{frequencies: cmp.Or(p.frequencies, defaultFrequencies), members: 1, strength: c.strength}
	length := finalRows * min(max(c.headroom/headUnit, 1), max(2, math.Sqrt(p.size())))
	if c.headroom < 2*headUnit && r.frequencies%memberFrequencies == 0 {
		r.members = r.frequencies / memberFrequencies
	}
	r.batch, r.steps = p.steps(length)
	return r
}

// finalSplit holds out nothing, unless the model will far outdo the pilots and the table
// can spare enough rows to judge it by.
func (p *plan) finalSplit(c choice, order []int32) split {
	const leastRows, parts, plenty = 10000, 20, 2000
	if c.headroom < 2*headUnit || p.rows < leastRows {
		return split{training: order}
	}
	return holdOut(order, 0, max(parts, len(order)/plenty))
}
