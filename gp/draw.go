package gp

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/kernel"
	"github.com/rff/rff/internal/landmark"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/pipeline"

	// It sets landmark.AsMap.
	_ "github.com/rff/rff/nystroem"
)

// Draw returns a whole function from the posterior: a draw from the prior on
// numFrequencies random Fourier frequencies, corrected by the data through the exact kernel.
// It is an ordinary model, which predicts in O((numFrequencies + landmarks) d) a row, has a
// Jacobian, and can be saved. Its map is a pipeline of an rff.FeatureMap and a nystroem.Map.
//
// Over many draws the mean and covariance are the posterior's at any numFrequencies. More make
// a single draw more nearly Gaussian, and about a thousand suit most uses. The frequencies
// favour the tail of the spectrum, so the FeatureMap on its own does not estimate the kernel.
//
// numFrequencies under 1 and a nil src are rff.ErrParameter. The other errors are those
// of rff.New, and of rff.FeatureMap's Transform on the process's rows.
func (p *Process) Draw(numFrequencies int, src rand.Source) (*learn.Regressor, error) {
	if p.empty() {
		return nil, errEmpty()
	}
	if err := cmp.Or(limit.Map(p.dim(), "numFrequencies", numFrequencies), errs.NotNil("src", src)); err != nil {
		return nil, err
	}
	rnd := rand.New(src)
	landmarks := p.landmarks()
	frequencies, coef := p.drawPrior(numFrequencies, rnd)
	fourier, err := rff.FromParams(rff.Params{Frequencies: matrix.Dense(frequencies)})
	if err != nil {
		return nil, err
	}
	prior, err := p.regressor(fourier, coef, 0)
	if err != nil {
		return nil, err
	}
	atLandmarks, err := prior.Predict(nil, matrix.Dense(landmarks.Rows))
	if err != nil {
		return nil, err
	}
	constant, weights := p.correct(atLandmarks.RawMatrix().Data, rnd)
	both, err := pipeline.Concat([]rff.Transformer{fourier, landmark.AsMap(landmarks)}, nil)
	if err != nil {
		return nil, err
	}
	return p.regressor(both, slices.Concat(coef, weights), constant)
}

func (p *Process) regressor(m rff.Transformer, coef []float64, intercept float64) (*learn.Regressor, error) {
	r, err := learn.NewRegressor(m, mat.NewDense(1, len(coef), coef), []float64{intercept})
	if err != nil {
		return nil, err
	}
	return r.WithWorkers(p.workers), nil
}

// drawPrior draws a function from the prior without its constant, as frequencies
// and the coefficients of their CosSin features. Its covariance is signal k exactly,
// because the frequencies are fresh.
//
// Between close rows, the posterior variance comes from the rarest frequencies: the tail of the
// spectrum, and the light terms of a Sum. Drawn by their probability, these would be missing
// from most draws, which would then be several times too narrow. So each term gets as many
// frequencies as the others, half of them in its tail, and the coefficients make up for it.
func (p *Process) drawPrior(count int, rnd *rand.Rand) (frequencies matrix.View, coef []float64) {
	terms := summandsOf(p.kernel, 1)
	if len(terms) > count {
		terms = []summand{{p.kernel, 1}}
	}
	frequencies = matrix.New(count, p.kernel.Dim)
	coef = make([]float64, 0, 2*count)
	first := 0
	for i, t := range terms {
		own := (count - first) / (len(terms) - i)
		for _, weight := range t.kernel.SampleWithTail(frequencies.Slice(first, first+own, 0, frequencies.Cols), rnd) {
			deviation := math.Sqrt(p.signal) * math.Sqrt(weight*t.weight*float64(count)/float64(own))
			coef = append(coef, deviation*rnd.NormFloat64(), deviation*rnd.NormFloat64())
		}
		first += own
	}
	return frequencies, coef
}

// A summand is a kernel that is no Sum, with its share of the variance.
type summand struct {
	kernel *kernel.Kernel
	weight float64
}

// summandsOf opens the Sums in k, also those under an ARD.
func summandsOf(k *kernel.Kernel, weight float64) (terms []summand) {
	k = withoutARD(k)
	if k.Tree.Kind != kernel.Sum {
		return []summand{{k, weight}}
	}
	for m, share := range kernel.Shares(k.Tree) {
		if share > 0 {
			terms = append(terms, summandsOf(k.Parts[m], weight*share)...)
		}
	}
	return terms
}

// correct returns the constant, and the weights of k(x, L), whose sum with a draw from
// the prior is one from the posterior (Wilson and others, 2020). prior is its values at L.
func (p *Process) correct(prior []float64, rnd *rand.Rand) (constant float64, weights []float64) {
	constant, weights = p.form.correct(p, prior, rnd)
	floats.Add(weights, p.weights)
	return p.constant + constant, weights
}
