package maps

import (
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
)

// Product returns the quickest way to multiply the map's features by coef, which
// is outputs x F and is kept. With single it computes in float32, and is
// ErrUnsupported for a map that cannot.
func (h Handle) Product(coef matrix.View, single bool) (Product, error) {
	if h.kind != nil && h.kind.Product != nil {
		if p, err := h.kind.Product(h.Map, coef, single); p != nil || err != nil {
			return p, err
		}
	}
	switch {
	case single:
		return nil, errs.Unsupported("%v has no float32 form", h)
	case h.Sparse:
		return &sparseProduct{h, coef}, nil
	}
	return &storedProduct{h.WithWorkers(1), coef}, nil
}

type productScratch struct {
	features []float64
	entries  []matrix.Entry
}

var productPool = sync.Pool{New: func() any { return new(productScratch) }}

// storedProduct stores a few rows of features at a time, and multiplies them.
type storedProduct struct {
	m    Handle
	coef matrix.View
}

// dotOutputs is the most outputs for which dot products beat a packed multiply.
const dotOutputs = 16

func (p *storedProduct) Apply(dst, x matrix.View) error {
	s := productPool.Get().(*productScratch)
	defer productPool.Put(s)
	step := min(max(6, (1<<17)/p.coef.Cols), max(1, (1<<22)/p.coef.Cols)) // about 1 MiB, and no more than 32
	for i := 0; i < x.Rows; i += step {
		end := min(i+step, x.Rows)
		z, out := matrix.Reuse(&s.features, end-i, p.coef.Cols), dst.Slice(i, end, 0, dst.Cols)
		if err := p.features(z, x.Slice(i, end, 0, x.Cols)); err != nil {
			return errs.Shift(err, i)
		}
		if out.Cols > dotOutputs && x.Rows > 1 {
			linalg.Serial.Mul(out, linalg.N(z), linalg.T(p.coef))
			continue
		}
		for r := range z.Rows {
			for k := range out.Cols {
				out.Row(r)[k] = floats.Dot(p.coef.Row(k), z.Row(r))
			}
		}
	}
	return nil
}

func (p *storedProduct) features(z, x matrix.View) error {
	if x.Rows == 1 {
		return p.m.Row(z.Row(0), x.Row(0))
	}
	return p.m.Block(z, x)
}

// sparseProduct reads only the coefficients of each row's nonzero features.
type sparseProduct struct {
	m    Handle
	coef matrix.View
}

func (p *sparseProduct) Apply(dst, x matrix.View) (err error) {
	s := productPool.Get().(*productScratch)
	defer productPool.Put(s)
	for i := range x.Rows {
		s.entries, err = p.m.SparseRow(s.entries[:0], x.Row(i))
		if err != nil {
			return errs.Shift(err, i)
		}
		for k := range dst.Cols {
			w, sum := p.coef.Row(k), 0.0
			for _, e := range s.entries {
				sum += w[e.Col] * e.Value
			}
			dst.Row(i)[k] = sum
		}
	}
	return nil
}
