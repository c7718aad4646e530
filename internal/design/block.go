package design

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/simd"
)

// A block is some rows of Z, dense or sparse. Its operands have a row for each
// output, and may have columns beyond Z's, which it leaves alone.
type block interface {
	// mul sets scores to Z coefᵀ.
	mul(s *scratch, scores matrix.View, coef *coefficients)
	// mulTransposed adds uᵀZ to sum.
	mulTransposed(s *scratch, sum, u matrix.View)
	// addMoments adds to sums and squares those of each column, with weight(i) for row i.
	addMoments(s *scratch, sums, squares []float64, weight func(i int) float64)
}

// dense is a denseBlock of either precision.
type dense interface {
	block
	// compute sets the block to the checked rows of f from first on.
	compute(f *Features, s *scratch, first int) error
	slice(i0, i1 int) dense
	// copyRow sets dst to row i, less the origin.
	copyRow(dst []float64, i int)
	// addRow adds factor times row i to dst, but leaves in the origin of a block in float32.
	addRow(dst []float64, i int, factor float64)
}

// A denseBlock in float32 holds the map's own features, from which the origin is yet to be subtracted.
//
// The SIMD routines read whole Blocks of columns, and so past the end of a row. All that they find there is finite, and counts for nothing.
type denseBlock[T simd.Float] struct {
	z      simd.Matrix[T]
	origin []float64 // nil in float64
}

// denseScratch is the memory of a denseBlock and its products.
type denseScratch[T simd.Float] struct{ z, left, product []T }

func scratchOf[T simd.Float](s *scratch) *denseScratch[T] {
	if own, ok := any(&s.singles).(*denseScratch[T]); ok {
		return own
	}
	return any(&s.doubles).(*denseScratch[T])
}

// newBlock returns room in s for some rows, in the precision of the features.
func (f *Features) newBlock(s *scratch, rows int) dense {
	if f.single {
		return denseBlock[float32]{withSlack(&s.singles.z, rows, f.Cols), f.Origin}
	}
	return denseBlock[float64]{z: withSlack(&s.doubles.z, rows, f.Cols)}
}

// withSlack is matrix.Padded with zeros after the last row.
func withSlack[T simd.Float](buf *[]T, rows, cols int) simd.Matrix[T] {
	z := matrix.Padded(buf, rows+parallel.Blocks(simd.Block, cols), cols)
	z.Rows = rows
	clear(z.Data[rows*z.Stride:])
	return z
}

func wholeBlocks(n int) int { return simd.Block * parallel.Blocks(n, simd.Block) }

// widened is the block with its rows read on to whole Blocks.
func (b denseBlock[T]) widened() simd.Matrix[T] {
	z := b.z
	z.Cols = wholeBlocks(z.Cols)
	z.Data = z.Data[:(z.Rows-1)*z.Stride+z.Cols]
	return z
}

func (b denseBlock[T]) slice(i0, i1 int) dense {
	b.z = b.z.Slice(i0, i1, 0, b.z.Cols)
	return b
}

func (b denseBlock[T]) compute(f *Features, s *scratch, first int) error {
	for i := range b.z.Rows {
		clear(b.z.Row(i)[b.z.Cols:b.z.Stride])
	}
	if z, ok := any(b.z).(simd.Matrix[float32]); ok {
		return f.computeSingle(s, z, first)
	}
	z := any(b.z).(matrix.View)
	if err := f.compute(s, f.Map, z, first); err != nil {
		return err
	}
	return f.squarable(z, first)
}

func (b denseBlock[T]) copyRow(dst []float64, i int) {
	if b.origin == nil {
		simd.Convert(dst, b.z.Row(i))
		return
	}
	floats.ScaleTo(dst, -1, b.origin)
	b.addRow(dst, i, 1)
}

func (b denseBlock[T]) addRow(dst []float64, i int, factor float64) {
	simd.AddScaled(dst, factor, b.z.Row(i))
}

func (b denseBlock[T]) addMoments(s *scratch, sums, squares []float64, weight func(int) float64) {
	row := matrix.Reuse(&s.row, 1, b.z.Cols).Data
	for i := range b.z.Rows {
		b.copyRow(row, i)
		w := weight(i)
		for j, v := range row {
			sums[j] += w * v
			squares[j] += w * v * v
		}
	}
}

// coefficients are a linear model's, prepared once for all the blocks of a Pass.
type coefficients struct {
	matrix.View
	intercepts []float64 // at the origin of the blocks

	// For dense blocks: a []T of rows that are padded with zeros, each divided by its scale.
	padded any
	scales []float64
}

// prepare takes a row of coefficients and an intercept for each output.
func (f *Features) prepare(parameters matrix.View) *coefficients {
	c := &coefficients{View: parameters, intercepts: make([]float64, parameters.Rows), scales: make([]float64, parameters.Rows)}
	for k := range c.Rows {
		c.intercepts[k], c.scales[k] = c.Row(k)[f.Cols], 1
		if coef := c.Row(k)[:f.Cols]; f.single {
			c.intercepts[k] -= floats.Dot(coef, f.Origin)
			c.scales[k] = unit(floats.Norm(coef, 2))
		}
	}
	switch {
	case f.single:
		c.padded = pad[float32](c, f.Cols)
	case !f.Map.Sparse:
		c.padded = pad[float64](c, f.Cols)
	}
	return c
}

func pad[T simd.Float](c *coefficients, cols int) []T {
	width := wholeBlocks(cols)
	padded, scaled := simd.Aligned[T](wholeDots(c.Rows)*width), make([]float64, cols)
	for k := range c.Rows {
		simd.Convert(padded[k*width:], floats.ScaleTo(scaled, 1/c.scales[k], c.Row(k)[:cols]))
	}
	return padded
}

func wholeDots(outputs int) int { return simd.DotRows * parallel.Blocks(outputs, simd.DotRows) }

// unit returns a power of two that brings values of any size into float32's range.
func unit(size float64) float64 {
	_, exponent := math.Frexp(size)
	return math.Ldexp(1, min(max(-1000, exponent), 1000))
}

func (b denseBlock[T]) mul(s *scratch, scores matrix.View, coef *coefficients) {
	product := matrix.Reuse(&scratchOf[T](s).product, scores.Rows, wholeDots(scores.Cols))
	clear(product.Data)
	product.Cols = scores.Cols
	simd.Dots(product, b.widened(), coef.padded.([]T))
	for i := range scores.Rows {
		row := scores.Row(i)
		for k, v := range product.Row(i) {
			row[k] = coef.scales[k] * float64(v)
		}
	}
}

func (b denseBlock[T]) mulTransposed(s *scratch, sum, u matrix.View) {
	// A strip of the block stays in the first cache while every output is summed over it.
	const stripCols = 2 * simd.Block
	own, z := scratchOf[T](s), b.widened()
	left, scales := b.narrow(s, u)
	product := matrix.Padded(&own.product, u.Cols, z.Cols)
	step := z.Cols
	if u.Cols > simd.Tile {
		step = stripCols
	}
	for j := 0; j < z.Cols; j += step {
		end := min(j+step, z.Cols)
		simd.ProductT(product.Slice(0, u.Cols, j, end), left, z.Slice(0, z.Rows, j, end), false)
	}
	for k, scale := range scales {
		out := sum.Row(k)[:b.z.Cols]
		simd.AddScaled(out, scale, product.Row(k)[:b.z.Cols])
		if b.origin != nil {
			var total float64
			for i := range left.Rows {
				total += float64(left.Row(i)[k])
			}
			floats.AddScaled(out, -scale*total, b.origin)
		}
	}
}

// narrow returns u in the block's precision, with each column divided by its scale.
func (b denseBlock[T]) narrow(s *scratch, u matrix.View) (simd.Matrix[T], []float64) {
	const negligible = 1e-20 // beside 1 in float32, and far above the subnormal numbers, which are slow
	both := matrix.Reuse(&s.row, 2, u.Cols)
	scales, inverses := both.Row(0), both.Row(1)
	if same, ok := any(u).(simd.Matrix[T]); ok {
		for k := range scales {
			scales[k] = 1
		}
		return same, scales
	}
	clear(scales)
	for i := range u.Rows {
		for k, v := range u.Row(i) {
			scales[k] += math.Abs(v)
		}
	}
	for k, size := range scales {
		scales[k] = unit(size)
		inverses[k] = 1 / scales[k]
	}
	left := matrix.Reuse(&scratchOf[T](s).left, u.Rows, u.Cols)
	for i := range u.Rows {
		row := left.Row(i)
		for k, v := range u.Row(i) {
			row[k] = T(inverses[k]*v) + negligible - negligible
		}
	}
	return left, scales
}
