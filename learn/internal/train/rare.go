package train

import (
	"math"

	"github.com/rff/rff/internal/simd"
)

// rareUpdates moves the frequencies of the rare inputs, each only in the steps whose batch has it.
// So a step's time follows the batch, and not the number of categories.
//
// One such update stands for all the steps until the input is next expected. It takes at once the whole
// distance that momentum would have carried it, and the decay and shrinkage of all those steps.
// A rare input is not centred, and has no scale, since both would involve it in every step.
type rareUpdates struct {
	first     int // rare input
	intervals []rareInterval

	inputs  []int // that the current batch has
	updates []simd.Adam
}

type rareInterval struct {
	steps    float64 // between two batches that have the input, on average
	decay2   float32 // over so many steps
	lastSeen int
}

func newRareUpdates(d *dataset, batch int) *rareUpdates {
	u := &rareUpdates{first: d.frequent}
	for _, count := range d.counts[d.frequent:] {
		perBatch := float64(max(count, 1)*batch) / float64(len(d.first.sources))
		steps := -1 / math.Expm1(-perBatch)
		u.intervals = append(u.intervals, rareInterval{steps: steps, decay2: float32(math.Pow(decay2, steps))})
	}
	return u
}

// prepare lists the rare inputs of the step-th batch, counted from 1, with their updates.
func (u *rareUpdates) prepare(batch []chunk, step int, m move) {
	if len(u.intervals) == 0 {
		return
	}
	u.inputs, u.updates = u.inputs[:0], u.updates[:0]
	rate := m.rate * math.Sqrt(1-math.Pow(decay2, float64(step)))
	for i := range batch {
		for _, term := range batch[i].terms {
			if term.Col < u.first || u.intervals[term.Col-u.first].lastSeen == step {
				continue
			}
			interval := &u.intervals[term.Col-u.first]
			interval.lastSeen = step
			u.inputs = append(u.inputs, term.Col)
			u.updates = append(u.updates, simd.Adam{
				Gain1: 1, Decay2: interval.decay2, Gain2: 1 - decay2, Floor: leastMoment,
				Rate:   float32(rate),
				Keep:   float32(1 / (1 + interval.steps*m.decay)),
				Shrink: float32(interval.steps * m.shrink),
			})
		}
	}
}

// apply updates a block's frequencies, and clears their gradient for the next step.
func (u *rareUpdates) apply(frequencies *params) {
	for i, input := range u.inputs {
		p := frequencies.rows(input, input+1)
		u.updates[i].Step(p.values, p.gradient, p.first, p.second)
		clear(p.gradient)
	}
}
