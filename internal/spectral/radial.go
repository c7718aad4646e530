package spectral

import (
	"math"

	"github.com/rff/rff/internal/special"
)

// A radialKernel depends on Euclidean distance alone, and is a mixture of
// Gaussians (Schoenberg, 1938). Its methods are for a length scale of 1.
type radialKernel interface {
	profile(squaredDistance float64) float64
	// deviation draws the standard deviation that all elements of a frequency share.
	deviation(v *variates) float64
	// uniforms is how many variates deviation takes.
	uniforms() int
	// unitMoments are the moments in one dimension.
	unitMoments() Moments
}

type radialLaw[K radialKernel] struct {
	kernel K
	axes   axes
}

func newRadial[K radialKernel](kernel K, t *Tree, a axes) radialLaw[K] {
	return radialLaw[K]{kernel, a.over(t.LengthScale)}
}

func (l radialLaw[K]) Eval(x, y []float64) float64 {
	var sum float64
	for i, v := range x {
		t := l.axes.offset(i, v, y[i])
		sum += t * t
	}
	return l.kernel.profile(sum)
}

func (l radialLaw[K]) add(w []float64, v *variates) {
	s := l.kernel.deviation(v)
	for i, scale := range l.axes.active {
		w[i] += s * v.normal() * scale
	}
}

func (l radialLaw[K]) uniforms() (int, bool) {
	n, _, _ := l.axes.summary()
	return n + l.kernel.uniforms(), true
}

func (l radialLaw[K]) isotropic() (scaleMixture, bool) {
	return scaleMixture{l.axes, l.kernel.deviation}, true
}

func (l radialLaw[K]) moments() (Moments, error) {
	_, sum, most := l.axes.summary()
	m := l.kernel.unitMoments()
	return Moments{scaled(m.SecondMoment, sum), scaled(m.SquaredGradientBound, most), m.VarianceBound}, nil
}

// Bounds on the variance of cos(w·δ): for kernels with k(2δ) <= 2k(δ)², and for
// any that is positive and falls with distance.
const (
	varianceLightTail = 0.5
	varianceMonotone  = 9.0 / 16
)

type gaussian struct{}

func (gaussian) profile(r2 float64) float64  { return math.Exp(-r2 / 2) }
func (gaussian) deviation(*variates) float64 { return 1 }
func (gaussian) uniforms() int               { return 0 }
func (gaussian) unitMoments() Moments        { return Moments{1, 1 / math.E, varianceLightTail} }

// matern's frequencies are Student's t with 2 nu degrees of freedom (Rasmussen and
// Williams, 2006, section 4.2.1): normal, with an inverse-gamma variance.
type matern struct{ nu float64 }

func (k matern) profile(r2 float64) float64 { return special.Matern(k.nu, math.Sqrt(r2)) }
func (matern) uniforms() int                { return 1 }

// maxMaternDeviation is a cap: a phase past 2^52 turns has cosine 1, which at nu = 0.05
// would add 0.018 to the kernel.
const maxMaternDeviation = 0x1p26

func (k matern) deviation(v *variates) float64 {
	return min(math.Sqrt(k.nu/v.gamma(k.nu)), maxMaternDeviation)
}

func (k matern) unitMoments() Moments {
	m := Moments{math.Inf(1), math.Inf(1), varianceLightTail}
	if k.nu > 1 {
		m.SecondMoment = k.nu / (k.nu - 1)
	}
	switch {
	case k.nu < 0.5:
		m.VarianceBound = varianceMonotone
	case k.nu == 0.5:
		m.SquaredGradientBound = 1
	case k.nu == 1.5:
		m.SquaredGradientBound = 3 / (math.E * math.E)
	case k.nu == 2.5:
		m.SquaredGradientBound = 5 * math.Pow(math.Phi, 6) * math.Exp(-2*math.Phi) / 9
	case k.nu > 1e4: // E[deviation]² <= E[deviation²], and the Gamma ratio below would cancel
		m.SquaredGradientBound = m.SecondMoment / math.E
	default:
		top, _ := math.Lgamma(k.nu - 0.5)
		bottom, _ := math.Lgamma(k.nu)
		m.SquaredGradientBound = min(1, k.nu*math.Exp(2*(top-bottom)-1))
	}
	return m
}

// rationalQuadratic's frequencies are normal, with a gamma variance.
type rationalQuadratic struct{ alpha float64 }

func (rationalQuadratic) uniforms() int { return 1 }

func (k rationalQuadratic) profile(r2 float64) float64 {
	return math.Exp(-k.alpha * math.Log1p(r2/2/k.alpha))
}

func (k rationalQuadratic) deviation(v *variates) float64 {
	return math.Sqrt(v.gamma(k.alpha) / k.alpha)
}

func (k rationalQuadratic) unitMoments() Moments {
	return Moments{1, maxSquaredSlope(min(2*k.alpha, 1e300)), varianceMonotone}
}

// maxSquaredSlope is the largest squared derivative of (1 + r²/a)^(-a/2), which is
// a/(a+1) ((a+1)/(a+2))^(a+2).
func maxSquaredSlope(a float64) float64 { return a / (a + 1) * math.Exp((a+2)*math.Log1p(-1/(a+2))) }
