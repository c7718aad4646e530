package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners"

	"github.com/rff/rff"
)

// featureMap returns the saved map, or else draws one as wide as the given shard.
// origin is the file that its width comes from.
func featureMap(ctx context.Context, c config, file string) (saved []byte, origin string, err error) {
	if c.mapFile != "" {
		saved, err = readFile(ctx, c.mapFile)
		if err != nil {
			return nil, "", fmt.Errorf("reading the map: %w", err)
		}
		return saved, c.mapFile, nil
	}
	var first shard
	err = withReader(ctx, file, func(r io.Reader) error {
		first, err = c.format.open(r, file)
		return err
	})
	if err != nil {
		return nil, "", err
	}
	m, err := rff.New(rff.Config{
		Kernel:         rff.Gaussian{LengthScale: c.lengthScale},
		InputDim:       len(first.inputs),
		NumFrequencies: c.frequencies,
		Seed:           c.seed,
	})
	if err != nil {
		return nil, "", err
	}
	saved, err = m.MarshalBinary()
	return saved, file, err
}

// prismFeatures is the most features whose accumulator, a triangle of 4 F² bytes,
// fits with some room to spare in one of Prism's messages, of 2 GiB.
const prismFeatures = 23000

// checkMap reports before the job starts what would stop every worker, and returns the map's width.
func checkMap(f *ridgeFn) (inputs int, err error) {
	if err := f.Setup(); err != nil {
		return 0, err
	}
	runner := strings.ToLower(*runners.Runner)
	onPrism := runner == "" || strings.HasPrefix(runner, "prism")
	if onPrism && f.m.OutputDim() > prismFeatures {
		return 0, fmt.Errorf("%d features are more than the %d that fit in Prism's messages", f.m.OutputDim(), prismFeatures)
	}
	_, err = f.CreateAccumulator()
	return f.m.InputDim(), err
}
