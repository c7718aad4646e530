package train

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/learn/internal/holdout"
)

// foldPriors returns, for each fold, the outputs of the best constant for the rows outside it.
// Without groups that of all rows serves, as it differs only by the noise of a mean.
func (t *targets) foldPriors(ctx context.Context, folds holdout.Folds) ([][]float32, error) {
	if t.problem.Groups == nil {
		return slices.Repeat([][]float32{t.prior}, folds.Count), nil
	}
	sums, err := t.foldSums(ctx, folds)
	if err != nil {
		return nil, err
	}
	priors := make([][]float32, folds.Count)
	for fold := range priors {
		// Taking the fold from a total instead would cancel, where it has nearly all the weight.
		others := make([]float64, sums.Cols)
		for part := range sums.Rows {
			if part != fold-holdout.Never {
				floats.Add(others, sums.Row(part))
			}
		}
		if t.classes > 0 {
			priors[fold] = t.logitsOf(others)
			continue
		}
		for k := range t.outputs {
			priors[fold] = append(priors[fold], float32(others[k]/others[t.outputs]))
		}
	}
	return priors, nil
}

// foldSums has a row for the rows that are never held out, and then one for each fold. It holds
// the weight of each class, or the weighted sum of each standardised target and then the weight.
func (t *targets) foldSums(ctx context.Context, folds holdout.Folds) (matrix.View, error) {
	if t.classes > 0 {
		sums := matrix.New(1+folds.Count, t.classes)
		for row, fold := range folds.Of {
			sums.Row(int(fold) - holdout.Never)[t.class(row)] += t.weight(row)
		}
		return sums, nil
	}
	sums := matrix.New(1+folds.Count, t.outputs+1)
	return sums, t.eachRow(ctx, func(row int, values []float64) {
		sum := sums.Row(int(folds.Of[row]) - holdout.Never)
		for k, s := range t.scales {
			sum[k] += t.weight(row) * s.standard(values[k])
		}
		sum[t.outputs] += t.weight(row)
	})
}
