package main

func init() {
	register(
		routine{name: "expEach", emit: func(g generator) { g.elementwise((*batch).exponential) }},
		routine{name: "exp2Each", only: 64, emit: func(g generator) { g.elementwise((*batch).moderateExp2) }},
		routine{name: "tanhEach", emit: func(g generator) { g.elementwise((*batch).tanh) }},
		routine{name: "erfEach", emit: func(g generator) { g.elementwiseWith(erfRegisters, (*batch).erf) }},
		routine{name: "maternEach", only: 64, emit: func(g generator) { g.elementwise((*batch).matern) }},
		routine{name: "reciprocalEach", only: 64, emit: func(g generator) { g.elementwise((*batch).reciprocal) }},
		routine{name: "narrowEach", only: 64, emit: generator.narrowEach},
		routine{name: "addWidened", only: 64, emit: generator.addWidened},
	)
}

// Positions in simd's table of constants for the elementary functions.
const (
	tableOne = iota
	tableMinusOne
	tableMinusTwo
	tableSignBit
	tableLog2E
	tableLn2High
	tableLn2Low
	tableRounder
	tableLowest
	tableHighest
	tableSaturation
	tableExp
	tableErfEnd         = tableExp + 12
	tableErfNumerator   = tableErfEnd + 1
	tableErfDenominator = tableErfNumerator + 13
	tableExp2           = tableErfDenominator + 13
)

// A batch is n vectors that take each step together, to hide its latency. Vector i
// has its argument in a[i], its result in b[i], any further registers in more[i], and two slots on the stack.
type batch struct {
	generator
	a, b           []vec
	more           [][]vec
	operand, spare vec
}

const (
	regSource = regTemp + 1 + iota
	regParameters
)

// elementwise emits dst = f(x) for args.count vectors. args.w points to f's parameters.
func (g generator) elementwise(f func(*batch)) { g.elementwiseWith(2, f) }

// elementwiseWith is elementwise for an f that needs the given number of registers for each vector.
func (g generator) elementwiseWith(registers int, f func(*batch)) {
	wide := min(groupVectors, (g.registers-2)/registers)
	g.enter(2 * wide * g.vectorBytes)
	g.loadArg(regDst, "dst")
	g.loadArg(regSource, "x")
	g.loadArg(regParameters, "w")
	g.loadArg(regConsts, "consts")
	g.loadArg(regCount, "count")
	for _, loop := range []struct {
		n           int
		label, next string
	}{{wide, "wide", "pair"}, {2, "pair", "single"}, {1, "single", "done"}} {
		g.label(loop.label)
		g.jumpIfLess(regCount, loop.n, loop.next)
		v := &batch{generator: g, operand: vec(registers * loop.n), spare: vec(registers*loop.n + 1)}
		for i := range loop.n {
			own := span(i*registers, (i+1)*registers)
			v.a = append(v.a, own[0])
			v.b = append(v.b, own[1])
			v.more = append(v.more, own[2:])
			g.load(v.a[i], regSource, i*g.vectorBytes)
		}
		f(v)
		for i, result := range v.b {
			g.store(result, regDst, i*g.vectorBytes)
		}
		g.advance(regSource, loop.n*g.vectorBytes)
		g.advance(regDst, loop.n*g.vectorBytes)
		g.advance(regCount, -loop.n)
		g.jump(loop.label)
	}
	g.label("done")
	g.leave()
}

// narrowEach emits the rounding of args.count vectors to float32.
func (g generator) narrowEach() {
	g.enter(0)
	g.loadArg(regDst, "dst")
	g.loadArg(regSource, "x")
	g.loadArg(regCount, "count")
	g.label("vector")
	g.load(0, regSource, 0)
	g.storeNarrowed(0, regDst)
	g.advance(regSource, g.vectorBytes)
	g.advance(regDst, g.vectorBytes/2)
	g.countDown(regCount, "vector")
	g.leave()
}

// addWidened emits dst += factor x, for args.count vectors of dst and an x of float32. args.consts is the factor.
func (g generator) addWidened() {
	const factor, x, sum = 0, 1, 2
	g.enter(0)
	g.loadArg(regSource, "consts")
	g.splat(factor, regSource, 0)
	g.loadArg(regDst, "dst")
	g.loadArg(regSource, "x")
	g.loadArg(regCount, "count")
	g.label("vector")
	g.loadWidened(x, regSource)
	g.load(sum, regDst, 0)
	g.fma(sum, x, factor)
	g.store(sum, regDst, 0)
	g.advance(regSource, g.vectorBytes/2)
	g.advance(regDst, g.vectorBytes)
	g.countDown(regCount, "vector")
	g.leave()
}

// entry and parameter load a number into v.operand, in place of the one before.
func (v *batch) entry(index int) vec {
	v.constant(v.operand, index)
	return v.operand
}

func (v *batch) parameter(index int) vec {
	v.splat(v.operand, regParameters, index*v.elemBytes)
	return v.operand
}

// each sets every x to op(c, x). c comes first so that max and min keep a NaN.
func each(op func(dst, a, b vec), c vec, xs []vec) {
	for _, x := range xs {
		op(x, c, x)
	}
}

func (v *batch) slot(i, which int) int { return (2*i + which) * v.vectorBytes }

// polynomial sets b to a polynomial in a, by Horner's rule.
func (v *batch) polynomial(terms int, coefficient func(term int) vec) {
	top := coefficient(terms - 1)
	for _, b := range v.b {
		v.copy(b, top)
	}
	for term := terms - 2; term >= 0; term-- {
		c := coefficient(term)
		for i := range v.b {
			v.b[i], v.spare = v.horner(v.b[i], v.a[i], c, v.spare)
		}
	}
}

// terms picks the length of a polynomial by the precision.
func (v *batch) terms(double, single int) int {
	if v.elemBytes == 4 {
		return single
	}
	return double
}

// reduce writes a as n ln 2 + r, as Cody and Waite do, and leaves r in a and 2^(n-1)
// in slot 0. Adding the rounder leaves that power's biased exponent in the lowest bits.
func (v *batch) reduce() {
	v.constant(v.spare, tableRounder)
	log2E := v.entry(tableLog2E)
	for i, b := range v.b {
		v.copy(b, v.spare)
		v.fma(b, v.a[i], log2E)
	}
	for i, b := range v.b {
		v.toExponent(v.operand, b)
		v.store(v.operand, regPark, v.slot(i, 0))
		v.sub(b, b, v.spare)
	}
	for _, part := range []int{tableLn2High, tableLn2Low} {
		ln2 := v.entry(part)
		for i, a := range v.a {
			v.fms(a, v.b[i], ln2)
		}
	}
}

// exp sets b to exp(a), for a between tableLowest and tableHighest. The polynomial is 2 exp(r).
func (v *batch) exp() {
	v.reduce()
	v.polynomial(v.terms(12, 7), func(term int) vec { return v.entry(tableExp + term) })
	for i, b := range v.b {
		v.load(v.operand, regPark, v.slot(i, 0))
		v.mul(b, b, v.operand)
	}
}

// expm1 sets b to exp(a) - 1 = 2^n (exp(r) - 1) + (2^n - 1), which does not cancel near 0.
func (v *batch) expm1() {
	v.reduce()
	v.polynomial(v.terms(11, 6), func(term int) vec { return v.entry(tableExp + 1 + term) })
	one := v.entry(tableOne)
	for i, b := range v.b {
		v.mul(v.a[i], v.a[i], b)
		v.load(v.spare, regPark, v.slot(i, 0))
		v.add(b, v.spare, v.spare)
		v.sub(b, b, one)
		v.fma(b, v.a[i], v.spare)
	}
}

// exponential is exp(parameter 0 times x).
func (v *batch) exponential() {
	each(v.mul, v.parameter(0), v.a)
	each(v.max, v.entry(tableLowest), v.a)
	each(v.min, v.entry(tableHighest), v.a)
	v.exp()
}

// moderateExp2 is 2^n 2^r for n + r = parameter 0 times x, with n whole. Taking that product from the
// rounder, parameter 1, leaves -n in the lowest bits, and so the power of two takes no multiplication.
func (v *batch) moderateExp2() {
	each(v.mul, v.parameter(0), v.a)
	rounder := v.parameter(1)
	for i, b := range v.b {
		v.sub(b, rounder, v.a[i])
		v.toExponent(v.spare, b)
		v.store(v.spare, regPark, v.slot(i, 0))
		v.sub(b, b, rounder)
		v.add(v.a[i], v.a[i], b)
	}
	v.polynomial(11, func(term int) vec { return v.entry(tableExp2 + term) })
	for i, b := range v.b {
		v.load(v.operand, regPark, v.slot(i, 0))
		v.subBits(b, b, v.operand)
	}
}

// matern is (1 + c1 r + c2 r²) exp(-r) at r = sqrt(gain x). The parameters are
// 1, -c1, c2 and gain, as the polynomial is taken at -r.
func (v *batch) matern() {
	each(v.mul, v.parameter(3), v.a)
	for _, a := range v.a {
		v.sqrt(a, a)
	}
	each(v.xor, v.entry(tableSignBit), v.a)
	each(v.max, v.entry(tableLowest), v.a)
	v.polynomial(3, v.parameter)
	for i, b := range v.b {
		v.store(b, regPark, v.slot(i, 1))
	}
	v.exp()
	for i, b := range v.b {
		v.load(v.operand, regPark, v.slot(i, 1))
		v.mul(b, b, v.operand)
	}
	each(v.min, v.entry(tableOne), v.b)
}

func (v *batch) reciprocal() {
	one := v.entry(tableOne)
	for i, b := range v.b {
		v.div(b, one, v.a[i])
	}
}

// tanh has tanh |x| = -e/(e + 2) for e = expm1(-2|x|), and is multiplied by parameter 0.
func (v *batch) tanh() {
	signBit := v.entry(tableSignBit)
	for _, a := range v.a {
		v.abs(a, a, signBit)
	}
	each(v.min, v.entry(tableSaturation), v.a)
	each(v.mul, v.entry(tableMinusTwo), v.a)
	v.expm1()
	minusTwo := v.entry(tableMinusTwo)
	for i, b := range v.b {
		v.sub(v.a[i], b, minusTwo)
		v.div(b, b, v.a[i])
	}
	signBit = v.entry(tableSignBit)
	for i, b := range v.b {
		v.load(v.a[i], regSource, i*v.vectorBytes)
		v.and(v.a[i], v.a[i], signBit)
		v.abs(b, b, signBit)
		v.xor(b, b, v.a[i])
	}
	each(v.mul, v.parameter(0), v.b)
}

// erfRegisters is x, its second and fourth powers, and the four halves of P and Q.
const erfRegisters = 7

// erf is x P(x²)/Q(x²), times parameter 0. The even and the odd terms of each polynomial
// are summed apart, which halves the chains of roundings, and of latencies. Past the end of their
// range only x grows, so the quotient is cut off at 1.
func (v *batch) erf() {
	const square, fourth = 0, 1 // in more
	end := v.entry(tableErfEnd)
	halves := make([][4]vec, len(v.a)) // even and odd of P, and then of Q
	for i, r := range v.more {
		v.mul(r[square], v.a[i], v.a[i])
		v.min(r[square], end, r[square])
		v.mul(r[fourth], r[square], r[square])
		halves[i] = [4]vec{v.b[i], r[2], r[3], r[4]}
	}
	terms := v.terms(13, 6)
	for term := terms - 1; term >= 0; term-- {
		for p, table := range []int{tableErfNumerator, tableErfDenominator} {
			c, half := v.entry(table+term), 2*p+term%2
			for i, r := range v.more {
				if term >= terms-2 {
					v.copy(halves[i][half], c)
				} else {
					halves[i][half], v.spare = v.horner(halves[i][half], r[fourth], c, v.spare)
				}
			}
		}
	}
	for i, h := range halves {
		v.fma(h[0], h[1], v.more[i][square])
		v.fma(h[2], h[3], v.more[i][square])
		v.mul(h[0], h[0], v.a[i])
		v.div(h[0], h[0], h[2])
		v.b[i] = h[0]
	}
	each(v.min, v.entry(tableOne), v.b)
	each(v.max, v.entry(tableMinusOne), v.b)
	each(v.mul, v.parameter(0), v.b)
}
