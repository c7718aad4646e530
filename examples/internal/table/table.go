// Package table reads the files that the example programs take: CSV as spreadsheets, pandas,
// R and NumPy save it. docs/examples.md lists the forms. What is in doubt is an error that
// names the line, the cause and the flag that settles it.
package table

import (
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/mat"
)

// A Layout is what the top of a file says about its rows.
type Layout struct {
	File  string
	Names []string // distinct; "column 3" where the file gives none
	Named bool     // whether the file has a header
	Notes []string // what was left out, for the user to be told

	offset    int // index columns left out before Names
	separator rune
	decimal   string // Options.Decimal
	mark      markSeen
}

// Errorf returns an error at a line of the file.
func (l *Layout) Errorf(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", l.File, line, fmt.Errorf(format, args...))
}

// Match returns the column of each name, in any letter case if none is exact.
func (l *Layout) Match(names ...string) ([]int, error) {
	exact, folded := map[string]int{}, map[string]int{}
	for j, name := range slices.Backward(l.Names) {
		exact[name], folded[strings.ToLower(name)] = j, j
	}
	var columns []int
	for _, name := range names {
		j, ok := exact[name]
		if !ok {
			j, ok = folded[strings.ToLower(name)]
			ok = ok && !slices.Contains(names, l.Names[j])
		}
		if !ok {
			return nil, fmt.Errorf("%s has no column %q; it has %s", l.File, name, Excerpt(l.Names))
		}
		columns = append(columns, j)
	}
	return columns, nil
}

// Find is Match for what a user types, which may also be a position counted from 1.
func (l *Layout) Find(names ...string) (columns []int, err error) {
	for _, name := range names {
		found, err := l.Match(strings.TrimSpace(name))
		if err != nil {
			position, _ := strconv.Atoi(name)
			if found = []int{position - 1 - l.offset}; found[0] < 0 || found[0] >= len(l.Names) {
				return nil, err
			}
		}
		columns = append(columns, found...)
	}
	return columns, nil
}

// Excerpt lists the first few names, and counts the rest.
func Excerpt(names []string) string {
	const most = 8
	var quoted []string
	for _, name := range names[:min(most, len(names))] {
		quoted = append(quoted, fmt.Sprintf("%.40q", name))
	}
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), len(names)-most)
	}
	return strings.Join(quoted, ", ")
}

// A Table is a file of at least one row, held as text. So a column that is not
// asked for can hold anything.
type Table struct {
	Layout
	Rows []Row
}

// ReadFile reads the table in the file at path.
func ReadFile(path string, opts Options) (*Table, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return Read(f, path, opts)
}

// Read reads a table from r, which holds the file of that name.
func Read(r io.Reader, name string, opts Options) (*Table, error) {
	s, err := NewScanner(r, name, opts)
	if err != nil {
		return nil, err
	}
	t := &Table{Layout: s.Layout}
	for {
		row, err := s.Next()
		if err == io.EOF {
			return t, nil
		} else if err != nil {
			return nil, err
		}
		t.Rows = append(t.Rows, row)
	}
}

// ReadNumbers reads a file in which every cell is a number or missing.
func ReadNumbers(path string) (names []string, x *mat.Dense, err error) {
	t, err := ReadFile(path, Options{})
	if err != nil {
		return nil, nil, err
	}
	x, err = t.Numbers(t.Except())
	return t.Names, x, err
}

// Except returns all columns but the given ones.
func (l *Layout) Except(columns ...int) (rest []int) {
	for j := range l.Names {
		if !slices.Contains(columns, j) {
			rest = append(rest, j)
		}
	}
	return rest
}

// NamesOf returns the names of some columns.
func (l *Layout) NamesOf(columns []int) (names []string) {
	for _, j := range columns {
		names = append(names, l.Names[j])
	}
	return names
}

// ByType sorts columns into those that are meant as numbers, those of text, and those
// without a value. At least half of the values of the first kind look like numbers, so
// that a stray word among them is reported, and does not turn them into categories.
func (t *Table) ByType(columns []int) (numeric, text, empty []int) {
	for _, j := range columns {
		var numbers, words, either int
		for _, row := range t.Rows {
			switch cell := row.Cells[j]; {
			case likeNumber(cell):
				numbers++
			case Missing(cell):
			case noNumber.MatchString(cell):
				either++
			default:
				words++
			}
		}
		switch {
		case words > numbers, numbers == 0 && either > 0:
			text = append(text, j)
		case numbers > 0:
			numeric = append(numeric, j)
		default:
			empty = append(empty, j)
		}
	}
	return numeric, text, empty
}

// Numeric returns the numeric ones among some columns, of which there must be one, and notes the rest.
func (t *Table) Numeric(columns []int) ([]int, error) {
	numeric, text, empty := t.ByType(columns)
	if numeric == nil {
		return nil, fmt.Errorf("%s has no column of numbers to use; read with %q between fields, its columns are %s", t.File, t.separator, Excerpt(t.Names))
	}
	if text != nil {
		t.Notes = append(t.Notes, "left out the text in "+Excerpt(t.NamesOf(text)))
	}
	if empty != nil {
		t.Notes = append(t.Notes, "left out the empty "+Excerpt(t.NamesOf(empty)))
	}
	return numeric, nil
}

// Numbers parses one or more columns, as Values does.
func (t *Table) Numbers(columns []int, categorical ...int) (*mat.Dense, error) {
	x := mat.NewDense(len(t.Rows), len(columns), nil)
	for i, row := range t.Rows {
		if err := t.Values(x.RawRowView(i), row, columns, categorical); err != nil {
			return nil, err
		}
	}
	return x, t.Finish()
}

// Complete is Numbers without the rows that lack a value, which it notes.
func (t *Table) Complete(columns []int) (*mat.Dense, error) {
	x, err := t.Numbers(columns)
	if err != nil {
		return nil, err
	}
	n, gap := 0, ""
	for i, row := range t.Rows {
		if k := slices.IndexFunc(x.RawRowView(i), math.IsNaN); k < 0 {
			x.SetRow(n, x.RawRowView(i))
			n++
		} else if gap == "" {
			gap = fmt.Sprintf("first %q on line %d", t.Names[columns[k]], row.Line)
		}
	}
	if n == 0 {
		return nil, fmt.Errorf("%s: every row lacks a value, %s", t.File, gap)
	} else if gap != "" {
		t.Notes = append(t.Notes, fmt.Sprintf("left out %d of %d rows that lack a value, %s", len(t.Rows)-n, len(t.Rows), gap))
	}
	return x.Slice(0, n, 0, len(columns)).(*mat.Dense), nil
}
