package binned

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/parallel"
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
	positions  [][]uint32  // on each axis
	weights    []float32   // of each row
	residuals  [][]float32 // of each output
	unitEnds   []int       // the rows are sorted by unit
	candidates []candidate // for the grid in hand
}

// chooseGrids returns those of one member.
func (s *sample) chooseGrids(r job.Run, training []int32, rnd *rand.Rand) ([]weightedGrid, error) {
	b := s.newBooster(training, rnd)
	scorers := make([]*scorer, min(r.Workers, len(b.candidates)))
	score := parallel.NewPhase(len(b.candidates), func(worker, c int) {
		if scorers[worker] == nil {
			scorers[worker] = b.newScorer()
		}
		scorers[worker].score(&b.candidates[c])
	})
	team := parallel.NewTeam(len(scorers))
	defer team.Stop()

	var chosen []tablegrids.Grid
	var rootGains []float64
	for range min(s.Base+s.PerColumn*len(s.axes), s.Max) {
		if err := r.Ctx.Err(); err != nil {
			return nil, err
		}
		b.propose(chosen, rootGains)
		team.Run(score)
		best := slices.MaxFunc(b.candidates, func(a, b candidate) int { return cmp.Compare(a.gain, b.gain) })
		if best.gain > 0 {
			b.boost(best)
		}
		chosen = append(chosen, best.grid)
		rootGains = append(rootGains, math.Sqrt(max(best.gain, 0)))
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
	rows, weights := s.drawBoostRows(training, rnd)
	candidates := min(max(s.CandidateRate*math.Sqrt(float64(len(training))), s.MinCandidates), s.MaxCandidates)
	b := &booster{drawer: s.newDrawer(rnd), weights: weights, candidates: make([]candidate, int(candidates))}
	for _, positions := range s.positions {
		b.positions = append(b.positions, gather(positions, rows))
	}
	for k := range min(s.outputs, boostOutputs) {
		b.residuals = append(b.residuals, b.startResiduals(rows, k))
		for c := range b.candidates {
			b.candidates[c].predictions = append(b.candidates[c].predictions, make([]float32, len(rows)))
		}
	}
	for i, row := range rows {
		if i+1 == len(rows) || s.unit(rows[i+1]) != s.unit(row) {
			b.unitEnds = append(b.unitEnds, i+1)
		}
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

// propose draws the candidates' grids. The parent of a mutation is picked by the root of its gain.
func (b *booster) propose(chosen []tablegrids.Grid, rootGains []float64) {
	for c := range b.candidates {
		grid := b.fresh()
		parent := b.pick(rootGains)
		if c%2 == 1 && parent >= 0 {
			grid = b.mutate(chosen[parent])
		}
		b.candidates[c].grid = grid
	}
}

func (b *booster) boost(c candidate) {
	rate := float32(b.BoostRate)
	for k, residuals := range b.residuals {
		for i, prediction := range c.predictions[k][:len(residuals)] {
			residuals[i] -= rate * prediction
		}
	}
}
