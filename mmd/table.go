package mmd

import (
	"cmp"
	"context"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/random"
	"github.com/rff/rff/internal/table"
	"github.com/rff/rff/pipeline"
)

// leastTableScale bounds the length scales on an Encoder's outputs, which span a few units.
// Anything finer is rounding, or too fine for a map to resolve.
const leastTableScale = 1e-8

// tablePairs returns the features of a raw table under each of the default kernels.
func tablePairs(ctx context.Context, s samples, opts Options) ([]pair, error) {
	rnd := random.Seeded(opts.Seed)
	encoding, err := fitPooled(ctx, s, opts, rnd)
	if err != nil {
		return nil, err
	}
	var reader table.Reader
	encoded := pool{rows: s.rows(), cols: encoding.Outputs(), workers: opts.Workers, read: func(dst []float64, i int) error {
		row, _, err := reader.Row(s.locate(i))
		if err != nil {
			return err
		}
		encoding.Row(dst, row)
		return ctx.Err()
	}}
	scales, err := lengthScales(encoded, rnd)
	if err != nil {
		return nil, err
	}
	encoder := table.AsMap(encoding)
	pairs := make([]pair, len(scales))
	for i, scale := range scales {
		gaussian, err := gaussianMap(rff.Gaussian{LengthScale: max(scale, leastTableScale)}, encoded.cols, i == 0, rnd)
		if err != nil {
			return nil, err
		}
		chain, err := pipeline.Chain(encoder, gaussian)
		if err != nil {
			return nil, err
		}
		pairs[i] = s.under(chain, opts.Workers)
	}
	return pairs, nil
}

// fitPooled fits an encoding to the rows of both samples. A fit to many rows or codes depends
// on their order, so it gets them shuffled: the test is exact only if the encoding cannot tell
// which sample a row came from.
func fitPooled(ctx context.Context, s samples, opts Options, rnd *rand.Rand) (*table.Encoding, error) {
	both := &stacked{samples: s}
	src, err := matrix.Open("x", both, 0)
	if err != nil {
		return nil, err
	}
	config := table.Config{Categorical: opts.Table.Categorical, MaxCategories: opts.Table.MaxCategories, Workers: opts.Workers}
	encoding, err := table.Fit(ctx, config, table.Rows{Source: src, Kept: rnd.Perm(s.rows())})
	return encoding, cmp.Or(both.err, err)
}

// stacked is the matrix of x above y. It lists the nonzeros of its rows, so that sparse samples
// stay cheap. A Source reads it from one goroutine at a time.
type stacked struct {
	samples
	reader table.Reader
	err    error // the first in reading a row, which then reads as zeros
}

func (m *stacked) Dims() (rows, cols int) { return m.rows(), m.x.Cols }
func (m *stacked) T() mat.Matrix          { return mat.Transpose{Matrix: m} }

func (m *stacked) At(i, j int) (value float64) {
	m.DoRowNonZero(i, func(_, col int, v float64) {
		if col == j {
			value = v
		}
	})
	return value
}

// DoRowNonZero implements mat.RowNonZeroDoer.
func (m *stacked) DoRowNonZero(i int, visit func(i, j int, v float64)) {
	src, row := m.locate(i)
	values, listed, err := m.reader.Row(src, row)
	if err != nil {
		m.err = cmp.Or(m.err, rename(err, src.Name))
		return
	}
	for _, j := range listed {
		if values[j] != 0 {
			visit(i, j, values[j])
		}
	}
}
