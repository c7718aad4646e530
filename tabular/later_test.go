package tabular_test

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/rff/rff"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/learn"
	"github.com/rff/rff/tabular"
)

// How well later rows are served is tested in internal/learnersuite.

func date(day int) string {
	return time.Date(2024, 1, 1+day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
}

// visits has so many distinct days. Most rows have no date of leaving, which is the latest.
func visits(days int) [][]string {
	rnd := kit.Rand(1)
	return kit.Records("born,seen,left,week,town,y", 80, func(i int) []any {
		left := ""
		if i%4 == 0 {
			left = date(500 + i)
		}
		return []any{date(-9000 - rnd.IntN(9000)), date(i % days), left, i % days, cycle("Ulm", "Bonn")(i), rnd.NormFloat64()}
	})
}

func TestWhichColumnIsTheTime(t *testing.T) {
	for _, tc := range []struct {
		days          int
		opts          tabular.Options
		want, warning string
	}{
		{40, tabular.Options{}, "seen", ""},
		{40, tabular.Options{Time: "WEEK"}, "week", ""},
		{40, tabular.Options{Time: "left"}, "left", ""},
		{40, tabular.Options{Ignore: []string{"seen"}}, "born", ""},
		{40, tabular.Options{Ignore: []string{"seen", "born"}}, "", ""},
		{9, tabular.Options{}, "", ""},
		{9, tabular.Options{Time: "week"}, "", `too few rows of "week" differ in time`},
	} {
		_, report := fit(visits(tc.days), tc.opts)
		if report.Time != tc.want || (report.Loss == report.LossWithin) != (tc.want == "") {
			t.Errorf("%d days and %+v give %+v", tc.days, tc.opts, report)
		}
		if tc.warning != "" {
			wantWarning(t, report.Warnings, tc.warning)
		}
	}
}

func TestTimeMustBeAnInput(t *testing.T) {
	for _, opts := range []tabular.Options{
		{Time: "when"}, {Time: "town"}, {Time: "y", Target: "y"}, {Time: "seen", Group: "seen"},
		{Time: "seen", Ignore: []string{"seen"}}, {Time: "week", Categorical: []string{"week"}},
	} {
		kit.Is(t, kit.Err(tabular.Infer(visits(40), opts)), rff.ErrParameter, "Options.Time")
	}
	// Nor is it the target for being last, or a name for being a count.
	s := kit.Must(tabular.Infer(kit.Records("y,t", 50, func(i int) []any { return []any{math.Sin(float64(i)), i} }), tabular.Options{Time: "t"}))
	if s.Target() != "y" || s.Warnings() != nil {
		t.Errorf("the target is %q, with the warnings %q", s.Target(), s.Warnings())
	}
}

func TestAwkwardDatedTables(t *testing.T) {
	for name, tc := range map[string]struct {
		row  func(i int) []any
		time string
	}{
		"a class that comes last":     {func(i int) []any { return []any{date(i), []string{"a", "b", "new"}[max(i%2, i/95*2)]} }, "day"},
		"one class until the end":     {func(i int) []any { return []any{date(i), cycle("a", "b")(i / 98)} }, ""},
		"nearly all on the last day":  {func(i int) []any { return []any{date(min(i, 9)), float64(i%7) + 0.5} }, "day"},
		"a target that stops varying": {func(i int) []any { return []any{date(i), float64(max(0, 5-i)) + 0.5} }, "day"},
		"some days missing":           {func(i int) []any { return []any{cycle(date(i), date(i), "")(i), float64(i%7) + 0.5} }, "day"},
	} {
		m, report := fit(kit.Records("day,y", 100, tc.row), tabular.Options{})
		kit.Finite(t, []float64{report.Loss, report.Baseline, report.LossWithin}, nil)
		if report.Time != tc.time {
			t.Errorf("%s: the report is %+v", name, report)
		}
		if report.Time == "" {
			wantWarning(t, report.Warnings, "to test a fit on later ones")
		}
		for _, p := range kit.Must(m.Predict(parse("day\n2024-01-05\n2024-05-01\n9999-01-01\n0001-01-01\n\"\"\n"))) {
			kit.Must(json.Marshal(p))
		}
	}
}

func TestFarNumbersKeepIntervalsFinite(t *testing.T) {
	m, _ := fit(kit.Records("t,x,y", 120, func(i int) []any { return []any{float64(i) / 1e3, 1e-9 * float64(i%13), i + i%13} }), tabular.Options{Time: "t"})
	for _, far := range []float64{math.MaxFloat64, -math.MaxFloat64} {
		p := kit.Must(m.PredictRow(map[string]any{"t": far, "x": far}))
		kit.Finite(t, []float64{p.Value, p.Low, p.High}, nil)
		if !slices.Equal(p.Unseen, []string{"t", "x"}) {
			t.Errorf("%v has %+v", far, p)
		}
	}
}

func TestDatedFitIsTheSameOnAnyWorkers(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(16)) // a fit uses no more
	records := rents(2500, 1)
	if testing.Short() {
		records = rents(120, 1)
	}
	saved := func(t *testing.T, workers int) string {
		var last learn.Progress
		m, report := fit(records, tabular.Options{Workers: workers, Progress: func(p learn.Progress) { last = p }})
		if last.Stage != "later rows" || last.Done != last.Total {
			t.Errorf("the last progress on %d workers was %+v", workers, last)
		}
		return fmt.Sprint(string(kit.Must(m.MarshalBinary())), report)
	}
	want := saved(t, 1)
	kit.Sweep(t, "workers", []int{5, 2, 16}, 1, func(t *testing.T, workers int) {
		if saved(t, workers) != want {
			t.Errorf("%d workers give another file or report than one", workers)
		}
	})
}

// Columns and rows are read side by side, and the first fault is still the one that is reported.
func TestTheFirstBadColumnIsReportedOnAnyWorkers(t *testing.T) {
	records := kit.Records("a,b,c,y", 20000, func(i int) []any { return []any{i % 97, i % 89, i % 83, i % 79} })
	records[19000][1], records[5][2] = "Inf", "Inf"
	for _, workers := range []int{1, 2, 5, 16} {
		kit.Is(t, kit.Err(tabular.Infer(records, tabular.Options{Workers: workers})), rff.ErrNonFinite, `"b" in row 19000`)
	}
}

// A batch may mix rows within the period and after it.
func TestEachRowGoesToItsOwnFit(t *testing.T) {
	m, _ := rentModel()
	records := rents(12, 2)
	for i, row := range records[1:] {
		row[5] = date(300 + 40*(i%4))
	}
	for i, want := range kit.Must(m.Predict(records)) {
		if got := kit.Must(m.Predict([][]string{records[0], records[1+i]}))[0]; !reflect.DeepEqual(got, want) {
			t.Errorf("row %d alone has %+v, and among others %+v", 1+i, got, want)
		}
	}
}

// summer is the offset of central Europe, in hours, with the changes of 2024 and 2025.
func summer(t time.Time) int {
	offset := 1
	for k, change := range []string{"2024-03-31T01", "2024-10-27T01", "2025-03-30T01", "2025-10-26T01"} {
		if t.UTC().Format(time.RFC3339) >= change {
			offset = 2 - k%2
		}
	}
	return offset
}

func TestTimesGoByTheClockOfTraining(t *testing.T) {
	at := func(t time.Time, hours int) time.Time { return t.In(time.FixedZone("", 3600*hours)) }
	fixed := func(hours int) func(time.Time) int { return func(time.Time) int { return hours } }
	for _, tc := range []struct {
		name, layout string
		days         int
		offset       func(time.Time) int
		served       string
		want         float64 // the hour
	}{
		{"UTC", time.RFC3339, 30, fixed(0), "2024-01-09T21:00:00+09:00", 12},
		{"UTC, served an hour off", time.RFC3339, 30, fixed(0), "2024-07-09T13:00:00+01:00", 12},
		{"UTC by name", "2006-01-02 15:04:05 UTC", 30, fixed(0), "2024-01-09T21:00:00+09:00", 12},
		{"PostgreSQL's form", "2006-01-02 15:04:05-07", 30, fixed(-5), "2024-02-09T12:00:00Z", 7},
		{"text with no offset", time.RFC3339, 30, fixed(-5), "2024-02-09 12:00", 12},
		{"winter", time.RFC3339, 366, summer, "2024-12-09T12:00:00Z", 13},
		{"summer", time.RFC3339, 366, summer, "2024-07-09T21:00:00+09:00", 14},
		{"the next summer", time.RFC3339, 366, summer, "2025-03-30T12:00:00Z", 14},
		{"a summer never seen", time.RFC3339, 60, summer, "2024-07-09T14:00:00+02:00", 14},
		{"London's next winter", time.RFC3339, 200, func(t time.Time) int { return summer(t) - 1 }, "2024-11-09T14:00:00Z", 14},
		{"one odd row", time.RFC3339, 30, func(t time.Time) int { return 2 * (1 - min(1, t.YearDay()%20+t.Hour()/5)) }, "2024-01-09T21:00:00+09:00", 12},
		{"one site, and then another", time.RFC3339, 30, func(t time.Time) int { return t.YearDay() / 15 * 3 }, "2024-02-09T06:00:00Z", 6},
		{"no offset in training", time.DateTime, 30, fixed(0), "2024-01-09T21:00:00+09:00", 21},
		{"many places", time.RFC3339, 30, func(t time.Time) int { return t.Hour() % 3 }, "2024-01-09T21:00:00+09:00", 21},
	} {
		records := kit.Records("at,y", tc.days*24/5, func(i int) []any {
			instant := time.Date(2024, 1, 1, 5*i, 0, 0, 0, time.UTC)
			return []any{at(instant, tc.offset(instant)).Format(tc.layout), i}
		})
		s := reloaded(kit.Must(tabular.Infer(records, tabular.Options{})))
		x := kit.Must(s.Matrix([][]string{{"at"}, {tc.served}})).RawRowView(0)
		kit.Near(t, tc.name, x[len(x)-1], tc.want, 0)
	}
}

func TestOneInstantHasOnePrediction(t *testing.T) {
	m, _ := fit(kit.Records("at,y", 120, func(i int) []any {
		return []any{time.Date(2024, 1, 1, i, 0, 0, 0, time.UTC).Format(time.RFC3339), fmt.Sprint(i%24, ".5")}
	}), tabular.Options{})
	for _, hours := range []int{30, 130} {
		instant := time.Date(2024, 1, 1, hours, 0, 0, 0, time.UTC)
		want := kit.Must(m.PredictRow(map[string]any{"at": instant}))
		tokyo := instant.In(time.FixedZone("JST", 9*3600))
		for _, value := range []any{tokyo, tokyo.Format(time.RFC3339)} {
			if got := kit.Must(m.PredictRow(map[string]any{"at": value})); !reflect.DeepEqual(got, want) {
				t.Errorf("%v gives %+v, and in UTC %+v", value, got, want)
			}
		}
	}
}
