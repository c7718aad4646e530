package chi2_test

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"testing"

	"github.com/rff/rff"
	"github.com/rff/rff/chi2"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/nystroem"
)

// The files pin the format and the features, and a new draw what a seed means.
func TestGoldenMaps(t *testing.T) {
	x := []float64{0.5, 0, 3}
	for name, fresh := range map[string]*chi2.Map{"v3-additive": additive(3, 3, 0.45), "v3-skewed": skewed(0.5, 3, 4, 7)} {
		data := kit.Golden(name+".rff", func() []byte { return kit.Must(fresh.MarshalBinary()) })
		kit.CheckFormat[chi2.Map](t, data)

		var want []float64
		features := kit.Golden(name+".json", func() []byte { return kit.Must(json.Marshal(kit.Must(fresh.TransformRow(nil, x)))) })
		kit.Must(0, json.Unmarshal(features, &want))
		for _, m := range []*chi2.Map{kit.Must(kit.Load[chi2.Map](data)), fresh} {
			kit.Close(t, name, kit.Must(m.Transform(nil, kit.Dense(x))), kit.Dense(want), 1e-13)
		}

		binary.LittleEndian.PutUint64(data[len(data)-12:], math.Float64bits(1e9)) // the interval, or a frequency
		kit.Is(t, kit.Err(kit.Load[chi2.Map](kit.Reseal(data))), rff.ErrFormat)
	}
}

func TestGoldenNystroemMaps(t *testing.T) {
	landmarks := kit.Dense([]float64{0, 1}, []float64{4, 0.5}, []float64{2, 3})
	for name, k := range map[string]rff.Evaluator{"additive": chi2.Additive{}, "skewed": chi2.Skewed{Skew: 0.5}} {
		data := kit.Golden("v3-nystroem-"+name+".rff", func() []byte {
			return kit.Must(kit.Must(nystroem.FromLandmarks(k, landmarks)).MarshalBinary())
		})
		kit.Near(t, name, kit.Must(rff.Audit(t.Context(), kit.Must(kit.Load[nystroem.Map](data)), k, landmarks)).MaxError, 0, 1e-13)

		const tail = 4 + 8*(6+3+1) // the checksum, factor, ranks and flag, which follow the landmarks
		binary.LittleEndian.PutUint64(data[len(data)-tail-8:], math.Float64bits(-1))
		kit.Is(t, kit.Err(kit.Load[nystroem.Map](kit.Reseal(data))), rff.ErrFormat, "a landmark is -1")
	}
}

func FuzzMap(f *testing.F) {
	kit.Fuzz(f, func(t *testing.T, m *chi2.Map) {
		if m.OutputDim() > 1<<16 {
			return
		}
		z, err := m.TransformRow(nil, logNormal(1, m.InputDim()).RawRowView(0))
		kit.Finite(t, z, err)
	})
}

func FuzzNystroemMap(f *testing.F) {
	kit.Fuzz(f, func(t *testing.T, m *nystroem.Map) {
		z, err := m.TransformRow(nil, m.Landmarks().RawRowView(0))
		kit.Finite(t, z, err)
	})
}
