package design

import (
	"math"

	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/simd"
)

// RoughTrace estimates the trace of ZᵀZ, about the Origin, from a few dense rows.
func (f *Features) RoughTrace(r job.Run) (float64, error) {
	rows, weights := f.Sample(probeRows)
	mean, squares, err := f.Subset(rows).Reweighted(weights).ColumnMoments(r)
	return floats.Sum(squares) + f.TotalWeight()*floats.Dot(mean, mean), err
}

// probeRows are enough for an estimate that is only compared with powers of ten.
const probeRows = 96

// InFloat32 returns features whose Pass computes the rows that are not kept in float32,
// at twice the speed, if that moves a fit at alpha by under a thousandth of the target.
// Otherwise, and if the map has no float32 form, it returns f.
//
// Rounding errors E add Ew to the fitted values. They are independent from feature to
// feature, so |Ew|² is about |E|²|w|²/F, and a ridge solution has |w|² <= |y|²/alpha.
func (f *Features) InFloat32(alpha float64) *Features {
	if f.Map.Block32() == nil || f.Input.IsSparse() || f.keptBlocks() == f.blocks() {
		return f
	}
	rows, weights := f.Sample(probeRows)
	var s scratch
	probe := f.Subset(rows)
	exact := matrix.New(probe.Rows, f.Cols)
	if probe.Fill(exact, 0) != nil || probe.computeSingle(&s, f.Map, 0, probe.Rows) != nil {
		return f
	}
	var squares float64
	for i, weight := range weights {
		for j, v := range s.single.z.Row(i) {
			e := math.Abs(float64(v)-f.Origin[j]-exact.Row(i)[j]) + 0x1p-22*math.Abs(float64(v)) // the sums round too
			squares += weight * e * e
		}
	}
	if !(squares/float64(f.Cols) <= 1e-6*alpha) {
		return f
	}
	g := *f
	g.single = true
	return &g
}

// computeSingle leaves rows [i0, i1) in s.single.
func (f *Features) computeSingle(s *scratch, m maps.Handle, i0, i1 int) error {
	x, err := f.denseInput(s, i0, i1)
	if err != nil {
		return err
	}
	narrow := matrix.Reuse(&s.narrowInput, x.Rows, x.Cols)
	for i := range x.Rows {
		narrowTo(narrow.Row(i), x.Row(i))
	}
	s.single.z = matrix.Reuse(&s.narrowFeatures, x.Rows, f.Cols)
	s.single.origin = f.Origin
	_, err = m.Block32()(general32(s.single.z), general32(narrow))
	return err
}

func general32(m simd.Matrix[float32]) blas32.General {
	return blas32.General{Rows: m.Rows, Cols: m.Cols, Stride: m.Stride, Data: m.Data}
}

func narrowTo(dst []float32, src []float64) {
	for j, v := range src[:len(dst)] {
		dst[j] = float32(v)
	}
}

// A singleBlock is dense rows in float32, from which the origin is yet to be subtracted.
type singleBlock struct {
	z      simd.Matrix[float32]
	origin []float64
	buf    []float32
}

// unit returns a power of two that brings values of any size into float32's range.
func unit(size float64) float64 {
	_, exponent := math.Frexp(size)
	return math.Ldexp(1, max(-1000, exponent))
}

func (b *singleBlock) mul(scores, coef matrix.View) {
	w := matrix.Reuse(&b.buf, 1, b.z.Cols).Data
	for k := range coef.Rows {
		row := coef.Row(k)[:len(w)]
		scale := unit(floats.Norm(row, 1))
		atOrigin := floats.Dot(row, b.origin)
		for j, v := range row {
			w[j] = float32(v * (1 / scale))
		}
		for i := range b.z.Rows {
			scores.Row(i)[k] = scale*float64(blas32.Implementation().Sdot(len(w), b.z.Row(i), 1, w, 1)) - atOrigin
		}
	}
}

func (b *singleBlock) mulTransposed(sum, u matrix.View) {
	part := matrix.Reuse(&b.buf, 1, b.z.Cols).Data
	for k := range sum.Rows {
		var total, size float64
		for i := range u.Rows {
			total += u.Row(i)[k]
			size += math.Abs(u.Row(i)[k])
		}
		clear(part)
		scale := unit(size)
		out := sum.Row(k)[:len(part)]
		for i := range b.z.Rows {
			blas32.Implementation().Saxpy(len(part), float32(u.Row(i)[k]/scale), b.z.Row(i), 1, part, 1)
		}
		for j, v := range part {
			out[j] += scale*float64(v) - total*b.origin[j]
		}
	}
}

func (b *singleBlock) addRow(dst []float64, i int, factor float64) {
	origin := b.origin[:len(dst)]
	for j, v := range b.z.Row(i)[:len(dst)] {
		dst[j] += factor * (float64(v) - origin[j])
	}
}
