package tabular

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/rff/rff/internal/cell"
	"github.com/rff/rff/internal/errs"
)

// A target is the reading of the column to predict. Its kind is Number, or Category for text.
type target struct {
	column
	position int      // among the records' columns
	labels   []string // nil for a regression
	classes  []int    // what a saved classifier calls each label; ascending

	byText  map[string]int  // the index of each label
	byValue map[float64]int // the same, for a Number
}

const (
	fewClasses   = 20  // Detect takes so many whole numbers for classes
	manyClasses  = 100 // and warns that so many could be
	rowsPerClass = 5   // if they have so many rows each

	// A marker such as NA is a label, like North America, in one of so many rows. Gaps are rarer.
	markerIsLabel = 4
)

// read returns a trimmed cell's value or the index of its label, or NaN if it is missing.
func (t *target) read(text string) (float64, error) {
	if k, ok := t.byText[text]; ok {
		return float64(k), nil
	}
	if t.kind == Number {
		v, err := t.number(text)
		if err != nil || t.labels == nil || math.IsNaN(v) {
			return v, err
		}
		if k, ok := t.byValue[v]; ok {
			return float64(k), nil
		}
	}
	if cell.Missing(text) {
		return math.NaN(), nil
	}
	return 0, fmt.Errorf("is not among the labels of training, %s", excerpt(t.labels))
}

// setLabels sets the labels, which are given by class.
func (t *target) setLabels(byClass map[int]string) {
	t.classes = slices.Sorted(maps.Keys(byClass))
	t.byText = map[string]int{}
	t.byValue = map[float64]int{}
	for k, class := range t.classes {
		label := byClass[class]
		t.labels = append(t.labels, label)
		t.byText[label] = k
		if t.kind != Number {
			continue
		}
		if v, err := t.number(label); err == nil {
			t.byValue[v] = k
		}
	}
}

// numbered gives labels the classes 0, 1, 2 in the order of their text.
func numbered(labels []string) map[int]string {
	slices.Sort(labels)
	return maps.Collect(slices.All(labels))
}

// readTarget chooses the task and the labels, and drops the rows without a target from in.rows.
func (in *inference) readTarget() error {
	t := &in.schema.target
	t.position = in.roles.target
	t.name = in.header.names[t.position]
	t.mark = in.schema.mark
	cells := in.cells(t.position)
	if !in.readPlainAmounts(cells) {
		if err := in.readTallied(in.tally(cells)); err != nil {
			return err
		}
	}
	kept := make([]int, 0, len(cells))
	for i, text := range cells {
		if v, _ := t.read(text); !math.IsNaN(v) {
			kept = append(kept, in.rows[i])
		}
	}
	if len(kept) < len(cells) {
		in.warn("left out %d of %d rows that have no %q", len(cells)-len(kept), len(cells), t.name)
	}
	in.rows = kept
	return nil
}

// readPlainAmounts makes the target that of a regression if it is plainly one, which takes no tally.
func (in *inference) readPlainAmounts(cells []string) bool {
	t := &in.schema.target
	if in.opts.Task == Classify || in.roles.categorical[t.position] {
		return false
	}
	numbers := plainNumbers(cells, in.schema.mark)
	distinct := map[float64]bool{}
	for _, v := range numbers {
		distinct[v] = true
		if len(distinct) > manyClasses {
			t.kind = Number
			in.checkPlainTotal(cells, numbers)
			return true
		}
	}
	return false
}

func (in *inference) readTallied(values []value) error {
	numeric, err := in.readTargetAsNumbers(values)
	switch {
	case err != nil:
		return err
	case numeric:
		return in.chooseTask(values)
	}
	return in.readLabels(values)
}

// readTargetAsNumbers makes the target a Number if its values are numbers, and are not
// meant as text.
func (in *inference) readTargetAsNumbers(values []value) (bool, error) {
	t := &in.schema.target
	task := in.opts.Task
	if in.roles.categorical[t.position] {
		return false, nil
	}
	if task != Regress && slices.ContainsFunc(values, func(v value) bool { return cell.Boolean(v.text) }) {
		return false, nil
	}
	if task == Classify {
		s := surveyNumbers(values, in.schema.mark)
		_, _, versions := twoSpellings(textsOf(values))
		tooLong := slices.ContainsFunc(s.numbers, func(n numeral) bool { return math.Abs(n.Value) >= cell.MaxWhole })
		if len(s.words)+len(s.bare) > 0 || versions || tooLong {
			return false, nil
		}
	}
	return in.readNumbers(&t.column, values, task == Regress)
}

// chooseTask decides between classes and a regression for a target of numbers.
func (in *inference) chooseTask(values []value) error {
	t := &in.schema.target
	spelling := map[float64]string{} // the first of each number
	whole := true
	rows := 0
	for _, v := range values {
		number, _ := t.number(v.text)
		if math.IsNaN(number) {
			continue
		}
		if _, seen := spelling[number]; !seen {
			spelling[number] = v.text
		}
		whole = whole && number == math.Trunc(number) && math.Abs(number) < cell.MaxWhole
		rows += v.count
	}
	k := len(spelling)
	if k < 2 {
		return t.tooFewValues(slices.Collect(maps.Values(spelling)))
	}
	task := in.opts.Task
	if task == Detect {
		task = in.detectTask(k, rows, whole)
	}
	if task == Regress {
		return nil
	}
	// Whole numbers are their own classes, where an int holds them.
	byClass := map[int]string{}
	var labels []string
	for number, text := range spelling {
		label := strings.Clone(text)
		labels = append(labels, label)
		if whole && number >= math.MinInt && number <= math.MaxInt {
			byClass[int(number)] = label
		}
	}
	if len(byClass) < k {
		byClass = numbered(labels)
	}
	t.setLabels(byClass)
	return nil
}

// detectTask returns the task for k distinct numbers in so many rows.
func (in *inference) detectTask(k, rows int, whole bool) Task {
	name := in.schema.target.name
	switch {
	case !whole:
		return Regress
	case k == 2:
		return Classify
	case k <= fewClasses:
		in.warn("the %d whole numbers in %q are taken as classes; if they are amounts, say Options.Task = Regress", k, name)
		return Classify
	case k <= manyClasses && rows >= rowsPerClass*k:
		in.warn("the %d whole numbers in %q are taken as amounts; if they are classes, say Options.Task = Classify", k, name)
	}
	return Regress
}

// readLabels makes the target a Category.
func (in *inference) readLabels(values []value) error {
	t := &in.schema.target
	t.kind = Category
	labels := slices.Clone(without(values, cell.Missing))
	amongWords := slices.ContainsFunc(labels, func(v value) bool {
		_, isNumber := cell.ParseNumber(v.text, in.schema.mark)
		return !isNumber
	})
	for _, v := range values {
		if amongWords && v.text != "" && cell.Missing(v.text) && markerIsLabel*v.count >= len(in.rows) {
			in.warn("%q in %d of %d rows of %q is taken as a class; if it is a missing value, leave those cells empty", v.text, v.count, len(in.rows), t.name)
			labels = append(labels, v)
		}
	}
	slices.SortFunc(labels, func(a, b value) int { return cmp.Compare(a.row, b.row) })
	texts := textsOf(labels)
	forced := in.roles.categorical[t.position]
	switch {
	case len(labels) < 2:
		return t.tooFewValues(texts)
	case in.opts.Task == Regress && forced:
		return errs.Parameter("Options.Task = Regress needs numbers, but the target, %q, is in Options.Categorical", t.name)
	case in.opts.Task == Regress:
		return errs.Parameter("Options.Task = Regress needs numbers, but the target, %q, holds %s", t.name, excerpt(texts))
	case in.opts.Task == Detect && !forced && seldomRepeats(len(labels), countRows(labels)):
		return errs.Parameter("the target, %q, has %d different values in %d rows, which look like names, not classes: %s; "+
			"choose another column with Options.Target, or say Options.Task = Classify", t.name, len(labels), countRows(labels), excerpt(texts))
	}
	in.checkSpellings(t.name, labels)
	if !forced {
		in.checkMix(t.name, labels)
	}
	t.setLabels(numbered(texts))
	return nil
}

func (t *target) tooFewValues(values []string) error {
	return errs.Parameter("the target, %q, has the values %q, and needs at least two; Options.Target chooses another column", t.name, values)
}
