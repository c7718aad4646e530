package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestExpandedSquares(t *testing.T) { everywhere(t, testExpandedSquares, float64Only) }

func testExpandedSquares(t *testing.T) {
	if !Available() {
		t.Skip("the expanded form has no portable version")
	}
	rnd := rand.New(rand.NewPCG(7, 5))
	var p Points
	for trial, k := range []int{4, 5, 17, 35, 36, 33, 64, 67, 100, 257} {
		r := []Run{32, 32, 16, 32, 32, 5}[trial%6]
		rows, n := 7+rnd.IntN(8), 15+rnd.IntN(40)
		if k > 256 {
			n += Align // several blocks of points
		}
		y, _ := guarded[float64](rnd, n, k)
		norms, shares := make([]float64, Padded[float64](n)), make([]float64, n)
		for j := range n {
			for c := range k {
				y.Row(j)[c] += float64(trial % 2 * 1000) // where it cancels
			}
		}
		r.SquaredNorms(norms, shares, y)
		p.Reset(y)
		dst, intact := guarded[float64](rnd, rows, n)
		p.ExpandedSquares(dst, y.Slice(0, rows, 0, k), 0, r, norms, norms)
		if !intact() {
			t.Fatalf("%dx%dx%d: wrote outside dst", rows, k, n)
		}
		for i := range rows {
			for j, got := range dst.Row(i) {
				want := definition(SquaredEuclidean, y.Row(i), y.Row(j), nil)
				if !(math.Abs(got-want) <= 0x1p-53*(shares[i]+shares[j]+float64(k+4)*want)) {
					t.Fatalf("%dx%dx%d: (%d, %d) is %v, want %v", rows, k, n, i, j, got, want)
				}
				if (i == j) != (got == 0) || j < rows && got != dst.Row(j)[i] {
					t.Fatalf("%dx%dx%d: (%d, %d) is %v, in a matrix that is symmetric with a zero diagonal", rows, k, n, i, j, got)
				}
			}
			first := (n - 1) / Align * Align
			alone := Matrix[float64]{1, n - first, n - first, make([]float64, n-first)}
			p.ExpandedSquares(alone, y.Slice(i, i+1, 0, k), first, r, norms[i:], norms[first:])
			if !slices.Equal(alone.Data, dst.Row(i)[first:]) {
				t.Fatalf("%dx%dx%d: row %d differs on its own", rows, k, n, i)
			}
		}
	}
}

func TestEachBelowAndSquaredDistance(t *testing.T) { everywhere(t, testNearPairs, float64Only) }

func testNearPairs(t *testing.T) {
	rnd := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{1, 3, 8, 16, 37, 300} {
		m, _ := guarded[float64](rnd, 3, n)
		x, y, scales := m.Row(0), m.Row(1), m.Row(2)
		var sum float64
		var got, want []int
		for j := range x {
			y[j] -= 2
			difference := (x[j] - y[j]) * scales[j]
			sum += difference * difference
			if x[j] < max(y[j], -1.5) {
				want = append(want, j)
			}
		}
		EachBelow(x, y, -1.5, func(j int) { got = append(got, j) })
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("found %v, want %v", got, want)
		}
		if got := SquaredDistance(x, y, scales); !(math.Abs(got-sum) <= 1e-13*sum) || got != SquaredDistance(y, x, scales) {
			t.Errorf("%d columns: got %v, want %v", n, got, sum)
		}
	}
}
