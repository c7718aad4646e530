package learnersuite

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/tabular"
)

// A mainColumn is a kind of column that decides most of the target.
type mainColumn struct {
	name string
	draw func(rnd *rand.Rand) (cell any, effect float64)
	far  float64 // a value well outside its range, at which the effect would be 5 times that; 0 if there is none
}

func line(draw func(rnd *rand.Rand) float64) func(*rand.Rand) (any, float64) {
	return func(rnd *rand.Rand) (any, float64) {
		x := draw(rnd)
		return x, 5 * x
	}
}

var mainColumns = []mainColumn{
	{"normal", line((*rand.Rand).NormFloat64), -8},
	{"units", line(func(rnd *rand.Rand) float64 { return float64(1 + rnd.IntN(100)) }), 150},
	{"skewed", line(func(rnd *rand.Rand) float64 { return math.Exp(rnd.NormFloat64()) }), 100},
	{"flag", line(func(rnd *rand.Rand) float64 { return float64(rnd.IntN(2)) }), 3},
	{"bowl", func(rnd *rand.Rand) (any, float64) {
		x := rnd.NormFloat64()
		return x, 5 * x * x
	}, 0},
	{"category", func(rnd *rand.Rand) (any, float64) {
		k := rnd.IntN(12)
		return fmt.Sprint("c", k), 5 * math.Sin(float64(k))
	}, 0},
}

// rows has an idle column too. Where show returns a cell, that stands in place of the main column's.
func (c mainColumn) rows(n int, rnd *rand.Rand, show func(i int) any) [][]string {
	return kit.Records("main,z,idle,y", n, func(i int) []any {
		cell, effect := c.draw(rnd)
		if shown := show(i); shown != nil {
			cell = shown
		}
		z := rnd.NormFloat64()
		return []any{cell, z, fmt.Sprint("i", rnd.IntN(4)), effect + z + rnd.NormFloat64()}
	})
}

func asIs(int) any            { return nil }
func all(v any) func(int) any { return func(int) any { return v } }

func TestUnlikeValues(t *testing.T) {
	skipWhereFitsAreSlow(t)
	for _, c := range mainColumns {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			rnd := kit.Rand(1)
			m, _ := fitRecords(c.rows(2000, rnd, asIs), tabular.Options{})
			like := c.rows(2000, rnd, asIs)
			usual, blank := serve(m, like), serve(m, c.rows(2000, rnd, all("")))
			kit.Near(t, "the usual coverage", usual.coverage, 0.9, standardErrors*0.3*math.Sqrt(1.0/1200+1.0/2000))
			between(t, "the usual rows flagged", usual.flagged("main"), 0, 0.002)
			// The allowance rests on 400 rows, so its coverage has a deviation of 0.015.
			between(t, "the coverage of blanks", blank.coverage, 0.85, 0.96)
			between(t, "the blanks flagged", blank.flagged("main"), 1, 1)

			for _, row := range like[1:] {
				row[2] = "new"
			}
			idle := serve(m, like)
			between(t, "the width of a new idle category", idle.width/usual.width, 0.9, 1.2)
			between(t, "its rows flagged", idle.flagged("idle"), 1, 1)
			if c.far == 0 {
				return
			}
			far := serve(m, kit.Records("main,z,idle,y", 1, func(int) []any { return []any{c.far, 0, "i0", 5 * c.far} }))
			between(t, "a far value flagged", far.flagged("main"), 1, 1)
			between(t, "its coverage", far.coverage, 1, 1)
			between(t, "its width over a blank's", far.width/blank.width, 1, math.Inf(1))
		})
	}
}

// However many blanks training had, one that is served is covered. Only the first is flagged.
func TestBlanksOfAnyFrequency(t *testing.T) {
	skipWhereFitsAreSlow(t)
	c, rnd := mainColumns[0], kit.Rand(1)
	for _, blanks := range []int{1, 20, 60, 400} {
		m, _ := fitRecords(c.rows(2000, rnd, func(i int) any {
			if i < blanks {
				return ""
			}
			return nil
		}), tabular.Options{})
		s := serve(m, c.rows(2000, rnd, all("")))
		between(t, fmt.Sprint("the coverage after ", blanks), s.coverage, 0.78, 0.96)
		between(t, "the blanks flagged", s.flagged("main"), 0, 0)
	}
}

func TestNewCustomers(t *testing.T) {
	skipWhereFitsAreSlow(t)
	text := func(k int) any { return fmt.Sprint("c", k) }
	number := func(k int) any { return k }
	for _, kind := range []struct {
		name            string
		id              func(int) any
		customers, each int
		traits          float64 // 0 leaves their columns constant
		flagged         bool
		isLong          bool // for a variation on another kind
	}{
		{"text", text, 100, 8, 0, true, false},
		{"with traits", text, 100, 8, 1, true, false},
		{"many", text, 1000, 6, 1, true, true},
		{"few", text, 6, 100, 0, true, false},
		{"numbered", number, 100, 8, 0, false, false},
		{"numbered with traits", number, 100, 8, 1, false, true},
		{"only traits", all(""), 100, 8, 1, false, false},
	} {
		t.Run(kind.name, func(t *testing.T) {
			if kind.isLong {
				kit.SkipUnlessLong(t)
			}
			t.Parallel()
			// The old have even numbers, and the new odd ones among them.
			rows := func(parity, customers, each int, rnd *rand.Rand) [][]string {
				effects, ages, incomes := normals(customers, rnd), normals(customers, rnd), normals(customers, rnd)
				return kit.Records("customer,age,income,x,y", customers*each, func(i int) []any {
					k, x := i/each, rnd.NormFloat64()
					return []any{kind.id(2*(k%kind.customers) + parity), kind.traits * ages[k], kind.traits * incomes[k], x, 5*effects[k] + 2*x + rnd.NormFloat64()}
				})
			}
			between(t, "the coverage", meanOver(3, func(rnd *rand.Rand) float64 {
				m, _ := fitRecords(rows(0, kind.customers, kind.each, rnd), tabular.Options{})
				s := serve(m, rows(1, 2000, 1, rnd))
				if kind.flagged != (s.flagged("customer") == 1) {
					t.Errorf("%v of the new customers are flagged", s.flagged("customer"))
				}
				return s.coverage
			}), 0.8, 0.99)
		})
	}
}

// Half a degree is new to a model of whole degrees, but no harder.
func TestValuesBetweenSmoothLevelsCostNothing(t *testing.T) {
	skipWhereFitsAreSlow(t)
	rnd := kit.Rand(1)
	rows := func(fraction float64) [][]string {
		return kit.Records("degrees,y", 2000, func(i int) []any {
			x := float64(i%30) + fraction*float64(min(1, 29-i%30))
			return []any{x, 3*x + rnd.NormFloat64()}
		})
	}
	m, _ := fitRecords(rows(0), tabular.Options{})
	between(t, "the width of halves", serve(m, rows(0.5)).width/serve(m, rows(0)).width, 0.95, 1.15)
}

// Copies make every column look like a code that the others are fixed for. Their effects are smooth all the same.
func TestCopiesAreNotCustomers(t *testing.T) {
	skipWhereFitsAreSlow(t)
	rnd := kit.Rand(1)
	rows := func(n int) [][]string {
		return kit.Records("a,b,c,y", n, func(int) []any {
			x := normals(3, rnd)
			return []any{x[0], x[1], x[2], 10*(x[0]+x[1]+x[2]) + rnd.NormFloat64()}
		})
	}
	records, fresh := rows(400), rows(2000)
	once, _ := fitRecords(records, tabular.Options{})
	twice, _ := fitRecords(slices.Concat(records, records[1:]), tabular.Options{})
	between(t, "the width with copies", serve(twice, fresh).width/serve(once, fresh).width, 0.9, 1.15)
}

func TestAFarValueDoesNotVouchForTheGap(t *testing.T) {
	skipWhereFitsAreSlow(t)
	c, rnd := mainColumns[1], kit.Rand(1)
	records := c.rows(1000, rnd, asIs)
	records[1][0] = "9999"
	for _, row := range records[2:22] {
		row[0] = "-999"
	}
	m, _ := fitRecords(records, tabular.Options{})
	for units, flagged := range map[float64]float64{150: 1, -25: 1, 50: 0, 9999: 0, -999: 0} {
		s := serve(m, kit.Records("main,z,idle,y", 1, func(int) []any { return []any{units, 0, "i0", max(0, 5*units)} }))
		between(t, fmt.Sprint(units, " flagged"), s.flagged("main"), flagged, flagged)
		if flagged == 1 {
			between(t, "its coverage", s.coverage, 1, 1)
		}
	}
}

func TestGapsInTheWeekAndTheDay(t *testing.T) {
	skipWhereFitsAreSlow(t)
	rnd := kit.Rand(1)
	records := kit.Records("at,y", 600, func(i int) []any { // nights, and no Wednesday; day 0 is a Friday
		return []any{fmt.Sprintf("%s %02d:00", day(i/48*7+[]int{0, 1, 2, 3, 4, 6}[i/8%6]), (22+i%8)%24), rnd.NormFloat64()}
	})
	m, _ := fitRecords(records, tabular.Options{})
	for at, unseen := range map[string]bool{day(11) + " 23:30": false, day(12) + " 23:00": true, day(11) + " 13:00": true} {
		if p := kit.Must(m.PredictRow(map[string]any{"at": at})); unseen != (p.Unseen != nil) {
			t.Errorf("%s has %+v", at, p)
		}
	}
}

// Their errors are in step if the columns are, and not otherwise.
func TestSeveralBlanks(t *testing.T) {
	skipWhereFitsAreSlow(t)
	for _, shared := range []float64{0, 3} {
		rnd := kit.Rand(1)
		rows := func(isBlank bool) [][]string {
			return kit.Records("a,b,c,y", 2000, func(int) []any {
				z := normals(5, rnd)
				a, b, c := z[0]+shared*z[3], z[1]+shared*z[3], z[2]+shared*z[3]
				if isBlank {
					return []any{"", "", "", 3*(a+b+c) + z[4]}
				}
				return []any{a, b, c, 3*(a+b+c) + z[4]}
			})
		}
		m, _ := fitRecords(rows(false), tabular.Options{})
		between(t, "the coverage", serve(m, rows(true)).coverage, 0.85, 0.96)
	}
}

func TestAClassifierFlagsTheSameRows(t *testing.T) {
	skipWhereFitsAreSlow(t)
	rnd := kit.Rand(1)
	records := kit.Records("day,x,town,y", 400, func(i int) []any { return []any{day(i), rnd.Float64(), fmt.Sprint("t", i%3), rnd.IntN(2)} })
	rows := [][]string{
		records[0][:3],
		{day(5), "0.5", "t1"}, {day(440), "1.05", "t1"}, {day(500), "0.5", "t1"}, {day(-100), "", "t1"}, {day(410), "2", "t9"}, {"", "-1", ""},
	}
	want := "[] [] [day] [day x] [x town] [day x town] "
	for _, task := range []tabular.Task{tabular.Classify, tabular.Regress} {
		m, _ := fitRecords(records, tabular.Options{Task: task})
		got := ""
		for _, p := range kit.Must(m.Predict(rows)) {
			got += fmt.Sprint(p.Unseen, " ")
		}
		if got != want {
			t.Errorf("%v flags %s, want %s", task, got, want)
		}
	}
}
