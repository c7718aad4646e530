package kernel

import (
	"fmt"

	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/errs"
)

// A Kind is one of package rff's types of kernel. Everything that differs between the
// types is reached through it, so no code chooses among them by a switch.
type Kind struct {
	// HasPeriod says that stretching the columns would change a period, not only how smooth the kernel is.
	HasPeriod bool

	name   string
	number int64 // in saved files
	fields fields
	// check validates a tree's own fields, but not its parts, without allocating.
	check func(t Tree, dim int) error
	// compile is given a kernel whose Tree is checked, and the scales of the ARDs around it.
	compile func(c *compiler, k *Kernel, a axes) (node, traits, error)
}

func (k *Kind) String() string { return k.name }

// fields is how a kind's parameters are printed and saved. Its parts follow them.
type fields interface {
	// describe returns what stands between the braces, given the description of the parts.
	describe(t Tree, parts string) string
	save(w *envelope.Writer, t Tree)
	load(r *envelope.Reader, t *Tree, dim int) (numParts int)
}

// Types connects Trees with the public kernel types, which this package cannot import.
type Types struct {
	Kinds []*Kind
	// Split returns the root of k's Tree, without Parts, and the kernels that are its parts.
	Split func(k ShiftInvariant) (root Tree, parts []ShiftInvariant)
	// Join is the inverse of Split.
	Join func(root Tree, parts []ShiftInvariant) ShiftInvariant
}

var (
	types        Types
	kindByNumber = map[int64]*Kind{}
)

// RegisterTypes is called once, by package rff, as it is initialised. It panics on a kind
// that lacks a field or has the number of another.
func RegisterTypes(t Types) {
	types = t
	for _, kind := range t.Kinds {
		if kind.name == "" || kind.fields == nil || kind.check == nil || kind.compile == nil {
			panic(fmt.Sprintf("kernel: the kind %q is incomplete", kind))
		}
		if kind.number < 1 || kind.number >= firstExtension || kindByNumber[kind.number] != nil {
			panic(fmt.Sprintf("kernel: the number of the kind %q is taken or out of range", kind))
		}
		kindByNumber[kind.number] = kind
	}
}

// scalars are the fields of a kind with a LengthScale, and with a Shape if that has a name.
type scalars struct{ shape string }

func (s scalars) describe(t Tree, _ string) string {
	if s.shape == "" {
		return fmt.Sprintf("LengthScale:%v", t.LengthScale)
	}
	return fmt.Sprintf("%s:%v LengthScale:%v", s.shape, t.Shape, t.LengthScale)
}

func (s scalars) save(w *envelope.Writer, t Tree) {
	w.Floats(t.LengthScale)
	if s.shape != "" {
		w.Floats(t.Shape)
	}
}

func (s scalars) load(r *envelope.Reader, t *Tree, _ int) int {
	t.LengthScale = r.Float()
	if s.shape != "" {
		t.Shape = r.Float()
	}
	return 0
}

func checkLengthScale(name string, scale float64) error {
	if scale == 0 {
		return errs.Parameter("%s is 0, and has no default; MedianLengthScale suggests one from your data", name)
	}
	return checkDivisor(name, scale)
}

func checkDivisor(name string, v float64) error {
	if v > 0 && !errs.Finite(1/v) {
		return errs.Parameter("%s is %g, too small to divide by", name, v)
	}
	return errs.Positive(name, v)
}
