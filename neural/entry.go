package neural

import (
	"fmt"
	"slices"

	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/project"
)

func init() {
	maps.Register(maps.Entry[*Map]{
		Format: envelope.NeuralMap,
		Traits: func(m *Map) maps.Traits { return maps.Traits{Concurrent: true, Workers: m.job.Workers} },
		Equal:  (*Map).equal,
		Product: func(m *Map, coef matrix.View, single bool) (maps.Product, error) {
			return project.NewProduct(&m.job, coef, single)
		},

		FromSparse: func(m *Map, dst matrix.View, x *matrix.Sparse) error { return project.FromSparse(&m.job, dst, x) },
	})
}

// equal compares weights. Functions cannot be compared, so a map with a Func equals only its own copies.
func (m *Map) equal(o *Map) bool {
	if m.activation == custom {
		return m.job.Projection == o.job.Projection
	}
	return m.activation == o.activation && slices.Equal(m.job.Dense.Data, o.job.Dense.Data) && slices.Equal(m.job.Bias, o.job.Bias)
}

// String describes the activation and the sizes.
func (m *Map) String() string {
	if m.empty() {
		return "neural.Map(empty)"
	}
	name := m.activation.String()
	if m.activation == custom {
		name = "Func"
	}
	return fmt.Sprintf("neural.Map(%s, d=%d, p=%d)", name, m.InputDim(), m.OutputDim())
}
