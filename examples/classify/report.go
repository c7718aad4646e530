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
)

// printSchema says what was read.
func printSchema(out *log.Logger, t *table.Table, s *schema) {
	header := "with no header"
	if t.Named {
		header = "under a header"
	}
	out.Printf("Read %d rows from %s, %s", len(t.Rows), t.File, header)
	if s.Classes == nil {
		out.Printf("  Target:     %q, a number to fit by regression", s.target())
	} else {
		var classes []string
		for _, label := range slices.Sorted(maps.Keys(s.Classes)) {
			classes = append(classes, s.Classes[label])
		}
		out.Printf("  Target:     %q, with %d classes: %s", s.target(), len(classes), pick.Excerpt(classes))
	}
	for _, group := range []struct {
		title string
		role  role
	}{{"Numbers:", number}, {"Categories:", category}, {"Ignored:", ignored}} {
		if names := s.names(group.role); names != nil {
			out.Printf("  %-11s %s", group.title, pick.Excerpt(names))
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

// printUnseenCategories warns of columns that the test rows mostly spell in another way.
func printUnseenCategories(out *log.Logger, s *schema, train, test rows) {
	inputs := s.inputs()
	for _, k := range s.categorical() {
		seen := map[float64]bool{}
		for _, code := range mat.Col(nil, k, train.x) {
			seen[code] = true
		}
		codes := mat.Col(nil, k, test.x)
		if unseen := floats.Count(func(code float64) bool { return !seen[code] && !math.IsNaN(code) }, codes); 2*unseen > len(codes) {
			out.Printf("Warning: %d of %d test rows have a %q that training lacked", unseen, len(codes), inputs[k])
		}
	}
}

// printImportance lists the columns that matter most.
func printImportance(out *log.Logger, names []string, importance []float64) {
	const most = 10
	order := make([]int, len(names))
	for k := range order {
		order[k] = k
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(importance[b], importance[a]) })
	out.Printf("Importance of %d of %d columns:", min(most, len(names)), len(names))
	for _, k := range order[:min(most, len(names))] {
		out.Printf("  %5.1f%%  %s", 100*importance[k], names[k])
	}
}

// printError scores the predictions of the rows that have a target.
func printError(out *log.Logger, m *model, test rows, predicted []string) {
	var got, want []string
	for i, value := range test.targets {
		if value != "" {
			got, want = append(got, predicted[i]), append(want, value)
		}
	}
	n := len(want)
	if n < len(test.targets) {
		out.Printf("Warning: %d of %d test rows have no %q, and are not scored", len(test.targets)-n, len(test.targets), m.target())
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
	known, unseen, wrong := map[string]bool{}, map[string]bool{}, 0
	for _, label := range m.classifier.Classes() {
		known[m.Classes[label]] = true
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
	records := [][]string{{"line", m.target()}}
	for i, row := range t.Rows {
		records = append(records, []string{strconv.Itoa(row.Line), predicted[i]})
	}
	var text bytes.Buffer
	_ = csv.NewWriter(&text).WriteAll(records) // a Buffer does not fail
	return []output.File{{Path: path, Data: text.Bytes()}}
}
