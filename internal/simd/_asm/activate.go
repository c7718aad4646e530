package main

// Positions in simd.Activation's table of constants.
const (
	constScale = iota
	constQuarter
	constSignBit
	constPoly
)

const (
	regConsts = regTemp + iota
	regRow    // the output row being stored
	regParked // the next parked angle
	regAhead  // for the machine's prefetch
)

// activate applies args.op to the tile and stores it. The cases are in the
// order of simd's Op constants.
func (g generator) activate(t tile) {
	cases := []struct {
		label string
		emit  func(tile)
	}{
		{"cos", g.cos}, {"cossin", g.cosSin}, {"relu", g.relu}, {"step", g.step},
		{"accumulate", g.accumulate}, {"identity", func(t tile) { g.storeTile(t, func(vec, int) {}) }},
	}
	g.loadArg(regConsts, "consts")
	g.move(regRow, regDst)
	if t.tall() {
		g.preparePrefetch(t.rows)
	}
	g.loadArg(regLoop, "op")
	for op := 1; op < len(cases); op++ {
		g.jumpIfEqual(regLoop, op, cases[op].label)
	}
	for op, c := range cases {
		if op > 0 {
			g.jump("stored")
			g.label(c.label)
		}
		c.emit(t)
	}
	g.label("stored")
}

func (g generator) constant(v vec, index int) { g.splat(v, regConsts, index*g.elemBytes) }

// output returns the store for a tile. A tall one writes more rows at once than
// the CPU's own prefetcher keeps up with, so it asks for lines that it will write later.
func (g generator) output(t tile) func(v vec, base reg, offset int) {
	const line = 64
	return func(v vec, base reg, offset int) {
		g.store(v, base, offset)
		if t.tall() && offset%line == 0 {
			g.prefetch(base, offset)
		}
	}
}

// storeTile stores each vector after passing it, and its offset in the row, to finish.
func (g generator) storeTile(t tile, finish func(v vec, offset int)) {
	for i := range t.rows {
		if i > 0 {
			g.addArg(regRow, "dstStride")
		}
		for j := range t.vectors {
			finish(t.at(i, j), j*g.vectorBytes)
			g.output(t)(t.at(i, j), regRow, j*g.vectorBytes)
		}
	}
}

func (g generator) accumulate(t tile) {
	old := vec(t.size())
	g.storeTile(t, func(v vec, offset int) {
		g.load(old, regRow, offset)
		g.add(v, v, old)
	})
}

func (g generator) zeroAndScale(t tile) (zero, scale vec) {
	zero, scale = vec(t.size()), vec(t.size()+1)
	g.zero(zero)
	g.constant(scale, constScale)
	return zero, scale
}

func (g generator) relu(t tile) {
	zero, scale := g.zeroAndScale(t)
	g.storeTile(t, func(v vec, _ int) {
		g.max(v, v, zero)
		g.mul(v, v, scale)
	})
}

func (g generator) step(t tile) {
	zero, scale := g.zeroAndScale(t)
	g.storeTile(t, func(v vec, _ int) { g.ifPositive(v, v, zero, scale) })
}

// reduction loads the constants of the angle reduction, and returns them with
// two free registers.
func (g generator) reduction(t tile) (quarter, signBit, a, b vec) {
	quarter = vec(t.size())
	g.constant(quarter, constQuarter)
	g.constant(quarter+1, constSignBit)
	return quarter, quarter + 1, quarter + 2, quarter + 3
}

func (g generator) cos(t tile) {
	quarter, signBit, whole, _ := g.reduction(t)
	for v := range vec(t.size()) {
		g.angle(v, quarter, signBit, whole)
		g.store(v, regPark, int(v)*g.vectorBytes)
	}
	g.sines(t, "cosrows")
}

// angle replaces a phase v, in turns, by u = 1/4 - |v - round(v)|, for which cos(2 pi v) = sin(2 pi u).
func (g generator) angle(v, quarter, signBit, scratch vec) {
	g.round(scratch, v)
	g.sub(v, v, scratch)
	g.abs(v, v, signBit)
	g.sub(v, quarter, v)
}

// cosSin adds sin(2 pi v) = sin(2 pi s), for s = sign(v - round(v)) (1/4 - |u|), and
// interleaves the angles u and s.
func (g generator) cosSin(t tile) {
	quarter, signBit, u, s := g.reduction(t)
	for v := range vec(t.size()) {
		g.preZip(v)
		g.round(u, v)
		g.sub(v, v, u)
		g.abs(u, v, signBit)
		g.xor(v, v, u) // the sign of r
		g.sub(u, quarter, u)
		g.abs(s, u, signBit)
		g.sub(s, quarter, s)
		g.xor(s, s, v)
		g.zipLow(v, u, s)
		g.zipHigh(s, u, s)
		g.store(v, regPark, 2*int(v)*g.vectorBytes)
		g.store(s, regPark, (2*int(v)+1)*g.vectorBytes)
	}
	g.sines(tile{t.rows, 2 * t.vectors}, "cossinrows")
}

// sines stores u*P(u*u) for every parked angle u, past the cache if args.stream says so.
func (g generator) sines(t tile, loop string) {
	if g.streams && t.tall() {
		g.loadArg(regLoop, "stream")
		g.jumpIfEqual(regLoop, 0, loop+"cached")
		g.sineLoop(t, loop+"streamed", g.stream)
		g.jump("stored")
		g.label(loop + "cached")
	}
	g.sineLoop(t, loop, g.output(t))
}

// sineLoop takes as many whole rows at a time as fit. Parking the tile on the
// stack has freed the registers to run enough polynomials at once to hide their latency.
func (g generator) sineLoop(t tile, loop string, store func(v vec, base reg, offset int)) {
	most := (g.registers - 2) / 2
	rows := t.rows
	for rows > 1 && (t.rows%rows != 0 || rows*t.vectors > most) {
		rows--
	}
	total := rows * t.vectors
	batches := (total + most - 1) / most
	batch := (total + batches - 1) / batches

	g.move(regParked, regPark)
	g.set(regLoop, t.rows/rows)
	g.label(loop)
	for first := 0; first < total; first += batch {
		for i, v := range g.polynomials(first, min(batch, total-first)) {
			j := (first + i) % t.vectors
			store(v, regRow, j*g.vectorBytes)
			if j == t.vectors-1 {
				g.addArg(regRow, "dstStride")
			}
		}
	}
	g.advance(regParked, total*g.vectorBytes)
	g.countDown(regLoop, loop)
}

// polynomials evaluates n parked angles, and returns the results' registers.
func (g generator) polynomials(first, n int) []vec {
	coefficient, spare := vec(2*n), vec(2*n+1)
	square := func(i int) vec { return vec(n + i) }
	loadAngle := func(i int) { g.load(square(i), regParked, (first+i)*g.vectorBytes) }
	p := make([]vec, n)
	for i := range p {
		p[i] = vec(i)
		loadAngle(i)
		g.mul(square(i), square(i), square(i))
	}
	g.constant(p[0], constPoly+g.polyTerms()-1)
	for _, v := range p[1:] {
		g.copy(v, p[0])
	}
	for term := g.polyTerms() - 2; term >= 0; term-- {
		g.constant(coefficient, constPoly+term)
		for i := range p {
			p[i], spare = g.horner(p[i], square(i), coefficient, spare)
		}
	}
	for i, v := range p {
		loadAngle(i)
		g.mul(v, v, square(i))
	}
	return p
}
