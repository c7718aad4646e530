// Package solve fits penalised linear models to [design.Features], and chooses their penalty
// alpha. It knows nothing of maps or of saved models.
//
// Ridge regression minimises Σ w_i |y_i - W z_i - b|² + alpha |W|²: directly, from the statistics
// of the features or in the space of the rows, or by conjugate gradients. Logistic regression
// minimises Σ -w_i ln p(class_i | z_i) + alpha |W|²/2 by L-BFGS, with a sigmoid for two classes
// and a softmax for more. The two iterative methods share their preconditioners. They take their steps
// in float32 where they can, and only a pass in float64 ends them.
package solve

import (
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/matrix"
)

// A Solution is W and b at an alpha.
type Solution struct {
	Coef       matrix.View // targets x F
	Intercepts []float64
	Alpha      float64
	Search     Search
}

// A Search is how a search of ridge regression ended.
type Search struct {
	// Criterion is about the logarithm of the held-out loss over a constant's, or +Inf if no alpha was judged.
	Criterion float64
	// IsLopsided says that leave-one-out could not go as low as the smaller features may need, as [RidgeIterative] can.
	IsLopsided bool
}

func (s Solution) finite() bool {
	return matrix.Finite("", 0, s.Coef) == nil && errs.AllFinite("", 0, s.Intercepts) == nil
}

func errSingular(alpha float64) error {
	return errs.Parameter("the system is singular at alpha = %g; use a larger alpha, or leave Alphas empty to search", alpha)
}

const (
	// AlphaFloor, times the trace of the centred ZᵀZ, is the least alpha that rounding does not decide.
	AlphaFloor = 1e-13
	// residualFloor, times yᵀy, is the least residual sum of squares that cancellation does not.
	residualFloor = 1e-12
)

// chooseAlpha is the stage that every search reports.
const chooseAlpha = "choose alpha"
