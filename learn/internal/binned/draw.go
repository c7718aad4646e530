package binned

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/rff/rff/internal/tablegrids"
)

// maxCuts is the most that mutation gives a grid.
const maxCuts = 6

// A drawer proposes grids.
type drawer struct {
	*sample
	rnd     *rand.Rand
	chances []float64 // of each axis
	free    []float64 // scratch: the chances of the axes that a grid lacks
}

func (s *sample) newDrawer(rnd *rand.Rand) *drawer {
	d := &drawer{sample: s, rnd: rnd}
	total := 0.0
	for _, c := range s.columns {
		total += math.Pow(c.importance, s.ImportancePower)
	}
	for _, c := range s.columns {
		chance := s.EvenChance / float64(len(s.columns))
		if total > 0 {
			chance += (1 - s.EvenChance) * math.Pow(c.importance, s.ImportancePower) / total
		}
		d.chances = append(d.chances, chance)
	}
	return d
}

// pick returns an index by its share of some weights, or -1 if they are all 0.
func (d *drawer) pick(weights []float64) int {
	total := 0.0
	for _, w := range weights {
		total += w
	}
	left := total * d.rnd.Float64()
	for i, w := range weights {
		left -= w
		if left < 0 {
			return i
		}
	}
	return -1
}

// fresh returns a grid that owes nothing to the others.
func (d *drawer) fresh() tablegrids.Grid {
	var grid tablegrids.Grid
	cuts := 1 + d.pick(d.CutChances)
	for range cuts {
		grid = d.addCut(grid, cuts)
	}
	return grid
}

// mutate returns a grid like another. Its numeric cuts have new shifts, and half to twice the bins.
// By equal chances it loses a cut, gains one, does both, or does neither.
func (d *drawer) mutate(parent tablegrids.Grid) tablegrids.Grid {
	grid := slices.Clone(parent)
	for i, cut := range grid {
		if !d.axes[cut.Axis].Categorical() {
			octaves := math.Log2(float64(cut.Rate)/tablegrids.MinRate) + 2*d.rnd.Float64() - 1
			grid[i] = d.numericCut(cut.Axis, min(max(octaves, 0), d.MaxOctaves))
		}
	}
	if d.rnd.IntN(2) == 0 && len(grid) > 1 {
		lost := d.rnd.IntN(len(grid))
		grid = slices.Delete(grid, lost, lost+1)
	}
	if d.rnd.IntN(2) == 0 && len(grid) < maxCuts {
		grid = d.addCut(grid, len(grid)+1)
	}
	return grid
}

// addCut cuts another axis, if there is one, of a grid that is to have so many cuts.
func (d *drawer) addCut(grid tablegrids.Grid, cuts int) tablegrids.Grid {
	d.free = append(d.free[:0], d.chances...)
	for _, cut := range grid {
		d.free[cut.Axis] = 0
	}
	axis := d.pick(d.free)
	if axis < 0 {
		return grid
	}
	grid = append(grid, d.newCut(axis, cuts))
	slices.SortFunc(grid, func(a, b tablegrids.Cut) int { return a.Axis - b.Axis })
	return grid
}

func (d *drawer) newCut(axis, cuts int) tablegrids.Cut {
	if d.axes[axis].Categorical() {
		return tablegrids.Cut{Axis: axis, Rate: tablegrids.MaxRate}
	}
	octaves := d.CoarseOctaves
	if d.rnd.IntN(cuts*cuts) == 0 {
		enough := math.Log2(2 * float64(d.columns[axis].distinct)) // to part nearly all the values
		octaves = min(max(enough, d.CoarseOctaves), d.FineOctaves)
	}
	return d.numericCut(axis, octaves*d.rnd.Float64())
}

func (d *drawer) numericCut(axis int, octaves float64) tablegrids.Cut {
	return tablegrids.Cut{Axis: axis, Rate: uint64(tablegrids.MinRate * math.Exp2(octaves)), Shift: d.rnd.Uint32()}
}
