package design

import (
	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
)

// A block is some rows of Z, dense or sparse. Its operands have a row for each
// output, and may have columns beyond Z's, which it leaves alone.
type block interface {
	// mul sets scores to Z coefᵀ.
	mul(scores, coef matrix.View)
	// mulTransposed adds uᵀZ to sum.
	mulTransposed(sum, u matrix.View)
}

// moments is a float64 block.
type moments interface {
	// addMoments adds to sums and squares those of each column, with weight(i) for row i.
	addMoments(sums, squares []float64, weight func(i int) float64)
}

type denseBlock struct{ matrix.View }

// fewOutputs is the most for which a matrix product does not repay its packing.
const fewOutputs = 3

func (z denseBlock) mul(scores, coef matrix.View) {
	if coef.Rows > fewOutputs {
		linalg.Serial.Mul(scores, linalg.N(z.View), linalg.T(coef.Slice(0, coef.Rows, 0, z.Cols)))
		return
	}
	for i := range z.Rows {
		for k := range coef.Rows {
			scores.Row(i)[k] = floats.Dot(z.Row(i), coef.Row(k)[:z.Cols])
		}
	}
}

func (z denseBlock) mulTransposed(sum, u matrix.View) {
	if sum.Rows > fewOutputs {
		linalg.Serial.MulAdd(sum.Slice(0, sum.Rows, 0, z.Cols), 1, linalg.T(u), linalg.N(z.View))
		return
	}
	for i := range z.Rows {
		for k, v := range u.Row(i) {
			floats.AddScaled(sum.Row(k)[:z.Cols], v, z.Row(i))
		}
	}
}

func (z denseBlock) addMoments(sums, squares []float64, weight func(int) float64) {
	for i := range z.Rows {
		w := weight(i)
		for j, v := range z.Row(i) {
			sums[j] += w * v
			squares[j] += w * v * v
		}
	}
}

func (z denseBlock) addRow(dst []float64, i int, factor float64) {
	floats.AddScaled(dst, factor, z.Row(i))
}
