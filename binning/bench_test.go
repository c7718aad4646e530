package binning_test

import (
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff/binning"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/testkit"
)

// covtype returns the real data with its ten measurements standardised, and labels for class 2 against the rest.
func covtype(t testing.TB) (train, test *mat.Dense, trainLabels, testLabels []int) {
	train, trainY := testkit.Data(t, "covtype-train")
	test, testY := testkit.Data(t, "covtype-test")
	for j := range 10 {
		mean, deviation := stat.MeanStdDev(mat.Col(nil, j, train), nil)
		for _, x := range []*mat.Dense{train, test} {
			for i := range x.RawMatrix().Rows {
				x.Set(i, j, (x.At(i, j)-mean)/deviation)
			}
		}
	}
	labels := func(y *mat.Dense) []int {
		out := make([]int, y.RawMatrix().Rows)
		for i := range out {
			if y.At(i, 0) == 2 {
				out[i] = 1
			}
		}
		return out
	}
	return train, test, labels(trainY), labels(testY)
}

func BenchmarkCovtype(b *testing.B) {
	x, _, _, _ := covtype(b)
	cfg := binning.Config{LengthScales: []float64{2}, NumGrids: 100}
	m := testkit.Must(binning.Fit(b.Context(), cfg, x))
	b.Run("Fit", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			testkit.Must(binning.Fit(b.Context(), cfg, x))
		}
		b.ReportMetric(float64(m.OutputDim()), "cells")
	})
	b.Run("TransformSparse", func(b *testing.B) {
		for b.Loop() {
			testkit.Must(m.TransformSparse(x))
		}
	})
	b.Run("SparseRow", func(b *testing.B) {
		h, entries := maps.Of(m), []matrix.Entry(nil)
		for b.Loop() {
			for i := range x.RawMatrix().Rows {
				entries = testkit.Must(h.SparseRow(entries[:0], x.RawRowView(i)))
			}
		}
	})
}
