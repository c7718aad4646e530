package landmark

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/kernel"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
)

const (
	// A matrix of smallElements, or 256 MiB, is made whatever the rank may be.
	smallElements = 1 << 25
	// A rank is low if it is under one in lowRankParts rows. Looking that far adds a few percent to a whole factorisation.
	lowRankParts = 16
)

// withoutSpanned returns only the rows that New would keep, in their order, if there are many and
// the kernel's rank on them is low. Otherwise it returns them all.
//
// It takes the pivots of New, but computes only their columns of the kernel matrix, so its memory follows the rank.
func withoutSpanned(e linalg.Engine, k *kernel.Kernel, rows matrix.View) (matrix.View, error) {
	n := rows.Rows
	if n <= smallElements/n {
		return rows, nil
	}
	whole := make([]float64, n)
	if err := k.Diagonal(whole, rows); err != nil {
		return rows, err
	}
	missed, shares := slices.Clone(whole), make([]float64, n)
	against := k.Against(rows)
	var pivots []int
	var columns [][]float64 // of the Cholesky factor
	for len(pivots) < n/lowRankParts {
		for i, v := range whole {
			if v > 0 {
				shares[i] = missed[i] / v
			}
		}
		if !(floats.Min(shares) >= -indefiniteTolerance) { // which New reports
			break
		}
		p := floats.MaxIdx(shares)
		if shares[p] <= rankTolerance {
			slices.Sort(pivots)
			return gather(rows, append(pivots, p)), nil // one more, so that there is a row at a rank of 0
		}
		column := make([]float64, n)
		if err := against.FillAll(e, matrix.Shaped(1, n, column), rows.Slice(p, p+1, 0, rows.Cols)); err != nil {
			return rows, errs.Shift(err, p)
		}
		for _, earlier := range columns {
			floats.AddScaled(column, -earlier[p], earlier)
		}
		floats.Scale(1/math.Sqrt(missed[p]), column)
		for i, v := range column {
			missed[i] -= v * v
		}
		missed[p] = 0
		pivots = append(pivots, p)
		columns = append(columns, column)
	}
	return rows, nil
}
