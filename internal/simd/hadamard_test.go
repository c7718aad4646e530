package simd

import (
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestHadamard(t *testing.T) { everywhere(t, testHadamard[float64], testHadamard[float32]) }

// wholeNumbers returns n small ones, so that every sum of their products is exact.
func wholeNumbers[T Float](rnd *rand.Rand, n int) []T {
	x := make([]T, n)
	for i := range x {
		x[i] = T(rnd.IntN(15) - 7)
	}
	return x
}

func testHadamard[T Float](t *testing.T) {
	rnd := rand.New(rand.NewPCG(7, 8))
	for p := MinHadamard; p <= 2048; p *= 2 {
		n := p * (1 + 384/p)
		x, diagonal := wholeNumbers[T](rnd, n), wholeNumbers[T](rnd, n)
		dst, intact := guarded[T](rnd, 1, n)
		Hadamard(dst.Data, x, diagonal, p)
		for i, got := range dst.Data {
			var want T
			for j := i / p * p; j < (i/p+1)*p; j++ {
				want += T(1-2*(bits.OnesCount(uint(i&j&(p-1)))%2)) * x[j] * diagonal[j]
			}
			if got != want {
				t.Fatalf("p = %d: element %d is %v, want %v", p, i, got, want)
			}
		}
		Hadamard(x, x, diagonal, p)
		if !slices.Equal(x, dst.Data) || !intact() {
			t.Fatalf("p = %d: differs in place, or wrote outside dst", p)
		}
	}
}

func TestRotate(t *testing.T) { everywhere(t, testRotate[float64], testRotate[float32]) }

func testRotate[T Float](t *testing.T) {
	rnd := rand.New(rand.NewPCG(7, 9))
	for p := MinHadamard; p <= 512; p *= 2 {
		n := p * (1 + 256/p)
		x, turns := wholeNumbers[T](rnd, n), wholeNumbers[T](rnd, n)
		dst, intact := guarded[T](rnd, 1, n)
		copy(dst.Data, x)
		Rotate(dst.Data, turns, p)
		for i := range n {
			if j := i + p/2; i%p < p/2 {
				want := complex(float64(x[i]), float64(x[j])) * complex(float64(turns[i]), float64(turns[j]))
				if got := complex(float64(dst.Data[i]), float64(dst.Data[j])); got != want || !intact() {
					t.Fatalf("p = %d: pair %d is %v, want %v, or it wrote outside x", p, i, got, want)
				}
			}
		}
	}
}
