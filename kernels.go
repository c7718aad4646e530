package rff

import (
	"cmp"
	"math"
	"math/rand/v2"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/kernel"
)

// A Kernel is shift-invariant and positive definite, with k(x, x) = 1.
//
// A kernel of your own works with [IID] sampling, alone or inside [ARD], [Sum] and
// [Product]. Check with [Audit] that its Sample agrees with its Eval.
//
// A composite may nest 200 deep ([ErrParameter]), and have 2^20 parts ([ErrTooLarge]).
// Eval and Sample of the built-in kernels panic if the lengths of x and y
// differ, or if Validate would return an error.
type Kernel interface {
	Evaluator
	// Sample overwrites w with one frequency, in radians, drawn so that
	// E cos(w·(x-y)) = k(x, y).
	Sample(w []float64, rnd *rand.Rand)
	// Validate reports whether the kernel can be used on dim columns.
	Validate(dim int) error
}

// An Evaluator computes a kernel exactly. It need not be shift-invariant.
type Evaluator interface {
	Eval(x, y []float64) float64
}

// A Momenter is a kernel that the uniform bounds can use. Every built-in kernel is
// one; a composite returns [ErrUnsupported] if a part is not.
type Momenter interface {
	Moments(dim int) (Moments, error)
}

// Moments are what the bounds need to know of a kernel. Upper bounds are safe.
type Moments struct {
	// SecondMoment is E|w|², or +Inf for heavy tails. 0 is ErrParameter.
	SecondMoment float64
	// SquaredGradientBound bounds |∇k|². 0 means unknown, and is taken as SecondMoment.
	SquaredGradientBound float64
	// VarianceBound bounds the variance of cos(w·δ), which is
	// (1 + k(2δ))/2 - k(δ)², over all δ. 0 means unknown, and is taken as 1.
	VarianceBound float64
}

// Gaussian is the kernel exp(-r²/2), with r = |x-y|/LengthScale, also called RBF
// or squared exponential. Its frequencies are normal, with deviation 1/LengthScale.
//
// No kernel has a default length scale: one that is not positive and finite is
// [ErrParameter]. [MedianLengthScale] suggests one.
type Gaussian struct{ LengthScale float64 }

// GaussianFromGamma returns scikit-learn's kernel exp(-gamma |x-y|²). If gamma is
// not positive and finite, Validate rejects the result.
func GaussianFromGamma(gamma float64) Gaussian {
	return Gaussian{LengthScale: 1 / math.Sqrt(2*gamma)}
}

// Eval returns k(x, y).
func (k Gaussian) Eval(x, y []float64) float64 { return kernel.EvalGaussian(k.tree(), x, y) }

// Sample overwrites w with one frequency.
func (k Gaussian) Sample(w []float64, rnd *rand.Rand) { sample(k, w, rnd) }

// Validate checks the length scale.
func (k Gaussian) Validate(dim int) error { return k.tree().Check(dim) }

// Moments implements [Momenter].
func (k Gaussian) Moments(dim int) (Moments, error) { return momentsOf(k, dim) }

func (k Gaussian) tree() kernel.Tree {
	return kernel.Tree{Kind: kernel.Gaussian, LengthScale: k.LengthScale}
}

func (Gaussian) fromTree(t kernel.Tree, _ []Kernel) Kernel { return Gaussian{t.LengthScale} }

// Laplacian is the kernel exp(-Σ|t_i|), with t = (x-y)/LengthScale. Its
// frequencies have independent Cauchy elements, and so no second moment: of the
// bounds, only [FiniteSetBound] covers it. For exp(-|t|) in the Euclidean norm, use
// [Matern] with Nu = 0.5.
//
// A LengthScale that is not positive and finite is [ErrParameter].
type Laplacian struct{ LengthScale float64 }

// Eval returns k(x, y).
func (k Laplacian) Eval(x, y []float64) float64 { return kernel.EvalLaplacian(k.tree(), x, y) }

// Sample overwrites w with one frequency.
func (k Laplacian) Sample(w []float64, rnd *rand.Rand) { sample(k, w, rnd) }

// Validate checks the length scale.
func (k Laplacian) Validate(dim int) error { return k.tree().Check(dim) }

// Moments implements [Momenter].
func (k Laplacian) Moments(dim int) (Moments, error) { return momentsOf(k, dim) }

func (k Laplacian) tree() kernel.Tree {
	return kernel.Tree{Kind: kernel.Laplacian, LengthScale: k.LengthScale}
}

func (Laplacian) fromTree(t kernel.Tree, _ []Kernel) Kernel { return Laplacian{t.LengthScale} }

// Cauchy is the kernel Π 1/(1 + t_i²), with t = (x-y)/LengthScale. Its frequencies
// have independent Laplace elements.
//
// A LengthScale that is not positive and finite is [ErrParameter].
type Cauchy struct{ LengthScale float64 }

// Eval returns k(x, y).
func (k Cauchy) Eval(x, y []float64) float64 { return kernel.EvalCauchy(k.tree(), x, y) }

// Sample overwrites w with one frequency.
func (k Cauchy) Sample(w []float64, rnd *rand.Rand) { sample(k, w, rnd) }

// Validate checks the length scale.
func (k Cauchy) Validate(dim int) error { return k.tree().Check(dim) }

// Moments implements [Momenter].
func (k Cauchy) Moments(dim int) (Moments, error) { return momentsOf(k, dim) }

func (k Cauchy) tree() kernel.Tree {
	return kernel.Tree{Kind: kernel.Cauchy, LengthScale: k.LengthScale}
}

func (Cauchy) fromTree(t kernel.Tree, _ []Kernel) Kernel { return Cauchy{t.LengthScale} }

// Matern is the kernel 2^(1-ν) z^ν K_ν(z)/Γ(ν), with z = sqrt(2ν) |x-y|/LengthScale,
// for any smoothness ν = Nu. At 0.5 it is exp(-z), at 1.5 (1+z) exp(-z), and it
// tends to the [Gaussian]. Its frequencies are multivariate Student's t with 2ν
// degrees of freedom, which has a second moment only for ν > 1.
//
// The t distribution's scale is capped at 2^26/LengthScale, so that float64 still resolves
// the phases at a very small ν. That shows only within 1e-7 length scales.
//
// A Nu or LengthScale that is not positive and finite is [ErrParameter].
type Matern struct{ Nu, LengthScale float64 }

// Eval returns k(x, y), to about 13 digits.
func (k Matern) Eval(x, y []float64) float64 { return kernel.EvalMatern(k.tree(), x, y) }

// Sample overwrites w with one frequency.
func (k Matern) Sample(w []float64, rnd *rand.Rand) { sample(k, w, rnd) }

// Validate checks Nu and the length scale.
func (k Matern) Validate(dim int) error { return k.tree().Check(dim) }

// Moments implements [Momenter].
func (k Matern) Moments(dim int) (Moments, error) { return momentsOf(k, dim) }

func (k Matern) tree() kernel.Tree {
	return kernel.Tree{Kind: kernel.Matern, Shape: k.Nu, LengthScale: k.LengthScale}
}

func (Matern) fromTree(t kernel.Tree, _ []Kernel) Kernel { return Matern{t.Shape, t.LengthScale} }

// RationalQuadratic is the kernel (1 + r²/(2α))^-α, with r = |x-y|/LengthScale and
// α = Alpha: a mixture of Gaussians of all length scales, which narrows as α grows.
//
// An Alpha or LengthScale that is not positive and finite is [ErrParameter].
type RationalQuadratic struct{ Alpha, LengthScale float64 }

// Eval returns k(x, y).
func (k RationalQuadratic) Eval(x, y []float64) float64 {
	return kernel.EvalRationalQuadratic(k.tree(), x, y)
}

// Sample overwrites w with one frequency.
func (k RationalQuadratic) Sample(w []float64, rnd *rand.Rand) { sample(k, w, rnd) }

// Validate checks Alpha and the length scale.
func (k RationalQuadratic) Validate(dim int) error { return k.tree().Check(dim) }

// Moments implements [Momenter].
func (k RationalQuadratic) Moments(dim int) (Moments, error) { return momentsOf(k, dim) }

func (k RationalQuadratic) tree() kernel.Tree {
	return kernel.Tree{Kind: kernel.RationalQuadratic, Shape: k.Alpha, LengthScale: k.LengthScale}
}

func (RationalQuadratic) fromTree(t kernel.Tree, _ []Kernel) Kernel {
	return RationalQuadratic{t.Shape, t.LengthScale}
}

// Periodic is the kernel Π exp(-2 sin²(π(x_i-y_i)/Period)/LengthScale²), a product
// over the columns. Its frequencies are whole multiples of 2π/Period. LengthScale
// has no unit: it sets how smooth a function is within one period. For a period in
// some columns only, or a different one in each, use [ARD] and [Product].
//
// A Period or LengthScale that is not positive and finite is [ErrParameter].
type Periodic struct{ Period, LengthScale float64 }

// Eval returns k(x, y).
func (k Periodic) Eval(x, y []float64) float64 { return kernel.EvalPeriodic(k.tree(), x, y) }

// Sample overwrites w with one frequency.
func (k Periodic) Sample(w []float64, rnd *rand.Rand) { sample(k, w, rnd) }

// Validate checks the period and the length scale.
func (k Periodic) Validate(dim int) error { return k.tree().Check(dim) }

// Moments implements [Momenter].
func (k Periodic) Moments(dim int) (Moments, error) { return momentsOf(k, dim) }

func (k Periodic) tree() kernel.Tree {
	return kernel.Tree{Kind: kernel.Periodic, Shape: k.Period, LengthScale: k.LengthScale}
}

func (Periodic) fromTree(t kernel.Tree, _ []Kernel) Kernel { return Periodic{t.Shape, t.LengthScale} }

// Cosine is the kernel cos(2π Σ Frequencies[i] (x_i-y_i)): one pure wave, with a
// frequency in cycles per unit for each column. Its draws are ±2π Frequencies.
//
// It is a building block. In a [Product] it shifts the other factor's spectrum to its
// own frequency, and a [Sum] of such Products with [ARD] Gaussians is the spectral
// mixture kernel of Wilson and Adams (2013).
//
// A frequency that is not finite, or a number of them other than the width of the
// input, is [ErrParameter].
type Cosine struct{ Frequencies []float64 }

// Eval returns k(x, y).
func (k Cosine) Eval(x, y []float64) float64 { return kernel.EvalCosine(k.tree(), x, y) }

// Sample overwrites w with one frequency.
func (k Cosine) Sample(w []float64, rnd *rand.Rand) { sample(k, w, rnd) }

// Validate checks the frequencies.
func (k Cosine) Validate(dim int) error { return k.tree().Check(dim) }

// Moments implements [Momenter].
func (k Cosine) Moments(dim int) (Moments, error) { return momentsOf(k, dim) }

func (k Cosine) tree() kernel.Tree {
	return kernel.Tree{Kind: kernel.Cosine, Values: k.Frequencies}
}

func (Cosine) fromTree(t kernel.Tree, _ []Kernel) Kernel { return Cosine{t.Values} }

// compile is for the methods of the built-in kernels, and for a Config.
func compile(k Kernel, dim int) (*kernel.Kernel, error) {
	t, err := kernel.TreeOf(k)
	if err != nil {
		return nil, err
	}
	return t.Compile(dim)
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

// eval serves as the Eval of any built-in kernel, but allocates.
func eval(k Kernel, x, y []float64) float64 {
	kernel.MustMatch(x, y)
	compiled, err := compile(k, len(x))
	must(err)
	return compiled.Eval(x, y)
}

func sample(k Kernel, w []float64, rnd *rand.Rand) {
	compiled, err := compile(k, len(w))
	must(cmp.Or(err, errs.NotNil("rnd", rnd)))
	compiled.Sample(w, rnd)
}

func validate(k Kernel, dim int) error {
	_, err := compile(k, dim)
	return err
}

func momentsOf(k Kernel, dim int) (Moments, error) {
	compiled, err := compile(k, dim)
	if err != nil {
		return Moments{}, err
	}
	m, err := compiled.Moments()
	return Moments(m), err
}
