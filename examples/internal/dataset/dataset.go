// Package dataset generates and samples data for the examples. The same
// arguments always give the same result.
package dataset

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"
)

// Normal returns n rows of d independent standard normal values.
func Normal(n, d int, seed uint64) *mat.Dense {
	rnd := rand.New(rand.NewPCG(seed, 0))
	values := make([]float64, n*d)
	for i := range values {
		values[i] = rnd.NormFloat64()
	}
	return mat.NewDense(n, d, values)
}

// Labelled is rows with a class for each.
type Labelled struct {
	X      *mat.Dense
	Labels []int
}

// Rings returns n rows of d >= 2 columns in three equally likely classes, which
// no linear model separates: they are concentric rings in the first two columns.
// The other columns are noise.
func Rings(n, d int, seed uint64) Labelled {
	s := Labelled{Normal(n, d, seed), make([]int, n)}
	for i := range n {
		r := math.Hypot(s.X.At(i, 0), s.X.At(i, 1))
		s.Labels[i] = min(2, int(3*(1-math.Exp(-r*r/2))))
	}
	return s
}

// ErrorRate returns the share of the labels that predicted gets wrong.
func (s Labelled) ErrorRate(predicted []int) float64 {
	wrong := 0
	for i, label := range s.Labels {
		if predicted[i] != label {
			wrong++
		}
	}
	return float64(wrong) / float64(len(s.Labels))
}

// Shuffled returns 0 to n-1 in a random order.
func Shuffled(n int) []int {
	return rand.New(rand.NewPCG(0, 0)).Perm(n)
}

// Pick returns a copy of the given rows of x.
func Pick(x *mat.Dense, rows []int) *mat.Dense {
	_, d := x.Dims()
	picked := mat.NewDense(len(rows), d, nil)
	for i, row := range rows {
		picked.SetRow(i, x.RawRowView(row))
	}
	return picked
}
