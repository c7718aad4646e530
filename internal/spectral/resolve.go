package spectral

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/limit"
)

// LawOf validates k at a width, and returns its law.
func LawOf(k Kernel, dim int) (Law, error) {
	if err := errs.Count("dim", dim); err != nil {
		return nil, err
	}
	t, err := TreeOf(k)
	if err != nil {
		return nil, err
	}
	return t.Resolve(dim)
}

// Resolve validates t at a width, and returns its law, which shares no slice with t.
func (t Tree) Resolve(dim int) (Law, error) {
	if err := errs.Count("dim", dim); err != nil {
		return nil, err
	}
	if parts := t.numParts(); parts > 1 && int64(dim) > limit.KernelWork/parts {
		return nil, errs.TooLarge("the kernel has %d parts on %d columns; the limit on their product is 2^31", parts, dim)
	}
	return new(resolver).resolve(&t, axes{dim: dim, common: 1}, 0)
}

func (t *Tree) numParts() int64 {
	n := int64(1)
	for i := range t.Parts {
		n += t.Parts[i].numParts()
	}
	return n
}

type resolver struct {
	harmonics map[float64]*harmonics // by length scale, so that a part used many times has one table
}

// resolve returns the law of t under the scales of the ARDs that enclose it.
func (r *resolver) resolve(t *Tree, a axes, depth int) (Law, error) {
	switch t.Kind {
	case User:
		if err := errs.NotNil("Kernel", t.User); err != nil {
			return nil, err
		}
		return userLaw{t.User, t.UserMoments, a}, UserError(t.User.Validate(a.dim))
	case ARD:
		return r.ard(t, a, depth)
	case Sum:
		return r.sum(t, a, depth)
	case Product:
		parts, err := r.parts(t, a, depth)
		return productLaw(parts), err
	}
	if err := t.ValidateBasic(a.dim); err != nil {
		return nil, err
	}
	if t.Kind == Cosine {
		own := t.Clone()
		l := newCosine(&own, a)
		return l, validateFrequencies(l.axes.each, a.dim) // which an ARD may have scaled up
	}
	return r.scaledLeaf(t, a), nil
}

// scaledLeaf returns the law of a valid kernel that has a length scale.
func (r *resolver) scaledLeaf(t *Tree, a axes) Law {
	switch t.Kind {
	case Gaussian:
		return newRadial(gaussian{}, t, a)
	case Laplacian:
		return newLaplacian(t, a)
	case Cauchy:
		return newCauchy(t, a)
	case Matern:
		return newRadial(matern{t.Shape}, t, a)
	case RationalQuadratic:
		return newRadial(rationalQuadratic{t.Shape}, t, a)
	}
	if r.harmonics == nil {
		r.harmonics = map[float64]*harmonics{}
	}
	if r.harmonics[t.LengthScale] == nil {
		r.harmonics[t.LengthScale] = new(harmonics)
	}
	return newPeriodic(t, a, r.harmonics[t.LengthScale])
}

func (r *resolver) ard(t *Tree, outer axes, depth int) (Law, error) {
	if len(t.Values) != outer.dim {
		return nil, errs.Mismatch("ARD has %d LengthScales for %d columns", len(t.Values), outer.dim)
	}
	a := axes{dim: outer.dim, common: 1, each: make([]float64, outer.dim)}
	for i, scale := range t.Values {
		if a.each[i] = outer.at(i) / scale; !(scale > 0) || math.IsInf(a.each[i], 0) {
			return nil, errs.Parameter("ARD.LengthScales[%d] is %g, but must be positive; +Inf ignores a column", i, scale)
		}
	}
	return r.resolve(&t.Parts[0], a, depth+1)
}

func (r *resolver) sum(t *Tree, a axes, depth int) (Law, error) {
	parts, err := r.parts(t, a, depth)
	if err != nil {
		return nil, err
	}
	if t.Values != nil && len(t.Values) != len(parts) {
		return nil, errs.Mismatch("Sum has %d Weights for %d Kernels", len(t.Values), len(parts))
	}
	var l sumLaw
	for m, part := range parts {
		weight := 1.0
		if t.Values != nil {
			weight = t.Values[m]
		}
		if err := errs.NonNegative("a weight", weight); err != nil {
			return nil, fmt.Errorf("%w (Sum.Weights[%d])", err, m)
		}
		if weight > 0 {
			l.parts, l.weights = append(l.parts, part), append(l.weights, weight)
		}
	}
	if l.parts == nil {
		return nil, errs.Parameter("Sum.Weights are all 0")
	}
	for _, norm := range []func([]float64) float64{floats.Max, floats.Sum} { // the first keeps the second finite
		by := norm(l.weights)
		for m := range l.weights {
			l.weights[m] /= by
		}
	}
	l.width, l.builtIn = foldUniforms(l.parts, func(a, b int) int { return max(a, b) })
	l.width++ // for the choice of a part
	return l, nil
}

func (r *resolver) parts(t *Tree, a axes, depth int) ([]Law, error) {
	if len(t.Parts) == 0 {
		return nil, errs.Parameter("%s.Kernels is empty", t.Kind)
	}
	parts := make([]Law, len(t.Parts))
	for m := range t.Parts {
		var err error
		if parts[m], err = r.resolve(&t.Parts[m], a, depth+1); err != nil {
			return nil, t.inPart(err, m, depth)
		}
	}
	return parts, nil
}
