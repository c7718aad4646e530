package main

import (
	"github.com/rff/rff/benchmarks/internal/harness"
	"github.com/rff/rff/benchmarks/internal/report"
)

// The names of PyTorch's figures. Both of its builds take part: MKL, its default, is the
// quicker on Intel, but on AMD it loads a slow cosine.
const (
	torchMKL     = "PyTorch"
	torchGeneric = "PyTorch generic"
)

// torchEntries returns a method's entry for each build.
func torchEntries(method, variant string) []harness.Entry {
	return []harness.Entry{entry(torchMKL, harness.TorchMKL, method, variant), entry(torchGeneric, harness.TorchGeneric, method, variant)}
}

// title is how a page names a contestant.
func title(name string) string {
	if name == torchMKL {
		return "PyTorch MKL"
	}
	return name
}

// timesBeside returns the columns of the peers' times and of ours, and then the quickest peer's over ours.
func timesBeside(peers ...string) []report.Column {
	columns := report.Times(peers...)
	for i, name := range peers {
		columns[i].Title = title(name)
	}
	return append(columns, report.Show("rff", report.Seconds), report.Ratio("best other / rff", "rff", peers...))
}
