package rff_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/limit"
	kit "github.com/rff/rff/internal/testkit"
)

// mistaken draws from another distribution than that of its Eval.
type mistaken struct{ rff.Gaussian }

func (mistaken) Sample(w []float64, _ *rand.Rand) { w[0] = 1 }

func TestCalibrateFindsASmallMap(t *testing.T) {
	if testing.Short() {
		t.Skip("audits a thousand rows many times")
	}
	for scale, most := range map[float64]int{1: 1600, 0.1: 400} {
		x := kit.Normal(1, 1000, 10)
		x.Scale(scale, x)
		m := kit.Must(rff.Calibrate(t.Context(), rff.Config{Kernel: unit, InputDim: 10}, x, 0.1))
		if worst := allPairs(m, unit, x).MaxError; m.NumFrequencies() > most || worst > 0.1 {
			t.Errorf("scale %g: %v has error %g", scale, m, worst)
		}
	}
}

func TestCalibrateKeepsTheConfig(t *testing.T) {
	x := kit.Normal(1, 40, 2)
	for _, s := range samplings {
		cfg := rff.Config{Kernel: unit, InputDim: 2, Embedding: rff.Cos, Sampling: s, Seed: 5}
		m := kit.Must(rff.Calibrate(t.Context(), cfg, x, 0.15))
		cfg.NumFrequencies = m.NumFrequencies()
		kit.Close(t, m.String(), m.Params().Frequencies, kit.Must(rff.New(cfg)).Params().Frequencies, 0)
		if worst := allPairs(m, unit, x).MaxError; worst > 0.15 {
			t.Errorf("%v has error %g", m, worst)
		}

		cfg.NumFrequencies = 20
		kit.Is(t, kit.Err(rff.Calibrate(t.Context(), cfg, x, 0.01)), rff.ErrTooLarge, "cap is 20")
		cfg.NumFrequencies = 0
		kit.Is(t, kit.Err(rff.Calibrate(t.Context(), cfg, x, 1e-9)), rff.ErrTooLarge, "at 256 frequencies")
		kit.Is(t, kit.Err(rff.Calibrate(t.Context(), cfg, x, 0)), rff.ErrParameter, "eps")
	}
	for _, s := range []rff.Sampling{rff.IID, rff.SamplingAuto} {
		kit.Is(t, kit.Err(rff.Calibrate(t.Context(), rff.Config{Kernel: mistaken{unit}, Sampling: s}, x, 0.1)), rff.ErrParameter, "disagrees")
	}
}

func TestCalibrateTakesTheWidthFromX(t *testing.T) {
	x := kit.Normal(1, 40, 3)
	want := kit.Must(rff.Calibrate(t.Context(), rff.Config{Kernel: unit, InputDim: 3}, x, 0.2))
	got := kit.Must(rff.Calibrate(t.Context(), rff.Config{Kernel: unit}, x, 0.2))
	kit.Close(t, got.String(), got.Params().Frequencies, want.Params().Frequencies, 0)

	kit.Is(t, kit.Err(rff.Calibrate(t.Context(), rff.Config{Kernel: unit}, nil, 0.2)), rff.ErrShape, "x is nil")
	kit.Is(t, kit.Err(rff.Calibrate(t.Context(), rff.Config{Kernel: unit, InputDim: 2}, x, 0.2)), rff.ErrShape, "3 columns")
	kit.Is(t, kit.Err(rff.Calibrate(t.Context(), rff.Config{Kernel: unit, InputDim: -1}, x, 0.2)), rff.ErrParameter, "InputDim")
	kit.Is(t, kit.Err(rff.Calibrate(t.Context(), rff.Config{Kernel: ard(unit, 1, 2)}, x, 0.2)), rff.ErrShape, "3 columns")
}

// At the median length scale, orthogonal frequencies have a fifth of the variance or less.
func TestCalibrateNeedsFewerFrequenciesWithSamplingAuto(t *testing.T) {
	for _, d := range []int{3, 20, 100} {
		x := kit.Normal(1, 100, d)
		cfg := rff.Config{Kernel: rff.Gaussian{LengthScale: kit.Must(rff.MedianLengthScale(x))}}
		independent := kit.Must(rff.Calibrate(t.Context(), cfg, x, 0.04))
		cfg.Sampling = rff.SamplingAuto
		auto := kit.Must(rff.Calibrate(t.Context(), cfg, x, 0.04))
		if worst := allPairs(auto, cfg.Kernel, x).MaxError; worst > 0.04 || auto.NumFrequencies() >= independent.NumFrequencies() {
			t.Errorf("%v has error %g, beside %v", auto, worst, independent)
		}
	}
}

func TestCalibrateOnRowsFarApart(t *testing.T) {
	x := mat.NewDense(11, 1, floats.Span(make([]float64, 11), 0, 100))
	for _, s := range samplings {
		m := kit.Must(rff.Calibrate(t.Context(), rff.Config{Kernel: unit, InputDim: 1, Sampling: s}, x, 0.05))
		if worst := allPairs(m, unit, x).MaxError; m.NumFrequencies() > 3000 || worst > 0.05 {
			t.Errorf("%v has error %g", m, worst)
		}
	}
}

// largestDrawn runs a search whose maps are of another kernel than they are measured
// against, and returns the largest size that it tried.
func largestDrawn(t *testing.T, s rff.Sampling, drawn rff.Kernel, x mat.Matrix, eps float64) (largest int, err error) {
	cfg := rff.Config{Kernel: unit, InputDim: 1, Sampling: s}
	_, err = rff.CalibrateWith(t.Context(), cfg, x, eps, func(size int) (*rff.FeatureMap, error) {
		largest = max(largest, size)
		return newMap(drawn, 1, size, rff.CosSin, s), nil
	})
	return largest, err
}

func TestCalibrateStopsOnceTheErrorStopsFalling(t *testing.T) {
	x := mat.NewDense(11, 1, floats.Span(make([]float64, 11), 0, 100))
	constant := rff.ARD{Kernel: unit, LengthScales: []float64{math.Inf(1)}}
	biased := rff.Sum{Kernels: []rff.Kernel{unit, constant}, Weights: []float64{0.9, 0.1}}
	for _, s := range samplings {
		for _, eps := range []float64{0.01, 0.05, 0.095} {
			largest, err := largestDrawn(t, s, biased, x, eps)
			kit.Is(t, err, rff.ErrParameter, "disagrees")
			if largest > 1<<17 {
				t.Errorf("%v, eps %g: the search went on to %d frequencies", s, eps, largest)
			}
		}
	}
	// An error far under what chance allows, as rounding is, is given longer.
	largest, err := largestDrawn(t, rff.Halton, constant, kit.Dense([]float64{0}, []float64{1e-4}), 4e-9)
	kit.Is(t, err, rff.ErrParameter, "stopped falling")
	if largest > 1<<17 {
		t.Errorf("the search went on to %d frequencies", largest)
	}
}

// One pair's error is the least steady, so the likeliest to look stalled by luck.
func TestCalibrateDoesNotGiveUpOnAnUnluckyError(t *testing.T) {
	seeds := uint64(25)
	if testing.Short() {
		seeds = 5
	}
	for _, s := range samplings {
		for seed := range seeds {
			cfg := rff.Config{Kernel: unit, InputDim: 1, Sampling: s, Seed: seed}
			if _, err := rff.Calibrate(t.Context(), cfg, kit.Dense([]float64{0}, []float64{3}), 0.01); err != nil {
				t.Errorf("%v, seed %d: %v", s, seed, err)
			}
		}
	}
}

func TestCalibrateSearchesUpToTheLibrarysLimit(t *testing.T) {
	for _, d := range []int{1, 1024} {
		_, err := rff.Calibrate(t.Context(), rff.Config{Kernel: unit, InputDim: d}, kit.Normal(1, 3, d), 1e-7)
		kit.Is(t, err, rff.ErrTooLarge, fmt.Sprint("cap is ", limit.MapSize(d)))
	}
}
