package rff

import (
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/kernel"
)

// Gram writes the exact kernel matrix, k(x_i, y_j) for the rows of x and y, to dst
// and returns it. The values are those of Eval, to rounding. If k has a Validate
// method, as a [Kernel] does, its error is returned.
//
// For a Gaussian kernel, or a Matern with Nu 0.5, 1.5 or 2.5, on many rows of 32 columns or more, all but near
// neighbours may be computed from a matrix product, on CPUs with SIMD. That adds under 1e-14 of error, and a value's last
// bits then depend on the other rows. The matrix of x with itself is still exactly symmetric, with a unit diagonal.
//
// Different widths are [ErrShape]. Data or kernel values that are not finite, and data
// outside the domain of one of the library's kernels, are [ErrNonFinite].
func Gram(dst *mat.Dense, k Evaluator, x, y mat.Matrix) (*mat.Dense, error) {
	return kernel.Gram(dst, k, x, y)
}

// MedianLengthScale returns the median of the nonzero Euclidean distances between
// rows of x, the usual first choice of a length scale. Past 1000 rows, or fewer if
// they have over 500 columns, it uses a fixed subsample.
//
// Fewer than two rows are [ErrShape], rows that are all equal [ErrParameter], and
// values or distances that are not finite [ErrNonFinite].
func MedianLengthScale(x mat.Matrix) (float64, error) { return kernel.MedianDistance(x) }

// Diameter returns an upper bound on the largest distance between rows of x, at
// most twice the true value, in O(nd) time. It is the lesser of the diagonal of the
// bounding box and twice the largest distance from the mean.
//
// No rows are [ErrShape], and values or distances that are not finite [ErrNonFinite].
func Diameter(x mat.Matrix) (float64, error) { return kernel.Diameter(x) }
