package mmd

import (
	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/maps"
	_ "github.com/rff/rff/pipeline" // so that a Mean on any of the library's maps loads
)

// MarshalBinary saves the Mean with its map. One on a user's Transformer is rff.ErrUnsupported.
func (a *Mean) MarshalBinary() ([]byte, error) {
	if a.empty() {
		return nil, errEmptyMean()
	}
	return maps.SaveWith(envelope.Mean, a.m, func(w *envelope.Writer) {
		w.Int(a.rows)
		w.Floats(a.moments.weight, a.moments.diagonal, a.moments.variance)
		w.Floats(a.moments.mean...)
		w.Floats(a.moments.offset...)
	})
}

// UnmarshalBinary loads a saved Mean into a, which must be a zero value
// (rff.ErrParameter). Data that is damaged, of another type or from a newer release
// is rff.ErrFormat.
func (a *Mean) UnmarshalBinary(data []byte) error {
	return maps.LoadWith(a, a.empty(), data, envelope.Mean, func(r *envelope.Reader, m maps.Map) Mean {
		rows := r.Int64()
		sums := &moments{weight: r.Float(), diagonal: r.Float(), variance: r.Float()}
		sums.mean = r.Floats(1, m.OutputDim())
		sums.offset = r.Floats(1, m.OutputDim())
		r.Require(r.OK() && sums.valid(rows), "the sums do not fit together")
		return Mean{m, rows, sums}
	})
}
