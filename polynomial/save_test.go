package polynomial_test

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/rff/rff"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/nystroem"
	"github.com/rff/rff/polynomial"
)

// The files pin the format and the features, and a new draw what a seed means.
func TestGoldenSketch(t *testing.T) {
	fresh, x := newMap(cubic, 5, 6, 7), []float64{0.5, -1, 0, 2, 0.25}
	saved := kit.Must(fresh.MarshalBinary())
	data := kit.Golden("v3-polynomial.rff", func() []byte { return saved })
	if !bytes.Equal(saved, kit.Restamp(data)) {
		t.Error("the seed now draws another map, or it is saved otherwise")
	}
	kit.CheckFormat[polynomial.Map](t, data)

	var want []float64
	features := kit.Golden("v3-polynomial.json", func() []byte { return kit.Must(json.Marshal(kit.Must(fresh.TransformRow(nil, x)))) })
	kit.Must(0, json.Unmarshal(features, &want))
	kit.Close(t, "the features", kit.Must(kit.Must(kit.Load[polynomial.Map](data)).Transform(nil, kit.Dense(x))), kit.Dense(want), 1e-13)

	data[len(data)-5] = 1 // the top byte of the last slot
	kit.Is(t, kit.Err(kit.Load[polynomial.Map](kit.Reseal(data))), rff.ErrFormat, "slot")
}

func TestGoldenNystroemMap(t *testing.T) {
	landmarks := kit.Dense([]float64{0, 1}, []float64{-1, 0.5}, []float64{2, -1})
	data := kit.Golden("v3-nystroem-polynomial.rff", func() []byte {
		return kit.Must(kit.Must(nystroem.FromLandmarks(cubic, landmarks)).MarshalBinary())
	})
	kit.Near(t, "the error", kit.Must(rff.Audit(t.Context(), kit.Must(kit.Load[nystroem.Map](data)), cubic, landmarks)).MaxError, 0, 1e-12)
	kit.CheckFormat[nystroem.Map](t, data)
}

func FuzzMap(f *testing.F) {
	kit.Fuzz(f, func(t *testing.T, m *polynomial.Map) {
		if m.OutputDim() > 1<<16 {
			return
		}
		z, err := m.TransformRow(nil, kit.Normal(1, 1, m.InputDim()).RawRowView(0))
		kit.Finite(t, z, err)
	})
}

func FuzzNystroemMap(f *testing.F) {
	kit.Fuzz(f, func(t *testing.T, m *nystroem.Map) {
		z, err := m.TransformRow(nil, m.Landmarks().RawRowView(0))
		kit.Finite(t, z, err)
	})
}
