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

// rows returns the parameters in the rows [lo, hi), each a block wide.
func (p *params) rows(lo, hi int) *params {
	lo, hi = lo*simd.Block, hi*simd.Block
	return &params{p.values[lo:hi], p.gradient[lo:hi], p.first[lo:hi], p.second[lo:hi]}
}

func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }

// An update is one step of Adam, with decoupled weight decay (Loshchilov and Hutter).
type update struct {
	simd.Adam
	correction float64 // for the moments' start at 0
}

const (
	// The shares of its two moments that Adam keeps at each step.
	decay1, decay2 = 0.9, 0.98
	// leastMoment keeps a gradient of 0 from dividing by 0.
	leastMoment = 1e-20
)

// newUpdate returns the step-th update, counted from 1.
func newUpdate(step int) update {
	return update{
		simd.Adam{Decay1: decay1, Gain1: 1 - decay1, Decay2: decay2, Gain2: 1 - decay2, Floor: leastMoment},
		math.Sqrt(1-math.Pow(decay2, float64(step))) / (1 - math.Pow(decay1, float64(step))),
	}
}

// A move scales each value by 1-decay, takes it up to about rate against the gradient, and
// then shrink towards 0, which is the proximal step of an L1 penalty.
type move struct{ rate, decay, shrink float64 }

func (u update) apply(p *params, m move) {
	u.Rate = float32(m.rate * u.correction)
	u.Keep = float32(1 - m.decay)
	u.Shrink = float32(m.shrink)
	u.Step(p.values, p.gradient, p.first, p.second)
}
