package kernel

import (
	"cmp"
	"context"
	"fmt"

	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/matrix"
)

// An Extension is a valid kernel of the library's that is not shift-invariant, with what Gram,
// Audit and a Nystroem map need of it. Its methods are safe for concurrent use, and all but
// CheckDomain are given only rows of the right width that are in its domain.
type Extension interface {
	Evaluator
	fmt.Stringer
	// CheckDomain returns a CellError for the first value of a finite row at which the kernel is not defined.
	CheckDomain(name string, row int, x []float64) error
	// AddGradient adds weight times the gradient of k(x, y) in x to grad.
	AddGradient(grad, x, y []float64, weight float64)
	// Cost is roughly the most that Eval takes, in multiply-adds.
	Cost(dim int) float64
	Save(w *envelope.Writer)
}

// A DotProduct is an Extension that is a function of x·y, so that its matrices come from the SIMD multiply.
type DotProduct interface {
	// OfProducts replaces each x·y by k(x, y).
	OfProducts(products []float64)
}

// An Entry is a row of the table of Extensions.
type Entry struct {
	// Number names the kernel in saved files.
	Number int64
	// Of returns nil for any other kernel. It goes by exact type, as [Exactly] does.
	Of func(k Evaluator) Extension
	// Load undoes Extension.Save, and records any fault in r. It returns the public kernel, which is then validated.
	Load func(r *envelope.Reader, dim int) Evaluator
}

// firstExtension is the least Number. Those below it are for Kinds.
const firstExtension = 100

var entries = map[int64]*Entry{}

// Register adds to the table of Extensions. The kernel's package calls it as it is initialised.
func Register(e Entry) {
	if e.Number < firstExtension || entries[e.Number] != nil {
		panic(fmt.Sprintf("kernel: the number %d is taken or out of range", e.Number))
	}
	entries[e.Number] = &e
}

// Exactly returns k if it is a K or a pointer to one. A user's type that embeds a K is
// neither, which is as it should be: it may override Eval.
func Exactly[K Evaluator](k Evaluator) (K, bool) {
	if p, ok := any(k).(*K); ok {
		return *p, true
	}
	own, ok := k.(K)
	return own, ok
}

// compileEvaluator compiles a kernel that is not shift-invariant, and not nil.
func compileEvaluator(k Evaluator, dim int) (*Kernel, error) {
	if v, ok := k.(interface{ Validate(dim int) error }); ok {
		if err := userError(v.Validate(dim)); err != nil {
			return nil, err
		}
	}
	for _, entry := range entries {
		if e := entry.Of(k); e != nil {
			return &Kernel{Dim: dim, function: &extension{e, entry}, traits: traits{cost: e.Cost(dim), extreme: true}}, nil
		}
	}
	return &Kernel{Dim: dim, function: &userEvaluator{k}, traits: userTraits(dim)}, nil
}

// extension is the function of an Extension.
type extension struct {
	Extension
	entry *Entry
}

func (e *extension) eval(x, y []float64) float64 { return e.Eval(x, y) }

func (e *extension) fill(dst, x matrix.View, t *tile) {
	k, ok := e.Extension.(DotProduct)
	if !ok {
		t.evalEach(dst, x, e)
		return
	}
	t.points.Products(dst, x, t.first)
	for i := range dst.Rows {
		k.OfProducts(dst.Row(i))
	}
}

func (e *extension) addGradient(grad, x, y []float64, weight float64) {
	e.AddGradient(grad, x, y, weight)
}

// userEvaluator is the function of a user's kernel that has only Eval.
type userEvaluator struct{ kernel Evaluator }

func (u *userEvaluator) String() string                   { return fmt.Sprintf("%T", u.kernel) }
func (u *userEvaluator) eval(x, y []float64) float64      { return u.kernel.Eval(x, y) }
func (u *userEvaluator) fill(dst, x matrix.View, t *tile) { t.evalEach(dst, x, u) }

func (u *userEvaluator) addGradient(grad, x, y []float64, weight float64) {
	addDifferences(u, grad, x, y, weight)
}

// CheckDomain returns a CellError for the first value of some finite rows, numbered from
// first, at which the kernel is not defined.
func (k *Kernel) CheckDomain(name string, first int, x matrix.View) error {
	e, ok := k.function.(*extension)
	if !ok {
		return nil
	}
	for i := range x.Rows {
		if err := e.CheckDomain(name, first+i, x.Row(i)); err != nil {
			return err
		}
	}
	return nil
}

// CheckRows requires every value of x to be finite and in the kernel's domain.
func (k *Kernel) CheckRows(ctx context.Context, x *matrix.Source) error {
	if _, ok := k.function.(*extension); !ok {
		return x.CheckFinite(ctx)
	}
	return x.EachBlock(tileCols, func(first int, rows matrix.View) error {
		return cmp.Or(k.CheckDomain(x.Name, first, rows), ctx.Err())
	})
}
