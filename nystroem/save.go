package nystroem

import (
	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/landmark"

	// Each registers the saved form of its kernels.
	_ "github.com/rff/rff/chi2"
	_ "github.com/rff/rff/neural"
	_ "github.com/rff/rff/polynomial"
)

// MarshalBinary saves the kernel, the landmarks and their factor, which every later
// release loads. A kernel with your own code in it is rff.ErrUnsupported: keep
// [Map.Landmarks], and give them to [FromLandmarks].
func (m *Map) MarshalBinary() ([]byte, error) {
	if m.empty() {
		return nil, errEmptyMap()
	}
	w := envelope.NewWriter(envelope.NystroemMap)
	if err := m.basis.Save(w); err != nil {
		return nil, err
	}
	return w.Finish(), nil
}

// UnmarshalBinary loads a saved map into m, which must be a zero value
// (rff.ErrParameter). Data that is damaged, of another type or from a newer release
// is rff.ErrFormat.
func (m *Map) UnmarshalBinary(data []byte) error {
	r := envelope.Open(data, envelope.NystroemMap, m != nil && m.empty())
	basis := landmark.Load(r)
	if err := r.Close(); err != nil {
		return err
	}
	*m = Map{basis: basis}
	return nil
}
