package kernel

import (
	"cmp"
	"math"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/simd"
)

// Gaussian is the kind of rff.Gaussian.
var Gaussian = &Kind{
	name: "Gaussian", number: 1, fields: scalars{},
	check: func(t Tree, _ int) error { return checkLengthScale("Gaussian.LengthScale", t.LengthScale) },
	compile: func(_ *compiler, k *Kernel, a axes) (node, traits, error) {
		return compileRadial(gaussian{}, a.over(k.Tree.LengthScale))
	},
}

// EvalGaussian is rff.Gaussian's Eval.
func EvalGaussian(t Tree, x, y []float64) float64 { return gaussian{}.value(t.squaredDistance(x, y)) }

type gaussian struct{}

func (gaussian) value(r2 float64) float64                    { return math.Exp(-r2 / 2) }
func (gaussian) values(dst, squares []float64, gain float64) { simd.Exp(dst, squares, -gain/2) }
func (gaussian) vectorised() bool                            { return true }
func (gaussian) slope(r2 float64) float64                    { return -math.Exp(-r2/2) / 2 }

func (gaussian) slopeProfile() (profile, float64, float64, bool) { return gaussian{}, 1, -0.5, true }

func (gaussian) deviation(*variates) float64 { return 1 }
func (gaussian) uniforms() int               { return 0 }
func (gaussian) unitMoments() Moments        { return Moments{1, 1 / math.E, varianceLightTail} }

// RationalQuadratic is the kind of rff.RationalQuadratic.
var RationalQuadratic = &Kind{
	name: "RationalQuadratic", number: 5, fields: scalars{shape: "Alpha"},
	check: func(t Tree, _ int) error {
		return cmp.Or(errs.Positive("RationalQuadratic.Alpha", t.Shape), checkLengthScale("RationalQuadratic.LengthScale", t.LengthScale))
	},
	compile: func(_ *compiler, k *Kernel, a axes) (node, traits, error) {
		return compileRadial(rationalQuadratic{k.Tree.Shape}, a.over(k.Tree.LengthScale))
	},
}

// EvalRationalQuadratic is rff.RationalQuadratic's Eval.
func EvalRationalQuadratic(t Tree, x, y []float64) float64 {
	return rationalQuadratic{t.Shape}.value(t.squaredDistance(x, y))
}

// rationalQuadratic's frequencies are normal, with a gamma variance.
type rationalQuadratic struct{ alpha float64 }

func (k rationalQuadratic) value(r2 float64) float64 {
	return math.Exp(-k.alpha * math.Log1p(r2/2/k.alpha))
}

func (k rationalQuadratic) values(dst, squares []float64, _ float64) {
	for j, r2 := range squares {
		dst[j] = math.Log1p(r2 / 2 / k.alpha)
	}
	simd.Exp(dst, dst, -k.alpha)
}

func (rationalQuadratic) vectorised() bool { return false }

func (k rationalQuadratic) slope(r2 float64) float64 {
	return -math.Exp(-(k.alpha+1)*math.Log1p(r2/2/k.alpha)) / 2
}

func (k rationalQuadratic) slopeProfile() (profile, float64, float64, bool) {
	return rationalQuadratic{k.alpha + 1}, math.Sqrt(k.alpha / (k.alpha + 1)), -0.5, true
}

func (k rationalQuadratic) deviation(v *variates) float64 {
	return math.Sqrt(v.gamma(k.alpha) / k.alpha)
}

func (rationalQuadratic) uniforms() int { return 1 }

func (k rationalQuadratic) unitMoments() Moments {
	return Moments{1, maxSquaredSlope(min(2*k.alpha, 1e300)), varianceMonotone}
}

// maxSquaredSlope is the largest squared derivative of (1 + r²/a)^(-a/2), which is
// a/(a+1) ((a+1)/(a+2))^(a+2).
func maxSquaredSlope(a float64) float64 { return a / (a + 1) * math.Exp((a+2)*math.Log1p(-1/(a+2))) }
