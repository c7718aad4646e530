package kernel

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mathext"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/random"
)

// A spectrum is the distribution of a kernel's frequencies. The sampling schemes and
// the bounds see nothing else of a kernel.
type spectrum interface {
	// draw adds one frequency to w. It takes no more variates than the traits say.
	draw(w []float64, v *variates)
	// isotropic returns the distribution as a Gaussian of random scale, if it is one.
	isotropic() (scaleMixture, bool)
	// tail returns a way to draw the rare frequencies, if there is one.
	tail() (tail, bool)
	moments() (Moments, error)
}

// Sample overwrites w with one frequency of a shift-invariant kernel.
func (k *Kernel) Sample(w []float64, rnd *rand.Rand) {
	clear(w)
	k.spectrum.draw(w, &variates{rnd: rnd})
}

// Moments is rff.Moments.
type Moments struct{ SecondMoment, SquaredGradientBound, VarianceBound float64 }

// Moments returns those of a shift-invariant kernel, with none left unknown.
func (k *Kernel) Moments() (Moments, error) {
	m, err := k.spectrum.moments()
	if err == nil && (m.SecondMoment == 0 || math.IsNaN(m.SecondMoment)) {
		return Moments{}, errs.Parameter("the kernel's SecondMoment is %g: it is constant, or its scales are out of range", m.SecondMoment)
	}
	return m, err
}

// Bounds on the variance of cos(w·δ): for kernels with k(2δ) <= 2k(δ)², and for
// any that is positive and falls with distance.
const (
	varianceLightTail = 0.5
	varianceMonotone  = 9.0 / 16
)

// scaled is factor*square, taking Inf*0 as 0: a kernel that ignores every column has no tail.
func scaled(factor, square float64) float64 {
	if square == 0 {
		return 0
	}
	return factor * square
}

// A scaleMixture is the distribution of w_i = s g_i axes.at(i), for standard normal g.
type scaleMixture struct {
	axes  axes
	scale func(*variates) float64 // draws s
}

// variates supplies a spectrum's randomness: from a generator, or else by inverting
// the coordinates of a quasi-random point.
type variates struct {
	rnd   *rand.Rand
	point []float64
}

func (v *variates) uniform() float64 {
	if v.rnd != nil {
		return random.Open(v.rnd)
	}
	u := v.point[0]
	v.point = v.point[1:]
	return u
}

func (v *variates) normal() float64 {
	if v.rnd != nil {
		return v.rnd.NormFloat64()
	}
	return mathext.NormalQuantile(v.uniform())
}

func (v *variates) gamma(shape float64) float64 {
	if v.rnd != nil {
		return random.Gamma(v.rnd, shape)
	}
	return gammaQuantile(shape, v.uniform())
}
