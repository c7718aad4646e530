package main

import (
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/benchmarks/internal/harness"
	"github.com/rff/rff/benchmarks/internal/report"
)

// mmdJob tests two samples of 384 columns, of which one has a tenth of its rows shifted.
// NumPy uses the exact Gaussian kernel at the median scale, and we our default maps.
var mmdJob = job{
	name: "mmd", run: runMMD,
	tables: []table{{"mmd", report.Table{
		Labels: []string{"rows a side", "permutations"},
		Columns: append(report.Times("NumPy", "rff"), report.Ratio("ratio", "rff", "NumPy"),
			report.Show("NumPy memory", report.Bytes), report.Show("rff memory", report.Bytes)),
	}}},
}

func runMMD(s *jobRun) error {
	const rows, dim, permutations = 10000, 384, 199
	x, y := normal(1, s.size(rows), dim, 1), normal(2, s.size(rows), dim, 1)
	y.Apply(func(i, _ int, v float64) float64 {
		if i%10 == 0 {
			return v + 0.5
		}
		return v
	}, y)
	results, err := s.Compare(&harness.Problem{Matrices: map[string]*mat.Dense{"x": x, "y": y}},
		func(_ harness.Entry, pValue []float64) error {
			if len(pValue) != 1 || !(pValue[0] <= 0.05) {
				return fmt.Errorf("the p-value is %v, which misses the shift", pValue)
			}
			return nil
		}, with(func(e *harness.Entry) { e.Draws = permutations }, entry("NumPy", harness.NumPy, "mmd", ""), entry("rff", harness.RFF, "mmd", ""))...)
	if err == nil {
		recordMemory(s.record(results, rows, permutations), results, "NumPy", "rff")
	}
	return err
}
