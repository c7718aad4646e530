package main

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"log"
	"maps"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff/examples/internal/output"
	"github.com/rff/rff/examples/internal/pick"
	"github.com/rff/rff/examples/internal/table"
	"github.com/rff/rff/tabular"
)

// printSchema says what was read.
func printSchema(out *log.Logger, t *table.Table, s *schema) {
	header := "with no header"
	if t.Named {
		header = "under a header"
	}
	out.Printf("Read %d rows from %s, %s", len(t.Rows), t.File, header)
	if labels := s.Labels(); labels == nil {
		out.Printf("  Target:     %q, a number to fit by regression", s.Target())
	} else {
		out.Printf("  Target:     %q, with %d classes: %s", s.Target(), len(labels), pick.Excerpt(labels))
	}
	names := map[tabular.Kind][]string{}
	for _, c := range s.Columns() {
		names[c.Kind] = append(names[c.Kind], c.Name)
	}
	for _, group := range []struct {
		title string
		kind  tabular.Kind
	}{{"Numbers:", tabular.Number}, {"Categories:", tabular.Category}, {"Dates:", tabular.Date}, {"Ignored:", tabular.Ignored}} {
		if names[group.kind] != nil {
			out.Printf("  %-11s %s", group.title, pick.Excerpt(names[group.kind]))
		}
	}
}

func printNotes(out *log.Logger, tables ...*table.Table) {
	for _, t := range tables {
		for _, note := range t.Notes {
			out.Printf("Warning: %s: %s", t.File, note)
		}
	}
}

// printUnseenCategories warns of columns in which over one test row in 50 is new, as when
// the files spell or encode them in different ways.
func printUnseenCategories(out *log.Logger, s *schema, train, test *mat.Dense) (warned bool) {
	inputs := s.Inputs()
	for _, k := range s.Categorical() {
		seen := map[float64]bool{}
		for _, code := range mat.Col(nil, k, train) {
			if !math.IsNaN(code) {
				seen[code] = true
			}
		}
		codes := mat.Col(nil, k, test)
		unseen := floats.Count(func(code float64) bool { return !seen[code] && !math.IsNaN(code) }, codes)
		if len(seen) > 0 && 50*unseen > len(codes) {
			out.Printf("Warning: %d of %d test rows have a %q that training lacked", unseen, len(codes), inputs[k])
			warned = true
		}
	}
	return warned
}

// printImportance lists the columns that matter most, given the column and the share of each input.
func printImportance(out *log.Logger, inputs []string, shares []float64) {
	const most = 10
	importance := map[string]float64{}
	for k, name := range inputs {
		importance[name] += shares[k]
	}
	names := slices.Compact(inputs)
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(importance[b], importance[a]) })
	out.Printf("Importance of %d of %d columns:", min(most, len(names)), len(names))
	for _, name := range names[:min(most, len(names))] {
		out.Printf("  %5.1f%%  %s", 100*importance[name], name)
	}
}

// printError scores the predictions of the rows that have a target.
func printError(out *log.Logger, m *model, test rows, predicted []string) {
	var got, want []string
	for i, value := range test.targets {
		if value != "" {
			got = append(got, predicted[i])
			want = append(want, value)
		}
	}
	n := len(want)
	if n < len(test.targets) {
		out.Printf("Warning: %d of %d test rows have no %q, and are not scored", len(test.targets)-n, len(test.targets), m.Target())
	}
	if n == 0 {
		return
	}
	if m.classifier == nil {
		y := parseAll(want)
		rms := floats.Distance(parseAll(got), y, 2) / math.Sqrt(float64(n))
		out.Printf("Test error: %.4g RMS, where the targets' standard deviation is %.4g", rms, stat.PopStdDev(y, nil))
		return
	}
	known, unseen := map[string]bool{}, map[string]bool{}
	wrong := 0
	for _, label := range m.classifier.Classes() {
		known[m.labels[label]] = true
	}
	for i, class := range want {
		if got[i] != class {
			wrong++
		}
		if !known[class] {
			unseen[class] = true
		}
	}
	if len(unseen) > 0 {
		out.Printf("Warning: the test rows have labels that training lacked, which count as errors: %s; training had %s",
			pick.Excerpt(slices.Sorted(maps.Keys(unseen))), pick.Excerpt(slices.Sorted(maps.Keys(known))))
	}
	out.Printf("Test error: %.2f%% (%d of %d rows)", 100*float64(wrong)/float64(n), wrong, n)
}

// predictionsFile returns a CSV file of each test row's line and prediction, or none if path is empty.
func predictionsFile(path string, m *model, t *table.Table, predicted []string) []output.File {
	if path == "" {
		return nil
	}
	records := [][]string{{"line", m.Target()}}
	for i, row := range t.Rows {
		records = append(records, []string{strconv.Itoa(row.Line), predicted[i]})
	}
	var text bytes.Buffer
	_ = csv.NewWriter(&text).WriteAll(records) // a Buffer does not fail
	return []output.File{{Path: path, Data: text.Bytes()}}
}
