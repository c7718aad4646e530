package main

import (
	"math"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/benchmarks/internal/harness"
	"github.com/rff/rff/benchmarks/internal/report"
	"github.com/rff/rff/neural"
)

var gramPeerNames = []string{"scikit-learn", torchMKL, torchGeneric}

// gramJob fills the exact kernel matrix of 2000 by 2000 rows of 64 columns.
var gramJob = job{
	name: "gram", rounds: 3, budget: 0.15, run: runGram,
	tables: []table{{"gram", report.Table{
		Labels: []string{"kernel"}, Columns: timesBeside(gramPeerNames...),
	}}},
}

func runGram(s *jobRun) error {
	const dim = 64
	n := s.size(2000)
	gaussian := func(r float64) float64 { return math.Exp(-r * r / 2) }
	for _, k := range []struct {
		name                string // which starts with the kernel
		norm, scale, offset float64
		value               func(r float64) float64 // of the distance in that norm, over the scale
	}{
		{"Gaussian", 2, 8, 0, gaussian},
		{"Gaussian; gamma = 1/d", 2, math.Sqrt(dim / 2), 0, gaussian},
		{"Gaussian; uncentred", 2, 8, 3, gaussian},
		{"Laplacian", 1, 64, 0, func(r float64) float64 { return math.Exp(-r) }},
		{"Matern 5/2", 2, 8, 0, func(r float64) float64 { return (1 + math.Sqrt(5)*r + 5*r*r/3) * math.Exp(-math.Sqrt(5)*r) }},
	} {
		if !s.wants(k.name) {
			continue
		}
		x, y := normal(1, n, dim, 1), normal(2, n, dim, 1)
		floats.AddConst(k.offset, x.RawMatrix().Data)
		floats.AddConst(k.offset, y.RawMatrix().Data)
		p := &harness.Problem{Matrices: map[string]*mat.Dense{"x": x, "y": y}}
		kind, _, _ := strings.Cut(k.name, ";")
		want := make([]float64, n)
		for j := range want {
			want[j] = k.value(floats.Distance(lastRow(x), y.RawRowView(j), k.norm) / k.scale)
		}
		entries := append(torchEntries("gram", kind), entry("scikit-learn", harness.Sklearn, "gram", kind), entry("rff", harness.RFF, "gram", kind))
		results, err := s.Compare(p, formula(want), with(func(e *harness.Entry) { e.Scale = k.scale }, entries...)...)
		if err != nil {
			return err
		}
		s.record(results, k.name)
	}
	return nil
}

// neuralJob times the erf and tanh maps on S2.
var neuralJob = job{
	name: "neural", rounds: 3, budget: 0.2, run: runNeural,
	tables: []table{{"neural", report.Table{
		Labels: []string{"activation"}, Columns: timesBeside("NumPy", torchMKL, torchGeneric),
	}}},
}

func runNeural(s *jobRun) error {
	for _, a := range []struct {
		name  string
		value func(float64) float64
	}{{"erf", math.Erf}, {"tanh", math.Tanh}} {
		name := a.name
		if !s.wants(name) {
			continue
		}
		p := s.mapProblem(shapes["S2"])
		width := len(lastRow(p.Matrices["b"]))
		w, b, err := neuralWeights(shapes["S2"].dim, width)
		if err != nil {
			return err
		}
		p.Matrices["w"], p.Matrices["b"] = w, b
		want := make([]float64, width)
		for j := range want {
			want[j] = a.value(floats.Dot(w.RawRowView(j), lastRow(p.Matrices["x"]))+b.At(0, j)) / math.Sqrt(float64(width))
		}
		entries := append(torchEntries("neural", name), entry("rff", harness.RFF, "neural", name))
		if name == "tanh" { // NumPy has no erf
			entries = append(entries, entry("NumPy", harness.NumPy, "tanh", "blocks"))
		}
		results, err := s.Compare(p, formula(want), entries...)
		if err != nil {
			return err
		}
		s.record(results, name)
	}
	return nil
}

// neuralWeights returns the weights and biases that the worker's map draws, for the
// peers. It reads them off a map with the same seed and no activation.
func neuralWeights(dim, width int) (w, b *mat.Dense, err error) {
	m, err := neural.New(neural.Config{
		Func:     func(t float64) float64 { return t * math.Sqrt(float64(width)) },
		InputDim: dim, Width: width, WeightStd: 1 / math.Sqrt(float64(dim)), BiasStd: 1,
	})
	if err != nil {
		return nil, nil, err
	}
	units := mat.NewDense(dim+1, dim, nil) // each unit vector, and then 0
	for i := range dim {
		units.Set(i, i, 1)
	}
	h, err := m.Transform(nil, units)
	if err != nil {
		return nil, nil, err
	}
	return filled(width, dim, func(j, i int) float64 { return h.At(i, j) - h.At(dim, j) }), mat.NewDense(1, width, lastRow(h)), nil
}
