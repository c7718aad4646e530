package mmd

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/project"
	"github.com/rff/rff/internal/random"
)

// defaultPairs returns the features of the samples under a Gaussian kernel of each length scale.
func defaultPairs(ctx context.Context, s samples, opts Options) ([]pair, error) {
	largest, err := s.largest(ctx)
	if err != nil {
		return nil, suggestTable(err)
	}
	var buf []float64
	raw := pool{rows: s.rows(), cols: s.x.Cols, read: func(dst []float64, i int) error {
		src, row := s.locate(i)
		block, err := src.Block(row, row+1, &buf)
		if err != nil {
			return err
		}
		copy(dst, block.Row(0))
		return ctx.Err()
	}}
	rnd := random.Seeded(opts.Seed)
	scales, err := lengthScales(raw, rnd)
	if err != nil {
		return nil, err
	}
	pairs := make([]pair, len(scales))
	for i, scale := range scales {
		input := s
		if largest >= reach(scale, raw.cols) || scale < leastScale {
			input = samples{wrap(s.x, scale), wrap(s.y, scale)}
			scale = 1
		}
		gaussian, err := gaussianMap(scale, raw.cols, i == 0, rnd)
		if err != nil {
			return nil, err
		}
		pairs[i] = input.under(gaussian, opts.Workers)
	}
	return pairs, nil
}

// suggestTable adds the remedy to an error about a NaN.
func suggestTable(err error) error {
	var cell *errs.CellError
	if errors.As(err, &cell) && math.IsNaN(cell.Value) {
		return fmt.Errorf("%w, or set Options.Table, which takes NaN for a missing value", err)
	}
	return err
}

const (
	// usualFrequencies keeps the power within a few points of the exact kernel's.
	usualFrequencies = 256
	// The median scale's map has this many whole blocks of orthogonal frequencies, up to mostFrequencies.
	// It then weighs all directions alike, as the exact kernel does, and so finds a shift nearly as well.
	medianBlocks    = 2
	mostFrequencies = 4096
	// Up to this width Halton points cover the frequencies more evenly than orthogonal blocks do.
	haltonColumns = 8
)

// gaussianMap draws the map of one length scale, which may be the median one.
func gaussianMap(scale float64, cols int, median bool, rnd *rand.Rand) (*rff.FeatureMap, error) {
	frequencies := usualFrequencies
	if median {
		frequencies = min(mostFrequencies, max(usualFrequencies, medianBlocks*project.BlockSize(cols)))
	}
	sampling := rff.Hadamard
	if cols <= haltonColumns {
		sampling = rff.Halton
	}
	return rff.New(rff.Config{
		Kernel:         rff.Gaussian{LengthScale: scale},
		InputDim:       cols,
		NumFrequencies: min(frequencies, limit.MapSize(cols)),
		Sampling:       sampling,
		Src:            rnd,
	})
}
