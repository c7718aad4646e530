package dataset

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/parallel"
)

// A Generator sets a row, and returns its target.
type Generator func(rnd *rand.Rand, row []float64) float64

// Fill generates the rows of x and their targets, on all cores.
func (g Generator) Fill(x *mat.Dense, y []float64, seed uint64) {
	const blockRows = 4096
	parallel.Each(parallel.Workers(0), len(y), blockRows, func(lo, hi int) {
		rnd := rand.New(rand.NewPCG(seed, uint64(lo)))
		for i := lo; i < hi; i++ {
			y[i] = g(rnd, x.RawRowView(i))
		}
	})
}

// Set generates training and test rows.
func (g Generator) Set(rows, testRows, dim int) *Set {
	s := &Set{X: mat.NewDense(rows, dim, nil), Y: make([]float64, rows), Test: mat.NewDense(testRows, dim, nil), TestY: make([]float64, testRows)}
	g.Fill(s.X, s.Y, 1)
	g.Fill(s.Test, s.TestY, 2)
	return s
}

// Smooth has standard normal rows, and the target sin x₀ + x₁x₂/2 with noise of 0.3.
var Smooth Generator = func(rnd *rand.Rand, row []float64) float64 {
	for j := range row {
		row[j] = rnd.NormFloat64()
	}
	return math.Sin(row[0]) + row[1]*row[2]/2 + 0.3*rnd.NormFloat64()
}

// Clusters are overlapping normal classes, whose variances fall as those of embeddings do. They add up to about dim.
func Clusters(classes, dim int) Generator {
	const separation = 0.2 // of the centres, in standard deviations of each column
	rnd := rand.New(rand.NewPCG(3, 3))
	centres, deviations := mat.NewDense(classes, dim, nil), make([]float64, dim)
	centres.Apply(func(int, int, float64) float64 { return separation * rnd.NormFloat64() }, centres)
	for j := range deviations {
		deviations[j] = math.Sqrt(float64(dim) / math.Log(float64(2*dim)) / float64(1+j))
	}
	return func(rnd *rand.Rand, row []float64) float64 {
		class := rnd.IntN(classes)
		for j, centre := range centres.RawRowView(class) {
			row[j] = deviations[j] * (centre + rnd.NormFloat64())
		}
		return float64(class)
	}
}
