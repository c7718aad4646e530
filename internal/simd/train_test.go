package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// inFloat32 runs a test on each instruction set.
func inFloat32(t *testing.T, test func(t *testing.T, rnd *rand.Rand)) {
	everywhere(t, func(*testing.T) {}, func(t *testing.T) { test(t, rand.New(rand.NewPCG(1, 2))) })
}

// guardedRow returns n random values, and checks at the end of the test that nothing around them was written.
func guardedRow(t *testing.T, rnd *rand.Rand, n int) []float32 {
	return guardedMatrix(t, rnd, 1, n).Data
}

func guardedMatrix(t *testing.T, rnd *rand.Rand, rows, cols int) Matrix[float32] {
	m, intact := guarded[float32](rnd, rows, cols)
	t.Cleanup(func() {
		if !intact() {
			t.Errorf("wrote outside a %d x %d matrix", rows, cols)
		}
	})
	return m
}

func nearly(t *testing.T, got float32, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(float64(got)-want) <= tolerance) {
		t.Fatalf("got %g, want %g", got, want)
	}
}

func TestUnpackedProducts(t *testing.T) {
	inFloat32(t, func(t *testing.T, rnd *rand.Rand) {
		check := func(dst Matrix[float32], before []float32, x func(i, k int) float32, w Matrix[float32]) {
			for i := range dst.Rows {
				for j, got := range dst.Row(i) {
					want := float64(before[i*dst.Stride+j])
					for k := range w.Rows {
						want += float64(x(i, k)) * float64(w.Row(k)[j])
					}
					nearly(t, got, want, 1e-5)
				}
			}
		}
		for _, size := range [][3]int{{6, 1, 1}, {12, 7, 70}} {
			rows, depth, cols := size[0], size[1], ProductCols(size[2])
			dst, x, w := guardedMatrix(t, rnd, rows, cols), guardedMatrix(t, rnd, rows, depth), guardedMatrix(t, rnd, depth, cols)
			Product(dst, x, w)
			check(dst, make([]float32, len(dst.Data)), func(i, k int) float32 { return x.Row(i)[k] }, w)
		}
		for _, size := range [][3]int{{1, 1, Block}, {6, 5, Block}, {14, 3, 2 * Block}} {
			for _, add := range []bool{false, true} {
				rows, depth, cols := size[0], size[1], size[2]
				dst, x, w := guardedMatrix(t, rnd, rows, cols), guardedMatrix(t, rnd, depth, rows), guardedMatrix(t, rnd, depth, cols)
				before := make([]float32, len(dst.Data))
				if add {
					copy(before, dst.Data)
				}
				ProductT(dst, x, w, add)
				check(dst, before, func(i, k int) float32 { return x.Row(k)[i] }, w)
			}
		}
	})
}

func TestWavesForwardAndBack(t *testing.T) {
	inFloat32(t, func(t *testing.T, rnd *rand.Rand) {
		const rows, outputs = 2 * Tile, 3
		phases, mask, waves := guardedRow(t, rnd, rows*Block), guardedRow(t, rnd, rows*Block), guardedRow(t, rnd, 2*rows*Block)
		coef, out := guardedRow(t, rnd, outputs*2*Block), guardedRow(t, rnd, rows)
		g, ofPhases := guardedMatrix(t, rnd, rows, outputs), guardedRow(t, rnd, rows*Block)
		Waves(waves, phases, mask)
		WaveDots(out, waves, coef)
		PhaseGradient(ofPhases, g, coef, waves)
		for i := range rows {
			sum := 0.0
			for j := range Block {
				sin, cos := math.Sincos(2 * math.Pi * float64(phases[i*Block+j]))
				sin, cos = sin*float64(mask[i*Block+j]), cos*float64(mask[i*Block+j])
				nearly(t, waves[2*i*Block+j], cos, 2e-6)
				nearly(t, waves[(2*i+1)*Block+j], sin, 2e-6)
				sum += float64(coef[j])*cos + float64(coef[Block+j])*sin
				slope := 0.0
				for k, factor := range g.Row(i) {
					slope += float64(factor) * (float64(coef[(2*k+1)*Block+j])*cos - float64(coef[2*k*Block+j])*sin)
				}
				nearly(t, ofPhases[i*Block+j], slope, 2e-5)
			}
			nearly(t, out[i], sum, 2e-5)
		}
	})
}

func TestRowDotsAndAddRows(t *testing.T) {
	inFloat32(t, func(t *testing.T, rnd *rand.Rand) {
		a, b, dots := guardedRow(t, rnd, 3*Block), guardedRow(t, rnd, 3*Block), guardedRow(t, rnd, 3)
		before := slices.Clone(a)
		RowDots(dots, a, b)
		AddRows(a, nil, b, false)
		AddRows(a, []Term{{2, 0, 0.5}, {0, 2, 2}}, b, false)
		AddRows(a, []Term{{1, 2, -3}}, b, true)
		var want [3]float64
		for j := range Block {
			for i := range want {
				want[i] += float64(before[i*Block+j]) * float64(b[i*Block+j])
			}
			nearly(t, a[j], float64(before[j]+2*b[2*Block+j]), 2e-6)
			nearly(t, a[Block+j], float64(before[Block+j]), 0)
			nearly(t, a[2*Block+j], float64(before[2*Block+j]+0.5*b[j]-3*b[Block+j]), 2e-6)
		}
		for i := range want {
			nearly(t, dots[i], want[i], 1e-5)
		}
	})
}

func TestAdam(t *testing.T) {
	inFloat32(t, func(t *testing.T, rnd *rand.Rand) {
		const n = 2 * Block
		values, gradient, first, second := guardedRow(t, rnd, n), guardedRow(t, rnd, n), guardedRow(t, rnd, n), guardedRow(t, rnd, n)
		for i := range second {
			second[i] *= second[i]
		}
		v0, m0, s0 := slices.Clone(values), slices.Clone(first), slices.Clone(second)
		c := Adam{Decay1: 0.9, Gain1: 0.1, Decay2: 0.75, Gain2: 0.25, Floor: 0.01, Rate: 0.5, Keep: 0.8, Shrink: 0.3}
		c.Step(values, gradient, first, second)
		for i, g := range gradient {
			m, s := float64(0.9*m0[i]+0.1*g), float64(0.75*s0[i]+0.25*g*g+0.01)
			nearly(t, first[i], m, 1e-6)
			nearly(t, second[i], s, 4e-6)
			v := 0.8*float64(v0[i]) - 0.5*m/math.Sqrt(s)
			nearly(t, values[i], math.Copysign(max(0, math.Abs(v)-0.3), v), 4e-6)
		}
	})
}
