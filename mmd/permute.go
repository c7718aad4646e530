package mmd

import (
	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/job"
)

// A pair is two samples, of at least two rows each, under one map.
type pair struct{ x, y *design.Features }

// statistics are the unbiased squared MMDs of a pair: first of its samples as they
// are, and then of each random split of their pooled rows.
type statistics struct {
	values   []float64
	rounding float64 // values that are closer than this are tied
}

const (
	// sumsBudget is how many sums of features are held at once. Splits beyond it take
	// another pass over the rows.
	sumsBudget = 1 << 24
	// maxBatch bounds the splits of one pass, and so the matrix of their members.
	maxBatch = 1 << 12
)

// permute returns the statistics of each pair, which are the same rows under different
// maps. All get the same splits. It holds at most budget sums at once.
func permute(r job.Run, pairs []pair, groups grouping, permutations int, seed uint64, budget int) ([]statistics, error) {
	width := 1
	for _, p := range pairs {
		width = max(width, p.x.Cols)
	}
	batch := max(1, min(maxBatch, budget/width))
	all := make([]statistics, len(pairs))
	w := &pass{run: r, groups: groups}
	for i, p := range pairs {
		all[i].values = make([]float64, permutations+1)
		for first := 0; first <= permutations; first += batch {
			values := all[i].values[first:min(first+batch, permutations+1)]
			if err := w.sum(p, w.groups.splits(first, len(values), seed)); err != nil {
				return nil, err
			}
			all[i].rounding = w.statistics(values)
		}
		if errs.AllFinite("", 0, all[i].values) != nil {
			return nil, errs.NonFinite("the squares of the features overflow; rescale the data")
		}
	}
	return all, nil
}
