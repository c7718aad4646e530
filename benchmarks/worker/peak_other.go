//go:build !amd64 && !arm64

package main

func peakLoops() peak {
	panic("the benchmark asks for a roofline only where there are vector routines")
}
