package main

import (
	"bytes"
	"fmt"
)

// A vec numbers a vector register, and a reg a general one.
type (
	vec int
	reg int
)

// indexBits is the room that each of the two registers has in an indexed address.
const indexBits = 8

// indexedBy returns the address r + index, which loads take for a base if geometry.indexes.
func (r reg) indexedBy(index reg) reg { return r | index<<indexBits }

// parts undoes indexedBy. A plain register has the index 0.
func (r reg) parts() (base, index reg) { return r & (1<<indexBits - 1), r >> indexBits }

// The general registers, by role.
const (
	regArgs  reg = iota // the *args
	regPark             // aligned room on the stack
	regDst              // the current tile of the output
	regBias             // the current tile's bias
	regCount            // tiles left
	regLoop             // an inner loop's counter
	regW                // the first panel of the current tile
	regTemp             // the first of seven without a fixed role
)

// groupVectors is the widest tile of one row: eight independent sums
// hide the latency of two FMA units.
const groupVectors = 8

type geometry struct {
	elemBytes, vectorBytes int
	registers              int // vector registers that a routine may use
	panelVectors           int // width of a packed panel
	rowPanels              int // panels in the one-row routine
	unroll                 int // of the loop over k
	hornerSpares           int // registers that horner needs beside its operands
	streams                bool
	indexes                bool // a load's address may be two registers and an offset
	sharedUnits            bool // other vector work takes the multipliers' turns, so the fewest instructions win
}

// A machine emits the operations that the routines are written in.
// Destinations come first, and may equal a source unless noted.
type machine interface {
	shape() geometry

	enter(parkBytes int) // finishes the TEXT line; sets regArgs and regPark
	leave()
	label(name string)
	jump(label string)
	jumpIfLess(r reg, n int, label string)
	jumpIfEqual(r reg, n int, label string)
	jumpIfAtLeast(r reg, n int, label string)
	countDown(r reg, label string) // r--; jump unless it is now 0
	set(r reg, n int)
	move(dst, src reg)
	advance(r reg, n int)
	loadIndex(r, from reg, shift int) // r = *from << shift
	addReg(r, other reg)
	loadArg(r reg, field string)
	addArg(r reg, field string)

	load(v vec, base reg, offset int)
	loadWidened(v vec, base reg) // float32 as float64
	store(v vec, base reg, offset int)
	storeFirst(v vec, base reg, offset int) // the first element alone
	storeNarrowed(v vec, base reg)          // float64 as float32; v is lost
	stream(v vec, base reg, offset int)     // an aligned store past the cache, if geometry.streams
	fence()                                 // orders those stores
	preparePrefetch(rows int)
	prefetch(base reg, offset int)          // a line of the output that comes some time after this one
	prefetchPanel(base reg, offset int)     // a step of the weights that comes soon after this one
	prefetchFar(base reg)                   // a line for the second cache, if geometry.indexes
	splat(v vec, base reg, offset int)      // one element to every lane
	loadFactor(v vec, base reg, offset int) // one element, for fmaFactor
	fmaFactor(acc, a, factor vec)
	fma(acc, a, b vec) // acc += a*b
	fms(acc, a, b vec) // acc -= a*b
	// horner computes p*x + c, and returns which of p and spare holds it,
	// and which is now spare.
	horner(p, x, c, spare vec) (result, free vec)
	// mulFrom and hornerFrom are v *= c and horner for a c in memory. Where that is one
	// instruction, the CPU sees further ahead. Elsewhere c passes through spare.
	mulFrom(v vec, base reg, offset int, spare vec)
	hornerFrom(p, x vec, base reg, offset int, spare vec) (result vec)
	copy(dst, a vec)
	zero(v vec)
	add(dst, a, b vec)
	sub(dst, a, b vec)
	subBits(dst, a, b vec) // as integers
	mul(dst, a, b vec)
	div(dst, a, b vec)
	sqrt(dst, a vec)
	max(dst, a, b vec) // NaN if b is
	min(dst, a, b vec) // NaN if b is
	and(dst, a, b vec)
	toExponent(dst, a vec) // shifts the lowest bits of each element to where its exponent is
	xor(dst, a, b vec)
	round(dst, a vec)
	finiteFraction(v, spare vec) // v -= round(v), but an infinity may give 0
	abs(dst, a, signBit vec)
	ifPositive(dst, a, zero, value vec) // value where a > 0, else 0
	swap(dst, a vec, bytes int)         // exchanges neighbouring runs of bytes

	// zipLow and zipHigh interleave two vectors, provided that these were
	// computed lane by lane from a vector that went through preZip.
	prepareZip(scratch reg)
	preZip(v vec)
	zipLow(dst, a, b vec)
	zipHigh(dst, a, b vec)
	// unzipPairs deals the runs of 16 bytes in a, and then those in b, to two other vectors in turn.
	unzipPairs(even, odd, a, b vec)
}

// A generator writes routines for one machine.
type generator struct {
	machine
	geometry
}

// A listing collects assembly text.
type listing struct {
	bytes.Buffer
	args string // the struct that the current routine takes
}

func (l *listing) op(format string, args ...any) { fmt.Fprintf(l, "\t"+format+"\n", args...) }
func (l *listing) label(name string)             { fmt.Fprintf(l, "\n%s:\n", name) }
func (l *listing) jump(label string)             { l.op("JMP %s", label) }

// panelBytes is the size of one step of a packed panel.
func (g geometry) panelBytes() int { return g.panelVectors * g.vectorBytes }

// mantissaBits is the number of bits below an element's exponent.
func (g geometry) mantissaBits() int {
	if g.elemBytes == 4 {
		return 23
	}
	return 52
}

// polyTerms is the length of simd's sine polynomial.
func (g geometry) polyTerms() int {
	if g.elemBytes == 4 {
		return 5
	}
	return 8
}
