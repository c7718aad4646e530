// Neural shows h(x)·h(y) of a random one-layer network approaching its limit kernel
// as the network widens, for each activation. It tests the width that
// neural.ChebyshevWidth asks for, and fits a logistic model on the same features.
//
//	go run ./examples/neural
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

	"github.com/rff/rff/examples/internal/cli"
	"github.com/rff/rff/examples/internal/dataset"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/neural"
)

const (
	draws = 30  // networks in each measurement
	q     = 0.1 // the allowed probability of an error of eps or more
)

var (
	pair        = mat.NewDense(2, 2, []float64{0.8, -0.3, 0.2, 0.5}) // x and y
	widths      = []int{16, 64, 256, 1024, 4096}
	activations = []struct {
		name string
		g    neural.Activation
	}{{"ReLU", neural.ReLU}, {"Step", neural.Step}, {"Erf", neural.Erf}, {"Tanh", neural.Tanh}}
)

func main() { cli.Main(run) }

func run(args []string, stdout, stderr io.Writer) error {
	flags := flag.NewFlagSet("neural [flags]", flag.ExitOnError)
	eps := flags.Float64("eps", 0.05, "the error that ChebyshevWidth must stay under, 0.01 to 1")
	if err := cli.Parse(flags, args, 0); err != nil {
		return err
	}
	if !(0.01 <= *eps && *eps <= 1) {
		return errors.New("-eps must be from 0.01 to 1")
	}
	out := log.New(stdout, "", 0)
	out.Printf("h(x)·h(y) for x = %v and y = %v, over %d networks of each width", pair.RawRowView(0), pair.RawRowView(1), draws)
	for _, a := range activations {
		cfg := neural.Config{Activation: a.g, InputDim: 2, WeightStd: 1, BiasStd: 1}
		if err := converge(out, a.name, cfg, *eps); err != nil {
			return err
		}
		cfg.Width = 64
		testError, err := classify(cfg)
		if err != nil {
			return err
		}
		out.Printf("Logistic regression on %d units tells three rings apart with %.1f%% test error", cfg.Width, 100*testError)
	}
	return nil
}

// converge prints the error at each width, and last at the width that Chebyshev's
// inequality asks for.
func converge(out *log.Logger, name string, cfg neural.Config, eps float64) error {
	kernel, err := neural.NewLimitKernel(cfg)
	if err != nil {
		return err
	}
	x, y := pair.RawRowView(0), pair.RawRowView(1)
	limit, variance := kernel.Eval(x, y), kernel.Variance(x, y)
	enough, err := neural.ChebyshevWidth(variance, eps, q)
	if err != nil {
		return err
	}
	out.Printf("\n%s: the limit is %.4f", name, limit)
	out.Printf("%7s %10s %10s %10s %14s", "width", "mean", "RMS error", "predicted", fmt.Sprintf("off by %.3g", eps))
	for i, width := range append(widths, enough) {
		var sum, squares, misses float64
		for seed := range uint64(draws) {
			cfg.Width = width
			cfg.Seed = seed
			m, err := neural.New(cfg)
			if err != nil {
				return err
			}
			h, err := m.Transform(nil, pair)
			if err != nil {
				return err
			}
			k := mat.Dot(h.RowView(0), h.RowView(1))
			sum += k
			squares += (k - limit) * (k - limit)
			if math.Abs(k-limit) >= eps {
				misses++
			}
		}
		note := ""
		if i == len(widths) {
			note = fmt.Sprintf("  ChebyshevWidth: at most %g%%", 100*q)
		}
		out.Printf("%7d %10.4f %10.4f %10.4f %13.0f%%%s", width, sum/draws, math.Sqrt(squares/draws),
			math.Sqrt(variance/float64(width)), 100*misses/draws, note)
	}
	return nil
}

// classify trains only an output layer on a random network, and returns its test error.
func classify(cfg neural.Config) (float64, error) {
	x, labels := dataset.Rings(400, cfg.InputDim, 1)
	testX, testLabels := dataset.Rings(1000, cfg.InputDim, 2)
	m, err := neural.New(cfg)
	if err != nil {
		return 0, err
	}
	// Leave Alphas empty to search for the penalty.
	model, err := learn.FitLogistic(context.Background(), m, x, labels, learn.Options{Alphas: []float64{0.01}})
	if err != nil {
		return 0, err
	}
	predicted, err := model.Predict(nil, testX)
	if err != nil {
		return 0, err
	}
	wrong := 0
	for i, label := range testLabels {
		if predicted[i] != label {
			wrong++
		}
	}
	return float64(wrong) / float64(len(testLabels)), nil
}
