package main

func init() {
	register(
		routine{name: "butterflyFirst", emit: generator.butterflyFirst},
		routine{name: "butterfly2", emit: func(g generator) { g.butterflyPass(2) }},
		routine{name: "butterfly4", emit: func(g generator) { g.butterflyPass(4) }},
		routine{name: "rotatePairs", emit: generator.rotatePairs},
	)
}

// maxLanes is the length of one row of simd's table of lane signs.
const maxLanes = 16

// butterflyFirst emits the start of a Walsh-Hadamard transform of x*w: for
// args.count runs of four vectors, every stage that stays within the run.
func (g generator) butterflyFirst() {
	const (
		run     = 4
		regX    = regTemp
		regSign = regTemp + 1
		signs   = vec(2 * run)
	)
	g.enter(0)
	g.loadArg(regX, "x")
	g.loadArg(regW, "w")
	g.loadArg(regDst, "dst")
	g.loadArg(regSign, "consts")
	g.loadArg(regCount, "count")
	stages := 0
	for ; g.elemBytes<<stages < g.vectorBytes; stages++ {
		g.load(signs+vec(stages), regSign, stages*maxLanes*g.elemBytes)
	}

	g.label("run")
	v := make([]vec, run)
	var free vec
	for i := range v {
		v[i], free = vec(2*i), vec(2*i+1)
		g.load(v[i], regX, i*g.vectorBytes)
		g.load(free, regW, i*g.vectorBytes)
		g.mul(v[i], v[i], free)
		for s := range stages { // (a, b) becomes (b, a) + (a, -b)
			g.swap(free, v[i], g.elemBytes<<s)
			g.fma(free, v[i], signs+vec(s))
			v[i], free = free, v[i]
		}
	}
	g.butterflies(v, free)
	for i := range v {
		g.store(v[i], regDst, i*g.vectorBytes)
	}
	for _, r := range []reg{regX, regW, regDst} {
		g.advance(r, run*g.vectorBytes)
	}
	g.countDown(regCount, "run")
	g.leave()
}

// butterflyPass emits log2(radix) later stages, in place: args.count blocks,
// each of radix parts that are args.k vectors, or args.dstStride bytes, long.
func (g generator) butterflyPass(radix int) {
	parts, v := make([]reg, radix), make([]vec, radix)
	for i := range parts {
		parts[i], v[i] = regTemp+reg(i), vec(i)
	}
	g.enter(0)
	g.loadArg(parts[0], "dst")
	g.loadArg(regCount, "count")
	g.label("block")
	g.spread(parts, "dstStride")
	g.loadArg(regLoop, "k")
	g.label("column")
	for i, part := range parts {
		g.load(v[i], part, 0)
	}
	g.butterflies(v, vec(radix))
	for i, part := range parts {
		g.store(v[i], part, 0)
		g.advance(part, g.vectorBytes)
	}
	g.countDown(regLoop, "column")
	g.move(parts[0], parts[radix-1])
	g.countDown(regCount, "block")
	g.leave()
}

// rotatePairs emits plane rotations, in place: args.count blocks, each of two
// halves that are args.k vectors, or args.dstStride bytes, long. args.w is laid
// out alike, with cosines in the first half of a block and sines in the second.
func (g generator) rotatePairs() {
	const a, b, cos, sin, turned vec = 0, 1, 2, 3, 4
	halves, turns := []reg{regTemp, regTemp + 1}, []reg{regTemp + 2, regTemp + 3}
	g.enter(0)
	g.loadArg(halves[0], "dst")
	g.loadArg(turns[0], "w")
	g.loadArg(regCount, "count")
	g.label("block")
	g.spread(halves, "dstStride")
	g.spread(turns, "dstStride")
	g.loadArg(regLoop, "k")
	g.label("column")
	for i := range 2 { // half of the shortest block is two of the widest vectors
		offset := i * g.vectorBytes
		g.load(a, halves[0], offset)
		g.load(b, halves[1], offset)
		g.load(cos, turns[0], offset)
		g.load(sin, turns[1], offset)
		g.mul(turned, a, cos)
		g.fms(turned, b, sin)
		g.mul(b, b, cos)
		g.fma(b, a, sin)
		g.store(turned, halves[0], offset)
		g.store(b, halves[1], offset)
	}
	for _, r := range append(halves, turns...) {
		g.advance(r, 2*g.vectorBytes)
	}
	g.advance(regLoop, -1)
	g.countDown(regLoop, "column")
	g.move(halves[0], halves[1])
	g.move(turns[0], turns[1])
	g.countDown(regCount, "block")
	g.leave()
}

// butterflies transforms across the vectors v, and renames them as it goes.
func (g generator) butterflies(v []vec, free vec) {
	for h := 1; h < len(v); h *= 2 {
		for i := range v {
			if i&h == 0 {
				g.add(free, v[i], v[i+h])
				g.sub(v[i+h], v[i], v[i+h])
				v[i], free = free, v[i]
			}
		}
	}
}
