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
	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/project"
	"github.com/rff/rff/internal/random"
	"github.com/rff/rff/internal/twosample"
)

// Options are the settings of [Test]. The zero value is a good start.
type Options struct {
	// Map gives the features to compare. nil tries Gaussian kernels of up to five length
	// scales, from the median distance between the pooled rows down to the size of their
	// clusters, and the p-value allows for the choice. Those kernels use Euclidean
	// distance, so the columns should be in comparable units.
	//
	// A Map may be fitted to the pooled rows, or to other rows. One fitted to x alone
	// makes the test reject too often.
	Map rff.Transformer
	// Permutations is the number of random splits, at most 2^20; 0 means 199. The least
	// possible p-value is 1/(Permutations+1). Once both samples have 512 rows, splits move
	// small random groups of rows, so that their cost stops growing. The test stays exact.
	Permutations int
	// Workers limits the goroutines; below 1 means GOMAXPROCS. It changes no bits.
	Workers int
	// Seed decides the splits and the default maps.
	Seed uint64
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
// MMD with those of random splits of the pooled rows, so if the rows are independent and
// nothing differs, PValue <= α has probability at most α, for any sizes and with ties.
// Its time is linear in the rows, and it keeps no features: all that grows with the rows is
// a list of their numbers.
//
// Different widths, and a sample of fewer than two rows, are rff.ErrShape. Negative
// Permutations are rff.ErrParameter, and too many rff.ErrTooLarge. It also returns the
// errors of the map, and that of ctx.
func Test(ctx context.Context, x, y mat.Matrix, opts Options) (Result, error) {
	if err := cmp.Or(errs.NotNil("ctx", ctx), opts.validate()); err != nil {
		return Result{}, err
	}
	first, second, err := openSamples(x, y, opts.Map)
	if err != nil {
		return Result{}, err
	}
	candidates := []rff.Transformer{opts.Map}
	if opts.Map == nil {
		if candidates, err = defaultMaps(first, second, opts.Seed); err != nil {
			return Result{}, err
		}
	}
	pairs := make([]twosample.Pair, len(candidates))
	for i, m := range candidates {
		h := maps.Of(m).WithWorkers(opts.Workers)
		pairs[i].X = &design.Features{Rows: first.Rows, Cols: m.OutputDim(), Map: h, Input: first}
		pairs[i].Y = &design.Features{Rows: second.Rows, Cols: m.OutputDim(), Map: h, Input: second}
	}
	statistics, err := twosample.Permute(job.New(ctx, opts.Workers), pairs, cmp.Or(opts.Permutations, defaultPermutations), opts.Seed)
	if err != nil {
		return Result{}, err
	}
	p, winner := twosample.PValue(statistics)
	return Result{Statistic: statistics[winner].Values[0], PValue: p}, nil
}

func (opts Options) validate() error {
	switch {
	case opts.Permutations < 0:
		return errs.Parameter("Permutations is %d, but must be positive, or 0 for the default", opts.Permutations)
	case opts.Permutations > maxPermutations:
		return errs.TooLarge("Permutations is %d; the limit is %d", opts.Permutations, maxPermutations)
	case opts.Map != nil:
		return maps.Check(opts.Map)
	}
	return nil
}

// openSamples checks the shapes of x and y against each other and m, which may be nil.
func openSamples(x, y mat.Matrix, m rff.Transformer) (first, second *matrix.Source, err error) {
	var width int
	if m != nil {
		width = m.InputDim()
	}
	if first, err = matrix.Open("x", x, width); err != nil {
		return nil, nil, err
	}
	if second, err = matrix.Open("y", y, first.Cols); err != nil {
		return nil, nil, err
	}
	if min(first.Rows, second.Rows) < 2 {
		return nil, nil, errs.TooFewRows("x has %d rows and y has %d, but each needs two", first.Rows, second.Rows)
	}
	return first, second, nil
}

// defaultMaps draws a Gaussian map for each length scale. In many dimensions the median
// scale's has two whole blocks of orthogonal frequencies: it then weighs all directions
// alike, as the exact kernel does, and so finds a shift nearly as well.
func defaultMaps(x, y *matrix.Source, seed uint64) ([]rff.Transformer, error) {
	rnd := random.Seeded(seed)
	scales, err := twosample.LengthScales(x, y, rnd)
	if err != nil {
		return nil, err
	}
	candidates := make([]rff.Transformer, len(scales))
	for i, scale := range scales {
		cfg := rff.Config{Kernel: rff.Gaussian{LengthScale: scale}, InputDim: x.Cols, NumFrequencies: 256, Sampling: rff.Hadamard, Src: rnd}
		if x.Cols <= 8 {
			cfg.Sampling = rff.Halton
		}
		if i == 0 {
			cfg.NumFrequencies = min(4096, max(256, 2*project.BlockSize(x.Cols)))
		}
		if candidates[i], err = rff.New(cfg); err != nil {
			return nil, err
		}
	}
	return candidates, nil
}
