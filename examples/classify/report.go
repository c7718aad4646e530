package main

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff"
	"github.com/rff/rff/examples/internal/cli"
	"github.com/rff/rff/examples/internal/input"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/tabular"
)

// printFit says what was read, how well it was fitted, and which columns matter most.
func (p *program) printFit(t *input.Table, s *tabular.Schema, r tabular.Report) {
	const mostColumns = 10
	task := "a number to fit by regression"
	if labels := s.Labels(); labels != nil {
		task = fmt.Sprintf("with %d classes: %s", len(labels), errs.Excerpt(labels))
	}
	p.out.Printf("Read %d rows from %s\n  Target:     %q, %s", len(t.Records)-1, t.File, s.Target(), task)
	byKind := map[tabular.Kind][]string{}
	for _, c := range s.Columns() {
		byKind[c.Kind] = append(byKind[c.Kind], c.Name)
	}
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		p.out.Printf("  %-11s %s", []string{"Ignored:", "Numbers:", "Categories:", "Dates:"}[kind], errs.Excerpt(byKind[kind]))
	}
	for _, warning := range r.Warnings {
		p.warnings.Print(warning)
	}
	names := slices.Compact(s.Inputs())
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(r.Importance[b], r.Importance[a]) })
	p.out.Printf("Held-out loss: %.4g, against a constant's %.4g\nImportance of %d of %d columns:", r.Loss, r.Baseline, min(mostColumns, len(names)), len(names))
	for _, name := range names[:min(mostColumns, len(names))] {
		p.out.Printf("  %5.1f%%  %s", 100*r.Importance[name], name)
	}
}

// firstLine is that of the first row, under the header.
const firstLine = 2

// predict scores the predictions for a table and writes them. lines has that of each row, unless the table is a whole file.
func (p *program) predict(m *model, t *input.Table, lines []int) error {
	predictions, err := m.predict(t)
	if err == nil {
		err = p.score(m.schema, t, predictions)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", t.File, err)
	}
	labels, unseen := m.schema.Labels(), map[string]int{}
	header := []string{"line", asText(m.schema.Target())}
	for _, label := range labels {
		header = append(header, "p("+label+")")
	}
	if m.fitted == nil { // a pair gives only the prediction
		header = header[:2]
	} else if labels == nil {
		header = append(header, "low", "high")
	}
	records := [][]string{header}
	for i, q := range predictions {
		record, numbers := []string{strconv.Itoa(i + firstLine), asText(q.Label)}, q.Probabilities
		if labels == nil {
			record, numbers = record[:1], []float64{q.Value, q.Low, q.High}
		}
		if lines != nil {
			record[0] = strconv.Itoa(lines[i])
		}
		for _, v := range numbers {
			record = append(record, strconv.FormatFloat(v, 'f', -1, 64))
		}
		records = append(records, record[:len(header)])
		for _, name := range q.Unseen {
			unseen[name]++
		}
	}
	for _, name := range slices.Sorted(maps.Keys(unseen)) {
		p.warnings.Printf("%d of %d test rows have a %q that is unlike training's", unseen[name], len(predictions), name)
	}
	if p.predictions == "" {
		return nil
	}
	var text bytes.Buffer
	_ = csv.NewWriter(&text).WriteAll(records) // a Buffer does not fail
	return cli.WriteFile(p.predictions, text.Bytes())
}

// formula matches what a spreadsheet would run, which asText puts an apostrophe before. A signed number is none.
var formula = regexp.MustCompile(`(?s)^([=@\t\r]|[-+].*[^\d.])`)

func asText(text string) string { return formula.ReplaceAllString(text, "'$0") }

// score prints the error on the rows that have a target. A label that training lacked counts as an error.
func (p *program) score(s *tabular.Schema, t *input.Table, predictions []tabular.Prediction) error {
	targets, err := s.Targets(t.Records)
	labels := s.Labels()
	if errors.Is(err, rff.ErrShape) && p.predictions != "" { // to predict needs no target
		return nil
	}
	if errors.Is(err, rff.ErrNonFinite) && labels != nil {
		p.warnings.Printf("labels that training lacked count as errors: %v", err)
		for _, row := range t.Records[1:] {
			y, _ := s.Targets([][]string{t.Records[0], row})
			targets = append(targets, append(y, -1)[0])
		}
	} else if err != nil {
		return err
	}
	var known, squares []float64
	wrong := 0
	for i, y := range targets {
		if math.IsNaN(y) {
			continue
		}
		known, squares = append(known, y), append(squares, math.Pow(predictions[i].Value-y, 2))
		if labels != nil && (y < 0 || labels[int(y)] != predictions[i].Label) {
			wrong++
		}
	}
	if len(known) < len(targets) {
		p.warnings.Printf("%d of %d test rows have no %q, and are not scored", len(targets)-len(known), len(targets), s.Target())
	}
	if known != nil && labels == nil {
		p.out.Printf("Test error: %.4g RMS, where the targets' standard deviation is %.4g", math.Sqrt(stat.Mean(squares, nil)), stat.PopStdDev(known, nil))
	} else if known != nil {
		p.out.Printf("Test error: %.2f%% (%d of %d rows)", 100*float64(wrong)/float64(len(known)), wrong, len(known))
	}
	return nil
}
