package main

func init() {
	register(
		routine{name: "cosineSum6", emit: func(g generator) { g.cosineSum(6, 1) }},
		routine{name: "cosineSum1", emit: func(g generator) { g.cosineSum(1, g.rowPanels) }},
		routine{name: "dots6", emit: func(g generator) { g.dots(6, 2) }},
		routine{name: "dots1", emit: func(g generator) { g.dots(1, 4) }},
	)
}

// cosineSum is multiply with Cos, but it stores no cosine. It adds each vector of them,
// times its amplitudes, to the row's one vector at args.dst, in the order of the columns.
// The amplitudes are args.dstStep bytes past the bias, and the polynomial is given by its monic factors.
func (g generator) cosineSum(rows, panels int) {
	t := tile{rows, panels * g.panelVectors}
	x, w := g.tilePointers(rows, panels)
	g.beginTiles(t)
	g.loadBias(t)
	g.overPanels(x, w, g.unroll, func(n int) { g.steps(t, x, w, n) })

	const regAmplitudes = regTemp + 1
	g.loadArg(regConsts, "consts")
	g.move(regAmplitudes, regBias)
	g.addArg(regAmplitudes, "dstStep")
	g.addCosines(t, regAmplitudes)
	g.advance(regBias, t.vectors*g.vectorBytes)
	g.countDown(regCount, "tile")
	g.leave()
}

// addCosines takes half of the tile at a time, with the other half's registers for the squares.
// The polynomial is a product of quadratics, which unlike Horner's steps do not wait for each other.
func (g generator) addCosines(t tile, amplitudes reg) {
	n := t.size() / 2
	quarter, signBit, whole, spare := g.reduction(t)
	for v := range vec(t.size()) {
		g.angle(v, quarter, signBit, whole)
		if int(v) >= n {
			g.store(v, regPark, (int(v)-n)*g.vectorBytes)
		}
	}
	a, b, factor := quarter, signBit, whole
	square := func(v vec) vec { return vec(n) + v }
	for first := 0; first < t.size(); first += n {
		for v := range vec(n) {
			if first > 0 {
				g.load(v, regPark, int(v)*g.vectorBytes)
			}
			g.mul(square(v), v, v)
			g.load(factor, amplitudes, (first+int(v))%t.vectors*g.vectorBytes)
			g.mul(v, v, factor)
		}
		// factorOf returns s² + a s + b for the constants from term on, or s + a if there is only one.
		degree := g.polyTerms() - 1
		factorOf := func(v vec, term int) vec {
			if v == 0 {
				g.constant(a, constPoly+term)
				g.constant(b, constPoly+term+1)
			}
			if g.add(factor, square(v), a); term+1 < degree {
				factor, spare = g.horner(factor, square(v), b, spare)
			}
			return factor
		}
		last := (degree - 1) &^ 1
		for term := 0; term < last; term += 2 {
			for v := range vec(n) {
				g.mul(v, v, factorOf(v, term))
			}
		}
		for v := range vec(n) {
			g.copy(square(v), factorOf(v, last))
		}
		for v := range vec(n) {
			row, j := (first+int(v))/t.vectors, (first+int(v))%t.vectors
			if v == 0 || j == 0 {
				g.load(a, regDst, row*g.vectorBytes)
			}
			if g.fma(a, v, square(v)); int(v) == n-1 || j == t.vectors-1 {
				g.store(a, regDst, row*g.vectorBytes)
			}
		}
	}
}

// dots adds to dst the dot products of some rows of x with those of w, which are contiguous
// and args.k vectors long, for args.count tiles. Every shape adds in the same order.
func (g generator) dots(rows, outputs int) {
	t := tile{rows, outputs}
	x, w := g.tilePointers(rows, outputs)
	held := vec(t.size())
	passing := held + vec(outputs)
	g.enter(0)
	g.loadArg(regDst, "dst")
	g.loadArg(regW, "w")
	g.loadArg(regCount, "count")
	g.label("tile")
	for v := range vec(t.size()) {
		g.zero(v)
	}
	g.overDepth(x, w, g.unroll, g.vectorBytes, g.vectorBytes, func(n int) {
		for k := range n {
			for j := range outputs {
				g.load(held+vec(j), w[j], k*g.vectorBytes)
			}
			for i := range rows {
				g.load(passing, x[i], k*g.vectorBytes)
				for j := range outputs {
					g.fma(t.at(i, j), held+vec(j), passing)
				}
			}
		}
	})
	for bytes := g.elemBytes; bytes < g.vectorBytes; bytes *= 2 {
		for v := range vec(t.size()) {
			g.swap(held, v, bytes)
			g.add(v, v, held)
		}
	}
	g.move(regRow, regDst)
	for i := range rows {
		for j := range outputs {
			g.splat(held, regRow, j*g.elemBytes)
			g.add(held, held, t.at(i, j))
			g.storeFirst(held, regRow, j*g.elemBytes)
		}
		g.addArg(regRow, "dstStride")
	}
	g.advance(regDst, outputs*g.elemBytes)
	g.countDown(regCount, "tile")
	g.leave()
}
