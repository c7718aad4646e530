package binning

import (
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/grids"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/matrix"
)

// TransformSparse returns the n x F features of x as a [mat.RowNonZeroDoer] and
// [mat.NonZeroDoer], with at most NumGrids entries a row, in the order of their columns.
// It takes 4 bytes for each row and grid, and is safe for concurrent use. Its errors are those
// of [Map.Transform], and more than 2^31 rows times grids is [rff.ErrTooLarge].
//
// The learners use this form by themselves, also for a map inside a pipeline.
func (m *Map) TransformSparse(x mat.Matrix) (mat.Matrix, error) {
	if m.empty() {
		return nil, errEmptyMap()
	}
	src, err := matrix.Open("x", x, m.InputDim())
	if err != nil {
		return nil, err
	}
	count := m.table.Count()
	if !limit.Fits(src.Rows, count, 4, limit.Output) {
		return nil, errs.TooLarge("%d rows in %d grids are more than %d entries; work in batches", src.Rows, count, limit.Most(limit.Output, 4))
	}
	z := &sparseFeatures{src.Rows, m.OutputDim(), count, m.value(), make([]int32, src.Rows*count)}
	if err := m.table.EachRow(src, m.workers, func(i int, cells []int32) { copy(z.row(i), cells) }); err != nil {
		return nil, err
	}
	return z, nil
}

// sparseFeatures is a matrix whose nonzeros all have one value.
type sparseFeatures struct {
	rows, cols, grids int
	value             float64
	cells             []int32 // of each row in each grid, or grids.None
}

func (z *sparseFeatures) row(i int) []int32 {
	if i < 0 || i >= z.rows {
		panic(mat.ErrRowAccess)
	}
	return z.cells[i*z.grids:][:z.grids]
}

func (z *sparseFeatures) Dims() (rows, cols int) { return z.rows, z.cols }

func (z *sparseFeatures) T() mat.Matrix { return mat.Transpose{Matrix: z} }

func (z *sparseFeatures) At(i, j int) float64 {
	if j < 0 || j >= z.cols {
		panic(mat.ErrColAccess)
	}
	if slices.Contains(z.row(i), int32(j)) {
		return z.value
	}
	return 0
}

func (z *sparseFeatures) DoRowNonZero(i int, visit func(i, j int, v float64)) {
	for _, cell := range z.row(i) {
		if cell != grids.None {
			visit(i, int(cell), z.value)
		}
	}
}

func (z *sparseFeatures) DoNonZero(visit func(i, j int, v float64)) {
	for i := range z.rows {
		z.DoRowNonZero(i, visit)
	}
}

// sparseRow appends the nonzero features of x to dst.
func (m *Map) sparseRow(dst []matrix.Entry, x []float64) ([]matrix.Entry, error) {
	if err := matrix.CheckRow(x, m.InputDim()); err != nil {
		return dst, err
	}
	err := m.table.Row(x, func(cells []int32) {
		entries, value := dst, m.value()
		for _, cell := range cells {
			if cell != grids.None {
				entries = append(entries, matrix.Entry{Col: int(cell), Value: value})
			}
		}
		dst = entries
	})
	return dst, err
}
