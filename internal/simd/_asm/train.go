package main

import "fmt"

// The routines behind simd's train.go. They work in float32, on operands that are
// not packed, in rows of blockWidth elements. The transposed products are in float64 too.
const blockWidth = 64

func init() {
	register(
		routine{name: "product6", only: 32, emit: func(g generator) { g.product(6, false) }},
		routine{name: "product6T", emit: func(g generator) { g.product(6, true) }},
		routine{name: "product1T", emit: func(g generator) { g.product(1, true) }},
		routine{name: "waves", only: 32, emit: generator.waves},
		routine{name: "waveDots", only: 32, emit: func(g generator) { g.blockDots(6, 2) }},
		routine{name: "rowDots", only: 32, emit: func(g generator) { g.blockDots(1, 1) }},
		routine{name: "phaseGradient", only: 32, emit: generator.phaseGradient},
		routine{name: "addRows", only: 32, emit: func(g generator) { g.addRows(false) }},
		routine{name: "addRowsT", only: 32, emit: func(g generator) { g.addRows(true) }},
		routine{name: "adam", only: 32, emit: generator.adam},
	)
}

func (g generator) blockBytes() int   { return blockWidth * g.elemBytes }
func (g generator) blockVectors() int { return g.blockBytes() / g.vectorBytes }

// product emits dst = x*w, added to dst unless args.op is 0, for args.count tiles side by
// side. With transposed, x holds the transpose, and a tile is a panel wide, or a strip for one row.
// Its steps prefetch the lines that are args.dstStep bytes past x, and args.biasStep past w.
func (g generator) product(rows int, transposed bool) {
	const stripBytes = 256
	t := tile{rows, max(2, 64/g.vectorBytes)}
	switch {
	case rows == 1:
		t.vectors = stripBytes / g.vectorBytes
	case transposed:
		t.vectors = g.panelVectors
	}
	const regRow, regColumn = regTemp + 6, regBias
	x := []reg{regTemp}
	if !transposed {
		for i := 1; i < rows; i++ {
			x = append(x, regTemp+reg(i))
		}
	}
	eachOutput := func(op func(v vec, base reg, offset int)) {
		g.move(regRow, regDst)
		for v := range t.size() {
			if v > 0 && v%t.vectors == 0 {
				g.addArg(regRow, "dstStride")
			}
			op(vec(v), regRow, v%t.vectors*g.vectorBytes)
		}
	}

	g.enter(0)
	g.loadArg(regDst, "dst")
	g.loadArg(regColumn, "w")
	g.loadArg(regCount, "count")
	g.label("tile")
	for v := range vec(t.size()) {
		g.zero(v)
	}
	g.loadArg(regLoop, "op")
	g.jumpIfEqual(regLoop, 0, "started")
	eachOutput(g.load)
	g.label("started")
	g.loadArg(x[0], "x")
	g.spread(x, "xStride")
	g.move(regW, regColumn)
	g.loadArg(regLoop, "k")
	const regPastX, regPastW = regTemp + 1, regTemp + 2
	prefetches := transposed && rows > 1 && g.indexes
	if prefetches {
		g.loadArg(regPastX, "dstStep")
		g.loadArg(regPastW, "biasStep")
	}
	g.label("step")
	if prefetches {
		g.prefetchFar(x[0].indexedBy(regPastX))
		g.prefetchFar(regW.indexedBy(regPastW))
	}
	g.productStep(t, x, transposed)
	g.countDown(regLoop, "step")
	eachOutput(g.store)
	g.advance(regDst, t.vectors*g.vectorBytes)
	g.advance(regColumn, t.vectors*g.vectorBytes)
	g.countDown(regCount, "tile")
	g.leave()
}

func (g generator) productStep(t tile, x []reg, transposed bool) {
	free := vec(t.size())
	loadX := func(v vec, i int) {
		if transposed {
			g.loadFactor(v, x[0], i*g.elemBytes)
		} else {
			g.loadFactor(v, x[i], 0)
		}
	}
	if t.rows == 1 {
		loadX(free, 0)
		for j := range t.vectors {
			g.load(free+1, regW, j*g.vectorBytes)
			g.fmaFactor(t.at(0, j), free+1, free)
		}
	} else {
		for j := range t.vectors {
			g.load(free+1+vec(j), regW, j*g.vectorBytes)
		}
		for i := range t.rows {
			loadX(free, i)
			for j := range t.vectors {
				g.fmaFactor(t.at(i, j), free+1+vec(j), free)
			}
		}
	}
	g.addArg(regW, "wStride")
	for _, r := range x {
		if transposed {
			g.addArg(r, "xStride")
		} else {
			g.advance(r, g.elemBytes)
		}
	}
}

// beginRows loads the four pointers, and starts the loop over args.count.
func (g generator) beginRows(setup func()) (x reg) {
	g.enter(0)
	g.loadArg(regDst, "dst")
	g.loadArg(regTemp+1, "x")
	g.loadArg(regW, "w")
	g.loadArg(regBias, "bias")
	g.loadArg(regConsts, "consts")
	g.loadArg(regCount, "count")
	setup()
	g.label("row")
	return regTemp + 1
}

func (g generator) endRows() {
	g.countDown(regCount, "row")
	g.leave()
}

// waves emits, for each row of phases x in turns, a block of cosines and a block of
// sines, each times its element of w. The angles are reduced as in cosSin.
func (g generator) waves() {
	const quarter, signBit, poly, terms = vec(0), vec(1), vec(2), 5
	x := g.beginRows(func() {
		g.constant(quarter, constQuarter)
		g.constant(signBit, constSignBit)
		for i := range terms {
			g.constant(poly+vec(i), constPoly+i)
		}
	})
	for j := range g.blockVectors() {
		const r = poly + terms
		angle, square, p, spare := [2]vec{r + 1, r + 2}, [2]vec{r + 3, r + 4}, [2]vec{r + 5, r + 6}, r+7
		u, s := angle[0], angle[1]
		g.load(r, x, j*g.vectorBytes)
		g.round(u, r)
		g.sub(r, r, u)
		g.abs(u, r, signBit)
		g.xor(r, r, u)
		g.sub(u, quarter, u)
		g.abs(s, u, signBit)
		g.sub(s, quarter, s)
		g.xor(s, s, r)
		g.load(r, regW, j*g.vectorBytes)
		for i, a := range angle {
			g.mul(square[i], a, a)
			g.mul(a, a, r)
			g.copy(p[i], poly+terms-1)
		}
		for term := vec(terms - 2); term >= 0; term-- {
			for i := range p {
				p[i], spare = g.horner(p[i], square[i], poly+term, spare)
			}
		}
		for i, a := range angle {
			g.mul(a, a, p[i])
			g.store(a, regDst, i*g.blockBytes()+j*g.vectorBytes)
		}
	}
	g.advance(x, g.blockBytes())
	g.advance(regW, g.blockBytes())
	g.advance(regDst, 2*g.blockBytes())
	g.endRows()
}

// blockDots emits the dot products of rows of x, some blocks wide, with w, which moves on by
// args.wStride after each tile of rows.
func (g generator) blockDots(rows, blocks int) {
	x := g.beginRows(func() {})
	a, b := vec(rows), vec(rows+1)
	for j := range blocks * g.blockVectors() {
		g.load(a, regW, j*g.vectorBytes)
		for i := range rows {
			g.load(b, x, i*blocks*g.blockBytes()+j*g.vectorBytes)
			if j == 0 {
				g.mul(vec(i), a, b)
			} else {
				g.fma(vec(i), a, b)
			}
		}
	}
	for bytes := g.elemBytes; bytes < g.vectorBytes; bytes *= 2 {
		for sum := range vec(rows) {
			g.swap(a, sum, bytes)
			g.add(sum, sum, a)
		}
	}
	for sum := range vec(rows) {
		g.storeFirst(sum, regDst, 0)
		g.advance(regDst, g.elemBytes)
	}
	g.advance(x, rows*blocks*g.blockBytes())
	g.addArg(regW, "wStride")
	g.endRows()
}

// phaseGradient emits, for each row of args.k factors in x, their product with w, which is
// (a, b), and then b*c - a*s for the cosines c and sines s of that row of bias.
func (g generator) phaseGradient() {
	const regFactor, regCoef = regTemp + 2, regTemp + 3
	const n = 4 // vectors at a time
	const factor, other = vec(2 * n), vec(2*n + 1)
	x := g.beginRows(func() {})
	for first := 0; first < g.blockVectors(); first += n {
		offset := func(v vec) int { return int(v)/n*g.blockBytes() + (first+int(v)%n)*g.vectorBytes }
		for v := range vec(2 * n) {
			g.zero(v)
		}
		g.move(regFactor, x)
		g.move(regCoef, regW)
		g.loadArg(regLoop, "k")
		loop := fmt.Sprint("output", first)
		g.label(loop)
		g.loadFactor(factor, regFactor, 0)
		for v := range vec(2 * n) {
			g.load(other, regCoef, offset(v))
			g.fmaFactor(v, other, factor)
		}
		g.advance(regFactor, g.elemBytes)
		g.advance(regCoef, 2*g.blockBytes())
		g.countDown(regLoop, loop)
		for a := range vec(n) {
			b := a + n
			g.load(other, regBias, offset(a))
			g.mul(b, b, other)
			g.load(other, regBias, offset(b))
			g.fms(b, a, other)
			g.store(b, regDst, offset(a))
		}
	}
	g.addArg(x, "xStride")
	g.advance(regBias, 2*g.blockBytes())
	g.advance(regDst, g.blockBytes())
	g.endRows()
}

// addRows emits, for each of simd's Terms in x, dst[Row] += Value * w[Col], or the reverse.
func (g generator) addRows(transposed bool) {
	const regTo, regFrom = regTemp + 2, regTemp + 3
	const factor, sum, term = vec(0), vec(1), vec(2)
	const rowShift = 8
	x := g.beginRows(func() {})
	row, col := regTo, regFrom
	if transposed {
		row, col = col, row
	}
	g.loadIndex(row, x, rowShift)
	g.advance(x, 8)
	g.loadIndex(col, x, rowShift)
	g.loadFactor(factor, x, 8)
	g.advance(x, 16)
	g.addReg(regTo, regDst)
	g.addReg(regFrom, regW)
	for j := range g.blockVectors() {
		g.load(sum, regTo, j*g.vectorBytes)
		g.load(term, regFrom, j*g.vectorBytes)
		g.fmaFactor(sum, term, factor)
		g.store(sum, regTo, j*g.vectorBytes)
	}
	g.endRows()
}

// adam emits a step for blocks of parameters dst with gradients x and moments w and bias.
// The constants are the fields of simd's Adam, in order.
func (g generator) adam() {
	const (
		decay1, gain1, decay2, gain2, floor, rate, keep, shrink vec = 0, 1, 2, 3, 4, 5, 6, 7
		minusShrink, gradient, first, second, p                 vec = 8, 9, 10, 11, 12
	)
	x := g.beginRows(func() {
		for v := range shrink + 1 {
			g.constant(v, int(v))
		}
		g.zero(minusShrink)
		g.sub(minusShrink, minusShrink, shrink)
	})
	for j := range g.blockVectors() {
		at := j * g.vectorBytes
		g.load(gradient, x, at)
		g.load(first, regW, at)
		g.mul(first, first, decay1)
		g.fma(first, gradient, gain1)
		g.store(first, regW, at)
		g.mul(gradient, gradient, gradient)
		g.load(p, regBias, at)
		g.copy(second, floor)
		g.fma(second, p, decay2)
		g.fma(second, gradient, gain2)
		g.store(second, regBias, at)
		g.sqrt(second, second)
		g.div(first, first, second)
		g.load(p, regDst, at)
		g.mul(p, p, keep)
		g.fms(p, first, rate)
		g.max(first, minusShrink, p)
		g.min(first, shrink, first)
		g.sub(p, p, first)
		g.store(p, regDst, at)
	}
	for _, r := range []reg{regDst, x, regW, regBias} {
		g.advance(r, g.blockBytes())
	}
	g.endRows()
}
