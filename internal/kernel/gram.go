package kernel

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
)

// Gram is rff.Gram.
func Gram(dst *mat.Dense, evaluator Evaluator, x, y mat.Matrix) (*mat.Dense, error) {
	left, err := matrix.Open("x", x, 0)
	if err != nil {
		return nil, err
	}
	right, err := matrix.Open("y", y, left.Cols)
	if err != nil {
		return nil, err
	}
	k, err := Compile(evaluator, left.Cols)
	if err != nil {
		return nil, err
	}
	dst, err = matrix.Output(dst, left.Rows, right.Rows, left.Region(), right.Region())
	if err != nil {
		return nil, err
	}
	if err := k.gram(matrix.Of(dst), left, right); err != nil {
		return nil, err
	}
	return dst, nil
}

// gramBlockRows are enough that packing a block of y, once for each block of x, costs about 1% of their pairs.
const gramBlockRows = 4096

func (k *Kernel) gram(dst matrix.View, x, y *matrix.Source) error {
	var xBuf, yBuf []float64
	var columns Columns
	engine := linalg.Engine{Ctx: context.Background()}
	product, scaler := newExpansion(k), newPrescaler(k)
	defer product.release()
	step := x.BlockRows(gramBlockRows) // on both sides, so that the Gram matrix of x with itself is symmetric
	for i := 0; i < x.Rows; i += step {
		xBlock, err := k.Block(x, i, min(i+step, x.Rows), &xBuf)
		if err != nil {
			return err
		}
		for j := 0; j < y.Rows; j += step {
			yBlock, err := k.Block(y, j, min(j+step, y.Rows), &yBuf)
			if err != nil {
				return err
			}
			out := dst.Slice(i, i+xBlock.Rows, j, j+yBlock.Rows)
			if product.prepare(engine, xBlock, yBlock) {
				product.fill(engine, out)
				continue
			}
			scaled, a, b := scaler.apply(k, xBlock, yBlock)
			columns.Reset(scaled, b)
			if err := columns.FillAll(engine, out, a); err != nil {
				return PairError(err, i, j)
			}
		}
	}
	return nil
}

// Block returns rows [lo, hi) of x, which must be finite and in the kernel's domain.
func (k *Kernel) Block(x *matrix.Source, lo, hi int, buf *[]float64) (matrix.View, error) {
	rows, err := x.FiniteBlock(lo, hi, buf)
	if err != nil {
		return rows, err
	}
	return rows, k.CheckDomain(x.Name, lo, rows)
}
