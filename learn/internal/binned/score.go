package binned

import (
	"math/bits"

	"github.com/rff/rff/internal/grids"
	"github.com/rff/rff/internal/tablegrids"
)

// A candidate is a grid, with its predictions of each output's residuals.
type candidate struct {
	grid        tablegrids.Grid
	predictions [][]float32
	gain        float64 // how fast the squared error falls with a small step towards those
}

// A scorer is the scratch space of one worker.
type scorer struct {
	*booster
	sums   []uint64
	slotOf []uint32 // a hash of each row's cell; the rare collisions only add a little noise
	slots  []moments
	own    []moments // of the unit in hand; nil if each row is a unit
}

// moments are the weighted sum of some rows' residuals, and that of their weights.
type moments struct{ sum, weight float32 }

func (b *booster) newScorer() *scorer {
	const slotsPerRow = 4
	rows := len(b.weights)
	s := &scorer{booster: b, sums: make([]uint64, rows), slotOf: make([]uint32, rows), slots: make([]moments, powerOfTwo(slotsPerRow*rows))}
	if len(b.unitEnds) < rows {
		s.own = make([]moments, len(s.slots))
	}
	return s
}

// score sets a candidate's predictions and gain.
func (s *scorer) score(c *candidate) {
	s.place(c.grid)
	var gain float32
	for k, residuals := range s.residuals {
		weights, predictions := s.weights[:len(residuals)], c.predictions[k][:len(residuals)]
		s.predict(predictions, residuals)
		for i, residual := range residuals {
			gain += weights[i] * residual * predictions[i]
		}
	}
	c.gain = float64(gain)
}

// place sets slotOf.
func (s *scorer) place(grid tablegrids.Grid) {
	sumBins(s.sums, grid, s.positions)
	shift := slotShift(len(s.slots)) & 63
	slotOf := s.slotOf[:len(s.sums)]
	for i, sum := range s.sums {
		slotOf[i] = uint32(scatter(sum) >> shift)
	}
}

// sumBins sets sums to what grids.Key takes, for each row.
func sumBins(sums []uint64, grid tablegrids.Grid, positions [][]uint32) {
	clear(sums)
	for _, cut := range grid {
		multiplier := grids.Multiplier(cut.Axis)
		for i, position := range positions[cut.Axis][:len(sums)] {
			sums[i] += cut.Bin(position) * multiplier
		}
	}
}

// predict sets each row's prediction to the shrunken mean of the other units' residuals in its cell.
func (s *scorer) predict(predictions, residuals []float32) {
	slots, slotOf := s.slots, s.slotOf[:len(residuals)]
	weights := s.weights[:len(residuals)]
	predictions = predictions[:len(residuals)]
	clear(slots)
	addMoments(slots, slotOf, weights, residuals)
	priorRows := float32(s.PriorRows)
	if s.own == nil {
		for i, slot := range slotOf {
			predictions[i] = slots[slot].meanWithout(moments{weights[i] * residuals[i], weights[i]}, priorRows)
		}
		return
	}
	start := 0
	for _, end := range s.unitEnds {
		addMoments(s.own, slotOf[start:end], weights[start:end], residuals[start:end])
		for i := start; i < end; i++ {
			predictions[i] = slots[slotOf[i]].meanWithout(s.own[slotOf[i]], priorRows)
		}
		for _, slot := range slotOf[start:end] {
			s.own[slot] = moments{}
		}
		start = end
	}
}

func addMoments(slots []moments, slotOf []uint32, weights, residuals []float32) {
	for i, slot := range slotOf {
		m := &slots[slot]
		m.sum += weights[i] * residuals[i]
		m.weight += weights[i]
	}
}

func (m moments) meanWithout(own moments, priorRows float32) float32 {
	return (m.sum - own.sum) / (m.weight - own.weight + priorRows)
}

// powerOfTwo returns the least one that is at least n, and at least 2.
func powerOfTwo(n int) int { return 1 << bits.Len(uint(max(n, 2)-1)) }

// slotShift takes a hash to an index in so many slots, which is a power of two.
func slotShift(slots int) int { return bits.LeadingZeros64(uint64(slots - 1)) }

// scatter hashes a sum of bins in its high bits, for a third of the cost of grids.Key.
func scatter(sum uint64) uint64 {
	const goldenRatio = 0x9e3779b97f4a7c15
	return (sum ^ sum>>32) * goldenRatio
}
