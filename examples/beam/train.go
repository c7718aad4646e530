package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/x/beamx" // registers Prism, Flink, Spark and Dataflow

	"github.com/rff/rff/examples/internal/cli"
)

// train runs the job on the runner that Beam's flags choose, and returns the
// model that it has written to c.output.
func train(ctx context.Context, c config) (model, error) {
	shards, err := listFiles(ctx, c.input)
	if err != nil {
		return nil, err
	}
	if err := checkOutput(c.output, append([]string{c.mapFile}, shards...)); err != nil {
		return nil, err
	}
	saved, origin, err := featureMap(ctx, c, shards[0])
	if err != nil {
		return nil, err
	}
	labels := c.format.labels()
	inputs, err := checkMap(&ridgeFn{Map: saved, Labels: labels})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", origin, err)
	}

	// Workers write only to staged, so a job that fails at any point leaves the
	// output alone. Creating it now finds an unwritable place before the work.
	staged := tempName(c.output)
	if err := replaceFile(ctx, staged, nil); err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", c.output, err)
	}
	defer discard(ctx, staged)

	p, s := beam.NewPipelineWithRoot()
	files := beam.Reshuffle(s, beam.CreateList(s, shards)) // spreads the shards over the workers
	batches, headers := beam.ParDo2(s, &readFn{Format: c.format, Inputs: inputs, Origin: origin}, files)
	total := beam.Combine(s, &ridgeFn{Map: saved, Labels: labels}, batches)
	beam.ParDo0(s, &solveFn{Alphas: c.alphas, Path: staged}, total, beam.SideInput{Input: headers})
	if err := beamx.Run(ctx, p); err != nil {
		return nil, err
	}
	return publish(ctx, staged, c.output, labels != nil)
}

// checkOutput refuses a local output that a model must not replace: a folder,
// a device or one of the inputs.
func checkOutput(path string, inputs []string) error {
	info, statErr := os.Stat(path)
	if statErr == nil && !info.Mode().IsRegular() || os.IsPathSeparator(path[len(path)-1]) {
		return fmt.Errorf("the output %s is not a regular file; name the model file", path)
	}
	for _, input := range inputs {
		other, err := os.Stat(input)
		if input == path || statErr == nil && err == nil && os.SameFile(info, other) {
			return fmt.Errorf("the output %s is also an input; write the model elsewhere", path)
		}
	}
	return nil
}

// publish copies the staged model to path, if it loads.
func publish(ctx context.Context, staged, path string, classes bool) (model, error) {
	data, err := readFile(ctx, staged)
	if err != nil {
		return nil, err
	}
	if len(data) == 0 { // Beam reports a cancelled job as a success
		return nil, errors.New("the job ended without a model: it was cancelled, or its workers do not share the output's file system")
	}
	m, err := decodeModel(data, classes)
	if err != nil {
		return nil, fmt.Errorf("loading the job's model: %w", err)
	}
	if !strings.Contains(path, "://") { // a local file, which has a mode to keep
		return m, cli.WriteFile(path, data)
	}
	if err := replaceFile(ctx, path, data); err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", path, err)
	}
	return m, nil
}
