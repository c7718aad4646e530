package rff

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/envelope"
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

// How the frequencies are stored. The numbers are part of the format.
const (
	layoutDense    = iota
	layoutHadamard // biased, as it lacks the rotations; only loaded maps have it
	layoutRotatedHadamard
)

// MarshalBinary saves the drawn parameters, not the seed or the kernel, so a map
// of your own kernel can be saved too. Every later release loads the result.
func (m *FeatureMap) MarshalBinary() ([]byte, error) {
	if m.empty() {
		return nil, errEmptyMap()
	}
	w := envelope.NewWriter(envelope.FeatureMap)
	w.Bytes([]byte(m.origin))
	w.Int(int64(m.embedding))
	w.Int(int64(m.InputDim()))
	w.Int(int64(m.NumFrequencies()))
	if h := m.f64.Structured; h != nil {
		writeStructured(w, h)
	} else {
		w.Int(layoutDense)
		w.Floats(m.f64.Dense.Data...)
	}
	w.Floats(m.f64.Bias...)
	return w.Finish(), nil
}

// UnmarshalBinary loads a saved map into m, which must be a zero value
// ([ErrParameter]). Data that is damaged, of another type or from a newer release
// is [ErrFormat].
func (m *FeatureMap) UnmarshalBinary(data []byte) error {
	r := envelope.Open(data, envelope.FeatureMap, m != nil && m.empty())
	origin := string(r.Bytes())
	embedding := Embedding(r.Int("the embedding", int(CosSin), int(Cos)))
	dim := r.Int("InputDim", 1, limit.InputDim)
	count := r.Int("NumFrequencies", 1, limit.MapSize(dim))

	var dense, phases []float64
	var h *project.Structured
	if layout := r.Int("the layout", layoutDense, layoutRotatedHadamard); layout != layoutDense {
		h = readStructured(r, layout, dim, count)
	} else {
		dense = r.Floats(count, dim)
	}
	if embedding == Cos {
		phases = r.Floats(1, count)
	}
	if err := r.Close(); err != nil {
		return err
	}
	if h != nil {
		*m = *newFeatureMap(project.AngularStructured(h, phases), embedding, origin)
	} else {
		*m = *newFeatureMap(project.Angular(matrix.Shaped(count, dim, dense), phases), embedding, origin)
	}
	return nil
}

func writeStructured(w *envelope.Writer, h *project.Structured) {
	if h.Angles == nil {
		w.Int(layoutHadamard)
	} else {
		w.Int(layoutRotatedHadamard)
	}
	w.Floats(h.Scales...)
	w.Floats(h.Radii...)
	w.Bytes(h.Signs)
	w.Floats(h.Angles...)
}

func readStructured(r *envelope.Reader, layout, dim, count int) *project.Structured {
	h := &project.Structured{Scales: r.Floats(1, dim), Radii: r.Floats(1, count), Signs: slices.Clone(r.Bytes())}
	if layout == layoutRotatedHadamard {
		h.Angles = r.Floats(1, project.NumAngles(dim, count))
	}
	r.Require(r.OK() && len(h.Signs) == project.SignBytes(dim, count) && h.Valid(), "the Hadamard parameters do not fit together")
	return h
}
