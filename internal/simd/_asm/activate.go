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
