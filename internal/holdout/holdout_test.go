package holdout

import (
	"context"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/testkit"
)

// rows are those of a regression, each its columns and then its target.
type rows [][]float64

func (r rows) table() Table {
	d := len(r[0]) - 1
	all := mat.NewDense(len(r), d+1, slices.Concat(r...))
	return Table{
		X: testkit.Must(matrix.Open("x", all.Slice(0, len(r), 0, d), 0)),
		Y: testkit.Must(matrix.Open("y", all.Slice(0, len(r), d, d+1), 0)),
	}
}

func (r rows) weighted(weight func(i int) float64) Table {
	t := r.table()
	for i := range r {
		t.Weights = append(t.Weights, weight(i))
	}
	return t
}

// changed returns a copy with every value passed through a function.
func (r rows) changed(change func(column int, v float64) float64) (result rows) {
	for _, row := range r {
		row = slices.Clone(row)
		for j, v := range row {
			row[j] = change(j, v)
		}
		result = append(result, row)
	}
	return result
}

func drawRows(n int, row func(i int) []float64) (r rows) {
	for i := range n {
		r = append(r, row(i))
	}
	return r
}

func continuousRows(n int) rows {
	rnd := testkit.Rand(1)
	return drawRows(n, func(int) []float64 { return []float64{rnd.NormFloat64(), rnd.NormFloat64(), rnd.NormFloat64()} })
}

// coinRows have a few values in each column and a target of 0 or 1, so each comes many times by chance.
func coinRows(n int) rows {
	rnd := testkit.Rand(2)
	return drawRows(n, func(int) []float64 {
		return []float64{float64(rnd.IntN(4)), float64(rnd.IntN(3)), float64(rnd.IntN(2))}
	})
}

// outcomeRows are each of the 24 that coinRows can be.
func outcomeRows() rows {
	return drawRows(24, func(i int) []float64 { return []float64{float64(i / 6), float64(i / 2 % 3), float64(i % 2)} })
}

func find(t Table) *Units { return testkit.Must(Find(context.Background(), t)) }

func TestEvidenceCountsIndependentUnits(t *testing.T) {
	rnd := testkit.Rand(3)
	smooth, coins := continuousRows(300), coinRows(600)
	inFloat32 := smooth.changed(func(_ int, v float64) float64 { return float64(float32(v)) })
	jittered := smooth.changed(func(j int, v float64) float64 { return v + float64(min(2-j, 1))*1e-4*rnd.NormFloat64() })
	remeasured := smooth.changed(func(j int, v float64) float64 { return v + float64(j/2)*rnd.NormFloat64() })
	zeros := drawRows(400, func(i int) []float64 { return []float64{float64(i % 2), float64(max(i-300, 0)) * rnd.Float64()} })
	plateau := drawRows(500, func(i int) []float64 { return []float64{float64(i), 7} })
	oversampled := slices.Concat(smooth, slices.Repeat(smooth[:9], 99))
	blank := slices.Concat(smooth, slices.Repeat(rows{{-0.3, -0.3, -1}}, 500))
	idle := drawRows(1500, func(i int) []float64 { // of five kinds, each with a row that comes 200 times
		active := float64(i / 1000)
		return []float64{float64(i % 5), active*rnd.Float64() - 0.3, active*rnd.Float64() - 0.3, active * rnd.Float64()}
	})
	doses := drawRows(1200, func(i int) []float64 { // of twelve trials, of which two have one outcome
		return []float64{smooth[i%12][0], smooth[i%12][1], float64(min(i%12/2, i/12%2))}
	})
	answers := drawRows(60, func(int) (row []float64) {
		for range 12 {
			row = append(row, float64(rnd.IntN(5)))
		}
		return row
	})
	oneHot := drawRows(500, func(i int) []float64 {
		row := make([]float64, 21)
		row[i%20], row[20] = 1, smooth[i%20][0]
		return row
	})
	codes := drawRows(500, func(i int) []float64 { return []float64{float64(i % 20), smooth[i%20][0]} })
	grouped := smooth.table()
	for i := range smooth {
		grouped.Groups = append(grouped.Groups, i%30)
	}

	for _, c := range []struct {
		name  string
		table Table
		want  float64
	}{
		{"distinct rows", smooth.table(), 300},
		{"given three times", slices.Repeat(smooth, 3).table(), 300},
		{"given fifty times", slices.Repeat(smooth, 50).table(), 300},
		{"ten given ten times", slices.Repeat(smooth[:10], 10).table(), 10},
		{"nine oversampled", oversampled.table(), 1191 * 1191 / (291 + 9*1e4)},
		{"a third given twice", slices.Concat(smooth, smooth[:100]).table(), 400 * 400 / (200 + 100*4.0)},
		{"again in float32", slices.Concat(smooth, inFloat32).table(), 300},
		{"again with jitter", slices.Concat(smooth, jittered).table(), 300},
		{"measured again", slices.Concat(smooth, remeasured).table(), 600},
		{"a series with one target", plateau.table(), 500},
		{"recurring", coins.table(), 600},
		{"recurring, given twice", slices.Repeat(coins, 2).table(), 600},
		{"mostly exact zeros", zeros.table(), 400},
		{"one atom", blank.table(), 800},
		{"five atoms", idle.table(), 1500},
		{"few xs, most with several targets", doses.table(), 1200},
		{"a lookup table in one-hot codes", oneHot.table(), 500},
		{"a lookup table by a number", codes.table(), 500},
		{"few rows of a large grid, given twice", slices.Repeat(answers, 2).table(), 60},
		{"few rows of a large grid, with whole weights", answers.weighted(func(int) float64 { return 40 }), 60},
		{"small weights", smooth.weighted(func(int) float64 { return 1e-3 }), 300},
		{"whole weights of distinct rows", smooth.weighted(func(int) float64 { return 50 }), 300},
		{"uneven weights", smooth.weighted(func(i int) float64 { return float64(i % 3) }), 300 * 300 / (100 + 100*4.0)},
		{"rolled up", outcomeRows().weighted(func(i int) float64 { return float64(100 + 800*(i%2)) }), 12000},
		{"rolled up, but not to counts", outcomeRows().weighted(func(int) float64 { return 99.5 }), 24},
		{"groups", grouped, 30},
	} {
		testkit.Near(t, c.name, find(c.table).Evidence(), c.want, 1e-9*c.want)
	}
}

func TestCasesKeepAllTheWeightAndCopiesShareAFold(t *testing.T) {
	base := continuousRows(200)
	all := slices.Concat(base, base[:80], base[:30].changed(func(_ int, v float64) float64 { return float64(float32(v)) }))
	u := find(all.weighted(func(i int) float64 { return 0.5 + float64(i%2) }))
	f := u.Split(Plan{Units: 1000, FoldCases: 1000}, testkit.Rand(1))
	total := 0.0
	for _, c := range f.Cases {
		total += c.Weight
	}
	testkit.Near(t, "weight", total, float64(len(all)), 1e-9)
	foldOf := func(row int) int8 { return f.Of[f.First[u.CaseOf[row]]] }
	for row := 200; row < len(all); row++ {
		if original := (row - 200) % 80; foldOf(row) != foldOf(original) {
			t.Errorf("row %d is in fold %d, and its original in %d", row, foldOf(row), foldOf(original))
		}
	}
}

func TestCountsAreDealtAmongTheFolds(t *testing.T) {
	const count, parts = 500, 5
	u := find(outcomeRows().weighted(func(int) float64 { return count }))
	f := u.Split(Plan{Units: 1e6, FoldCases: 1e6}, testkit.Rand(1)).Merged()
	if f.Count != parts || len(f.Cases) != 24*parts {
		t.Fatalf("%d cases in %d folds", len(f.Cases), f.Count)
	}
	// A row's weight in a fold is binomial, or less spread than that.
	deviation := math.Sqrt(count * (1.0 / parts) * (1 - 1.0/parts))
	for _, c := range f.Cases {
		testkit.Near(t, "a row's weight in a fold", c.Weight, count/parts, 4*deviation)
	}
}

func TestOneHugeWeightDoesNotMakeTheHeldOutLoss(t *testing.T) {
	const n = 1000
	u := find(continuousRows(n).weighted(func(i int) float64 { return 1.5 + 1e6*float64(max(1-i, 0)) }))
	// The cap c solves c = 2 (c + 1.5 (n-1))/√n.
	want := 2 * 1.5 * (n - 1) / (math.Sqrt(n) - 2)
	testkit.Near(t, "its weight in a loss", u.Cases[0].TestWeight, want, 0.02*want)
	testkit.Near(t, "its weight in a fit", u.Cases[0].Weight, 1e6+1.5, 0)
	testkit.Near(t, "another's", u.Cases[1].TestWeight, 1.5, 0)
}

func TestClassesOfOneUnitArePooledIfTheyAreSeveral(t *testing.T) {
	for lone, want := range map[int]int{0: 2, 2: 4, leastPooled: 3, 30: 3} {
		table := continuousRows(100).table()
		table.Y = nil
		for i := range 100 {
			table.Labels = append(table.Labels, i%2)
			if i < lone {
				table.Labels[i] = 10 + i
			}
		}
		if got := find(table).Classes(); got != want {
			t.Errorf("with %d labels of one row there are %d classes, not %d", lone, got, want)
		}
	}
}

func TestTalliesOfBatchesAgreeWithTheWholeTable(t *testing.T) {
	smooth := continuousRows(300)
	for name, all := range map[string]rows{"copies": slices.Concat(smooth, smooth[:150]), "recurring": coinRows(450)} {
		merged := NewTally(nil, 0)
		for batch := range slices.Chunk(all, 100) {
			tally := NewTally(nil, 0)
			if err := tally.Add(batch.table()); err != nil {
				t.Fatal(err)
			}
			merged.Merge(tally)
		}
		want := find(all.table()).Evidence()
		testkit.Near(t, name, merged.Worth().Current.Count(450), want, 1e-9)

		// Decay keeps the evidence that the rows give, and halves what is remembered of them.
		merged.Decay(0.5)
		testkit.Near(t, name+", decayed", merged.Worth().Current.Count(225), want, 1e-9)
		testkit.Near(t, name+", remembered", merged.Worth().Remembered.Count(225), want/2, 1e-9)
	}
}

func TestATallyStopsGrowingPastWhatCouldBeMemorised(t *testing.T) {
	const features = 10
	n := 2 * mostMemorised(features)
	tally := NewTally(nil, features)
	if err := tally.Add(continuousRows(n).table()); err != nil {
		t.Fatal(err)
	}
	if len(tally.rows) != 0 {
		t.Errorf("it keeps %d rows", len(tally.rows))
	}
	testkit.Near(t, "Σw²", tally.Worth().Current.Squares, float64(n), 0)
}
