package simd

var unactivated = NewActivation[float64](Identity, 1)

// Products sets dst[i][j] to the dot product of row i of x and point first+j. first is a
// multiple of Align. A result's bits depend on its two rows alone.
func (p *Points) Products(dst, x Matrix[float64], first int) {
	if Available() {
		columns := p.packed.Columns(first, first+dst.Cols)
		columns.Mul(dst, x, 0, dst.Cols, unactivated)
		return
	}
	for i := range x.Rows {
		for j := range dst.Cols {
			y := p.packed.w[(first+j)*x.Cols:]
			var sum float64
			for k, v := range x.Row(i) {
				sum += v * y[k]
			}
			dst.Row(i)[j] = sum
		}
	}
}
