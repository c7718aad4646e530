// Package twosample compares samples by the maximum mean discrepancy (MMD; Gretton et
// al., 2012) of their features: the distance between the two mean features. It holds the
// permutation test, its choice of length scales, and the running mean of a stream.
package twosample

import (
	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/job"
)

// A Pair is two samples, of at least two rows each, under one map.
type Pair struct{ X, Y *design.Features }

// Statistics are the unbiased squared MMDs of a Pair: first of its samples as they
// are, and then of each random split of their pooled rows.
type Statistics struct {
	Values   []float64
	Rounding float64 // values that are closer than this are tied
}

// sumsBudget is how many sums of features are held at once. Splits beyond it take
// another pass over the rows.
const sumsBudget = 1 << 24

// Permute returns the statistics of each pair, which are the same rows under different
// maps. All get the same splits.
func Permute(r job.Run, pairs []Pair, permutations int, seed uint64) ([]Statistics, error) {
	return permute(r, pairs, permutations, seed, sumsBudget)
}

func permute(r job.Run, pairs []Pair, permutations int, seed uint64, budget int) ([]Statistics, error) {
	width := 1
	for _, p := range pairs {
		width = max(width, p.X.Cols)
	}
	all, batch := make([]Statistics, len(pairs)), max(1, min(1<<12, budget/width))
	w := &pass{run: r, groups: newGrouping(pairs[0].X.Rows, pairs[0].Y.Rows, seed)}
	for i, p := range pairs {
		all[i].Values = make([]float64, permutations+1)
		for first := 0; first <= permutations; first += batch {
			values := all[i].Values[first:min(first+batch, permutations+1)]
			if err := w.sum(p, w.groups.splits(first, len(values), seed)); err != nil {
				return nil, err
			}
			all[i].Rounding = w.statistics(values)
		}
		if errs.AllFinite("", 0, all[i].Values) != nil {
			return nil, errs.NonFinite("the squares of the features overflow; rescale the data")
		}
	}
	return all, nil
}
