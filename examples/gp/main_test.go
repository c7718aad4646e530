package main

import (
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rff/rff/examples/internal/clitest"
)

const summary = "cover#% of the# held-out points; RMS error#"

func TestGenerated(t *testing.T) {
	path := filepath.Join(t.TempDir(), "fit.csv")
	out := clitest.Output(t, run, "-frequencies", "64", "-csv", path)
	got := clitest.Numbers(t, out, summary)
	// Without the trend the error would be several times this limit.
	if got[0] < 85 || got[1] != 48 || got[2] > 1.5 {
		t.Errorf("want wide coverage of 48 points and a small error:\n%s", out)
	}
	if noise := clitest.Numbers(t, out, "noise deviation#")[0]; math.Abs(noise-0.3) > 0.05 {
		t.Errorf("noise deviation = %v, want about 0.3", noise)
	}

	names, file, err := clitest.ReadNumbers(path)
	if err != nil {
		t.Fatal(err)
	}
	n, _ := file.Dims()
	if header := strings.Join(names, ","); n != 320 || header != "time,observed,held_out,mean,low,high" {
		t.Fatalf("got %d rows under %q", n, header)
	}
	for i, p := range generate(1) {
		r := file.RawRowView(i)
		if r[0] != p.time || r[1] != p.observed || (r[2] == 1) != (i >= n-48) || r[4] >= r[3] || r[3] >= r[5] {
			t.Fatalf("row %d is %v", i, r)
		}
	}
	width := func(i int) float64 { return file.At(i, 5) - file.At(i, 4) }
	if width(n-1) < 1.5*width(n/2) || width(n-1) > 12 {
		t.Errorf("the interval is %v wide in the data and %v at the end", width(n/2), width(n-1))
	}
}

func TestOrderAndUnitsDoNotMatter(t *testing.T) {
	seconds := generate(86400)
	path := clitest.CSV(t, nil, len(seconds), func(i int) []float64 {
		p := seconds[len(seconds)-1-i]
		return []float64{1.7e9 + p.time, p.observed}
	})
	got := clitest.Numbers(t, clitest.Output(t, run, "-frequencies", "24", "-period", "86400", path), summary)
	want := clitest.Numbers(t, clitest.Output(t, run, "-frequencies", "24"), summary)
	if math.Abs(got[2]/want[2]-1) > 0.02 {
		t.Errorf("got %v, want %v", got, want)
	}
	clitest.Fails(t, run, "set -period", path)
}

func TestColumnsGoByName(t *testing.T) {
	series := generate(1)
	path := clitest.CSV(t, []string{"level", "year", "station"}, len(series), func(i int) []float64 {
		return []float64{series[i].observed, series[i].time, 7}
	})
	if got := clitest.Output(t, run, "-frequencies", "24", "-columns", "year,level", path); got != clitest.Output(t, run, "-frequencies", "24") {
		t.Errorf("the file gives another result than its numbers:\n%s", got)
	}
	clitest.Fails(t, run, "-columns picks them", path)
}

func TestBadInput(t *testing.T) {
	short := clitest.File(t, "1,2\n3,4\n")
	clitest.Fails(t, run, "at least 10", short)
	clitest.Fails(t, run, "is also an input", "-csv", short, short)
	clitest.Fails(t, run, "need two columns", clitest.File(t, "1,2,3\n"))
	clitest.Fails(t, run, "unexpected argument", short, short)
	clitest.Fails(t, run, "all equal", clitest.CSV(t, nil, 40, func(i int) []float64 { return []float64{float64(i) / 8, 5} }))
	clitest.Fails(t, run, "-period", "-period", "0")
	clitest.Fails(t, run, "-holdout", "-holdout", "1")
}
