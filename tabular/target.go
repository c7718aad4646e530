package tabular

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/rff/rff/internal/cell"
	"github.com/rff/rff/internal/errs"
)

// A target is the reading of the column to predict, a Number or a Category.
type target struct {
	column
	position int             // among the records' columns
	labels   []string        // nil for a regression
	classes  []int           // what a saved classifier calls each label; ascending
	byInput  map[float64]int // the index of each label, by its value or code
}

const (
	fewClasses   = 20  // Detect takes so many whole numbers for classes, if they repeat
	manyClasses  = 100 // and warns that so many could be
	rowsPerClass = 5   // if they have so many rows each
)

// value returns a trimmed cell's value or the index of its label, or NaN if it is missing.
func (t *target) value(text string) (float64, error) {
	var v [1]float64
	err := t.read(v[:], text)
	if err != nil || t.labels == nil || math.IsNaN(v[0]) {
		return v[0], err
	}
	if k, ok := t.byInput[v[0]]; ok && (t.Kind == cell.Number || t.AnyCase || text == t.labels[k]) {
		return float64(k), nil
	}
	return 0, fmt.Errorf("is not among the labels of training, %s", errs.Excerpt(t.labels))
}

// setLabels sets the labels, which are given by class.
func (t *target) setLabels(byClass map[int]string) {
	t.classes = slices.Sorted(maps.Keys(byClass))
	if t.Kind == cell.Category {
		t.Categories = slices.Sorted(maps.Values(byClass))
		t.Index()
	}
	t.byInput = map[float64]int{}
	for k, class := range t.classes {
		t.labels = append(t.labels, byClass[class])
		var v [1]float64
		if t.read(v[:], byClass[class]) == nil {
			t.byInput[v[0]] = k
		}
	}
}

// readTarget chooses the task and the labels, and drops the rows without a target from in.rows.
func (in *inference) readTarget() (err error) {
	t := &in.schema.target
	t.position = in.roles.target
	c := in.column(t.position, nil)
	c.IsTarget = true
	c.IsAmount = in.opts.Task == Regress
	t.name = c.Name
	if t.Reading, err = c.Type(); err != nil {
		return err
	}
	if err := in.chooseTask(c); err != nil {
		return err
	}
	in.schema.warnings = append(in.schema.warnings, c.Warnings...)
	var kept []int
	in.targets = make([]float64, len(in.records))
	for i, row := range in.rows {
		in.targets[row], _ = t.value(c.Cells[i]) // it takes the cells that it was typed from
		if !math.IsNaN(in.targets[row]) {
			kept = append(kept, row)
		}
	}
	if len(kept) < len(in.rows) {
		in.warn("left out %d of %d rows that have no %q", len(in.rows)-len(kept), len(in.rows), t.name)
	}
	in.rows = kept
	return nil
}

// chooseTask gives the target its labels, unless it is amounts.
func (in *inference) chooseTask(c *cell.Column) error {
	t := &in.schema.target
	spellings, rows := in.distinctNumbers(c)
	isWhole := true
	for v := range spellings {
		isWhole = isWhole && v == math.Trunc(v) && math.Abs(v) < min(cell.MaxWhole, math.MaxInt)
	}
	labels := slices.Sorted(maps.Values(spellings))
	if len(labels) >= 2 && !in.areClasses(len(labels), rows, isWhole) {
		return nil
	}
	// Labels are numbers only if that loses none of them.
	isLost := func(v cell.Value) bool {
		n, _ := cell.ParseNumeral(v.Text, t.Mark)
		return n.Boolean || math.Abs(n.Value) >= cell.MaxWhole || in.opts.Task == Classify && t.Missing != nil
	}
	if t.Kind == cell.Number && in.opts.Task != Regress && (c.TwoSpellings() != nil || slices.ContainsFunc(c.Values(), isLost)) {
		t.Reading = c.AsText()
	}
	if t.Kind == cell.Category {
		labels, isWhole = t.Categories, false
		rows = len(c.Cells) - count(c.Cells, cell.Missing)
	}
	switch {
	case len(labels) < 2:
		return errs.Parameter("the target, %q, has the values %q, and needs at least two; Options.Target chooses another column", t.name, labels)
	case in.opts.Task == Regress:
		return errs.Parameter("Options.Task = Regress needs numbers that are not in Options.Categorical, but the target, %q, holds %s", t.name, errs.Excerpt(labels))
	case in.opts.Task == Detect && !c.IsText && cell.SeldomRepeats(len(labels), rows):
		return errs.Parameter("the target, %q, has %d different values in %d rows, which look like names, not classes: %s; "+
			"choose another column with Options.Target, or say Options.Task = Classify", t.name, len(labels), rows, errs.Excerpt(labels))
	}
	byClass := maps.Collect(slices.All(labels)) // text is numbered in its order
	if isWhole {                                // such numbers are their own classes
		clear(byClass)
		for v, label := range spellings {
			byClass[int(v)] = label
		}
	}
	t.setLabels(byClass)
	return nil
}

// distinctNumbers returns the first spelling of each number in the target, and counts
// their rows. Unless classes are asked for, it stops once they are too many to be such.
func (in *inference) distinctNumbers(c *cell.Column) (spellings map[float64]string, rows int) {
	spellings = map[float64]string{}
	for _, text := range c.Cells {
		if in.schema.target.Kind != cell.Number || len(spellings) > manyClasses && in.opts.Task != Classify {
			break
		}
		if v, _ := in.schema.target.Number(text); !math.IsNaN(v) {
			if spellings[v] == "" {
				spellings[v] = strings.Clone(text)
			}
			rows++
		}
	}
	return spellings, rows
}

// areClasses is the one rule for the task, given k distinct numbers in so many rows.
func (in *inference) areClasses(k, rows int, isWhole bool) bool {
	name := in.schema.target.name
	switch {
	case in.opts.Task != Detect || !isWhole:
		return in.opts.Task == Classify
	case k == 2:
		return true
	case k <= fewClasses && !cell.SeldomRepeats(k, rows):
		in.warn("the %d whole numbers in %q are taken as classes; if they are amounts, say Options.Task = Regress", k, name)
		return true
	case k <= fewClasses || k <= manyClasses && rows >= rowsPerClass*k:
		in.warn("the %d whole numbers in %q are taken as amounts; if they are classes, say Options.Task = Classify", k, name)
	}
	return false
}
