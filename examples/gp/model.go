package main

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/pipeline"
)

// A model is the posterior of trend + seasons + drift + noise. It takes raw times, and
// the posterior could be saved as it is.
type model struct {
	posterior *learn.Posterior
	drift     float64 // the length scale of the drift
}

// fit tries several length scales for the drift, and keeps the one with the most
// evidence. The series must be sorted by time.
func fit(ctx context.Context, series []point, period float64, frequencies int) (best model, err error) {
	x, y := columns(series)
	for _, periods := range []float64{0.25, 0.5, 1, 2, 4} {
		drift := periods * period
		m, err := newMap(series[0].time, series[len(series)-1].time, period, drift, frequencies)
		if err != nil {
			return best, err
		}
		acc, err := learn.NewAccumulator(m, 1)
		if err != nil {
			return best, err
		}
		// Add could equally take the rows in batches, as they arrive.
		if err := acc.Add(ctx, x, y); err != nil {
			return best, err
		}
		p, err := acc.Posterior(ctx, learn.PosteriorOptions{}) // estimates both variances
		if err != nil {
			return best, err
		}
		if best.posterior == nil || p.LogEvidence() > best.posterior.LogEvidence() {
			best = model{p, drift}
		}
	}
	return best, nil
}

// newMap centres the times, and sets a trend beside the features of the seasons and the drift.
//
// A stationary kernel alone falls back to a constant past the data. Subtracting a fitted
// trend mends that too, but leaves the trend's uncertainty out of the intervals.
func newMap(first, last, period, drift float64, frequencies int) (*pipeline.Map, error) {
	span := last - first
	kernel := rff.Sum{Kernels: []rff.Kernel{
		// Seasons, whose shape may change slowly.
		rff.Product{Kernels: []rff.Kernel{
			rff.Periodic{Period: period, LengthScale: 1},
			rff.Gaussian{LengthScale: 100 * period},
		}},
		// Departures from the trend, brief and lasting.
		rff.Gaussian{LengthScale: drift},
		rff.Gaussian{LengthScale: 10 * drift},
	}}
	stationary, err1 := rff.New(rff.Config{Kernel: kernel, InputDim: 1, NumFrequencies: frequencies, Sampling: rff.SamplingAuto})
	slope, err2 := pipeline.Linear(mat.NewDense(1, 1, []float64{1 / span}), nil)
	// Over a tenth of its length scale, a Gaussian process is all but a parabola.
	bend, err3 := rff.New(rff.Config{Kernel: rff.Gaussian{LengthScale: 10 * span}, InputDim: 1, NumFrequencies: 8, Sampling: rff.SamplingAuto})
	centre, err4 := pipeline.Linear(mat.NewDense(1, 1, []float64{1}), []float64{-first - span/2})
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		return nil, err
	}
	// Each weight scales its part's prior variance, so large ones leave the trend nearly free.
	sum, err := pipeline.Concat([]rff.Transformer{stationary, slope, bend}, []float64{1, 1e4, 1e8})
	if err != nil {
		return nil, err
	}
	return pipeline.Chain(centre, sum)
}

// normal95 is how many deviations from its mean hold 95% of a normal distribution.
const normal95 = 1.96

// predict fills in the mean of each point, and the 95% interval of a new observation.
func (m model) predict(series []point) error {
	x, _ := columns(series)
	mean, err := m.posterior.Mean().Predict(nil, x)
	if err != nil {
		return err
	}
	variance, err := m.posterior.Variance(nil, x)
	if err != nil {
		return err
	}
	for i := range series {
		half := normal95 * math.Sqrt(variance[i]+m.posterior.NoiseVariance())
		p := &series[i]
		p.mean = mean.At(i, 0)
		p.low, p.high = p.mean-half, p.mean+half
	}
	return nil
}

func columns(series []point) (x, y *mat.Dense) {
	x, y = mat.NewDense(len(series), 1, nil), mat.NewDense(len(series), 1, nil)
	for i, p := range series {
		x.Set(i, 0, p.time)
		y.Set(i, 0, p.observed)
	}
	return x, y
}
