package learnersuite

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/tabular"
)

// A history is how the signal moves from day to day.
type history struct {
	name  string
	level func(day int, shock float64) float64 // shock is that day's own, and standard normal
	// factor is how far the reported loss may be from that of the next eighth.
	factor float64
}

const days = 400

var histories = []history{
	{"steady", func(int, float64) float64 { return 0 }, 1 + reportTolerance},
	{"weekly", func(day int, _ float64) float64 { return float64(day%7/5*3 - 1) }, 1 + reportTolerance},
	{"shocks", func(_ int, shock float64) float64 { return 2 * shock }, 1.5}, // the next eighth has only 50 of them
	{"step", func(day int, _ float64) float64 { return float64(min(day/(days/3), 1)*3 - 2) }, 1 + reportTolerance},
	{"trend", func(day int, _ float64) float64 { return 12*float64(day)/days - 11 }, 2},
}

// TestLaterRows crosses histories, targets and groups. The rows of a day share its level, and those of a store its own effect.
func TestLaterRows(t *testing.T) {
	skipWhereFitsAreSlow(t)
	const perDay = 6
	cases := 0
	for _, h := range histories {
		for _, target := range []target{targets[0], targets[4], targets[6]} {
			for _, stores := range []int{0, 120} {
				cases++
				seed := uint64(cases)
				t.Run(fmt.Sprint(h.name, "/", target.name, "/", stores), func(t *testing.T) {
					if seed%7 != 1 { // which leaves one case of each history
						kit.SkipUnlessLong(t)
					}
					t.Parallel()
					rnd := kit.Rand(seed)
					rows := func(first, n, perDay, stores int) [][]string {
						shocks, effects, sizes := normals(n, rnd), normals(stores+1, rnd), normals(stores+1, rnd)
						return kit.Records("day,store,size,x,y", n*perDay, func(i int) []any {
							k, x := i/perDay, rnd.NormFloat64()
							store, signal := 0, x+h.level(first+k, shocks[k])
							if stores > 0 {
								store = rnd.IntN(stores)
								signal += effects[store]
							}
							return []any{day(first + k), store, float64(min(stores, 1)) * sizes[store], x, target.draw(signal, rnd)}
						})
					}
					opts := tabular.Options{}
					if stores > 0 {
						opts.Group = "store"
					}
					m, report := fitRecords(rows(0, days, perDay, stores), opts)
					s := serve(m, rows(days, days/8, 60, 20*stores))
					if report.Time != "day" || s.flagged("day") > 0 {
						t.Fatalf("the time is %q, and %v of the rows are flagged", report.Time, s.flagged("day"))
					}
					tested := 3.0 / 8 * days * perDay
					if stores > 0 {
						tested /= 3
					}
					factor := max(h.factor, 1+standardErrors*s.deviation/math.Sqrt(tested))
					between(t, "the loss over the reported one", s.loss/report.Loss, 1/factor, factor)
					between(t, "the reported loss over the constant's", report.Loss/report.Baseline, 0, 1+constantTolerance)
					if target.classes == 0 {
						between(t, "the coverage", s.coverage, 0.8, 0.995)
					}
				})
			}
		}
	}
}

func sales(first, n int, rise, noise float64, rnd *rand.Rand) [][]string {
	return kit.Records("day,sales", n, func(i int) []any { return []any{day(first + i), 100 + rise*float64(first+i) + noise*rnd.NormFloat64()} })
}

func TestRisingSales(t *testing.T) {
	skipWhereFitsAreSlow(t)
	rnd := kit.Rand(1)
	m, report := fitRecords(sales(0, 730, 0.2, 2, rnd), tabular.Options{})
	quarter := serve(m, sales(730, 90, 0.2, 2, rnd))
	between(t, "the error over the reported loss", quarter.loss/report.Loss, 0.5, 2)
	between(t, "the coverage", quarter.coverage, 0.7, 1)
	between(t, "the loss within the period", report.LossWithin, 1.8, 2.5)
	between(t, "the error there", serve(m, sales(0, 730, 0.2, 2, rnd)).loss, 1.8, 2.3)

	far := serve(m, sales(70*365, 1, 0.2, 2, rnd))
	between(t, "seventy years ahead, flagged", far.flagged("day"), 1, 1)
	between(t, "its coverage", far.coverage, 1, 1)
}

func TestSeventyYearsAheadOfASteadySeries(t *testing.T) {
	skipWhereFitsAreSlow(t)
	rnd := kit.Rand(1)
	m, _ := fitRecords(sales(0, 730, 0, 2, rnd), tabular.Options{})
	near, far := serve(m, sales(730, 90, 0, 2, rnd)), serve(m, sales(70*365, 1, 0, 2, rnd))
	between(t, "the width over the next quarter's", far.width/near.width, 10, math.Inf(1))
	between(t, "flagged", far.flagged("day"), 1, 1)
}

// The day of the year starts again on 1 January, and a rise must not.
func TestNoJumpAtNewYear(t *testing.T) {
	skipWhereFitsAreSlow(t)
	kit.Sweep(t, "years", []int{2, 1, 3}, 1, func(t *testing.T, years int) {
		n := 365 * years
		rnd := kit.Rand(1)
		m, _ := fitRecords(sales(0, n, 0.1, 1, rnd), tabular.Options{})
		p := serve(m, sales(n-1, 2, 0.1, 1, rnd)).predictions
		// A year's rise is 36.5, and the noise 1.
		between(t, fmt.Sprint("the jump after year ", years), p[1].Value-p[0].Value, -3, 3)
	})
}

func TestLaterRowsKeepTheirSeason(t *testing.T) {
	skipWhereFitsAreSlow(t)
	rnd := kit.Rand(1)
	rows := func(first, n int) [][]string {
		return kit.Records("day,y", n, func(i int) []any {
			return []any{day(first + i), 10*math.Sin(2*math.Pi*float64(first+i)/365.25) + rnd.NormFloat64()}
		})
	}
	m, _ := fitRecords(rows(0, 1095), tabular.Options{})
	// Without the season it would be over 7.
	between(t, "the error", serve(m, rows(1095, 135)).loss, 0.8, 2.5)
}

// A mistyped year must not put the rows that really come next within the period, nor a placeholder make a year seem many.
func TestStrayDatesAreNoPartOfThePeriod(t *testing.T) {
	skipWhereFitsAreSlow(t)
	for _, strays := range [][]string{
		{day(365 + 20)}, {"9999-12-31", "2201-03-31", "1900-01-01"}, slices.Repeat([]string{"9999-12-31"}, 40), slices.Repeat([]string{"1970-01-01"}, 8),
	} {
		rnd := kit.Rand(1)
		records := sales(0, 365, 0.2, 2, rnd)
		for k, date := range strays {
			records[20+7*k][0] = date
		}
		m, report := fitRecords(records, tabular.Options{})
		s := serve(m, sales(365, 40, 0.2, 2, rnd))
		between(t, strays[0]+": the error over the reported loss", s.loss/report.Loss, 0.5, 2)
		between(t, "the coverage", s.coverage, 0.7, 1)
	}
}

// With the trend left in, the day of the year takes it up in about one table of eight, and in some of these.
func TestNoJumpAfterTwoYearsOfGrowth(t *testing.T) {
	skipWhereFitsAreSlow(t)
	kit.Sweep(t, "seed", kit.Seeds(5), 1, func(t *testing.T, seed uint64) {
		rnd := rand.New(rand.NewPCG(seed, 7))
		rows := func(first, n int) [][]string {
			return kit.Records("day,y", n, func(i int) []any {
				return []any{day(first + i), fmt.Sprintf("%.4f", 100*math.Exp2(float64(first+i)/365)*math.Exp(0.03*rnd.NormFloat64()))}
			})
		}
		m, _ := fitRecords(rows(0, 730), tabular.Options{})
		// The truth is 400, with noise of 12. A year before it was 200.
		between(t, "1 January", serve(m, rows(730, 1)).predictions[0].Value, 380, 420)
	})
}

// The youngest have the least noise, and new rows are of every age.
func TestADateOfBirthIsInDoubt(t *testing.T) {
	skipWhereFitsAreSlow(t)
	rnd := kit.Rand(1)
	records := kit.Records("born,x,y", 600, func(i int) []any {
		x := rnd.NormFloat64()
		return []any{day(-30 * i), x, x + float64(i)/200*rnd.NormFloat64()}
	})
	_, report := fitRecords(records, tabular.Options{})
	kit.Near(t, "LossWithin", report.LossWithin, math.Sqrt(3), reportTolerance*math.Sqrt(3))
	if !strings.Contains(fmt.Sprint(report.Warnings), "their loss is LossWithin") {
		t.Errorf("the report is %+v", report)
	}
}

// A serial number and a second date are beyond their ranges in every later row, and so they were in the backtests.
func TestColumnsThatMoveWithTimeAreExpected(t *testing.T) {
	skipWhereFitsAreSlow(t)
	rnd := kit.Rand(1)
	rows := func(first, n int) [][]string {
		return kit.Records("ordered,shipped,serial,x,y", n, func(i int) []any {
			x := rnd.NormFloat64()
			return []any{day(first + i - 3), day(first + i), 7*(first+i) + rnd.IntN(7), x, x + rnd.NormFloat64()}
		})
	}
	m, report := fitRecords(rows(0, 800), tabular.Options{})
	flagged := func(p tabular.Prediction) bool { return p.Unseen != nil && !slices.Equal(p.Unseen, []string{"x"}) }
	if report.Time != "shipped" || slices.ContainsFunc(serve(m, rows(800, 100)).predictions, flagged) {
		t.Errorf("the time is %q, or a row within the horizon is flagged", report.Time)
	}
	between(t, "far serial numbers flagged", serve(m, rows(1100, 10)).flagged("serial"), 1, 1)
}
