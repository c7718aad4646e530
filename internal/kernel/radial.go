package kernel

import (
	"math"

	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/simd"
)

// A profile is a kernel that depends on Euclidean distance alone, and so is a mixture of
// Gaussians (Schoenberg, 1938). Its methods are for a length scale of 1.
type profile interface {
	value(squaredDistance float64) float64
	// values sets dst, which may be squares, to value(gain v) for each v of those. gain is 1 unless it is vectorised.
	values(dst, squares []float64, gain float64)
	// vectorised reports that values is SIMD throughout, and gives 0 where the
	// squared distance overflows and 1 where it underflows.
	vectorised() bool
	// slope is the derivative of value, for a squared distance that is positive and finite.
	slope(squaredDistance float64) float64
	// slopeProfile returns the slope as factor times another profile of the given length scale, if it is one.
	slopeProfile() (p profile, lengthScale, factor float64, ok bool)

	// deviation draws the standard deviation that all elements of a frequency share.
	deviation(v *variates) float64
	// uniforms is how many variates deviation takes.
	uniforms() int
	// unitMoments are the moments in one dimension.
	unitMoments() Moments
}

// A heavyTailed profile has its rare frequencies from its deviation, not from the normal vector.
type heavyTailed interface {
	heavyTail(a axes) (tail, bool)
}

// radial is the node of every profile.
type radial struct {
	profile profile
	axes    axes
	gain    float64 // the squared scale of all columns, if it can wait until they are summed; otherwise 0
}

func compileRadial(p profile, a axes) (node, traits, error) {
	r, t := newRadial(p, a)
	return r, t, nil
}

func newRadial(p profile, a axes) (*radial, traits) {
	r, t := &radial{profile: p, axes: a}, a.traits()
	t.uniforms += p.uniforms()
	if !p.vectorised() {
		t.cost += scalarCost
		return r, t
	}
	if scale, ok := a.equal(); ok && scale >= 1/moderateBound && scale <= moderateBound {
		r.gain = scale * scale
	}
	return r, t
}

// squaredDistance is that of two rows in units of t's LengthScale, for the Eval of a public kernel.
func (t *Tree) squaredDistance(x, y []float64) float64 {
	t.mustEvaluate(x, y)
	a := axes{dim: len(x), common: 1 / t.LengthScale}
	return a.squaredDistance(x, y)
}

func (r *radial) eval(x, y []float64) float64 { return r.profile.value(r.axes.squaredDistance(x, y)) }

func (r *radial) fill(dst, x matrix.View, t *tile) {
	gain := r.gain
	if gain == 0 {
		gain = 1
		t.distances(dst, x, simd.SquaredEuclidean, &r.axes)
	} else {
		t.points.Distances(dst, x, t.first, simd.SquaredEuclidean, nil)
	}
	for i := range dst.Rows {
		r.profile.values(dst.Row(i), dst.Row(i), gain)
	}
}

func (r *radial) addGradient(grad, x, y []float64, weight float64) {
	squared := r.axes.squaredDistance(x, y)
	if squared == 0 || squared > math.MaxFloat64 {
		return // the gradient vanishes there, even where the slope does not
	}
	r.axes.addGradient(grad, x, y, weight*(2*r.profile.slope(squared)), func(t float64) float64 { return t })
}

func (r *radial) draw(w []float64, v *variates) {
	s := r.profile.deviation(v)
	for i, scale := range r.axes.active {
		w[i] += s * v.normal() * scale
	}
}

func (r *radial) isotropic() (scaleMixture, bool) {
	return scaleMixture{r.axes, r.profile.deviation}, true
}

func (r *radial) tail() (tail, bool) {
	if p, ok := r.profile.(heavyTailed); ok {
		if t, ok := p.heavyTail(r.axes); ok {
			return t, true
		}
	}
	return radiusTail(r)
}

func (r *radial) moments() (Moments, error) {
	sum, most := r.axes.squares()
	m := r.profile.unitMoments()
	return Moments{scaled(m.SecondMoment, sum), scaled(m.SquaredGradientBound, most), m.VarianceBound}, nil
}

// A RadialSlope is the derivative of a radial kernel in its squared scaled distance, as Factor
// times another kernel, so that it is computed by tiles too.
type RadialSlope struct {
	Kernel *Kernel
	Factor float64
	Scales []float64 // multiply the columns of x-y, in that distance
}

// Slope reports false for a kernel that is not radial, or is too rough to have such a slope.
func (k *Kernel) Slope() (RadialSlope, bool) {
	r, ok := k.function.(*radial)
	if !ok {
		return RadialSlope{}, false
	}
	p, lengthScale, factor, ok := r.profile.slopeProfile()
	if !ok {
		return RadialSlope{}, false
	}
	slope, t := newRadial(p, r.axes.over(lengthScale))
	return RadialSlope{&Kernel{Dim: k.Dim, function: slope, traits: t}, factor, r.axes.scales(new([]float64))}, true
}
