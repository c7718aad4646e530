package train

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/simd"
)

// Importance is measured on about probeCells pairs times columns, but on leastPairs to mostPairs.
// A task takes blockPairs of them.
const (
	probeCells            = 1 << 15
	leastPairs, mostPairs = 512, 4096
	blockPairs            = 64
)

func (t *trainer) usualPairs() int {
	return min(max(probeCells/max(1, len(t.data.encoding.Columns)), leastPairs), mostPairs)
}

// A pair is a row, and another that it takes one column's value from.
type pair struct {
	own, other int
	weight     float64
}

// importance returns the share of each column in the mean squared change of the standardised
// outputs, or probabilities, when that column takes its value from another row. That is in proportion
// to Sobol's total index, by Jansen's estimator. If nothing changes, the shares are equal.
//
// Each fold's fit is measured on the rows that it has not seen, where what it only memorised has
// no effect. If none are held out, the model is measured on its own. It is empty if there is none yet.
func (t *trainer) importance(model Function, judged *crossFit, b blend, wanted int) ([]float64, error) {
	rnd := stream(t.Seed, importanceStream)
	if len(judged.fits) == 0 {
		changes := make([]float64, t.Rows.Source.Cols)
		err := t.addChanges(changes, model, blend{}, 0, t.data.drawPairs(&t.data.first, wanted, rnd))
		return asShares(changes), err
	}
	changes, err := t.heldOutChanges(judged, wanted, rnd, func(changes []float64, fold int, pairs []pair) error {
		f := b.function(judged.fits[fold].calibrated(judged.calibration, t.data.targets))
		return t.addChanges(changes, f, b, fold, pairs)
	})
	if err != nil || model.Encoding == nil {
		return asShares(changes), err
	}

	// A short pilot still moves with columns that the last run has learned to ignore. Where a rough measure
	// of the model itself finds less than 1/clearlyLess of a column's change, which is seldom chance, that one stands.
	const clearlyLess = 1.5
	inModel, err := t.heldOutChanges(judged, wanted/roughParts, rnd, func(changes []float64, _ int, pairs []pair) error {
		return t.addChanges(changes, b.function(model), b, wholeTable, pairs)
	})
	if err != nil {
		return nil, err
	}
	for j, change := range inModel {
		if clearlyLess*change < changes[j] {
			changes[j] = change
		}
	}
	return asShares(changes), nil
}

// With under fewGroups, a fold has too few of them to show what varies between groups.
const fewGroups = 50

// heldOutChanges returns each column's sum of what measure adds for about so many pairs from the folds.
//
// With few groups, a number is taken from any row of the table instead. A category is not, since the
// fit may know another fold's code where it could not know a new group's.
func (t *trainer) heldOutChanges(s *crossFit, wanted int, rnd *rand.Rand, measure func(changes []float64, fold int, pairs []pair) error) ([]float64, error) {
	within, across := make([]float64, t.Rows.Source.Cols), make([]float64, t.Rows.Source.Cols)
	few := t.data.population.Groups() < fewGroups
	for fold := range s.heldOut {
		pairs := t.data.drawPairs(&s.heldOut[fold], wanted/len(s.heldOut), rnd)
		if err := measure(within, fold, pairs); err != nil {
			return nil, err
		}
		if !few {
			continue
		}
		for i, p := range pairs {
			pairs[i].other = (p.own + 1 + rnd.IntN(t.Rows.Len()-1)) % t.Rows.Len()
		}
		if err := measure(across, fold, pairs); err != nil {
			return nil, err
		}
	}
	for _, c := range t.data.encoding.Columns {
		if few && !c.Categorical {
			within[c.Index] = across[c.Index]
		}
	}
	return within, nil
}

// asShares scales some changes to a sum of 1.
func asShares(shares []float64) []float64 {
	if len(shares) == 0 {
		return nil
	}
	if floats.Max(shares) == 0 {
		floats.AddConst(1, shares)
	}
	total := 0.0
	for _, share := range shares {
		total += share
	}
	for j := range shares {
		shares[j] /= total
	}
	return shares
}

// drawPairs shuffles the rows of a window, pairs each with the next, and keeps about so many
// pairs. The chance of keeping one follows its rows' parts in the loss of the best constant, and
// its weight makes up for that. So a few rows that hold most of the target's variation are not missed.
func (d *dataset) drawPairs(w *window, wanted int, rnd *rand.Rand) []pair {
	weights, losses := make([]float64, len(w.sources)), make([]float64, len(w.sources))
	var totalWeight, totalLoss float64
	for i := range weights {
		r := d.row(w, int32(i))
		weights[i] = float64(r.weight)
		losses[i] = weights[i] * d.targets.constantLoss(r.target)
		totalWeight += weights[i]
		totalLoss += losses[i]
	}

	var pairs []pair
	order := rnd.Perm(len(weights))
	for k, own := range order {
		other := order[(k+1)%len(order)]
		share := weights[own] / totalWeight
		if totalLoss > 0 {
			share = (share + (losses[own]+losses[other])/2/totalLoss) / 2
		}
		chance := min(float64(wanted)*share, 1)
		if len(order) <= wanted {
			chance = 1
		}
		if rnd.Float64() < chance {
			pairs = append(pairs, pair{int(w.sources[own]), int(w.sources[other]), weights[own] / chance})
		}
	}
	return pairs
}

// constantLoss returns the loss of the best constant at an encoded target.
func (t *targets) constantLoss(target []float32) float64 {
	if t.classes > 0 {
		return -math.Log(t.classTotals[int(target[0])] / float64(t.problem.Rows.Len()))
	}
	squares := 0.0
	for _, z := range target {
		squares += float64(z) * float64(z)
	}
	return squares
}

// addChanges adds to each column's share the weighted squared changes of f, plus any grids of a fold, over some pairs.
func (t *trainer) addChanges(shares []float64, f Function, b blend, fold int, pairs []pair) error {
	turns := matrix.New(f.Frequencies.Cols, f.Frequencies.Rows)
	simd.Transpose(turns, f.Frequencies, 1/(2*math.Pi))
	probes := sync.Pool{New: func() any { return newProbe(f, turns, b.probe(fold, blockPairs), t.data.targets) }}

	columns := f.Encoding.Columns
	blocks := slices.Collect(slices.Chunk(pairs, blockPairs))
	changes := make([][]float64, len(blocks))
	err := parallel.For(t.run.Workers, len(blocks), func(i int) error {
		pr := probes.Get().(*probe)
		defer probes.Put(pr)
		if err := pr.load(t.Rows, blocks[i]); err != nil {
			return err
		}
		start := 0
		for k := range columns {
			if err := t.run.Ctx.Err(); err != nil {
				return err
			}
			end := start + columns[k].Width()
			changes[i] = append(changes[i], pr.change(columns[k].Index, start, end))
			start = end
		}
		return nil
	})
	for _, block := range changes {
		for k, change := range block {
			shares[columns[k].Index] += change
		}
	}
	return err
}
