// Package measure computes what needs the exact kernel or the rows themselves: kernel
// matrices, the error of a map, the size of map that an error allows, and distances.
package measure

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/matrix"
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
	exact, err := NewExact(k, left.Cols)
	if err != nil {
		return nil, err
	}
	if dst, err = matrix.Output(dst, left.Rows, right.Rows, left.Region(), right.Region()); err != nil {
		return nil, err
	}
	var leftBuf, rightBuf []float64
	var p Prepared
	scaler := newPrescaler(exact)
	step := left.BlockRows(tileCols) // on both sides, so that the Gram matrix of x with itself is symmetric
	for i := 0; i < left.Rows; i += step {
		a, err := left.FiniteBlock(i, min(i+step, left.Rows), &leftBuf)
		for j := 0; err == nil && j < right.Rows; j += step {
			var b matrix.View
			if b, err = right.FiniteBlock(j, min(j+step, right.Rows), &rightBuf); err == nil {
				kernel, a, b := scaler.apply(exact, a, b)
				p.Exact = kernel
				p.reset(b, j)
				err = p.fillInParallel(context.Background(), matrix.Of(dst).Slice(i, i+a.Rows, j, j+b.Rows), a, i, false)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return dst, nil
}
