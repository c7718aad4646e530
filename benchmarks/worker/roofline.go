package main

import (
	"runtime"

	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/simd"
)

// roofline gives the least time that the work named by Variant could take here: its
// multiply-adds at the peak rate of all threads. A "transform" has nF(d + c) of them,
// where the cosine costs c = 9 (float64) or 6 (float32); for one row it is reading W
// once instead. A "ridge" fit adds half of ZᵀZ, Zᵀy and a Cholesky factorisation.
func roofline(p problem) trial {
	size, cosine := 8, 9
	if p.Float32 {
		size, cosine = 4, 6
	}
	rows, dim := p.matrix("x").Dims()
	columns := len(lastRow(p.matrix("b")))
	loops := peakLoops()
	if rows == 1 {
		w := simd.Aligned[float32](dim * columns * size / 4)
		for i := range w { // untouched pages would all be one page of zeros
			w[i] = 1
		}
		return trial{call: func() { loops.read(&w[0], 4*len(w)) }}
	}
	n, F := float64(rows), float64(columns)
	multiplyAdds := n * F * float64(dim+cosine)
	if p.Variant == "ridge" {
		multiplyAdds += n*F*(F+1)/2 + n*F + F*F*F/6
	}
	const steps = 1 << 21 // some milliseconds
	threads := runtime.GOMAXPROCS(0)
	return trial{
		call:   func() { parallel.Each(threads, threads, 1, func(_, _ int) { loops.multiplyAdd(steps) }) },
		factor: multiplyAdds / (float64(threads) * steps * float64(loops.bytesPerStep/size)),
	}
}

// peak holds the loops that measure one instruction set.
type peak struct {
	multiplyAdd  func(steps int) // independent multiply-adds on bytesPerStep of vectors
	bytesPerStep int
	read         func(from *float32, bytes int) // a multiple of 256
}
