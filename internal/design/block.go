package design

import (
	"slices"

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

// A sparseBlock is in compressed rows, at 12 bytes an entry.
type sparseBlock struct {
	ends   []int // of each row
	cols   []int32
	values []float64
}

func (z *sparseBlock) reset() { z.ends, z.cols, z.values = z.ends[:0], z.cols[:0], z.values[:0] }

func (z *sparseBlock) appendRow(entries []matrix.Entry) {
	for _, e := range entries {
		z.cols, z.values = append(z.cols, int32(e.Col)), append(z.values, e.Value)
	}
	z.ends = append(z.ends, len(z.cols))
}

func (z *sparseBlock) clone() *sparseBlock {
	return &sparseBlock{slices.Clone(z.ends), slices.Clone(z.cols), slices.Clone(z.values)}
}

func (z *sparseBlock) bytes() int { return 8*len(z.ends) + 12*len(z.cols) }

func (z *sparseBlock) row(i int) (cols []int32, values []float64) {
	start := 0
	if i > 0 {
		start = z.ends[i-1]
	}
	return z.cols[start:z.ends[i]], z.values[start:z.ends[i]]
}

func (z *sparseBlock) mul(scores, coef matrix.View) {
	for k := range coef.Rows {
		w := coef.Row(k)
		for i := range z.ends {
			cols, values := z.row(i)
			var sum float64
			for e, j := range cols {
				sum += w[j] * values[e]
			}
			scores.Row(i)[k] = sum
		}
	}
}

func (z *sparseBlock) mulTransposed(sum, u matrix.View) {
	for k := range sum.Rows {
		out := sum.Row(k)
		for i := range z.ends {
			cols, values := z.row(i)
			factor := u.Row(i)[k]
			for e, j := range cols {
				out[j] += factor * values[e]
			}
		}
	}
}

func (z *sparseBlock) addMoments(sums, squares []float64, weight func(int) float64) {
	for i := range z.ends {
		cols, values := z.row(i)
		w := weight(i)
		for e, j := range cols {
			sums[j] += w * values[e]
			squares[j] += w * values[e] * values[e]
		}
	}
}
