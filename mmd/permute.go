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
// maps. All get the same splits. A pass holds at most budget sums.
func permute(r job.Run, pairs []pair, groups grouping, permutations int, seed uint64, budget int) ([]statistics, error) {
	width := 1
	for _, p := range pairs {
		width = max(width, p.x.Cols)
	}
	batch := max(1, min(maxBatch, budget/width))
	all := make([]statistics, len(pairs))
	for first := 0; first < len(pairs); {
		// Maps of one width take equal times, so they run side by side.
		end := first + 1
		for end < len(pairs) && pairs[end].x.Cols == pairs[first].x.Cols {
			end++
		}
		err := r.Each("", end-first, func(r job.Run, i int) (err error) {
			w := passPool.Get().(*pass)
			defer w.release()
			w.run, w.groups = r, groups
			all[first+i], err = w.permute(pairs[first+i], permutations, batch, seed)
			return err
		})
		if err != nil {
			return nil, err
		}
		first = end
	}
	return all, nil
}

// permute returns the statistics of one pair, from a pass for each batch of splits.
func (w *pass) permute(p pair, permutations, batch int, seed uint64) (statistics, error) {
	s := statistics{values: make([]float64, permutations+1)}
	for first := 0; first <= permutations; first += batch {
		values := s.values[first:min(first+batch, permutations+1)]
		if err := w.sum(p, w.groups.splits(first, len(values), seed)); err != nil {
			return s, err
		}
		s.rounding = w.statistics(values)
	}
	if errs.AllFinite("", 0, s.values) != nil {
		return s, errs.NonFinite("the squares of the features overflow; rescale the data")
	}
	return s, nil
}
