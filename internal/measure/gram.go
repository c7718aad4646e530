// Package measure computes what needs the exact kernel or the rows themselves: kernel
// matrices, the error of a map, the size of map that an error allows, and distances.
package measure

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/spectral"
)

// Gram is rff.Gram.
func Gram(dst *mat.Dense, k spectral.Evaluator, x, y mat.Matrix) (*mat.Dense, error) {
	left, err := matrix.Open("x", x, 0)
	if err != nil {
		return nil, err
	}
	right, err := matrix.Open("y", y, left.Cols)
	if err != nil {
		return nil, err
	}
	exact, err := newExact(context.Background(), k, left.Cols)
	if err != nil {
		return nil, err
	}
	if dst, err = matrix.Output(dst, left.Rows, right.Rows, left.Region(), right.Region()); err != nil {
		return nil, err
	}
	var leftBuf, rightBuf []float64
	step := left.BlockRows(512)
	for i := 0; i < left.Rows; i += step {
		a, err := left.FiniteBlock(i, min(i+step, left.Rows), &leftBuf)
		for j := 0; err == nil && j < right.Rows; j += step {
			var b matrix.View
			if b, err = right.FiniteBlock(j, min(j+step, right.Rows), &rightBuf); err == nil {
				out := matrix.Of(dst).Slice(i, i+a.Rows, j, j+b.Rows)
				err = exact.eachRow(a, func(r int) error { return exact.fill(out.Row(r), a.Row(r), b, i+r, j) })
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return dst, nil
}

// exact evaluates a validated kernel on many pairs.
type exact struct {
	ctx     context.Context
	eval    func(x, y []float64) float64
	workers int // 1 for a user's code, which need not be safe for concurrent use
}

func newExact(ctx context.Context, k spectral.Evaluator, dim int) (exact, error) {
	if err := errs.NotNil("the kernel", k); err != nil {
		return exact{}, err
	}
	if kernel, ok := k.(spectral.Kernel); ok {
		l, err := spectral.LawOf(kernel, dim)
		if err != nil {
			return exact{}, err
		}
		if spectral.BuiltIn(l) {
			return exact{ctx, l.Eval, 0}, nil
		}
		return exact{ctx, l.Eval, 1}, nil
	}
	if v, ok := k.(interface{ Validate(dim int) error }); ok {
		return exact{ctx, k.Eval, 1}, spectral.UserError(v.Validate(dim))
	}
	return exact{ctx, k.Eval, 1}, nil
}

// eachRow runs a task for each row of a block, in parallel if that is allowed and worth it.
func (e exact) eachRow(block matrix.View, task func(r int) error) error {
	const cost = 1 << 16 // of a row of pairs, in multiply-adds
	return parallel.For(parallel.ForWork(e.workers, cost*float64(block.Rows)), block.Rows, task)
}

// fill sets dst[c] to k(x, row c of ys). x is row i, and ys starts at row j.
func (e exact) fill(dst, x []float64, ys matrix.View, i, j int) error {
	for c := range dst {
		if (c == 0 || e.workers == 1) && e.ctx.Err() != nil { // one Eval of a user's may be slow
			return e.ctx.Err()
		}
		if dst[c] = e.eval(x, ys.Row(c)); !errs.Finite(dst[c]) {
			return errs.NonFinite("the kernel of rows %d and %d is %g", i, j+c, dst[c])
		}
	}
	return nil
}
