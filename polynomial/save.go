package polynomial

import (
	"encoding/binary"

	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/matrix"
)

func init() {
	maps.Register(maps.Entry[*Map]{
		Format:     envelope.PolynomialMap,
		Traits:     func(m *Map) maps.Traits { return maps.Traits{Concurrent: true, Workers: m.workers} },
		FromSparse: func(m *Map, dst matrix.View, x *matrix.Sparse) error { return m.sketch.Sparse(dst, x) },
	})
}

// MarshalBinary saves the kernel and the drawn slots, which every later release loads.
func (m *Map) MarshalBinary() ([]byte, error) {
	if m.empty() {
		return nil, errEmptyMap()
	}
	w := envelope.NewWriter(envelope.PolynomialMap)
	m.sketch.kernel.save(w)
	w.Int(int64(m.InputDim()))
	w.Int(int64(m.OutputDim()))
	packed := make([]byte, 0, hashBytes*len(m.sketch.hashes))
	for _, h := range m.sketch.hashes {
		packed = binary.LittleEndian.AppendUint32(packed, uint32(h))
	}
	w.Bytes(packed)
	return w.Finish(), nil
}

// UnmarshalBinary loads a saved map into m, which must be a zero value (rff.ErrParameter).
// Data that is damaged, of another type or from a newer release is rff.ErrFormat.
func (m *Map) UnmarshalBinary(data []byte) error {
	r := envelope.Open(data, envelope.PolynomialMap, m != nil && m.empty())
	cfg := Config{Kernel: loadKernel(r)}
	cfg.InputDim = r.Int("InputDim", 1, limit.InputDim)
	cfg.NumFeatures = r.Int("NumFeatures", 2, maxFeatures)
	r.Check(cfg.validate())
	hashes := loadHashes(r, cfg)
	if err := r.Close(); err != nil {
		return err
	}
	*m = Map{sketch: newSketch(cfg, hashes)}
	return nil
}

func loadHashes(r *envelope.Reader, cfg Config) []hash {
	packed := r.Bytes()
	count := cfg.Kernel.Degree * (cfg.InputDim + 1)
	r.Require(len(packed) == hashBytes*count, "the number of slots does not fit Degree and InputDim")
	if !r.OK() {
		return nil
	}
	hashes, slots := make([]hash, count), numSlots(cfg.NumFeatures)
	for i := range hashes {
		hashes[i] = hash(binary.LittleEndian.Uint32(packed[hashBytes*i:]))
		r.Require(hashes[i].slot() < slots, "a slot is out of range")
	}
	return hashes
}
