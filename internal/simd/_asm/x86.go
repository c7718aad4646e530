package main

import "fmt"

// x86 is AVX2 with FMA, or AVX-512 F and DQ.
type x86 struct {
	*listing
	geometry
}

// zipOrder is the AVX-512 register that holds preZip's permutation.
const zipOrder vec = 31

var x86Registers = [...]string{"AX", "BX", "CX", "DX", "SI", "DI", "R8", "R9", "R10", "R11", "R12", "R13", "R14", "R15"}

func newAVX2(out *listing, elemBytes int) machine {
	return x86{out, geometry{
		elemBytes: elemBytes, vectorBytes: 32, registers: 16, panelVectors: 2, rowPanels: 4, unroll: 4, indexes: true,
	}}
}

// newAVX512 gives one row a single panel: it is bound by reading the L2 cache,
// which is twice as quick in one stream as in two.
func newAVX512(out *listing, elemBytes int) machine {
	return x86{out, geometry{
		elemBytes: elemBytes, vectorBytes: 64, registers: int(zipOrder), panelVectors: 4, rowPanels: 1, unroll: 2,
		streams: true, indexes: true, sharedUnits: true,
	}}
}

func (m x86) shape() geometry { return m.geometry }
func (m x86) avx512() bool    { return m.vectorBytes == 64 }
func (m x86) r(r reg) string  { return x86Registers[r] }

func (m x86) v(v vec) string {
	if m.avx512() {
		return fmt.Sprint("Z", int(v))
	}
	return fmt.Sprint("Y", int(v))
}

// precision is the last letter of a floating-point mnemonic.
func (m x86) precision() string {
	if m.elemBytes == 4 {
		return "S"
	}
	return "D"
}

func (m x86) binary(name string, dst, a, b vec) {
	m.op("%sP%s %s, %s, %s", name, m.precision(), m.v(b), m.v(a), m.v(dst))
}

func (m x86) enter(parkBytes int) {
	if parkBytes > 0 {
		parkBytes += 64
	}
	fmt.Fprintf(m, "$%d-8\n", parkBytes)
	m.op("MOVQ a+0(FP), %s", m.r(regArgs))
	if parkBytes > 0 {
		m.op("LEAQ 63(SP), %s", m.r(regPark))
		m.op("ANDQ $-64, %s", m.r(regPark))
	}
}

func (m x86) leave() {
	m.op("VZEROUPPER")
	m.op("RET")
}

func (m x86) compareAndJump(jump string, r reg, n int, label string) {
	m.op("CMPQ %s, $%d", m.r(r), n)
	m.op("%s %s", jump, label)
}

func (m x86) jumpIfLess(r reg, n int, label string)  { m.compareAndJump("JLT", r, n, label) }
func (m x86) jumpIfEqual(r reg, n int, label string) { m.compareAndJump("JEQ", r, n, label) }

func (m x86) jumpIfAtLeast(r reg, n int, label string) { m.compareAndJump("JGE", r, n, label) }

func (m x86) countDown(r reg, label string) {
	m.op("DECQ %s", m.r(r))
	m.op("JNE %s", label)
}

func (m x86) set(r reg, n int)     { m.op("MOVQ $%d, %s", n, m.r(r)) }
func (m x86) move(dst, src reg)    { m.op("MOVQ %s, %s", m.r(src), m.r(dst)) }
func (m x86) advance(r reg, n int) { m.op("ADDQ $%d, %s", n, m.r(r)) }

func (m x86) addReg(r, other reg) { m.op("ADDQ %s, %s", m.r(other), m.r(r)) }

func (m x86) loadIndex(r, from reg, shift int) {
	m.op("MOVQ (%s), %s", m.r(from), m.r(r))
	m.op("SHLQ $%d, %s", shift, m.r(r))
}

func (m x86) arg(field string) string     { return fmt.Sprintf("%s_%s(%s)", m.args, field, m.r(regArgs)) }
func (m x86) loadArg(r reg, field string) { m.op("MOVQ %s, %s", m.arg(field), m.r(r)) }
func (m x86) addArg(r reg, field string)  { m.op("ADDQ %s, %s", m.arg(field), m.r(r)) }

func (m x86) address(r reg, offset int) string {
	if base, index := r.parts(); index != 0 {
		return fmt.Sprintf("%d(%s)(%s*1)", offset, m.r(base), m.r(index))
	}
	return fmt.Sprintf("%d(%s)", offset, m.r(r))
}

func (m x86) load(v vec, base reg, offset int) {
	m.op("VMOVUPS %s, %s", m.address(base, offset), m.v(v))
}

func (m x86) store(v vec, base reg, offset int) {
	m.op("VMOVUPS %s, %d(%s)", m.v(v), offset, m.r(base))
}

func (m x86) storeFirst(v vec, base reg, offset int) {
	m.op("VMOVS%s X%d, %d(%s)", m.precision(), v, offset, m.r(base))
}

func (m x86) loadWidened(v vec, base reg) { m.op("VCVTPS2PD (%s), %s", m.r(base), m.v(v)) }

func (m x86) storeNarrowed(v vec, base reg) {
	name, half := "VCVTPD2PSY", "X"
	if m.avx512() {
		name, half = "VCVTPD2PS", "Y"
	}
	m.op("%s %s, %s%d", name, m.v(v), half, v)
	m.op("VMOVUPS %s%d, (%s)", half, v, m.r(base))
}

func (m x86) stream(v vec, base reg, offset int) {
	m.op("VMOVNTPS %s, %d(%s)", m.v(v), offset, m.r(base))
}

func (m x86) fence() { m.op("SFENCE") }

func (m x86) preparePrefetch(rows int) {
	m.op("IMUL3Q $%d, %s, %s", rows, m.arg("dstStride"), m.r(regAhead))
}

// prefetch looks at the tile below. Looking along the row would miss the start of each.
func (m x86) prefetch(base reg, offset int) {
	m.op("PREFETCHT1 %d(%s)(%s*1)", offset, m.r(base), m.r(regAhead))
}

// prefetchPanel looks eight steps ahead with AVX2, which covers a miss of the L2 cache.
func (m x86) prefetchPanel(base reg, offset int) {
	if !m.avx512() {
		m.op("PREFETCHT0 %d(%s)", offset+8*m.panelBytes(), m.r(base))
	}
}

func (m x86) prefetchFar(base reg) { m.op("PREFETCHT1 %s", m.address(base, 0)) }

func (m x86) splat(v vec, base reg, offset int) {
	m.op("VBROADCASTS%s %s, %s", m.precision(), m.address(base, offset), m.v(v))
}

func (m x86) loadFactor(v vec, base reg, offset int) { m.splat(v, base, offset) }
func (m x86) fmaFactor(acc, a, factor vec)           { m.fma(acc, a, factor) }
func (m x86) fma(acc, a, b vec)                      { m.binary("VFMADD231", acc, a, b) }
func (m x86) fms(acc, a, b vec)                      { m.binary("VFNMADD231", acc, a, b) }

func (m x86) horner(p, x, c, spare vec) (result, free vec) {
	m.binary("VFMADD213", p, x, c)
	return p, spare
}

func (m x86) mulFrom(v vec, base reg, offset int, _ vec) {
	m.op("VMULP%s %s, %s, %[3]s", m.precision(), m.address(base, offset), m.v(v))
}

func (m x86) hornerFrom(p, x vec, base reg, offset int, _ vec) (result vec) {
	m.op("VFMADD213P%s %s, %s, %s", m.precision(), m.address(base, offset), m.v(x), m.v(p))
	return p
}

func (m x86) copy(dst, a vec)         { m.op("VMOVAPS %s, %s", m.v(a), m.v(dst)) }
func (m x86) zero(v vec)              { m.xor(v, v, v) }
func (m x86) add(dst, a, b vec)       { m.binary("VADD", dst, a, b) }
func (m x86) sub(dst, a, b vec)       { m.binary("VSUB", dst, a, b) }
func (m x86) mul(dst, a, b vec)       { m.binary("VMUL", dst, a, b) }
func (m x86) max(dst, a, b vec)       { m.binary("VMAX", dst, a, b) }
func (m x86) min(dst, a, b vec)       { m.binary("VMIN", dst, a, b) }
func (m x86) div(dst, a, b vec)       { m.binary("VDIV", dst, a, b) }
func (m x86) and(dst, a, b vec)       { m.binary("VAND", dst, a, b) }
func (m x86) xor(dst, a, b vec)       { m.binary("VXOR", dst, a, b) }
func (m x86) abs(dst, a, signBit vec) { m.binary("VANDN", dst, signBit, a) }
func (m x86) zipLow(dst, a, b vec)    { m.binary("VUNPCKL", dst, a, b) }
func (m x86) zipHigh(dst, a, b vec)   { m.binary("VUNPCKH", dst, a, b) }

func (m x86) sqrt(dst, a vec) { m.op("VSQRTP%s %s, %s", m.precision(), m.v(a), m.v(dst)) }

// integerSize is the last letter of a mnemonic that takes the elements as integers.
func (m x86) integerSize() string {
	if m.elemBytes == 4 {
		return "D"
	}
	return "Q"
}

func (m x86) subBits(dst, a, b vec) {
	m.op("VPSUB%s %s, %s, %s", m.integerSize(), m.v(b), m.v(a), m.v(dst))
}

func (m x86) toExponent(dst, a vec) {
	m.op("VPSLL%s $%d, %s, %s", m.integerSize(), m.mantissaBits(), m.v(a), m.v(dst))
}

func (m x86) round(dst, a vec) {
	name := "VROUND"
	if m.avx512() {
		name = "VRNDSCALE"
	}
	m.op("%sP%s $8, %s, %s", name, m.precision(), m.v(a), m.v(dst)) // to nearest, quietly
}

// finiteFraction is one operation with AVX-512, where rounding and subtracting are three.
func (m x86) finiteFraction(v, spare vec) {
	if m.avx512() {
		m.op("VREDUCEP%s $8, %s, %[2]s", m.precision(), m.v(v)) // to nearest, quietly
		return
	}
	m.round(spare, v)
	m.sub(v, v, spare)
}

func (m x86) ifPositive(dst, a, zero, value vec) {
	const greater = 14
	if m.avx512() {
		m.op("VCMPP%s $%d, %s, %s, K1", m.precision(), greater, m.v(zero), m.v(a))
		m.op("VMOVAP%s.Z %s, K1, %s", m.precision(), m.v(value), m.v(dst))
		return
	}
	m.op("VCMPP%s $%d, %s, %s, %s", m.precision(), greater, m.v(zero), m.v(a), m.v(dst))
	m.and(dst, dst, value)
}

func (m x86) swap(dst, a vec, bytes int) {
	const neighbours, pairs = 0xb1, 0x4e // of four items
	from, to := m.v(a), m.v(dst)
	switch {
	case bytes == 4:
		m.op("VPERMILPS $%#x, %s, %s", neighbours, from, to)
	case bytes == 8:
		m.op("VPERMILPS $%#x, %s, %s", pairs, from, to)
	case !m.avx512():
		m.op("VPERM2F128 $1, %s, %s, %s", from, from, to)
	case bytes == 16:
		m.op("VSHUFF64X2 $%#x, %s, %s, %s", neighbours, from, from, to)
	default:
		m.op("VSHUFF64X2 $%#x, %s, %s, %s", pairs, from, from, to)
	}
}

func (m x86) prepareZip(scratch reg) {
	if m.avx512() {
		m.op("MOVQ $0x0703060205010400, %s", m.r(scratch))
		m.op("VMOVQ %s, X0", m.r(scratch))
		m.op("VPMOVZXBQ X0, %s", m.v(zipOrder))
	}
}

// preZip spreads the vector's halves over its 128-bit lanes, within which
// the unpack instructions work.
func (m x86) preZip(v vec) {
	if m.avx512() {
		m.op("VPERMPD %s, %s, %s", m.v(v), m.v(zipOrder), m.v(v))
		return
	}
	m.op("VPERMPD $0xd8, %s, %s", m.v(v), m.v(v))
}

func (m x86) unzipPairs(even, odd, a, b vec) {
	name, evens, odds := "VPERM2F128", 0x20, 0x31
	if m.avx512() {
		name, evens, odds = "VSHUFF64X2", 0x88, 0xdd
	}
	m.op("%s $%#x, %s, %s, %s", name, evens, m.v(b), m.v(a), m.v(even))
	m.op("%s $%#x, %s, %s, %s", name, odds, m.v(b), m.v(a), m.v(odd))
}
