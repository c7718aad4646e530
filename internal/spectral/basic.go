package spectral

import (
	"cmp"
	"math"

	"github.com/rff/rff/internal/errs"
)

// The basic kernels are the built-in ones without parts, from Gaussian to Cosine.
// They are checked and evaluated here without building a Law, so without allocating.

// ValidateBasic checks the parameters of a basic kernel, for use on dim columns.
func (t *Tree) ValidateBasic(dim int) error {
	switch t.Kind {
	case Gaussian:
		return validateScale("Gaussian.LengthScale", t.LengthScale, dim)
	case Laplacian:
		return validateScale("Laplacian.LengthScale", t.LengthScale, dim)
	case Cauchy:
		return validateScale("Cauchy.LengthScale", t.LengthScale, dim)
	case Matern:
		if math.IsInf(t.Shape, 1) {
			return errs.Parameter("Matern.Nu is +Inf; that limit is the Gaussian kernel")
		}
		return cmp.Or(errs.Positive("Matern.Nu", t.Shape), validateScale("Matern.LengthScale", t.LengthScale, dim))
	case RationalQuadratic:
		return cmp.Or(errs.Positive("RationalQuadratic.Alpha", t.Shape), validateScale("RationalQuadratic.LengthScale", t.LengthScale, dim))
	case Periodic:
		return cmp.Or(errs.Count("dim", dim), invertible("Periodic.Period", t.Shape), invertible("Periodic.LengthScale", t.LengthScale))
	}
	return cmp.Or(errs.Count("dim", dim), validateFrequencies(t.Values, dim))
}

func validateScale(name string, scale float64, dim int) error {
	if scale == 0 {
		return errs.Parameter("%s is 0, and has no default; MedianLengthScale suggests one from your data", name)
	}
	return cmp.Or(errs.Count("dim", dim), invertible(name, scale))
}

func invertible(name string, v float64) error {
	if v > 0 && math.IsInf(1/v, 0) {
		return errs.Parameter("%s is %g, too small to divide by", name, v)
	}
	return errs.Positive(name, v)
}

func validateFrequencies(frequencies []float64, dim int) error {
	if len(frequencies) != dim {
		return errs.Mismatch("Cosine has %d Frequencies for %d columns", len(frequencies), dim)
	}
	for i, f := range frequencies {
		if !errs.Finite(2 * math.Pi * f) {
			return errs.Parameter("Cosine.Frequencies[%d] is %g, but must be finite, also in radians", i, f)
		}
	}
	return nil
}

// EvalBasic returns k(x, y) for a valid basic kernel.
func (t *Tree) EvalBasic(x, y []float64) float64 {
	a := axes{dim: len(x), common: 1}
	switch t.Kind {
	case Gaussian:
		return newRadial(gaussian{}, t, a).Eval(x, y)
	case Laplacian:
		return newLaplacian(t, a).Eval(x, y)
	case Cauchy:
		return newCauchy(t, a).Eval(x, y)
	case Matern:
		return newRadial(matern{t.Shape}, t, a).Eval(x, y)
	case RationalQuadratic:
		return newRadial(rationalQuadratic{t.Shape}, t, a).Eval(x, y)
	case Periodic:
		return newPeriodic(t, a, nil).Eval(x, y)
	}
	return newCosine(t, a).Eval(x, y)
}
