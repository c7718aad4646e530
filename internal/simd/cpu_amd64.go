//go:build !purego

package simd

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

var (
	avx512 = &isa{"AVX-512", 64, 256, 1, true}
	avx2   = &isa{"AVX2", 32, 64, 4, false}
)

// supported lists the usable instruction sets, best first.
// GODEBUG=cpu.avx512f=off and cpu.avx2=off remove them.
func supported() []*isa {
	switch {
	case !cpu.X86.HasAVX2 || !cpu.X86.HasFMA:
		return []*isa{portable}
	case !cpu.X86.HasAVX512F || !cpu.X86.HasAVX512DQ:
		return []*isa{avx2, portable}
	}
	return []*isa{avx512, avx2, portable}
}

func call(r routine, a unsafe.Pointer) {
	if active == avx512 {
		callAVX512(r, a)
	} else {
		callAVX2(r, a)
	}
}
