package simd

import (
	"math"
	"unsafe"
)

// An Op is what happens to a sum t on its way to the output.
// Up to Identity, the order is that of the cases in _asm. The rest need more
// registers than a tile leaves, and follow Identity while its output is in cache.
type Op int

// The operations. Cos and CosSin take t in turns.
const (
	Cos        Op = iota // scale cos(2 pi t)
	CosSin               // scale cos(2 pi t), then scale sin(2 pi t): two outputs
	ReLU                 // scale max(t, 0)
	Step                 // scale where t > 0, else 0
	Accumulate           // t is added to the output
	Identity             // t
	ScaledErf            // scale erf(t)
	ScaledTanh           // scale tanh(t)
)

// Width is the number of outputs for each sum.
func (op Op) Width() int {
	if op == CosSin {
		return 2
	}
	return 1
}

// Minimax coefficients of P, where sin(2 pi u) = u P(u²) for |u| <= 1/4.
// Before rounding their errors are 9e-17 and 3.4e-9.
var (
	sine64 = []float64{
		6.28318530717958, -41.34170224039508, 81.6052492750263, -76.70585964746968,
		42.05868830539558, -15.094471616749454, 3.8169974295671563, -0.6909358876280237,
	}
	sine32 = []float64{6.283185160089722, -41.34165503147942, 81.60100407735655, -76.54978238761346, 39.53670676201484}
)

// An Activation is an Op with its scale.
type Activation[T Float] struct {
	Op Op
	// Stream says that the output is far larger than any cache, so that Mul may
	// write past them, and save reading each line first.
	Stream bool
	consts struct { // laid out as _asm expects
		scale, quarter, signBit T
		poly                    [8]T // times scale
	}
}

// NewActivation returns op at the given scale, which Accumulate and Identity ignore.
func NewActivation[T Float](op Op, scale float64) *Activation[T] {
	a := &Activation[T]{Op: op}
	a.consts.scale, a.consts.quarter, a.consts.signBit = T(scale), 0.25, T(math.Copysign(0, -1))
	poly := sine64
	if sizeOf[T]() == 4 {
		poly = sine32
	}
	for i, c := range poly {
		a.consts.poly[i] = T(c * scale)
	}
	return a
}

// Scale returns the scale.
func (a *Activation[T]) Scale() float64 { return float64(a.consts.scale) }

// inTile is the part of op that a tile does.
func (op Op) inTile() Op { return min(op, Identity) }

// finish does the rest of the Op to a row of a tile's output.
func (a *Activation[T]) finish(row []T) {
	switch a.Op {
	case ScaledErf:
		Erf(row, row, a.consts.scale)
	case ScaledTanh:
		Tanh(row, row, a.consts.scale)
	}
}

// Apply activates the sums x[i]*gain[i] + bias[i] into dst, which must not
// overlap x unless it is x and the Op has one output. A nil gain is all ones,
// and a nil bias all zeros.
func (a *Activation[T]) Apply(dst, x, gain, bias []T) {
	dst = dst[:len(x)*a.Op.Width()]
	if !Available() {
		a.applyPortable(dst, x, gain, bias)
		return
	}
	group := groupVectors * active.vectorBytes / sizeOf[T]()
	whole := len(x) &^ (group - 1)
	if whole > 0 {
		a.applyGroups(dst, x[:whole], gain, bias)
	}
	if whole < len(x) {
		a.applyTail(dst[whole*a.Op.Width():], x[whole:], from(gain, whole), from(bias, whole), group)
	}
}

// from is s[i:], for a slice that may be nil.
func from[T Float](s []T, i int) []T {
	if s == nil {
		return nil
	}
	return s[i:]
}

func (a *Activation[T]) applyGroups(dst, x, gain, bias []T) {
	groupBytes := groupVectors * active.vectorBytes
	t := tablesOf[T]()
	call := args{
		dst: writing(dst[:len(x)*a.Op.Width()]), x: reading(x),
		w: unsafe.Pointer(&t.ones), bias: unsafe.Pointer(&t.zeros), consts: unsafe.Pointer(&a.consts),
		dstStep: groupBytes * a.Op.Width(), count: len(x) * sizeOf[T]() / groupBytes, op: a.Op.inTile(),
	}
	if gain != nil {
		call.w, call.wStride = reading(gain[:len(x)]), groupBytes
	}
	if bias != nil {
		call.bias, call.biasStep = reading(bias[:len(x)]), groupBytes
	}
	run[T](pointwise, &call)
	a.finish(dst[:len(x)])
}

// applyTail pads less than a group to a whole one.
func (a *Activation[T]) applyTail(dst, x, gain, bias []T, group int) {
	var in [3][maxGroup]T
	var out [2 * maxGroup]T
	copy(in[0][:], x)
	if gain != nil {
		copy(in[1][:], gain[:len(x)])
		gain = in[1][:]
	}
	if bias != nil {
		copy(in[2][:], bias[:len(x)])
	}
	copy(out[:], dst)
	a.applyGroups(out[:], in[0][:group], gain, in[2][:])
	copy(dst, out[:])
}
