// Package spectral holds the spectral laws of the kernels, and the schemes that
// draw frequencies from them.
//
// A kernel is first described as a [Tree], which is plain data. Resolving a Tree
// at a width validates it and gives a [Law], which evaluates the kernel, gives its
// moments, and is what [Draw] samples.
package spectral

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/limit"
)

// Evaluator is rff.Evaluator.
type Evaluator interface {
	Eval(x, y []float64) float64
}

// Kernel is rff.Kernel.
type Kernel interface {
	Evaluator
	Sample(w []float64, rnd *rand.Rand)
	Validate(dim int) error
}

// A Kind says which kernel a Tree is. The numbers are part of the file format.
type Kind int

// The kinds. All but User are named after a type of package rff.
const (
	User Kind = iota
	Gaussian
	Laplacian
	Cauchy
	Matern
	RationalQuadratic
	Periodic
	Cosine
	ARD
	Sum
	Product
)

func (k Kind) String() string {
	return [...]string{"User", "Gaussian", "Laplacian", "Cauchy", "Matern", "RationalQuadratic", "Periodic", "Cosine", "ARD", "Sum", "Product"}[k]
}

// A Tree describes a kernel, which need not be valid. Fields that its Kind does
// not have are zero.
type Tree struct {
	Kind        Kind
	LengthScale float64   // of the kinds from Gaussian to Periodic
	Shape       float64   // Matern's Nu, RationalQuadratic's Alpha or Periodic's Period
	Values      []float64 // ARD's LengthScales, Sum's Weights (nil for equal) or Cosine's Frequencies
	Parts       []Tree    // of a Sum or a Product; an ARD has exactly one

	User        Kernel                         // a kernel that is not built in
	UserMoments func(dim int) (Moments, error) // nil if it has none
}

// A Conversion connects Trees with the public kernel types, which this package
// cannot import.
type Conversion struct {
	// Split returns the root of k's Tree, without Parts, and the kernels that are its parts.
	Split func(k Kernel) (root Tree, parts []Kernel)
	// Join is the inverse of Split.
	Join func(root Tree, parts []Kernel) Kernel
}

var conversion = Conversion{Split: func(k Kernel) (Tree, []Kernel) { return Tree{User: k}, nil }}

// Register sets the conversion. Package rff calls it once, as it is initialised.
func Register(c Conversion) { conversion = c }

// TreeOf describes k. The result shares its Values with k. It fails only for a
// kernel past the limits on nesting and size.
func TreeOf(k Kernel) (Tree, error) {
	if err := new(size).add(k, 0); err != nil {
		return Tree{}, err
	}
	return expand(k), nil
}

func expand(k Kernel) Tree {
	t, parts := conversion.Split(k)
	if len(parts) > 0 {
		t.Parts = make([]Tree, len(parts))
		for i, part := range parts {
			t.Parts[i] = expand(part)
		}
	}
	return t
}

// size counts a part as often as it is used: thirty Sums that each hold the one
// before twice are a small value, but a kernel of a billion parts.
type size struct{ parts, values int64 }

func (s *size) add(k Kernel, depth int) error {
	if depth > limit.KernelDepth {
		return errs.Parameter("kernels are nested more than %d deep; does one contain itself?", limit.KernelDepth)
	}
	t, parts := conversion.Split(k)
	s.parts, s.values = s.parts+1, s.values+int64(len(t.Values))
	if s.parts > limit.KernelParts {
		return errs.TooLarge("the kernel has more than %d parts, counting each as often as it is used", limit.KernelParts)
	}
	if most := limit.Most(limit.KernelValues, 8); s.values > most {
		return errs.TooLarge("the kernel's parts have more than %d length scales, weights and frequencies in all", most)
	}
	for i, part := range parts {
		if err := s.add(part, depth+1); err != nil {
			return t.inPart(err, i, depth)
		}
	}
	return nil
}

// inPart adds to an error the first few steps of the path to the part at fault.
func (t Tree) inPart(err error, i, depth int) error {
	if t.Kind == ARD || depth >= 4 {
		return err
	}
	return fmt.Errorf("%w (in %s.Kernels[%d])", err, t.Kind, i)
}

// Kernel returns the public kernel that t describes, sharing its Values.
func (t Tree) Kernel() Kernel {
	if t.Kind == User {
		return t.User
	}
	var parts []Kernel
	for _, part := range t.Parts {
		parts = append(parts, part.Kernel())
	}
	return conversion.Join(t, parts)
}

// Clone returns a copy that shares no slice with t.
func (t Tree) Clone() Tree {
	t.Values, t.Parts = slices.Clone(t.Values), slices.Clone(t.Parts)
	for i, part := range t.Parts {
		t.Parts[i] = part.Clone()
	}
	return t
}

// BuiltIn reports whether no part of t is a user's kernel.
func (t Tree) BuiltIn() bool {
	return t.Kind != User && !slices.ContainsFunc(t.Parts, func(part Tree) bool { return !part.BuiltIn() })
}
