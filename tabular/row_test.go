package tabular_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/rff/rff"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/tabular"
)

func TestNumbersBehindPointersAndNamedTypes(t *testing.T) {
	records := kit.Records("size,amount,y", 60, func(i int) []any {
		return []any{cycle("0,1", "0,3")(i), fmt.Sprintf("%d,125", i), float64(i+20*(i%2)) + 1000}
	})
	opts := tabular.Options{DecimalComma: true, Categorical: []string{"size"}, Task: tabular.Regress, Effort: 0.01}
	model, _, err := tabular.Fit(context.Background(), records, opts)
	if err != nil {
		t.Fatal(err)
	}
	want := kit.Must(model.Predict([][]string{{"size", "amount"}, {"0,1", "7,125"}}))[0]
	type litres float32
	size := float32(0.1)
	amount := json.Number("7.125")
	for name, row := range map[string]map[string]any{
		"*float32":      {"size": &size, "amount": amount},
		"named float32": {"size": litres(size), "amount": amount},
		"*json.Number":  {"size": size, "amount": &amount},
	} {
		if got := kit.Must(model.PredictRow(row)); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: PredictRow gives %+v, and Predict %+v", name, got, want)
		}
	}
}

// A decimal is a driver's own type of number.
type decimal string

func (d decimal) Value() (driver.Value, error) { return string(d), nil }

func TestServedValuesAreTheirCells(t *testing.T) {
	header := []string{"amount", "dose", "plan", "code", "paid", "left"}
	m, _ := fit(kit.Records("amount,dose,plan,code,paid,left,y", 90, func(i int) []any {
		return []any{
			fmt.Sprintf("%d,25", i%9), cycle("0.1", "0.3")(i), cycle("Premium", "Caf\u00e9", "AB", "ab", "x")(i), cycle("9007199254740992", "9007199254740993")(i / 7),
			cycle("2024-01-01", "", "2024-02-01")(i / 2), fmt.Sprintf("%d:30", i%11), float64(i%9+9*(i%2)+5*(i%5)+20*(i/7%2)+i%11) + 0.5,
		}
	}), tabular.Options{DecimalComma: true, Categorical: []string{"dose"}, Effort: 0.05})
	cells := []string{"1,25", "0.1", "Premium", "9007199254740993", "", "7:30"}
	serve := func(name string, value any) (tabular.Prediction, error) {
		row := map[string]any{}
		for j, text := range cells {
			row[header[j]] = text
		}
		row[name] = value
		return m.PredictRow(row)
	}
	for _, tc := range []struct {
		name  string
		value any
		cell  string
	}{
		{"amount", []byte("1.250"), "1,25"}, {"amount", sql.RawBytes("1.250"), "1,25"}, {"amount", decimal("1.250"), "1,25"},
		{"amount", []byte("1,25"), "1,25"}, {"amount", "1.250", "1250"}, {"amount", sql.NullString{String: "1.250", Valid: true}, "1250"},
		{"dose", float64(float32(0.1)), "0.1"}, {"dose", math.NaN(), ""},
		{"plan", "PREMIUM", "Premium"}, {"plan", "cafe\u0301", "Caf\u00e9"},
		{"code", json.Number("9007199254740993"), "9007199254740993"}, {"code", int64(9007199254740993), "9007199254740993"},
		{"paid", time.Time{}, ""}, {"paid", "0000-00-00 00:00:00", ""}, {"paid", math.NaN(), ""},
		{"left", time.Date(2024, 1, 1, 7, 30, 0, 0, time.UTC), "7:30"}, {"left", 7.5, "7:30"},
	} {
		if got, want := kit.Must(serve(tc.name, tc.value)), kit.Must(serve(tc.name, tc.cell)); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %#v gives %+v, and %q %+v", tc.name, tc.value, got, tc.cell, want)
		}
	}
	if unseen := kit.Must(serve("plan", "Ab")).Unseen; !reflect.DeepEqual(unseen, []string{"plan"}) {
		t.Errorf("a spelling of two categories leaves %q unseen", unseen)
	}
	kit.Is(t, kit.Err(serve("code", float64(9007199254740993))), rff.ErrNonFinite, "UseNumber")
	kit.Is(t, kit.Err(serve("left", "0730")), rff.ErrNonFinite, "time of day")
}
