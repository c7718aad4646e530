package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/benchmarks/internal/dataset"
	"github.com/rff/rff/tabular"
)

// dated fits the text of a dated table. For the test rows it gives the predictions, the
// lower ends of their intervals and the upper ends, and then the reported loss.
func dated(p problem) trial {
	categorical := lastRow(p.matrix("categorical"))
	records := datedRecords(p.matrix("x"), categorical)
	records[0] = append(records[0], "y")
	for i, y := range p.matrix("y").RawMatrix().Data {
		records[1+i] = append(records[1+i], fmt.Sprint(y))
	}
	var model *tabular.Model
	var report tabular.Report
	return trial{
		call: func() {
			var err error
			model, report, err = tabular.Fit(context.Background(), records, tabular.Options{Task: tabular.Regress, Seed: p.Seed, Effort: p.Effort})
			must(model, err)
		},
		values: func() []float64 {
			var values, lows, highs []float64
			for _, prediction := range must(model.Predict(datedRecords(p.matrix("test"), categorical))) {
				values = append(values, prediction.Value)
				lows = append(lows, prediction.Low)
				highs = append(highs, prediction.High)
			}
			return slices.Concat(values, lows, highs, []float64{report.Loss})
		},
	}
}

// datedRecords turns the rows of a dataset.Set back into text, with one cell for the parts of its date.
func datedRecords(x *mat.Dense, categorical []float64) [][]string {
	n, d := x.Dims()
	records := [][]string{{"date"}}
	for i := range n {
		records = append(records, []string{time.Unix(int64(x.At(i, 0)), 0).UTC().Format(time.RFC3339)})
	}
	for j := dataset.DateParts; j < d; j++ {
		records[0] = append(records[0], fmt.Sprint("x", j))
		for i, v := range mat.Col(nil, j, x) {
			text := fmt.Sprint(v)
			if categorical[j] != 0 && !math.IsNaN(v) {
				text = "code " + text
			}
			records[1+i] = append(records[1+i], text)
		}
	}
	return records
}
