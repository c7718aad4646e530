// Package online is Bayesian linear regression a row at a time, in O(F²) a row.
//
// It works in standard units, where the F weights are N(0, I) before any row, and the noise
// has variance 1. There are two methods, because the stable one cannot forget.
package online

import (
	"math"
	"math/rand/v2"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/simd"
)

// A Filter is the posterior of the weights. It is not safe for concurrent use.
type Filter interface {
	// Add takes a row, unless it returns an error. It allocates nothing.
	Add(z []float64, y float64) error
	// Predict returns the mean and variance of z·w. It allocates nothing.
	Predict(z []float64) (mean, variance float64)
	// Mean returns the mean of the weights, and Draw a draw of them, in a new slice.
	Mean() []float64
	Draw(rnd *rand.Rand) ([]float64, error)
	// State returns all that changes, for reading only.
	State() []float64
}

// forgets reports whether a share is more than the rounding of a covariance.
func forgets(share float64) bool { return share >= 0x1p-50 }

// StateSize returns the length of the state of a filter on f features.
func StateSize(f int, forgetting float64) (int, error) {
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

// New returns the prior. Each row will first move the filter a share forgetting of the way back to it.
func New(f int, forgetting float64) (Filter, error) {
	size, err := StateSize(f, forgetting)
	if err != nil {
		return nil, err
	}
	if forgets(forgetting) {
		return newKalman(f, forgetting, make([]float64, size)).reset(), nil
	}
	return newGivens(f, make([]float64, size)).reset(), nil
}

// Resume returns the filter with a state of the right size, which it keeps, and whether it is one that a filter can reach.
func Resume(f int, forgetting float64, state []float64) (_ Filter, ok bool) {
	if forgets(forgetting) {
		k := newKalman(f, forgetting, state)
		return k, k.valid()
	}
	g := newGivens(f, state)
	return g, g.valid()
}

// Within these bounds no number of rows overflows either method.
const (
	maxFeature = 1e60
	maxTarget  = 1e100
)

func checkRow(z []float64, y float64) error {
	if !(math.Abs(y) <= maxTarget) {
		return errs.NonFinite("y is more than %g deviations of the noise from Mean; rescale it", maxTarget)
	}
	if !simd.Within(z, maxFeature) {
		return errs.NonFinite("the features of x are too large for this ratio of SignalVariance to NoiseVariance; rescale x")
	}
	return nil
}
