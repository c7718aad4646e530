package spectral

import (
	"cmp"
	"errors"

	"github.com/rff/rff/internal/errs"
)

// userLaw is a kernel that is not built in, under whatever ARD encloses it.
type userLaw struct {
	kernel  Kernel
	claimed func(dim int) (Moments, error) // nil if it is no Momenter
	axes    axes
}

func (l userLaw) Eval(x, y []float64) float64 {
	if l.axes.each == nil {
		return l.kernel.Eval(x, y)
	}
	n := len(x)
	both := make([]float64, 2*n)
	for i, scale := range l.axes.active {
		both[i], both[n+i] = x[i]*scale, y[i]*scale
	}
	return l.kernel.Eval(both[:n:n], both[n:])
}

func (l userLaw) add(w []float64, v *variates) {
	drawn := make([]float64, len(w))
	l.kernel.Sample(drawn, v.rnd)
	for i, scale := range l.axes.active {
		w[i] += drawn[i] * scale
	}
}

func (userLaw) uniforms() (int, bool)           { return 0, false }
func (userLaw) isotropic() (scaleMixture, bool) { return scaleMixture{}, false }

// moments fills in what the user left unknown. Nothing says how the moments
// are shared among the columns, so the shortest length scale stands for all.
func (l userLaw) moments() (Moments, error) {
	if l.claimed == nil {
		return Moments{}, errs.Unsupported("%T does not implement Momenter; FiniteSetBound needs no moments", l.kernel)
	}
	m, err := l.claimed(l.axes.dim)
	if err != nil {
		return Moments{}, UserError(err)
	}
	if !(m.SecondMoment > 0 && m.SquaredGradientBound >= 0 && m.VarianceBound >= 0) {
		return Moments{}, errs.Parameter("%T has Moments %+v; SecondMoment must be positive, and the others not negative", l.kernel, m)
	}
	_, _, most := l.axes.summary()
	return Moments{
		SecondMoment:         scaled(m.SecondMoment, most),
		SquaredGradientBound: scaled(cmp.Or(m.SquaredGradientBound, m.SecondMoment), most),
		VarianceBound:        min(1, cmp.Or(m.VarianceBound, 1)),
	}, nil
}

// UserError gives a user's error a sentinel, if it has none.
func UserError(err error) error {
	for _, sentinel := range []error{nil, errs.ErrParameter, errs.ErrShape, errs.ErrNonFinite, errs.ErrTooLarge, errs.ErrUnsupported} {
		if errors.Is(err, sentinel) {
			return err
		}
	}
	return errs.Parameter("Kernel: %w", err)
}
