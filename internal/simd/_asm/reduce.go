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
// The amplitudes are args.dstStep bytes past the bias, and no phase is infinite.
func (g generator) cosineSum(rows, panels int) {
	const regAmplitudes = regTemp + 1
	t := tile{rows, panels * g.panelVectors}
	x, w := g.tilePointers(regConsts+1, rows, panels)
	g.beginTilesWith(t, func() { g.loadArg(regConsts, "consts") })
	g.loadBias(t)
	if t.tall() {
		g.staggeredAngles(t, x, w)
	} else {
		g.overPanels(x, w, g.unroll, func(n int) { g.steps(t, x, w, n) })
		g.angles(t, span(0, t.size()), g.finiteFraction)
	}
	g.move(regAmplitudes, regBias)
	g.addArg(regAmplitudes, "dstStep")
	if g.sharedUnits {
		g.addByHorner(t, regAmplitudes)
	} else {
		g.addByFactors(t, regAmplitudes)
	}
	g.advance(regBias, t.vectors*g.vectorBytes)
	g.countDown(regCount, "tile")
	g.leave()
}

// staggerSteps is enough products of half a tile to cover the angles of the other half.
const staggerSteps = 4

// staggeredAngles sums a tall tile and reduces its angles. The reduction has no multiply-adds, so
// the upper rows take their last steps early, and are reduced while the lower rows take theirs.
func (g generator) staggeredAngles(t tile, x, w []reg) {
	upper, lower := span(0, t.size()/2), span(t.size()/2, t.size())
	g.startDepth(x, w)
	g.jumpIfLess(regLoop, staggerSteps, "together")
	g.advance(regLoop, -staggerSteps)
	g.label("together")
	g.loopDepth("", x, w, g.unroll, g.elemBytes, g.panelBytes(), func(n int) { g.steps(t, x, w, n) })
	g.loadArg(regLoop, "k")
	g.jumpIfAtLeast(regLoop, staggerSteps, "staggered")
	g.angles(t, upper, g.finiteFraction)
	g.jump("lower")

	g.label("staggered")
	for k := range staggerSteps {
		g.tallStep(t, x, w, k, 0, t.rows/2)
	}
	g.angles(t, upper, g.finiteFraction)
	for k := range staggerSteps {
		g.tallStep(t, x, w, k, t.rows/2, t.rows)
	}
	g.advance(regW, staggerSteps*g.panelBytes())
	g.label("lower")
	g.angles(t, lower, g.finiteFraction)
}

// addByHorner adds the cosines of a tile of angles to the totals, by the polynomial of a transform.
func (g generator) addByHorner(t tile, amplitudes reg) {
	g.registers -= 2
	total, amplitude := vec(g.registers), vec(g.registers+1)
	done := 0
	g.sines(span(0, t.size()), func(cosine vec) {
		row, j := done/t.vectors, done%t.vectors
		if j == 0 {
			g.load(total, regDst, row*g.vectorBytes)
		}
		g.load(amplitude, amplitudes, j*g.vectorBytes)
		g.fma(total, cosine, amplitude)
		if j == t.vectors-1 {
			g.store(total, regDst, row*g.vectorBytes)
		}
		done++
	})
}

// addByFactors is addByHorner for a polynomial given by its monic factors. These take more additions, but unlike Horner's steps
// do not wait for each other. It takes half of the tile at a time, with the other half's registers for the squares.
func (g generator) addByFactors(t tile, amplitudes reg) {
	n := t.size() / 2
	batch, squares := span(0, n), span(n, t.size())
	for i, v := range squares {
		g.store(v, regPark, i*g.vectorBytes)
	}
	for first := 0; first < t.size(); first += n {
		for i, v := range batch {
			if first > 0 {
				g.load(v, regPark, i*g.vectorBytes)
			}
			g.mul(squares[i], v, v)
			g.mulFrom(v, amplitudes, (first+i)%t.vectors*g.vectorBytes, vec(t.size()))
		}
		var total vec
		g.eachFactor(squares, vec(t.size()), func(i int, factor vec, last bool) {
			row, j := (first+i)/t.vectors, (first+i)%t.vectors
			switch {
			case !last:
				g.mul(batch[i], batch[i], factor)
				return
			case i == 0 || j == 0:
				total = g.hornerFrom(batch[i], factor, regDst, row*g.vectorBytes, squares[i])
			default:
				g.fma(total, batch[i], factor)
			}
			if i == n-1 || j == t.vectors-1 {
				g.store(total, regDst, row*g.vectorBytes)
			}
		})
	}
}

// eachFactor passes each factor of the polynomial, at each square s, to use. A factor is
// s² + a s + b, or s + a at the end of an odd degree. It takes four registers from free on.
func (g generator) eachFactor(squares []vec, free vec, use func(i int, factor vec, last bool)) {
	a, b, factor, spare := free, free+1, free+2, free+3
	degree := g.polyTerms() - 1
	for term := 0; term < degree; term += 2 {
		quadratic := term+1 < degree
		g.constant(a, constPoly+term)
		if quadratic {
			g.constant(b, constPoly+term+1)
		}
		for i, s := range squares {
			g.add(factor, s, a)
			if quadratic {
				factor, spare = g.horner(factor, s, b, spare)
			}
			use(i, factor, term+2 >= degree)
		}
	}
}

// dots adds to dst the dot products of some rows of x with those of w, which are contiguous
// and args.k vectors long, for args.count tiles. Every shape adds in the same order.
func (g generator) dots(rows, outputs int) {
	t := tile{rows, outputs}
	x, w := g.tilePointers(regTemp, rows, outputs)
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
