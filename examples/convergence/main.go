// Convergence shows the kernel error falling as 1/sqrt(D) for each sampling scheme,
// beside the error that each bound guarantees, and the D that rff.Calibrate picks.
//
//	go run ./examples/convergence
//	go run ./examples/convergence -dim 2  # few columns favour Halton
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff"
	"github.com/rff/rff/examples/internal/cli"
	"github.com/rff/rff/examples/internal/dataset"
)

const (
	draws = 5    // maps averaged in each measurement
	q     = 0.01 // the probability that a bound may fail
)

var (
	sizes   = []int{16, 64, 256, 1024, 4096}
	schemes = []rff.Sampling{rff.IID, rff.Orthogonal, rff.Halton, rff.Hadamard}
)

func main() { cli.Main(run) }

func run(args []string, stdout, stderr io.Writer) error {
	flags := flag.NewFlagSet("convergence [flags]", flag.ExitOnError)
	dim := flags.Int("dim", 16, "columns of generated data, up to 1000")
	rows := flags.Int("rows", 200, "rows of generated data, 2 to 2000")
	eps := flags.Float64("eps", 0.05, "the largest error that Calibrate may leave, 0.01 to 1")
	if err := cli.Parse(flags, args, 0); err != nil {
		return err
	}
	if !(1 <= *dim && *dim <= 1000 && 2 <= *rows && *rows <= 2000 && 0.01 <= *eps && *eps <= 1) {
		return errors.New("-dim must be from 1 to 1000, -rows from 2 to 2000, and -eps from 0.01 to 1")
	}
	x := dataset.Normal(*rows, *dim, 1)
	scale, err := rff.MedianLengthScale(x)
	if err != nil {
		return err
	}
	cfg := rff.Config{Kernel: rff.Gaussian{LengthScale: scale}, InputDim: *dim}

	out := log.New(stdout, "", 0)
	out.Printf("Gaussian kernel with length scale %.3g on %d x %d normal values", scale, *rows, *dim)
	heading := fmt.Sprintf("%-22s", "D")
	for _, size := range sizes {
		heading += fmt.Sprintf("%9d", size)
	}
	out.Printf("\nLargest error over all pairs, the mean of %d maps (1/sqrt(D) has slope -0.5):\n%s    slope", draws, heading)
	for _, s := range schemes {
		cfg.Sampling = s
		if err := printRow(out, s.String(), func(size int) (float64, error) { return measure(cfg, size, x) }); err != nil {
			return err
		}
	}

	out.Printf("\nGuaranteed for IID with probability %g (over 2 says nothing):\n%s    slope", 1-q, heading)
	cfg.Sampling = rff.IID
	if err := printBounds(out, cfg, x); err != nil {
		return err
	}

	out.Printf("\nCalibrate, for a largest error of %g on these rows:", *eps)
	for _, s := range schemes {
		cfg.Sampling = s
		m, err := rff.Calibrate(context.Background(), cfg, x, *eps)
		if err != nil {
			return err
		}
		accuracy, err := rff.Audit(context.Background(), m, cfg.Kernel, x)
		if err != nil {
			return err
		}
		out.Printf("%-22sD = %5d, error %.4f", s, m.NumFrequencies(), accuracy.MaxError)
	}
	return nil
}

// measure returns the largest error on x, averaged over maps of the given size.
func measure(cfg rff.Config, size int, x mat.Matrix) (mean float64, err error) {
	for seed := range uint64(draws) {
		cfg.NumFrequencies = size
		cfg.Seed = seed
		m, err := rff.New(cfg)
		if err != nil {
			return 0, err
		}
		accuracy, err := rff.Audit(context.Background(), m, cfg.Kernel, x)
		if err != nil {
			return 0, err
		}
		mean += accuracy.MaxError / draws
	}
	return mean, nil
}

func printBounds(out *log.Logger, cfg rff.Config, x mat.Matrix) error {
	diameter, err := rff.Diameter(x)
	if err != nil {
		return err
	}
	n, _ := x.Dims()
	for _, b := range []struct {
		name  string
		build func(rff.Config, float64) (rff.Bound, error)
	}{
		{"Finite set", func(cfg rff.Config, _ float64) (rff.Bound, error) { return rff.FiniteSetBound(cfg, n) }},
		{"Sutherland-Schneider", rff.SutherlandSchneiderBound},
		{"Rahimi-Recht", rff.RahimiRechtBound},
		{"Szabó", rff.SzaboBound},
	} {
		bound, err := b.build(cfg, diameter)
		if err != nil {
			return err
		}
		if err := printRow(out, b.name, func(size int) (float64, error) { return bound.Epsilon(size, q) }); err != nil {
			return err
		}
	}
	return nil
}

// printRow prints the error at each size, and the slope of its logarithm against log D.
func printRow(out *log.Logger, name string, errorAt func(size int) (float64, error)) error {
	line := fmt.Sprintf("%-22s", name)
	var logSizes, logErrors []float64
	for _, size := range sizes {
		e, err := errorAt(size)
		if err != nil {
			return err
		}
		line += fmt.Sprintf("%9.4f", e)
		logSizes = append(logSizes, math.Log(float64(size)))
		logErrors = append(logErrors, math.Log(e))
	}
	_, slope := stat.LinearRegression(logSizes, logErrors, nil, false)
	out.Printf("%s%9.2f", line, slope)
	return nil
}
