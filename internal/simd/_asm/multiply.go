package main

import "math/bits"

func init() {
	register(
		routine{name: "mul6", emit: func(g generator) { g.multiply(6, 1) }},
		routine{name: "mul2", emit: func(g generator) { g.multiply(2, groupVectors/2/g.panelVectors) }},
		routine{name: "mul1", emit: func(g generator) { g.multiply(1, g.rowPanels) }},
		routine{name: "mulSparse", only: 64, emit: generator.multiplySparse},
		routine{name: "pointwise", emit: generator.pointwise},
	)
}

// A tile is a block of the output held in the lowest vector registers.
type tile struct{ rows, vectors int }

func (t tile) size() int       { return t.rows * t.vectors }
func (t tile) tall() bool      { return t.rows > 2 }
func (t tile) at(i, j int) vec { return vec(i*t.vectors + j) }

// multiply emits dst = op(x*w + bias) for args.count tiles side by side, each
// of the given numbers of rows and panels. Every sum runs from the bias through
// k in order, so all tile shapes give the same bits.
func (g generator) multiply(rows, panels int) {
	t := tile{rows, panels * g.panelVectors}
	x, w := g.tilePointers(regTemp, rows, panels)
	g.beginTiles(t)
	g.loadBias(t)
	g.overPanels(x, w, g.unroll, func(n int) { g.steps(t, x, w, n) })
	g.endTiles(t)
}

// tilePointers assigns registers, from first on, to the rows of x and the panels of w. Where it can, it gives
// the rows as distances from the first, so that the loop advances a single pointer. Instructions
// beside the arithmetic are not free on a core that two threads share.
func (g generator) tilePointers(first reg, rows, panels int) (x, w []reg) {
	x = []reg{first}
	for i := 1; i < rows; i++ {
		x = append(x, first+reg(i))
		if g.indexes {
			x[i] = x[0].indexedBy(x[i])
		}
	}
	w = []reg{regW}
	for j := 1; j < panels; j++ {
		w = append(w, first+reg(rows+j-1))
	}
	return x, w
}

// overPanels is overDepth for rows of x and packed panels.
func (g generator) overPanels(x, w []reg, unroll int, body func(n int)) {
	g.overDepth(x, w, unroll, g.elemBytes, g.panelBytes(), body)
}

// overDepth emits the loop over args.k, whose body takes n steps from the pointers
// x and w, of the given bytes each.
func (g generator) overDepth(x, w []reg, unroll, xStep, wStep int, body func(n int)) {
	g.startDepth(x, w)
	g.loopDepth("", x, w, unroll, xStep, wStep, body)
	g.endDepth(w)
}

// splitRows tells the rows of x that have a pointer from those that are a distance from the first.
func splitRows(x []reg) (pointers, distances []reg) {
	for _, r := range x {
		if _, index := r.parts(); index != 0 {
			distances = append(distances, index)
		} else {
			pointers = append(pointers, r)
		}
	}
	return pointers, distances
}

// startDepth points x and w at the first step, and sets regLoop to args.k.
func (g generator) startDepth(x, w []reg) {
	pointers, distances := splitRows(x)
	g.loadArg(x[0], "x")
	g.spread(pointers, "xStride")
	if len(distances) > 0 {
		g.loadArg(distances[0], "xStride")
		g.spread(distances, "xStride")
	}
	g.spread(w, "wStride")
	g.loadArg(regLoop, "k")
}

// loopDepth takes regLoop steps. Its labels start with name.
func (g generator) loopDepth(name string, x, w []reg, unroll, xStep, wStep int, body func(n int)) {
	steps := func(n int) {
		body(n)
		g.advanceDepth(x, w, n*xStep, n*wStep)
	}
	g.jumpIfLess(regLoop, unroll, name+"rest")
	g.label(name + "unrolled")
	steps(unroll)
	g.advance(regLoop, -unroll)
	g.jumpIfAtLeast(regLoop, unroll, name+"unrolled")
	g.label(name + "rest")
	g.jumpIfEqual(regLoop, 0, name+"summed")
	g.label(name + "single")
	steps(1)
	g.countDown(regLoop, name+"single")

	g.label(name + "summed")
}

func (g generator) advanceDepth(x, w []reg, xBytes, wBytes int) {
	pointers, _ := splitRows(x)
	for _, r := range pointers {
		g.advance(r, xBytes)
	}
	for _, r := range w {
		g.advance(r, wBytes)
	}
}

// endDepth leaves regW at the next tile's panel.
func (g generator) endDepth(w []reg) {
	if len(w) > 1 {
		g.move(regW, w[len(w)-1]) // one panel's end is the next one's start
	}
}

// loadPanel loads vector j of step k of a tile.
func (g generator) loadPanel(v vec, w []reg, k, j int) {
	g.load(v, w[j/g.panelVectors], (k*g.panelVectors+j%g.panelVectors)*g.vectorBytes)
}

// multiplySparse is multiply for one row given as args.k entries, each an index
// and a value. Their loads do not depend on each other, so their misses overlap.
func (g generator) multiplySparse() {
	const regEntry, regPanel = regTemp, regTemp + 1
	t := tile{1, g.rowPanels * g.panelVectors}
	value, weight := vec(t.size()), vec(t.size()+1)
	g.beginTiles(t)
	g.loadBias(t)
	g.loadArg(regEntry, "x")
	g.loadArg(regLoop, "k")
	g.jumpIfEqual(regLoop, 0, "summed")
	g.label("entry")
	g.loadIndex(regPanel, regEntry, bits.TrailingZeros(uint(g.panelBytes())))
	g.addReg(regPanel, regW)
	g.loadFactor(value, regEntry, 8)
	for j := range t.vectors {
		if j > 0 && j%g.panelVectors == 0 {
			g.addArg(regPanel, "wStride")
		}
		g.load(weight, regPanel, j%g.panelVectors*g.vectorBytes)
		g.fmaFactor(t.at(0, j), weight, value)
	}
	g.advance(regEntry, 16)
	g.countDown(regLoop, "entry")
	g.label("summed")
	for range g.rowPanels {
		g.addArg(regW, "wStride")
	}
	g.endTiles(t)
}

// pointwise emits dst = op(x*w + bias), element by element, for args.count
// groups of one row.
func (g generator) pointwise() {
	t := tile{1, groupVectors}
	const regX = regTemp + 6 // activate leaves this one alone
	g.beginTilesWith(t, func() { g.loadArg(regX, "x") })
	g.loadBias(t)
	x, w := vec(t.size()), vec(t.size()+1)
	for j := range t.vectors {
		g.load(x, regX, j*g.vectorBytes)
		g.load(w, regW, j*g.vectorBytes)
		g.fma(t.at(0, j), x, w)
	}
	g.advance(regX, t.vectors*g.vectorBytes)
	g.addArg(regW, "wStride")
	g.endTiles(t)
}

func (g generator) beginTiles(t tile) { g.beginTilesWith(t, func() {}) }

func (g generator) beginTilesWith(t tile, setup func()) {
	g.enter(t.size() / 2 * g.vectorBytes)
	g.prepareZip(regTemp)
	g.loadArg(regDst, "dst")
	g.loadArg(regBias, "bias")
	g.loadArg(regW, "w")
	g.loadArg(regCount, "count")
	setup()
	g.label("tile")
}

func (g generator) endTiles(t tile) {
	g.activate(t)
	g.addArg(regBias, "biasStep")
	g.addArg(regDst, "dstStep")
	g.countDown(regCount, "tile")
	if g.streams && t.tall() {
		g.loadArg(regLoop, "stream")
		g.jumpIfEqual(regLoop, 0, "done")
		g.fence()
		g.label("done")
	}
	g.leave()
}

// spread sets each pointer after the first to one stride past the one before.
func (g generator) spread(pointers []reg, stride string) {
	for i := 1; i < len(pointers); i++ {
		g.move(pointers[i], pointers[i-1])
		g.addArg(pointers[i], stride)
	}
}

func (g generator) loadBias(t tile) {
	for j := range t.vectors {
		g.load(t.at(0, j), regBias, j*g.vectorBytes)
		for i := 1; i < t.rows; i++ {
			g.copy(t.at(i, j), t.at(0, j))
		}
	}
}

// steps emits n steps of k. Whichever of the x elements and the w vectors are
// fewer stay in registers, while the others pass through two.
func (g generator) steps(t tile, x, w []reg, n int) {
	for k := range n {
		if t.tall() {
			g.tallStep(t, x, w, k, 0, t.rows)
		} else {
			g.wideStep(t, x, w, k)
		}
	}
}

// tallStep emits step k for rows [first, end).
func (g generator) tallStep(t tile, x, w []reg, k, first, end int) {
	held := vec(t.size())
	passing := held + vec(t.vectors)
	if first == 0 {
		g.prefetchPanel(w[0], k*g.panelBytes())
	}
	for j := range t.vectors {
		g.loadPanel(held+vec(j), w, k, j)
	}
	for i := first; i < end; i++ {
		g.loadFactor(passing+vec(i%2), x[i], k*g.elemBytes)
		for j := range t.vectors {
			g.fmaFactor(t.at(i, j), held+vec(j), passing+vec(i%2))
		}
	}
}

func (g generator) wideStep(t tile, x, w []reg, k int) {
	held := vec(t.size())
	passing := held + vec(t.rows)
	for i := range t.rows {
		g.loadFactor(held+vec(i), x[i], k*g.elemBytes)
	}
	for j := range t.vectors {
		g.loadPanel(passing+vec(j%2), w, k, j)
		for i := range t.rows {
			g.fmaFactor(t.at(i, j), passing+vec(j%2), held+vec(i))
		}
	}
}
