package kernel

import (
	"math"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/special"
	"github.com/rff/rff/internal/spectral"
)

// Differentiable is ErrUnsupported for a kernel with a user's code in it.
func (k *Kernel) Differentiable() error {
	if !k.BuiltIn() {
		return errs.Unsupported("the derivative of %v is not known; only the library's own kernels have one", k)
	}
	return nil
}

// AddGradient adds weight times the gradient of k(x, y) in x to grad. At a kink it
// adds the mean of the slopes on both sides. A user's part of an rff.Kernel is
// differenced, which is good enough to steer a search but not to hand out.
func (k *Kernel) AddGradient(grad, x, y []float64, weight float64) {
	if k.network != nil {
		k.network.AddGradient(grad, x, y, weight)
		return
	}
	k.root.addGradient(grad, x, y, weight)
}

// A part is a law together with its spectral.Structure.
type part struct {
	spectral.Structure
	law   spectral.Law
	parts []*part
}

func newPart(law spectral.Law) *part {
	p := &part{Structure: spectral.StructureOf(law), law: law}
	for _, inner := range p.Parts {
		p.parts = append(p.parts, newPart(inner))
	}
	return p
}

func (p *part) addGradient(grad, x, y []float64, weight float64) {
	switch p.Kind {
	case spectral.Sum:
		for m, inner := range p.parts {
			inner.addGradient(grad, x, y, weight*p.Weights[m])
		}
	case spectral.Product:
		addProductGradient(p.parts, grad, x, y, weight)
	case spectral.User:
		p.addDifferences(grad, x, y, weight)
	default:
		p.addBasicGradient(grad, x, y, weight)
	}
}

// addProductGradient returns the product of the factors, which lets each be
// weighted by all the others in one pass, and without dividing by a value that may be 0.
func addProductGradient(factors []*part, grad, x, y []float64, weight float64) float64 {
	if len(factors) == 0 {
		return 1
	}
	first := factors[0].law.Eval(x, y)
	rest := addProductGradient(factors[1:], grad, x, y, weight*first)
	factors[0].addGradient(grad, x, y, weight*rest)
	return first * rest
}

// addDifferences takes central differences, with steps in proportion to x-y.
func (p *part) addDifferences(grad, x, y []float64, weight float64) {
	const share = 0x1p-16
	moved := append([]float64(nil), x...)
	for i, v := range x {
		if up, down := v+share*(v-y[i]), v-share*(v-y[i]); up != down {
			moved[i] = up
			rise := p.law.Eval(moved, y)
			moved[i] = down
			rise -= p.law.Eval(moved, y)
			grad[i], moved[i] = grad[i]+weight*rise/(up-down), v
		}
	}
}

// addBasicGradient goes by the chain rule through t_i = Scales[i] (x_i - y_i).
func (p *part) addBasicGradient(grad, x, y []float64, weight float64) {
	var sum, squares float64
	for i, scale := range p.Scales {
		if scale != 0 {
			t := scale * (x[i] - y[i])
			sum, squares = sum+t, squares+t*t
		}
	}
	switch p.Kind {
	case spectral.Cosine:
		weight *= -2 * math.Pi * sinTurns(sum)
	case spectral.Gaussian, spectral.Matern, spectral.RationalQuadratic:
		weight *= 2 * p.radialSlope(squares)
	default:
		weight *= p.law.Eval(x, y)
	}
	for i, scale := range p.Scales {
		if scale != 0 && weight != 0 {
			grad[i] += weight * p.columnFactor(scale*(x[i]-y[i])) * scale
		}
	}
}

// columnFactor is the part of the derivative in t_i that differs between columns.
func (p *part) columnFactor(t float64) float64 {
	switch {
	case p.Kind == spectral.Cosine:
		return 1
	case t == 0:
		return 0
	case p.Kind == spectral.Laplacian:
		return -math.Copysign(1, t)
	case p.Kind == spectral.Cauchy:
		return -2 * t / (1 + t*t)
	case p.Kind == spectral.Periodic:
		return -2 * math.Pi * sinTurns(t) * p.Shape * p.Shape
	}
	return t
}

func sinTurns(t float64) float64 { return math.Sin(2 * math.Pi * (t - math.RoundToEven(t))) }

// radialSlope is the derivative in the squared distance.
func (p *part) radialSlope(squared float64) float64 {
	switch {
	case squared == 0 || math.IsInf(squared, 1):
		return 0 // the gradient vanishes there, even where this slope does not
	case p.Kind == spectral.Gaussian:
		return -math.Exp(-squared/2) / 2
	case p.Kind == spectral.RationalQuadratic:
		return -math.Exp(-(p.Shape+1)*math.Log1p(squared/2/p.Shape)) / 2
	}
	return maternSlope(p.Shape, squared)
}

// maternSlope follows from (z^ν K_ν)' = -z^ν K_(ν-1), and K_(ν-1) = K_(1-ν): it is a
// multiple of the Matern function of order |ν-1| at the same z.
func maternSlope(nu, squared float64) float64 {
	if nu == 1 { // order 0 is only a limit
		nu += 0x1p-40
	}
	order := math.Abs(nu - 1)
	lower := special.Matern(order, math.Sqrt(squared*(nu/order)))
	if nu > 1 {
		return -nu / order / 2 * lower
	}
	return -nu * math.Gamma(order) / math.Gamma(nu) / 2 * math.Pow(nu*squared/2, -order) * lower
}

// Slope returns the derivative of a radial kernel in the squared scaled distance, as
// factor times another basic kernel, so that the vector routines can compute it. It
// reports false for the other kinds, and for a Matern too rough to have such a form.
func Slope(t spectral.Tree) (slope spectral.Tree, factor float64, ok bool) {
	switch {
	case t.Kind == spectral.Gaussian:
		return t, -0.5, true
	case t.Kind == spectral.RationalQuadratic:
		t.LengthScale *= math.Sqrt(t.Shape / (t.Shape + 1))
		t.Shape++
		return t, -0.5, true
	case t.Kind == spectral.Matern && t.Shape > 1:
		ratio := t.Shape / (t.Shape - 1)
		t.LengthScale /= math.Sqrt(ratio)
		t.Shape--
		return t, -ratio / 2, true
	}
	return t, 0, false
}
