package main

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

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
	return report.Markdown([]string{"Task", "Beside the best of", "Speed"}, lines) + accuracyHeadline(results["tables"].Rows)
}

// accuracyHeadline sums up the trained models beside LightGBM, if they have been measured.
func accuracyHeadline(rows []report.Row) string {
	if len(rows) == 0 {
		return ""
	}
	var ratios []float64
	var ours, defaults, stopped float64 // seconds
	for _, r := range rows {
		ratios = append(ratios, r.Get("rff error")/r.Get("LightGBM error"))
		ours, defaults, stopped = ours+r.Get("rff"), defaults+r.Get("LightGBM"), stopped+r.Get("early-stopped")
	}
	losses := floats.Count(func(ratio float64) bool { return ratio > 1 }, ratios)
	return fmt.Sprintf("\nOver %d public tables, the trained models have %.2f times the test error of LightGBM's defaults, in the\n"+
		"geometric mean. They lose on %d, at worst by a factor of %.2f. They take %.0f times as long to fit as those\n"+
		"defaults, and %.1f times as long as LightGBM with early stopping.\n",
		len(rows), stat.GeometricMean(ratios, nil), losses, slices.Max(ratios), ours/defaults, ours/stopped)
}
