package main

import (
	"math"
	"slices"

	"github.com/rff/rff/benchmarks/internal/report"
)

// headline is the README's table: for each task, the range over all its cases on one
// thread of the best peer's time over ours.
func headline(results report.Results) string {
	var lines [][]string
	for _, h := range []struct {
		job, task, peers string
		ratio            report.Column
		keep             func(report.Row) bool
	}{
		{"transform", "Fourier transform", "scikit-learn, NumPy, PyTorch, JAX", transformRatio, func(r report.Row) bool { return r.Case[2] == "1" }},
		{"equal", "The same, at equal kernel error", "the same", equalRatio, nil},
		{"predict", "Prediction", "scikit-learn, PyTorch, ONNX Runtime", predictRatio, nil},
		{"gram", "Exact kernel matrix", "scikit-learn, PyTorch", gramRatio, nil},
		{"ridge", "Ridge regression", "scikit-learn", sklearnRatio, func(r report.Row) bool { return r.Case[2] == "1" }},
		{"logistic", "Logistic regression", "scikit-learn", sklearnRatio, nil},
	} {
		var ratios []float64
		for _, r := range results[h.job].Rows {
			if v := h.ratio.Value(r); !math.IsNaN(v) && (h.keep == nil || h.keep(r)) {
				ratios = append(ratios, v)
			}
		}
		if len(ratios) == 0 {
			continue
		}
		speed := report.Multiple(slices.Max(ratios))
		if len(ratios) > 1 {
			speed = report.Number(slices.Min(ratios)) + " to " + speed
		}
		lines = append(lines, []string{h.task, h.peers, speed})
	}
	return report.Markdown([]string{"Task", "Beside the best of", "Speed"}, lines)
}
