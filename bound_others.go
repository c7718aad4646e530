package rff

import (
	"cmp"
	"errors"
	"math"

	"github.com/rff/rff/internal/errs"
)

// RahimiRechtBound is Claim 1 of Rahimi and Recht (2007), with the scope of [SzaboBound]:
//
//	q = 256 A² exp(-D eps²/(4(d+2))),  A = max(1, σ diameter/eps)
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
//	CosSin: q = b₁ A^(2d/(d+2)) exp(-D eps²/(4(d+2) min(1, v + eps/3))),           b₁ < 66
//	Cos:    q = b₂ A^(2d/(d+1)) exp(-D eps²/(32(d+1) min(1, v/4 + 1/8 + eps/6))),  b₂ < 98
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
	if err := cmp.Or(errs.Count("points", points), independent("FiniteSetBound", cfg)); err != nil {
		return Bound{}, err
	}
	v := 1.0
	if m, err := momentsOf(cfg.Kernel, cfg.InputDim); err == nil {
		v = m.VarianceBound
	} else if !errors.Is(err, ErrUnsupported) {
		return Bound{}, err
	}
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
