// Package kernel holds an exact kernel for the models that keep one, which are
// Nystroem maps and Gaussian processes: a private copy of it, its matrices, its
// derivatives and its saved form.
package kernel

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/measure"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/spectral"
)

// A Kernel is a valid kernel at one width. It is immutable, and safe for
// concurrent use if it is the library's own throughout.
type Kernel struct {
	Dim  int
	Tree spectral.Tree // zero unless the kernel is an rff.Kernel

	value   spectral.Evaluator
	exact   *measure.Exact
	root    *part   // nil unless the kernel is an rff.Kernel
	network Network // nil unless it is a neural.LimitKernel without a Func
}

// A Network is the limit kernel of a neural map with a built-in activation.
type Network interface {
	spectral.Evaluator
	fmt.Stringer
	// AddGradient adds weight times the gradient of k(x, y) in x to grad.
	AddGradient(grad, x, y []float64, weight float64)
	Save(w *envelope.Writer)
}

// Networks connects this package with package neural, which it cannot import.
type Networks struct {
	// Of returns nil for any other kernel.
	Of func(k spectral.Evaluator) Network
	// Load undoes Network.Save, and records any fault in r.
	Load func(r *envelope.Reader, dim int) spectral.Evaluator
}

var networks = Networks{Of: func(spectral.Evaluator) Network { return nil }}

// Register is called once, by package neural, as it is initialised.
func Register(n Networks) { networks = n }

// New validates k for rows of dim columns, and copies all of it that is built in.
func New(k spectral.Evaluator, dim int) (*Kernel, error) {
	if err := errs.NotNil("Kernel", k); err != nil {
		return nil, err
	}
	if shiftInvariant, ok := k.(spectral.Kernel); ok {
		t, err := spectral.TreeOf(shiftInvariant)
		if err != nil {
			return nil, err
		}
		return FromTree(t.Clone(), dim)
	}
	own := &Kernel{Dim: dim, value: k, network: networks.Of(k)}
	if own.network != nil {
		own.value = own.network
	}
	var err error
	own.exact, err = measure.NewExact(own.value, dim)
	return own, err
}

// FromTree is New for a tree, which it keeps.
func FromTree(t spectral.Tree, dim int) (*Kernel, error) {
	if parts := countParts(t); !limit.Fits(parts, dim, 8, limit.KernelValues) {
		return nil, errs.TooLarge("the kernel has %d parts on %d columns; their product may be at most %d",
			parts, dim, limit.Most(limit.KernelValues, 8))
	}
	law, err := t.Resolve(dim)
	if err != nil {
		return nil, err
	}
	k := &Kernel{Dim: dim, Tree: t, value: law, root: newPart(law)}
	k.exact, err = measure.NewExact(t.Kernel(), dim)
	return k, err
}

func countParts(t spectral.Tree) int {
	n := 1
	for _, part := range t.Parts {
		n += countParts(part)
	}
	return n
}

// Unit reports whether the kernel is one of package rff's throughout, so that
// it is 1 on the diagonal and no larger elsewhere.
func (k *Kernel) Unit() bool { return k.root != nil && k.exact.Concurrent }

// BuiltIn reports whether the kernel runs none of a user's code.
func (k *Kernel) BuiltIn() bool { return k.Unit() || k.network != nil }

func (k *Kernel) String() string {
	switch {
	case k.root != nil:
		return k.Tree.String()
	case k.network != nil:
		return k.network.String()
	}
	return fmt.Sprintf("%T", k.value)
}

// Equal reports whether two kernels are known to be the same.
func (k *Kernel) Equal(o *Kernel) bool {
	if k.root != nil && o.root != nil {
		return k == o || reflect.DeepEqual(k.Tree.Kernel(), o.Tree.Kernel())
	}
	return k == o || reflect.DeepEqual(k.value, o.value)
}

// Diagonal sets dst[i] to k(x_i, x_i).
func (k *Kernel) Diagonal(dst []float64, x matrix.View) error {
	for i := range dst {
		if dst[i] = 1; !k.Unit() {
			dst[i] = k.value.Eval(x.Row(i), x.Row(i))
		}
		switch v := dst[i]; {
		case !errs.Finite(v):
			return errs.NonFinite("the kernel of a row with itself is %g", v)
		case v < 0:
			return errs.Parameter("Kernel is not positive semidefinite: that of a row with itself is %g", v)
		}
	}
	return nil
}

// EachBlock runs a task on blocks of rows, in parallel if the kernel allows it and
// a row's cost, in multiply-adds beyond its cols values of the kernel, repays it.
// Blocks are short enough to stay in cache, and to notice soon that the context has ended.
func (k *Kernel) EachBlock(e linalg.Engine, rows, cols int, cost float64, task func(lo, hi int) error) error {
	step, workers, pair := 1, 1, 16*float64(k.Dim+16)
	if k.Unit() {
		step, pair = max(1, min(48, (1<<20)/k.Dim)), 2*float64(k.Dim+16)
	}
	if k.BuiltIn() {
		workers = parallel.ForWork(e.Workers, float64(rows)*(cost+pair*float64(cols)))
	}
	return parallel.For(workers, parallel.Blocks(rows, step), func(i int) error {
		if err := e.Ctx.Err(); err != nil {
			return err
		}
		return task(i*step, min(rows, (i+1)*step))
	})
}

// Columns are a kernel with its second rows fixed.
type Columns struct {
	Kernel   *Kernel
	Rows     matrix.View
	prepared *measure.Prepared
}

// Against fixes the finite rows y, and keeps them.
func (k *Kernel) Against(y matrix.View) Columns { return Columns{k, y, k.exact.Against(y)} }

// Fill sets dst[i][j] to k(x_i, y_j) for finite x, and for as many j as dst has
// columns. It runs on the calling goroutine, and allocates nothing.
func (c Columns) Fill(dst, x matrix.View) error {
	if err := c.prepared.Fill(dst, x); err != nil {
		return cmp.Or(matrix.Finite("the kernel matrix", 0, dst), err) // whose row can be renumbered
	}
	return nil
}

// FillAll is Fill on an engine.
func (c Columns) FillAll(e linalg.Engine, dst, x matrix.View) error {
	return c.Kernel.EachBlock(e, x.Rows, dst.Cols, 0, func(lo, hi int) error {
		return errs.Shift(c.Fill(dst.Slice(lo, hi, 0, dst.Cols), x.Slice(lo, hi, 0, x.Cols)), lo)
	})
}

// FillLower sets dst, on and below its diagonal, to the kernel matrix of the fixed rows.
func (c Columns) FillLower(e linalg.Engine, dst matrix.View) error {
	return c.Kernel.EachBlock(e, dst.Rows, dst.Rows/2, 0, func(lo, hi int) error {
		return errs.Shift(c.Fill(dst.Slice(lo, hi, 0, hi), c.Rows.Slice(lo, hi, 0, c.Rows.Cols)), lo)
	})
}

// Shares returns the weights of a valid Sum's parts, which add up to 1.
func Shares(sum spectral.Tree) []float64 {
	shares := slices.Repeat([]float64{1}, len(sum.Parts))
	copy(shares, sum.Values)
	for _, norm := range []func([]float64) float64{floats.Max, floats.Sum} { // the first keeps the second finite
		by := norm(shares)
		for m := range shares {
			shares[m] /= by
		}
	}
	return shares
}
