package kernel

import (
	"math"
	"slices"

	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/matrix"
)

// Product is the kind of rff.Product.
var Product = &Kind{name: "Product", number: 10, fields: productFields{}, check: checkHasParts, compile: compileProduct}

func compileProduct(c *compiler, k *Kernel, a axes) (node, traits, error) {
	if err := c.addParts(k, a); err != nil {
		return nil, traits{}, err
	}
	t := combinedTraits(k.Parts)
	for _, part := range k.Parts {
		t.uniforms += part.uniforms
	}
	return product(k.Parts), t, nil
}

type productFields struct{}

func (productFields) describe(_ Tree, parts string) string { return parts }
func (productFields) save(w *envelope.Writer, t Tree)      { w.Int(int64(len(t.Parts))) }

func (productFields) load(r *envelope.Reader, _ *Tree, _ int) int {
	return r.Int("the number of a Product's parts", 1, limit.KernelParts)
}

// A product is a convolution: each frequency is the sum of one from every factor.
type product []*Kernel

func (p product) eval(x, y []float64) float64 {
	value := 1.0
	for _, factor := range p {
		value *= factor.Eval(x, y)
	}
	return value
}

func (p product) fill(dst, x matrix.View, t *tile) {
	p[0].function.fill(dst, x, t)
	values := t.push(dst)
	defer t.pop()
	for _, factor := range p[1:] {
		factor.function.fill(values, x, t)
		for i := range dst.Rows {
			out := dst.Row(i)
			for j, v := range values.Row(i) {
				out[j] *= v
			}
		}
	}
}

func (p product) addGradient(grad, x, y []float64, weight float64) {
	p.differentiate(grad, x, y, weight)
}

// differentiate also returns the product of the factors, which lets each be weighted by
// all the others in one pass, and without dividing by a value that may be 0.
func (p product) differentiate(grad, x, y []float64, weight float64) float64 {
	if len(p) == 0 {
		return 1
	}
	first := p[0].Eval(x, y)
	rest := p[1:].differentiate(grad, x, y, weight*first)
	p[0].AddGradient(grad, x, y, weight*rest)
	return first * rest
}

func (p product) draw(w []float64, v *variates) {
	for _, factor := range p {
		factor.spectrum.draw(w, v)
	}
}

func (p product) isotropic() (scaleMixture, bool) {
	a, scales, ok := commonAxes(p)
	return scaleMixture{a, func(v *variates) (s float64) {
		for _, scale := range scales {
			s = math.Hypot(s, scale(v)) // the variances of independent normals add
		}
		return s
	}}, ok
}

// tail has none, as SampleWithTail takes those of the factors in turn.
func (product) tail() (tail, bool) { return tail{}, false }

// moments treats Cosine factors apart. The gradient of g cos θ is cos θ ∇g - g sin θ ∇θ,
// so by Cauchy-Schwarz the squares of the two bounds add, and not the bounds themselves.
func (p product) moments() (Moments, error) {
	var others []*Kernel
	var ofCosines float64
	for _, factor := range p {
		if c, ok := factor.spectrum.(*cosine); ok {
			ofCosines += c.squaredLength()
		} else {
			others = append(others, factor)
		}
	}
	m, err := combinedMoments(others, slices.Repeat([]float64{1}, len(others)))
	if err != nil {
		return Moments{}, err
	}
	return Moments{m.SecondMoment + ofCosines, m.SquaredGradientBound + ofCosines, 1}, nil
}
