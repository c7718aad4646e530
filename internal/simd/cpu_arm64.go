//go:build !purego

package simd

import "unsafe"

var neon = &isa{"NEON", 16, 64, 2, false}

// supported lists the usable instruction sets, best first. Go requires NEON.
func supported() []*isa { return []*isa{neon, portable} }

func call(r routine, a unsafe.Pointer) { callNEON(r, a) }
