package binned

import (
	"cmp"
	"context"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/rff/rff/internal/grids"
	"github.com/rff/rff/internal/tablegrids"
)

// Over boostOutputs outputs are mixed at random into that many.
const boostOutputs = 4

// A weightedGrid has a weight in the kernel. Those of a member add up to 1.
type weightedGrid struct {
	tablegrids.Grid
	weight float64
}

// A booster chooses grids by boosting on some rows, with the squared error. Only the grids are kept, as
// a joint fit to them is better than the boosted one. Each row is predicted from the
// rows of other units in its cell, so a grid gains nothing by memorising.
type booster struct {
	*drawer
	candidates int         // for each grid
	positions  [][]uint32  // on each axis
	weights    []float32   // of each row
	residuals  [][]float32 // of each output
	unitEnds   []int       // the rows are sorted by unit

	sums        []uint64
	slotOf      []uint32 // a hash of each row's cell; the rare collisions only add a little noise
	slots       []moments
	own         []moments // of the unit in hand; nil if each row is a unit
	predictions []float32
}

// moments are the weighted sum of some rows' residuals, and that of their weights.
type moments struct{ sum, weight float32 }

// chooseGrids returns those of one member.
func (s *sample) chooseGrids(ctx context.Context, training []int32, rnd *rand.Rand) ([]weightedGrid, error) {
	b := s.newBooster(training, rnd)
	var chosen []tablegrids.Grid
	var rootGains []float64
	for range min(s.Base+s.PerColumn*len(s.axes), s.Max) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		grid, gain := b.best(chosen, rootGains)
		if gain > 0 {
			b.boost(grid)
		}
		chosen = append(chosen, grid)
		rootGains = append(rootGains, math.Sqrt(max(gain, 0)))
	}
	return merge(chosen), nil
}

// merge gives the grids equal weights, and adds up those that are the same, as grids of categories often are.
func merge(chosen []tablegrids.Grid) (list []weightedGrid) {
	weight := 1 / float64(len(chosen))
	for _, grid := range chosen {
		same := slices.IndexFunc(list, func(g weightedGrid) bool { return slices.Equal(g.Grid, grid) })
		if same >= 0 {
			list[same].weight += weight
		} else {
			list = append(list, weightedGrid{grid, weight})
		}
	}
	return list
}

func (s *sample) newBooster(training []int32, rnd *rand.Rand) *booster {
	const slotsPerRow = 4
	rows, weights := s.drawBoostRows(training, rnd)
	b := &booster{
		drawer:      s.newDrawer(rnd),
		candidates:  int(min(max(s.CandidateRate*math.Sqrt(float64(len(training))), s.MinCandidates), s.MaxCandidates)),
		weights:     weights,
		sums:        make([]uint64, len(rows)),
		slotOf:      make([]uint32, len(rows)),
		slots:       make([]moments, powerOfTwo(slotsPerRow*len(rows))),
		predictions: make([]float32, len(rows)),
	}
	for _, positions := range s.positions {
		b.positions = append(b.positions, gather(positions, rows))
	}
	for k := range min(s.outputs, boostOutputs) {
		b.residuals = append(b.residuals, b.startResiduals(rows, k))
	}
	for i, row := range rows {
		if i+1 == len(rows) || s.unit(rows[i+1]) != s.unit(row) {
			b.unitEnds = append(b.unitEnds, i+1)
		}
	}
	if len(b.unitEnds) < len(rows) {
		b.own = make([]moments, len(b.slots))
	}
	return b
}

// drawBoostRows returns some training rows, sorted by unit, and their weights.
func (s *sample) drawBoostRows(training []int32, rnd *rand.Rand) (rows []int32, weights []float32) {
	sorted := slices.Clone(training)
	slices.SortStableFunc(sorted, func(i, k int32) int { return cmp.Compare(s.unit(i), s.unit(k)) })
	rate := min(max(s.BoostRows/float64(len(training)), s.BoostShare), 1)
	for _, row := range sorted {
		chance := s.Folds.Cases[s.sources[row]].Chance(rate, s.Weights[s.sources[row]])
		if rnd.Float64() < chance {
			rows = append(rows, row)
			weights = append(weights, s.weights[row]*float32(rate/chance))
		}
	}
	return rows, weights
}

func gather(values []uint32, rows []int32) []uint32 {
	picked := make([]uint32, len(rows))
	for i, row := range rows {
		picked[i] = values[row]
	}
	return picked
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

// startResiduals returns the centred aims of an output, or of a random mixture of them all.
func (b *booster) startResiduals(rows []int32, output int) []float32 {
	mixture := make([]float64, b.outputs)
	mixture[output] = 1
	if b.outputs > boostOutputs {
		for k := range mixture {
			mixture[k] = b.rnd.NormFloat64()
		}
	}
	residuals := make([]float32, len(rows))
	var sum, total float64
	for i, row := range rows {
		for k, share := range mixture {
			residuals[i] += float32(share * b.aim(row, k))
		}
		sum += float64(b.weights[i] * residuals[i])
		total += float64(b.weights[i])
	}
	for i := range residuals {
		residuals[i] -= float32(sum / total)
	}
	return residuals
}

// best returns the candidate with the largest gain. The parent of a mutation is picked by the root of its gain.
func (b *booster) best(chosen []tablegrids.Grid, rootGains []float64) (best tablegrids.Grid, bestGain float64) {
	for c := range b.candidates {
		grid := b.fresh()
		parent := b.pick(rootGains)
		if c%2 == 1 && parent >= 0 {
			grid = b.mutate(chosen[parent])
		}
		gain := b.gain(grid)
		if c == 0 || gain > bestGain {
			best, bestGain = grid, gain
		}
	}
	return best, bestGain
}

// gain is how fast the squared error falls with a small step towards a grid's predictions.
func (b *booster) gain(grid tablegrids.Grid) float64 {
	b.place(grid)
	var gain float32
	for _, residuals := range b.residuals {
		b.predict(residuals)
		weights, predictions := b.weights[:len(residuals)], b.predictions[:len(residuals)]
		for i, residual := range residuals {
			gain += weights[i] * residual * predictions[i]
		}
	}
	return float64(gain)
}

func (b *booster) boost(grid tablegrids.Grid) {
	b.place(grid)
	for _, residuals := range b.residuals {
		b.predict(residuals)
		for i, prediction := range b.predictions {
			residuals[i] -= float32(b.BoostRate) * prediction
		}
	}
}

// place sets slotOf.
func (b *booster) place(grid tablegrids.Grid) {
	sumBins(b.sums, grid, b.positions)
	shift := slotShift(len(b.slots)) & 63
	slotOf := b.slotOf[:len(b.sums)]
	for i, sum := range b.sums {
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
func (b *booster) predict(residuals []float32) {
	slots, slotOf := b.slots, b.slotOf[:len(residuals)]
	weights, predictions := b.weights[:len(residuals)], b.predictions[:len(residuals)]
	clear(slots)
	addMoments(slots, slotOf, weights, residuals)
	priorRows := float32(b.PriorRows)
	if b.own == nil {
		for i, slot := range slotOf {
			predictions[i] = slots[slot].meanWithout(moments{weights[i] * residuals[i], weights[i]}, priorRows)
		}
		return
	}
	start := 0
	for _, end := range b.unitEnds {
		addMoments(b.own, slotOf[start:end], weights[start:end], residuals[start:end])
		for i := start; i < end; i++ {
			predictions[i] = slots[slotOf[i]].meanWithout(b.own[slotOf[i]], priorRows)
		}
		for _, slot := range slotOf[start:end] {
			b.own[slot] = moments{}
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
