package nystroem_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/nystroem"
)

// Twenty landmarks are enough for kernel ridge regression on a smooth curve.
func ExampleConfig() {
	x, y := mat.NewDense(1000, 1, nil), mat.NewDense(1000, 1, nil)
	for i := range 1000 {
		x.Set(i, 0, float64(i)/100)
		y.Set(i, 0, math.Sin(x.At(i, 0)))
	}
	ctx := context.Background()
	m, err := nystroem.Fit(ctx, nystroem.Config{Kernel: rff.Gaussian{LengthScale: 1}, NumLandmarks: 20}, x)
	if err != nil {
		log.Fatal(err)
	}
	model, err := learn.FitRidge(ctx, m, x, y, learn.Options{Alphas: []float64{1e-6}})
	if err != nil {
		log.Fatal(err)
	}
	prediction, err := model.PredictRow(nil, []float64{2})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("F = %d: %.3f, and sin 2 = %.3f\n", m.OutputDim(), prediction[0], math.Sin(2))
	// Output: F = 20: 0.909, and sin 2 = 0.909
}

// quadratic is a kernel that is not shift-invariant, and so has no Fourier features.
type quadratic struct{}

func (quadratic) Eval(x, y []float64) float64 { return math.Pow(1+floats.Dot(x, y), 2) }

// A quadratic in one column has three coefficients, so three landmarks span every row.
func ExampleMap() {
	m, err := nystroem.FromLandmarks(quadratic{}, mat.NewDense(5, 1, []float64{-2, -1, 0, 1, 2}))
	if err != nil {
		log.Fatal(err)
	}
	z, err := m.Transform(nil, mat.NewDense(2, 1, []float64{0.5, 6}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("F = %d, k(0.5, 6) = %.6f\n", m.OutputDim(), mat.Dot(z.RowView(0), z.RowView(1)))
	// Output: F = 3, k(0.5, 6) = 16.000000
}
