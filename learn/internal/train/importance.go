package train

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/simd"
)

// Importance is measured on about probeCells pairs times columns, but on leastPairs to mostPairs. A rough
// measure takes 1/roughParts as many, and a task blockPairs.
const (
	probeCells            = 1 << 15
	leastPairs, mostPairs = 512, 4096
	roughParts            = 4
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
// Each fold's fit is measured on the rows that it has not seen, where what it only memorised has no effect. But
// its short run still moves with columns that the model has learned to ignore. So where a rough measure of the model
// itself finds less than 1/clearlyLess of a column's change, which is seldom chance, that one stands.
func (t *trainer) importance(model Function, validated *crossFit, b *blend) ([]float64, error) {
	const clearlyLess = 1.5
	if t.Hyper.SkipImportance {
		return nil, nil
	}
	rnd := stream(t.Seed, importanceStream)
	if len(t.validation.folds) == 0 {
		changes := make([]float64, t.X.Cols)
		err := t.addChanges(t.run, []measure{{model, nil, wholeTable, t.data.drawPairs(&t.data.first, t.usualPairs(), rnd), changes}})
		return asShares(changes), err
	}
	changes, err := t.foldChanges(t.run, validated, b, t.usualPairs(), rnd)
	if err != nil {
		return nil, err
	}
	whole := measure{function: b.function(model), blend: b, fold: wholeTable}
	inModel, err := t.heldOutChanges(t.run, t.usualPairs()/roughParts, rnd, func(int) measure { return whole })
	for j, change := range inModel {
		if clearlyLess*change < changes[j] {
			changes[j] = change
		}
	}
	return asShares(changes), err
}

// A measure is a function, plus any grids of a fold, with the pairs to measure them on and each column's sum of the changes.
type measure struct {
	function Function
	blend    *blend
	fold     int
	pairs    []pair
	sums     []float64
}

// foldChanges is heldOutChanges for the fits of the folds.
func (t *trainer) foldChanges(r job.Run, validated *crossFit, b *blend, wanted int, rnd *rand.Rand) ([]float64, error) {
	return t.heldOutChanges(r, wanted, rnd, func(fold int) measure {
		f := b.function(validated.functions[fold].calibrated(validated.gains, t.data.targets))
		return measure{function: f, blend: b, fold: fold}
	})
}

// heldOutChanges returns each column's sum of the changes of each fold's model, over about so many pairs from the folds.
//
// With under fewGroups, a fold has too few units to show what varies between them, so a number is taken from any row of
// the table instead. A category is not, since the fit may know another fold's code where it could not know a new group's.
func (t *trainer) heldOutChanges(r job.Run, wanted int, rnd *rand.Rand, modelOf func(fold int) measure) ([]float64, error) {
	const fewGroups = 50
	within, across := make([]float64, t.X.Cols), make([]float64, t.X.Cols)
	few, folds, rows := t.evidence < fewGroups, t.validation.folds, t.data.rows.Len()
	var measures []measure
	for fold := range folds {
		m := modelOf(fold)
		m.pairs = t.data.drawPairs(&folds[fold].window, wanted/len(folds), rnd)
		m.sums = within
		measures = append(measures, m)
		if !few {
			continue
		}
		m.pairs = slices.Clone(m.pairs)
		for i, p := range m.pairs {
			m.pairs[i].other = (p.own + 1 + rnd.IntN(rows-1)) % rows
		}
		m.sums = across
		measures = append(measures, m)
	}
	if err := t.addChanges(r, measures); err != nil {
		return nil, err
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
	for i, row := range w.sources {
		weights[i] = d.targets.weights[row]
		losses[i] = weights[i] * float64(d.targets.cases[row].Loss)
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

// addChanges makes some measures side by side, and adds to their sums in order.
func (t *trainer) addChanges(r job.Run, measures []measure) error {
	changes := make([]matrix.View, len(measures))
	err := r.Each("", len(measures), func(r job.Run, i int) (err error) {
		changes[i], err = t.changes(r, measures[i])
		return err
	})
	for i, m := range measures {
		for block := range changes[i].Rows {
			for k, change := range changes[i].Row(block) {
				m.sums[m.function.Encoding.Columns[k].Index] += change
			}
		}
	}
	return err
}

// changes returns the weighted squared changes of a measure, for each block of its pairs and each column of its encoding.
func (t *trainer) changes(r job.Run, m measure) (matrix.View, error) {
	f := m.function
	turns := matrix.New(f.Frequencies.Cols, f.Frequencies.Rows)
	simd.Transpose(turns, f.Frequencies, 1/(2*math.Pi))

	columns := f.Encoding.Columns
	blocks := slices.Collect(slices.Chunk(m.pairs, blockPairs))
	changes := matrix.New(len(blocks), len(columns))
	probes := make([]*probe, r.Workers)
	err := parallel.ForWorker(r.Workers, len(blocks), func(worker, i int) error {
		if probes[worker] == nil {
			probes[worker] = newProbe(f, turns, m.blend.probe(m.fold, blockPairs), t.data.targets)
		}
		pr := probes[worker]
		if err := pr.load(t.data.rows, blocks[i]); err != nil {
			return err
		}
		start := 0
		for k := range columns {
			if err := r.Ctx.Err(); err != nil {
				return err
			}
			end := start + columns[k].Width()
			changes.Row(i)[k] = pr.change(columns[k].Index, start, end)
			start = end
		}
		return nil
	})
	return changes, err
}
