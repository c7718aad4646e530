package learnersuite

import (
	"math"
	"os"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff/internal/simd"
	kit "github.com/rff/rff/internal/testkit"
)

// What every learner must meet, as shares of a loss on fresh rows.
const (
	reportTolerance   = 0.15 // of the reported loss, unless its sampling error is more
	constantTolerance = 0.05 // over the loss of a constant
	copyTolerance     = 0.03 // of the change when every row is copied

	// Among some 1500 fits, chance alone takes one this many standard errors out.
	standardErrors = 3.5
)

func skipWhereFitsAreSlow(t *testing.T) {
	t.Helper()
	if testing.Short() || !simd.Available() {
		t.Skip("whole fits with default options")
	}
}

// TestSuite gives each learner a few of the smaller problems, or under RFF_LONG all of both sizes.
func TestSuite(t *testing.T) {
	skipWhereFitsAreSlow(t)
	const quickProblems = 2
	for k, l := range learners {
		all, done := problems(), 0
		kit.Rand(uint64(k)).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		for _, p := range all {
			isLeftOut := os.Getenv("RFF_LONG") == "" && (done == quickProblems || p.size > 300)
			if isLeftOut || !l.takes(p.training()) {
				continue
			}
			done++
			t.Run(l.name+"/"+p.String(), func(t *testing.T) {
				t.Parallel()
				judge(t, l, p)
			})
		}
	}
}

func judge(t *testing.T, l learner, p problem) {
	training, fresh := p.training(), p.fresh()
	m := l.fit(training)
	loss, deviation := stat.MeanStdDev(m.losses(fresh), nil)
	constant := m.constant(training).meanLoss(fresh)
	t.Logf("loss %.4g, reported %.4g, constant %.4g", loss, m.reported, constant)

	if !(loss <= (1+constantTolerance)*constant) {
		t.Errorf("the loss is %.4g, and a constant's %.4g", loss, constant)
	}
	samplingError := deviation * math.Sqrt(1/float64(p.size)+1/float64(len(fresh.y)))
	if m.reported != 0 {
		kit.Near(t, "the reported loss", m.reported, loss, max(reportTolerance*loss, standardErrors*samplingError))
	}
	if p.structure == copied {
		once := l.fit(p.original()).meanLoss(fresh)
		kit.Near(t, "the loss with copies", loss, once, copyTolerance*once)
	}
}
