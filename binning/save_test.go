package binning_test

import (
	"encoding/json"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/binning"
	"github.com/rff/rff/internal/testkit"
)

// The file pins the format and the cells' keys, and a new fit what a seed means.
func TestGolden(t *testing.T) {
	x := testkit.Dense([]float64{0, 0, 0}, []float64{-0.5, 7, 2}, []float64{0.5, -7, 3}, []float64{-1e9, 1, -4}, []float64{0.25, 0, 2.5})
	fresh := fit(x, 4, 7, 1, math.Inf(1), 2)
	data := testkit.Golden("v2-binning.rff", func() []byte { return testkit.Must(fresh.MarshalBinary()) })
	testkit.CheckFormat[binning.Map](t, data)

	var want []float64
	testkit.Must(0, json.Unmarshal(testkit.Golden("v2-binning.json", func() []byte {
		return testkit.Must(json.Marshal(testkit.Must(fresh.Transform(nil, x)).RawMatrix().Data))
	}), &want))
	for _, m := range []*binning.Map{testkit.Must(testkit.Load[binning.Map](data)), fresh} {
		testkit.Close(t, "the features", testkit.Must(m.Transform(nil, x)), mat.NewDense(5, len(want)/5, want), 0)
	}
}

func FuzzMap(f *testing.F) {
	testkit.Fuzz(f, func(t *testing.T, m *binning.Map) {
		z, err := m.TransformRow(nil, testkit.Normal(1, 1, m.InputDim()).RawRowView(0))
		testkit.Finite(t, z, err)
	})
}
