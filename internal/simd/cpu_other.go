//go:build purego || !(amd64 || arm64)

package simd

import "unsafe"

func supported() []*isa { return []*isa{portable} }

func call(routine, unsafe.Pointer) { panic("simd: no SIMD routines in this build") }
