package main

func init() {
	register(
		routine{name: "packPanels", only: 64, emit: generator.packPanels},
		routine{name: "addDifference", only: 64, emit: generator.addDifference},
		routine{name: "signsWithin", emit: generator.signsWithin},
		routine{name: "laneLeaders", only: 32, emit: generator.laneLeaders},
	)
}

// packPanels copies args.count panels of args.k rows from x, times the number at args.consts, and makes each
// contiguous. The loop is so short that the CPU has the loads of many rows under way at once.
func (g generator) packPanels() {
	const regPanel, regFrom = regTemp, regTemp + 1
	scale := vec(g.panelVectors)
	g.enter(0)
	g.loadArg(regFrom, "consts")
	g.splat(scale, regFrom, 0)
	g.loadArg(regDst, "dst")
	g.loadArg(regPanel, "x")
	g.loadArg(regCount, "count")
	g.label("panel")
	g.move(regFrom, regPanel)
	g.loadArg(regLoop, "k")
	g.label("row")
	for j := range g.panelVectors {
		g.load(vec(j), regFrom, j*g.vectorBytes)
		g.mul(vec(j), vec(j), scale)
		g.store(vec(j), regDst, j*g.vectorBytes)
	}
	g.addArg(regFrom, "xStride")
	g.advance(regDst, g.panelBytes())
	g.countDown(regLoop, "row")
	g.advance(regPanel, g.panelBytes())
	g.countDown(regCount, "panel")
	g.leave()
}

// addDifference emits dst = bias + factor (x - w) for args.count runs of two vectors. args.consts is the factor.
func (g generator) addDifference() {
	const regX, regFactor = regTemp, regTemp + 1
	const run, factor, x, w, sum = 2, 0, 1, 2, 3
	g.enter(0)
	g.loadArg(regDst, "dst")
	g.loadArg(regBias, "bias")
	g.loadArg(regX, "x")
	g.loadArg(regW, "w")
	g.loadArg(regCount, "count")
	g.loadArg(regFactor, "consts")
	g.splat(factor, regFactor, 0)
	g.label("run")
	for at := 0; at < run*g.vectorBytes; at += g.vectorBytes {
		g.load(x, regX, at)
		g.load(w, regW, at)
		g.load(sum, regBias, at)
		g.sub(x, x, w)
		g.fma(sum, x, factor)
		g.store(sum, regDst, at)
	}
	for _, r := range []reg{regDst, regBias, regX, regW} {
		g.advance(r, run*g.vectorBytes)
	}
	g.countDown(regCount, "run")
	g.leave()
}

// signsWithin compares the magnitudes of args.count runs of four vectors at args.x with the number
// at args.w. It stores one vector, whose lanes have their sign bits set where all were less.
func (g generator) signsWithin() {
	const regX, regLimit = regTemp + 1, regTemp + 2
	const run, signBit, limit, signs, x = 4, 0, 1, 2, 3
	g.enter(0)
	g.loadArg(regX, "x")
	g.loadArg(regCount, "count")
	g.loadArg(regConsts, "consts")
	g.loadArg(regLimit, "w")
	g.constant(signBit, tableSignBit)
	g.splat(limit, regLimit, 0)
	g.copy(signs, signBit)
	g.label("run")
	for j := range run {
		g.load(x, regX, j*g.vectorBytes)
		g.abs(x, x, signBit)
		g.subBits(x, x, limit)
		g.and(signs, signs, x)
	}
	g.advance(regX, run*g.vectorBytes)
	g.countDown(regCount, "run")
	g.loadArg(regDst, "dst")
	g.store(signs, regDst, 0)
	g.leave()
}

// laneLeaders updates two vectors at args.dst, the greatest and the
// next greatest element of each lane, by args.count vectors at args.x.
func (g generator) laneLeaders() {
	const regX = regTemp
	const first, second, x, loser = 0, 1, 2, 3
	g.enter(0)
	g.loadArg(regDst, "dst")
	g.loadArg(regX, "x")
	g.loadArg(regCount, "count")
	g.load(first, regDst, 0)
	g.load(second, regDst, g.vectorBytes)
	g.label("vector")
	g.load(x, regX, 0)
	g.min(loser, first, x)
	g.max(first, first, x)
	g.max(second, second, loser)
	g.advance(regX, g.vectorBytes)
	g.countDown(regCount, "vector")
	g.store(first, regDst, 0)
	g.store(second, regDst, g.vectorBytes)
	g.leave()
}
