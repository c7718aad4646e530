package neural

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/errs"
)

// A LimitKernel is k(x, y) = E g(c·x + b) g(c·y + b), which h(x)·h(y) tends to as a
// [Map] widens. It is an rff.Evaluator. With X = (WeightStd x, BiasStd), Y likewise,
// and θ the angle between them:
//
//	Step  (π - θ)/(2π)
//	ReLU  |X| |Y| (sin θ + (π - θ) cos θ)/(2π)
//	Erf   (2/π) asin(2 X·Y/sqrt((1 + 2|X|²)(1 + 2|Y|²)))
//
// The first two are half of Cho and Saul's arc-cosine kernels, and 0 if X or Y is.
// Tanh and a Func are integrated numerically, at a cost that grows as |X|² and |Y|².
// While those lengths are under 50 the error is 1e-13 for Tanh and any g as smooth, and
// about 2e-3 for one with a kink. The rule adapts to a Func that grows or is mostly
// oscillation, but can miss a small, fast ripple on a smooth one.
//
// Eval and Variance panic where Validate would return an error, or if the lengths
// of x and y differ.
type LimitKernel struct {
	activation         Activation
	g                  func(float64) float64
	dim                int
	weightStd, biasStd float64
}

// NewLimitKernel returns the limit of the maps that cfg describes; it ignores Width,
// Seed and Src. A bad field is rff.ErrParameter.
func NewLimitKernel(cfg Config) (LimitKernel, error) {
	activation, g, err := cfg.activation()
	if err != nil {
		return LimitKernel{}, err
	}
	return LimitKernel{activation, g, cfg.InputDim, cfg.WeightStd, cfg.BiasStd}, nil
}

// Validate reports whether the kernel can be used on dim columns. Through it
// rff.Gram and rff.Audit return an error where Eval would panic.
func (k LimitKernel) Validate(dim int) error {
	if k.dim == 0 {
		return errs.Parameter("the LimitKernel is a zero value; make one with NewLimitKernel")
	}
	if dim != k.dim {
		return errs.Shape("the rows have %d columns, and the LimitKernel's InputDim is %d", dim, k.dim)
	}
	return nil
}

// A pair is the lengths of X and Y, and the angle between them.
type pair struct{ a, b, angle float64 }

func (k LimitKernel) pair(x, y []float64) pair {
	if err := cmp.Or(k.Validate(len(x)), k.Validate(len(y))); err != nil {
		panic(err)
	}
	p := pair{
		a:     math.Hypot(k.weightStd*floats.Norm(x, 2), k.biasStd),
		b:     math.Hypot(k.weightStd*floats.Norm(y, 2), k.biasStd),
		angle: math.Pi, // at which ReLU and Step give 0
	}
	if p.a == 0 || p.b == 0 {
		return p
	}
	// From the unit vectors' difference and sum; acos would lose half the digits near 0 and π.
	var apart, together float64
	add := func(u, v float64) {
		u, v = u/p.a, v/p.b
		apart += (u - v) * (u - v)
		together += (u + v) * (u + v)
	}
	add(k.biasStd, k.biasStd)
	for i := range x {
		add(k.weightStd*x[i], k.weightStd*y[i])
	}
	p.angle = 2 * math.Atan2(math.Sqrt(apart), math.Sqrt(together))
	return p
}

// Eval returns k(x, y).
func (k LimitKernel) Eval(x, y []float64) float64 { return k.mean(k.pair(x, y)) }

func (k LimitKernel) mean(p pair) float64 {
	rest := math.Pi - p.angle
	switch k.activation {
	case Step:
		return rest / (2 * math.Pi)
	case ReLU:
		return max(0, math.Sin(rest)-rest*math.Cos(rest)) / (2 * math.Pi) * p.a * p.b
	case Erf:
		damp := func(length float64) float64 { return length / math.Hypot(length, math.Sqrt2/2) }
		return 2 / math.Pi * math.Asin(damp(p.a)*damp(p.b)*math.Cos(p.angle))
	}
	return k.integrate(p, k.g)
}

// Variance returns the variance of one unit's g(c·x + b) g(c·y + b). That of
// h(x)·h(y) is this over the width. It is exact for ReLU and Step, and otherwise
// integrated numerically.
func (k LimitKernel) Variance(x, y []float64) float64 {
	p := k.pair(x, y)
	mean := k.mean(p)
	var second float64
	switch k.activation {
	case Step:
		second = mean
	case ReLU:
		rest := math.Pi - p.angle
		sin, cos := math.Sincos(rest)
		mean = k.mean(pair{1, 1, p.angle}) // the lengths come last, as they may overflow
		return max(0, (rest*(1+2*cos*cos)-3*sin*cos)/(2*math.Pi)-mean*mean) * p.a * p.b * p.a * p.b
	default:
		second = k.integrate(p, func(t float64) float64 { v := k.g(t); return v * v })
	}
	return max(0, second-mean*mean)
}

// ChebyshevWidth returns the width, variance/(q eps²) rounded up, at which
// h(x)·h(y) is within eps of its limit with probability at least 1-q, for one pair
// whose [LimitKernel.Variance] is given.
//
// A negative variance, eps <= 0 and q outside (0, 0.5] are rff.ErrParameter. A width
// that no int holds is rff.ErrTooLarge.
func ChebyshevWidth(variance, eps, q float64) (int, error) {
	if err := cmp.Or(errs.NonNegative("variance", variance), errs.Positive("eps", eps), errs.FailureProbability(q)); err != nil {
		return 0, err
	}
	const slack = 1 - 0x1p-50 // so that rounding does not take a whole number to the next
	width := math.Ceil(variance / q / eps / eps * slack)
	if width >= math.MaxInt {
		return 0, errs.TooLarge("eps = %g needs a width of %.3g, more than an int holds; allow a larger eps", eps, width)
	}
	return max(1, int(width)), nil
}
