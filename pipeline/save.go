package pipeline

import (
	"github.com/rff/rff"
	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/matrix"
)

// Load opens a saved map of any of the library's kinds, and returns it as its own type:
// an *rff.FeatureMap, a [*Map], and so on. Data that is damaged, of something else or
// from a newer release is [rff.ErrFormat].
func Load(data []byte) (rff.Transformer, error) { return maps.Load(data) }

// How a Linear's matrix is stored. The numbers are part of the format.
const (
	layoutDense = iota
	layoutElements
)

// MarshalBinary saves the pipeline with all its parts, which every later release loads.
// It is [rff.ErrUnsupported] if a part cannot be saved.
func (m *Map) MarshalBinary() ([]byte, error) {
	if m.empty() {
		return nil, errEmptyMap()
	}
	w := envelope.NewWriter(envelope.Pipeline)
	w.Int(int64(m.op))
	if m.op == opLinear {
		m.linear.write(w)
		return w.Finish(), nil
	}
	w.Int(int64(len(m.parts)))
	for _, part := range m.parts {
		saved, err := maps.Save(part.Map)
		if err != nil {
			return nil, err
		}
		w.Bytes(saved)
	}
	w.Floats(m.weights...)
	return w.Finish(), nil
}

// UnmarshalBinary loads a saved pipeline into m, which must be a zero value
// ([rff.ErrParameter]). Data that is damaged, of another type or from a newer release is
// [rff.ErrFormat].
func (m *Map) UnmarshalBinary(data []byte) error {
	loaded, err := new(loader).load(envelope.Open(data, envelope.Pipeline, m != nil && m.empty()), 1)
	if err == nil {
		*m = *loaded
	}
	return err
}

// A loader applies the limits on its way down, so that no file makes it do more work than they allow.
type loader struct{ parts int }

func (l *loader) load(r *envelope.Reader, depth int) (*Map, error) {
	op := operation(r.Int("the kind of pipeline", int(opChain), int(opLinear)))
	if op == opLinear {
		return readLinear(r)
	}
	count := r.Int("the number of parts", 1, maxParts)
	l.parts += count
	r.Check(checkLimits(depth, l.parts))

	var parts []rff.Transformer
	for range count {
		saved := r.Bytes()
		if !r.OK() {
			return nil, r.Close()
		}
		part, err := l.loadPart(saved, depth+1)
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	var m *Map
	var err error
	if op == opChain {
		m, err = Chain(parts...)
	} else {
		m, err = Concat(parts, r.Floats(1, count))
	}
	r.Check(err)
	return m, r.Close()
}

func (l *loader) loadPart(saved []byte, depth int) (rff.Transformer, error) {
	if envelope.KindOf(saved) != envelope.Pipeline {
		return Load(saved)
	}
	return l.load(envelope.Open(saved, envelope.Pipeline, true), depth)
}

func (l *linear) write(w *envelope.Writer) {
	w.Int(int64(l.in))
	w.Int(int64(len(l.b)))
	w.Floats(l.b...)
	if l.isDense() {
		w.Int(layoutDense)
		w.Floats(l.dense.Data...)
		return
	}
	w.Int(layoutElements)
	w.Int(int64(len(l.elements)))
	for _, e := range l.elements {
		w.Int(int64(e.row))
		w.Int(int64(e.col))
		w.Floats(e.value)
	}
}

func readLinear(r *envelope.Reader) (*Map, error) {
	l := &linear{in: r.Int("InputDim", 1, limit.InputDim)}
	out := r.Int("OutputDim", 1, limit.Frequencies)
	l.b = r.Floats(1, out)
	if r.Int("the layout", layoutDense, layoutElements) == layoutDense {
		r.Check(limit.Map(l.in, "OutputDim", out))
		if a := r.Floats(out, l.in); a != nil {
			l.dense = matrix.Shaped(out, l.in, a)
		}
	} else if count := r.Int("the number of nonzeros", 0, limit.Weights); r.Has(count, 3) {
		l.elements = make([]element, count)
		for k := range l.elements {
			l.elements[k] = element{r.Int("a row", 0, out-1), r.Int("a column", 0, l.in-1), r.Float()}
			r.Require(k == 0 || byColumn(l.elements[k-1], l.elements[k]) < 0, "the nonzeros are out of order")
		}
	}
	if err := r.Close(); err != nil {
		return nil, err
	}
	return l.finish(), nil
}
