package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTranspose(t *testing.T) { everywhere(t, testTranspose[float64], testTranspose[float32]) }

func testTranspose[T Float](t *testing.T) {
	rnd := rand.New(rand.NewPCG(1, 2))
	for _, s := range [][2]int{{1, 1}, {2, 2}, {3, 17}, {8, 8}, {16, 24}, {19, 37}} {
		src, _ := guarded[float64](rnd, s[0], s[1])
		dst, intact := guarded[T](rnd, s[1], s[0])
		Transpose(dst, src, -3)
		for i := range src.Rows {
			for j, v := range src.Row(i) {
				if got := dst.Row(j)[i]; got != T(-3*v) {
					t.Fatalf("%v: element %d, %d became %v, want %v", s, i, j, got, -3*v)
				}
			}
		}
		if !intact() {
			t.Fatalf("wrote outside %v", s)
		}
	}
}

func TestSubstitute(t *testing.T) { everywhere(t, testSubstitute, float64Only) }

func testSubstitute(t *testing.T) {
	rnd := rand.New(rand.NewPCG(1, 2))
	for _, s := range [][2]int{{1, 1}, {3, 2}, {13, 9}, {50, SubstitutionOrder}} {
		for _, transposed := range []bool{false, true} {
			l, _ := guarded[float64](rnd, s[1], s[1])
			for i := range l.Rows {
				l.Row(i)[i] += 10
			}
			x, intact := guarded[float64](rnd, s[0], s[1])
			b := Matrix[float64]{x.Rows, x.Cols, x.Stride, slices.Clone(x.Data)}
			Substitute(x, l, transposed)
			for r := range x.Rows {
				for i := range l.Rows {
					for j, v := range l.Row(i)[:i+1] {
						if transposed {
							b.Row(r)[j] -= v * x.Row(r)[i]
						} else {
							b.Row(r)[i] -= v * x.Row(r)[j]
						}
					}
				}
				if slices.ContainsFunc(b.Row(r), func(v float64) bool { return !(math.Abs(v) <= 1e-14) }) {
					t.Fatalf("%v, transposed %v: row %d leaves %v", s, transposed, r, b.Row(r))
				}
			}
			if !intact() {
				t.Fatalf("wrote outside %v", s)
			}
		}
	}
}

func TestAddSymmetric(t *testing.T) { everywhere(t, testAddSymmetric, float64Only) }

func testAddSymmetric(t *testing.T) {
	rnd := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{1, 5, 12, 43} {
		a, _ := guarded[float64](rnd, n, n)
		x, _ := guarded[float64](rnd, 1, n)
		y, intact := guarded[float64](rnd, 1, n)
		want := slices.Clone(y.Row(0))
		AddSymmetric(y.Row(0), a, x.Row(0), 0, n/3)
		AddSymmetric(y.Row(0), a, x.Row(0), n/3, n)
		for i, got := range y.Row(0) {
			for j, v := range x.Row(0) {
				want[i] += a.Row(max(i, j))[min(i, j)] * v
			}
			if !(math.Abs(got-want[i]) <= 1e-13) {
				t.Fatalf("element %d of %d: got %v, want %v", i, n, got, want[i])
			}
		}
		if !intact() {
			t.Fatalf("wrote outside %d elements", n)
		}
	}
}

func TestSubtractRows(t *testing.T) { everywhere(t, testSubtractRows, float64Only) }

func testSubtractRows(t *testing.T) {
	rnd := rand.New(rand.NewPCG(1, 2))
	for count, n := range []int{70, 1, 64, 17, 150} {
		x, _ := guarded[float64](rnd, 5, n+1)
		factors, _ := guarded[float64](rnd, 5, 3)
		dst, intact := guarded[float64](rnd, 1, n)
		want := slices.Clone(dst.Row(0))
		SubtractRows(dst.Row(0), x, count, factors, 1)
		for j, got := range dst.Row(0) {
			for i := range count {
				want[j] -= factors.Row(i)[1] * x.Row(i)[j]
			}
			if !(math.Abs(got-want[j]) <= 1e-14) {
				t.Fatalf("element %d of %d: got %v, want %v", j, n, got, want[j])
			}
		}
		if !intact() {
			t.Fatalf("wrote outside %d elements", n)
		}
	}
}
