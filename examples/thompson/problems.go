package main

import (
	"math"
	"slices"
)

// problems are two of Dixon and Szegő's (1978) tests of global optimisation.
var problems = map[string]struct {
	f       func([]float64) float64
	box     box
	minimum float64
}{
	"branin":   {branin, box{[]float64{-5, 0}, []float64{10, 15}}, 5 / (4 * math.Pi)},
	"hartmann": {hartmann, box{make([]float64, 6), slices.Repeat([]float64{1}, 6)}, -3.32237},
}

// branin has three equal minima, one of them at (π, 2.275).
func branin(x []float64) float64 {
	valley := x[1] - 5.1/(4*math.Pi*math.Pi)*x[0]*x[0] + 5/math.Pi*x[0] - 6
	return valley*valley + 10*(1-1/(8*math.Pi))*math.Cos(x[0]) + 10
}

// hartmann is four wells in six dimensions. Its second minimum is only 0.12 above the lowest.
func hartmann(x []float64) (value float64) {
	for _, well := range []struct {
		depth             float64
		sharpness, centre [6]float64
	}{
		{1, [6]float64{10, 3, 17, 3.5, 1.7, 8}, [6]float64{0.1312, 0.1696, 0.5569, 0.0124, 0.8283, 0.5886}},
		{1.2, [6]float64{0.05, 10, 17, 0.1, 8, 14}, [6]float64{0.2329, 0.4135, 0.8307, 0.3736, 0.1004, 0.9991}},
		{3, [6]float64{3, 3.5, 1.7, 10, 17, 8}, [6]float64{0.2348, 0.1451, 0.3522, 0.2883, 0.3047, 0.6650}},
		{3.2, [6]float64{17, 8, 0.05, 10, 0.1, 14}, [6]float64{0.4047, 0.8828, 0.8732, 0.5743, 0.1091, 0.0381}},
	} {
		var distance float64
		for j, v := range x {
			distance += well.sharpness[j] * (v - well.centre[j]) * (v - well.centre[j])
		}
		value -= well.depth * math.Exp(-distance)
	}
	return value
}
