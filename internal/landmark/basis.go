// Package landmark is the Nystroem method (Williams and Seeger, 2001): the choice
// of landmarks, and the features of a row, which are its coordinates in an
// orthonormal basis of the space that the landmarks span under the kernel.
package landmark

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/kernel"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/simd"
)

// The limits: on the number of landmarks, and on that times the number of columns.
const (
	MaxLandmarks = 1 << 14
	maxElements  = 1 << 28
)

// Most returns how many landmarks of a width the limits allow. On 32-bit CPUs it
// leaves room for eight matrices of their size.
func Most(dim int) int {
	return int(min(limit.Most(maxElements, 8)/int64(dim), int64(math.Sqrt(float64(limit.Most(MaxLandmarks*MaxLandmarks, 8*8))))))
}

// CheckSize refuses more landmarks than the limits allow. name says where the count came from.
func CheckSize(name string, count, dim int) error {
	if most := Most(dim); count > most {
		return errs.TooLarge("%s asks for %d landmarks; the limit at %d columns is %d", name, count, dim, most)
	}
	return nil
}

// A Basis gives the features z(x) = k(x, L) U. The landmarks L are its Rows, and
// U = C⁻ᵀ for the Cholesky factor C of k(L, L). It is immutable.
type Basis struct {
	kernel.Columns
	factor *linalg.Upper // U; nil for the identity
	ranks  []int         // of the landmarks in the order in which they were given
}

const (
	// rankTolerance is the share of k(l, l) under which a landmark adds nothing. The
	// rounding in that share is a few times 2^-52 for each landmark before it.
	rankTolerance = 0x1p-42
	// indefiniteTolerance lets through a kernel that is integrated numerically.
	indefiniteTolerance = 0.05
)

// New returns the basis on finite rows, but for those that add nothing to the
// others. It returns nil, and no error, if the kernel is 0 on them all.
func New(e linalg.Engine, k *kernel.Kernel, rows matrix.View) (*Basis, error) {
	rows, err := withoutSpanned(e, k, rows)
	if err != nil {
		return nil, err
	}
	a, scales, err := correlations(e, k, rows)
	if err != nil {
		return nil, err
	}
	// Pivoting on correlations judges each landmark against its own size.
	order, c, remainder := e.Pivoted(a, rankTolerance)
	switch {
	case e.Ctx.Err() != nil:
		return nil, e.Ctx.Err()
	case !(remainder <= indefiniteTolerance):
		return nil, errs.Parameter("Kernel is not positive semidefinite on the landmarks, so no features give it: "+
			"a correlation is out by %.2g", remainder)
	case len(order) == 0:
		return nil, nil
	}
	u := linalg.NewSquare(c.Rows)
	e.InvertTransposed(u, c)
	return assemble(e, k, rows, order, u, scales)
}

// newOfDistinct is New for rows that are likely to be far from dependent. If they are, it does
// not pivot, which one worker would have to do alone.
func newOfDistinct(e linalg.Engine, k *kernel.Kernel, rows matrix.View) (*Basis, error) {
	a, scales, err := correlations(e, k, rows)
	if err != nil {
		return nil, err
	}
	if c, ok := e.CholeskyInto(a, a, 0); ok {
		// Row i of the inverse has the reciprocal of the share of landmark i that all the others miss, as its squared norm.
		u, squares, order := linalg.NewSquare(c.Rows), make([]float64, c.Rows), make([]int, c.Rows)
		e.InvertTransposed(u, c)
		e.EachRows(u.Rows, u.Rows/2, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				order[i], squares[i] = i, floats.Dot(u.Row(i)[i:], u.Row(i)[i:])
			}
		})
		if simd.Within(squares, 1/Spanned) {
			return assemble(e, k, rows, order, u, scales)
		}
	}
	return New(e, k, rows)
}

// correlations returns the lower triangle of the rows' kernel matrix with its diagonal scaled to 1, and the scales.
func correlations(e linalg.Engine, k *kernel.Kernel, rows matrix.View) (a matrix.View, scales []float64, err error) {
	a, scales = linalg.NewSquare(rows.Rows), make([]float64, rows.Rows)
	if err := cmp.Or(k.Against(rows).FillLower(e, a), k.Diagonal(scales, rows)); err != nil {
		return a, nil, err
	}
	for i, v := range scales {
		if v > 0 {
			scales[i] = 1 / math.Sqrt(v)
		}
	}
	e.EachRows(a.Rows, a.Rows/2, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			row := a.Row(i)[:i+1]
			floats.Scale(scales[i], row)
			floats.Mul(row, scales[:i+1])
		}
	})
	return a, scales, nil
}

// assemble returns the basis on some of the rows, given the inverse factor of their correlations.
func assemble(e linalg.Engine, k *kernel.Kernel, rows matrix.View, order []int, u matrix.View, scales []float64) (*Basis, error) {
	ranks, sorted := make([]int, len(order)), slices.Sorted(slices.Values(order))
	for i, p := range order {
		if scales[p] != 1 {
			floats.Scale(scales[p], u.Row(i)[i:])
		}
		ranks[i], _ = slices.BinarySearch(sorted, p)
	}
	return &Basis{k.Against(gather(rows, order)), e.NewUpper(u), ranks}, e.Ctx.Err()
}

// Unfactored returns the basis whose features are the kernel's values themselves.
func Unfactored(c kernel.Columns) *Basis { return &Basis{Columns: c} }

// Factored reports whether the basis is orthonormal.
func (b *Basis) Factored() bool { return b.factor != nil }

func gather(x matrix.View, rows []int) matrix.View {
	out := matrix.New(len(rows), x.Cols)
	for i, row := range rows {
		copy(out.Row(i), x.Row(row))
	}
	return out
}

// Size returns F, the number of landmarks and of features.
func (b *Basis) Size() int {
	if b == nil {
		return 0
	}
	return b.Rows.Rows
}

// Landmarks returns a copy of the landmarks, in the order in which they were given.
func (b *Basis) Landmarks() matrix.View {
	out := matrix.Clone(b.Rows)
	for i, rank := range b.ranks {
		copy(out.Row(rank), b.Rows.Row(i))
	}
	return out
}

// Equal reports whether two bases are known to give the same features.
func (b *Basis) Equal(o *Basis) bool {
	return b.Kernel.Equal(o.Kernel) && slices.Equal(b.Rows.Data, o.Rows.Data) &&
		b.Factored() == o.Factored() && (!b.Factored() || slices.Equal(b.factor.Data, o.factor.Data))
}

type scratch struct{ rows, values []float64 }

var scratchPool = sync.Pool{New: func() any { return new(scratch) }}

// Block writes the features of a few finite rows to dst. It runs on the calling
// goroutine, and allocates nothing once warm.
func (b *Basis) Block(dst, x matrix.View) error {
	if !b.Factored() {
		return b.Fill(dst, x)
	}
	s := scratchPool.Get().(*scratch)
	defer scratchPool.Put(s)
	values := matrix.Padded(&s.values, x.Rows, b.Size())
	if err := b.Fill(values, x); err != nil {
		return err
	}
	b.factor.Mul(dst, values)
	if !b.Kernel.Unit() {
		return matrix.Finite("the map's output", 0, dst)
	}
	return nil
}

// Row is Block for one row that has not been checked. Neither slice escapes to the heap.
func (b *Basis) Row(dst, x []float64) error {
	s := scratchPool.Get().(*scratch)
	defer scratchPool.Put(s)
	in, out := matrix.Reuse(&s.rows, 1, len(x)), matrix.Reuse(&s.values, 1, len(dst))
	copy(in.Data, x)
	if err := matrix.Finite("x", 0, in); err != nil {
		return err
	}
	if err := b.Block(out, in); err != nil {
		return err
	}
	copy(dst, out.Data)
	return nil
}

func (b *Basis) eachBlock(e linalg.Engine, rows int, task func(lo, hi int) error) error {
	f := float64(b.Size())
	return b.Kernel.EachBlock(e, rows, b.Size(), f*f/2, task)
}

// Transform fills dst with the features of the rows of x from first on.
func (b *Basis) Transform(e linalg.Engine, dst matrix.View, x *matrix.Source, first int) error {
	return b.eachBlock(e, dst.Rows, func(lo, hi int) error {
		s := scratchPool.Get().(*scratch)
		defer scratchPool.Put(s)
		rows, err := x.FiniteBlock(first+lo, first+hi, &s.rows)
		if err != nil {
			return err
		}
		return errs.Shift(b.Block(dst.Slice(lo, hi, 0, dst.Cols), rows), first+lo)
	})
}

// OverValues restates linear functions of the features, one to a row of coef, as
// functions of the kernel's values: it returns coef Uᵀ.
func (b *Basis) OverValues(coef matrix.View) matrix.View {
	if !b.Factored() {
		return coef
	}
	out := matrix.New(coef.Rows, coef.Cols)
	for i := range out.Cols {
		for r := range out.Rows {
			out.Row(r)[i] = floats.Dot(b.factor.Row(i)[i:], coef.Row(r)[i:])
		}
	}
	return out
}

// OverFeatures restates the kernel's values against the landmarks, one set to a row,
// as features: it sets dst to values U.
func (b *Basis) OverFeatures(e linalg.Engine, dst, values matrix.View) {
	f := float64(b.Size())
	parallel.Each(parallel.ForWork(e.Workers, float64(dst.Rows)*f*f/2), dst.Rows, 48, func(lo, hi int) {
		b.factor.Mul(dst.Slice(lo, hi, 0, dst.Cols), values.Slice(lo, hi, 0, dst.Cols))
	})
}

// Jacobian sets dst, which is F x d, to the derivatives of the features at the finite row x.
func (b *Basis) Jacobian(dst matrix.View, x []float64) error {
	if err := b.Kernel.CheckDomain("x", 0, matrix.Shaped(1, len(x), x)); err != nil {
		return err
	}
	slopes := matrix.New(dst.Rows, dst.Cols)
	for j := range slopes.Rows {
		b.Kernel.AddGradient(slopes.Row(j), x, b.Rows.Row(j), 1)
	}
	if b.Factored() {
		features := matrix.New(dst.Cols, dst.Rows)
		b.factor.Mul(features, matrix.Transposed(slopes))
		slopes = matrix.Transposed(features)
	}
	matrix.Copy(dst, slopes)
	return matrix.Finite("the Jacobian", 0, dst)
}
