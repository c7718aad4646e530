package kernel

import (
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/limit"
)

// Compile validates k for rows of dim columns. The result's Tree shares its slices with k,
// so it suits a caller that is done with it before k can change.
func Compile(k Evaluator, dim int) (*Kernel, error) {
	if err := errs.NotNil("the kernel", k); err != nil {
		return nil, err
	}
	shiftInvariant, ok := k.(ShiftInvariant)
	if !ok {
		return compileEvaluator(k, dim)
	}
	t, err := TreeOf(shiftInvariant)
	if err != nil {
		return nil, err
	}
	return t.Compile(dim)
}

// New is Compile for a model that keeps the kernel: it copies all of k that is built in.
func New(k Evaluator, dim int) (*Kernel, error) {
	if err := errs.NotNil("Kernel", k); err != nil {
		return nil, err
	}
	shiftInvariant, ok := k.(ShiftInvariant)
	if !ok {
		return compileEvaluator(k, dim)
	}
	t, err := TreeOf(shiftInvariant)
	if err != nil {
		return nil, err
	}
	return FromTree(t.Clone(), dim)
}

// FromTree is New for a tree, which it keeps. A model evaluates many pairs, so the limit
// on the work of one pair is lower than Compile's.
func FromTree(t Tree, dim int) (*Kernel, error) {
	if parts := t.NumParts(); !limit.Fits(parts, dim, 8, limit.KernelValues) {
		return nil, errs.TooLarge("the kernel has %d parts on %d columns; their product may be at most %d",
			parts, dim, limit.Most(limit.KernelValues, 8))
	}
	return t.Compile(dim)
}

// Compile validates t at a width. It takes time and memory in proportion to the size of t:
// the parts under an ARD share its scales, and others have no value for each column.
func (t Tree) Compile(dim int) (*Kernel, error) {
	if err := errs.Count("dim", dim); err != nil {
		return nil, err
	}
	if parts := int64(t.NumParts()); parts > 1 && int64(dim) > limit.KernelWork/parts {
		return nil, errs.TooLarge("the kernel has %d parts on %d columns; the limit on their product is 2^31", parts, dim)
	}
	return new(compiler).compile(t, unitAxes(dim))
}

// A compiler holds what the parts of one kernel share.
type compiler struct {
	compiled int // parts so far
	depth    int // of the part at hand
	tables   harmonicTables
}

// compile returns t under the scales of the ARDs that enclose it.
func (c *compiler) compile(t Tree, a axes) (*Kernel, error) {
	if err := t.Kind.check(t, a.dim); err != nil {
		return nil, err
	}
	k := &Kernel{Dim: a.dim, Tree: t, Index: c.compiled}
	c.compiled++
	n, traits, err := t.Kind.compile(c, k, a)
	if err != nil {
		return nil, err
	}
	k.function = n
	k.spectrum = n
	k.traits = traits
	return k, nil
}

// addPart compiles the next part of k.
func (c *compiler) addPart(k *Kernel, a axes) error {
	c.depth++
	part, err := c.compile(k.Tree.Parts[len(k.Parts)], a)
	c.depth--
	k.Parts = append(k.Parts, part)
	return err
}

// Check validates a tree that has no parts, without allocating.
func (t Tree) Check(dim int) error {
	if err := errs.Count("dim", dim); err != nil {
		return err
	}
	return t.Kind.check(t, dim)
}

// mustEvaluate panics where the Eval of a public kernel without parts does. Each such kind
// exports an Eval of its own: through an interface, the caller's rows would escape to the heap.
func (t *Tree) mustEvaluate(x, y []float64) {
	MustMatch(x, y)
	if len(x) == 0 {
		panic(errs.Count("dim", 0))
	}
	if err := t.Kind.check(*t, len(x)); err != nil {
		panic(err)
	}
}

// MustMatch panics if two rows that are passed to an Eval differ in length.
func MustMatch(x, y []float64) {
	if len(x) != len(y) {
		panic(errs.Shape("Eval of rows of lengths %d and %d", len(x), len(y)))
	}
}
