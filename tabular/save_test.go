package tabular_test

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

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
	out.Bytes(learned)
	if intervals != nil {
		out.Int(1)
		out.Int(int64(len(intervals) / 3))
		out.Floats(intervals...)
	}
	out.Int(0)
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
		m, _ := fit(kit.Records("x,town,y", 320, func(i int) []any {
			return []any{fmt.Sprint(i%4, " kg"), cycle("Ulm", "Bonn")(i / 4), float64(10*(i%4)*(i%4)+5*(1-i/4%2)) + 0.1*math.Sin(float64(i))}
		}), tabular.Options{})
		return kit.Must(m.MarshalBinary())
	})
	m := kit.Must(kit.Load[tabular.Model](data))
	p := kit.Must(m.PredictRow(map[string]any{"x": "2 kg", "town": "Ulm"}))
	kit.Near(t, "the prediction", p.Value, 45, 0.1)
	if blank := kit.Must(m.PredictRow(map[string]any{"x": 1000, "town": nil})); blank.Unseen != nil {
		t.Errorf("format 3 knows only its categories, and got %+v", blank)
	}
	if p.Low >= 45 || p.High <= 45 {
		t.Errorf("got %+v", p)
	}
}

func TestGoldenModelsAreTheSameWhenSavedAgain(t *testing.T) {
	records := parse("x,town,at\n2,Ulm,2024-01-05T09:00:00Z\n1000,,2024-02-20T09:00:00Z\n-3,Kiel,\n")
	for _, path := range kit.Must(filepath.Glob("testdata/golden/*.rff")) {
		data := kit.Must(os.ReadFile(path))
		m := kit.Must(kit.Load[tabular.Model](data))
		again := kit.Must(kit.Load[tabular.Model](kit.SaveAgain[tabular.Model](t, data)))
		if !reflect.DeepEqual(again.Schema(), m.Schema()) {
			t.Errorf("%s has another schema", path)
		}
		if !reflect.DeepEqual(kit.Must(again.Predict(records)), kit.Must(m.Predict(records))) {
			t.Errorf("%s predicts otherwise", path)
		}
	}
}

// datedByHand writes a model of format 4 as docs/file-format.md says. x runs from 0 to 10 in training, with a deviation of 2, and is its time.
func datedByHand(horizon float64) []byte {
	constant := kit.Must(pipeline.Linear(kit.Dense([]float64{0, 0}), nil))
	scaleOfTwo := kit.Must(learn.NewRegressor(constant, kit.Dense([]float64{0}), []float64{math.Log(2.1)}))
	out := envelope.NewWriter(envelope.TabularModel)
	out.Bytes([]byte(amountSchema))
	fit := func(high float64, scales ...[]byte) {
		out.Bytes(twice())
		out.Int(0)
		out.Int(1)
		out.Floats(0, 3, 6)
		out.Int(1)
		out.Floats(1, 2)
		out.Int(0)
		out.Int(1)
		out.Floats(0, high)
		out.Floats(0.5)
		out.Floats(4, 8, 0, 0, 8, 16, 4, 8)
		out.Int(3)
		out.Floats(0, 5, 10)
		out.Int(int64(len(scales)))
		for _, scale := range scales {
			out.Bytes(scale)
		}
	}
	fit(10)
	out.Int(1)
	out.Int(0)
	out.Floats(10, horizon, 0.75)
	fit(1e6, kit.Must(scaleOfTwo.MarshalBinary()))
	return out.Finish()
}

func TestGoldenDated(t *testing.T) {
	data := kit.Golden("v4-dated.rff", func() []byte { return datedByHand(2) })
	m := kit.Must(kit.Load[tabular.Model](data))
	for _, tc := range []struct {
		x, below float64 // the reach above is twice that
		unseen   bool
	}{
		{5, 3, false},
		{4, 5, false}, // between levels
		{-2, math.Sqrt(3*3 + 4*4 + 8*8 + 4*4), true},        // also a deviation outside, and so hidden
		{12, math.Hypot(2*3, 4), false},                     // at the horizon, on a scale of 2
		{18, math.Hypot(2*3*math.Sqrt(1+0.75*16), 4), true}, // four times as far
	} {
		p := kit.Must(m.PredictRow(map[string]any{"x": tc.x}))
		kit.Close(t, fmt.Sprint(tc.x), kit.Dense([]float64{p.Value, p.Low, p.High}), kit.Dense([]float64{2 * tc.x, 2*tc.x - tc.below, 2*tc.x + 2*tc.below}), 1e-12)
		if tc.unseen != (p.Unseen != nil) {
			t.Errorf("%v has %+v", tc.x, p)
		}
	}
	kit.CheckFormat[tabular.Model](t, data)
}

// The files are whole fits to rows at +09:00, whose y is 0 at 06:00 and 10 at 18:00.
func TestGoldenDatedFits(t *testing.T) {
	for name, task := range map[string]tabular.Task{"v4-fit.rff": tabular.Regress, "v4-classification.rff": tabular.Classify} {
		data := kit.Golden(name, func() []byte {
			m, _ := fit(kit.Records("at,y", 48, func(i int) []any {
				return []any{time.Date(2024, 1, 1, 12*i+6, 0, 0, 0, time.FixedZone("", 9*3600)).Format(time.RFC3339), i % 2 * 10}
			}), tabular.Options{Task: task})
			return kit.Must(m.MarshalBinary())
		})
		m := kit.Must(kit.Load[tabular.Model](data))
		for i, p := range kit.Must(m.Predict(parse("at\n2024-01-05T09:00:00Z\n2024-01-25T09:00:00Z\n2024-02-20T09:00:00Z\n"))) {
			if p.Label != "10" && math.Abs(p.Value-10) > 0.5 || (p.Unseen != nil) != (i == 2) {
				t.Errorf("%s: row %d has %+v", name, i+1, p)
			}
		}
		if !bytes.Equal(kit.Must(m.MarshalBinary()), data) {
			t.Errorf("%s saves to other bytes", name)
		}
	}
}

func TestPartsMustFit(t *testing.T) {
	const wide = `{"columns":[{"name":"x","role":"number"},{"name":"z","role":"number"},{"name":"y","role":"target"}]}`
	for _, data := range [][]byte{
		byHand(wide, twice(), 0, 1, 1), byHand(amountSchema, twice()), byHand(amountSchema, twice(0, 1), 0, 1, 1),
		byHand(amountSchema, twice(), 0, -1, 1), byHand(amountSchema, twice(), 1, 1, 1, 1, 1, 1),
		byHand(classSchema, twice()), byHand(classSchema, twice(0, 2)), byHand(classSchema, twice(0, 1), 0, 1, 1), byHand("{}", twice()), twice(),
		datedByHand(0),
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
