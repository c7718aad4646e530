package testkit

import (
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"
)

// Scattered lists the nonzeros of a matrix only all at once, as a COO matrix does:
// backwards, and each as two halves. Its At panics, so nothing can read it densely.
type Scattered struct{ M mat.Matrix }

// Dims implements mat.Matrix.
func (s Scattered) Dims() (rows, cols int) { return s.M.Dims() }

// At implements mat.Matrix.
func (s Scattered) At(int, int) float64 { panic("a sparse matrix was read densely") }

// T implements mat.Matrix.
func (s Scattered) T() mat.Matrix { return mat.Transpose{Matrix: s} }

// DoNonZero implements mat.NonZeroDoer.
func (s Scattered) DoNonZero(visit func(i, j int, v float64)) {
	rows, _ := s.Dims()
	for i := rows - 1; i >= 0; i-- {
		ByRow{s}.DoRowNonZero(i, visit)
	}
}

// ByRow is Scattered with access by row, as a CSR matrix has.
type ByRow struct{ Scattered }

// DoRowNonZero implements mat.RowNonZeroDoer.
func (s ByRow) DoRowNonZero(i int, visit func(i, j int, v float64)) {
	_, cols := s.Dims()
	for j := cols - 1; j >= 0; j-- {
		if v := s.M.At(i, j); v != 0 {
			visit(i, j, v/2)
			visit(i, j, v/2)
		}
	}
}

// Forms returns x as every kind of matrix that is read in its own way.
func Forms(x *mat.Dense) map[string]mat.Matrix {
	rows, cols := x.Dims()
	view := mat.NewDense(rows+2, cols+3, nil).Slice(1, rows+1, 2, cols+2).(*mat.Dense)
	view.Copy(x)
	return map[string]mat.Matrix{
		"dense": x, "view": view, "opaque": Opaque{x}, "transposed": mat.DenseCopyOf(x.T()).T(),
		"by row": ByRow{Scattered{x}}, "scattered": Scattered{x}, "scattered transposed": Scattered{x.T()}.T(),
	}
}

// Shuffled lists the nonzeros of a matrix in a new order at every call, as a hash map
// does, and each as three unequal terms, whose sum depends on their order.
type Shuffled struct {
	Scattered
	Rand *rand.Rand
}

// DoNonZero implements mat.NonZeroDoer.
func (s Shuffled) DoNonZero(visit func(i, j int, v float64)) {
	rows, cols := s.Dims()
	shares := []float64{0.1, 1.6, -0.7}
	for _, k := range s.Rand.Perm(rows * cols * len(shares)) {
		cell := k / len(shares)
		if v := s.M.At(cell/cols, cell%cols); v != 0 {
			visit(cell/cols, cell%cols, v*shares[k%len(shares)])
		}
	}
}
