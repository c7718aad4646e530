// Package kernel is all that the library knows of kernels: their values, matrices and
// gradients, the distributions of their frequencies, and their saved form.
//
// A public kernel is first described as a [Tree], which is plain data. Compiling that at a
// width validates it and gives a [Kernel], from which everything is computed. What is
// particular to one [Kind] is in the file of its family. Kernels that are not
// shift-invariant belong to other packages, which [Register] them.
package kernel

import (
	"fmt"
	"math/rand/v2"
	"reflect"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/matrix"
)

// Evaluator is rff.Evaluator.
type Evaluator interface {
	Eval(x, y []float64) float64
}

// ShiftInvariant is rff.Kernel.
type ShiftInvariant interface {
	Evaluator
	Sample(w []float64, rnd *rand.Rand)
	Validate(dim int) error
}

// A Kernel is a valid kernel at one width, or a part of one under the ARDs around it.
// It is immutable, and safe for concurrent use if it is [Kernel.BuiltIn].
type Kernel struct {
	Dim   int
	Tree  Tree      // what was compiled; zero unless the kernel is shift-invariant
	Parts []*Kernel // one for each part of Tree
	Index int       // how many parts of the whole kernel come before this one, depth first

	function function
	spectrum spectrum // nil unless the kernel is shift-invariant
	traits
}

// A function is how a kernel is computed.
type function interface {
	eval(x, y []float64) float64
	// fill sets a tile of the kernel matrix. Unless the kernel and the rows are moderate it
	// may leave values that are not finite, which eval then replaces.
	fill(dst, x matrix.View, t *tile)
	// addGradient adds weight times the gradient of k(x, y) in x to grad.
	addGradient(grad, x, y []float64, weight float64)
}

// A node is what a Kind compiles to.
type node interface {
	function
	spectrum
}

// traits are what is worked out about a kernel once, as it is compiled.
type traits struct {
	cost     float64 // of one pair, in multiply-adds
	uniforms int     // the most variates that one frequency takes
	extreme  bool    // fill may overflow even on moderate rows
	external bool    // it runs a user's code
}

// scalarCost is roughly that of a function that has no SIMD routine, in multiply-adds.
const scalarCost = 200

// Eval returns k(x, y), for rows of the kernel's width.
func (k *Kernel) Eval(x, y []float64) float64 { return k.function.eval(x, y) }

// AddGradient adds weight times the gradient of k(x, y) in x to grad. At a kink it
// adds the mean of the slopes on both sides. A user's part of an rff.Kernel is
// differenced, which is good enough to steer a search but not to hand out.
func (k *Kernel) AddGradient(grad, x, y []float64, weight float64) {
	k.function.addGradient(grad, x, y, weight)
}

// BuiltIn reports whether the kernel runs none of a user's code.
func (k *Kernel) BuiltIn() bool { return !k.external }

// Unit reports whether the kernel is one of package rff's throughout, so that
// it is 1 on the diagonal and no larger elsewhere.
func (k *Kernel) Unit() bool { return k.spectrum != nil && k.BuiltIn() }

// Differentiable is ErrUnsupported for a kernel with a user's code in it.
func (k *Kernel) Differentiable() error {
	if !k.BuiltIn() {
		return errs.Unsupported("the derivative of %v is not known; only the library's own kernels have one", k)
	}
	return nil
}

func (k *Kernel) String() string {
	if k.spectrum != nil {
		return k.Tree.String()
	}
	return fmt.Sprint(k.function)
}

// Equal reports whether two kernels are known to be the same.
func (k *Kernel) Equal(o *Kernel) bool {
	if k == o {
		return true
	}
	if k.spectrum != nil && o.spectrum != nil {
		return reflect.DeepEqual(k.Tree.Kernel(), o.Tree.Kernel())
	}
	return reflect.DeepEqual(k.function, o.function)
}

// Diagonal sets dst[i] to k(x_i, x_i).
func (k *Kernel) Diagonal(dst []float64, x matrix.View) error {
	if err := k.CheckDomain("x", 0, x); err != nil {
		return err
	}
	for i := range dst {
		v := 1.0
		if !k.Unit() {
			v = k.Eval(x.Row(i), x.Row(i))
		}
		switch {
		case !errs.Finite(v):
			return errs.NonFinite("the kernel of a row with itself is %g", v)
		case v < 0:
			return errs.Parameter("Kernel is not positive semidefinite: that of a row with itself is %g", v)
		}
		dst[i] = v
	}
	return nil
}
