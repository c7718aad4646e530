package main

import "fmt"

func init() {
	register(
		routine{name: "expandedTall", only: 64, emit: func(g generator) { g.expandedSquares(6, 1) }},
		routine{name: "expandedRow", only: 64, emit: func(g generator) { g.expandedSquares(1, g.rowPanels) }},
		routine{name: "squareSums", only: 64, emit: generator.squareSums},
		routine{name: "leastMargins", only: 64, emit: generator.leastMargins},
		routine{name: "pairSquares", only: 64, emit: generator.pairSquares},
	)
}

// squareSums emits, for each of six rows, the sum of its args.k squares in order, and then the sum of
// the partial sums. It is scalar work, which every lane repeats.
func (g generator) squareSums() {
	t := tile{6, 2}
	x, w := g.tilePointers(regTemp, t.rows, 1)
	g.enter(0)
	for v := range vec(t.size()) {
		g.zero(v)
	}
	g.overDepth(x, w[:0], 2, g.elemBytes, 0, func(n int) {
		for k := range n {
			for i := range t.rows {
				element, sum, partials := vec(t.size()+i%2), t.at(i, 0), t.at(i, 1)
				g.splat(element, x[i], k*g.elemBytes)
				g.fma(sum, element, element)
				g.add(partials, partials, sum)
			}
		}
	})
	g.loadArg(regDst, "dst")
	for v := range t.size() {
		g.storeFirst(vec(v), regDst, v*g.elemBytes)
	}
	g.leave()
}

// expandedSquares emits dst = max(0, (|x|² + |w|²) - 2 x·w), with the squared norms of the rows at
// args.consts and those of the columns at args.bias. The product is summed in args.runs runs, each from
// 0, and their sums are added in order. The first has args.k steps and the others args.runLength,
// which are at least staggerSteps.
func (g generator) expandedSquares(rows, panels int) {
	const regRuns = regTemp + 6
	t := tile{rows, panels * g.panelVectors}
	x, w := g.tilePointers(regTemp, rows, panels)
	spare := vec(t.size())
	g.enter(t.size() * g.vectorBytes)
	g.loadArg(regDst, "dst")
	g.loadArg(regBias, "bias")
	g.loadArg(regW, "w")
	g.loadArg(regCount, "count")
	addParked := func(sums []vec) {
		for _, v := range sums {
			g.load(spare, regPark, int(v)*g.vectorBytes)
			g.add(v, v, spare)
		}
	}
	park := func(sums []vec) {
		for _, v := range sums {
			g.store(v, regPark, int(v)*g.vectorBytes)
		}
	}

	g.label("tile")
	g.startDepth(x, w)
	g.loadArg(regRuns, "runs")
	g.sumRun(t, x, w, "first", park)
	g.label("run")
	g.advance(regRuns, -1)
	g.loadArg(regLoop, "runLength")
	g.jumpIfEqual(regRuns, 0, "total")
	g.sumRun(t, x, w, "later", func(sums []vec) {
		addParked(sums)
		g.jumpIfEqual(regRuns, 1, fmt.Sprint("kept", sums[0]))
		park(sums)
		g.label(fmt.Sprint("kept", sums[0]))
	})
	g.jump("run")

	g.label("total")
	g.endDepth(w)
	g.storeExpanded(t)
	g.advance(regBias, t.vectors*g.vectorBytes)
	g.addArg(regDst, "dstStep")
	g.countDown(regCount, "tile")
	g.leave()
}

// sumRun sums regLoop steps from 0, and passes the sums to finish. A tall tile's
// halves finish one after the other, since a longer burst of stores would stall it.
func (g generator) sumRun(t tile, x, w []reg, name string, finish func(sums []vec)) {
	for v := range vec(t.size()) {
		g.zero(v)
	}
	steps := func(n int) { g.steps(t, x, w, n) }
	if !t.tall() {
		g.loopDepth(name, x, w, g.unroll, g.elemBytes, g.panelBytes(), steps)
		finish(span(0, t.size()))
		return
	}
	g.advance(regLoop, -staggerSteps)
	g.loopDepth(name, x, w, g.unroll, g.elemBytes, g.panelBytes(), steps)
	for _, first := range []int{0, t.rows / 2} {
		end := first + t.rows/2
		for k := range staggerSteps {
			g.tallStep(t, x, w, k, first, end)
		}
		finish(span(first*t.vectors, end*t.vectors))
	}
	g.advanceDepth(x, w, staggerSteps*g.elemBytes, staggerSteps*g.panelBytes())
}

// storeExpanded turns a tile of products into squared distances, and stores it.
func (g generator) storeExpanded(t tile) {
	zero, rowNorm, norms := vec(t.size()), vec(t.size()+1), vec(t.size()+2)
	g.loadArg(regConsts, "consts")
	g.move(regRow, regDst)
	if t.tall() {
		g.preparePrefetch(t.rows)
	}
	g.zero(zero)
	g.storeTile(t, func(v vec, offset int) {
		if offset == 0 {
			g.constant(rowNorm, int(v)/t.vectors)
		}
		g.load(norms, regBias, offset)
		g.add(norms, norms, rowNorm)
		g.add(v, v, v)
		g.sub(v, norms, v)
		g.max(v, zero, v)
	})
}

// leastMargins stores the least of 0 and x - max(w, c) in each lane of args.count pairs of vectors. c is at args.consts.
func (g generator) leastMargins() {
	const regX, run = regTemp + 1, 2
	const least, common, x, floor = vec(0), vec(run), vec(run + 1), vec(run + 2)
	g.beginRows(func() {
		g.splat(common, regConsts, 0)
		for j := range vec(run) {
			g.zero(least + j)
		}
	})
	for j := range run {
		g.load(x, regX, j*g.vectorBytes)
		g.load(floor, regW, j*g.vectorBytes)
		g.max(floor, floor, common)
		g.sub(x, x, floor)
		g.min(least+vec(j), least+vec(j), x)
	}
	g.advance(regX, run*g.vectorBytes)
	g.advance(regW, run*g.vectorBytes)
	g.countDown(regCount, "row")
	for j := range run {
		g.store(least+vec(j), regDst, j*g.vectorBytes)
	}
	g.leave()
}

// pairSquares stores the sum of ((x - w) bias)² over args.count vectors.
func (g generator) pairSquares() {
	const sum, difference, other = 0, 1, 2
	x := g.beginRows(func() { g.zero(sum) })
	g.load(difference, x, 0)
	g.load(other, regW, 0)
	g.sub(difference, difference, other)
	g.mulFrom(difference, regBias, 0, other)
	g.fma(sum, difference, difference)
	for _, r := range []reg{x, regW, regBias} {
		g.advance(r, g.vectorBytes)
	}
	g.countDown(regCount, "row")
	for bytes := g.elemBytes; bytes < g.vectorBytes; bytes *= 2 {
		g.swap(other, sum, bytes)
		g.add(sum, sum, other)
	}
	g.storeFirst(sum, regDst, 0)
	g.leave()
}
