// Package train fits a sum of cosines and sines to a raw table by minibatch gradient steps, in
// float32. It learns the frequencies, their coefficients, a scale for each input and a monotone
// curve for each numeric column. docs/tables.md describes the method.
package train

import (
	"cmp"
	"context"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/table"
)

// The limits of a fit.
const (
	maxInputs     = 1 << 14 // outputs of the encoding
	maxParameters = 1 << 25
	// Among manyInputs columns, one that a single row uses costs more time than it is worth.
	manyInputs = 1 << 10
)

// A Problem is a table, what to predict from it, and how. Its values have been checked,
// but for the table's own and Categorical.
type Problem struct {
	Rows        table.Rows // two or more, and none of weight 0
	Categorical []int
	Weights     []float64 // for each row of the matrix, or nil

	Y       *matrix.Source    // for a regression
	Classes int               // or else their number
	ClassOf func(row int) int // from 0

	// ChooseKernel tunes ridge regression on a few encoded rows. It may be nil.
	ChooseKernel func(r job.Run, x, y matrix.View) (Kernel, error)

	Frequencies int     // 0 picks a default
	Effort      float64 // 0 means 1
	Workers     int     // at least 1
	Seed        uint64
}

// encode fits the encoding that training starts from.
func (p *Problem) encode(ctx context.Context, straight bool) (*table.Encoding, error) {
	if src := p.Rows.Source; src.Cols > maxInputs && !src.IsSparse() {
		return nil, errs.TooLarge("x has %d columns; the limit for training is %d", src.Cols, maxInputs)
	}
	const allCodes, leastCodes, mostCodes = 1 << 12, 16, 1 << 10
	e, err := table.Fit(ctx, table.Config{
		Categorical: p.Categorical, MaxCategories: min(max(allCodes/max(1, len(p.Categorical)), leastCodes), mostCodes),
		MaxUsed: maxInputs, ManyUsed: manyInputs, Straight: straight, Workers: p.Workers,
	}, p.Rows)
	if err == nil && e.Outputs() > maxInputs {
		return nil, errs.TooLarge("x has %d columns once encoded; the limit for training is %d", e.Outputs(), maxInputs)
	}
	return e, err
}

func (p *Problem) open(ctx context.Context) (*dataset, error) {
	t, err := newTargets(p)
	if err != nil {
		return nil, err
	}
	e, err := p.encode(ctx, false)
	if err != nil {
		return nil, err
	}
	// A pass keeps two values for each frequency and row of a batch, which the first term stands for.
	if count := cmp.Or(p.Frequencies, defaultFrequencies); !limit.Fits(count, 128+e.Outputs()+2*t.outputs, 16, maxParameters) {
		return nil, errs.TooLarge("NumFrequencies is %d, with %d encoded columns and %d outputs; training takes about %d parameters at most",
			count, e.Outputs(), t.outputs, maxParameters)
	}
	return newDataset(ctx, newInputs(e), p.Rows, t, p.Workers)
}

// Fit returns the trained function, and its loss on rows held out from the gradient steps:
// the mean squared error, or the log loss.
func (p *Problem) Fit(r job.Run) (f Function, loss float64, err error) {
	r.Workers = p.Workers
	d, err := p.open(r.Ctx)
	if err != nil {
		return f, 0, err
	}
	rnd := stream(p.Seed, 0)
	sizes, order := &plan{p.Rows.Len(), cmp.Or(p.Frequencies, defaultFrequencies), cmp.Or(p.Effort, 1)}, d.shuffled(rnd)
	splits := sizes.splits(order)
	chosen, err := (&search{run: r, data: d, plan: sizes, seed: p.Seed, splits: splits}).choose()
	if err != nil {
		return f, 0, err
	}
	exact, v, err := p.fitExact(r.Quiet(), d, splits, chosen.validation)
	if err != nil {
		return f, 0, err
	}
	if exact != nil {
		return *exact, v.reported, nil
	}

	final, last := sizes.final(chosen, order)
	n, err := run(r, d, final, last.training, rnd)
	if err != nil {
		return f, 0, err
	}
	if v = *chosen.validation; last.heldOut != nil {
		v = d.validate(last.heldOut, n.predict(last.heldOut))
	}
	return n.export(v.calibration), v.reported, nil
}
