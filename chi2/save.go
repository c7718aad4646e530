package chi2

import (
	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/project"
)

func init() {
	maps.Register(maps.Entry[*Map]{
		Format: envelope.Chi2Map,
		Traits: func(m *Map) maps.Traits {
			_, skewed := m.method.(*skewedMap)
			return maps.Traits{Concurrent: true, Bounded: skewed, Workers: m.workers}
		},
		FromSparse: func(m *Map, dst matrix.View, x *matrix.Sparse) error { return m.method.Sparse(dst, x) },
		Product:    (*Map).product,
	})
}

// product is nil for the additive map, whose features are few.
func (m *Map) product(coef matrix.View, single bool) (maps.Product, error) {
	skewed, ok := m.method.(*skewedMap)
	if !ok {
		return nil, nil
	}
	fourier, err := project.NewProduct(&skewed.job, coef, single)
	if err != nil {
		return nil, err
	}
	return &skewedProduct{skewed, fourier}, nil
}

// Which map is saved. The numbers are part of the format.
const (
	additiveForm = iota
	skewedForm
)

// MarshalBinary saves the settings and any drawn frequencies, which every later release loads.
func (m *Map) MarshalBinary() ([]byte, error) {
	if m.empty() {
		return nil, errEmptyMap()
	}
	w := envelope.NewWriter(envelope.Chi2Map)
	m.method.save(w)
	return w.Finish(), nil
}

// UnmarshalBinary loads a saved map into m, which must be a zero value (rff.ErrParameter).
// Data that is damaged, of another type or from a newer release is rff.ErrFormat.
func (m *Map) UnmarshalBinary(data []byte) error {
	r := envelope.Open(data, envelope.Chi2Map, m != nil && m.empty())
	load := loadAdditive
	if r.Int("the form", additiveForm, skewedForm) == skewedForm {
		load = loadSkewed
	}
	method := load(r)
	if err := r.Close(); err != nil {
		return err
	}
	*m = Map{method: method}
	return nil
}
