package grids

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/testkit"
)

func source(x mat.Matrix) *matrix.Source { return testkit.Must(matrix.Open("x", x, 0)) }

// cellOf names a cell by Rahimi and Recht's formula, with no hashing.
func cellOf(g Grids, k int, x []float64) string {
	indices := []int{k}
	for j, v := range x {
		pitch := g.Scales[j] / g.Rates.Row(j)[k]
		shift := -(g.Offsets.Row(j)[k] + 0.5) * pitch
		indices = append(indices, int(math.Floor((v-shift)/pitch)))
	}
	return fmt.Sprint(indices)
}

func TestCellsAgreeWithTheFormula(t *testing.T) {
	const fitted, count = 300, 19
	x := testkit.Normal(1, 2*fitted, 3)
	g := Draw([]float64{0.2, 1, 0.5}, count, testkit.Rand(1))
	table := testkit.Must(Fit(t.Context(), g, source(x.Slice(0, fitted, 0, 3)), MaxCells))

	numbers, owners := map[string]int32{}, map[int32]string{}
	testkit.Must(0, table.EachRow(source(x), 1, func(i int, cells []int32) {
		for k, got := range cells {
			name := cellOf(g, k, x.RawRowView(i))
			want, known := numbers[name]
			if !known && i < fitted && got != None && owners[got] == "" {
				numbers[name], owners[got], want = got, name, got
			} else if !known {
				want = None
			}
			if got != want || i < fitted && got == None {
				t.Fatalf("row %d is in cell %s, number %d, but got %d", i, name, want, got)
			}
		}
	}))
	if len(numbers) != len(table.Keys) {
		t.Errorf("the rows fall in %d cells, and the table has %d", len(numbers), len(table.Keys))
	}
}

// A file may hold any increasing keys, such as these, which share a bucket.
func TestLongBucket(t *testing.T) {
	g := Draw([]float64{1}, 2, testkit.Rand(1))
	origin := mix(0) | 1
	var keys []uint64
	for k := range uint64(10) {
		keys = append(keys, origin-18+2*k)
	}
	table := NewTable(g, NewCells(append(keys, keys[:9]...), []int32{0, 10, 19}))
	testkit.Must(0, table.Row([]float64{0}, func(cells []int32) {
		if !slices.Equal(cells, []int32{9, None}) {
			t.Errorf("the cells are %v, want the last of the first grid and none", cells)
		}
	}))
}

func TestTooManyCellsEndTheFitEarly(t *testing.T) {
	g := Draw([]float64{1e-9}, 2, testkit.Rand(1))
	_, err := Fit(t.Context(), g, source(testkit.Normal(1, 30_000, 1)), 10_000)
	testkit.Is(t, err, errs.ErrTooLarge, "first 8192 rows", "LengthScales")
}
