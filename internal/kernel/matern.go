package kernel

import (
	"cmp"
	"math"
	"math/rand/v2"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/simd"
)

// Matern is the kind of rff.Matern.
var Matern = &Kind{
	name: "Matern", number: 4, fields: scalars{shape: "Nu"},
	check: func(t Tree, _ int) error {
		if math.IsInf(t.Shape, 1) {
			return errs.Parameter("Matern.Nu is +Inf; that limit is the Gaussian kernel")
		}
		return cmp.Or(errs.Positive("Matern.Nu", t.Shape), checkLengthScale("Matern.LengthScale", t.LengthScale))
	},
	compile: func(_ *compiler, k *Kernel, a axes) (node, traits, error) {
		return compileRadial(matern{k.Tree.Shape}, a.over(k.Tree.LengthScale))
	},
}

// EvalMatern is rff.Matern's Eval.
func EvalMatern(t Tree, x, y []float64) float64 {
	return matern{t.Shape}.value(t.squaredDistance(x, y))
}

// matern's frequencies are Student's t with 2 nu degrees of freedom (Rasmussen and
// Williams, 2006, section 4.2.1): normal, with an inverse-gamma variance.
type matern struct{ nu float64 }

func (k matern) value(r2 float64) float64 { return maternFunction(k.nu, math.Sqrt(r2)) }

func (k matern) values(dst, squares []float64, gain float64) {
	if k.vectorised() {
		simd.Matern(dst, squares, gain, k.nu)
		return
	}
	for j, r2 := range squares {
		dst[j] = r2
		if !math.IsNaN(r2) {
			dst[j] = k.value(r2)
		}
	}
}

func (k matern) vectorised() bool { return k.nu == 0.5 || k.nu == 1.5 || k.nu == 2.5 }

// slope follows from (z^ν K_ν)' = -z^ν K_(ν-1), and K_(ν-1) = K_(1-ν): it is a
// multiple of the Matern function of order |ν-1| at the same z.
func (k matern) slope(r2 float64) float64 {
	nu := k.nu
	if nu == 1 { // order 0 is only a limit
		nu += 0x1p-40
	}
	order := math.Abs(nu - 1)
	lower := maternFunction(order, math.Sqrt(r2*(nu/order)))
	if nu > 1 {
		return -nu / order / 2 * lower
	}
	return -nu * math.Gamma(order) / math.Gamma(nu) / 2 * math.Pow(nu*r2/2, -order) * lower
}

func (k matern) slopeProfile() (profile, float64, float64, bool) {
	if k.nu <= 1 {
		return nil, 0, 0, false
	}
	ratio := k.nu / (k.nu - 1)
	return matern{k.nu - 1}, 1 / math.Sqrt(ratio), -ratio / 2, true
}

// maxMaternDeviation is a cap: a phase past 2^52 turns has cosine 1, which at nu = 0.05
// would add 0.018 to the kernel.
const maxMaternDeviation = 0x1p26

func (k matern) deviation(v *variates) float64 { return k.deviationAt(v.gamma(k.nu)) }

func (k matern) deviationAt(gammaVariate float64) float64 {
	return min(math.Sqrt(k.nu/gammaVariate), maxMaternDeviation)
}

func (matern) uniforms() int { return 1 }

// nearlyGaussian is the nu from which the tail is all but the Gaussian's.
const nearlyGaussian = 10

// heavyTail has the Gamma variate that divides a Student's t, at its small values.
func (k matern) heavyTail(a axes) (tail, bool) {
	t := gammaTail(k.nu)
	t.to = math.Log(k.nu)
	t.from = t.to - min(tailDepth/k.nu+1, 2*heavyReach)
	t.add = func(w []float64, variate float64, rnd *rand.Rand, _ []float64) {
		deviation := k.deviationAt(variate)
		for i, scale := range a.active {
			w[i] += deviation * rnd.NormFloat64() * scale
		}
	}
	return t, k.nu < nearlyGaussian
}

func (k matern) unitMoments() Moments {
	m := Moments{math.Inf(1), math.Inf(1), varianceLightTail}
	if k.nu > 1 {
		m.SecondMoment = k.nu / (k.nu - 1)
	}
	switch {
	case k.nu < 0.5:
		m.VarianceBound = varianceMonotone
	case k.nu == 0.5:
		m.SquaredGradientBound = 1
	case k.nu == 1.5:
		m.SquaredGradientBound = 3 / (math.E * math.E)
	case k.nu == 2.5:
		m.SquaredGradientBound = 5 * math.Pow(math.Phi, 6) * math.Exp(-2*math.Phi) / 9
	case k.nu > 1e4: // E[deviation]² <= E[deviation²], and the Gamma ratio below would cancel
		m.SquaredGradientBound = m.SecondMoment / math.E
	default:
		top, _ := math.Lgamma(k.nu - 0.5)
		bottom, _ := math.Lgamma(k.nu)
		m.SquaredGradientBound = min(1, k.nu*math.Exp(2*(top-bottom)-1))
	}
	return m
}

// maternFunction returns 2^(1-nu) z^nu K_nu(z) / Gamma(nu) at z = sqrt(2 nu) r.
//
// That is E exp(-z²/(4G)) for G ~ Gamma(nu), and the trapezoid rule in ln G,
// centred on the integrand's peak, converges geometrically: 30 to 100 terms
// give about 13 digits.
func maternFunction(nu, r float64) float64 {
	if nu > 1e15 {
		return math.Exp(-r * r / 2)
	}
	z := math.Sqrt(2*nu) * r
	switch {
	case z == 0:
		return 1
	case z > 1e150:
		return 0
	case nu == 0.5:
		return math.Exp(-z)
	case nu == 1.5:
		return (1 + z) * math.Exp(-z)
	case nu == 2.5:
		return (1 + z + z*z/3) * math.Exp(-z)
	}
	s := math.Hypot(nu, z)
	excess := z * (z / (s + nu)) // s - nu
	peak := math.Exp(nu*math.Log1p(excess/(2*nu)) - excess + logGammaMode(nu))
	if peak == 0 {
		return 0
	}
	m, b := (nu+s)/2, excess/2
	h := min(0.2, 0.5/math.Sqrt(s))
	sum := 1.0
	for _, step := range [...]float64{h, -h} {
		for j := 1.0; ; j++ {
			u := j * step
			f := nu*u - m*math.Expm1(u) - b*math.Expm1(-u)
			if !(f > -40) {
				break
			}
			sum += math.Exp(f)
		}
	}
	return min(1, h*sum*peak)
}
