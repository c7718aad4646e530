package pipeline_test

import (
	"encoding/json"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/pipeline"
)

func TestGoldenPipelines(t *testing.T) {
	for name, fresh := range map[string]*pipeline.Map{
		"v2-pipeline":        concat([]float64{4, 0.5}, chain(mix(3, 2), fourier(2, 2, 1)), chain(bins(3))),
		"v2-linear":          mix(3, 2),
		"v2-linear-nonzeros": pick(20, 19, 0, 19),
	} {
		x := testkit.Normal(1, 3, fresh.InputDim())
		data := testkit.Golden(name+".rff", func() []byte { return testkit.Must(fresh.MarshalBinary()) })
		testkit.CheckFormat[pipeline.Map](t, data)
		var want []float64
		testkit.Must(0, json.Unmarshal(testkit.Golden(name+".json", func() []byte {
			return testkit.Must(json.Marshal(features(fresh, x).RawMatrix().Data))
		}), &want))
		testkit.Close(t, name, features(testkit.Must(pipeline.Load(data)), x), mat.NewDense(3, len(want)/3, want), 1e-14)
	}
}

// savedChain writes the file of a Chain of saved parts, without the checks of Chain.
func savedChain(parts ...[]byte) []byte {
	w := envelope.NewWriter(envelope.Pipeline)
	w.Int(0)
	w.Int(int64(len(parts)))
	for _, part := range parts {
		w.Bytes(part)
	}
	return w.Finish()
}

func TestLoadRefuses(t *testing.T) {
	refuses := func(data []byte, words ...string) {
		t.Helper()
		m, err := pipeline.Load(data)
		testkit.Is(t, err, rff.ErrFormat, words...)
		if m != nil {
			t.Errorf("got %v with an error", m)
		}
	}
	square := testkit.Must(mix(2, 2).MarshalBinary())
	model := testkit.Must(testkit.Must(learn.NewRegressor(mix(2, 2), testkit.Normal(1, 1, 2), []float64{0})).MarshalBinary())
	refuses(nil, "map")
	refuses(model, "learn.Regressor")
	refuses(savedChain(square, model), "learn.Regressor")
	refuses(savedChain(square, testkit.Must(mix(3, 2).MarshalBinary())), "takes 3 columns")
	refuses(savedChain(), "number of parts")

	deep := square
	for range 500 {
		deep = savedChain(deep)
	}
	refuses(deep, "nested more than 32 deep")
	wide := savedChain(slices.Repeat([][]byte{square}, 100)...)
	refuses(savedChain(slices.Repeat([][]byte{wide}, 50)...), "more than 4096 parts")
}

func FuzzMap(f *testing.F) {
	testkit.Fuzz(f, func(t *testing.T, m *pipeline.Map) {
		if m.InputDim() > 1000 { // a few bytes may describe a very wide Linear
			return
		}
		x := testkit.Normal(1, 2, m.InputDim())
		row, err := m.TransformRow(nil, x.RawRowView(0))
		testkit.Finite(t, row, err)
		if z, err := m.Transform(nil, x); err == nil {
			testkit.Finite(t, z.RawMatrix().Data, nil)
		}
		if slopes, err := m.Jacobian(nil, x.RawRowView(0)); err == nil {
			testkit.Finite(t, slopes.RawMatrix().Data, nil)
		}
	})
}
