package binning

import (
	"math"
	"slices"

	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/grids"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/matrix"
)

func init() {
	maps.Register(maps.Entry[*Map]{
		Format: envelope.BinningMap,
		Traits: func(m *Map) maps.Traits {
			return maps.Traits{Concurrent: true, Bounded: true, Sparse: true, Workers: m.workers}
		},
		Equal:     (*Map).equal,
		SparseRow: (*Map).sparseRow,
	})
}

func (m *Map) equal(o *Map) bool {
	a, b := m.table, o.table
	return a == b || slices.Equal(a.Scales, b.Scales) && slices.Equal(a.Rates.Data, b.Rates.Data) &&
		slices.Equal(a.Offsets.Data, b.Offsets.Data) && slices.Equal(a.First, b.First) && slices.Equal(a.Keys, b.Keys)
}

// MarshalBinary saves the grids and 8 bytes for each cell, which every later release
// loads. The loaded map gives the same bits on every CPU.
func (m *Map) MarshalBinary() ([]byte, error) {
	if m.empty() {
		return nil, errEmptyMap()
	}
	t, w := m.table, envelope.NewWriter(envelope.BinningMap)
	w.Grow(8 * (2 + len(t.Scales) + 2*len(t.Rates.Data) + t.Count() + len(t.Keys)))
	w.Int(int64(len(t.Scales)))
	w.Int(int64(t.Count()))
	w.Floats(t.Scales...)
	w.Floats(t.Rates.Data...)
	w.Floats(t.Offsets.Data...)
	t.Write(w)
	return w.Finish(), nil
}

// UnmarshalBinary loads a saved map into m, which must be a zero value ([rff.ErrParameter]).
// Data that is damaged, of another type or from a newer release is [rff.ErrFormat].
func (m *Map) UnmarshalBinary(data []byte) error {
	r := envelope.Open(data, envelope.BinningMap, m != nil && m.empty())
	dim := r.Int("InputDim", 1, limit.InputDim)
	count := r.Int("NumGrids", 1, mostGrids(dim))
	scales, rates, offsets := r.Floats(1, dim), r.Floats(dim, count), r.Floats(dim, count)
	r.Require(!slices.ContainsFunc(scales, math.Signbit), "a length scale is negative")
	r.Require(!slices.ContainsFunc(rates, func(v float64) bool { return v <= 0 }), "a pitch is not positive")
	r.Require(!slices.ContainsFunc(offsets, func(v float64) bool { return math.Abs(v) >= 0.5 }), "an offset is out of range")
	cells := grids.ReadCells(r, count)
	if err := r.Close(); err != nil {
		return err
	}
	g := grids.Grids{Scales: scales, Rates: matrix.Shaped(dim, count, rates), Offsets: matrix.Shaped(dim, count, offsets)}
	*m = Map{table: grids.NewTable(g, cells)}
	return nil
}
