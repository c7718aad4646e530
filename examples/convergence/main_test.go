package main

import (
	"math"
	"testing"

	"github.com/rff/rff/examples/internal/clitest"
)

func TestConvergence(t *testing.T) {
	out := clitest.Output(t, run, "-rows", "12", "-dim", "8", "-eps", "0.1")
	const slope = 5 // the column after the five sizes
	iid := clitest.Numbers(t, out, "^IID######$")
	if math.Abs(iid[slope]+0.5) > 0.1 {
		t.Errorf("IID has slope %v, want about -0.5", iid[slope])
	}
	for _, s := range schemes {
		if row := clitest.Numbers(t, out, "^"+s.String()+"######$"); row[slope] > -0.35 {
			t.Errorf("%s has slope %v, want about -0.5 or steeper", s.String(), row[slope])
		}
		if got := clitest.Numbers(t, out, "^"+s.String()+" +D =#, error#"); got[0] > 1024 || got[1] > 0.1 {
			t.Errorf("%s calibrates to D = %v with error %v", s.String(), got[0], got[1])
		}
	}
	below := iid
	for _, name := range []string{"Finite set", "Sutherland-Schneider", "Rahimi-Recht", "Szabó"} {
		row := clitest.Numbers(t, out, "^"+name+"######$")
		for i, size := range sizes {
			if row[i] <= below[i] {
				t.Errorf("%s at D = %d is %v, want over %v", name, size, row[i], below[i])
			}
		}
		below = row
	}
}

func TestBadInput(t *testing.T) {
	clitest.Fails(t, run, "unexpected argument", "extra")
	clitest.Fails(t, run, "-dim", "-dim", "0")
	clitest.Fails(t, run, "-eps", "-eps", "NaN")
}
