package main

func init() {
	for _, m := range []metric{
		{name: "squares", rows: 6, step: squareStep},
		{name: "scaledSquares", rows: 4, scaled: true, step: scaledSquareStep},
		{name: "magnitudes", rows: 4, scaled: true, operand: tableSignBit, step: magnitudeStep},
		{name: "cauchyFactors", rows: 4, scaled: true, operand: tableOne, product: true, step: cauchyStep},
	} {
		register(
			routine{name: m.name + "Tall", only: 64, emit: func(g generator) { g.distances(m, m.rows, 1) }},
			routine{name: m.name + "Row", only: 64, emit: func(g generator) { g.distances(m, 1, g.rowPanels) }},
		)
	}
}

// A metric folds the differences between two rows into one number.
type metric struct {
	name    string
	rows    int  // of the tall tile; a scale and an operand leave AVX2 room for four
	scaled  bool // each column has a scale
	operand int  // of a scaled metric, in the elementary functions' table
	product bool // the fold starts from the operand, and not from 0
	step    func(g generator, acc vec, r *distanceRegisters)
}

type distanceRegisters struct{ difference, scale, operand, spare vec }

func squareStep(g generator, acc vec, r *distanceRegisters) { g.fma(acc, r.difference, r.difference) }

func scaledSquareStep(g generator, acc vec, r *distanceRegisters) {
	g.mul(r.difference, r.difference, r.scale)
	squareStep(g, acc, r)
}

func magnitudeStep(g generator, acc vec, r *distanceRegisters) {
	g.abs(r.difference, r.difference, r.operand)
	g.fma(acc, r.difference, r.scale)
}

// cauchyStep multiplies by 1 + t². Adding acc t² instead would be NaN once acc has overflowed.
func cauchyStep(g generator, acc vec, r *distanceRegisters) {
	g.mul(r.difference, r.difference, r.scale)
	r.difference, r.spare = g.horner(r.difference, r.difference, r.operand, r.spare)
	g.mul(acc, acc, r.difference)
}

// distances is multiply with a metric's step in place of the product, and with the
// columns' scales at args.bias. It subtracts first, so near neighbours lose no digits.
func (g generator) distances(m metric, rows, panels int) {
	const regScale = regTemp + 6
	t := tile{rows, panels * g.panelVectors}
	x, w := g.tilePointers(regTemp, rows, panels)
	g.enter(0)
	g.loadArg(regDst, "dst")
	g.loadArg(regW, "w")
	g.loadArg(regCount, "count")
	g.label("tile")

	free := vec(t.size())
	take := func() vec { free++; return free - 1 }
	r := distanceRegisters{difference: take()}
	if m.scaled {
		r.scale, r.operand, r.spare = take(), take(), take()
		g.loadArg(regConsts, "consts")
		g.constant(r.operand, m.operand)
		g.loadArg(regScale, "bias")
	}
	for v := range vec(t.size()) {
		if m.product {
			g.copy(v, r.operand)
		} else {
			g.zero(v)
		}
	}
	g.overPanels(x, w, 2, func(n int) {
		for k := range n {
			if m.scaled {
				g.splat(r.scale, regScale, k*g.elemBytes)
			}
			element, column := free, free+1
			for i := range rows {
				g.splat(element, x[i], k*g.elemBytes)
				for j := range t.vectors {
					if t.tall() {
						column = free + 1 + vec(j) // kept for the rows below
					}
					if i == 0 {
						g.loadPanel(column, w, k, j)
					}
					g.sub(r.difference, element, column)
					m.step(g, t.at(i, j), &r)
				}
			}
		}
		if m.scaled {
			g.advance(regScale, n*g.elemBytes)
		}
	})

	g.move(regRow, regDst)
	if t.tall() {
		g.preparePrefetch(t.rows)
	}
	g.storeTile(t, func(vec, int) {})
	g.addArg(regDst, "dstStep")
	g.countDown(regCount, "tile")
	g.leave()
}
