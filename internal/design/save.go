package design

import (
	"slices"

	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/matrix"
)

// Save writes the number of rows and the sums. The sizes and the Weight are the caller's to write.
func (s *Statistics) Save(out *envelope.Writer) {
	out.Int(s.Rows)
	out.Floats(slices.Concat(s.Origin, s.Offset, s.Squares)...)
	SaveLower(out, s.Cross)
}

// LoadStatistics undoes Save, and gives each row a weight of 1. After a fault, which it
// records in the reader, only the sizes of the result may be used.
func LoadStatistics(in *envelope.Reader, features, targets int) *Statistics {
	s := &Statistics{Features: features, Targets: targets}
	s.Rows = in.Int64()
	s.Weight = float64(s.Rows)
	s.Origin = in.Floats(1, features+targets)
	s.Offset = in.Floats(1, features+targets)
	s.Squares = in.Floats(1, targets)
	s.Cross = LoadLower(in, features, targets)
	if in.OK() {
		in.Require(s.Rows >= 0 && slices.Min(s.Squares) >= 0 && s.Trace() >= 0, "the statistics are out of range")
	}
	return s
}

// SaveLower writes each row up to the diagonal.
func SaveLower(out *envelope.Writer, v matrix.View) {
	out.Grow(8 * (v.Rows*v.Cols - v.Cols*(v.Cols-1)/2))
	for i := range v.Rows {
		out.Floats(v.Row(i)[:min(i+1, v.Cols)]...)
	}
}

// LoadLower reads a triangle of a size, and some whole rows below it.
func LoadLower(in *envelope.Reader, size, below int) matrix.View {
	if !in.OK() { // the size may then be 0
		return matrix.View{}
	}
	in.Check(CheckStatistics(size, below))
	if !in.OK() || !in.Has(size*(size+1)/2+below*size, 1) {
		return matrix.View{}
	}
	v := matrix.New(size+below, size)
	for i := range v.Rows {
		in.FloatsTo(v.Row(i)[:min(i+1, size)])
	}
	return v
}

// LoadFactor reads a Cholesky factor, whose diagonal must be positive.
func LoadFactor(in *envelope.Reader, size int) matrix.View {
	factor := LoadLower(in, size, 0)
	for i := range factor.Rows {
		in.Require(factor.Row(i)[i] > 0, "the factor's diagonal is not positive")
	}
	return factor
}
