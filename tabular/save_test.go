package tabular_test

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"testing"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/envelope"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/pipeline"
	"github.com/rff/rff/tabular"
)

const (
	amountSchema = `{"columns":[{"name":"x","role":"amount","unit":"kg"},{"name":"y","role":"target"}]}`
	classSchema  = `{"columns":[{"name":"x","role":"amount","unit":"kg"},{"name":"y","role":"target"}],"text_target":true,"classes":{"0":"no","1":"yes"}}`
)

// byHand writes a model as docs/file-format.md says, with the intervals of a regression if there are some.
func byHand(schema string, learned []byte, intervals ...float64) []byte {
	out := envelope.NewWriter(envelope.TabularModel)
	out.Bytes([]byte(schema))
	out.Nested(learned)
	if intervals != nil {
		out.Int(1)
		out.Int(int64(len(intervals) / 3))
		out.Floats(intervals...)
	}
	return out.Finish()
}

// twice is a saved regressor of 2x, or with classes a classifier of that logit.
func twice(classes ...int) []byte {
	identity := kit.Must(pipeline.Linear(kit.Dense([]float64{1}), nil))
	if classes != nil {
		return kit.Must(kit.Must(learn.NewLogistic(identity, kit.Dense([]float64{2}), []float64{0}, classes)).MarshalBinary())
	}
	return kit.Must(kit.Must(learn.NewRegressor(identity, kit.Dense([]float64{2}), []float64{0})).MarshalBinary())
}

func TestGoldenRegression(t *testing.T) {
	data := kit.Golden("v3-regression.rff", func() []byte { return byHand(amountSchema, twice(), 0, 1, 2, 8, 3, 6) })
	got := kit.Must(kit.Must(kit.Load[tabular.Model](data)).Predict(parse("x\n2 kg\n-0.5\n10\n")))
	want := []tabular.Prediction{{Value: 4, Low: 2, High: 8}, {Value: 0, Low: 0, High: 1}, {Value: 20, Low: 17, High: 26}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	kit.CheckFormat[tabular.Model](t, data)
}

func TestGoldenClassification(t *testing.T) {
	data := kit.Golden("v3-classification.rff", func() []byte { return byHand(classSchema, twice(0, 1)) })
	p := kit.Must(kit.Must(kit.Load[tabular.Model](data)).PredictRow(map[string]any{"x": 1}))
	kit.Near(t, "the probability of "+p.Label, p.Probabilities[1], 1/(1+math.Exp(-2)), 1e-12)
	if p.Label != "yes" {
		t.Errorf("got %+v", p)
	}
	kit.CheckFormat[tabular.Model](t, data)
}

// The file is a whole fit, with grids, whose targets are 10 x^2 and 5 more in Ulm.
func TestGoldenFit(t *testing.T) {
	data := kit.Golden("v3-fit.rff", func() []byte {
		m, _ := fit(generate("x,town,y", 320, func(i int) []any {
			return []any{fmt.Sprint(i%4, " kg"), cycle("Ulm", "Bonn")(i / 4), float64(10*(i%4)*(i%4)+5*(1-i/4%2)) + 0.1*math.Sin(float64(i))}
		}), tabular.Options{})
		return kit.Must(m.MarshalBinary())
	})
	m := kit.Must(kit.Load[tabular.Model](data))
	p := kit.Must(m.PredictRow(map[string]any{"x": "2 kg", "town": "Ulm"}))
	kit.Near(t, "the prediction", p.Value, 45, 0.1)
	if p.Low >= 45 || p.High <= 45 || !bytes.Equal(kit.Must(m.MarshalBinary()), data) {
		t.Errorf("got %+v, or it saves to other bytes", p)
	}
}

func TestPartsMustFit(t *testing.T) {
	const wide = `{"columns":[{"name":"x","role":"number"},{"name":"z","role":"number"},{"name":"y","role":"target"}]}`
	for _, data := range [][]byte{
		byHand(wide, twice(), 0, 1, 1), byHand(amountSchema, twice()), byHand(amountSchema, twice(0, 1), 0, 1, 1),
		byHand(amountSchema, twice(), 0, -1, 1), byHand(amountSchema, twice(), 1, 1, 1, 1, 1, 1),
		byHand(classSchema, twice()), byHand(classSchema, twice(0, 2)), byHand(classSchema, twice(0, 1), 0, 1, 1), byHand("{}", twice()), twice(),
	} {
		kit.Is(t, kit.Err(kit.Load[tabular.Model](data)), rff.ErrFormat)
	}
}

func TestLoadedModelGivesTheSameBits(t *testing.T) {
	regression, _ := rentModel()
	classification, _ := fit(rents(30, 1), tabular.Options{Target: "town"})
	records := rents(50, 2)
	for _, m := range []*tabular.Model{regression, classification} {
		data := kit.Must(m.MarshalBinary())
		loaded := kit.Must(kit.Load[tabular.Model](data))
		clear(data)
		if !reflect.DeepEqual(kit.Must(loaded.Predict(records)), kit.Must(m.Predict(records))) || !reflect.DeepEqual(loaded.Schema().Warnings(), m.Schema().Warnings()) {
			t.Errorf("the loaded model of %q differs", m.Schema().Target())
		}
	}
}

func FuzzModel(f *testing.F) {
	kit.Fuzz(f, func(t *testing.T, m *tabular.Model) {
		row := map[string]any{}
		for _, c := range m.Schema().Columns() {
			row[c.Name] = 1
		}
		p, err := m.PredictRow(row)
		if err == nil && len(p.Probabilities) != len(m.Schema().Labels()) {
			t.Errorf("%+v is for the labels %q", p, m.Schema().Labels())
		}
	})
}
