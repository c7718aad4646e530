package spectral

import (
	"math"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"
)

// separable is what the kernels that are products over columns share: each
// element of a frequency is drawn on its own, by inverting one uniform.
type separable struct{ axes axes }

func (l separable) addBy(quantile func(u float64) float64, w []float64, v *variates) {
	for i, scale := range l.axes.active {
		w[i] += quantile(v.uniform()) * scale
	}
}

func (l separable) uniforms() (int, bool) {
	n, _, _ := l.axes.summary()
	return n, true
}

func (separable) isotropic() (scaleMixture, bool) { return scaleMixture{}, false }

// laplacianLaw draws Cauchy elements.
type laplacianLaw struct{ separable }

func newLaplacian(t *Tree, a axes) laplacianLaw {
	return laplacianLaw{separable{a.over(t.LengthScale)}}
}

func (l laplacianLaw) Eval(x, y []float64) float64 {
	var sum float64
	for i, v := range x {
		sum += math.Abs(l.axes.offset(i, v, y[i]))
	}
	return math.Exp(-sum)
}

func (l laplacianLaw) add(w []float64, v *variates) {
	l.addBy(func(u float64) float64 { return math.Tan(math.Pi * (u - 0.5)) }, w, v)
}

func (l laplacianLaw) moments() (Moments, error) {
	_, sum, _ := l.axes.summary()
	return Moments{scaled(math.Inf(1), sum), sum, varianceLightTail}, nil
}

// cauchyLaw draws Laplace elements.
type cauchyLaw struct{ separable }

func newCauchy(t *Tree, a axes) cauchyLaw { return cauchyLaw{separable{a.over(t.LengthScale)}} }

func (l cauchyLaw) Eval(x, y []float64) float64 {
	product := 1.0
	for i, v := range x {
		t := l.axes.offset(i, v, y[i])
		product *= 1 + t*t
	}
	return 1 / product
}

func (l cauchyLaw) add(w []float64, v *variates) {
	l.addBy(func(u float64) float64 { return math.Copysign(math.Log(2*min(u, 1-u)), u-0.5) }, w, v)
}

// moments has a gradient bound that grows with the columns, from 27/64 to 2/e.
func (l cauchyLaw) moments() (Moments, error) {
	n, sum, most := l.axes.summary()
	return Moments{2 * sum, 2 * maxSquaredSlope(2*float64(n)) * most, varianceMonotone}, nil
}

// periodicLaw draws whole multiples of the fundamental frequency. Its axes are in periods.
type periodicLaw struct {
	separable
	sharpness float64 // 1/LengthScale
	harmonics *harmonics
}

func newPeriodic(t *Tree, a axes, h *harmonics) periodicLaw {
	return periodicLaw{separable{a.over(t.Shape)}, 1 / t.LengthScale, h}
}

func (l periodicLaw) Eval(x, y []float64) float64 {
	var sum float64
	for i, v := range x {
		t := l.axes.offset(i, v, y[i])
		s := math.Sin(math.Pi*(t-math.RoundToEven(t))) * l.sharpness
		sum += s * s
	}
	return math.Exp(-2 * sum)
}

func (l periodicLaw) moments() (Moments, error) {
	_, sum, most := l.axes.summary()
	kappa := l.sharpness * l.sharpness
	second := 4 * math.Pi * math.Pi * kappa
	root := math.Hypot(1, 2*kappa)
	c := 2 * kappa / (1 + root) // the cosine where the kernel is steepest
	gradient := min(c*math.Exp(-c*(1+1/(root+2*kappa)))*sum, most/math.E)
	return Moments{scaled(second, sum), scaled(second, gradient), 1}, nil
}

func (l periodicLaw) add(w []float64, v *variates) {
	l.addBy(func(u float64) float64 { return 2 * math.Pi * l.harmonics.quantile(u, l.sharpness) }, w, v)
}

// harmonics is the Skellam law, of n with probability exp(-κ) I_|n|(κ) for
// κ = sharpness², as a table that the first draw makes.
type harmonics struct {
	tails []float64 // tails[n] is the probability of a harmonic over n
}

func (h *harmonics) quantile(u, sharpness float64) float64 {
	if sharpness > 1e4 { // a rounded normal then gives the kernel to 1e-8
		return math.Round(mathext.NormalQuantile(u) * sharpness)
	}
	if h.tails == nil {
		h.tails = harmonicTails(sharpness)
	}
	tail := min(u, 1-u)
	n := sort.Search(len(h.tails), func(n int) bool { return h.tails[n] < tail })
	return math.Copysign(float64(n), u-0.5)
}

// harmonicTails gets the ratios of the Bessel functions by Miller's backward recurrence.
func harmonicTails(sharpness float64) []float64 {
	ratios := make([]float64, int(math.Ceil(10*sharpness))+32)
	for n := len(ratios) - 2; n > 0; n-- {
		ratios[n] = 1 / (2*float64(n)/(sharpness*sharpness) + ratios[n+1])
	}
	ratios[0] = 1
	masses, tails := floats.CumProd(ratios, ratios), make([]float64, len(ratios))
	for n := len(tails) - 2; n >= 0; n-- {
		tails[n] = tails[n+1] + masses[n+1]
	}
	floats.Scale(1/(1+2*tails[0]), tails)
	return tails
}
