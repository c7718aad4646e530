package main

import (
	"math"
	"testing"

	"github.com/rff/rff/examples/internal/clitest"
	"github.com/rff/rff/examples/internal/dataset"
)

func TestGenerated(t *testing.T) {
	out := clitest.Output(t, run, "-max-d", "256")
	asked := clitest.Numbers(t, out, `Szabó#\n.*Recht#\n.*Schneider#\n.*only\)#`)
	for i := 1; i < len(asked); i++ {
		if asked[i] >= asked[i-1] {
			t.Errorf("the bounds ask for %v, want each tighter than the last", asked)
		}
	}
	few, many := clitest.Numbers(t, out, `^ +16 ###$`), clitest.Numbers(t, out, `^ +256 ###$`)
	if many[0] > 0.2 || many[1] > few[1]/2 || many[2] <= 0 {
		t.Errorf("want a small, falling error and a speed:\n%s", out)
	}
}

func TestColumns(t *testing.T) {
	path := clitest.File(t, "a,b,y\n0,0,0\n3,4,12\n")
	clitest.Contains(t, clitest.Output(t, run, "-max-d", "1", path), `3 of 3 columns ("a", "b", "y")`, "scale, 13;")
	clitest.Contains(t, clitest.Output(t, run, "-max-d", "1", "-drop-last", path), `2 of 3 columns ("a", "b")`, "scale, 5;")
}

func TestWhatIsNotNeededIsLeftOut(t *testing.T) {
	path := clitest.File(t, "Id,a,none,b,species\n1,0,,0,ash\n2,NA,,9,elm\n3,3,,4,oak\n")
	clitest.Contains(t, clitest.Output(t, run, "-max-d", "1", "-ignore", "id", path), `2 rows, 2 of 5 columns ("a", "b")`, "scale, 5;",
		`"species", which is not numbers`, `"none", which is not numbers`, "1 of 3 rows that lack a value")
	clitest.Fails(t, run, `no column "c"`, "-ignore", "c", path)
	clitest.Fails(t, run, "no column of numbers", "-ignore", "1,2,b", path)
	clitest.Contains(t, clitest.Output(t, run, "-max-d", "1", clitest.File(t, "a\n$1\ntwo\n$3\n")), `"two" taken for missing in 1 of 3 rows`, "scale, 2;")
}

func TestSzaboFormula(t *testing.T) {
	// One column with diameter and length scale 1 has σ² = 1 and C = 1/e.
	out := clitest.Output(t, run, "-max-d", "1", clitest.File(t, "0\n1\n"))
	want := 32 * 3 / 0.01 * math.Log(16*math.Sqrt(1+1/math.E)/0.1/math.Sqrt(0.01))
	if got := clitest.Numbers(t, out, `Szabó#`)[0]; math.Abs(got-want) > 1 {
		t.Errorf("D = %v, want %v", got, want)
	}
}

func TestBoundTooLarge(t *testing.T) {
	clitest.Contains(t, clitest.Output(t, run, "-max-d", "1", "-eps", "1e-12"), "too many to count", "RMS error")
}

func TestWideFileCapsD(t *testing.T) {
	if testing.Short() {
		t.Skip("draws a map of the full budget")
	}
	x := dataset.Normal(2, budget/256, 1)
	clitest.Numbers(t, clitest.Output(t, run, clitest.CSV(t, nil, 2, x.RawRowView)), `^ +256 ###\n\z`)
}

func TestBadInput(t *testing.T) {
	clitest.Fails(t, run, "one row", clitest.File(t, "1,2\n"))
	clitest.Fails(t, run, "are equal", clitest.File(t, "1,2\n1,2\n"))
	clitest.Fails(t, run, "only one column", "-drop-last", clitest.File(t, "1\n2\n"))
	clitest.Fails(t, run, "needs a file", "-drop-last")
	clitest.Fails(t, run, `unexpected argument "b"`, "a", "b")
	clitest.Fails(t, run, "-eps", "-eps", "NaN")
	clitest.Fails(t, run, "-max-d", "-max-d", "0")
}
