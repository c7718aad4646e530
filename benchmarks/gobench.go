package main

import (
	"fmt"
	"log"
	"os/exec"
	"regexp"
	"strconv"
	"strings"

	"github.com/rff/rff/benchmarks/internal/report"
)

// goJob runs some of the library's own benchmarks, of work that has no peer, on one thread.
var goJob = job{
	name: "go", rounds: 2, budget: 0.15, run: runGo,
	tables: []table{{"go", report.Table{
		Labels: []string{"folder", "benchmark", "what it times"}, Columns: append(report.Times("time"), report.Show("allocated", report.Bytes)),
	}}},
}

// A goBenchmark is named in full, without "Benchmark".
type goBenchmark struct{ name, about string }

var goBenchmarks = []struct {
	pkg        string
	benchmarks []goBenchmark
}{
	{".", []goBenchmark{
		{"Hadamard/n=1/dense/float64", "one row of S3, with `IID` sampling"},
		{"Hadamard/n=1/Hadamard/float64", "the same with `Hadamard` sampling"},
		{"Sparse/sparse", "1000 rows with 50 nonzeros of 20,000, D = 512"},
		{"Sparse/dense", "the same rows, stored dense"},
		{"NewOrthogonal/d=784,D=2048", "drawing an `Orthogonal` map"},
		{"Calibrate/scale=1", "1000 rows, d = 10, ε = 0.1"},
	}},
	{"learn", []goBenchmark{
		{"Online/AddRow/keeping", "`Online.AddRow` at F = 1024"},
		{"Online/AddRow/forgetting", "the same with forgetting"},
		{"Online/PredictRow/keeping", "the mean and variance of a row"},
		{"Online/AddAndPosterior", "a row by `Accumulator.Add` and `Posterior`, at given variances"},
		{"TrainedRow/PredictRow", "a trained classifier on a raw row of hypothyroid"},
		{"TrainedRow/FeatureMap", "its `FeatureMap` alone, on the encoded row"},
	}},
	{"pipeline", []goBenchmark{
		{"PredictRow/alone", "a model's `PredictRow`, d = 20, D = 250"},
		{"PredictRow/Chain", "the same in a `Chain`, after a diagonal `Linear`"},
	}},
	{"neural", []goBenchmark{{"Transform/ReLU", "the ReLU map on S2"}}},
}

func runGo(s *jobRun) error {
	if s.quick { // compiling the tests would take longer than all the other jobs
		log.Println("skipping the Go benchmarks under -quick")
		return nil
	}
	for _, p := range goBenchmarks {
		var patterns []string
		for _, b := range p.benchmarks {
			patterns = append(patterns, "^Benchmark"+strings.ReplaceAll(b.name, "/", "$/^")+"$")
		}
		output, err := exec.Command("go", "test", "-C", "../"+p.pkg, "-run=^$", "-cpu=1", "-benchmem", "-bench="+strings.Join(patterns, "|"),
			fmt.Sprint("-count=", s.Rounds), fmt.Sprintf("-benchtime=%fs", max(s.Budget, 1e-3))).CombinedOutput()
		if err != nil {
			return fmt.Errorf("%w\n%s", err, output)
		}
		for _, b := range p.benchmarks {
			seconds, bytes := quickestRun(string(output), b.name)
			if seconds == 0 {
				log.Printf("skipping Benchmark%s, which needs RFF_DATA or does not exist", b.name)
				continue
			}
			row := s.record(nil, "`"+p.pkg+"`", "`"+b.name+"`", b.about)
			row.Set("time", seconds)
			row.Set("allocated", bytes)
		}
	}
	return nil
}

// quickestRun reads one benchmark from output in Go's benchmark data format.
func quickestRun(output, name string) (seconds, bytes float64) {
	line := regexp.MustCompile(`(?m)^Benchmark` + regexp.QuoteMeta(name) + `\s+\d+\s+([\d.]+) ns/op.*\s(\d+) B/op`)
	for _, match := range line.FindAllStringSubmatch(output, -1) {
		ns, _ := strconv.ParseFloat(match[1], 64)
		if seconds == 0 || ns/1e9 < seconds {
			seconds = ns / 1e9
			bytes, _ = strconv.ParseFloat(match[2], 64)
		}
	}
	return seconds, bytes
}
