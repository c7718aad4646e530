package learn

import (
	"math"
	"math/rand/v2"

	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/simd"
)

// A filter is the posterior of an Online model's weights, in standard units: the F weights are
// N(0, I) before any row, and the noise has variance 1. There are two kinds, because the stable
// one cannot forget. Neither is safe for concurrent use.
type filter interface {
	// Add takes a row, unless it returns an error. It allocates nothing.
	Add(z []float64, y float64) error
	// Predict returns the mean and variance of z·w. It allocates nothing.
	Predict(z []float64) (mean, variance float64)
	// Mean returns the mean of the weights, and Draw a draw of them, in a new slice.
	Mean() []float64
	Draw(rnd *rand.Rand) ([]float64, error)
	// Save writes all that changes, for loadFilter.
	Save(out *envelope.Writer)
}

// forgets reports whether a share is more than the rounding of a covariance.
func forgets(share float64) bool { return share >= 0x1p-50 }

// filterSize returns the length of the state of a filter on f features.
func filterSize(f int, forgetting float64) (int, error) {
	if f > limit.RidgeWidth || !limit.Fits(f/2+2, f, 8, limit.Weights) {
		return 0, errs.TooLarge("the map has %d features, and a model that takes a row at a time holds half their square; the limit is %d",
			f, limit.RidgeWidth)
	}
	size := f*(f+1)/2 + f
	if forgets(forgetting) {
		size++
	}
	return size, nil
}

// newFilter returns the prior. Each row will first move the filter a share forgetting of the way back to it.
func newFilter(f int, forgetting float64) (filter, error) {
	size, err := filterSize(f, forgetting)
	if err != nil {
		return nil, err
	}
	if forgets(forgetting) {
		return newKalman(f, forgetting, make([]float64, size)).reset(), nil
	}
	return newGivens(f, make([]float64, size)).reset(), nil
}

// loadFilter undoes Save. It records a fault in the reader, such as a state that no filter can reach.
func loadFilter(in *envelope.Reader, f int, forgetting float64) filter {
	size, err := filterSize(f, forgetting)
	in.Check(err)
	state := in.Floats(1, size)
	if !in.OK() {
		return nil
	}
	const fault = "the posterior is out of range"
	if !forgets(forgetting) {
		g := newGivens(f, state)
		in.Require(g.valid(), fault)
		return g
	}
	k := newKalman(f, forgetting, state)
	k.last.load(in)
	in.Require(k.valid(), fault)
	return k
}

// Within these bounds no number of rows overflows either method.
const (
	maxFilterFeature = 1e60
	maxFilterTarget  = 1e100
)

func checkObservation(z []float64, y float64) error {
	if !(math.Abs(y) <= maxFilterTarget) {
		return errs.NonFinite("y is more than %g deviations of the noise from Mean; rescale it", maxFilterTarget)
	}
	if !simd.Within(z, maxFilterFeature) {
		return errs.NonFinite("the features of x are too large for this ratio of SignalVariance to NoiseVariance; rescale x")
	}
	return nil
}
