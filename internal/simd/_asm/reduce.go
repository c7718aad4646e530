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
// The amplitudes are args.dstStep bytes past the bias, and the polynomial is monic.
func (g generator) cosineSum(rows, panels int) {
	t := tile{rows, panels * g.panelVectors}
	x, w := tilePointers(rows, panels)
	g.beginTiles(t)
	g.loadBias(t)
	g.overPanels(x, w, g.unroll, func(n int) { g.steps(t, x, w, n) })

	const regAmplitudes = regTemp + 1
	g.loadArg(regConsts, "consts")
	g.move(regAmplitudes, regBias)
	g.addArg(regAmplitudes, "dstStep")
	g.parkAngles(t)
	most := (g.registers - 2) / 2
	n := t.size() / ((t.size() + most - 1) / most)
	for first := 0; first < t.size(); first += n {
		p := g.monic(first, n)
		total, amplitude := vec(2*n), vec(2*n+1)
		for i, v := range p {
			row, j := (first+i)/t.vectors, (first+i)%t.vectors
			angle := vec(n + i)
			if i == 0 || j == 0 {
				g.load(total, regDst, row*g.vectorBytes)
			}
			g.load(angle, regPark, (first+i)*g.vectorBytes)
			g.load(amplitude, regAmplitudes, j*g.vectorBytes)
			g.mul(angle, angle, amplitude)
			g.fma(total, v, angle)
			if i == n-1 || j == t.vectors-1 {
				g.store(total, regDst, row*g.vectorBytes)
			}
		}
	}
	g.advance(regBias, t.vectors*g.vectorBytes)
	g.countDown(regCount, "tile")
	g.leave()
}

// monic evaluates the monic polynomial at the squares of n parked angles, into the first n registers.
func (g generator) monic(first, n int) []vec {
	coefficient, spare := vec(2*n), vec(2*n+1)
	p := make([]vec, n)
	g.constant(coefficient, constPoly+g.polyTerms()-2)
	for i := range p {
		p[i] = vec(i)
		g.load(vec(n+i), regPark, (first+i)*g.vectorBytes)
		g.mul(vec(n+i), vec(n+i), vec(n+i))
		g.add(p[i], vec(n+i), coefficient)
	}
	for term := g.polyTerms() - 3; term >= 0; term-- {
		g.constant(coefficient, constPoly+term)
		for i := range p {
			p[i], spare = g.horner(p[i], vec(n+i), coefficient, spare)
		}
	}
	for i := range p { // undo horner's renaming
		if p[i] == vec(2*n+1) {
			g.copy(spare, p[i])
			p[i] = spare
		}
	}
	return p
}

// dots adds to dst the dot products of some rows of x with those of w, which are contiguous
// and args.k vectors long, for args.count tiles. Every shape adds in the same order.
func (g generator) dots(rows, outputs int) {
	t := tile{rows, outputs}
	x, w := tilePointers(rows, outputs)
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
