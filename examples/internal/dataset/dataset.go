// Package dataset generates data for the examples. The same arguments always give the same result.
package dataset

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"
)

// Normal returns n rows of d independent standard normal values.
func Normal(n, d int, seed uint64) *mat.Dense {
	rnd := rand.New(rand.NewPCG(seed, 0))
	x := mat.NewDense(n, d, nil)
	x.Apply(func(int, int, float64) float64 { return rnd.NormFloat64() }, x)
	return x
}

// Rings returns n rows of d >= 2 columns in three equally likely classes, which no linear model
// separates: they are concentric rings in the first two columns. The other columns are noise.
func Rings(n, d int, seed uint64) (x *mat.Dense, labels []int) {
	x = Normal(n, d, seed)
	for i := range n {
		r := math.Hypot(x.At(i, 0), x.At(i, 1))
		labels = append(labels, min(2, int(3*(1-math.Exp(-r*r/2)))))
	}
	return x, labels
}
