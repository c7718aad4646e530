// Package mmd detects drift: whether two samples come from one distribution, how far
// apart they are, and which rows make them so.
//
// It measures the maximum mean discrepancy (MMD) of Gretton et al. (2012), which is the
// distance between the samples' mean features. With random features that takes time
// linear in the rows, where the exact kernel takes quadratic time.
//
// [Test] compares two matrices, and gives a p-value. A [Mean] summarises a stream of any
// length, for [SquaredDistance] and [Witness]. Pass float32 embeddings through rff.Float32,
// which copies nothing. Destinations, inputs and errors are as in package rff.
package mmd

import (
	"cmp"
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/pipeline"
)

// Options are the settings of [Test]. The zero value is a good start.
type Options struct {
	// Map gives the features to compare. nil tries Gaussian kernels of up to five length
	// scales, from the median distance between the pooled rows down to the size of their
	// clusters, and the p-value allows for the choice. Where the columns are in unlike
	// units, it tries as many again on standardised columns.
	//
	// A Map that is fitted to data should be fitted to the pooled rows. One fitted to x alone
	// makes the test reject too often, and one fitted to other rows is blind to what they
	// lacked, such as missing values or new categories.
	Map rff.Transformer
	// Permutations is the number of random splits, at most 2^20; 0 means 199. The least
	// possible p-value is 1/(Permutations+1). Once both samples have 512 rows, splits move
	// small random groups of rows, so that their cost stops growing. The test stays exact.
	Permutations int
	// Workers limits the goroutines; below 1 means GOMAXPROCS. It changes no bits.
	Workers int
	// Seed decides the splits, the default maps, and the rows that shape a large Table's Encoder.
	Seed uint64
	// Table, if set, says that the rows are a raw table: columns in any units, NaN for a
	// missing value, and codes in the columns that it lists as Categorical. Test then fits
	// a pipeline.Encoder to the pooled rows, ahead of its own kernels, and stays exact.
	// It cannot be set together with Map.
	Table *pipeline.EncoderConfig
	// Block, if over 1, says that neighbouring rows depend on each other, as in a time series.
	// Splits then move runs of this many rows, or a multiple in a long series. Make it at least twice the
	// lag at which the dependence has died out: shorter runs raise false alarms. Each sample
	// needs two runs, and about five for a PValue of 0.01 to be possible.
	Block int
}

// A Result is the outcome of [Test].
type Result struct {
	// Statistic is the unbiased estimate of the squared MMD, which can be negative. Without
	// a Map it is at the length scale that showed the most, so compare it between tests
	// only if they were given one Map.
	Statistic float64
	// PValue is the probability of a statistic this large if nothing differs. It is
	// never 0, and is 1 if all rows are equal.
	PValue float64
}

const (
	defaultPermutations = 199
	maxPermutations     = 1 << 20
)

// Test asks whether the rows of x and y come from one distribution. It compares their
// MMD with those of random splits of the pooled rows, so if the rows, or the runs of a Block, are independent and
// nothing differs, PValue <= α has probability at most α, for any sizes and with ties.
// Its time is linear in the rows, and it keeps no features: all that grows with the rows is
// a list of their numbers.
//
// Different widths, and a sample of fewer than two rows or runs, are rff.ErrShape. Negative
// Permutations or Block, or both a Map and a Table, are rff.ErrParameter, and too many Permutations
// rff.ErrTooLarge. It also returns the errors of the map, those of [pipeline.FitEncoder] for
// a Table, and that of ctx.
func Test(ctx context.Context, x, y mat.Matrix, opts Options) (Result, error) {
	if err := cmp.Or(errs.NotNil("ctx", ctx), opts.validate()); err != nil {
		return Result{}, err
	}
	s, err := openSamples(x, y, opts.Map)
	if err != nil {
		return Result{}, err
	}
	if shorter := min(s.x.Rows, s.y.Rows); shorter/2 < opts.Block {
		return Result{}, errs.TooFewRows("a sample has %d rows, but each needs two runs of Block = %d", shorter, opts.Block)
	}
	pairs, err := opts.pairs(ctx, s)
	if err != nil {
		return Result{}, err
	}
	groups := newGrouping(s.x.Rows, s.y.Rows, opts.Block, opts.Seed)
	all, err := permute(job.New(ctx, opts.Workers), pairs, groups, cmp.Or(opts.Permutations, defaultPermutations), opts.Seed, sumsBudget)
	if err != nil {
		return Result{}, err
	}
	p, winner := pValue(all)
	return Result{Statistic: all[winner].values[0], PValue: p}, nil
}

func (opts Options) validate() error {
	switch {
	case opts.Permutations < 0:
		return errs.Parameter("Permutations is %d, but must be positive, or 0 for the default", opts.Permutations)
	case opts.Block < 0:
		return errs.Parameter("Block is %d, but must be positive, or 0 for independent rows", opts.Block)
	case opts.Permutations > maxPermutations:
		return errs.TooLarge("Permutations is %d; the limit is %d", opts.Permutations, maxPermutations)
	case opts.Map != nil && opts.Table != nil:
		return errs.Parameter("both Map and Table are set, but a Map cannot know the width of the encoded rows; leave one of them nil")
	case opts.Map != nil:
		return maps.Check(opts.Map)
	}
	return nil
}

// pairs returns the features of the samples under each map that is to be tried.
func (opts Options) pairs(ctx context.Context, s samples) ([]pair, error) {
	switch {
	case opts.Map != nil:
		return []pair{s.under(opts.Map, opts.Workers)}, nil
	case opts.Table != nil:
		return tablePairs(ctx, s, opts)
	}
	return defaultPairs(ctx, s, opts)
}
