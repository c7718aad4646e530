package table

import (
	"math"

	"github.com/rff/rff/internal/matrix"
)

// Rows are the rows of a matrix that take part in a fit.
type Rows struct {
	Source *matrix.Source
	Kept   []int // nil is all
}

// Len is the number of rows.
func (r Rows) Len() int {
	if r.Kept == nil {
		return r.Source.Rows
	}
	return len(r.Kept)
}

// Index returns the place in the matrix of the i-th row.
func (r Rows) Index(i int) int {
	if r.Kept == nil {
		return i
	}
	return r.Kept[i]
}

// Pick returns the row that the k-th of some parts takes from a group of that many
// consecutive rows. So each part is spread evenly over a sorted table, and falls in
// with no period of it. In the last group the row may be past the end.
func Pick(group, k, parts int) int {
	h := uint64(group) * 0x9e3779b97f4a7c15
	h = (h ^ h>>31) * 0xbf58476d1ce4e5b9
	return group*parts + int((h>>32+uint64(k))%uint64(parts))
}

// A Reader reads single rows, those of a sparse matrix in time that follows their entries.
// Its zero value is ready for use by one goroutine, on any matrices.
type Reader struct {
	block []float64
	all   []int // 0, 1, 2, ...

	nonzeros matrix.NonzeroReader
	values   []float64 // 0 but in the listed columns
	listed   []int
}

// Row returns row i of src, and in order the columns where it may not be 0. Both are
// good until the next call. An infinity is an error.
func (r *Reader) Row(src *matrix.Source, i int) (values []float64, listed []int, err error) {
	if src.IsSparse() {
		return r.sparseRow(src, i)
	}
	b, err := src.Block(i, i+1, &r.block)
	if err != nil {
		return nil, nil, err
	}
	for len(r.all) < src.Cols {
		r.all = append(r.all, len(r.all))
	}
	return b.Row(0), r.all[:src.Cols], Check(i, b.Row(0))
}

func (r *Reader) sparseRow(src *matrix.Source, i int) (values []float64, listed []int, err error) {
	for _, j := range r.listed {
		r.values[j] = 0
	}
	r.listed = r.listed[:0]
	if len(r.values) < src.Cols {
		r.values = make([]float64, src.Cols)
	}
	entries, err := r.nonzeros.Row(src, i)
	if err != nil {
		return nil, nil, err
	}
	for _, e := range entries {
		if math.IsInf(e.Value, 0) {
			return nil, nil, infinite(i, e.Col, e.Value)
		}
		r.values[e.Col] = e.Value
		r.listed = append(r.listed, e.Col)
	}
	return r.values[:src.Cols], r.listed, nil
}
