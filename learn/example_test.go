package learn_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/learn"
)

// sine returns n noisy points of y = sin(x) for x in [0, 6), and the sign of sin(x).
func sine(n int) (x, y *mat.Dense, signs []int) {
	rnd := rand.New(rand.NewPCG(1, 2))
	x, y = mat.NewDense(n, 1, nil), mat.NewDense(n, 1, nil)
	for i := range n {
		t := 6 * rnd.Float64()
		x.Set(i, 0, t)
		y.Set(i, 0, math.Sin(t)+0.1*rnd.NormFloat64())
		signs = append(signs, int(math.Copysign(1, math.Sin(t))))
	}
	return x, y, signs
}

func features() *rff.FeatureMap {
	m, err := rff.New(rff.Config{Kernel: rff.Gaussian{LengthScale: 1.5}, InputDim: 1, NumFrequencies: 32, Sampling: rff.SamplingAuto})
	if err != nil {
		log.Fatal(err)
	}
	return m
}

// Fit, save, load and serve.
func ExampleRegressor() {
	x, y, _ := sine(1000)
	model, err := learn.FitRidge(context.Background(), features(), x, y, learn.Options{})
	if err != nil {
		log.Fatal(err)
	}
	data, err := model.MarshalBinary() // the map is included
	if err != nil {
		log.Fatal(err)
	}
	var served learn.Regressor
	if err := served.UnmarshalBinary(data); err != nil {
		log.Fatal(err)
	}
	prediction, err := served.PredictRow(nil, []float64{math.Pi / 2})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f\n", prediction)
	// Output:
	// [1.0]
}

func ExampleClassifier() {
	x, _, signs := sine(1000)
	model, err := learn.FitLogistic(context.Background(), features(), x, signs, learn.Options{Alphas: []float64{0.1}})
	if err != nil {
		log.Fatal(err)
	}
	p, err := model.ProbabilitiesRow(nil, []float64{2})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("classes %v, probabilities %.2f\n", model.Classes(), p)
	// Output:
	// classes [-1 1], probabilities [0.00 1.00]
}

func ExampleOptions() {
	x, y, _ := sine(1000)
	model, err := learn.FitRidge(context.Background(), features(), x, y, learn.Options{Alphas: []float64{0.1, 100, 1e5}, Workers: 2})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("alpha", model.Alpha())
	// Output:
	// alpha 0.1
}

// Past a few thousand features the iterative solver is the quicker.
func ExampleSolver() {
	x, y, _ := sine(1000)
	model, err := learn.FitRidge(context.Background(), features(), x, y, learn.Options{Solver: learn.SolverIterative, Tolerance: 1e-3})
	if err != nil {
		log.Fatal(err)
	}
	slope, err := model.Jacobian(nil, []float64{math.Pi})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("the slope at π is %.1f\n", slope.At(0, 0))
	// Output:
	// the slope at π is -1.0
}

// The result goes in Options.Weights.
func ExampleBalancedWeights() {
	weights, err := learn.BalancedWeights([]int{0, 0, 0, 0, 1}, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(weights)
	// Output:
	// [0.625 0.625 0.625 0.625 2.5]
}

// Serve in float32 where that is accurate enough, and in float64 where not.
func ExampleRegressor_WithFloat32() {
	x, y, _ := sine(1000)
	model, err := learn.FitRidge(context.Background(), features(), x, y, learn.Options{Alphas: []float64{0.1}})
	if err != nil {
		log.Fatal(err)
	}
	if quicker, err := model.WithFloat32(x, 0.001); err == nil {
		model = quicker
	}
	prediction, err := model.PredictRow(nil, []float64{math.Pi / 2})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f\n", prediction)
	// Output:
	// [1.0]
}

// The target turns upside down, and the model follows it.
func ExampleAccumulator_Decay() {
	ctx := context.Background()
	x, y, _ := sine(200)
	recent, err := learn.NewAccumulator(features(), 1)
	if err != nil {
		log.Fatal(err)
	}
	for batch := range 20 {
		if batch == 10 {
			y.Scale(-1, y)
		}
		if err := errors.Join(recent.Decay(0.5), recent.Add(ctx, x, y)); err != nil {
			log.Fatal(err)
		}
	}
	model, err := recent.Solve(ctx, learn.Options{Alphas: []float64{0.1}})
	if err != nil {
		log.Fatal(err)
	}
	prediction, err := model.PredictRow(nil, []float64{math.Pi / 2})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f\n", prediction)
	// Output:
	// [-1.0]
}

// This fit cancels itself at its first report.
func ExampleProgress() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	x, y, _ := sine(10000)
	_, err := learn.FitRidge(ctx, features(), x, y, learn.Options{Progress: func(p learn.Progress) {
		fmt.Println("finished:", p.Done == p.Total)
		cancel()
	}})
	fmt.Println(err)
	// Output:
	// finished: false
	// context canceled
}

// Each shard could be on a machine of its own, with the same saved map.
func ExampleAccumulator() {
	ctx, m := context.Background(), features()
	x, y, _ := sine(1000)
	total, err := learn.NewAccumulator(m, 1)
	if err != nil {
		log.Fatal(err)
	}
	for first := 0; first < 1000; first += 250 {
		shard, err := learn.NewAccumulator(m, 1)
		if err != nil {
			log.Fatal(err)
		}
		if err := shard.Add(ctx, x.Slice(first, first+250, 0, 1), y.Slice(first, first+250, 0, 1)); err != nil {
			log.Fatal(err)
		}
		if err := total.Merge(shard); err != nil {
			log.Fatal(err)
		}
	}
	model, err := total.Solve(ctx, learn.Options{})
	if err != nil {
		log.Fatal(err)
	}
	prediction, err := model.PredictRow(nil, []float64{math.Pi / 6})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d rows, sin(π/6) = %.1f\n", total.Rows(), prediction[0])
	// Output:
	// 1000 rows, sin(π/6) = 0.5
}

func ExampleClassAccumulator() {
	ctx := context.Background()
	x, _, signs := sine(1000)
	acc, err := learn.NewClassAccumulator(features(), []int{-1, 1})
	if err != nil {
		log.Fatal(err)
	}
	if err := acc.Add(ctx, x, signs); err != nil {
		log.Fatal(err)
	}
	model, err := acc.Solve(ctx, learn.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model.Predict(nil, mat.NewDense(2, 1, []float64{1, 5})))
	// Output:
	// [1 -1] <nil>
}

// The deviation is small among the data, and large away from them.
func ExamplePosterior() {
	ctx := context.Background()
	x, y, _ := sine(200)
	acc, err := learn.NewAccumulator(features(), 1)
	if err != nil {
		log.Fatal(err)
	}
	if err := acc.Add(ctx, x, y); err != nil {
		log.Fatal(err)
	}
	p, err := acc.Posterior(ctx, learn.PosteriorOptions{SignalVariance: 1, NoiseVariance: 0.01})
	if err != nil {
		log.Fatal(err)
	}
	variance, err := p.Variance(nil, mat.NewDense(2, 1, []float64{3, 12}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f %.2f\n", math.Sqrt(variance[0]), math.Sqrt(variance[1]))
	// Output:
	// 0.02 1.16
}

// Variances that are left at 0 are estimated.
func ExamplePosteriorOptions() {
	ctx := context.Background()
	x, y, _ := sine(2000) // with noise of deviation 0.1
	acc, err := learn.NewAccumulator(features(), 1)
	if err != nil {
		log.Fatal(err)
	}
	if err := acc.Add(ctx, x, y); err != nil {
		log.Fatal(err)
	}
	p, err := acc.Posterior(ctx, learn.PosteriorOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f\n", math.Sqrt(p.NoiseVariance()))
	// Output:
	// 0.10
}

func ExampleAutoOptions() {
	x, _, signs := sine(300)
	model, _, err := learn.AutoClassifier(context.Background(), x, signs, learn.AutoOptions{NumFrequencies: 32, Seed: 1})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model.PredictRow([]float64{4.5}))
	// Output:
	// -1 <nil>
}

func ExampleTuning() {
	x, y, _ := sine(500) // with noise of variance 0.01
	_, tuning, err := learn.AutoRegressor(context.Background(), x, y, learn.AutoOptions{NumFrequencies: 32})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d frequencies, mean squared error %.2f\n", tuning.Config.NumFrequencies, tuning.ValidationLoss)
	// Output:
	// 32 frequencies, mean squared error 0.01
}
