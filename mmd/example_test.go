package mmd_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/mmd"
	"github.com/rff/rff/pipeline"
)

// embeddings stands in for a model's output: float32 rows, the first novel of which are on a new topic.
func embeddings(seed uint64, rows, novel int) mat.Matrix {
	const width = 32
	rnd := rand.New(rand.NewPCG(seed, 0))
	data := make([]float32, rows*width)
	for k := range data {
		data[k] = float32(rnd.NormFloat64())
		if k/width < novel {
			data[k]++
		}
	}
	return rff.Float32(blas32.General{Rows: rows, Cols: width, Stride: width, Data: data})
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// A drift monitor: test each day's rows against a reference, and on an alarm find the
// rows that caused it.
func Example_monitor() {
	ctx := context.Background()
	reference := embeddings(0, 500, 0)
	scale, err := rff.MedianLengthScale(reference)
	check(err)
	m, err := rff.New(rff.Config{Kernel: rff.Gaussian{LengthScale: scale}, InputDim: 32, NumFrequencies: 128, Sampling: rff.SamplingAuto})
	check(err)
	usual, err := mmd.NewMean(m)
	check(err)
	check(usual.Add(ctx, reference))

	for day, novel := range []int{0, 0, 30} {
		today := embeddings(uint64(1+day), 200, novel)
		result, err := mmd.Test(ctx, reference, today, mmd.Options{Seed: uint64(day)})
		check(err)
		if result.PValue > 0.01 { // a false alarm on one day in a hundred
			fmt.Printf("day %d: no drift\n", day)
			continue
		}
		recent, err := mmd.NewMean(m)
		check(err)
		check(recent.Add(ctx, today))
		witness, err := mmd.Witness(nil, recent, usual, today)
		check(err)
		fmt.Printf("day %d: drift, p = %g; look at row %d first\n", day, result.PValue, floats.MaxIdx(witness))
	}
	// Output:
	// day 0: no drift
	// day 1: no drift
	// day 2: drift, p = 0.005; look at row 17 first
}

func ExampleResult() {
	result, err := mmd.Test(context.Background(), embeddings(1, 100, 0), embeddings(2, 60, 30), mmd.Options{})
	check(err)
	fmt.Printf("squared MMD %.2f, p = %g\n", result.Statistic, result.PValue)
	// Output:
	// squared MMD 0.07, p = 0.005
}

// A kernel of your own choosing, and enough permutations to show a p-value of 0.001.
func ExampleOptions() {
	m, err := rff.New(rff.Config{Kernel: rff.Matern{Nu: 1.5, LengthScale: 8}, InputDim: 32, NumFrequencies: 64, Sampling: rff.SamplingAuto})
	check(err)
	result, err := mmd.Test(context.Background(), embeddings(1, 100, 0), embeddings(2, 60, 30), mmd.Options{Map: m, Permutations: 999})
	check(err)
	fmt.Println(result.PValue)
	// Output: 0.001
}

// A raw table, with a category beside a number. On the second day a third of the amounts are missing.
func ExampleOptions_table() {
	orders := func(seed uint64, missing float64) *mat.Dense {
		rnd := rand.New(rand.NewPCG(seed, 0))
		x := mat.NewDense(300, 2, nil)
		for i := range 300 {
			town := []string{"Leeds", "York", "Hull"}[rnd.IntN(3)]
			amount := 40 * rnd.ExpFloat64()
			if rnd.Float64() < missing {
				amount = math.NaN()
			}
			x.SetRow(i, []float64{pipeline.Category(town), amount})
		}
		return x
	}
	reference := orders(0, 0)
	opts := mmd.Options{Table: &pipeline.EncoderConfig{Categorical: []int{0}}}
	for day, missing := range []float64{0, 1.0 / 3} {
		result, err := mmd.Test(context.Background(), reference, orders(uint64(1+day), missing), opts)
		check(err)
		fmt.Println("drift:", result.PValue <= 0.01)
	}
	// Output:
	// drift: false
	// drift: true
}

// A gauge for a dashboard: the distance of a moving window from a reference, with no rows kept.
func ExampleMean() {
	ctx := context.Background()
	m, err := rff.New(rff.Config{Kernel: rff.Gaussian{LengthScale: 8}, InputDim: 32, NumFrequencies: 128, Sampling: rff.SamplingAuto})
	check(err)
	reference, err := mmd.NewMean(m)
	check(err)
	check(reference.Add(ctx, embeddings(0, 1000, 0)))

	window, err := mmd.NewMean(m)
	check(err)
	for hour, novel := range []int{0, 200, 200, 0, 0} {
		check(window.Decay(0.5))
		check(window.Add(ctx, embeddings(uint64(1+hour), 200, novel)))
		distance, err := mmd.SquaredDistance(window, reference)
		check(err)
		fmt.Printf("%.2f\n", max(0, distance))
	}
	// Output:
	// 0.00
	// 0.12
	// 0.19
	// 0.04
	// 0.01
}
