package learnersuite

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/tabular"
)

func day(i int) string { return time.Date(2021, 1, 1+i, 0, 0, 0, 0, time.UTC).Format(time.DateOnly) }

func fitRecords(records [][]string, opts tabular.Options) (*tabular.Model, tabular.Report) {
	m, report, err := tabular.Fit(ctx, records, opts)
	return kit.Must(m, err), report
}

// served is how a model did on some rows.
type served struct {
	predictions     []tabular.Prediction
	loss            float64 // the RMS error, or the log loss
	deviation       float64 // that of one row's part in it, as a share
	coverage, width float64
}

func serve(m *tabular.Model, records [][]string) served {
	s := served{predictions: kit.Must(m.Predict(records))}
	y := kit.Must(m.Schema().Targets(records))
	n := float64(len(y))
	var losses []float64
	covered := 0
	for i, p := range s.predictions {
		if p.Probabilities != nil {
			losses = append(losses, logLoss(p.Probabilities, y[i]))
			continue
		}
		losses = append(losses, (p.Value-y[i])*(p.Value-y[i]))
		s.width += (p.High - p.Low) / n
		if p.Low <= y[i] && y[i] <= p.High {
			covered++
		}
	}
	s.coverage = float64(covered) / n
	s.loss = stat.Mean(losses, nil)
	s.deviation = stat.StdDev(losses, nil) / s.loss
	if m.Schema().Labels() == nil {
		s.loss = math.Sqrt(s.loss)
		s.deviation /= 2
	}
	return s
}

// flagged returns the share of the rows that have a column in Unseen.
func (s served) flagged(column string) float64 {
	rows := 0
	for _, p := range s.predictions {
		if slices.Contains(p.Unseen, column) {
			rows++
		}
	}
	return float64(rows) / float64(len(s.predictions))
}

func between(t *testing.T, name string, got, least, most float64) {
	t.Helper()
	t.Logf("%s is %.4g", name, got)
	if !(got >= least && got <= most) {
		t.Errorf("%s is %.4g, want %.4g to %.4g", name, got, least, most)
	}
}

// meanOver averages a figure over some seeds, where one table has too few units to judge by.
func meanOver(seeds int, figure func(rnd *rand.Rand) float64) float64 {
	var figures []float64
	for seed := range seeds {
		figures = append(figures, figure(kit.Rand(uint64(seed))))
	}
	return stat.Mean(figures, nil)
}

func normals(n int, rnd *rand.Rand) (values []float64) {
	for range n {
		values = append(values, rnd.NormFloat64())
	}
	return values
}

func TestIntervalsFollowANoisyCategory(t *testing.T) {
	skipWhereFitsAreSlow(t)
	rnd := kit.Rand(1)
	rows := func(n int, carrier func(i int) int) [][]string {
		return kit.Records("x,carrier,y", n, func(i int) []any {
			x, noise := rnd.NormFloat64(), rnd.NormFloat64()
			if carrier(i) == 0 {
				noise *= 6
			}
			return []any{x, fmt.Sprint("c", carrier(i)), 5*x + noise}
		})
	}
	for _, n := range []int{500, 5000} {
		m, _ := fitRecords(rows(n, func(i int) int { return i % 5 }), tabular.Options{})
		between(t, "the noisy carrier's coverage", serve(m, rows(2000, func(int) int { return 0 })).coverage, 0.8, 0.96)
		between(t, "the others'", serve(m, rows(2000, func(i int) int { return 1 + i%4 })).coverage, 0.85, 0.96)
	}
}

// One table's coverage has a deviation of about 0.12 with five groups, and 0.06 with 25 rows.
func TestIntervalsCountUnits(t *testing.T) {
	kit.SkipUnlessLong(t)
	skipWhereFitsAreSlow(t)
	const tables = 16
	sites := func(groups, each int, effect float64, rnd *rand.Rand) [][]string {
		effects := normals(groups, rnd)
		return kit.Records("site,x,y", groups*each, func(i int) []any {
			x := rnd.NormFloat64()
			return []any{i % groups, x, x + effect*effects[i%groups] + rnd.NormFloat64()}
		})
	}
	coverage := func(groups, each int, effect float64, opts tabular.Options) float64 {
		return meanOver(tables, func(rnd *rand.Rand) float64 {
			m, _ := fitRecords(sites(groups, each, effect, rnd), opts)
			return serve(m, sites(1000, 1, effect, rnd)).coverage
		})
	}
	between(t, "the coverage of 5 groups that differ", coverage(5, 80, 4, tabular.Options{Group: "site"}), 0.82, 0.98)
	between(t, "that of 5 that do not", coverage(5, 80, 0, tabular.Options{Group: "site"}), 0.88, 0.93)
	between(t, "that of 25 rows", coverage(25, 1, 0, tabular.Options{Ignore: []string{"site"}}), 0.88, 0.97)
}

func TestAHugeGroupDoesNotDecide(t *testing.T) {
	skipWhereFitsAreSlow(t)
	rnd := kit.Rand(1)
	rows := func(huge, pairs int) [][]string {
		return kit.Records("site,x,y", huge+2*pairs, func(i int) []any {
			x := rnd.NormFloat64()
			if i < huge {
				return []any{"huge", x, x + 0.1*rnd.NormFloat64()}
			}
			return []any{i / 2, x, x + rnd.NormFloat64()}
		})
	}
	m, report := fitRecords(rows(1500, 299), tabular.Options{Group: "site"})
	s := serve(m, rows(0, 2000))
	between(t, "the reported loss over that of new groups", report.Loss/s.loss, 1-reportTolerance, 1+reportTolerance)
	between(t, "the coverage", s.coverage, 0.85, 0.96)
}
