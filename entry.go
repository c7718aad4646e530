package rff

import (
	"slices"

	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/project"
)

// This file makes the FeatureMap known to the internal packages, which cannot import it.

func init() {
	maps.Register(maps.Entry[*FeatureMap]{
		Format: envelope.FeatureMap,
		Traits: func(m *FeatureMap) maps.Traits {
			return maps.Traits{Concurrent: true, Bounded: true, Workers: m.f64.Workers}
		},
		Equal: (*FeatureMap).equal,
		Product: func(m *FeatureMap, coef matrix.View, single bool) (maps.Product, error) {
			return project.NewProduct(&m.f64, coef, single)
		},

		FromSparse: func(m *FeatureMap, dst matrix.View, x *matrix.Sparse) error {
			return project.FromSparse(&m.f64, dst, x)
		},
	})
}

// equal compares parameters, so a map equals its copy from FromParams. It never
// forms the frequencies of a Hadamard map, which may be far larger than the map.
func (m *FeatureMap) equal(o *FeatureMap) bool {
	p, q := m.f64.Projection, o.f64.Projection
	if m.embedding != o.embedding || !slices.Equal(p.Bias, q.Bias) {
		return false
	}
	if a, b := p.Structured, q.Structured; a != nil && b != nil {
		return slices.Equal(a.Scales, b.Scales) && slices.Equal(a.Radii, b.Radii) &&
			slices.Equal(a.Signs, b.Signs) && slices.Equal(a.Angles, b.Angles)
	}
	if q.Structured != nil {
		p, q = q, p
	}
	same := true
	p.EachRow(func(j int, w []float64) { same = same && slices.Equal(w, q.Dense.Row(j)) })
	return same
}
