package maps

import "github.com/rff/rff/internal/matrix"

// FromSparse is Transform for sparse rows that are sorted and without repeats, on a map
// held to one worker. For one row and a map of the library it allocates nothing, once
// *buf, which is scratch space, has grown.
func (h Handle) FromSparse(dst matrix.View, x *matrix.Sparse, buf *[]float64) error {
	switch {
	case h.kind != nil && h.kind.FromSparse != nil:
		return h.kind.FromSparse(h.Map, dst, x)
	case h.kind != nil && dst.Rows == 1:
		row := matrix.Reuse(buf, 1, h.Map.InputDim()).Data
		x.Scatter(row, 0)
		return h.Row(dst.Row(0), row)
	}
	return h.Transform(dst, x)
}
