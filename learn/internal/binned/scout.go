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

const (
	// Each grid is the best of so many candidates, of which half vary an earlier grid.
	candidates = 8
	// A scout looks at scoutRows, or at one row in scoutParts if that is more.
	scoutRows, scoutParts = 8192, 8
	// Over scoutOutputs outputs are mixed at random into that many.
	scoutOutputs = 4

	// A cell's mean is shrunk as if it had priorRows more rows of 0, and boostRate of it is taken from the residuals.
	priorRows = 10
	boostRate = 0.2

	// gainShare of the grids' weight follows the roots of their gains, and the rest is spread evenly.
	gainShare = 0.3
)

// A weightedGrid has a weight in the kernel. Those of a member add up to 1.
type weightedGrid struct {
	tablegrids.Grid
	weight float64
}

// A scout chooses grids by boosting on some rows, with the squared error. Only the grids are kept, as
// a joint fit to them is better than the boosted one. Each row is predicted from the
// rows of other groups in its cell, so a grid gains nothing by memorising.
type scout struct {
	*drawer
	positions [][]uint32  // on each axis
	weights   []float32   // of each row
	residuals [][]float32 // of each output
	groupEnds []int       // nil if each row is a group; the rows are sorted by group

	sums        []uint64
	slotOf      []uint32 // a hash of each row's cell; the rare collisions only add a little noise
	slots, own  []moments
	predictions []float32
}

// moments are the weighted sum of some rows' residuals, and that of their weights.
type moments struct{ sum, weight float32 }

// chooseGrids returns those of one member.
func (s *sample) chooseGrids(ctx context.Context, training []int32, rnd *rand.Rand) ([]weightedGrid, error) {
	sc := s.newScout(training, rnd)
	var chosen []tablegrids.Grid
	var merits []float64
	for range min(baseGrids+gridsPerAxis*len(s.axes), mostGrids) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		grid, gain := sc.best(chosen, merits)
		if gain > 0 {
			sc.boost(grid)
		}
		chosen = append(chosen, grid)
		merits = append(merits, math.Sqrt(max(gain, 0)))
	}
	return weigh(chosen, merits), nil
}

// weigh also merges the grids that are the same, as those of categories often are.
func weigh(chosen []tablegrids.Grid, merits []float64) []weightedGrid {
	total := 0.0
	for _, merit := range merits {
		total += merit
	}
	var list []weightedGrid
	for i, grid := range chosen {
		weight := 1 / float64(len(chosen))
		if total > 0 {
			weight += gainShare * (merits[i]/total - weight)
		}
		same := slices.IndexFunc(list, func(g weightedGrid) bool { return slices.Equal(g.Grid, grid) })
		if same >= 0 {
			list[same].weight += weight
		} else {
			list = append(list, weightedGrid{grid, weight})
		}
	}
	return list
}

func (s *sample) newScout(training []int32, rnd *rand.Rand) *scout {
	const slotsPerRow = 4
	rows, weights := s.drawScoutRows(training, rnd)
	sc := &scout{
		drawer:      s.newDrawer(rnd),
		weights:     weights,
		sums:        make([]uint64, len(rows)),
		slotOf:      make([]uint32, len(rows)),
		slots:       make([]moments, powerOfTwo(slotsPerRow*len(rows))),
		predictions: make([]float32, len(rows)),
	}
	for _, positions := range s.positions {
		sc.positions = append(sc.positions, gather(positions, rows))
	}
	for k := range min(s.outputs, scoutOutputs) {
		sc.residuals = append(sc.residuals, sc.startResiduals(rows, k))
	}
	if s.Groups != nil {
		sc.own = make([]moments, len(sc.slots))
		for i, row := range rows {
			if i+1 == len(rows) || s.group(rows[i+1]) != s.group(row) {
				sc.groupEnds = append(sc.groupEnds, i+1)
			}
		}
	}
	return sc
}

// drawScoutRows returns some training rows, sorted by group, and their weights.
func (s *sample) drawScoutRows(training []int32, rnd *rand.Rand) (rows []int32, weights []float32) {
	sorted := slices.Clone(training)
	slices.SortStableFunc(sorted, func(a, b int32) int { return cmp.Compare(s.group(a), s.group(b)) })
	rate := min(max(scoutRows/float64(len(training)), 1.0/scoutParts), 1)
	for _, row := range sorted {
		chance := chanceOfKeeping(rate, s.Weight(s.sources[row])*s.RelativeLoss(s.target(row)))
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

// startResiduals returns the centred aims of an output, or of a random mixture of them all.
func (sc *scout) startResiduals(rows []int32, output int) []float32 {
	mixture := make([]float64, sc.outputs)
	mixture[output] = 1
	if sc.outputs > scoutOutputs {
		for k := range mixture {
			mixture[k] = sc.rnd.NormFloat64()
		}
	}
	residuals := make([]float32, len(rows))
	var sum, total float64
	for i, row := range rows {
		for k, share := range mixture {
			residuals[i] += float32(share * sc.aim(row, k))
		}
		sum += float64(sc.weights[i] * residuals[i])
		total += float64(sc.weights[i])
	}
	for i := range residuals {
		residuals[i] -= float32(sum / total)
	}
	return residuals
}

// best returns the candidate with the largest gain. The parent of a variation is picked by its merit.
func (sc *scout) best(chosen []tablegrids.Grid, merits []float64) (best tablegrids.Grid, bestGain float64) {
	for c := range candidates {
		grid := sc.fresh()
		parent := sc.pick(merits)
		if c%2 == 1 && parent >= 0 {
			grid = sc.vary(chosen[parent])
		}
		gain := sc.gain(grid)
		if c == 0 || gain > bestGain {
			best, bestGain = grid, gain
		}
	}
	return best, bestGain
}

// gain is how fast the squared error falls with a small step towards a grid's predictions.
func (sc *scout) gain(grid tablegrids.Grid) float64 {
	sc.place(grid)
	var gain float32
	for _, residuals := range sc.residuals {
		sc.predict(residuals)
		weights, predictions := sc.weights[:len(residuals)], sc.predictions[:len(residuals)]
		for i, residual := range residuals {
			gain += weights[i] * residual * predictions[i]
		}
	}
	return float64(gain)
}

func (sc *scout) boost(grid tablegrids.Grid) {
	sc.place(grid)
	for _, residuals := range sc.residuals {
		sc.predict(residuals)
		for i, prediction := range sc.predictions {
			residuals[i] -= boostRate * prediction
		}
	}
}

// place sets slotOf.
func (sc *scout) place(grid tablegrids.Grid) {
	sumBins(sc.sums, grid, sc.positions)
	shift := slotShift(len(sc.slots)) & 63
	slotOf := sc.slotOf[:len(sc.sums)]
	for i, sum := range sc.sums {
		slotOf[i] = uint32(grids.Key(sum) >> shift)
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

// predict sets each row's prediction to the shrunken mean of the other groups' residuals in its cell.
func (sc *scout) predict(residuals []float32) {
	slots, slotOf := sc.slots, sc.slotOf[:len(residuals)]
	weights, predictions := sc.weights[:len(residuals)], sc.predictions[:len(residuals)]
	clear(slots)
	addMoments(slots, slotOf, weights, residuals)
	if sc.groupEnds == nil {
		for i, slot := range slotOf {
			predictions[i] = slots[slot].meanWithout(moments{weights[i] * residuals[i], weights[i]})
		}
		return
	}
	start := 0
	for _, end := range sc.groupEnds {
		addMoments(sc.own, slotOf[start:end], weights[start:end], residuals[start:end])
		for i := start; i < end; i++ {
			predictions[i] = slots[slotOf[i]].meanWithout(sc.own[slotOf[i]])
		}
		for _, slot := range slotOf[start:end] {
			sc.own[slot] = moments{}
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

func (m moments) meanWithout(own moments) float32 {
	return (m.sum - own.sum) / (m.weight - own.weight + priorRows)
}
