package main

import "fmt"

// neon is arm64's Advanced SIMD. Go's assembler lacks most of its
// floating-point arithmetic, which is therefore written as encoded words;
// go tool objdump -gnu decodes them.
type neon struct {
	*listing
	geometry
}

// neonScratch is a general register beyond those that the routines name.
const neonScratch = "R14"

func newNEON(out *listing, elemBytes int) machine {
	return neon{out, geometry{
		elemBytes: elemBytes, vectorBytes: 16, registers: 32, panelVectors: 4, rowPanels: 2, unroll: 2, hornerSpares: 1,
	}}
}

func (m neon) shape() geometry { return m.geometry }

// lanes is the arrangement of a vector of elements.
func (m neon) lanes() string {
	if m.elemBytes == 4 {
		return "S4"
	}
	return "D2"
}

// word emits a floating-point instruction, given its single-precision opcode.
func (m neon) word(name string, opcode uint32, dst vec, sources ...vec) {
	if m.elemBytes == 8 {
		opcode |= 1 << 22
	}
	opcode |= uint32(dst)
	for i, v := range sources {
		opcode |= uint32(v) << [...]int{5, 16}[i]
		name += fmt.Sprintf(" V%d,", v)
	}
	m.op("WORD $%#x // %s V%d", opcode, name, dst)
}

func (m neon) binary(name, lanes string, dst, a, b vec) {
	m.op("%s V%d.%s, V%d.%[3]s, V%[5]d.%[3]s", name, b, lanes, a, dst)
}

func (m neon) enter(parkBytes int) {
	if parkBytes > 0 {
		parkBytes += 16
	}
	fmt.Fprintf(m, "$%d-8\n", parkBytes)
	m.op("MOVD a+0(FP), R%d", regArgs)
	if parkBytes > 0 {
		m.op("ADD $16, RSP, R%d", regPark) // past the saved link register
	}
}

func (m neon) leave() { m.op("RET") }

func (m neon) compareAndJump(jump string, r reg, n int, label string) {
	m.op("CMP $%d, R%d", n, r)
	m.op("%s %s", jump, label)
}

func (m neon) jumpIfLess(r reg, n int, label string)  { m.compareAndJump("BLT", r, n, label) }
func (m neon) jumpIfEqual(r reg, n int, label string) { m.compareAndJump("BEQ", r, n, label) }

func (m neon) jumpIfAtLeast(r reg, n int, label string) { m.compareAndJump("BGE", r, n, label) }

func (m neon) countDown(r reg, label string) {
	m.advance(r, -1)
	m.op("CBNZ R%d, %s", r, label)
}

func (m neon) set(r reg, n int)  { m.op("MOVD $%d, R%d", n, r) }
func (m neon) move(dst, src reg) { m.op("MOVD R%d, R%d", src, dst) }

func (m neon) advance(r reg, n int) {
	if n < 0 {
		m.op("SUB $%d, R%d", -n, r)
		return
	}
	m.op("ADD $%d, R%d", n, r)
}

func (m neon) addReg(r, other reg) { m.op("ADD R%d, R%d", other, r) }

func (m neon) loadIndex(r, from reg, shift int) {
	m.op("MOVD (R%d), R%d", from, r)
	m.op("LSL $%d, R%d", shift, r)
}

func (m neon) loadArg(r reg, field string) { m.op("MOVD %s_%s(R%d), R%d", m.args, field, regArgs, r) }

func (m neon) addArg(r reg, field string) {
	m.op("MOVD %s_%s(R%d), %s", m.args, field, regArgs, neonScratch)
	m.op("ADD %s, R%d", neonScratch, r)
}

func (m neon) load(v vec, base reg, offset int)  { m.op("FMOVQ %d(R%d), F%d", offset, base, v) }
func (m neon) store(v vec, base reg, offset int) { m.op("FMOVQ F%d, %d(R%d)", v, offset, base) }

func (m neon) storeFirst(v vec, base reg, offset int) {
	m.op("FMOV%s F%d, %d(R%d)", m.lanes()[:1], v, offset, base)
}

func (m neon) loadWidened(v vec, base reg) {
	m.op("FMOVD (R%d), F%d", base, v)
	m.word("FCVTL", 0x0e217800, v, v)
}

func (m neon) storeNarrowed(v vec, base reg) {
	m.word("FCVTN", 0x0e216800, v, v)
	m.op("FMOVD F%d, (R%d)", v, base)
}

// Arm cores detect streams of stores by themselves.
func (m neon) stream(v vec, base reg, offset int) { m.store(v, base, offset) }
func (m neon) fence()                             {}
func (m neon) preparePrefetch(int)                {}
func (m neon) prefetchPanel(reg, int)             {}
func (m neon) prefetchFar(reg)                    {}
func (m neon) prefetch(reg, int)                  {}

func (m neon) splat(v vec, base reg, offset int) {
	m.op("ADD $%d, R%d, %s", offset, base, neonScratch)
	m.op("VLD1R (%s), [V%d.%s]", neonScratch, v, m.lanes())
}

func (m neon) loadFactor(v vec, base reg, offset int) {
	m.op("FMOV%s %d(R%d), F%d", m.lanes()[:1], offset, base, v)
}

func (m neon) fmaFactor(acc, a, factor vec) { m.word("FMLA[0]", 0x4f801000, acc, a, factor) }
func (m neon) fma(acc, a, b vec)            { m.binary("VFMLA", m.lanes(), acc, a, b) }
func (m neon) fms(acc, a, b vec)            { m.binary("VFMLS", m.lanes(), acc, a, b) }

func (m neon) horner(p, x, c, spare vec) (result, free vec) {
	m.copy(spare, c)
	m.fma(spare, p, x)
	return spare, p
}

func (m neon) mulFrom(v vec, base reg, offset int, spare vec) {
	m.load(spare, base, offset)
	m.mul(v, v, spare)
}

func (m neon) hornerFrom(p, x vec, base reg, offset int, spare vec) (result vec) {
	m.load(spare, base, offset)
	m.fma(spare, p, x)
	return spare
}

func (m neon) copy(dst, a vec)       { m.op("VMOV V%d.B16, V%d.B16", a, dst) }
func (m neon) zero(v vec)            { m.xor(v, v, v) }
func (m neon) add(dst, a, b vec)     { m.word("FADD", 0x4e20d400, dst, a, b) }
func (m neon) sub(dst, a, b vec)     { m.word("FSUB", 0x4ea0d400, dst, a, b) }
func (m neon) mul(dst, a, b vec)     { m.word("FMUL", 0x6e20dc00, dst, a, b) }
func (m neon) max(dst, a, b vec)     { m.word("FMAX", 0x4e20f400, dst, a, b) }
func (m neon) min(dst, a, b vec)     { m.word("FMIN", 0x4ea0f400, dst, a, b) }
func (m neon) div(dst, a, b vec)     { m.word("FDIV", 0x6e20fc00, dst, a, b) }
func (m neon) sqrt(dst, a vec)       { m.word("FSQRT", 0x6ea1f800, dst, a) }
func (m neon) and(dst, a, b vec)     { m.binary("VAND", "B16", dst, a, b) }
func (m neon) xor(dst, a, b vec)     { m.binary("VEOR", "B16", dst, a, b) }
func (m neon) round(dst, a vec)      { m.word("FRINTN", 0x4e218800, dst, a) }
func (m neon) abs(dst, a, _ vec)     { m.word("FABS", 0x4ea0f800, dst, a) }
func (m neon) prepareZip(reg)        {}
func (m neon) preZip(vec)            {}
func (m neon) zipLow(dst, a, b vec)  { m.binary("VZIP1", m.lanes(), dst, a, b) }
func (m neon) zipHigh(dst, a, b vec) { m.binary("VZIP2", m.lanes(), dst, a, b) }

func (m neon) subBits(dst, a, b vec) { m.binary("VSUB", m.lanes(), dst, a, b) }

func (m neon) toExponent(dst, a vec) {
	m.op("VSHL $%d, V%d.%s, V%d.%[3]s", m.mantissaBits(), a, m.lanes(), dst)
}

func (m neon) ifPositive(dst, a, zero, value vec) {
	m.word("FCMGT", 0x6ea0e400, dst, a, zero)
	m.and(dst, dst, value)
}

func (m neon) swap(dst, a vec, bytes int) {
	if bytes == 4 {
		m.op("VREV64 V%d.S4, V%d.S4", a, dst)
		return
	}
	m.op("VEXT $8, V%d.B16, V%[1]d.B16, V%d.B16", a, dst)
}

func (m neon) finiteFraction(v, spare vec) {
	m.round(spare, v)
	m.sub(v, v, spare)
}

func (m neon) unzipPairs(even, odd, a, b vec) {
	m.copy(even, a)
	m.copy(odd, b)
}
