package learn_test

import (
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"github.com/rff/rff"
	"github.com/rff/rff/learn"
)

// The target changes sign half way through the stream, and the model follows it.
func ExampleOnline() {
	m, err := rff.New(rff.Config{Kernel: rff.Gaussian{LengthScale: 1}, InputDim: 1, NumFrequencies: 16})
	if err != nil {
		log.Fatal(err)
	}
	model, err := learn.NewOnline(m, learn.OnlineOptions{SignalVariance: 1, NoiseVariance: 0.01, Forgetting: 0.001})
	if err != nil {
		log.Fatal(err)
	}
	rnd := rand.New(rand.NewPCG(1, 2))
	for _, sign := range []float64{1, -1} {
		for range 300 {
			x := 4 * rnd.Float64()
			if err := model.AddRow([]float64{x}, sign*math.Sin(x)); err != nil {
				log.Fatal(err)
			}
		}
		mean, variance, err := model.PredictRow([]float64{math.Pi / 2})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%.1f ± %.1f\n", mean, math.Sqrt(variance))
	}
	// Output:
	// 1.0 ± 0.1
	// -1.0 ± 0.1
}

// Before any row, the model predicts from the prior that the options describe.
func ExampleOnlineOptions() {
	m, err := rff.New(rff.Config{Kernel: rff.Gaussian{LengthScale: 1}, InputDim: 2, NumFrequencies: 16})
	if err != nil {
		log.Fatal(err)
	}
	model, err := learn.NewOnline(m, learn.OnlineOptions{SignalVariance: 25, NoiseVariance: 1, Mean: 20})
	if err != nil {
		log.Fatal(err)
	}
	mean, variance, err := model.PredictRow([]float64{3, 4})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.0f ± %.0f\n", mean, math.Sqrt(variance))
	// Output: 20 ± 5
}
