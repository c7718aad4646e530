package kernel

import (
	"cmp"
	"errors"
	"slices"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/matrix"
)

// User is the kind of an rff.Kernel that is not built in. It is neither registered nor saved.
var User = &Kind{
	name: "User",
	check: func(t Tree, dim int) error {
		if err := errs.NotNil("Kernel", t.User); err != nil {
			return err
		}
		return userError(t.User.Validate(dim))
	},
	compile: func(_ *compiler, k *Kernel, a axes) (node, traits, error) {
		return &user{k.Tree.User, k.Tree.UserMoments, a}, userTraits(a.dim), nil
	},
}

// userTraits guesses at the cost, from a scalar loop.
func userTraits(dim int) traits {
	return traits{cost: 16 * float64(dim+16), extreme: true, external: true}
}

// user is a kernel that is not built in, under whatever ARD encloses it.
type user struct {
	kernel  ShiftInvariant
	claimed func(dim int) (Moments, error) // nil if it is no Momenter
	axes    axes
}

func (u *user) eval(x, y []float64) float64 {
	if u.axes.each == nil {
		return u.kernel.Eval(x, y)
	}
	n := len(x)
	both := make([]float64, 2*n)
	for i, scale := range u.axes.active {
		both[i] = x[i] * scale
		both[n+i] = y[i] * scale
	}
	return u.kernel.Eval(both[:n:n], both[n:])
}

func (u *user) fill(dst, x matrix.View, t *tile) { t.evalEach(dst, x, u) }

func (u *user) addGradient(grad, x, y []float64, weight float64) {
	addDifferences(u, grad, x, y, weight)
}

// addDifferences is addGradient by central differences, with steps in proportion to x-y.
func addDifferences(f function, grad, x, y []float64, weight float64) {
	const share = 0x1p-16 // near the cube root of the rounding, where the two errors balance
	moved := slices.Clone(x)
	for i, v := range x {
		up, down := v+share*(v-y[i]), v-share*(v-y[i])
		if up == down {
			continue
		}
		moved[i] = up
		rise := f.eval(moved, y)
		moved[i] = down
		rise -= f.eval(moved, y)
		moved[i] = v
		grad[i] += weight * rise / (up - down)
	}
}

func (u *user) draw(w []float64, v *variates) {
	drawn := make([]float64, len(w))
	u.kernel.Sample(drawn, v.rnd)
	for i, scale := range u.axes.active {
		w[i] += drawn[i] * scale
	}
}

func (*user) isotropic() (scaleMixture, bool) { return scaleMixture{}, false }
func (*user) tail() (tail, bool)              { return tail{}, false }

// moments fills in what the user left unknown. Nothing says how the moments
// are shared among the columns, so the shortest length scale stands for all.
func (u *user) moments() (Moments, error) {
	if u.claimed == nil {
		return Moments{}, errs.Unsupported("%T does not implement Momenter; FiniteSetBound needs no moments", u.kernel)
	}
	m, err := u.claimed(u.axes.dim)
	if err != nil {
		return Moments{}, userError(err)
	}
	if !(m.SecondMoment > 0 && m.SquaredGradientBound >= 0 && m.VarianceBound >= 0) {
		return Moments{}, errs.Parameter("%T has Moments %+v; SecondMoment must be positive, and the others not negative", u.kernel, m)
	}
	_, most := u.axes.squares()
	return Moments{
		SecondMoment:         scaled(m.SecondMoment, most),
		SquaredGradientBound: scaled(cmp.Or(m.SquaredGradientBound, m.SecondMoment), most),
		VarianceBound:        min(1, cmp.Or(m.VarianceBound, 1)),
	}, nil
}

// userError gives a user's error a sentinel, if it has none.
func userError(err error) error {
	for _, sentinel := range []error{nil, errs.ErrParameter, errs.ErrShape, errs.ErrNonFinite, errs.ErrTooLarge, errs.ErrUnsupported} {
		if errors.Is(err, sentinel) {
			return err
		}
	}
	return errs.Parameter("Kernel: %w", err)
}
