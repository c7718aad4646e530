package learn_test

import (
	"bytes"
	"encoding"
	"testing"

	"gonum.org/v1/gonum/mat"

	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
)

func TestBitsDoNotDependOnWhereASliceLies(t *testing.T) {
	const n = 101
	ctx, m := t.Context(), newMap(3, 8, 1)
	for seed := range uint64(3) {
		x, y, labels := waves(seed, n)
		weights := make([]float64, n)
		for i, v := range kit.Normal(seed+10, 1, n).RawRowView(0) {
			weights[i] = v * v
		}
		fitAt := func(offset int) (files [][]byte) {
			moved := func(v []float64) []float64 { return append(make([]float64, offset, offset+len(v)), v...)[offset:] }
			x, y := mat.NewDense(n, 3, moved(x.RawMatrix().Data)), mat.NewDense(n, 2, moved(y.RawMatrix().Data))
			direct := learn.Options{Weights: moved(weights)}
			iterative := learn.Options{Weights: direct.Weights, Solver: learn.SolverIterative}
			a := kit.Must(learn.NewAccumulator(m, 2))
			kit.Must(0, a.AddWeighted(ctx, x, y, direct.Weights))
			for _, model := range []encoding.BinaryMarshaler{
				a,
				kit.Must(learn.FitRidge(ctx, m, x, y, direct)),
				kit.Must(learn.FitRidge(ctx, newMap(3, n, 1), x, y, direct)),
				kit.Must(learn.FitRidge(ctx, m, x, y, iterative)),
				kit.Must(learn.FitLogistic(ctx, m, x, labels, weighted(1, direct.Weights))),
			} {
				files = append(files, kit.Must(model.MarshalBinary()))
			}
			return files
		}
		aligned := fitAt(0)
		for k, file := range fitAt(1) {
			if !bytes.Equal(file, aligned[k]) {
				t.Errorf("seed %d: model %d has other bits", seed, k)
			}
		}
	}
}
