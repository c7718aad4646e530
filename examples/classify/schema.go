package main

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/rff/rff/examples/internal/pick"
	"github.com/rff/rff/examples/internal/table"
)

// A role is what a column is to the model.
type role string

const (
	number   role = "number"
	category role = "category"
	ignored  role = "ignored"
	target   role = "target"
)

type column struct {
	Name string `json:"name"`
	Role role   `json:"role"`
}

// A schema says how a table becomes the model's inputs, and what its labels stand for.
type schema struct {
	Columns    []column       `json:"columns"` // all of the training file's
	Named      bool           `json:"named"`   // whether that file had a header
	TextTarget bool           `json:"text_target"`
	Classes    map[int]string `json:"classes,omitempty"` // by label; nil for a regression
}

// names returns the names of the columns that have one of the roles, in order.
func (s *schema) names(roles ...role) (names []string) {
	for _, c := range s.Columns {
		if slices.Contains(roles, c.Role) {
			names = append(names, c.Name)
		}
	}
	return names
}

func (s *schema) inputs() []string { return s.names(number, category) }
func (s *schema) target() string   { return s.names(target)[0] }

// categorical returns the positions of the categories among the inputs.
func (s *schema) categorical() (positions []int) {
	k := 0
	for _, c := range s.Columns {
		if c.Role == category {
			positions = append(positions, k)
		}
		if c.Role == category || c.Role == number {
			k++
		}
	}
	return positions
}

// newSchema gives each column of the training table its role. It removes the rows that have no
// target from t, and adds to its notes what the user should check.
func newSchema(t *table.Table, c config) (*schema, error) {
	ignore, err := pick.Find(t.Layout, c.ignore...)
	if err != nil {
		return nil, fmt.Errorf("-ignore: %w", err)
	}
	categorical, err := pick.Find(t.Layout, c.categorical...)
	if err != nil {
		return nil, fmt.Errorf("-categorical: %w", err)
	}
	wanted := pick.AllBut(t.Layout, ignore...)
	if len(wanted) < 2 {
		return nil, fmt.Errorf("%s: need at least two columns, an input and the target, but have %q; check -ignore and -separator", t.File, pick.Names(t.Layout, wanted))
	}
	y := wanted[len(wanted)-1]
	if c.target != "" {
		found, err := pick.Find(t.Layout, c.target)
		if err != nil {
			return nil, fmt.Errorf("-target: %w", err)
		}
		if y = found[0]; slices.Contains(ignore, y) {
			return nil, fmt.Errorf("-ignore names the target, %q", t.Names[y])
		}
	}

	s := &schema{Named: t.Named}
	for _, name := range t.Names {
		s.Columns = append(s.Columns, column{name, ignored})
	}
	s.Columns[y].Role = target
	if err := s.chooseTask(t, y, c.task, slices.Contains(categorical, y)); err != nil {
		return nil, err
	}
	if s.TextTarget {
		noteSpellings(t, y)
	}
	numeric, text, empty := pick.ByType(t, pick.AllBut(t.Layout, append(ignore, y)...))
	if empty != nil {
		t.Notes = append(t.Notes, "left out the empty "+pick.Excerpt(pick.Names(t.Layout, empty)))
	}
	for i, j := range slices.Concat(numeric, text) {
		s.Columns[j].Role = number
		if i >= len(numeric) || slices.Contains(categorical, j) {
			s.Columns[j].Role = category
		}
		noteDoubts(t, j, s.Columns[j].Role == category)
	}
	if s.inputs() == nil {
		return nil, fmt.Errorf("%s: no column but the target has values", t.File)
	}
	return s, nil
}

// manyClasses is the number of distinct whole numbers past which they may be a count or a price.
const manyClasses = 20

// chooseTask decides from the target, column y, between classes and a regression, and labels the classes.
func (s *schema) chooseTask(t *table.Table, y int, task string, categorical bool) error {
	numeric, _, _ := pick.ByType(t, []int{y})
	// True and False are numbers to the reader, and names here.
	s.TextTarget = categorical || numeric == nil || slices.ContainsFunc(t.Rows, func(row table.Row) bool { return strings.EqualFold(row.Cells[y], "true") })
	targets, err := s.targets(t, y)
	if err != nil {
		return err
	}
	distinct, kept := map[string]bool{}, t.Rows[:0]
	for i, value := range targets {
		if value != "" {
			distinct[value], kept = true, append(kept, t.Rows[i])
		}
	}
	name, n, values := t.Names[y], len(kept), slices.Sorted(maps.Keys(distinct))
	if t.Rows = kept; n < len(targets) {
		t.Notes = append(t.Notes, fmt.Sprintf("left out %d of %d rows that have no %q", len(targets)-n, len(targets), name))
	}

	whole := map[int]string{}
	for _, value := range values {
		// From 2^53 on, distinct labels can round to the same float64.
		if label, err := strconv.Atoi(value); err == nil && !s.TextTarget && math.Abs(float64(label)) < 1<<53 {
			whole[label] = value
		}
	}
	switch k := len(values); {
	case k < 2:
		return fmt.Errorf("%s: the target, %q, has the values %q, and needs at least two; -target chooses another column", t.File, name, values)
	case task == "regress" && s.TextTarget:
		return fmt.Errorf("%s: -task regress needs numbers, but the target, %q, holds %s", t.File, name, pick.Excerpt(values))
	case task == "regress", task == "" && !s.TextTarget && len(whole) < k:
		return nil
	case task == "" && (k > manyClasses && 5*k > n || k > 5 && 2*k > n):
		return fmt.Errorf("%s: the target, %q, has %d different values in %d rows, which looks like a count or a name, not classes; "+
			"choose another column with -target, or say -task regress or -task classify", t.File, name, k, n)
	case task == "" && k > manyClasses && !s.TextTarget:
		t.Notes = append(t.Notes, fmt.Sprintf("the %d whole numbers in %q are taken as classes; if they are amounts, say -task regress", k, name))
	}
	// Whole numbers are their own labels. Anything else is numbered in order.
	if s.Classes = whole; len(whole) < len(values) {
		s.Classes = maps.Collect(slices.All(values))
	}
	return nil
}

// targets returns column y with each number in one spelling, and "" where a value is missing.
func (s *schema) targets(t *table.Table, y int) ([]string, error) {
	values := make([]string, len(t.Rows))
	for i, row := range t.Rows {
		if s.TextTarget {
			if !table.Missing(row.Cells[y]) {
				values[i] = row.Cells[y]
			}
			continue
		}
		v, err := t.Number(row, y)
		if err != nil {
			return nil, withRemedy(err)
		}
		if !math.IsNaN(v) {
			values[i] = formatNumber(v)
		}
	}
	return values, nil
}

func formatNumber(v float64) string { return strconv.FormatFloat(v+0, 'f', -1, 64) } // -0 + 0 is 0

func withRemedy(err error) error {
	if errors.Is(err, table.ErrNotNumber) {
		return fmt.Errorf("%w; when fitting, -categorical takes a column as text, and -ignore leaves it out", err)
	}
	return err
}
