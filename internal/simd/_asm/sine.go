package main

// The sines of a tile are taken in its own registers. Moving the tile to the stack would leave
// room for more polynomials at once, but a burst of stores stalls the multiply-adds for longer
// than that saves. So the first batch is small, and each one frees registers for a larger one.

// span returns the vector registers in [first, end).
func span(first, end int) []vec {
	var vs []vec
	for v := first; v < end; v++ {
		vs = append(vs, vec(v))
	}
	return vs
}

// reduction loads the constants of the angle reduction, and returns them with
// two free registers.
func (g generator) reduction(t tile) (quarter, signBit, a, b vec) {
	quarter = vec(t.size())
	g.constant(quarter, constQuarter)
	g.constant(quarter+1, constSignBit)
	return quarter, quarter + 1, quarter + 2, quarter + 3
}

// angles replaces each phase v, in turns, by u = 1/4 - |v - round(v)|, for which cos(2 pi v) = sin(2 pi u).
func (g generator) angles(t tile, phases []vec, fraction func(v, spare vec)) {
	quarter, signBit, spare, _ := g.reduction(t)
	for _, v := range phases {
		fraction(v, spare)
		g.abs(v, v, signBit)
		g.sub(v, quarter, v)
	}
}

// fraction is v -= round(v). An infinity gives NaN, from which callers learn of an overflow.
func (g generator) fraction(v, spare vec) {
	g.round(spare, v)
	g.sub(v, v, spare)
}

func (g generator) cos(t tile) {
	all := span(0, t.size())
	g.angles(t, all, g.fraction)
	g.withOutput(t, "coscached", t.vectors, func(put func(vec)) { g.sines(all, put) })
}

// cosSin has two angles for each phase, so it takes half of the tile at a time.
func (g generator) cosSin(t tile) {
	n := t.size() / 2
	for i, v := range span(n, t.size()) {
		g.store(v, regPark, i*g.vectorBytes)
	}
	g.withOutput(t, "cossincached", 2*t.vectors, func(put func(vec)) {
		g.sines(g.anglePairs(t), put)
		for i, v := range span(0, n) {
			g.load(v, regPark, i*g.vectorBytes)
		}
		g.sines(g.anglePairs(t), put)
	})
}

// anglePairs takes phases v in the first half of a tile, and returns all its registers in the order of the output.
// They hold u interleaved with s = sign(v - round(v)) (1/4 - |u|), for which sin(2 pi v) = sin(2 pi s).
func (g generator) anglePairs(t tile) (angles []vec) {
	n := t.size() / 2
	quarter, signBit, u, s := g.reduction(t)
	for v := range vec(n) {
		high := v + vec(n)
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
		g.zipHigh(high, u, s)
		angles = append(angles, v, high)
	}
	return angles
}

// withOutput calls emit with a function that stores the next vector of a tile's output, which has
// the given number in a row. Where args.stream may ask for stores past the cache, it does so twice.
func (g generator) withOutput(t tile, cached string, vectors int, emit func(put func(vec))) {
	inOrder := func(store func(v vec, base reg, offset int)) func(vec) {
		j := 0
		return func(v vec) {
			if j == vectors {
				g.addArg(regRow, "dstStride")
				j = 0
			}
			store(v, regRow, j*g.vectorBytes)
			j++
		}
	}
	if g.streams && t.tall() {
		g.loadArg(regLoop, "stream")
		g.jumpIfEqual(regLoop, 0, cached)
		emit(inOrder(g.stream))
		g.jump("stored")
		g.label(cached)
	}
	emit(inOrder(g.output(t)))
}

// sines puts out u P(u²) for each angle u. The angles fill the lowest registers.
func (g generator) sines(angles []vec, put func(vec)) {
	free := span(len(angles), g.registers)
	for len(angles) > 0 {
		n := min(groupVectors, len(angles), (len(free)-1-g.hornerSpares)/2)
		batch, squares := angles[:n], free[:n]
		for i, u := range batch {
			g.mul(squares[i], u, u)
		}
		for i, p := range g.polynomials(squares, free[n:]) {
			g.mul(p, p, batch[i])
			put(p)
		}
		free = append(free, batch...)
		angles = angles[n:]
	}
}

// polynomials evaluates P at each square, and returns the free registers that hold the results.
func (g generator) polynomials(squares, free []vec) []vec {
	n := len(squares)
	p := append([]vec(nil), free[:n]...)
	coefficient, spare := free[n], free[n+g.hornerSpares]
	g.constant(p[0], constPoly+g.polyTerms()-1)
	for _, v := range p[1:] {
		g.copy(v, p[0])
	}
	for term := g.polyTerms() - 2; term >= 0; term-- {
		g.constant(coefficient, constPoly+term)
		for i := range p {
			p[i], spare = g.horner(p[i], squares[i], coefficient, spare)
		}
	}
	return p
}
