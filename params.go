package rff

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/project"
)

// Params are the drawn parameters of a map, to inspect, or to exchange with
// another library. From scikit-learn's RBFSampler, Frequencies is the transpose of
// random_weights_, Phases is random_offset_, and Embedding is [Cos].
type Params struct {
	Frequencies mat.Matrix // D x d, in radians
	Phases      []float64  // D of them, in radians, for Cos only
	Embedding   Embedding
}

// FromParams returns the map with a copy of the given parameters.
//
// Missing or surplus phases are [ErrParameter], no frequencies [ErrShape], values
// that are not finite [ErrNonFinite], and sizes past the limits [ErrTooLarge].
func FromParams(p Params) (*FeatureMap, error) {
	src, err := matrix.Open("Frequencies", p.Frequencies, 0)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(p.Embedding.validate(), limit.Map(src.Cols, "the number of Frequencies", src.Rows)); err != nil {
		return nil, err
	}
	var phases []float64
	switch {
	case p.Embedding == CosSin && len(p.Phases) > 0:
		return nil, errs.Parameter("Phases are given, but CosSin has none; set Embedding to Cos")
	case p.Embedding == Cos && len(p.Phases) != src.Rows:
		return nil, errs.Mismatch("there are %d Phases for %d Frequencies, which are the rows of a D x d matrix", len(p.Phases), src.Rows)
	case p.Embedding == Cos:
		phases = slices.Clone(p.Phases)
	}
	w, err := src.Copy()
	if err = cmp.Or(err, errs.AllFinite("Phases", 0, phases)); err != nil {
		return nil, err
	}
	return newFeatureMap(project.Angular(w, phases), p.Embedding, "given frequencies"), nil
}

// Params returns a copy of the map's parameters, with Frequencies a *mat.Dense.
// For [Hadamard] sampling it forms the D x d matrix that the map does without.
func (m *FeatureMap) Params() Params {
	if m.empty() {
		return Params{}
	}
	w := mat.NewDense(m.NumFrequencies(), m.InputDim(), nil)
	m.f64.EachRow(w.SetRow)
	return Params{Frequencies: w, Phases: slices.Clone(m.f64.Bias), Embedding: m.embedding}
}
