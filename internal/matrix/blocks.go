package matrix

import (
	"context"

	"github.com/rff/rff/internal/simd"
)

// EachBlock passes blocks of at most the given number of rows to visit in order,
// each once it is known to be finite.
func (s *Source) EachBlock(rows int, visit func(first int, block View) error) error {
	var buf []float64
	step := s.BlockRows(rows)
	for first := 0; first < s.Rows; first += step {
		block, err := s.FiniteBlock(first, min(first+step, s.Rows), &buf)
		if err != nil {
			return err
		}
		if err := visit(first, block); err != nil {
			return err
		}
	}
	return nil
}

// CheckFinite reads every row, until the context ends.
func (s *Source) CheckFinite(ctx context.Context) error {
	if s.IsSparse() {
		return s.EachNonzeros(func(int, []Entry) error { return ctx.Err() })
	}
	return s.EachBlock(1024, func(int, View) error { return ctx.Err() })
}

// Transposed returns a compact copy of the transpose of v.
func Transposed(v View) View {
	t := New(v.Cols, v.Rows)
	simd.Transpose(t, v, 1)
	return t
}
