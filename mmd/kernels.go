package mmd

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/project"
	"github.com/rff/rff/internal/random"
)

// defaultPairs returns the features of the samples under Gaussian kernels of several length scales: on the
// columns as they are, and then on standardised ones if that makes a difference.
func defaultPairs(ctx context.Context, s samples, opts Options) ([]pair, error) {
	largest, err := s.largest(ctx, opts.Workers)
	if err != nil {
		return nil, suggestTable(err)
	}
	rnd := random.Seeded(opts.Seed)
	units := slices.Repeat([]float64{1}, s.x.Cols)
	pairs, err := s.gaussianPairs(ctx, units, largest, opts.Workers, rnd)
	if err != nil {
		return nil, err
	}
	spreads, err := unlikeSpreads(s.pooled(ctx, units, opts.Workers), rnd)
	if spreads == nil || err != nil {
		return pairs, err
	}
	standardised, err := s.gaussianPairs(ctx, spreads, largest, opts.Workers, rnd)
	return append(pairs, standardised...), err
}

// gaussianPairs returns the features under each length scale, with each column measured in
// its unit. largest is the size of the largest value.
func (s samples) gaussianPairs(ctx context.Context, units []float64, largest float64, workers int, rnd *rand.Rand) ([]pair, error) {
	scales, err := lengthScales(s.pooled(ctx, units, workers), rnd)
	if err != nil {
		return nil, err
	}
	pairs := make([]pair, len(scales))
	for i, scale := range scales {
		ofColumns := floats.ScaleTo(make([]float64, len(units)), scale, units)
		shortest := floats.Min(ofColumns)
		input := s
		var k rff.Kernel = rff.ARD{Kernel: rff.Gaussian{LengthScale: 1}, LengthScales: ofColumns}
		switch {
		case largest >= reach(shortest, len(units)) || shortest < leastScale:
			input = samples{wrap(s.x, ofColumns), wrap(s.y, ofColumns)}
			k = rff.Gaussian{LengthScale: 1}
		case shortest == floats.Max(ofColumns):
			k = rff.Gaussian{LengthScale: shortest}
		}
		gaussian, err := gaussianMap(k, len(units), i == 0, rnd)
		if err != nil {
			return nil, err
		}
		pairs[i] = input.under(gaussian, workers)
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
)

// gaussianMap draws the map of one length scale, which may be the median one.
func gaussianMap(k rff.Kernel, cols int, median bool, rnd *rand.Rand) (*rff.FeatureMap, error) {
	frequencies := usualFrequencies
	if median {
		frequencies = min(mostFrequencies, max(usualFrequencies, medianBlocks*project.BlockSize(cols)))
	}
	return rff.New(rff.Config{
		Kernel:         k,
		InputDim:       cols,
		NumFrequencies: min(frequencies, limit.MapSize(cols)),
		Sampling:       rff.SamplingAuto,
		Src:            rnd,
	})
}
