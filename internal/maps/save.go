package maps

import (
	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/errs"
)

// Save returns the file of one of the library's maps. A user's type is ErrUnsupported.
func Save(m Map) ([]byte, error) {
	if kindOf(m) == nil {
		return nil, errs.Unsupported("a %T cannot be saved; only the library's own maps can", m)
	}
	return m.(methods).MarshalBinary()
}

// Load opens a saved map of any kind in the table. Importing package pipeline
// puts every kind there.
func Load(data []byte) (Map, error) {
	k := byFormat[envelope.KindOf(data)]
	if k == nil {
		return nil, envelope.Refuse(data, "map")
	}
	m := k.zero()
	if err := m.UnmarshalBinary(data); err != nil {
		return nil, err
	}
	return m, nil
}

// SaveWith writes a value that starts with its map.
func SaveWith(kind envelope.Kind, m Map, body func(*envelope.Writer)) ([]byte, error) {
	if m == nil {
		return nil, errs.Parameter("the %v is nil or a zero value, so there is nothing to save", kind)
	}
	saved, err := Save(m)
	if err != nil {
		return nil, err
	}
	out := envelope.NewWriter(kind)
	out.Bytes(saved)
	body(out)
	return out.Finish(), nil
}

// LoadWith undoes SaveWith. It sets *dst, which must be a zero value, only if all is well.
func LoadWith[T any](dst *T, isZero bool, data []byte, kind envelope.Kind, body func(*envelope.Reader, Map) T) error {
	in := envelope.Open(data, kind, dst != nil && isZero)
	saved := in.Bytes()
	if !in.OK() {
		return in.Close()
	}
	m, err := Load(saved)
	if err != nil {
		return err
	}
	loaded := body(in, m)
	if err := in.Close(); err != nil {
		return err
	}
	*dst = loaded
	return nil
}
