package nystroem

import (
	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/landmark"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/matrix"
)

func init() {
	landmark.AsMap = func(b *landmark.Basis) maps.Map { return &Map{basis: b} }
	maps.Register(maps.Entry[*Map]{
		Format: envelope.NystroemMap,
		Traits: func(m *Map) maps.Traits {
			return maps.Traits{Concurrent: m.basis.Kernel.BuiltIn(), Bounded: m.basis.Kernel.Unit(), Workers: m.workers}
		},
		Equal: func(a, b *Map) bool { return a.basis.Equal(b.basis) },
		Product: func(m *Map, coef matrix.View, single bool) (maps.Product, error) {
			if single {
				return nil, nil
			}
			return m.basis.Product(coef), nil
		},
	})
}
