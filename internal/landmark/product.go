package landmark

import (
	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/kernel"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/simd"
)

// A Product is a maps.Product. The factor is folded into its coefficients, so
// that a row costs O(F d), and not the O(F²) of its features.
type Product struct {
	columns kernel.Columns
	coef    matrix.View           // outputs x F, over the kernel's values
	packed  *simd.Packed[float64] // the same, for many outputs
}

// dotOutputs is the most outputs for which dot products beat a packed multiply.
const dotOutputs = 4

var overwrite = simd.NewActivation[float64](simd.Identity, 1)

// Product returns the product of the features with coef, which is outputs x F and may be kept.
func (b *Basis) Product(coef matrix.View) *Product {
	p := &Product{columns: b.Columns, coef: b.OverValues(coef)}
	if coef.Rows > dotOutputs && simd.Available() {
		p.packed = new(simd.Packed[float64])
		p.packed.Reset(coef.Cols, coef.Rows)
		p.packed.Fill(p.coef, true, 1, 0, coef.Rows)
	}
	return p
}

// Apply checks the rows of x, and sets row i of dst to coef z(x_i).
func (p *Product) Apply(dst, x matrix.View) error {
	const step = 12
	s := scratchPool.Get().(*scratch)
	defer scratchPool.Put(s)
	for lo := 0; lo < x.Rows; lo += step {
		hi := min(lo+step, x.Rows)
		in, out := x.Slice(lo, hi, 0, x.Cols), dst.Slice(lo, hi, 0, dst.Cols)
		if err := matrix.Finite("x", lo, in); err != nil {
			return err
		}
		values := matrix.Padded(&s.values, in.Rows, p.coef.Cols)
		if err := p.columns.Fill(values, in); err != nil {
			return errs.Shift(err, lo)
		}
		if p.packed != nil {
			p.packed.Mul(out, values, 0, out.Cols, overwrite)
			continue
		}
		for i := range out.Rows {
			for k := range out.Cols {
				out.Row(i)[k] = floats.Dot(p.coef.Row(k), values.Row(i))
			}
		}
	}
	return nil
}
