// Thompson minimises a costly function in few evaluations, by Thompson sampling: fit a
// Gaussian process to what is known, draw one function from it, and evaluate next where
// that function is lowest. To use it on your own problem, copy minimize and argmin.
//
//	go run ./examples/thompson -problem hartmann -evaluations 150
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/examples/internal/cli"
	"github.com/rff/rff/gp"
	"github.com/rff/rff/learn"
)

// A box is the least and the greatest value of each input.
type box struct{ low, high []float64 }

const (
	randomStarts = 5    // points that are evaluated before there is a model
	frequencies  = 1024 // of a draw; enough to make it nearly Gaussian

	// argmin tries globalPoints in the whole box, and then localPoints in each smaller one.
	globalPoints, localPoints = 1000, 100
	// Those reach from firstShare of the sides down to lastShare. They shrink slowly, so
	// that each is likely to hold the minimum of the last.
	firstShare, lastShare, shrink = 0.2, 0.001, 0.6
)

// minimize returns the points that it evaluated, one to a row, and their values.
func minimize(ctx context.Context, f func([]float64) float64, b box, evaluations int, rnd *rand.Rand) (*mat.Dense, []float64, error) {
	x := b.uniform(evaluations, rnd)
	y := make([]float64, evaluations)
	for n := range evaluations {
		if n >= randomStarts {
			known := x.Slice(0, n, 0, len(b.low))
			process, err := gp.Fit(ctx, known, y[:n], gp.Options{})
			if err != nil {
				return nil, nil, err
			}
			draw, err := process.Draw(frequencies, rnd)
			if err != nil {
				return nil, nil, err
			}
			next, err := argmin(draw, known, b, rnd)
			if err != nil {
				return nil, nil, err
			}
			x.SetRow(n, next)
		}
		y[n] = f(x.RawRowView(n))
	}
	return x, y, nil
}

// argmin tries the known points and random ones, and then ever smaller boxes around the
// best. A draw is cheap in bulk, and this needs no tuning; draw.Jacobian gives a gradient.
func argmin(draw *learn.Regressor, known mat.Matrix, b box, rnd *rand.Rand) (best []float64, err error) {
	var candidates, values mat.Dense
	candidates.Stack(known, b.uniform(globalPoints, rnd))
	for share := firstShare; share > lastShare; share *= shrink {
		values.Reset()
		if _, err := draw.Predict(&values, &candidates); err != nil {
			return nil, err
		}
		best = mat.Row(nil, floats.MinIdx(values.RawMatrix().Data), &candidates)
		candidates = *b.around(best, share).uniform(localPoints, rnd)
		candidates.SetRow(0, best)
	}
	return best, nil
}

func (b box) uniform(n int, rnd *rand.Rand) *mat.Dense {
	x := mat.NewDense(n, len(b.low), nil)
	x.Apply(func(_, j int, _ float64) float64 { return b.low[j] + (b.high[j]-b.low[j])*rnd.Float64() }, x)
	return x
}

// around returns the part of b that is within a share of its sides from a point.
func (b box) around(point []float64, share float64) (near box) {
	for j, v := range point {
		reach := share * (b.high[j] - b.low[j])
		near.low = append(near.low, max(b.low[j], v-reach))
		near.high = append(near.high, min(b.high[j], v+reach))
	}
	return near
}

func main() { cli.Main(run) }

func run(args []string, stdout, stderr io.Writer) error {
	flags := flag.NewFlagSet("thompson [flags]", flag.ExitOnError)
	name := flags.String("problem", "branin", "the function to minimise: branin or hartmann")
	evaluations := flags.Int("evaluations", 50, "how often to evaluate it")
	seed := flags.Uint64("seed", 0, "the random seed")
	if err := cli.Parse(flags, args, 0); err != nil {
		return err
	}
	p, ok := problems[*name]
	if !ok {
		return fmt.Errorf("-problem is %q, but must be branin or hartmann", *name)
	}
	if *evaluations < 1 || *evaluations > 10000 {
		return fmt.Errorf("-evaluations is %d, but must be from 1 to 10000", *evaluations)
	}
	x, y, err := minimize(context.Background(), p.f, p.box, *evaluations, rand.New(rand.NewPCG(*seed, 0)))
	if err != nil {
		return err
	}
	fmt.Fprintln(stdout, "evaluation  best so far")
	for n, v := range y {
		if floats.MinIdx(y[:n+1]) == n {
			fmt.Fprintf(stdout, "%10d  %11.5f\n", n+1, v)
		}
	}
	best := floats.MinIdx(y)
	fmt.Fprintf(stdout, "The best point is %.4f, with a regret of %.5f.\n", x.RawRowView(best), y[best]-p.minimum)
	return nil
}
