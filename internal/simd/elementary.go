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

// Minimax coefficients of P, where erfc(x) = exp(-x P(x)) from 0 to 6, and to 4, past
// which erf rounds to 1. Before rounding, their relative errors in erf are 2.6e-16 and 3.6e-8.
var (
	erf64 = []float64{
		1.1283791670955123, 0.6366197723676833, 0.10277260329600622, -0.019128446873292394, -0.00020919626914477497,
		0.0016962177968775347, -0.0005901803417242558, 2.606325070211002e-05, 6.403701409846706e-05, -2.8880703552981944e-05,
		2.2045530514731705e-06, 4.175759150847076e-06, -2.9232707918457332e-06, 1.1668388112694196e-06, -3.304589234186685e-07,
		6.967062646702972e-08, -1.0947937933184436e-08, 1.249378221131747e-09, -9.787831893750544e-11, 4.701421866391217e-12,
		-1.0412346556609257e-13,
	}
	erf32 = []float64{
		1.1283792071942786, 0.6366164860493531, 0.10281453175816793, -0.01932220107497938, 0.0002065960325938698,
		0.0012509629549374637, -0.00038066826431032137, 4.065454515695409e-05,
	}
)

// elementary holds the functions' constants, laid out as _asm expects.
type elementary[T Float] struct {
	one, minusTwo, signBit T
	log2E, ln2High, ln2Low T
	rounder                T     // 1.5 times the first float with no fraction, plus the exponent of 1/2
	lowest, highest        T     // where exp's power of two is 0, and infinite
	saturation             T     // past which tanh rounds to 1
	exp                    [12]T // of 2 exp(r)
	erfEnd                 T
	erf                    [21]T // of -P
}

func newElementary[T Float]() elementary[T] {
	const ln2High = 0.693359375
	e := elementary[T]{
		one: 1, minusTwo: -2, signBit: T(math.Copysign(0, -1)), log2E: math.Log2E, ln2High: ln2High, ln2Low: math.Ln2 - ln2High,
		rounder: 0x1.8p52 + 1022, lowest: -708.4, highest: 710.5, saturation: 20, exp: [12]T{2, 2}, erfEnd: 6,
	}
	exp, erf := exp64, erf64
	if sizeOf[T]() == 4 {
		e.rounder, e.lowest, e.highest, e.erfEnd = 0x1.8p23+126, -87.3, 89.4, 4
		exp, erf = exp32, erf32
	}
	for i, c := range exp {
		e.exp[2+i] = T(2 * c)
	}
	for i, c := range erf {
		e.erf[i] = T(-c)
	}
	return e
}

// Exp computes exp(gain x), to a relative error of 6e-16, or 3e-7 in float32, once gain x is
// rounded. Vector code gives 0 in place of anything under 1.5 times the smallest normal number.
func Exp[T Float](dst, x []T, gain T) {
	if Available() {
		elementwise(expEach, dst, x, [4]T{gain})
		return
	}
	for i, v := range x {
		dst[i] = T(math.Exp(float64(gain * v)))
	}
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
	if gain *= 2 * nu; Available() {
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
