package linalg

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rff/rff/internal/matrix"
)

func gramByPanels(e Engine, z matrix.View, cols int, single bool) matrix.View {
	c, p := matrix.New(z.Cols, cols), NewPanels(z.Rows, z.Cols, single)
	defer p.Release()
	for i := 0; i < z.Rows; i += 50 {
		p.Set(i, z.Slice(i, min(i+50, z.Rows), 0, z.Cols))
	}
	p.AddGram(e, c)
	return c
}

func TestPanelsAgreeWithGonum(t *testing.T) {
	shapes := [][3]int{{1, 1, 1}, {3300, 5, 3}, {130, 200, 193}, {7, 400, 70}, {600, 65, 65}}
	if testing.Short() {
		shapes = shapes[:4]
	}
	for _, s := range shapes {
		z := normal(rand.New(rand.NewPCG(1, 1)), s[0], s[1])
		want := product(matrix.Dense(z).T(), matrix.Dense(z))
		for single, rounding := range map[bool]float64{false: 0x1p-53, true: 0x1p-24} {
			got := gramByPanels(Engine{Ctx: t.Context(), Workers: 1}, z, s[2], single)
			again := gramByPanels(Engine{Ctx: t.Context(), Workers: 5}, z, s[2], single)
			// A sum of n terms is rounded n times, each by a share of at most its size, and the errors add in squares.
			tolerance := 5 * rounding * math.Sqrt(float64(z.Rows)) * float64(z.Rows+10)
			for i := range got.Rows {
				lower := got.Row(i)[:min(i+1, got.Cols)]
				for j, v := range lower {
					if !(math.Abs(v-want.At(i, j)) <= tolerance) {
						t.Fatalf("%v, single %v: element %d, %d is %g, want %g", s, single, i, j, v, want.At(i, j))
					}
				}
				if !slices.Equal(lower, again.Row(i)[:len(lower)]) {
					t.Fatalf("%v: the workers change row %d", s, i)
				}
			}
		}
	}
}
