package kernel

import (
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
)

// Expands reports whether Gram takes the product form for one block of rows with itself.
func Expands(evaluator Evaluator, x *mat.Dense) bool {
	k, err := Compile(evaluator, x.RawMatrix().Cols)
	return err == nil && newExpansion(k).prepare(linalg.Serial, matrix.Of(x), matrix.Of(x))
}
