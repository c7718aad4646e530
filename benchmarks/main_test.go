package main

import (
	"io"
	"math"
	"regexp"
	"strings"
	"testing"

	"github.com/rff/rff/benchmarks/internal/harness"
)

// This runs with whichever peers are installed. The jobs check the results themselves.
func TestJobsPrintTables(t *testing.T) {
	var out strings.Builder
	args := strings.Fields("-jobs transform,backends -shapes S4 -python python3 -threads 1 -rounds 1 -budget 0")
	if err := run(args, &out); err != nil {
		t.Fatal(err)
	}
	if rows := regexp.MustCompile(`(?m)^\| S4 \| float\d\d \| 1 \|.* [\d.]+ .s \|`).FindAllString(out.String(), -1); len(rows) != 6 {
		t.Errorf("want six rows of times in:\n%s", &out)
	}
}

func TestBadFlags(t *testing.T) {
	for _, args := range []string{
		"-jobs sprint", "-shapes S9", "-threads 0", "-threads two", "-rounds 0", "-seeds 0", "-budget NaN", "extra", "-quick -publish",
	} {
		if _, err := parse(strings.Fields(args)); err == nil {
			t.Errorf("%s is accepted", args)
		}
	}
}

func TestWrongValuesAreCaught(t *testing.T) {
	p := new(jobRun).mapProblem(shape{3, 5, 7})
	e := entry("NumPy", harness.NumPy, "transform", "")
	for _, check := range []harness.Check{formula(lastFeatures(p)), eachOther(1e-13)} {
		for _, fault := range []float64{0, 1e-10, math.NaN()} {
			z := lastFeatures(p)
			z[6] += fault
			if err := check(e, z); (err == nil) != (fault == 0) {
				t.Errorf("a fault of %g gives error %v", fault, err)
			}
		}
		if check(e, nil) == nil {
			t.Error("no values are accepted")
		}
	}
}

func TestAnUnknownRevisionIsRefused(t *testing.T) {
	err := run(strings.Fields("-jobs none -revision no-such-commit"), io.Discard)
	if err == nil || !strings.Contains(err.Error(), "no-such-commit") {
		t.Errorf("got %v", err)
	}
}
