package mmd

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
	kit "github.com/rff/rff/internal/testkit"
)

func TestEverySplitIsEquallyLikely(t *testing.T) {
	const n, m, count, subsets = 4, 2, 30000, 15
	s, sets, member := newGrouping(n, m, 0, 1).splits(0, count, 1), make([]int, count), make([]float64, count+1)
	for i := range n + m {
		s.next(member, i < n, true)
		for b := range sets {
			sets[b] |= int(member[b]) << i
		}
	}
	kit.Near(t, "the observed split", float64(sets[0]), 0b110000, 0)
	seen := map[int]float64{}
	for _, set := range sets {
		seen[set]++
	}
	kit.Near(t, "different splits", float64(len(seen)), subsets, 0)
	for _, times := range seen {
		kit.Near(t, "a split's count", times, count/subsets, 4.5*math.Sqrt(count/subsets))
	}
}

// padded maps one column to itself and some zeros.
type padded int

func (padded) InputDim() int    { return 1 }
func (p padded) OutputDim() int { return int(p) }

func (padded) Transform(dst *mat.Dense, x mat.Matrix) (*mat.Dense, error) {
	dst.Zero()
	dst.Copy(x)
	return dst, nil
}

func TestMapsOfAnyWidthGetTheSameSplitsOverSeveralPasses(t *testing.T) {
	var pairs []pair
	for _, m := range []padded{1, 5} {
		pairs = append(pairs, pair{kit.Must(design.Open(m, kit.Normal(1, 20, 1), 0)), kit.Must(design.Open(m, kit.Normal(2, 30, 1), 0))})
	}
	all := kit.Must(permute(job.New(t.Context(), 1), pairs, newGrouping(20, 30, 0, 1), 22, 1, 20))
	if !floats.EqualApprox(all[0].values, all[1].values, 1e-14) {
		t.Errorf("the statistics are %v and %v", all[0].values, all[1].values)
	}
	kit.Near(t, "different statistics", float64(len(slices.Compact(slices.Sorted(slices.Values(all[0].values))))), 23, 0)
}

// For the map x -> x the statistic is about the squared difference of the means, less its
// expectation, so over all splits of the rows its deviation is sqrt(2) σ² (1/n + 1/m).
func TestGroupsOfSortedRowsVaryAsSingleRowsDo(t *testing.T) {
	const n, m = 2603, 4007
	sorted := func(rows int) *design.Features {
		return kit.Must(design.Open(padded(1), mat.NewDense(rows, 1, floats.Span(make([]float64, rows), 0, math.Sqrt(12))), 0))
	}
	values := kit.Must(permute(job.New(t.Context(), 1), []pair{{sorted(n), sorted(m)}}, newGrouping(n, m, 0, 1), 3000, 1, sumsBudget))[0].values
	const scale = 1.0/n + 1.0/m
	mean, deviation := stat.MeanStdDev(values, nil)
	// 660 groups estimate σ² to 5.5%, and 3000 splits add 3.5%.
	kit.Near(t, "the observed value", values[0]/scale, -1, 0.01)
	kit.Near(t, "the mean", mean/scale, 0, 0.2)
	kit.Near(t, "the deviation", deviation/scale/math.Sqrt2, 1, 0.2)
}

func TestPValue(t *testing.T) {
	level := statistics{values: []float64{1e-17, 0, 0, 0, 0}, rounding: 1e-15}
	second := statistics{values: []float64{3, 1, 3 - 1e-16*5, 4, 0}, rounding: 1e-14}
	top := statistics{values: []float64{9, 0, 0, 0, 0}}
	for name, c := range map[string]struct {
		all    []statistics
		p      float64
		winner int
	}{
		"rounding alone":             {[]statistics{level}, 1, 0},
		"a tie counts":               {[]statistics{second}, 0.6, 0},
		"a level map does not count": {[]statistics{level, second}, 0.6, 1},
		"the first wins a draw":      {[]statistics{top, top}, 0.2, 0},
		"the largest of each split":  {[]statistics{second, top}, 0.4, 1},
	} {
		if p, winner := pValue(c.all); p != c.p || winner != c.winner {
			t.Errorf("%s: got p = %g at map %d", name, p, winner)
		}
	}
}

func TestLengthScalesReachTheClustersAndNoFurther(t *testing.T) {
	scales := func(x *mat.Dense) []float64 {
		rows, cols := x.Dims()
		return kit.Must(lengthScales(pool{rows: rows, cols: cols, read: func(dst []float64, i int) error {
			copy(dst, x.RawRowView(i))
			return nil
		}}, kit.Rand(1)))
	}
	x := kit.Normal(1, 100, 200) // whose distances are all near 20
	if got := scales(x); len(got) > 2 || math.Abs(got[0]-20) > 0.5 || slices.Min(got) < 10 {
		t.Errorf("without clusters: %v", got)
	}
	for i := range 100 {
		x.Set(i, i%10, 1e4)
	}
	if got := scales(x); len(got) != 2 || math.Abs(got[0]-1e4*math.Sqrt2) > 10 || got[1] < 10 || got[1] > 20 {
		t.Errorf("with ten clusters: %v", got)
	}
}
