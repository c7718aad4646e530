package polynomial_test

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/polynomial"
)

// A linear model on a sketch of degree 2 learns the product of two columns, and extrapolates it.
func Example() {
	x := mat.NewDense(9, 2, []float64{-1, -1, -1, 0, -1, 1, 0, -1, 0, 0, 0, 1, 1, -1, 1, 0, 1, 1})
	y := mat.NewDense(9, 1, []float64{1, 0, -1, 0, 0, 0, -1, 0, 1})

	m, err := polynomial.New(polynomial.Config{Kernel: polynomial.Kernel{Degree: 2, Coef0: 1}, InputDim: 2, NumFeatures: 64})
	if err != nil {
		log.Fatal(err)
	}
	model, err := learn.FitRidge(context.Background(), m, x, y, learn.Options{Alphas: []float64{1e-6}})
	if err != nil {
		log.Fatal(err)
	}
	product, err := model.PredictRow(nil, []float64{3, 4})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f\n", product[0])
	// Output: 12.00
}

func ExampleKernel() {
	x := mat.NewDense(2, 2, []float64{1, 2, 3, -1})
	gram, err := rff.Gram(nil, polynomial.Kernel{Degree: 2, Coef0: 1}, x, x)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(gram.RawRowView(0), gram.RawRowView(1))
	// Output: [36 4] [4 121]
}
