package main

// The routines behind the factorisations of package linalg.

func init() {
	register(
		routine{name: "transposeBlocks", only: 64, emit: generator.transposeBlocks},
		routine{name: "substitutePanel", only: 64, emit: generator.substitutePanel},
		routine{name: "bothProducts", only: 64, emit: generator.bothProducts},
		routine{name: "subtractRows", only: 64, emit: generator.subtractRows},
	)
}

// transposeBlocks stores the transpose of args.count square blocks of vectors, which lie side by side at x, times the
// number at args.consts. It asks for the lines args.wStride bytes past those that it reads.
func (g generator) transposeBlocks() {
	const regX, regStep = regTemp + 3, regTemp + 4
	n := g.vectorBytes / g.elemBytes
	from, to, scale := vec(0), vec(n), vec(2*n)
	g.enter(0)
	g.loadArg(regConsts, "consts")
	g.splat(scale, regConsts, 0)
	g.loadArg(regDst, "dst")
	g.loadArg(regX, "x")
	g.loadArg(regStep, "xStride")
	g.loadArg(regAhead, "wStride")
	g.loadArg(regCount, "count")
	g.label("block")
	g.move(regRow, regX)
	for i := range vec(n) {
		g.load(from+i, regRow, 0)
		g.prefetch(regRow, 0)
		g.mul(from+i, from+i, scale)
		g.addReg(regRow, regStep)
	}
	for i := vec(0); i < vec(n); i += 2 {
		g.zipLow(to+i, from+i, from+i+1)
		g.zipHigh(to+i+1, from+i, from+i+1)
	}
	// What is left is to transpose the pairs of elements, among the even vectors and among the odd.
	for pairs := n / 2; pairs > 1; pairs /= 2 {
		from, to = to, from
		for i := range vec(n / 2) {
			a := from + i/2*4 + i%2
			g.unzipPairs(to+i, to+i+vec(n/2), a, a+2)
		}
	}
	for i := range vec(n) {
		g.store(to+i, regDst, 0)
		g.addArg(regDst, "dstStride")
	}
	g.advance(regX, g.vectorBytes)
	g.countDown(regCount, "block")
	g.leave()
}

// substitutionVectors is the width of substitutePanel's unknowns: enough sums to hide an FMA's latency.
const substitutionVectors = 6

// substitutePanel solves args.k triangular equations in place, for unknowns that are rows of vectors at dst. The
// coefficients start at x. args.xStride leads to the next equation and args.wStride to its next term.
func (g generator) substitutePanel() {
	const regEquation, regTerm, regKnown, regSolved = regTemp, regTemp + 1, regTemp + 2, regBias
	const factor, known = substitutionVectors, substitutionVectors + 1
	g.enter(0)
	g.loadArg(regDst, "dst")
	g.loadArg(regEquation, "x")
	g.loadArg(regCount, "k")
	g.set(regSolved, 0)
	g.label("equation")
	for j := range substitutionVectors {
		g.load(vec(j), regDst, j*g.vectorBytes)
	}
	g.move(regTerm, regEquation)
	g.loadArg(regKnown, "dst")
	g.move(regLoop, regSolved)
	g.jumpIfEqual(regLoop, 0, "divide")
	g.label("term")
	g.splat(factor, regTerm, 0)
	for j := range substitutionVectors {
		g.load(known, regKnown, j*g.vectorBytes)
		g.fms(vec(j), known, factor)
	}
	g.addArg(regTerm, "wStride")
	g.addArg(regKnown, "dstStride")
	g.countDown(regLoop, "term")
	g.label("divide")
	g.splat(factor, regTerm, 0)
	for j := range substitutionVectors {
		g.div(vec(j), vec(j), factor)
		g.store(vec(j), regDst, j*g.vectorBytes)
	}
	g.addArg(regDst, "dstStride")
	g.addArg(regEquation, "xStride")
	g.advance(regSolved, 1)
	g.countDown(regCount, "equation")
	g.leave()
}

// bothRows is the height of bothProducts' matrix.
const bothRows = 4

// bothProducts reads a few rows of args.count vectors at x once. It adds them to dst, times the numbers at
// args.consts, and stores their dot products with w at args.bias, as a vector of partial sums each.
func (g generator) bothProducts() {
	const dots, factors, w, sum, x = vec(0), vec(bothRows), vec(2 * bothRows), vec(2*bothRows + 1), vec(2*bothRows + 2)
	rows := make([]reg, bothRows)
	g.enter(0)
	g.loadArg(regBias, "consts")
	for i := range rows {
		rows[i] = regTemp + reg(i)
		g.zero(dots + vec(i))
		g.splat(factors+vec(i), regBias, i*g.elemBytes)
	}
	g.loadArg(rows[0], "x")
	g.spread(rows, "xStride")
	g.loadArg(regDst, "dst")
	g.loadArg(regW, "w")
	g.loadArg(regCount, "count")
	g.label("vector")
	g.load(w, regW, 0)
	g.load(sum, regDst, 0)
	for i, row := range rows {
		g.load(x, row, 0)
		g.fma(dots+vec(i), x, w)
		g.fma(sum, x, factors+vec(i))
		g.advance(row, g.vectorBytes)
	}
	g.store(sum, regDst, 0)
	g.advance(regW, g.vectorBytes)
	g.advance(regDst, g.vectorBytes)
	g.countDown(regCount, "vector")
	g.loadArg(regBias, "bias")
	for i := range rows {
		g.store(dots+vec(i), regBias, i*g.vectorBytes)
	}
	g.leave()
}

// subtractRows takes args.k rows at x from args.count groups of vectors at dst, each times its
// element of the column at w. A product is rounded before it is subtracted.
func (g generator) subtractRows() {
	const regGroup, regFrom = regTemp, regTemp + 1
	const factor, term = groupVectors, groupVectors + 1
	g.enter(0)
	g.loadArg(regDst, "dst")
	g.loadArg(regGroup, "x")
	g.loadArg(regCount, "count")
	g.label("group")
	for j := range groupVectors {
		g.load(vec(j), regDst, j*g.vectorBytes)
	}
	g.move(regFrom, regGroup)
	g.loadArg(regW, "w")
	g.loadArg(regLoop, "k")
	g.label("row")
	g.splat(factor, regW, 0)
	for j := range groupVectors {
		g.load(term, regFrom, j*g.vectorBytes)
		g.mul(term, term, factor)
		g.sub(vec(j), vec(j), term)
	}
	g.addArg(regFrom, "xStride")
	g.addArg(regW, "wStride")
	g.countDown(regLoop, "row")
	for j := range groupVectors {
		g.store(vec(j), regDst, j*g.vectorBytes)
	}
	g.advance(regDst, groupVectors*g.vectorBytes)
	g.advance(regGroup, groupVectors*g.vectorBytes)
	g.countDown(regCount, "group")
	g.leave()
}
