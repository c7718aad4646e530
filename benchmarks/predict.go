package main

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/benchmarks/internal/harness"
	"github.com/rff/rff/benchmarks/internal/report"
)

var predictPeerNames = []string{"scikit-learn", torchMKL, torchGeneric, "ONNX Runtime"}

// predictJob serves a CosSin model. The peers get its cheapest form, one cosine a frequency.
var predictJob = job{
	name: "predict", rounds: 4, budget: 0.1, run: runPredict,
	tables: []table{
		{"predict", report.Table{
			Labels: []string{"shape", "n, d, D", "type"},
			Columns: append(timesBeside(predictPeerNames...),
				report.Ratio("gain from two workers", "two workers", "rff"), report.Show("allocated", report.Bytes)),
			Keep: func(r report.Row) bool { return r.Case[0] != "outputs" },
		}},
		{"predict-outputs", report.Table{
			Columns: append(report.Times("ten outputs", "Transform"), report.Ratio("ratio", "Transform", "ten outputs")),
			Keep:    func(r report.Row) bool { return r.Case[0] == "outputs" },
		}},
	},
}

var predictShapes = []struct {
	name string
	shape
}{{"P1", shape{20000, 8, 512}}, {"P2", shape{10000, 64, 1024}}, {"P3", shape{1, 64, 1024}}}

func runPredict(s *jobRun) error {
	for _, c := range predictShapes {
		if !s.wants(c.name) {
			continue
		}
		p, check := s.modelProblem(c.shape, 1)
		for _, precision := range precisions {
			entries := append(torchEntries("predict", ""), entry("scikit-learn", harness.Sklearn, "predict", ""), entry("rff", harness.RFF, "predict", ""))
			if precision == "float32" { // ONNX Runtime 1.24 has no Cos in float64
				entries = append(entries, entry("ONNX Runtime", harness.ONNXRuntime, "predict", ""))
			}
			if c.rows > 1 && s.mostThreads() > 1 {
				entries = append(entries, harness.Entry{Name: "two workers", Contestant: harness.RFF, Method: "predict", Threads: 2})
			}
			results, err := s.Compare(p, check, with(func(e *harness.Entry) { e.Float32 = precision == "float32" }, entries...)...)
			if err != nil {
				return err
			}
			row := s.record(results, c.name, c.shape, precision)
			row.Set("allocated", math.Round(max(results["rff"].Allocated, results["two workers"].Allocated)))
		}
	}
	if !s.wants("outputs") {
		return nil
	}
	p, check := s.modelProblem(predictShapes[1].shape, 10)
	transform := entry("Transform", harness.RFF, "drawn map", "IID")
	transform.Size = 2 * s.size(predictShapes[1].columns)
	transform.Scale = math.Sqrt(float64(predictShapes[1].dim))
	results, err := s.Compare(p, check, entry("ten outputs", harness.RFF, "predict", ""), transform)
	if err == nil {
		s.record(results, "outputs")
	}
	return err
}

// modelProblem adds coef to a map's problem: a row of coefficients on its features for
// each output. The check is of the last row's outputs.
func (s *jobRun) modelProblem(sh shape, outputs int) (*harness.Problem, harness.Check) {
	p := s.mapProblem(sh)
	z := lastFeatures(p)
	coef := normal(4, outputs, len(z), 1)
	want := make([]float64, outputs)
	for k := range want {
		floats.Add(coef.RawRowView(k), z) // keeps the output away from 0, as the check is relative
		want[k] = floats.Dot(coef.RawRowView(k), z)
	}
	p.Matrices["coef"] = coef
	return p, formula(want)
}
