package gp_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/gp"
)

// The interval is narrow among the rows, and wide beyond them.
func ExampleProcess() {
	x, y := mat.NewDense(8, 1, nil), make([]float64, 8)
	for i := range y {
		x.Set(i, 0, float64(i))
		y[i] = math.Sin(x.At(i, 0))
	}
	p, err := gp.Fit(context.Background(), x, y, gp.Options{})
	if err != nil {
		log.Fatal(err)
	}
	at := mat.NewDense(2, 1, []float64{2.5, 9})
	mean, err := p.Predict(nil, at)
	if err != nil {
		log.Fatal(err)
	}
	variance, err := p.Variance(nil, at)
	if err != nil {
		log.Fatal(err)
	}
	for i := range mean {
		fmt.Printf("sin %g = %.2f; predicted %.2f ± %.2f\n", at.At(i, 0), math.Sin(at.At(i, 0)), mean[i], 1.96*math.Sqrt(variance[i]))
	}
	// Output:
	// sin 2.5 = 0.60; predicted 0.59 ± 0.09
	// sin 9 = 0.41; predicted 1.09 ± 1.59
}

// A trend and a yearly cycle are learned from four years of months, and carried into a fifth.
func ExampleOptions() {
	sales := func(month float64) float64 { return 100 + month + 10*math.Sin(2*math.Pi*month/12) }
	x, y := mat.NewDense(48, 1, nil), make([]float64, 48)
	for i := range y {
		x.Set(i, 0, float64(i))
		y[i] = sales(float64(i))
	}
	p, err := gp.Fit(context.Background(), x, y, gp.Options{
		Kernel:        rff.Sum{Kernels: []rff.Kernel{rff.Gaussian{LengthScale: 100}, rff.Periodic{Period: 12, LengthScale: 1}}},
		NoiseVariance: 0.01,
	})
	if err != nil {
		log.Fatal(err)
	}
	forecast, err := p.Predict(nil, mat.NewDense(2, 1, []float64{51, 57}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.0f, for %.0f and %.0f\n", forecast, sales(51), sales(57))
	// Output: [161 147], for 161 and 147
}

// Thompson sampling evaluates next where a drawn function is lowest. The folder
// examples/thompson has the whole recipe, for a box of any dimension.
func ExampleProcess_Draw() {
	costly := func(x float64) float64 { return math.Sin(3*x) + (x-1.5)*(x-1.5)/4 }
	grid := mat.NewDense(401, 1, floats.Span(make([]float64, 401), 0, 4))
	x, y := []float64{0.3, 2, 3.9}, []float64{costly(0.3), costly(2), costly(3.9)}
	rnd := rand.New(rand.NewPCG(1, 2))
	for len(x) < 15 {
		p, err := gp.Fit(context.Background(), mat.NewDense(len(x), 1, x), y, gp.Options{})
		if err != nil {
			log.Fatal(err)
		}
		draw, err := p.Draw(256, rnd)
		if err != nil {
			log.Fatal(err)
		}
		values, err := draw.Predict(nil, grid)
		if err != nil {
			log.Fatal(err)
		}
		next := grid.At(floats.MinIdx(values.RawMatrix().Data), 0)
		x, y = append(x, next), append(y, costly(next))
	}
	fmt.Printf("the least value is %.2f, at %.1f\n", floats.Min(y), x[floats.MinIdx(y)])
	// Output: the least value is -1.00, at 1.6
}
