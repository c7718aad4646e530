package mmd_test

import (
	"bytes"
	"context"
	"math"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/mmd"
)

func meanOf(t testing.TB, m rff.Transformer, batches ...mat.Matrix) *mmd.Mean {
	mean := kit.Must(mmd.NewMean(m))
	for _, x := range batches {
		kit.Must(0, mean.Add(t.Context(), x))
	}
	return mean
}

func TestMeansAgreeWithWeightedPairs(t *testing.T) {
	x, y := kit.Normal(1, 40, 2), moved(kit.Normal(2, 25, 2), 0.5)
	rows := func(i, j int) mat.Matrix { return x.Slice(i, j, 0, 2) }
	for name, m := range everyMap(t) {
		a, b := meanOf(t, m, rows(0, 1), rows(1, 1), rows(1, 10)), meanOf(t, m, kit.Scattered{M: y})
		kit.Near(t, name, kit.Must(mmd.SquaredDistance(a, b)), byPairs(kernelOf(m), mat.DenseCopyOf(rows(0, 10)), y, nil), 1e-13)

		other := meanOf(t, m, rows(25, 30))
		for _, err := range []error{
			a.Decay(0.5), a.Add(t.Context(), rows(10, 25)), a.Decay(0.4),
			other.Decay(0.3), other.Add(t.Context(), rows(30, 40)), a.Merge(other), a.Merge(meanOf(t, m)),
		} {
			kit.Must(0, err)
		}
		weights := slices.Concat(slices.Repeat([]float64{0.2}, 10), slices.Repeat([]float64{0.4}, 15),
			slices.Repeat([]float64{0.3}, 5), slices.Repeat([]float64{1}, 10))
		kit.Near(t, name+", weighted", kit.Must(mmd.SquaredDistance(a, b)), byPairs(kernelOf(m), x, y, weights), 1e-13)
		kit.Near(t, name+": Rows", float64(a.Rows()), 40, 0)

		ofX, ofY := kernelOf(m)(y, x), kernelOf(m)(y, y)
		for _, form := range kit.Forms(y) {
			for i, got := range kit.Must(mmd.Witness(nil, a, b, form)) {
				kit.Near(t, name+": Witness", got, stat.Mean(ofX.RawRowView(i), weights)-stat.Mean(ofY.RawRowView(i), nil), 1e-13)
			}
		}
	}
}

func TestSquaredDistanceIsUnbiasedForTheExactStatistic(t *testing.T) {
	k, x, y := rff.Gaussian{LengthScale: 1}, kit.Normal(1, 6, 2), moved(kit.Normal(2, 9, 2), 0.7)
	want := byPairs(func(x, y *mat.Dense) *mat.Dense { return kit.Must(rff.Gram(nil, k, x, y)) }, x, y, nil)
	for _, e := range []rff.Embedding{rff.CosSin, rff.Cos} {
		estimates := make([]float64, 1000)
		for seed := range estimates {
			m := kit.Must(rff.New(rff.Config{Kernel: k, InputDim: 2, NumFrequencies: 8, Embedding: e, Seed: uint64(seed)}))
			estimates[seed] = kit.Must(mmd.SquaredDistance(meanOf(t, m, x), meanOf(t, m, y)))
		}
		mean, deviation := stat.MeanStdDev(estimates, nil)
		t.Logf("%v: %.4f ± %.4f for an exact %.4f", e, mean, deviation/math.Sqrt(1000), want)
		kit.Near(t, e.String(), mean, want, 4*deviation/math.Sqrt(1000))
	}
}

func TestSquaredDistanceAveragesZeroWithoutDrift(t *testing.T) {
	m, estimates := fourier(2, 8, rff.Cos), make([]float64, 1000)
	for i := range estimates {
		seed := 3 * uint64(i)
		a := meanOf(t, m, kit.Normal(seed, 6, 2))
		kit.Must(0, a.Decay(0.2))
		kit.Must(0, a.Add(t.Context(), kit.Normal(seed+1, 2, 2)))
		estimates[i] = kit.Must(mmd.SquaredDistance(a, meanOf(t, m, kit.Normal(seed+2, 5, 2))))
	}
	mean, deviation := stat.MeanStdDev(estimates, nil)
	kit.Near(t, "the mean", mean, 0, 4*deviation/math.Sqrt(1000))
}

func TestDecayNeverUnderflows(t *testing.T) {
	m, x, y := fourier(2, 8, rff.Cos), kit.Normal(1, 10, 2), kit.Normal(2, 10, 2)
	a, b := meanOf(t, m, x), meanOf(t, m, kit.Normal(3, 10, 2))
	before := kit.Must(mmd.SquaredDistance(a, b))
	for range 5 {
		kit.Must(0, a.Decay(1e-300))
	}
	a = kit.Must(kit.Load[mmd.Mean](kit.Must(a.MarshalBinary())))
	kit.Near(t, "after decay alone", kit.Must(mmd.SquaredDistance(a, b)), before, 0)
	kit.Must(0, a.Add(t.Context(), y.Slice(0, 1, 0, 2)))
	kit.Is(t, kit.Err(mmd.SquaredDistance(a, b)), rff.ErrShape, "decayed")
	kit.Must(0, a.Add(t.Context(), y.Slice(1, 10, 0, 2)))
	kit.Near(t, "with new rows", kit.Must(mmd.SquaredDistance(a, b)), kit.Must(mmd.SquaredDistance(meanOf(t, m, y), b)), 1e-14)
}

func TestARefusedBatchChangesNothing(t *testing.T) {
	x := kit.Normal(1, 3000, 2)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for _, m := range []rff.Transformer{fourier(2, 8, rff.Cos), everyMap(t)["sparse"], identity()} {
		a, bad := meanOf(t, m, x), mat.DenseCopyOf(x)
		before := kit.Must(a.MarshalBinary())
		bad.Set(2999, 1, math.Inf(1))
		kit.Is(t, a.Add(t.Context(), bad), rff.ErrNonFinite, "row 2999")
		kit.Is(t, a.Add(t.Context(), x.T()), rff.ErrShape)
		kit.Is(t, a.Add(t.Context(), nil), rff.ErrShape)
		kit.Is(t, a.Add(ended, x), context.Canceled)
		kit.Is(t, a.Merge(meanOf(t, fourier(2, 9, rff.Cos), x)), rff.ErrParameter, "different maps")
		for _, factor := range []float64{0, -1, 1.1, math.NaN()} {
			kit.Is(t, a.Decay(factor), rff.ErrParameter, "factor")
		}
		if !slices.Equal(kit.Must(a.MarshalBinary()), before) {
			t.Errorf("%v: the Mean changed", m)
		}
	}
	kit.Is(t, meanOf(t, identity()).Add(t.Context(), moved(x, 1e200)), rff.ErrNonFinite, "rescale")
}

func TestMeansRefuse(t *testing.T) {
	m, x := fourier(2, 8, rff.Cos), kit.Normal(1, 4, 2)
	full, one, none := meanOf(t, m, x), meanOf(t, m, x.Slice(0, 1, 0, 2)), meanOf(t, m)
	kit.Is(t, kit.Err(mmd.NewMean(nil)), rff.ErrParameter)
	for _, zero := range []*mmd.Mean{nil, {}} {
		for _, err := range []error{
			zero.Add(t.Context(), x), zero.Merge(full), full.Merge(zero), zero.Decay(1),
			kit.Err(mmd.SquaredDistance(zero, full)), kit.Err(mmd.Witness(nil, full, zero, x)),
		} {
			kit.Is(t, err, rff.ErrParameter, "NewMean")
		}
	}
	kit.Is(t, kit.Err(mmd.SquaredDistance(full, one)), rff.ErrShape, "two")
	kit.Is(t, kit.Err(mmd.SquaredDistance(full, meanOf(t, fourier(2, 8, rff.CosSin), x))), rff.ErrParameter, "different maps")
	kit.Is(t, kit.Err(mmd.Witness(nil, none, full, x)), rff.ErrShape)
	kit.Is(t, kit.Err(mmd.Witness(make([]float64, 3), one, full, x)), rff.ErrShape, "dst")
	kit.Is(t, kit.Err(mmd.Witness(x.RawMatrix().Data[:4], one, full, x)), rff.ErrParameter, "overlap")
	kit.Is(t, kit.Err(mmd.Witness(nil, one, full, moved(x, math.NaN()))), rff.ErrNonFinite)
	kit.Is(t, kit.Err(meanOf(t, own{m}, x).MarshalBinary()), rff.ErrUnsupported)
	for range 60 {
		kit.Must(0, full.Merge(full))
	}
	kit.Is(t, full.Merge(full), rff.ErrTooLarge)
}

func TestGoldenMeans(t *testing.T) {
	m, x, y := fourier(2, 3, rff.CosSin), kit.Normal(1, 5, 2), kit.Normal(2, 4, 2)
	a := meanOf(t, m, x.Slice(0, 3, 0, 2))
	kit.Must(0, a.Decay(0.5))
	kit.Must(0, a.Add(t.Context(), x.Slice(3, 5, 0, 2)))
	data := kit.Golden("v2-mean.rff", func() []byte { return kit.Must(a.MarshalBinary()) })
	kit.CheckFormat[mmd.Mean](t, data)

	// Only a map from the same file is the same to the last bit on every CPU.
	loaded := kit.Must(kit.Load[mmd.Mean](data))
	b := kit.Must(kit.Load[mmd.Mean](kit.Golden("v2-mean-empty.rff", func() []byte { return kit.Must(meanOf(t, m).MarshalBinary()) })))
	kit.Must(0, b.Add(t.Context(), y))
	kit.Near(t, "SquaredDistance", kit.Must(mmd.SquaredDistance(loaded, b)), byPairs(kernelOf(m), x, y, []float64{0.5, 0.5, 0.5, 1, 1}), 1e-12)
	kit.Near(t, "Rows", float64(loaded.Rows()), 5, 0)
}

func TestASavedMeanGoesOnWithTheSameBits(t *testing.T) {
	x := kit.Normal(1, 30, 2)
	candidates := everyMap(t)
	delete(candidates, "a user's")
	for name, m := range candidates {
		a, b := meanOf(t, m, x), meanOf(t, m, moved(x, 1))
		loaded := kit.Must(kit.Load[mmd.Mean](kit.Must(a.MarshalBinary())))
		for _, mean := range []*mmd.Mean{a, loaded} {
			kit.Must(0, mean.Decay(0.9))
			kit.Must(0, mean.Add(t.Context(), moved(x, 2)))
		}
		kit.Near(t, name, kit.Must(mmd.SquaredDistance(loaded, b)), kit.Must(mmd.SquaredDistance(a, b)), 0)
		if !floats.Equal(kit.Must(mmd.Witness(nil, loaded, b, x)), kit.Must(mmd.Witness(nil, a, b, x))) {
			t.Errorf("%s: the witness differs", name)
		}
	}
}

func FuzzMean(f *testing.F) {
	kit.Fuzz(f, func(t *testing.T, a *mmd.Mean) {
		x := kit.Normal(1, 3, 2)
		_, _, _ = a.Decay(0.5), a.Add(t.Context(), x), a.Merge(a) // the map may refuse x
		distance, err := mmd.SquaredDistance(a, a)
		kit.Finite(t, []float64{distance}, err)
		witness, err := mmd.Witness(nil, a, a, x)
		kit.Finite(t, witness, err)
	})
}

// watched counts the rows that are read away from the goroutine of a test.
type watched struct {
	mat.Matrix
	elsewhere int
}

func (w *watched) At(i, j int) float64 {
	if j == 0 && i%16 == 0 && !bytes.Contains(debug.Stack(), []byte("testing.tRunner")) {
		w.elsewhere++
	}
	return w.Matrix.At(i, j)
}

func TestAMapHeldToOneWorkerStartsNoGoroutine(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	m := fourier(8, 512, rff.CosSin).WithWorkers(1)
	x := &watched{Matrix: kit.Normal(1, 4000, 8)}
	a := meanOf(t, m, x)
	kit.Near(t, "rows that Add read elsewhere", float64(x.elsewhere), 0, 0)
	kit.Must(mmd.Witness(nil, a, a, x))
	kit.Near(t, "rows that Witness read elsewhere", float64(x.elsewhere), 0, 0)
}
