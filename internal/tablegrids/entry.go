package tablegrids

import (
	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/grids"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/table"
)

func init() {
	maps.Register(maps.Entry[*Map]{
		Format: envelope.TableGrids,
		Traits: func(m *Map) maps.Traits {
			return maps.Traits{Concurrent: true, Bounded: true, Sparse: true, Workers: m.workers}
		},
		SparseRow: (*Map).sparseRow,
		Product:   (*Map).product,
	})
}

// sparseRow appends the nonzero features of x to dst.
func (m *Map) sparseRow(dst []matrix.Entry, x []float64) ([]matrix.Entry, error) {
	if err := matrix.CheckRow(x, m.inputs); err != nil {
		return dst, err
	}
	if err := table.Check(0, x); err != nil {
		return dst, err
	}
	s := m.pool.Get().(*scratch)
	defer m.pool.Put(s)
	value := m.Value()
	for _, cell := range m.find(s, x) {
		if cell != grids.None {
			dst = append(dst, matrix.Entry{Col: int(cell), Value: value})
		}
	}
	return dst, nil
}
