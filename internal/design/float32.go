package design

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/simd"
)

// probeRows are enough for an estimate that is only compared with powers of ten.
const probeRows = 96

// probe returns a few dense rows, whose weights make them stand for all.
func (f *Features) probe() *Features {
	rows, weights := f.Sample(probeRows)
	return f.Subset(rows).Reweighted(weights)
}

// RoughTrace estimates the trace of ZᵀZ, about the Origin, from a few dense rows.
func (f *Features) RoughTrace(r job.Run) (float64, error) {
	mean, squares, err := f.probe().ColumnMoments(r)
	return floats.SumCompensated(squares) + f.TotalWeight()*floats.Dot(mean, mean), err
}

// ErrRange is the error of features in float32 that have met a value too large for it.
var ErrRange = errors.New("a feature is past the range of float32's sums")

// InFloat32 returns the same features rounded to float32, in which a Pass takes half the time and Keep
// half the memory, with the least alpha at which that moves a fit by under a thousandth of the target.
// That is an estimate from a few rows, so a solver checks its result in float64. It is +Inf for features that have no such form.
// They share nothing that was kept, and both get an Origin.
//
// Rounding errors E add Ew to the fitted values. They are independent from feature to
// feature, so |Ew|² is about |E|²|w|²/F, and a ridge solution has |w|² <= |y|²/alpha.
func (f *Features) InFloat32() (single *Features, leastAlpha float64) {
	if f.Map.Sparse || f.setOrigin() != nil {
		return f, math.Inf(1)
	}
	single = f.Reweighted(f.Weights)
	single.single, single.cache = true, cache{}
	probe, rounded := f.probe(), single.probe()
	want, got := matrix.New(probe.Rows, f.Cols), matrix.New(probe.Rows, f.Cols)
	if probe.Fill(want, 0) != nil || rounded.Fill(got, 0) != nil {
		return f, math.Inf(1)
	}
	var squares float64
	for i, weight := range probe.Weights {
		for j, v := range want.Row(i) {
			e := math.Abs(got.Row(i)[j]-v) + 0x1p-22*math.Abs(v+f.Origin[j]) // the sums round too
			squares += weight * e * e
		}
	}
	const squaredShare = 1e-6
	return single, squares / float64(f.Cols) / squaredShare
}

// IsSingle reports whether the features are in float32.
func (f *Features) IsSingle() bool { return f.single }

// InFloat64 undoes InFloat32.
func (f *Features) InFloat64() *Features {
	if !f.single {
		return f
	}
	g := *f
	g.single, g.cache = false, cache{}
	return &g
}

// computeSingle sets z to the map's features of the rows from first on: by its own float32 form, or
// else by rounding. So the rows that float32 refuses get the errors of float64.
func (f *Features) computeSingle(s *scratch, z simd.Matrix[float32], first int) error {
	if f.transformSingle(s, z, first) {
		return nil
	}
	raw, wide := *f, matrix.Reuse(&s.features, z.Rows, z.Cols)
	raw.Origin = nil
	if err := raw.compute(s, f.Map, wide, first); err != nil {
		return err
	}
	const largest = 1e15 // whose square is finite
	for i := range z.Rows {
		if !simd.Within(wide.Row(i), largest) {
			return ErrRange
		}
		simd.Convert(z.Row(i), wide.Row(i))
	}
	return nil
}

// transformSingle reports whether the map has a float32 form that takes the rows, and needs no check.
func (f *Features) transformSingle(s *scratch, z simd.Matrix[float32], first int) bool {
	transform := f.Map.Block32()
	if transform == nil || !f.Map.Bounded || f.Input.IsSparse() {
		return false
	}
	x, err := f.denseInput(s, first, first+z.Rows)
	if err != nil {
		return false
	}
	narrow := matrix.Reuse(&s.narrowInput, x.Rows, x.Cols)
	for i := range x.Rows {
		simd.Convert(narrow.Row(i), x.Row(i))
	}
	_, err = transform(general32(z), general32(narrow))
	return err == nil
}

func general32(m simd.Matrix[float32]) blas32.General {
	return blas32.General{Rows: m.Rows, Cols: m.Cols, Stride: m.Stride, Data: m.Data}
}
