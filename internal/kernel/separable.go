package kernel

import (
	"math"

	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/simd"
)

// separable is what the kernels that are products over columns share: each
// element of a frequency is drawn on its own, by inverting one uniform.
type separable struct{ axes axes }

func (s *separable) drawBy(quantile func(u float64) float64, w []float64, v *variates) {
	for i, scale := range s.axes.active {
		w[i] += quantile(v.uniform()) * scale
	}
}

func (*separable) isotropic() (scaleMixture, bool) { return scaleMixture{}, false }

// Laplacian is the kind of rff.Laplacian.
var Laplacian = &Kind{
	name: "Laplacian", number: 2, fields: scalars{},
	check: func(t Tree, _ int) error { return checkLengthScale("Laplacian.LengthScale", t.LengthScale) },
	compile: func(_ *compiler, k *Kernel, a axes) (node, traits, error) {
		l := newLaplacian(k.Tree, a)
		return l, l.axes.traits(), nil
	},
}

// EvalLaplacian is rff.Laplacian's Eval.
func EvalLaplacian(t Tree, x, y []float64) float64 {
	t.mustEvaluate(x, y)
	return newLaplacian(t, unitAxes(len(x))).eval(x, y)
}

// laplacian draws Cauchy elements.
type laplacian struct{ separable }

func newLaplacian(t Tree, a axes) *laplacian { return &laplacian{separable{a.over(t.LengthScale)}} }

func (l *laplacian) eval(x, y []float64) float64 {
	var sum float64
	for i, v := range x {
		sum += math.Abs(l.axes.offset(i, v, y[i]))
	}
	return math.Exp(-sum)
}

func (l *laplacian) fill(dst, x matrix.View, t *tile) {
	t.distances(dst, x, simd.Manhattan, &l.axes)
	for i := range dst.Rows {
		simd.Exp(dst.Row(i), dst.Row(i), -1)
	}
}

func (l *laplacian) addGradient(grad, x, y []float64, weight float64) {
	l.axes.addGradient(grad, x, y, weight*l.eval(x, y), func(t float64) float64 { return -math.Copysign(1, t) })
}

func (l *laplacian) draw(w []float64, v *variates) {
	l.drawBy(func(u float64) float64 { return math.Tan(math.Pi * (u - 0.5)) }, w, v)
}

func (l *laplacian) tail() (tail, bool) { return columnTail(l, l.axes.numActive(), heavyReach) }

func (l *laplacian) moments() (Moments, error) {
	sum, _ := l.axes.squares()
	return Moments{scaled(math.Inf(1), sum), sum, varianceLightTail}, nil
}

// Cauchy is the kind of rff.Cauchy.
var Cauchy = &Kind{
	name: "Cauchy", number: 3, fields: scalars{},
	check: func(t Tree, _ int) error { return checkLengthScale("Cauchy.LengthScale", t.LengthScale) },
	compile: func(_ *compiler, k *Kernel, a axes) (node, traits, error) {
		c := newCauchy(k.Tree, a)
		return c, c.axes.traits(), nil
	},
}

// EvalCauchy is rff.Cauchy's Eval.
func EvalCauchy(t Tree, x, y []float64) float64 {
	t.mustEvaluate(x, y)
	return newCauchy(t, unitAxes(len(x))).eval(x, y)
}

// cauchy draws Laplace elements.
type cauchy struct{ separable }

func newCauchy(t Tree, a axes) *cauchy { return &cauchy{separable{a.over(t.LengthScale)}} }

func (c *cauchy) eval(x, y []float64) float64 {
	product := 1.0
	for i, v := range x {
		t := c.axes.offset(i, v, y[i])
		product *= 1 + t*t
	}
	return 1 / product
}

func (c *cauchy) fill(dst, x matrix.View, t *tile) {
	t.distances(dst, x, simd.CauchyProduct, &c.axes)
	for i := range dst.Rows {
		simd.Reciprocal(dst.Row(i), dst.Row(i))
	}
}

func (c *cauchy) addGradient(grad, x, y []float64, weight float64) {
	c.axes.addGradient(grad, x, y, weight*c.eval(x, y), func(t float64) float64 { return -2 * t / (1 + t*t) })
}

func (c *cauchy) draw(w []float64, v *variates) {
	c.drawBy(func(u float64) float64 { return math.Copysign(math.Log(2*min(u, 1-u)), u-0.5) }, w, v)
}

func (c *cauchy) tail() (tail, bool) { return columnTail(c, c.axes.numActive(), tailDepth) }

// moments has a gradient bound that grows with the columns, from 27/64 to 2/e.
func (c *cauchy) moments() (Moments, error) {
	sum, most := c.axes.squares()
	return Moments{2 * sum, 2 * maxSquaredSlope(2*float64(c.axes.numActive())) * most, varianceMonotone}, nil
}
