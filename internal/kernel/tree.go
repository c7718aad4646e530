package kernel

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/limit"
)

// A Tree describes a shift-invariant kernel, which need not be valid. Fields that its
// Kind does not have are zero.
type Tree struct {
	Kind        *Kind
	LengthScale float64
	Shape       float64   // a second parameter, such as Matern's Nu or Periodic's Period
	Values      []float64 // ARD's LengthScales, Sum's Weights (nil for equal) or Cosine's Frequencies
	Parts       []Tree    // of a Sum or a Product; an ARD has exactly one

	User        ShiftInvariant                 // a kernel that is not built in
	UserMoments func(dim int) (Moments, error) // nil if it has none
}

// TreeOf describes k. The result shares its Values with k. It fails only for a
// kernel past the limits on nesting and size.
func TreeOf(k ShiftInvariant) (Tree, error) {
	if err := new(size).add(k, 0); err != nil {
		return Tree{}, err
	}
	return expand(k), nil
}

func expand(k ShiftInvariant) Tree {
	t, parts := types.Split(k)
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

func (s *size) add(k ShiftInvariant, depth int) error {
	if depth > limit.KernelDepth {
		return errs.Parameter("kernels are nested more than %d deep; does one contain itself?", limit.KernelDepth)
	}
	t, parts := types.Split(k)
	s.parts++
	s.values += int64(len(t.Values))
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

// namedDepth is how many steps of the path to a part an error gives.
const namedDepth = 4

// inPart adds to an error a step of the path to the part at fault.
func (t Tree) inPart(err error, i, depth int) error {
	if t.Kind == ARD || depth >= namedDepth {
		return err
	}
	return fmt.Errorf("%w (in %s.Kernels[%d])", err, t.Kind, i)
}

// Kernel returns the public kernel that t describes, sharing its Values.
func (t Tree) Kernel() ShiftInvariant {
	if t.Kind == User {
		return t.User
	}
	var parts []ShiftInvariant
	for _, part := range t.Parts {
		parts = append(parts, part.Kernel())
	}
	return types.Join(t, parts)
}

// Clone returns a copy that shares no slice with t.
func (t Tree) Clone() Tree {
	t.Values = slices.Clone(t.Values)
	t.Parts = slices.Clone(t.Parts)
	for i, part := range t.Parts {
		t.Parts[i] = part.Clone()
	}
	return t
}

// BuiltIn reports whether no part of t is a user's kernel.
func (t Tree) BuiltIn() bool {
	return t.Kind != User && !slices.ContainsFunc(t.Parts, func(part Tree) bool { return !part.BuiltIn() })
}

// NumParts counts t, its parts, their parts and so on.
func (t Tree) NumParts() int {
	n := 1
	for _, part := range t.Parts {
		n += part.NumParts()
	}
	return n
}

// A description names at most this many items of a list, and parts of a kernel.
const (
	namedItems = 6
	namedParts = 1000
)

// String names a valid kernel, with long lists cut short. Saved maps hold the result.
func (t Tree) String() string {
	left := namedParts
	return t.describe(&left)
}

func (t Tree) describe(left *int) string {
	if *left == 0 {
		return "..."
	}
	*left--
	if t.Kind == User {
		return fmt.Sprintf("%T", t.User)
	}
	parts := list(t.Parts, func(part Tree) string { return part.describe(left) })
	return fmt.Sprintf("%s{%s}", t.Kind, t.Kind.fields.describe(t, parts))
}

func describeValues(values []float64) string {
	return "[" + list(values, func(v float64) string { return fmt.Sprintf("%.4g", v) }) + "]"
}

func list[T any](items []T, name func(T) string) string {
	var names []string
	for _, item := range items[:min(namedItems, len(items))] {
		names = append(names, name(item))
	}
	if len(items) > namedItems {
		names = append(names, fmt.Sprintf("and %d more", len(items)-namedItems))
	}
	return strings.Join(names, ", ")
}
