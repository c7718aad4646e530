package tabular_test

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"testing"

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
