package train

import (
	"math"

	"github.com/rff/rff/internal/simd"
)

// params are values that Adam updates, padded to whole blocks.
type params struct {
	values, gradient []float32
	first, second    []float32 // moments
}

func newParams(n int) params {
	n = roundUp(max(n, 1), simd.Block)
	all := simd.Aligned[float32](4 * n)
	return params{all[:n], all[n : 2*n], all[2*n : 3*n], all[3*n:]}
}

func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }

// An update is one step of Adam, with decoupled weight decay (Loshchilov and Hutter).
type update struct {
	simd.Adam
	correction float64 // for the moments' start at 0
}

// newUpdate returns the step-th update, counted from 1.
func newUpdate(step int) update {
	const decay1, decay2 = 0.9, 0.98
	return update{
		simd.Adam{Decay1: decay1, Gain1: 1 - decay1, Decay2: decay2, Gain2: 1 - decay2, Floor: 1e-20},
		math.Sqrt(1-math.Pow(decay2, float64(step))) / (1 - math.Pow(decay1, float64(step))),
	}
}

// apply scales each value by 1-decay, moves it by up to about rate, and then
// by shrink towards 0, which is the proximal step of an L1 penalty.
func (u update) apply(p *params, rate, decay, shrink float64) {
	u.Rate, u.Keep, u.Shrink = float32(rate*u.correction), float32(1-decay), float32(shrink)
	u.Step(p.values, p.gradient, p.first, p.second)
}
