package kernel

import (
	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/matrix"
)

// A prescaler applies a radial kernel's ARD scales to the rows, about one of them as the
// centre, which saves a third of the work on each pair. That rounds each row twice, so it
// serves only rows within prescaleRadius length scales of the centre. A distance then
// moves by at most 4 prescaleRadius 2^-53 = 5.3e-15, and these kernels by no more.
type prescaler struct {
	unit           *Kernel // the kernel at a length scale of 1
	scales, centre []float64
	left, right    []float64
}

const (
	prescaleRadius = 12
	prescaleRows   = 32 // fewer do not repay the copy
)

// newPrescaler returns nil if the kernel has nothing to gain.
func newPrescaler(k *Kernel) *prescaler {
	r, ok := k.function.(*radial)
	if !ok || !k.tiled() || !r.profile.vectorised() || r.gain != 0 {
		return nil
	}
	unit, t := newRadial(r.profile, unitAxes(k.Dim))
	return &prescaler{unit: &Kernel{Dim: k.Dim, function: unit, traits: t}, scales: r.axes.scales(new([]float64))}
}

// apply returns a kernel and rows that stand for k, x and y: scaled ones if it can.
func (p *prescaler) apply(k *Kernel, x, y matrix.View) (*Kernel, matrix.View, matrix.View) {
	if p == nil || min(x.Rows, y.Rows) < prescaleRows {
		return k, x, y
	}
	if p.centre == nil {
		p.centre = append(p.centre, y.Row(0)...)
	}
	left := matrix.Reuse(&p.left, x.Rows, x.Cols)
	right := matrix.Reuse(&p.right, y.Rows, y.Cols)
	if p.scale(left, x) && p.scale(right, y) {
		return p.unit, left, right
	}
	return k, x, y
}

// scale reports whether all rows are within the radius.
func (p *prescaler) scale(dst, x matrix.View) bool {
	for i := range x.Rows {
		out := dst.Row(i)
		inLengthScales(out, x.Row(i), p.centre, p.scales)
		if !(floats.Dot(out, out) <= prescaleRadius*prescaleRadius) {
			return false
		}
	}
	return true
}

// inLengthScales sets dst to (row - centre) scales.
func inLengthScales(dst, row, centre, scales []float64) {
	dst, centre, scales = dst[:len(row)], centre[:len(row)], scales[:len(row)]
	for k, v := range row {
		dst[k] = (v - centre[k]) * scales[k]
	}
}
