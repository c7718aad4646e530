package rff

import (
	"cmp"
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/measure"
	"github.com/rff/rff/internal/spectral"
)

// Gram writes the exact kernel matrix, k(x_i, y_j) for the rows of x and y, to dst
// and returns it. The values are those of Eval, to rounding. If k has a Validate
// method, as a [Kernel] does, its error is returned.
//
// Different widths are [ErrShape]. Data or kernel values that are not finite are
// [ErrNonFinite].
func Gram(dst *mat.Dense, k Evaluator, x, y mat.Matrix) (*mat.Dense, error) {
	return measure.Gram(dst, k, x, y)
}

// Accuracy is the error |z(x)·z(y) - k(x, y)| over all n² entries of a kernel matrix.
type Accuracy struct {
	MaxError float64 // the largest, which is what the bounds bound
	RMSError float64 // the root mean square
}

// Audit measures how well m approximates the symmetric kernel k on every pair of
// rows of x, each row with itself included. It takes O(n²F) time, and memory that
// does not grow with n. An error that stops falling as features are added shows
// that m and k disagree, as when a kernel's Sample does not match its Eval.
//
// It returns the errors of m.Transform and of [Gram], or that of ctx.
func Audit(ctx context.Context, m Transformer, k Evaluator, x mat.Matrix) (Accuracy, error) {
	a, err := measure.Audit(ctx, m, k, x)
	return Accuracy(a), err
}

// Calibrate returns a small map whose [Audit] on x has a MaxError of at most eps.
// It draws and audits maps of about a dozen sizes, each from cfg, so with a Seed
// the result is [New] of cfg at the chosen NumFrequencies. A thousand or two
// typical rows are enough; the promise is for these rows, and others fare a little
// worse.
//
// cfg.NumFrequencies, if set, caps the search and so its memory, which is that of two maps.
// Calibrate gives up with [ErrTooLarge] as soon as the errors show that the cap, or the
// library's limit, is too low.
// It gives up with [ErrParameter] on an error that stops falling, or that chance
// cannot explain: then the kernel's Sample and Eval disagree, or eps is under what
// rounding or the sampling's bias allows.
func Calibrate(ctx context.Context, cfg Config, x mat.Matrix, eps float64) (*FeatureMap, error) {
	if err := cmp.Or(errs.NotNil("ctx", ctx), errs.Positive("eps", eps), limit.Width(cfg.InputDim)); err != nil {
		return nil, err
	}
	if cfg.NumFrequencies < 0 {
		return nil, errs.Parameter("NumFrequencies is %d, but must be a cap or 0", cfg.NumFrequencies)
	}
	return measure.Calibration[*FeatureMap]{
		Kernel: cfg.Kernel, Scheme: spectral.Scheme(cfg.Sampling), InputDim: cfg.InputDim, X: x, Eps: eps, Cap: cfg.NumFrequencies,
		Draw: func(numFrequencies int) (*FeatureMap, error) {
			sized := cfg
			sized.NumFrequencies = numFrequencies
			return sized.draw(ctx)
		},
	}.Run(ctx)
}

// MedianLengthScale returns the median of the nonzero Euclidean distances between
// rows of x, the usual first choice of a length scale. Past 1000 rows, or fewer if
// they have over 500 columns, it uses a fixed subsample.
//
// Fewer than two rows are [ErrShape], rows that are all equal [ErrParameter], and
// values or distances that are not finite [ErrNonFinite].
func MedianLengthScale(x mat.Matrix) (float64, error) { return measure.MedianDistance(x) }

// Diameter returns an upper bound on the largest distance between rows of x, at
// most twice the true value, in O(nd) time. It is the lesser of the diagonal of the
// bounding box and twice the largest distance from the mean.
//
// No rows are [ErrShape], and values or distances that are not finite [ErrNonFinite].
func Diameter(x mat.Matrix) (float64, error) { return measure.Diameter(x) }
