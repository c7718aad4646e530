package spectral

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mathext"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/random"
	"github.com/rff/rff/internal/special"
)

// A Law is a valid kernel at one width, with every ARD pushed down to the
// leaves. Evaluation, every sampling scheme and the moments all go through it.
type Law interface {
	// Eval returns k(x, y). It is safe for concurrent use if the law is [BuiltIn].
	Eval(x, y []float64) float64
	// add adds one frequency to w.
	add(w []float64, v *variates)
	// uniforms is how many variates add takes at most. A user's kernel draws
	// for itself, so builtIn is false for a law that contains one.
	uniforms() (n int, builtIn bool)
	// isotropic returns the law as a Gaussian of random scale, if it is one.
	isotropic() (scaleMixture, bool)
	moments() (Moments, error)
}

// BuiltIn reports whether l runs none of a user's code.
func BuiltIn(l Law) bool {
	_, builtIn := l.uniforms()
	return builtIn
}

// Sample overwrites w with one frequency of l.
func Sample(l Law, w []float64, rnd *rand.Rand) {
	clear(w)
	l.add(w, &variates{rnd: rnd})
}

// Moments is rff.Moments.
type Moments struct{ SecondMoment, SquaredGradientBound, VarianceBound float64 }

// MomentsOf returns the moments of l, with none left unknown.
func MomentsOf(l Law) (Moments, error) {
	m, err := l.moments()
	if err == nil && (m.SecondMoment == 0 || math.IsNaN(m.SecondMoment)) {
		return Moments{}, errs.Parameter("the kernel's SecondMoment is %g: it is constant, or its scales are out of range", m.SecondMoment)
	}
	return m, err
}

// A scaleMixture is the law of w_i = s g_i axes.at(i), for standard normal g.
type scaleMixture struct {
	axes  axes
	scale func(*variates) float64 // draws s
}

// axes are the reciprocal length scales of the columns; 0 ignores one.
type axes struct {
	dim    int
	common float64
	each   []float64 // times common; nil is all ones
}

func (a axes) at(i int) float64 {
	if a.each == nil {
		return a.common
	}
	return a.common * a.each[i]
}

func (a axes) over(lengthScale float64) axes {
	a.common /= lengthScale
	return a
}

// scales returns every column's reciprocal length scale, in a new slice.
func (a axes) scales() []float64 {
	scales := make([]float64, a.dim)
	for i := range scales {
		scales[i] = a.at(i)
	}
	return scales
}

// offset is x-y in units of column i's length scale.
func (a axes) offset(i int, x, y float64) float64 {
	if scale := a.at(i); scale != 0 {
		return (x - y) * scale
	}
	return 0
}

// active lists the columns that are not ignored, with their reciprocal scales.
func (a axes) active(yield func(i int, scale float64) bool) {
	for i := range a.dim {
		if scale := a.at(i); scale != 0 && !yield(i, scale) {
			return
		}
	}
}

// summary returns the number of active columns, and the sum and the largest of their squares.
func (a axes) summary() (n int, sum, most float64) {
	for _, scale := range a.active {
		n, sum, most = n+1, sum+scale*scale, max(most, scale*scale)
	}
	return n, sum, most
}

// scaled is factor*square, taking Inf*0 as 0: a kernel that ignores every column has no tail.
func scaled(factor, square float64) float64 {
	if square == 0 {
		return 0
	}
	return factor * square
}

// variates supplies a law's randomness: from a generator, or else by inverting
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
	return special.GammaQuantile(shape, v.uniform())
}
