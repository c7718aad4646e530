package report

import (
	"math"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func row(name string, figures map[string]float64) Row { return Row{[]string{name}, figures} }

func TestTableShowsRatiosAndGaps(t *testing.T) {
	table := Table{Labels: []string{"case"}, Columns: append(Times("a", "b", "absent", "ours"), Ratio("best / ours", "ours", "a", "b"))}
	got := table.Markdown([]Row{
		row("both", map[string]float64{"a": 3, "b": 0.5, "ours": 0.25}),
		row("one", map[string]float64{"b": 9.996e-6, "ours": 2e-5}),
		row("neither", map[string]float64{"ours": 1}),
	})
	want := `| case | a | b | ours | best / ours |
|---|---|---|---|---|
| both | 3.00 s | 500 ms | 250 ms | 2.00x |
| one | - | 10.0 µs | 20.0 µs | 0.500x |
| neither | - | - | 1.00 s | - |
`
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	if got := table.Markdown(nil); got != "" {
		t.Errorf("no rows give\n%s", got)
	}
}

func TestSummariesAreGeometricMeansAndMedians(t *testing.T) {
	columns := Times("full", "gap", "plain")
	columns[0].Summarise = true
	columns[1].Summarise = true
	small := Group{Name: "small", Keep: func(r Row) bool { return r.Case[0] != "c" }}
	got := Table{Labels: []string{"case"}, Columns: columns, Groups: []Group{small}}.Markdown([]Row{
		row("c", map[string]float64{"full": 128, "plain": 1}),
		row("a", map[string]float64{"full": 1, "gap": 2}),
		row("b", map[string]float64{"full": 4, "gap": 18}),
	})
	want := `| **all**: geometric mean (median) | 8.00 s (4.00 s) | - |  |
| **small**: geometric mean (median) | 2.00 s (2.50 s) | 6.00 s (10.0 s) |  |
`
	if !strings.HasSuffix(got, want) {
		t.Errorf("got\n%swant it to end in\n%s", got, want)
	}
}

func TestMergeKeepsOtherRowsAndJobs(t *testing.T) {
	path := filepath.Join(t.TempDir(), "results.json")
	timed := func(name string, seconds float64) Row {
		r := row(name, map[string]float64{})
		r.Set("ours", seconds)
		r.Set("missing", math.NaN())
		return r
	}
	for _, step := range []struct {
		job  string
		rows []Row
	}{{"first", []Row{timed("a", 1), timed("b", 2)}}, {"second", []Row{timed("a", 3)}}, {"first", []Row{timed("c", 4), timed("a", 5)}}} {
		results, err := Load(path)
		if err != nil {
			t.Fatal(err)
		}
		results.Merge(step.job, Run{Rows: step.rows})
		if err := results.Save(path); err != nil {
			t.Fatal(err)
		}
	}
	want := Results{"first": {Rows: []Row{timed("a", 5), timed("b", 2), timed("c", 4)}}, "second": {Rows: []Row{timed("a", 3)}}}
	if got, err := Load(path); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestFillChangesOnlyWhatIsMarked(t *testing.T) {
	tables := map[string]string{"a": "new\n"}
	const want = "before\n<!-- benchmark: a -->\n\nnew\n\n<!-- end -->\nafter\n"
	for _, page := range []string{want, "before\n<!-- benchmark: a -->\nold\n<!-- end -->\nafter\n"} {
		if got, err := Fill(page+page, tables); got != want+want || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
	}
	const empty = "before\n<!-- benchmark: a -->\n<!-- end -->\nafter\n"
	if got, err := Fill(want, map[string]string{"a": ""}); got != empty || err != nil {
		t.Errorf("an empty table gives %q, %v", got, err)
	}
	for _, page := range []string{"<!-- benchmark: b -->\n<!-- end -->", "<!-- benchmark: a -->\ntext", "<!-- benchmark: a -->\ntext\n" + want} {
		if _, err := Fill(page, tables); err == nil {
			t.Errorf("%q is accepted", page)
		}
	}
}
