package testkit

import (
	"math"
	"math/rand/v2"
)

// Sinc is a user's kernel: Π sin(δ)/δ, with uniform frequencies.
type Sinc struct{}

// Validate accepts any width.
func (Sinc) Validate(int) error { return nil }

// Eval returns k(x, y).
func (Sinc) Eval(x, y []float64) float64 {
	k := 1.0
	for i := range x {
		if delta := x[i] - y[i]; delta != 0 {
			k *= math.Sin(delta) / delta
		}
	}
	return k
}

// Sample overwrites w with one frequency.
func (Sinc) Sample(w []float64, rnd *rand.Rand) {
	for i := range w {
		w[i] = 2*rnd.Float64() - 1
	}
}
