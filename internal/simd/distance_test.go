package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// definition is a metric as its comment states it.
func definition(m Metric, x, y, scales []float64) float64 {
	totals := [...]float64{CauchyProduct: 1}
	for k := range x {
		t := x[k] - y[k]
		if scales != nil {
			t *= scales[k]
		}
		totals[SquaredEuclidean] += t * t
		totals[Manhattan] += math.Abs(t)
		totals[CauchyProduct] *= 1 + t*t
	}
	return totals[m]
}

func TestDistances(t *testing.T) { everywhere(t, testDistances, float64Only) }

func testDistances(t *testing.T) {
	rnd := rand.New(rand.NewPCG(5, 5))
	var p Points
	for trial := range 48 {
		m, rows, k, n := Metric(trial%4%3), 1+rnd.IntN(14), 1+rnd.IntN(9), 1+rnd.IntN(300)
		if trial < 4 {
			rows, k, n = 7, 130+trial, 290 // several blocks of points
		}
		x, _ := guarded[float64](rnd, rows, k)
		y, _ := guarded[float64](rnd, n, k)
		for _, side := range []Matrix[float64]{x, y} {
			for i := range side.Rows {
				side.Row(i)[0] += 1e12
			}
		}
		var scales []float64
		if trial%4 < 3 {
			for range k {
				scales = append(scales, rnd.Float64())
			}
		}
		first := rnd.IntN(n) / Align * Align * (trial / 4 % 2)
		dst, intact := guarded[float64](rnd, rows, n-first)
		p.Reset(y)
		p.Distances(dst, x, first, m, scales)
		if !intact() {
			t.Fatalf("%dx%dx%d: wrote outside dst", rows, k, n)
		}
		alone := Matrix[float64]{1, dst.Cols, dst.Cols, make([]float64, dst.Cols)}
		for i := range rows {
			for j, got := range dst.Row(i) {
				if want := definition(m, x.Row(i), y.Row(first+j), scales); !(math.Abs(got-want) <= float64(k+2)*0x1p-52*want) {
					t.Fatalf("%dx%dx%d, metric %d: (%d, %d) is %v, want %v", rows, k, n, m, i, j, got, want)
				}
			}
			p.Distances(alone, x.Slice(i, i+1, 0, k), first, m, scales)
			if !slices.Equal(alone.Data, dst.Row(i)) {
				t.Fatalf("%dx%dx%d, metric %d: row %d differs on its own", rows, k, n, m, i)
			}
		}
	}
}
