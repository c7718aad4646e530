package main

import "github.com/rff/rff/internal/simd"

func peakLoops() peak {
	if simd.Name() == "AVX-512" {
		return peak{multiplyAddAVX512, 12 * 64, readAVX512}
	}
	return peak{multiplyAddAVX2, 12 * 32, readAVX2}
}

func multiplyAddAVX2(steps int)
func multiplyAddAVX512(steps int)
func readAVX2(from *float32, bytes int)
func readAVX512(from *float32, bytes int)
