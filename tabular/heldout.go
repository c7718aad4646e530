package tabular

import (
	"cmp"
	"context"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff/internal/holdout"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/tabular/internal/conformal"
)

// A heldOut is some rows of a problem, each with its residual under a fit that had not seen it.
// A row stands for its copies too. For a classifier only the weights and units are of use.
type heldOut struct {
	rows      []int
	predicted []float64
	residuals conformal.Residuals
}

func (h *heldOut) add(c holdout.Case, y, predicted float64) {
	h.rows = append(h.rows, c.Row)
	h.predicted = append(h.predicted, predicted)
	h.residuals = append(h.residuals, conformal.Residual{Value: y - predicted, Weight: c.TestWeight, Count: c.Count, Unit: int(c.Unit)})
}

// cases returns the rows that stand for themselves and their copies. The largest TestWeight is 1, so that sums are finite.
func (p problem) cases(ctx context.Context) (cases []holdout.Case, err error) {
	t := holdout.Table{Categorical: p.opts.Categorical, Weights: p.opts.Weights, Groups: p.opts.Groups, Workers: parallel.Workers(p.opts.Workers)}
	if t.X, err = matrix.Open("x", p.x, 0); err != nil {
		return nil, err
	}
	if p.classes != nil {
		t.Labels = p.labels()
	} else if t.Y, err = matrix.Open("y", mat.NewVecDense(len(p.y), p.y), 0); err != nil {
		return nil, err
	}
	units, err := holdout.Find(ctx, t)
	if err != nil {
		return nil, err
	}
	largest := slices.MaxFunc(units.Cases, func(a, b holdout.Case) int { return cmp.Compare(a.TestWeight, b.TestWeight) }).TestWeight
	for k := range units.Cases {
		units.Cases[k].TestWeight /= largest
	}
	return units.Cases, nil
}

// heldOutOf returns the cases that a training held out, or all if it could hold out none.
func (p problem) heldOutOf(training learn.Training, cases []holdout.Case) (h heldOut) {
	for _, c := range cases {
		if at, found := slices.BinarySearch(training.HeldOut, c.Row); found {
			h.add(c, p.y[c.Row], training.Predictions.At(at, 0))
		} else if training.HeldOut == nil {
			h.add(c, p.y[c.Row], 0)
		}
	}
	return h
}

// pick returns some of them.
func (h heldOut) pick(places []int) (picked heldOut) {
	for _, i := range places {
		picked.rows = append(picked.rows, h.rows[i])
		picked.predicted = append(picked.predicted, h.predicted[i])
		picked.residuals = append(picked.residuals, h.residuals[i])
	}
	return picked
}

// sample returns at most n of them, evenly spaced.
func (h heldOut) sample(n int) heldOut {
	places := make([]int, min(n, len(h.rows)))
	for k := range places {
		places[k] = int(int64(k) * int64(len(h.rows)) / int64(len(places)))
	}
	return h.pick(places)
}

// baseline returns the loss of the best constant for some rows.
func (p problem) baseline(h heldOut) float64 {
	var y, weights []float64
	total := 0.0
	for i, row := range h.rows {
		y = append(y, p.y[row])
		weights = append(weights, h.residuals[i].Weight)
		total += weights[i]
	}
	if p.classes == nil {
		return stat.PopStdDev(y, weights)
	}
	shares := make([]float64, len(p.classes))
	for i, k := range y {
		shares[int(k)] += weights[i] / total
	}
	return stat.Entropy(shares)
}
