package rff

import (
	"math/rand/v2"

	"github.com/rff/rff/internal/kernel"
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

func (k ARD) tree() kernel.Tree { return kernel.Tree{Kind: kernel.ARD, Values: k.LengthScales} }
func (k ARD) parts() []Kernel   { return []Kernel{k.Kernel} }

func (ARD) fromTree(t kernel.Tree, parts []Kernel) Kernel { return ARD{parts[0], t.Values} }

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

func (k Sum) tree() kernel.Tree { return kernel.Tree{Kind: kernel.Sum, Values: k.Weights} }
func (k Sum) parts() []Kernel   { return k.Kernels }

func (Sum) fromTree(t kernel.Tree, parts []Kernel) Kernel { return Sum{parts, t.Values} }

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

func (Product) tree() kernel.Tree { return kernel.Tree{Kind: kernel.Product} }
func (k Product) parts() []Kernel { return k.Kernels }

func (Product) fromTree(_ kernel.Tree, parts []Kernel) Kernel { return Product{parts} }
