package binning_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/binning"
)

// The share of the grids in which two rows meet estimates the Laplacian kernel.
func ExampleConfig() {
	x := mat.NewDense(2, 3, []float64{
		-0.5, 100, 1,
		0.5, 150, 999,
	})
	cfg := binning.Config{LengthScales: []float64{2, 120, math.Inf(1)}, NumGrids: 50_000}
	m, err := binning.Fit(context.Background(), cfg, x)
	if err != nil {
		log.Fatal(err)
	}
	z, err := m.Transform(nil, x)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("estimate %.2f, exact %.2f\n", floats.Dot(z.RawRowView(0), z.RawRowView(1)), math.Exp(-1.0/2-50.0/120))
	// Output: estimate 0.40, exact 0.40
}

func ExampleMap_TransformSparse() {
	x := mat.NewDense(3, 1, []float64{0, 0.1, 50})
	m, err := binning.Fit(context.Background(), binning.Config{LengthScales: []float64{1}, NumGrids: 4}, x)
	if err != nil {
		log.Fatal(err)
	}
	// The last row is far from any that were fitted, so it has no features.
	z, err := m.TransformSparse(mat.NewDense(2, 1, []float64{50, -1000}))
	if err != nil {
		log.Fatal(err)
	}
	nonzeros := make([]int, 2)
	for i := range nonzeros {
		z.(mat.RowNonZeroDoer).DoRowNonZero(i, func(i, _ int, _ float64) { nonzeros[i]++ })
	}
	fmt.Println(nonzeros)
	// Output: [4 0]
}
