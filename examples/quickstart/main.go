// Quickstart approximates a Gaussian kernel. It prints the number of frequencies D
// that Szabó's bound and the tighter bounds ask for, and then the error and speed
// measured as D grows, with the sampling that rff.SamplingAuto chooses.
//
//	go run ./examples/quickstart                       # generated data
//	go run ./examples/quickstart data.csv              # every numeric column
//	go run ./examples/quickstart -drop-last train.csv  # all but the target
//
// The bounds are for all the rows. The measurements use a sample, and stop at a D
// that suits the width of the data, so they take seconds on any file.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/examples/internal/cli"
	"github.com/rff/rff/examples/internal/dataset"
	"github.com/rff/rff/examples/internal/input"
)

const (
	sampleRows = 200
	budget     = 1 << 22 // the most numbers in the sample, in a map, or in its output
)

func main() { cli.Main(run) }

func run(args []string, stdout, stderr io.Writer) error {
	flags := flag.NewFlagSet("quickstart [flags] [data.csv]", flag.ExitOnError)
	eps := flags.Float64("eps", 0.1, "the kernel error to stay under")
	q := flags.Float64("q", 0.01, "the allowed probability of a larger error, at most 0.5")
	maxD := flags.Int("max-d", 16384, "the most frequencies to measure, up to 65536")
	dropLast := flags.Bool("drop-last", false, "leave out the file's last column, such as a target")
	var ignore []string
	input.List(flags, &ignore, "ignore", "`columns` to leave out, by name or number")
	var opts input.Options
	opts.Define(flags)
	if err := cli.Parse(flags, args, 1); err != nil {
		return err
	}
	switch {
	case !(0 < *eps && *eps <= 2 && 0 < *q && *q <= 0.5):
		return errors.New("-eps must be in (0, 2] and -q in (0, 0.5]")
	case *maxD < 1 || *maxD > 65536:
		return errors.New("-max-d must be from 1 to 65536")
	case (*dropLast || ignore != nil) && flags.NArg() == 0:
		return errors.New("leaving out a column needs a file")
	}
	x := dataset.Normal(2000, 8, 1)
	columns := "8 columns of generated normal data"
	if flags.NArg() == 1 {
		var err error
		x, columns, err = load(flags.Arg(0), opts, ignore, *dropLast)
		if err != nil {
			return err
		}
	}
	n, d := x.Dims()

	scale, err := rff.MedianLengthScale(x)
	if err != nil {
		return fmt.Errorf("choosing a length scale: %w", err)
	}
	diameter, err := rff.Diameter(x)
	if err != nil {
		return err
	}
	cfg := rff.Config{Kernel: rff.Gaussian{LengthScale: scale}, InputDim: d, Seed: 1}

	out := log.New(stdout, "", 0)
	out.Printf("Data: %d rows, %s", n, columns)
	out.Printf("Gaussian kernel with the median length scale, %.4g; diameter at most %.4g", scale, diameter)
	out.Printf("\nD that keeps every error under %g, failing with probability at most %g:", *eps, *q)
	ask := func(bound rff.Bound, err error) string {
		var numFrequencies int
		if err == nil {
			numFrequencies, err = bound.NumFrequencies(*eps, *q)
		}
		switch {
		case errors.Is(err, rff.ErrTooLarge):
			return "too many to count"
		case err != nil:
			return err.Error()
		}
		return fmt.Sprint(numFrequencies)
	}
	out.Printf("  Szabó                        %10s", ask(rff.SzaboBound(cfg, diameter)))
	out.Printf("  Rahimi-Recht                 %10s", ask(rff.RahimiRechtBound(cfg, diameter)))
	out.Printf("  Sutherland-Schneider         %10s", ask(rff.SutherlandSchneiderBound(cfg, diameter)))
	out.Printf("  Finite set (these rows only) %10s", ask(rff.FiniteSetBound(cfg, n)))

	rows := min(n, sampleRows, max(2, budget/d))
	sample := mat.NewDense(rows, d, nil)
	for i, row := range rand.New(rand.NewPCG(0, 0)).Perm(n)[:rows] {
		sample.SetRow(i, x.RawRowView(row))
	}
	return measure(out, cfg, sample, min(*maxD, max(1, budget/d)))
}

// measure prints the error and speed on x of maps of up to maxD frequencies.
func measure(out *log.Logger, cfg rff.Config, x *mat.Dense, maxD int) error {
	n, d := x.Dims()
	cfg.Sampling = rff.SamplingAuto // the bounds are for IID, which has more error
	out.Printf("\nMeasured with %v on all pairs of %d rows:", cfg.Sampling, n)
	out.Printf("%8s %10s %10s %12s", "D", "max error", "RMS error", "rows/s")
	buffer := make([]float64, min(budget, n*2*maxD))
	for size := 16; ; size *= 4 {
		cfg.NumFrequencies = min(size, maxD)
		m, err := rff.New(cfg)
		if err != nil {
			return err
		}
		accuracy, err := rff.Audit(context.Background(), m, cfg.Kernel, x)
		if err != nil {
			return err
		}

		// Transform is fastest when it writes to the same memory each time.
		rows := min(n, len(buffer)/m.OutputDim())
		batch := x.Slice(0, rows, 0, d)
		z := mat.NewDense(rows, m.OutputDim(), buffer[:rows*m.OutputDim()])
		speed, err := rowsPerSecond(m, z, batch)
		if err != nil {
			return err
		}
		out.Printf("%8d %10.4f %10.4f %12.0f", m.NumFrequencies(), accuracy.MaxError, accuracy.RMSError, speed)
		if size >= maxD {
			return nil
		}
	}
}

// rowsPerSecond times Transform, after one call that warms up the memory.
func rowsPerSecond(m *rff.FeatureMap, z *mat.Dense, x mat.Matrix) (float64, error) {
	const timing = 40 * time.Millisecond // long enough for any clock
	if _, err := m.Transform(z, x); err != nil {
		return 0, err
	}
	rows, _ := x.Dims()
	start := time.Now()
	for calls := 1; ; calls++ {
		if _, err := m.Transform(z, x); err != nil {
			return 0, err
		}
		if elapsed := time.Since(start); elapsed >= timing {
			return float64(calls*rows) / elapsed.Seconds(), nil
		}
	}
}
