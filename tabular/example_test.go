package tabular_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/rff/rff/tabular"
)

// customers is a CSV file, in which those who pay much by the month leave.
func customers() string {
	text := "customer,plan,bill,joined,churned\n"
	for i := range 300 {
		plan, bill, churned := []string{"monthly", "yearly"}[i%2], 20+i*7%80, "no"
		if plan == "monthly" && bill > 60 {
			churned = "yes"
		}
		text += fmt.Sprintf("C%04d,%s,$%d.50,2024-%02d-%02d,%s\n", i, plan, bill, 1+i%11, 1+i%27, churned)
	}
	return text
}

// Fit a CSV file, save the model, load it, and serve it as JSON.
func Example() {
	records, err := tabular.ReadCSV(strings.NewReader(customers()), tabular.CSVOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fitted, report, err := tabular.Fit(context.Background(), records, tabular.Options{Target: "churned"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Warnings)
	saved, err := fitted.MarshalBinary() // for os.WriteFile
	if err != nil {
		log.Fatal(err)
	}

	// The server needs only those bytes.
	var model tabular.Model
	if err := model.UnmarshalBinary(saved); err != nil {
		log.Fatal(err)
	}
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var row map[string]any
		decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<20))
		decoder.UseNumber() // so that long codes keep their digits
		if err := decoder.Decode(&row); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		p, err := model.PredictRow(row)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"churned": p.Label, "unseen": p.Unseen})
	})

	for _, body := range []string{
		`{"plan": "monthly", "bill": 90, "joined": "2024-03-01"}`,
		`{"plan": "weekly", "bill": "$25.00", "joined": "2024-12-02"}`,
		`{"plan": "yearly", "bill": "a lot", "joined": null}`,
	} {
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)))
		fmt.Print(response.Code, " ", response.Body)
	}
	// Output:
	// [left out "customer", which only names the rows; Options.Categorical keeps it]
	// 200 {"churned":"yes","unseen":null}
	// 200 {"churned":"no","unseen":["plan"]}
	// 400 rff: value out of range: column "bill": "a lot" is not a number; write it like -1234.5, or leave the cell empty
}

// A Schema gives the matrices that the other packages take.
func ExampleInfer() {
	records := [][]string{
		{"area", "discount", "floors", "price"},
		{"142 m2", "5%", "2", "$421,300.00"},
		{"58 m2", "(2%)", "unknown", "$175,800.50"},
	}
	schema, err := tabular.Infer(records, tabular.Options{})
	if err != nil {
		log.Fatal(err)
	}
	x, err := schema.Matrix(records)
	if err != nil {
		log.Fatal(err)
	}
	y, err := schema.Targets(records)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(schema.Columns())
	fmt.Println(x.RawRowView(0), x.RawRowView(1), y)
	// Output:
	// [{area Number} {discount Number} {floors Number}]
	// [142 5 2] [58 -2 NaN] [421300 175800.5]
}
