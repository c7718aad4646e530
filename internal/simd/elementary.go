package simd

import (
	"math"
	"unsafe"
)

// The functions of this file set dst[i] from x[i]. dst may be x, and must not
// otherwise overlap it. An element's bits do not depend on its place, and NaN gives NaN.

// Minimax coefficients of Q, where exp(r) = 1 + r + r² Q(r) for |r| <= ln(2)/2.
// Before rounding, their relative errors in exp(r) - 1 are 1.8e-17 and 1.3e-8.
var (
	exp64 = []float64{
		0.5000000000000006, 0.16666666666666588, 0.041666666666576105, 0.00833333333338996, 0.0013888888931795854,
		0.00019841269718343527, 2.48015049779832e-05, 2.755740786179433e-06, 2.762616174103632e-07, 2.5053777922978115e-08,
	}
	exp32 = []float64{0.4999999814396811, 0.16666543176578746, 0.04166720181640401, 0.008366580475418262, 0.00138825075828085}
)

// Minimax coefficients of 2^r for |r| <= 1/2, exact at 0. Before rounding, the relative error is 2.2e-16.
var exp2 = []float64{
	1, 0.6931471805599492, 0.240226506959091, 0.05550410866448179, 0.009618129107983125, 0.0013333558225804207,
	0.00015403529994273532, 1.5252659425667804e-05, 1.3215653577174096e-06, 1.0208323348127871e-07, 7.038183080667656e-09,
}

// Minimax coefficients of P and Q, where erf(x) = x P(x²)/Q(x²) from 0 to 6, and to 4, past
// which erf rounds to 1. Before rounding, their relative errors are 4.5e-17 and 2.5e-8.
// All are positive, so no sum cancels.
var (
	erf64 = [2][]float64{{
		1.1283791670955126, 0.22144046696808323, 0.06634572659668835, 0.006958688396755611, 0.0008619047664503472,
		5.772518131775295e-05, 3.942527166644198e-06, 1.722218476353892e-07, 6.838145318830199e-09, 1.7442627294565503e-10,
		3.3263640160869704e-12, 2.172028835662781e-14, 1.5078816900088184e-17,
	}, {
		1, 0.5295798375452772, 0.13532398181385266, 0.022126511015736483, 0.002586362823877148,
		0.00022844426590455923, 1.5686796185692898e-05, 8.462870035396584e-07, 3.5649517509475336e-08, 1.1391147153007182e-09,
		2.5707482138541836e-11, 3.2704901994379544e-13, 8.558590141228747e-16,
	}}
	erf32 = [2][]float64{
		{1.1283791393133353, 0.19354392918820323, 0.05310158937564534, 0.0038832952434676915, 0.0002845648170818332, 1.986790385534355e-06},
		{1, 0.5048563969763776, 0.11534952635448113, 0.015207151246835676, 0.001185559471766866, 3.742020314218302e-05},
	}
)

// elementary holds the functions' constants, laid out as _asm expects.
type elementary[T Float] struct {
	one, minusOne, minusTwo, signBit T
	log2E, ln2High, ln2Low           T
	rounder                          T        // 1.5 times the first float with no fraction, plus the exponent of 1/2
	lowest, highest                  T        // where exp's power of two is 0, and infinite
	saturation                       T        // past which tanh rounds to 1
	exp                              [12]T    // of 2 exp(r)
	erfEnd                           T        // the largest x² that P and Q take
	erf                              [2][13]T // of P and Q
	exp2                             [11]T
}

func newElementary[T Float]() elementary[T] {
	const ln2High = 0.693359375
	e := elementary[T]{
		one: 1, minusOne: -1, minusTwo: -2, signBit: T(math.Copysign(0, -1)), log2E: math.Log2E, ln2High: ln2High, ln2Low: math.Ln2 - ln2High,
		rounder: 0x1.8p52 + 1022, lowest: -708.4, highest: 710.5, saturation: 20, exp: [12]T{2, 2}, erfEnd: 6 * 6,
	}
	exp, erf := exp64, erf64
	if sizeOf[T]() == 4 {
		e.rounder, e.lowest, e.highest, e.erfEnd = 0x1.8p23+126, -87.3, 89.4, 4*4
		exp, erf = exp32, erf32
	}
	for i, c := range exp {
		e.exp[2+i] = T(2 * c)
	}
	Convert(e.exp2[:], exp2)
	for p, coefficients := range erf {
		for i, c := range coefficients {
			e.erf[p][i] = T(c)
		}
	}
	return e
}

// Exp computes exp(gain x), to a relative error of 6e-16, or 3e-7 in float32, once gain x is
// rounded. SIMD code gives 0 in place of anything under 1.5 times the smallest normal number.
func Exp[T Float](dst, x []T, gain T) {
	if Available() {
		elementwise(expEach, dst, x, [4]T{gain})
		return
	}
	for i, v := range x {
		dst[i] = T(math.Exp(float64(gain * v)))
	}
}

// ModerateExp2 computes 2^(gain x) for gain x within ±1000, to a relative error of 6e-16 once that is rounded.
// It takes two thirds of the time of Exp, as it guards against nothing, not even NaN. It exists only where Available.
func ModerateExp2(dst, x []float64, gain float64) {
	const rounder = 0x1.8p52 // 1.5 times the first float with no fraction
	elementwise(exp2Each, dst, x, [4]float64{gain, rounder})
}

// Tanh computes scale tanh(x), to a relative error of 1e-15, or 4e-7 in float32.
func Tanh[T Float](dst, x []T, scale T) {
	if Available() {
		elementwise(tanhEach, dst, x, [4]T{scale})
		return
	}
	for i, v := range x {
		dst[i] = scale * T(math.Tanh(float64(v)))
	}
}

// Erf computes scale erf(x), as accurately as Tanh.
func Erf[T Float](dst, x []T, scale T) {
	if Available() {
		elementwise(erfEach, dst, x, [4]T{scale})
		return
	}
	for i, v := range x {
		dst[i] = scale * T(math.Erf(float64(v)))
	}
}

// Matern computes the Matérn kernel at the squared distances gain x, for nu = 0.5, 1.5 or 2.5.
func Matern(dst, x []float64, gain, nu float64) {
	var linear, square float64
	switch nu {
	case 0.5:
	case 1.5:
		linear = 1
	case 2.5:
		linear, square = 1, 1.0/3
	default:
		panic("simd: no closed form for this Matern kernel")
	}
	gain *= 2 * nu
	if Available() {
		elementwise(maternEach, dst, x, [4]float64{1, -linear, square, gain})
		return
	}
	for i, v := range x {
		r := min(math.Sqrt(gain*v), 1000)
		dst[i] = min(1, (1+r*(linear+r*square))*math.Exp(-r))
	}
}

// Reciprocal computes 1/x.
func Reciprocal(dst, x []float64) {
	if Available() {
		elementwise(reciprocalEach, dst, x, [4]float64{})
		return
	}
	for i, v := range x {
		dst[i] = 1 / v
	}
}

// maxElementwise bounds the elements of one call, which cannot be preempted.
const maxElementwise = 1 << 14

func elementwise[T Float](r routine, dst, x []T, parameters [4]T) {
	dst = dst[:len(x)]
	a := args{w: unsafe.Pointer(&parameters), consts: unsafe.Pointer(&tablesOf[T]().elementary)}
	for len(x) >= lanes[T]() {
		n := min(len(x), maxElementwise) &^ (lanes[T]() - 1)
		a.dst, a.x, a.count = writing(dst[:n]), reading(x[:n]), vectors[T](n)
		run[T](r, &a)
		dst, x = dst[n:], x[n:]
	}
	if len(x) > 0 {
		var padded [maxLanes]T
		copy(padded[:], x)
		a.dst, a.x, a.count = unsafe.Pointer(&padded), unsafe.Pointer(&padded), 1
		run[T](r, &a)
		copy(dst, padded[:])
	}
}
