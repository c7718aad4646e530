package main

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/rff/rff/examples/internal/clitest"
	kit "github.com/rff/rff/internal/testkit"
)

func regret(t *testing.T, args ...string) float64 {
	t.Helper()
	return clitest.Numbers(t, clitest.Output(t, run, args...), `regret of#\.$`)[0]
}

func TestProblemsHaveTheirPublishedMinima(t *testing.T) {
	kit.Near(t, "Branin", branin([]float64{math.Pi, 2.275}), problems["branin"].minimum, 1e-12)
	kit.Near(t, "Hartmann", hartmann([]float64{0.20169, 0.150011, 0.476874, 0.275332, 0.311652, 0.6573}), problems["hartmann"].minimum, 1e-5)
}

// Fifty random points have a median regret of about 0.7.
func TestDefaults(t *testing.T) {
	if testing.Short() {
		t.Skip("fits 45 processes")
	}
	if got := regret(t); got > 0.05 {
		t.Errorf("the regret is %g", got)
	}
}

func TestMedianRegret(t *testing.T) {
	kit.SkipUnlessLong(t)
	for _, c := range []struct {
		problem, evaluations string
		target               float64
	}{{"branin", "50", 0.01}, {"hartmann", "150", 0.2}} {
		var regrets []float64
		for seed := range 10 {
			regrets = append(regrets, regret(t, "-problem", c.problem, "-evaluations", c.evaluations, "-seed", fmt.Sprint(seed)))
		}
		slices.Sort(regrets)
		median := (regrets[4] + regrets[5]) / 2
		t.Logf("%s: a median of %.5f in %v", c.problem, median, regrets)
		if median >= c.target {
			t.Errorf("%s: want under %g", c.problem, c.target)
		}
	}
}

func TestBadInput(t *testing.T) {
	clitest.Fails(t, run, "branin or hartmann", "-problem", "other")
	clitest.Fails(t, run, "-evaluations", "-evaluations", "0")
}
