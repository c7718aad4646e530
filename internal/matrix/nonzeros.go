package matrix

import (
	"slices"

	"github.com/rff/rff/internal/errs"
)

// AppendNonzeros appends the elements of a dense row that are not 0.
func AppendNonzeros(dst []Entry, row []float64) []Entry {
	for j, v := range row {
		if v != 0 {
			dst = append(dst, Entry{Col: j, Value: v})
		}
	}
	return dst
}

// A NonzeroReader reads dense and sparse rows alike, so that a sparse one costs only its
// entries. Its zero value is ready for use by one goroutine, on any matrices.
type NonzeroReader struct {
	dense   []float64
	sparse  Sparse
	entries []Entry
}

// Row returns the nonzeros of row i of src, unchecked and in the order of their columns.
// They are the caller's to change, until the next call.
func (r *NonzeroReader) Row(src *Source, i int) ([]Entry, error) {
	if src.IsSparse() {
		if err := src.SparseBlock(i, i+1, &r.sparse); err != nil {
			return nil, err
		}
		return slices.DeleteFunc(r.sparse.Row(0), func(e Entry) bool { return e.Value == 0 }), nil
	}
	row, err := src.Block(i, i+1, &r.dense)
	if err != nil {
		return nil, err
	}
	r.entries = AppendNonzeros(r.entries[:0], row.Row(0))
	return r.entries, nil
}

// EachNonzeros passes the nonzeros of every row to visit in order, once they are known to be finite.
func (s *Source) EachNonzeros(visit func(i int, entries []Entry) error) error {
	var r NonzeroReader
	for i := range s.Rows {
		entries, err := r.Row(s, i)
		if err != nil {
			return err
		}
		for _, e := range entries {
			if !errs.Finite(e.Value) {
				return &errs.CellError{Name: s.Name, Row: i, Col: e.Col, Value: e.Value}
			}
		}
		if err := visit(i, entries); err != nil {
			return err
		}
	}
	return nil
}
