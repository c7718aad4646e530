package rff

import (
	"bytes"
	"slices"

	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/maps"
)

func init() {
	maps.Register(maps.Entry[*FeatureMap]{
		Format: envelope.FeatureMap,
		Traits: func(*FeatureMap) maps.Traits { return maps.Traits{Concurrent: true, Bounded: true} },
		Equal:  (*FeatureMap).equal,
	})
}

// equal compares parameters, so a map equals its copy from FromParams. It never
// forms the frequencies of a Hadamard map, which may be far larger than the map.
func (m *FeatureMap) equal(o *FeatureMap) bool {
	p, q := m.f64.Projection, o.f64.Projection
	if m.embedding != o.embedding || !slices.Equal(p.Bias, q.Bias) {
		return false
	}
	if p.Structured != nil && q.Structured != nil {
		a, _ := m.MarshalBinary()
		b, _ := o.MarshalBinary()
		return bytes.Equal(a, b)
	}
	if q.Structured != nil {
		p, q = q, p
	}
	same := true
	p.EachRow(func(j int, w []float64) { same = same && slices.Equal(w, q.Dense.Row(j)) })
	return same
}
