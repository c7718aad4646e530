package pipeline

import (
	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/matrix"

	// Each kind of map registers itself, so that Load and the learners can open it.
	_ "github.com/rff/rff/binning"
	_ "github.com/rff/rff/chi2"
	_ "github.com/rff/rff/internal/tablegrids"
	_ "github.com/rff/rff/neural"
	_ "github.com/rff/rff/nystroem"
	_ "github.com/rff/rff/polynomial"
)

func init() {
	maps.Register(maps.Entry[*Map]{
		Format:  envelope.Pipeline,
		Traits:  (*Map).traits,
		Equal:   (*Map).equal,
		Product: (*Map).product,
		SparseRow: func(m *Map, dst []matrix.Entry, x []float64) ([]matrix.Entry, error) {
			if err := matrix.CheckRow(x, m.InputDim()); err != nil {
				return dst, err
			}
			return m.root.sparseRow(dst, blockOfRow(x))
		},
	})
}

func (m *Map) traits() maps.Traits {
	traits := m.root.Traits
	traits.Workers = m.workers
	return traits
}

func (m *Map) product(coef matrix.View, single bool) (maps.Product, error) {
	switch m.op {
	case opChain:
		return m.chainProduct(coef, single)
	case opConcat:
		return m.concatProduct(coef, single)
	}
	return nil, nil
}
