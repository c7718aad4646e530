// Package cell holds the rules by which the text of a table's column is typed and parsed. [Column.Type] tries
// each of the forms in turn, and returns a [Reading]: plain data, which parses any later cell in the same way.
package cell

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rff/rff/internal/errs"
)

// A Kind is what a column holds.
type Kind int

// The kinds. Those of package tabular have the same numbers.
const (
	Empty Kind = iota
	Number
	Category
	Date
)

// forms are the ways to read a column, which takes the first that fits. fit fills in a Reading. Its
// error is for cells that the form reads in two ways, since a later form would hide that.
var forms = []struct {
	kind Kind
	fit  func(*Column, *Reading) (bool, error)
}{
	{Number, (*Column).fitPlain},      // -1234.5
	{Date, (*Column).fitDates},        // 2024-04-13, 13/04/24 15:04, 20240413, Apr-24
	{Number, (*Column).fitTimesOfDay}, // 21:29, 9:29 PM
	{Number, (*Column).fitAmounts},    // $1,200, 1,5 kg, 1.5M, <1, true
	{Category, (*Column).fitText},
}

// A File is a reader through which the examples tell tabular.ReadCSV that there is a header, and learn its layout.
type File struct {
	io.Reader
	HasHeader bool
	Separator rune
	Lines     []int // of each record; 0 for the header
}

// A Column is the cells that are to be typed, and what is known of them.
type Column struct {
	Name  string
	Cells []string // trimmed
	Rows  []int    // the number of each, for messages

	Mark        string // the decimal mark that the rest of the table shows, or ""
	IsMarkGiven bool   // an option has said that it is the comma
	DateLayout  string
	IsText      bool // it is categories, whatever it looks like
	IsAmount    bool // it is not categories, however much its numbers look like codes
	IsTarget    bool // it is not dates

	Warnings []string
	values   []Value
	nearMiss string // why a form that read much of the column did not fit
}

// Type returns the reading of the first form that fits. It is Empty if every cell is missing.
func (c *Column) Type() (Reading, error) {
	for _, form := range forms {
		if c.IsText && form.kind != Category || c.IsTarget && form.kind == Date {
			continue
		}
		r := Reading{Kind: form.kind}
		if fits, err := form.fit(c, &r); fits || err != nil {
			return r, err
		}
	}
	return Reading{}, nil
}

func (c *Column) warn(format string, args ...any) {
	c.Warnings = append(c.Warnings, fmt.Sprintf(format, args...))
}

// A Value is one distinct cell of a column, with the number of its rows and the first of them.
type Value struct {
	Text       string
	Count, Row int
}

// Values returns the distinct cells, in the order of their first rows.
func (c *Column) Values() []Value {
	if c.values != nil {
		return c.values
	}
	index := map[string]int{}
	for i, text := range c.Cells {
		k, seen := index[text]
		if !seen {
			k = len(c.values)
			index[text] = k
			c.values = append(c.values, Value{Text: text, Row: c.Rows[i]})
		}
		c.values[k].Count++
	}
	return c.values
}

// count returns the number of values whose text matches, and that of their rows.
func count(values []Value, match func(string) bool) (n, rows int) {
	for _, v := range values {
		if match == nil || match(v.Text) {
			n, rows = n+1, rows+v.Count
		}
	}
	return n, rows
}

// What tells numbers or dates with gaps from categories, some of which look like those. All count distinct cells.
const (
	gapWords       = 5  // a column has only so many ways to say "unknown"
	gapsWithDigits = 2  // of which so many may be like "ca. 5"; more are codes
	slipsPer       = 50 // and one value in so many may be mistyped
)

// A survey parts the values that are not missing into those that a form reads, and strays.
type survey struct{ read, strays []Value }

// survey stops once the form cannot fit.
func (c *Column) survey(reads func(Value) bool) (s survey) {
	for _, v := range c.Values() {
		switch {
		case NoNumber(v.Text):
		case len(s.strays) > gapWords+len(c.values)/slipsPer:
			return s
		case reads(v):
			s.read = append(s.read, v)
		default:
			s.strays = append(s.strays, v)
		}
	}
	return s
}

// fits reports whether the strays are few enough to be gaps.
func (s survey) fits() bool {
	slips := len(s.read) / slipsPer
	withDigits, _ := count(s.strays, hasDigit)
	unexplained, _ := count(s.strays, IsUnexplained)
	return len(s.strays) <= gapWords+slips && withDigits <= gapsWithDigits+slips && unexplained < len(s.read)
}

// conclude returns fits. It takes the strays of a form that fits for missing values, and notes a near miss of one that does not.
func (c *Column) conclude(r *Reading, s survey, fits bool) bool {
	const nearMiss = 3 // the most rows of strays for each that is read
	what := map[Kind]string{Number: "numbers", Date: "dates"}[r.Kind]
	_, readRows := count(s.read, nil)
	_, strayRows := count(s.strays, nil)
	switch {
	case strayRows > 0 && fits:
		r.Missing = sortedTexts(s.strays)
		c.warn("%q is read as %s, with %s taken for missing in %d of %d rows, first in row %d; Options.Categorical takes it as text",
			c.Name, what, errs.Excerpt(r.Missing), strayRows, len(c.Cells), s.strays[0].Row)
	case strayRows > 0 && strayRows <= nearMiss*readRows:
		c.nearMiss = fmt.Sprintf("%q is read as text, since beside %s such as %.40q it holds %.40q in row %d; if it is %[2]s, correct such cells",
			c.Name, what, s.read[0].Text, s.strays[0].Text, s.strays[0].Row)
	}
	return fits
}

// sortedTexts copies the texts, so that a Reading keeps no record alive.
func sortedTexts(values []Value) (texts []string) {
	for _, v := range values {
		texts = append(texts, strings.Clone(v.Text))
	}
	slices.Sort(texts)
	return texts
}
