package main

import (
	"slices"

	"github.com/rff/rff/benchmarks/internal/harness"
	"github.com/rff/rff/benchmarks/internal/report"
	"github.com/rff/rff/benchmarks/internal/wire"
	"github.com/rff/rff/internal/simd"
)

var shapes = map[string]shape{"S1": {20000, 8, 1024}, "S2": {10000, 64, 2048}, "S3": {4000, 784, 4096}, "S4": {1, 64, 1024}}

var (
	transformPeers = slices.Concat([]harness.Entry{
		entry("scikit-learn", harness.Sklearn, "transform", ""),
		entry("NumPy", harness.NumPy, "transform", ""), entry("NumPy", harness.NumPy, "transform", "blocks"),
		entry("JAX", harness.JAX, "transform", ""),
	}, torchEntries("transform", ""), torchEntries("transform", "blocks"))
	transformPeerNames = []string{"scikit-learn", "NumPy", torchMKL, torchGeneric, "JAX"}
	shapeLabels        = []string{"shape", "type", "threads"}
)

func ofRoofline(time string) report.Column {
	return report.Column{Title: "of roofline", Value: report.Figure("roofline").Over(report.Figure(time)), Format: report.Percent}
}

// transformJob sets the fused transform beside the peers and the roofline.
var transformJob = job{
	name: "transform", rounds: 3, budget: 0.05,
	run: func(s *jobRun) error {
		return s.eachShape(s.threads, slices.Concat(transformPeers, roofline("transform"), []harness.Entry{
			entry("rff", harness.RFF, "transform", ""), entry("rff, new output", harness.RFF, "transform", "new output"),
			sampled(wire.IID), sampled(wire.Auto), sampled(wire.AutoCos),
		}))
	},
	tables: []table{
		{"transform", report.Table{Labels: shapeLabels, Columns: append(
			timesBeside(transformPeerNames...), ofRoofline("rff"), report.Show("rff, new output", report.Seconds),
		)}},
		{"transform-auto", report.Table{Labels: shapeLabels, Columns: []report.Column{
			{Title: "best other", Value: report.Figure(transformPeerNames...), Format: report.Seconds},
			report.Show(wire.IID, report.Seconds), report.Show(wire.Auto, report.Seconds),
			report.Ratio("best other / SamplingAuto", wire.Auto, transformPeerNames...),
			report.Ratio("IID / SamplingAuto", wire.Auto, wire.IID),
			report.Ratio("best other / SamplingAuto in Cos", wire.AutoCos, transformPeerNames...),
		}}},
	},
}

// sampled is the entry for a map of our own drawing, with the columns and the kernel of the problem's.
func sampled(variant string) harness.Entry {
	return entry(variant, harness.RFF, "sampled transform", variant)
}

// scalarFeatures requires each entry to give the scalar formula of its map, for the problem's last row.
func scalarFeatures(p *harness.Problem) harness.Check {
	given := formula(lastFeatures(p))
	return func(e harness.Entry, got []float64) error {
		if e.Method != "sampled transform" {
			return given(e, got)
		}
		x := lastRow(p.Matrices["x"])
		m, err := e.Fourier(len(x), 0)
		if err != nil {
			return err
		}
		return formula(features(m.Params(), x))(e, got)
	}
}

// backendsJob sets the BLAS back end beside plain gonum. Its calls take seconds, so it
// uses only the first number of threads.
var backendsJob = job{
	name: "backends", budget: 0.1,
	run: func(s *jobRun) error {
		return s.eachShape(s.threads[:1], []harness.Entry{
			entry("gonum + math.Cos", harness.RFF, "plain gonum", ""), entry("BLAS, purego", harness.PureGo, "transform", "BLAS"),
			entry("BLAS", harness.RFF, "transform", "BLAS"), entry("BLAS, OpenBLAS", harness.OpenBLAS, "transform", "BLAS"),
		})
	},
	tables: []table{{"backends", report.Table{Labels: shapeLabels, Columns: append(
		report.Times("gonum + math.Cos", "BLAS, purego", "BLAS", "BLAS, OpenBLAS"),
		report.Ratio("gonum / purego", "BLAS, purego", "gonum + math.Cos"),
	)}}},
}

// roofline is the entry for the least time of some work, if this CPU has vector routines.
func roofline(work string) []harness.Entry {
	if !simd.Available() {
		return nil
	}
	return []harness.Entry{entry("roofline", harness.RFF, "roofline", work)}
}

// eachShape records a row for each shape, precision and number of threads.
func (s *jobRun) eachShape(threadCounts []int, entries []harness.Entry) error {
	for _, name := range s.shapes {
		if !s.wants(name) {
			continue
		}
		threads := threadCounts
		if shapes[name].rows == 1 { // one row is one thread's work
			threads = []int{1}
		}
		for _, precision := range precisions {
			p := s.mapProblem(shapes[name])
			for _, n := range threads {
				results, err := s.Compare(p, scalarFeatures(p), with(func(e *harness.Entry) {
					e.Threads = n
					e.Float32 = precision == "float32"
					e.Size = s.size(shapes[name].columns)
					e.Scale = shapes[name].lengthScale()
				}, entries...)...)
				if err != nil {
					return err
				}
				s.record(results, name, precision, n)
			}
		}
	}
	return nil
}
