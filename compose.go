package rff

import (
	"math/rand/v2"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/spectral"
)

// ARD gives each column a length scale of its own: it is Kernel on the columns
// x_i/LengthScales[i]. +Inf ignores a column. With the columns' deviations as
// scales it replaces a standard scaler, and the map takes raw data. Kernel's own
// length scale multiplies them all.
//
// A scale that is not positive, or a number of them other than the width of the
// input, is [ErrParameter].
type ARD struct {
	Kernel       Kernel
	LengthScales []float64
}

// Eval returns k(x, y). [Gram] is quicker for many pairs.
func (k ARD) Eval(x, y []float64) float64 { return eval(k, x, y) }

// Sample overwrites w with one frequency.
func (k ARD) Sample(w []float64, rnd *rand.Rand) { sample(k, w, rnd) }

// Validate checks the scales and the inner kernel.
func (k ARD) Validate(dim int) error { return validate(k, dim) }

// Moments implements [Momenter].
func (k ARD) Moments(dim int) (Moments, error) { return momentsOf(k, dim) }

// Sum is the kernel Σ a_m k_m, where a is Weights divided by their total; nil
// Weights are equal. Each frequency comes from one part, chosen with probability a_m.
//
// So a light part gets few frequencies, or none: with weights 2000 and 7 and D = 256,
// the second part is missing from two maps in five, and a model cannot fit what it
// stands for. To give each part frequencies of its own, make a map for each and join
// them with pipeline.Concat.
//
// No kernels, a weight that is negative or not finite, a total of 0, and a wrong
// number of weights are [ErrParameter].
type Sum struct {
	Kernels []Kernel
	Weights []float64
}

// Eval returns k(x, y). [Gram] is quicker for many pairs.
func (k Sum) Eval(x, y []float64) float64 { return eval(k, x, y) }

// Sample overwrites w with one frequency.
func (k Sum) Sample(w []float64, rnd *rand.Rand) { sample(k, w, rnd) }

// Validate checks the weights and the parts.
func (k Sum) Validate(dim int) error { return validate(k, dim) }

// Moments implements [Momenter].
func (k Sum) Moments(dim int) (Moments, error) { return momentsOf(k, dim) }

// Product is the kernel Π k_m. Each frequency is the sum of one from every factor.
//
// No kernels is [ErrParameter].
type Product struct{ Kernels []Kernel }

// Eval returns k(x, y). [Gram] is quicker for many pairs.
func (k Product) Eval(x, y []float64) float64 { return eval(k, x, y) }

// Sample overwrites w with one frequency.
func (k Product) Sample(w []float64, rnd *rand.Rand) { sample(k, w, rnd) }

// Validate checks the factors.
func (k Product) Validate(dim int) error { return validate(k, dim) }

// Moments implements [Momenter].
func (k Product) Moments(dim int) (Moments, error) { return momentsOf(k, dim) }

func eval(k Kernel, x, y []float64) float64 {
	mustMatch(x, y)
	law, err := spectral.LawOf(k, len(x))
	must(err)
	return law.Eval(x, y)
}

func validate(k Kernel, dim int) error {
	_, err := spectral.LawOf(k, dim)
	return err
}

func init() { spectral.Register(spectral.Conversion{Split: split, Join: join}) }

// split returns the root of a kernel's tree, and its parts. It goes by exact type,
// since a user's type that embeds a built-in one may override its methods.
func split(k spectral.Kernel) (root spectral.Tree, parts []spectral.Kernel) {
	if errs.NotNil("Kernel", k) != nil {
		return spectral.Tree{User: k}, nil
	}
	switch v := k.(type) {
	case Gaussian, Laplacian, Cauchy, Matern, RationalQuadratic, Periodic, Cosine,
		*Gaussian, *Laplacian, *Cauchy, *Matern, *RationalQuadratic, *Periodic, *Cosine:
		return *v.(interface{ tree() *spectral.Tree }).tree(), nil
	case *ARD:
		return split(*v)
	case *Sum:
		return split(*v)
	case *Product:
		return split(*v)
	case ARD:
		return spectral.Tree{Kind: spectral.ARD, Values: v.LengthScales}, []spectral.Kernel{v.Kernel}
	case Sum:
		return spectral.Tree{Kind: spectral.Sum, Values: v.Weights}, convertKernels[spectral.Kernel](v.Kernels)
	case Product:
		return spectral.Tree{Kind: spectral.Product}, convertKernels[spectral.Kernel](v.Kernels)
	case Momenter:
		return spectral.Tree{User: k, UserMoments: func(dim int) (spectral.Moments, error) {
			m, err := v.Moments(dim)
			return spectral.Moments(m), err
		}}, nil
	}
	return spectral.Tree{User: k}, nil
}

// join is the inverse of split, for a built-in kernel.
func join(t spectral.Tree, parts []spectral.Kernel) spectral.Kernel {
	switch t.Kind {
	case spectral.Gaussian:
		return Gaussian{t.LengthScale}
	case spectral.Laplacian:
		return Laplacian{t.LengthScale}
	case spectral.Cauchy:
		return Cauchy{t.LengthScale}
	case spectral.Matern:
		return Matern{t.Shape, t.LengthScale}
	case spectral.RationalQuadratic:
		return RationalQuadratic{t.Shape, t.LengthScale}
	case spectral.Periodic:
		return Periodic{t.Shape, t.LengthScale}
	case spectral.Cosine:
		return Cosine{t.Values}
	case spectral.ARD:
		return ARD{parts[0], t.Values}
	case spectral.Sum:
		return Sum{convertKernels[Kernel](parts), t.Values}
	}
	return Product{convertKernels[Kernel](parts)}
}

// convertKernels converts between Kernel and spectral.Kernel, which have the same methods.
func convertKernels[To, From Kernel](from []From) []To {
	to := make([]To, len(from))
	for i, k := range from {
		to[i], _ = any(k).(To) // nil stays nil
	}
	return to
}
