package learn

import (
	"cmp"
	"context"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/matrix"
)

// FitRidge minimises Σ |y_i - W z(x_i) - b|² + alpha |W|² exactly, for any number of
// columns of y, in O(nF²) time and O(F²) memory.
//
// One alpha takes one pass over the rows. A search takes a second, about four
// times the time in all, and picks the least exact leave-one-out error. It leaves out
// candidates under 1e-13 of the trace of the centred ZᵀZ, which rounding would decide.
// Where they look like accidental copies, equal rows are left out together.
//
// A singular system is rff.ErrParameter, naming the alpha to raise. Rows that do not
// match are rff.ErrShape, values that are not finite or are over 1e140
// rff.ErrNonFinite, and more than 2^15 features or targets rff.ErrTooLarge.
func FitRidge(ctx context.Context, m rff.Transformer, x, y mat.Matrix, opts Options) (*Regressor, error) {
	r, d, err := start(ctx, m, x, opts)
	if err != nil {
		return nil, err
	}
	t, err := matrixTargets(y)
	if err != nil {
		return nil, err
	}
	return asRegressor(fitRidge(r, m, d, t))
}

// FitRidgeClassifier is [FitRidge] on labels, which may be any ints, coded as +1 for
// each class against -1 for the rest. It gives scores but not probabilities. Fewer
// than two classes are rff.ErrParameter.
func FitRidgeClassifier(ctx context.Context, m rff.Transformer, x mat.Matrix, labels []int, opts Options) (*Classifier, error) {
	r, d, err := start(ctx, m, x, opts)
	if err != nil {
		return nil, err
	}
	classes, err := classesOf(labels, d.Rows)
	if err != nil {
		return nil, err
	}
	model, err := fitRidge(r, m, d, labelTargets(labels, classes))
	return asClassifier(model, classes, false, err)
}

func start(ctx context.Context, m rff.Transformer, x mat.Matrix, opts Options) (run, *dataset, error) {
	r, err := newRun(ctx, opts)
	if err != nil {
		return r, nil, err
	}
	d, err := r.open(m, x)
	return r, d, err
}

func fitRidge(r run, m rff.Transformer, d *dataset, t targets) (*linear, error) {
	if err := d.setTargets(t); err != nil {
		return nil, err
	}
	s, err := gather(r, d)
	if err != nil {
		return nil, err
	}
	alphas := s.candidates(r.alphas)
	best := choice{alpha: alphas[0]}
	if len(alphas) > 1 {
		if best, err = leaveOneOut(r, d, s, alphas); err != nil {
			return nil, err
		}
	}
	model, _, err := s.solve(r, m, best.alpha)
	return model, err
}

// solve returns the ridge model, and the Cholesky factor of ZᵀZ + alpha I.
func (s *statistics) solve(r run, m rff.Transformer, alpha float64) (*linear, matrix.View, error) {
	l, ok := r.Cholesky(s.gram(), alpha)
	coef, mean := s.moments(), s.mean()
	intercepts := mean[s.features:]
	if ok {
		r.Solve(coef, l)
		for t := range intercepts {
			intercepts[t] -= floats.Dot(coef.Row(t), mean[:s.features])
		}
	}
	if err := r.Ctx.Err(); err != nil {
		return nil, l, err
	}
	if !ok || cmp.Or(matrix.Finite("", 0, coef), errs.AllFinite("", 0, intercepts)) != nil {
		return nil, l, errs.Parameter("the system is singular at alpha = %g; use a larger alpha, or leave Alphas empty to search", alpha)
	}
	return newLinear(m, coef, intercepts, alpha), l, r.report("solve", 1, 1)
}
