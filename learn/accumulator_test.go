package learn_test

import (
	"bytes"
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/rff/rff"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/neural"
	"github.com/rff/rff/pipeline"
	"github.com/rff/rff/polynomial"
)

func accumulate(m rff.Transformer, x, y *mat.Dense) *learn.Accumulator {
	a := kit.Must(learn.NewAccumulator(m, y.RawMatrix().Cols))
	kit.Must(0, a.Add(context.Background(), x, y))
	return a
}

func TestAnySplitGivesTheOneShotModel(t *testing.T) {
	const n = 4400
	ctx, m := t.Context(), newMap(3, 6, 1)
	x, y, _ := waves(1, n)
	y.Apply(func(_, t int, v float64) float64 { return v + 1e9*float64(t) }, y)
	want := kit.Must(learn.FitRidge(ctx, m, x, y, fixed(1e-3)))
	rapid.Check(t, func(r *rapid.T) {
		cuts := append(rapid.SliceOfN(rapid.IntRange(0, n-1), 0, 6).Draw(r, "cuts"), 0, n)
		slices.Sort(cuts)
		parts := []*learn.Accumulator{kit.Must(learn.NewAccumulator(m, 2)), kit.Must(learn.NewAccumulator(m, 2))}
		for i, lo := range cuts[:len(cuts)-1] {
			part := rapid.IntRange(0, 1).Draw(r, "part")
			kit.Must(0, parts[part].Add(ctx, rows(x, lo, cuts[i+1]), rows(y, lo, cuts[i+1])))
			parts[part] = kit.Must(kit.Load[learn.Accumulator](kit.Must(parts[part].MarshalBinary())))
		}
		kit.Must(0, parts[0].Merge(parts[1]))
		got := kit.Must(parts[0].Solve(ctx, fixed(1e-3)))
		if parts[0].Rows() != n || !mat.EqualApprox(got.Coefficients(), want.Coefficients(), 1e-10) ||
			!mat.EqualApprox(column(got.Intercepts()...), column(want.Intercepts()...), 1e-10) {
			r.Fatal("the model differs")
		}
	})
}

// A pipeline is compared by its saved bytes, and the file's has frames of versions 2 and 3.
func TestGoldenAccumulatorMergesWithANewOne(t *testing.T) {
	linear := kit.Must(pipeline.Linear(kit.Dense([]float64{1, -0.5}, []float64{0.25, 2}), nil))
	sketch := kit.Must(polynomial.New(polynomial.Config{Kernel: polynomial.Kernel{Degree: 2, Coef0: 1}, InputDim: 2, NumFeatures: 4, Seed: 1}))
	ctx, m := t.Context(), kit.Must(pipeline.Chain(linear, sketch))
	x := kit.Dense([]float64{0, 1}, []float64{1, -1}, []float64{2, 0.5}, []float64{-1, 0}, []float64{0.5, 3})
	y := column(1, 2, 4, 0, -3)
	old := golden[learn.Accumulator](t, "v3-accumulator-pipeline.rff", accumulate(m, rows(x, 0, 3), rows(y, 0, 3)))
	a := accumulate(m, rows(x, 3, 5), rows(y, 3, 5))
	kit.Must(0, a.Merge(old))
	sameModel(t, "the merged model", kit.Must(a.Solve(ctx, fixed(0.5))), kit.Must(learn.FitRidge(ctx, m, x, y, fixed(0.5))), 1e-10)
}

func TestAFailedAddChangesNothing(t *testing.T) {
	ctx := t.Context()
	x, y, labels := waves(1, 9000)
	a := accumulate(newMap(3, 6, 1), x, y)
	c := kit.Must(learn.NewClassAccumulator(a.Transformer(), []int{3, 40, -7}))
	kit.Must(0, c.Add(ctx, x, labels))
	before := slices.Concat(kit.Must(a.MarshalBinary()), kit.Must(c.MarshalBinary()))

	y.Set(8999, 0, nan)
	labels[8999] = 4
	for _, first := range []int{0, 8990} {
		kit.Is(t, a.Add(ctx, rows(x, first, 9000), rows(y, first, 9000)), rff.ErrNonFinite)
		kit.Is(t, c.Add(ctx, rows(x, first, 9000), labels[first:]), rff.ErrParameter, "is 4")
		late, cancel := context.WithCancel(ctx)
		kit.Is(t, a.Add(late, cancelling{rows(x, first, 8999), cancel}, rows(y, first, 8999)), context.Canceled)
	}
	kit.Is(t, a.Add(ctx, x, x), rff.ErrShape)
	kit.Is(t, a.Add(ctx, new(mat.Dense), y), rff.ErrShape)
	kit.Must(0, a.Add(ctx, new(mat.Dense), new(mat.Dense)))
	kit.Must(0, c.Add(ctx, new(mat.Dense), nil))
	if !bytes.Equal(before, slices.Concat(kit.Must(a.MarshalBinary()), kit.Must(c.MarshalBinary()))) {
		t.Error("an accumulator changed")
	}
}

// cancelling cancels a context when its last row is read.
type cancelling struct {
	mat.Matrix
	cancel func()
}

func (m cancelling) At(i, j int) float64 {
	if n, _ := m.Dims(); i == n-1 {
		m.cancel()
	}
	return m.Matrix.At(i, j)
}

func TestMergeNeedsTheSameMap(t *testing.T) {
	x, y, _ := waves(1, 30)
	m := newMap(3, 6, 1)
	a := accumulate(m, x, y)
	for _, same := range []rff.Transformer{m.WithWorkers(1), newMap(3, 6, 1), kit.Must(rff.FromParams(m.Params()))} {
		kit.Must(0, a.Merge(accumulate(same, x, y)))
	}
	kit.Must(0, a.Merge(a))
	for _, other := range []*learn.Accumulator{nil, {}, accumulate(newMap(3, 6, 2), x, y), accumulate(m, x, x), accumulate(identity{3}, x, y)} {
		kit.Is(t, a.Merge(other), rff.ErrParameter)
	}
	kit.Near(t, "rows", float64(a.Rows()), 240, 0)
	kit.Close(t, "eight copies at eight times alpha", kit.Must(a.Solve(t.Context(), fixed(8))).Coefficients(),
		kit.Must(learn.FitRidge(t.Context(), m, x, y, fixed(1))).Coefficients(), 1e-12)

	own := accumulate(identity{3}, x, y)
	kit.Must(0, own.Merge(accumulate(identity{3}, x, y)))
	kit.Is(t, kit.Err(own.MarshalBinary()), rff.ErrUnsupported)
	kit.Is(t, kit.Must(learn.NewClassAccumulator(m, []int{1, 2})).Merge(kit.Must(learn.NewClassAccumulator(m, []int{1, 3}))), rff.ErrParameter)
	kit.Is(t, kit.Err(learn.NewClassAccumulator(m, []int{1, 2, 1})), rff.ErrParameter, "twice")
	kit.Is(t, kit.Err(kit.Must(learn.NewAccumulator(m, 1)).Solve(t.Context(), fixed(1))), rff.ErrShape)
}

func TestClassAccumulatorIsRidgeOnPlusAndMinusOne(t *testing.T) {
	ctx, m := t.Context(), newMap(3, 20, 1)
	x, _, labels := waves(1, 400)
	classes, coded := []int{-7, 3, 40}, mat.NewDense(400, 3, slices.Repeat([]float64{-1}, 1200))
	for i, label := range labels {
		coded.Set(i, slices.Index(classes, label), 1)
	}
	want := kit.Must(kit.Must(learn.FitRidge(ctx, m, x, coded, fixed(0.1))).Predict(nil, x))
	a := kit.Must(learn.NewClassAccumulator(m, []int{40, 3, -7}))
	kit.Must(0, a.Add(ctx, rows(x, 0, 7), labels[:7]))
	kit.Must(0, a.Add(ctx, rows(x, 7, 400), labels[7:]))
	for _, c := range []*learn.Classifier{kit.Must(a.Solve(ctx, fixed(0.1))), kit.Must(learn.FitRidgeClassifier(ctx, m, x, labels, fixed(0.1)))} {
		kit.Close(t, "scores", kit.Must(c.Scores(nil, x)), want, 1e-11)
		kit.Is(t, kit.Err(c.Probabilities(nil, x)), rff.ErrUnsupported, "FitLogistic")
		if wrong := errorRate(c, x, labels); !slices.Equal(c.Classes(), classes) || wrong > 0.25 {
			t.Errorf("classes %v, error %g", c.Classes(), wrong)
		}
	}
}

// withFunc is a user's Transformer that == cannot compare.
type withFunc struct {
	identity
	f func(float64) float64
}

func TestMergeKnowsMapsThatHoldFunctions(t *testing.T) {
	merge := func(a, b rff.Transformer) error {
		return kit.Must(learn.NewAccumulator(a, 1)).Merge(kit.Must(learn.NewAccumulator(b, 1)))
	}
	network := func(f func(float64) float64) *neural.Map {
		return kit.Must(neural.New(neural.Config{Func: f, InputDim: 2, Width: 4, WeightStd: 1}))
	}
	own, sine := withFunc{identity{2}, math.Sin}, network(math.Sin)
	if err := errors.Join(merge(own, own), merge(sine, sine.WithWorkers(1))); err != nil {
		t.Error(err)
	}
	kit.Is(t, merge(own, withFunc{identity{2}, math.Cos}), rff.ErrParameter, "differ")
	kit.Is(t, merge(sine, network(math.Cos)), rff.ErrParameter, "differ")
}

// The frequencies of these maps would take 128 MiB each.
func TestMergeComparesWideHadamardMapsAsTheyAre(t *testing.T) {
	wide := func(seed uint64) *learn.Accumulator {
		cfg := rff.Config{Kernel: rff.Gaussian{LengthScale: 1}, InputDim: 1 << 16, NumFrequencies: 256, Sampling: rff.Hadamard, Seed: seed}
		return kit.Must(learn.NewAccumulator(kit.Must(rff.New(cfg)), 1))
	}
	a, same, other := wide(1), wide(1), wide(2)
	if bytes := kit.Allocated(func() {
		kit.Must(0, a.Merge(same))
		kit.Is(t, a.Merge(other), rff.ErrParameter, "differ")
	}); bytes > 8<<20 {
		t.Errorf("allocated %d bytes", bytes)
	}
}

func TestAddReusesItsBuffers(t *testing.T) {
	kit.SkipUnderRace(t)
	x, y, _ := waves(1, 4500)
	a := accumulate(newMap(3, 64, 1), x, y)
	for _, n := range []int{300, 4500} {
		least := uint64(math.MaxUint64)
		for range 3 {
			least = min(least, kit.Allocated(func() { kit.Must(0, a.Add(t.Context(), rows(x, 0, n), rows(y, 0, n))) }))
		}
		if least > 32<<10 { // the statistics take 130 KiB
			t.Errorf("adding %d rows allocated %d bytes", n, least)
		}
	}
}
