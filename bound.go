package rff

import (
	"cmp"
	"errors"
	"math"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/kernel"
)

// A Bound is a guarantee of the form
//
//	Pr(|z(x)·z(y) - k(x, y)| >= eps for some x, y) <= q(D, eps)
//
// over the draw of a map with D frequencies. Its methods solve for any one of D,
// eps and q, and invert one another exactly. q is the probability of failure: one
// outside (0, 0.5] is [ErrParameter], as are eps <= 0, D < 1 and the zero Bound.
//
// Each constructor reads the Kernel, InputDim, Embedding and Sampling of a [Config],
// and ignores the rest. Where its theorem does not hold it returns [ErrUnsupported],
// naming one that does. All need [IID] sampling.
type Bound struct {
	failure func(frequencies, eps float64) float64 // falls in both; may exceed 1
}

// SzaboBound holds for all points of any set of the given diameter at once. It is
// the bound of Zoltán Szabó's derivation (2015):
//
//	q = 256 A² exp(-D eps²/(16(d+2))),  A = max(1, sqrt(σ² + C) diameter/eps)
//
// so that D = 32(d+2)/eps² ln(16A/sqrt(q)), where σ² and C are the kernel's
// SecondMoment and SquaredGradientBound. It covers [CosSin] and complex features,
// and kernels with finite σ². It is loose: [SutherlandSchneiderBound] gives the same
// guarantee for about a ninth of the frequencies.
func SzaboBound(cfg Config, diameter float64) (Bound, error) {
	m, err := pairMoments("SzaboBound", cfg, diameter)
	if err != nil {
		return Bound{}, err
	}
	slope := math.Sqrt(m.SecondMoment + m.SquaredGradientBound)
	return coveringBound(256, slope, diameter, 2, func(float64) float64 { return 16 * float64(cfg.InputDim+2) }), nil
}

// RahimiRechtBound is Claim 1 of Rahimi and Recht (2007):
//
//	q = 256 A² exp(-D eps²/(4(d+2))),  A = max(1, σ diameter/eps)
//
// It holds for all points of any set of the given diameter at once, for kernels with
// finite σ² and the [CosSin] embedding. Unlike [SzaboBound], it does not cover complex features.
//
// The constants were derived for this library, not copied from the paper, and have not been
// compared with its printed text. The clamp of A at 1 is this library's.
func RahimiRechtBound(cfg Config, diameter float64) (Bound, error) {
	m, err := pairMoments("RahimiRechtBound", cfg, diameter)
	if err != nil {
		return Bound{}, err
	}
	return coveringBound(256, math.Sqrt(m.SecondMoment), diameter, 2, func(float64) float64 { return 4 * float64(cfg.InputDim+2) }), nil
}

// SutherlandSchneiderBound is the tightest of the bounds that hold over a whole set
// of the given diameter, and the only one for both embeddings (Sutherland and
// Schneider, 2015, Propositions 1 and 2). With σ², C and v the kernel's [Moments],
// σ² finite, and A = max(1, max(σ, 4 sqrt(C)/3) diameter/eps):
//
//	CosSin: q = b₁ A^(2d/(d+2)) exp(-D eps²/(4(d+2) min(1, v + eps/3))),           b₁ <= 66
//	Cos:    q = b₂ A^(2d/(d+1)) exp(-D eps²/(32(d+1) min(1, v/4 + 1/8 + eps/6))),  b₂ <= 98
//
//	b₁ = ((d/2)^(-d/(d+2)) + (d/2)^(2/(d+2))) 2^((6d+2)/(d+2))
//	b₂ = (d^(-d/(d+1)) + d^(1/(d+1))) 2^((5d+1)/(d+1)) 3^(d/(d+1))
//
// The constants were derived for this library, not copied from the paper, and have not been
// compared with its printed text. The term in C and the clamp of A at 1 are this library's: they
// repair a step of the usual proof, which treats the point of steepest error as fixed.
func SutherlandSchneiderBound(cfg Config, diameter float64) (Bound, error) {
	m, err := uniformMoments("SutherlandSchneiderBound", cfg, diameter)
	if err != nil {
		return Bound{}, err
	}
	d, v := float64(cfg.InputDim), m.VarianceBound
	slope := max(math.Sqrt(m.SecondMoment), 4*math.Sqrt(m.SquaredGradientBound)/3)
	if cfg.Embedding == Cos {
		factor := (math.Pow(d, -d/(d+1)) + math.Pow(d, 1/(d+1))) * math.Exp2((5*d+1)/(d+1)) * math.Pow(3, d/(d+1))
		return coveringBound(factor, slope, diameter, 2*d/(d+1), func(eps float64) float64 {
			return 32 * (d + 1) * min(1, (v+0.5)/4+eps/6)
		}), nil
	}
	factor := (math.Pow(d/2, -d/(d+2)) + math.Pow(d/2, 2/(d+2))) * math.Exp2((6*d+2)/(d+2))
	return coveringBound(factor, slope, diameter, 2*d/(d+2), func(eps float64) float64 {
		return 4 * (d + 2) * min(1, v+eps/3)
	}), nil
}

// FiniteSetBound holds for all pairs among a number of points that do not depend
// on the map; 2 points are one pair. It covers every kernel and both embeddings,
// does not grow with d, and is far tighter than the uniform bounds. With N pairs,
// which for [Cos] include each point with itself, and v the kernel's VarianceBound,
// q is the least of
//
//	           CosSin                          Cos
//	Hoeffding  2N exp(-D eps²/2)               2N exp(-D eps²/8)
//	Bernstein  2N exp(-D eps²/(2v + 4eps/3))
//	Chebyshev  N v/(D eps²)                    N (v + 1/2)/(D eps²)
//
// Fewer than one point is [ErrParameter].
func FiniteSetBound(cfg Config, points int) (Bound, error) {
	if err := errs.Count("points", points); err != nil {
		return Bound{}, err
	}
	k, err := independent("FiniteSetBound", cfg)
	if err != nil {
		return Bound{}, err
	}
	m, err := k.Moments()
	if err != nil && !errors.Is(err, ErrUnsupported) {
		return Bound{}, err
	}
	v := cmp.Or(m.VarianceBound, 1) // which holds for a kernel without moments too
	n := float64(points)
	pairs, variance := max(1, n*(n-1)/2), v
	spread := func(eps float64) float64 { return min(2, 2*v+4*eps/3) }
	if cfg.Embedding == Cos {
		pairs, variance = n*(n+1)/2, v+0.5
		spread = func(float64) float64 { return 8 }
	}
	return Bound{func(frequencies, eps float64) float64 {
		x := frequencies * eps * eps
		return min(math.Exp(math.Log(2*pairs)-x/spread(eps)), pairs*variance/x)
	}}, nil
}

// coveringBound is factor * A^power * exp(-D eps²/spread(eps)), the form of every
// uniform bound here. The proofs need slope*diameter/eps to be at least 1, and without
// the clamp in A, D would be too small, even negative. The clamp is valid because a set
// is also within any larger diameter, such as eps/slope.
func coveringBound(factor, slope, diameter, power float64, spread func(eps float64) float64) Bound {
	logReach := math.Log(slope) + math.Log(diameter)
	return Bound{func(frequencies, eps float64) float64 {
		logA := max(0, logReach-math.Log(eps))
		return math.Exp(math.Log(factor) + power*logA - frequencies*eps*(eps/spread(eps)))
	}}
}

// independent checks cfg, and that its frequencies are independent, and returns its kernel.
func independent(name string, cfg Config) (*kernel.Kernel, error) {
	k, err := cfg.compile()
	if err != nil {
		return nil, err
	}
	if cfg.Sampling != IID {
		return nil, errs.Unsupported("%s, like every bound, needs IID sampling, not %s; Calibrate and Audit work with any",
			name, cfg.Sampling)
	}
	return k, nil
}

// uniformMoments checks what all the uniform bounds need.
func uniformMoments(name string, cfg Config, diameter float64) (Moments, error) {
	if err := errs.NonNegative("diameter", diameter); err != nil {
		return Moments{}, err
	}
	k, err := independent(name, cfg)
	if err != nil {
		return Moments{}, err
	}
	m, err := k.Moments()
	if err != nil {
		return Moments{}, err
	}
	if math.IsInf(m.SecondMoment, 0) {
		return Moments{}, errs.Unsupported("%s needs a finite second moment, and that of %s is infinite; use FiniteSetBound", name, k)
	}
	if math.IsInf(m.SquaredGradientBound, 0) {
		m.SquaredGradientBound = m.SecondMoment // which always bounds it
	}
	return Moments(m), nil
}

// pairMoments also refuses Cos, whose estimate depends on x+y as well as on x-y.
func pairMoments(name string, cfg Config, diameter float64) (Moments, error) {
	m, err := uniformMoments(name, cfg, diameter)
	if err == nil && cfg.Embedding == Cos {
		err = errs.Unsupported("%s does not cover the Cos embedding, whose error is not shift-invariant; "+
			"use CosSin, or SutherlandSchneiderBound or FiniteSetBound", name)
	}
	return m, err
}

func (b Bound) check(arguments ...error) error {
	if b.failure == nil {
		return errs.Parameter("the Bound is a zero value; make one with SzaboBound or another constructor")
	}
	return cmp.Or(arguments...)
}

// least returns the least n in [1, most] that passes a monotone test, or most.
func least(most int64, passes func(n int64) bool) int64 {
	for lo := int64(1); lo < most; {
		if mid := lo + (most-lo)/2; passes(mid) {
			most = mid
		} else {
			lo = mid + 1
		}
	}
	return most
}

// NumFrequencies returns the least D that keeps the error under eps with
// probability at least 1-q. A D that no int holds is [ErrTooLarge].
func (b Bound) NumFrequencies(eps, q float64) (int, error) {
	if err := b.check(errs.Positive("eps", eps), errs.FailureProbability(q)); err != nil {
		return 0, err
	}
	passes := func(n int64) bool { return b.failure(float64(n), eps) <= q }
	if !passes(math.MaxInt) {
		return 0, errs.TooLarge("eps = %g needs more frequencies than an int holds; allow a larger eps", eps)
	}
	return int(least(math.MaxInt, passes)), nil
}

// Epsilon returns the least error that numFrequencies frequencies stay under with
// probability at least 1-q. For few frequencies it can exceed 2, and says nothing.
func (b Bound) Epsilon(numFrequencies int, q float64) (float64, error) {
	if err := b.check(errs.Count("numFrequencies", numFrequencies), errs.FailureProbability(q)); err != nil {
		return 0, err
	}
	eps := func(bits int64) float64 { return math.Float64frombits(uint64(bits)) } // positive floats order as their bits do
	return eps(least(int64(math.Float64bits(1e100)), func(bits int64) bool {
		return b.failure(float64(numFrequencies), eps(bits)) <= q
	})), nil
}

// FailureProbability returns the bound, at most 1, on the probability that
// numFrequencies frequencies give an error of eps or more.
func (b Bound) FailureProbability(numFrequencies int, eps float64) (float64, error) {
	if err := b.check(errs.Count("numFrequencies", numFrequencies), errs.Positive("eps", eps)); err != nil {
		return 0, err
	}
	return min(1, b.failure(float64(numFrequencies), eps)), nil
}
