// Package simd holds the SIMD routines: a packed matrix multiply fused with an
// activation, the activations alone, the Walsh-Hadamard transform, distances between
// rows, dot products and elementary functions.
//
// The multiply exists only where [Available] says so. Everything else has a
// portable version. Lengths are checked in Go, by slicing, before any pointer
// reaches assembly.
package simd

import (
	"math/bits"
	"unsafe"
)

//go:generate go run -C _asm .

// Float is an element type.
type Float interface{ float32 | float64 }

// Align is a multiple of every routine's width. Ranges of columns start on it.
const Align = 128

// An isa is an instruction set, with the geometry that _asm generates for it.
type isa struct {
	name                    string
	vectorBytes, panelBytes int
	rowPanels               int  // panels in the one-row routine
	sharedUnits             bool // if so, a CosineSum takes its polynomial whole, and otherwise as factors
}

var (
	portable = &isa{name: "portable"}

	// active is the best instruction set of this CPU. Only tests change it.
	active = supported()[0]
)

// Available reports whether this CPU and build have the packed multiply.
func Available() bool { return active != portable }

// Name names the instruction set in use.
func Name() string { return active.name }

// groupVectors is the width in vectors of the widest tile.
const groupVectors = 8

// maxLanes is the widest vector in elements.
const maxLanes = 16

// maxGroup is the widest group in elements.
const maxGroup = Align

// A routine selects a generated function; routines.go lists them.
type routine int

// args is what a routine takes, unless it has a struct of its own.
// Strides and steps are in bytes.
type args struct {
	dst, x, w, bias, consts     unsafe.Pointer
	dstStride, xStride, wStride int // between rows, rows and panels
	dstStep, biasStep           int // between tiles
	k, count                    int
	runs, runLength             int // of a sum that is taken in parts
	stream                      int // 1 allows stores past the cache, which need whole cache lines
	op                          Op
}

// run calls a routine in the precision of T. A is the struct that _asm names for it.
func run[T Float, A any](r routine, a *A) {
	if sizeOf[T]() == 4 {
		r++
	}
	call(r, unsafe.Pointer(a))
}

func sizeOf[T Float]() int { return int(unsafe.Sizeof(T(0))) }

// lanes is the number of elements in a vector, where there are vectors.
func lanes[T Float]() int { return active.vectorBytes / sizeOf[T]() }

// vectors is the number of whole vectors in n elements.
func vectors[T Float](n int) int { return n >> bits.TrailingZeros(uint(lanes[T]())) }

// inRuns is how many of n elements fill whole runs of vectors, which are a power of two long. Without SIMD it is 0.
func inRuns[T Float](n, run int) int {
	if !Available() {
		return 0
	}
	return n &^ (run*lanes[T]() - 1)
}

// reading returns the address of s, which assembly is about to read.
func reading[T Float](s []T) unsafe.Pointer {
	p := unsafe.Pointer(&s[0])
	raceRead(p, len(s)*sizeOf[T]())
	return p
}

// writing returns the address of s, which assembly is about to write.
func writing[T Float](s []T) unsafe.Pointer {
	p := unsafe.Pointer(&s[0])
	raceWrite(p, len(s)*sizeOf[T]())
	return p
}

// readingRows is reading for a matrix.
func readingRows[T Float](m Matrix[T]) unsafe.Pointer {
	if raceEnabled {
		for i := range m.Rows {
			reading(m.Row(i))
		}
	}
	return unsafe.Pointer(&m.Data[:(m.Rows-1)*m.Stride+m.Cols][0])
}

// writingRows is writing for a matrix.
func writingRows[T Float](m Matrix[T]) unsafe.Pointer {
	if raceEnabled {
		for i := range m.Rows {
			writing(m.Row(i))
		}
	}
	return unsafe.Pointer(&m.Data[:(m.Rows-1)*m.Stride+m.Cols][0])
}

// Aligned returns n zeros that start on a cache line.
func Aligned[T Float](n int) []T {
	const line = 64
	s := Make[T](n + line/sizeOf[T]())
	skip := int(-uintptr(unsafe.Pointer(&s[0]))%line) / sizeOf[T]()
	return s[skip : skip+n : skip+n]
}

// tables holds the constant operands of one precision.
type tables[T Float] struct {
	zeros, ones [maxGroup]T
	laneSigns   [4][maxLanes]T // row s is -1 in the lanes whose bit s is set
	elementary  elementary[T]
}

func newTables[T Float]() *tables[T] {
	t := &tables[T]{elementary: newElementary[T]()}
	for i := range t.ones {
		t.ones[i] = 1
	}
	for s := range t.laneSigns {
		for lane := range t.laneSigns[s] {
			t.laneSigns[s][lane] = T(1 - 2*(lane>>s&1))
		}
	}
	return t
}

var tables32, tables64 = newTables[float32](), newTables[float64]()

func tablesOf[T Float]() *tables[T] {
	if sizeOf[T]() == 4 {
		return (*tables[T])(unsafe.Pointer(tables32))
	}
	return (*tables[T])(unsafe.Pointer(tables64))
}
