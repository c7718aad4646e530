package mmd_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/mmd"
	"github.com/rff/rff/pipeline"
)

// orders draws a town, an amount, a normal column with missing values, and a rating with many ties.
func orders(rnd *rand.Rand, row []float64, _ int, _ bool) {
	row[0] = pipeline.Category(fmt.Sprint("town ", rnd.IntN(6)))
	row[1] = 40 * math.Exp(row[1])
	if rnd.IntN(10) == 0 {
		row[2] = math.NaN()
	}
	row[3] = float64(rnd.IntN(3))
}

func asTable(seed uint64) mmd.Options {
	return mmd.Options{Table: &pipeline.EncoderConfig{Categorical: []int{0}}, Seed: seed}
}

func TestTableFindsWhatChanged(t *testing.T) {
	for name, change := range map[string]func(row []float64, i int){
		"other units":      func(row []float64, _ int) { row[1] *= 100 },
		"blank rows":       everyThird(func(row []float64) { floats.AddConst(math.NaN(), row) }),
		"blank amounts":    everyThird(func(row []float64) { row[1] = math.NaN() }),
		"blank towns":      everyThird(func(row []float64) { row[0] = math.NaN() }),
		"a new town":       everyThird(func(row []float64) { row[0] = pipeline.Category("new") }),
		"a sentinel value": everyThird(func(row []float64) { row[2] = -1e300 }),
	} {
		for seed := range uint64(3) {
			x, y := scenario{name, 300, 200, 4, orders}.samples(seed)
			for i := range 200 {
				change(y.RawRowView(i), i)
			}
			kit.Near(t, name, kit.Must(mmd.Test(t.Context(), x, y, asTable(seed))).PValue, 0.005, 0)
			if testing.Short() {
				break
			}
		}
	}
}

func everyThird(change func(row []float64)) func([]float64, int) {
	return func(row []float64, i int) {
		if i%3 == 0 {
			change(row)
		}
	}
}

func TestTableAgreesWithTheExactKernelOnEncodedRows(t *testing.T) {
	x, y := scenario{"orders", 60, 50, 4, orders}.samples(1)
	for i := range 50 {
		y.RawRowView(i)[1] *= 100
	}
	var pooled mat.Dense
	pooled.Stack(x, y)
	encoder := kit.Must(pipeline.FitEncoder(*asTable(0).Table, &pooled))
	encode := func(x *mat.Dense) *mat.Dense { return kit.Must(encoder.Transform(nil, x)) }
	k := rff.Gaussian{LengthScale: kit.Must(rff.MedianLengthScale(encode(&pooled)))}
	want := byPairs(func(x, y *mat.Dense) *mat.Dense { return kit.Must(rff.Gram(nil, k, x, y)) }, encode(x), encode(y), nil)
	got := kit.Must(mmd.Test(t.Context(), x, y, asTable(0)))
	// A frequency's term deviates by less than twice its mean, and there are 256.
	kit.Near(t, "Statistic", got.Statistic, want, want/4)

	opts := asTable(0)
	opts.Workers = 3
	for form, x := range kit.Forms(x) {
		kit.Near(t, form, kit.Must(mmd.Test(t.Context(), x, y, opts)).Statistic, got.Statistic, 1e-12)
	}
	kit.Near(t, "a table and itself", kit.Must(mmd.Test(t.Context(), x, x, opts)).PValue, 1, 0)
	blank := moved(x, math.NaN())
	kit.Near(t, "blank tables", kit.Must(mmd.Test(t.Context(), blank, blank.Slice(0, 2, 0, 4), opts)).PValue, 1, 0)
}

// manyCodes has more codes than a small MaxCategories keeps, and many that are as common as each other.
func manyCodes(rnd *rand.Rand, row []float64, _ int, _ bool) { row[0] = float64(rnd.IntN(30)) }

func TestSizeWithATable(t *testing.T) {
	if testing.Short() {
		t.Skip("runs 1200 tests")
	}
	checkTableSizes(t, 300)
}

func checkTableSizes(t *testing.T, trials int) {
	opts := asTable(0)
	opts.Permutations = 19
	checkSize(t, scenario{"orders", 30, 8, 4, orders}, opts, trials, atLevel)
	checkSize(t, scenario{"orders", 3, 20, 4, orders}, opts, trials, atLevel)
	checkSize(t, scenario{"tied", 7, 25, 2, tied}, opts, trials, conservative)
	opts.Table.MaxCategories = 3
	checkSize(t, scenario{"many codes", 25, 25, 1, manyCodes}, opts, trials, conservative)
}

func TestTableRefuses(t *testing.T) {
	x, y := scenario{"orders", 30, 20, 4, orders}.samples(1)
	run := func(x, y mat.Matrix, opts mmd.Options) error { return kit.Err(mmd.Test(t.Context(), x, y, opts)) }
	kit.Is(t, run(x, y, mmd.Options{}), rff.ErrNonFinite, "Options.Table")
	kit.Is(t, run(x, y, mmd.Options{Table: asTable(0).Table, Map: fourier(4, 3, rff.Cos)}), rff.ErrParameter, "Map and Table")
	kit.Is(t, run(x, y, mmd.Options{Table: &pipeline.EncoderConfig{Categorical: []int{4}}}), rff.ErrParameter, "Categorical")
	kit.Is(t, run(x, y, mmd.Options{Table: &pipeline.EncoderConfig{MaxCategories: -1}}), rff.ErrParameter, "MaxCategories")
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	kit.Is(t, kit.Err(mmd.Test(ended, x, y, asTable(0))), context.Canceled)
	y.Set(11, 1, math.Inf(1))
	kit.Is(t, run(x, y, asTable(0)), rff.ErrNonFinite, "y is +Inf at row 11, column 1")
	kit.Is(t, run(y, x, asTable(0)), rff.ErrNonFinite, "x is +Inf at row 11, column 1")
}
