package process

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/kernel"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/spectral"
)

// DrawPrior draws a function from the prior without its constant, as frequencies
// and the coefficients of their CosSin features. Its covariance is Signal k exactly,
// because the frequencies are fresh.
//
// Between close rows, the posterior variance comes from the rarest frequencies: the tail of the
// spectrum, and the light terms of a Sum. Drawn by their probability, these would be missing
// from most draws, which would then be several times too narrow. So each term gets as many
// frequencies as the others, half of them in its tail, and the coefficients make up for it.
func (p *Process) DrawPrior(count int, rnd *rand.Rand) (frequencies matrix.View, coef []float64, err error) {
	terms := termsOf(p.Kernel.Tree, 1)
	if len(terms) > count {
		terms = []term{{p.Kernel.Tree, 1}}
	}
	frequencies, coef = matrix.New(count, p.Kernel.Dim), make([]float64, 0, 2*count)
	first := 0
	for i, t := range terms {
		law, err := t.kernel.Resolve(p.Kernel.Dim)
		if err != nil {
			return frequencies, nil, err
		}
		own := (count - first) / (len(terms) - i)
		for _, weight := range spectral.SampleWithTail(frequencies.Slice(first, first+own, 0, frequencies.Cols), law, rnd) {
			deviation := math.Sqrt(p.Signal) * math.Sqrt(weight*t.weight*float64(count)/float64(own))
			coef = append(coef, deviation*rnd.NormFloat64(), deviation*rnd.NormFloat64())
		}
		first += own
	}
	return frequencies, coef, nil
}

// A term is a kernel that is no Sum, with its share of the variance.
type term struct {
	kernel spectral.Tree
	weight float64
}

// termsOf opens the Sums in t, also those under an ARD.
func termsOf(t spectral.Tree, weight float64) (terms []term) {
	switch t.Kind {
	case spectral.ARD:
		terms = termsOf(t.Parts[0], weight)
		for i, inner := range terms {
			terms[i].kernel = spectral.Tree{Kind: spectral.ARD, Values: t.Values, Parts: []spectral.Tree{inner.kernel}}
		}
	case spectral.Sum:
		for m, share := range kernel.Shares(t) {
			if share > 0 {
				terms = append(terms, termsOf(t.Parts[m], weight*share)...)
			}
		}
	default:
		terms = []term{{t, weight}}
	}
	return terms
}

// Correct returns the constant, and the weights of k(x, L), whose sum with a draw from
// the prior is one from the posterior (Wilson and others, 2020). prior is its values at L.
func (p *Process) Correct(prior []float64, rnd *rand.Rand) (constant float64, weights []float64) {
	constant, weights = p.form.correct(p, prior, rnd)
	floats.Add(weights, p.weights)
	return p.constant + constant, weights
}
