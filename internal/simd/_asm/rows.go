package main

func init() {
	register(
		routine{name: "packPanels", only: 64, emit: generator.packPanels},
		routine{name: "addDifference", only: 64, emit: generator.addDifference},
	)
}

// packPanels copies args.count panels of args.k rows from x, and makes each contiguous. The loop
// is so short that the CPU has the loads of many rows under way at once.
func (g generator) packPanels() {
	const regPanel, regFrom = regTemp, regTemp + 1
	panelBytes := g.panelVectors * g.vectorBytes
	g.enter(0)
	g.loadArg(regDst, "dst")
	g.loadArg(regPanel, "x")
	g.loadArg(regCount, "count")
	g.label("panel")
	g.move(regFrom, regPanel)
	g.loadArg(regLoop, "k")
	g.label("row")
	for j := range g.panelVectors {
		g.load(vec(j), regFrom, j*g.vectorBytes)
		g.store(vec(j), regDst, j*g.vectorBytes)
	}
	g.addArg(regFrom, "xStride")
	g.advance(regDst, panelBytes)
	g.countDown(regLoop, "row")
	g.advance(regPanel, panelBytes)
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
