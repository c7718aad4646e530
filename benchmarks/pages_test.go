package main

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/rff/rff/benchmarks/internal/report"
)

func TestPagesShowTheDataFile(t *testing.T) {
	pages, err := stalePages()
	if err != nil {
		t.Fatal(err)
	}
	if len(pages) > 0 {
		t.Errorf("%v differ from %s; run `go run . -jobs none -publish`", slices.Sorted(maps.Keys(pages)), resultsFile)
	}
}

type figures = map[string]float64

func row(labels string, f figures) report.Row {
	return report.Row{Case: strings.Fields(labels), Figures: f}
}

// The figures are such that a ratio of totals, a forgotten peer or a row on two threads would each show.
func TestPagesHeadlineFollowsItsMethod(t *testing.T) {
	got := headline(report.Results{
		"transform": {Rows: []report.Row{
			row("S1 float64 1", figures{"rff": 1, "SamplingAuto": 0.5, torchMKL: 6, torchGeneric: 2}),
			row("S1 float64 2", figures{"rff": 1, torchMKL: 50}),
			row("S2 float64 1", figures{"rff": 100, "SamplingAuto": 50, torchMKL: 800, torchGeneric: 900}),
		}},
		"equal": {Rows: []report.Row{
			row("d=4 long", figures{peerFourier: 64, peerNystroem: 2, ourFourier: 1, ourNystroem: 0.5}),
			row("d=4 short", figures{peerFourier: 64, ourFourier: 4}),
		}},
		"nystroem": {Rows: []report.Row{
			row("digits", figures{"rff": 2, "scikit-learn": 3, "rff's fit": 4, "scikit-learn's fit": 1}),
			row("cpu", figures{"rff": 1, "scikit-learn": 6, "rff's fit": 5, "scikit-learn's fit": 5}),
		}},
		"everyday": {Rows: []report.Row{
			row("wages", figures{trained: 2, catBoost: 1, "rff error": 0.4, "CatBoost error": 0.2}),
			row("taxi", figures{trained: 4, catBoost: 1, "rff error": 9, "CatBoost error": 1, "rff log loss": 0.3, "CatBoost log loss": 0.3}),
			row("leaf", figures{trained: 1, catBoost: 64, "rff log loss": 1, "CatBoost log loss": 16}),
		}},
	})
	for _, want := range []string{
		"| Fourier transform, by the same map | PyTorch MKL, PyTorch generic | 2.00 to 8.00x | 4.00x |",
		"`SamplingAuto`, at equal columns | the same | 4.00 to 16.0x | 8.00x |",
		"scikit-learn's Nystroem | 2.00 to 16.0x | 5.66x |", // the row names a sampling, so our Nystroem map does not count
		"| Nystroem's fit and transform, at equal error | scikit-learn | 1.50 to 6.00x | 3.00x |",
		"| Nystroem's fit, at equal landmarks | scikit-learn | 0.250 to 1.00x | 0.500x |",
		"| 3 everyday | CatBoost's defaults | 0.500 (1.00) | 1 | 2.00 | 0.500 |",
		"| 2 of those, without leaf | CatBoost's defaults | 1.41 (1.50) | 1 | 2.00 | 2.83 |",
		"tuned on these tables",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("want %q in\n%s", want, got)
		}
	}
	if strings.Contains(got, "LightGBM") || strings.Contains(got, "Prediction") {
		t.Errorf("what was not measured has a line in\n%s", got)
	}
	if got := headline(nil); got != "" {
		t.Errorf("no results give\n%s", got)
	}
}
