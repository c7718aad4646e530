package tabular

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rff/rff/internal/cell"
)

// This file holds the checks that change no reading, and only warn.

const (
	fewRows   = 10 // under this, that values are distinct or add up says nothing
	mostCodes = 64 // numbers with more spellings are amounts, where 1.1 and 1.10 are no surprise

	totalTolerance = 1e-3 // a total is of the values before they were rounded
)

var (
	// idName matches such names as Id, row_id and PassengerId, and pandas' index.
	idName = regexp.MustCompile(`(?i:(^|[^\pL])(id|index|key|no))$|\p{Ll}I[dD]$`)
	// likeDate matches short text that has a day, a month and a year, or a time and a year.
	likeDate = regexp.MustCompile(`^.{0,20}(\b(19|20)\d\d\D\d\d?\D\d|\b\d\d?\W+(\d\d?|\pL{3,9})\W+(19|20)\d\d\b|\d:\d\d.{0,16}\b(19|20)\d\d\b)`)
	// totalLabel matches what a spreadsheet puts beside its sums.
	totalLabel = regexp.MustCompile(`(?i)^((grand |sub-?)?totals?|sum):?$`)
)

// namesRows reports whether text with so many distinct values has a new one in nine rows of ten.
func namesRows(distinct, rows int) bool { return rows >= fewRows && distinct >= rows-rows/10 }

// seldomRepeats reports whether the values have under two rows each.
func seldomRepeats(distinct, rows int) bool { return rows >= fewRows && 2*distinct > rows }

func (in *inference) warnOfIdentifier(name string) {
	in.warn("%q looks as if it only names the rows, so that nothing sound is learned from it; Options.Ignore %[1]q leaves it out", name)
}

// checkHeader warns of a first row that looks like data, and of values under no name.
func (in *inference) checkHeader() {
	numbers := 0
	for j, name := range in.header.names {
		if _, ok := cell.Plain(name, in.schema.mark); ok {
			numbers++
		}
		if name == "" && slices.ContainsFunc(in.cells(j), func(text string) bool { return text != "" }) {
			in.warn("left out column %d, which has no name", j+1)
		}
	}
	if 2*numbers >= len(in.header.names) {
		in.warn("the first record is taken as the header, but holds numbers: %s", excerpt(in.header.names))
	}
}

// checkCategories warns of what may be wrong with a Category.
func (in *inference) checkCategories(name string, values []value, forced bool) {
	if !forced {
		in.checkMix(name, values)
		in.checkUnreadDates(name, values)
	}
	if namesRows(len(values), len(in.rows)) { // readInputs leaves it out
		return
	}
	if seldomRepeats(len(values), len(in.rows)) {
		in.warnOfIdentifier(name)
	}
	in.checkSpellings(name, values)
}

// checkUnreadDates warns of text that looks like dates, in its first value and its last.
func (in *inference) checkUnreadDates(name string, values []value) {
	if likeDate.MatchString(values[0].text) && likeDate.MatchString(values[len(values)-1].text) {
		in.warn("%q is read as text, but %.40q looks like a date; Options.DateLayout gives the form of its dates, if they have one", name, values[0].text)
	}
}

// checkMix warns of text of which at least a quarter is numbers.
func (in *inference) checkMix(name string, values []value) {
	var numbers []value
	for _, v := range values {
		// A few like 1st and 4WD are plainly categories.
		if n, ok := cell.ParseNumber(v.text, in.schema.mark); ok && (!n.Joined || len(values) > fewNumbers) {
			numbers = append(numbers, v)
		}
	}
	if 4*countRows(numbers) < countRows(values) {
		return
	}
	s := surveyNumbers(values, in.schema.mark)
	if others := slices.Concat(s.words, s.bare); len(others) > 0 {
		in.warn("%q is read as text, since beside numbers such as %.40q it holds %.40q in row %d; if it is amounts, correct such cells",
			name, s.numbers[0].text, others[0].text, others[0].row)
	}
}

// checkSpellings warns of the first two values that differ only in letter case, by a final period or
// in how they write a number, and of the first that is not UTF-8. Some codes differ by no more.
func (in *inference) checkSpellings(name string, values []value) {
	if k := slices.IndexFunc(values, func(v value) bool { return !utf8.ValidString(v.text) }); k >= 0 {
		in.warn("%q holds %.40q in row %d, which is not UTF-8, and so matches only the same bytes", name, values[k].text, values[k].row)
	}
	first := map[any]string{}
	for _, v := range values {
		var key any = strings.TrimSuffix(fold(v.text), ".")
		if number, ok := cell.CodeValue(v.text); ok {
			key = number
		}
		if other, seen := first[key]; seen {
			in.warn("%q holds both %+.40q and, in row %d, %+.40q, which count as different values", name, other, v.row, v.text)
			return
		}
		first[key] = v.text
	}
}

// twoSpellings returns two cells that are one number, as 1.1 and 1.10 or 7 and 007 are, in a column
// of few numbers. 4 and 4.0 do not count.
func twoSpellings(cells []string) (a, b string, found bool) {
	first := map[float64]string{}
	for _, text := range cells {
		v, ok := cell.Plain(text, cell.Point)
		if !ok || strings.ContainsAny(text, "eE+") || v <= 0 {
			continue
		}
		spelling := text
		if whole, fraction, _ := strings.Cut(text, "."); strings.Trim(fraction, "0") == "" {
			spelling = whole
		}
		if other, seen := first[v]; !seen {
			first[v] = spelling
		} else if other != spelling && !found {
			a, b, found = other, spelling, true
		}
		if len(first) > mostCodes {
			return "", "", false
		}
	}
	return a, b, found
}

// checkCodes warns of numbers that are written as codes are. The first rows are enough to show it.
func (in *inference) checkCodes(name string, cells []string) {
	const headRows, codeDigits = 1000, 3
	head := cells[:min(len(cells), headRows)]
	if a, b, found := twoSpellings(head); found {
		in.warn("%q holds both %.40q and %.40q, which count as one number; if they are codes, name it in Options.Categorical", name, a, b)
		return
	}
	for _, text := range head {
		if len(text) >= codeDigits && text[0] == '0' && strings.Trim(text, "0123456789") == "" {
			in.warn("%q is read as a number, but %.40q looks like a code; if it is, name the column in Options.Categorical", name, text)
			return
		}
	}
}

// isIdentifier reports whether numbers are whole and distinct, and are in order, have no gaps
// or stand under such a name.
func isIdentifier(name string, numbers []float64) bool {
	if len(numbers) < fewRows || slices.ContainsFunc(numbers, func(v float64) bool { return v != math.Trunc(v) }) {
		return false
	}
	noGaps := slices.Max(numbers)-slices.Min(numbers) == float64(len(numbers)-1)
	if !noGaps && !slices.IsSorted(numbers) && !idName.MatchString(name) {
		return false
	}
	return len(slices.Compact(slices.Sorted(slices.Values(numbers)))) == len(numbers)
}

// checkThousands warns if every mark in a column could be read in two ways, and the reading
// is not the one to expect: money seldom has three decimals.
func (in *inference) checkThousands(c *column, numbers []numeral) {
	k := slices.IndexFunc(numbers, func(n numeral) bool { return n.Doubtful })
	settled := slices.ContainsFunc(numbers, func(n numeral) bool { return n.Marked && !n.Doubtful })
	if k < 0 || settled || c.mark == cell.Comma {
		return
	}
	n := numbers[k]
	if n.Grouped && !cell.Currency(c.unit) || !n.Grouped && c.unit != "" {
		in.warn("column %q in row %d: %.40q is read as %v; if commas are decimal and points group thousands, say Options.DecimalComma",
			c.name, n.row, n.text, n.Value)
	}
}

// checkPlainTotal is checkTotal for some cells and their plainNumbers.
func (in *inference) checkPlainTotal(cells []string, numbers []float64) {
	if last := len(numbers) - 1; !cell.NoNumber(cells[len(cells)-1]) {
		in.checkTotal(numbers[:last], 0, numbers[last])
	}
}

// checkTotalOf is checkTotal for the tally of a Number.
func (in *inference) checkTotalOf(c *column, values []value) {
	last := values[len(values)-1]
	if last.row != in.rows[len(in.rows)-1] {
		return
	}
	others := make([]float64, 0, len(values))
	repeats := 0.0
	for _, v := range values[:len(values)-1] {
		if number, _ := c.number(v.text); !math.IsNaN(number) {
			others = append(others, number)
			repeats += float64(v.count-1) * number
		}
	}
	number, _ := c.number(last.text)
	in.checkTotal(others, repeats, number)
}

// checkTotal notes a last row that is larger than all others, and is their sum with their repeats.
func (in *inference) checkTotal(others []float64, repeats, last float64) {
	if len(in.rows) < fewRows || in.totalRow > 0 {
		return
	}
	sum := repeats
	for _, v := range others {
		if math.Abs(v) >= math.Abs(last) {
			return
		}
		sum += v
	}
	if math.Abs(sum-last) < totalTolerance*math.Abs(last) {
		in.totalRow = in.rows[len(in.rows)-1]
	}
}

// checkTotalLabel notes a row that says that it is a total, unless that is a common category.
func (in *inference) checkTotalLabel(values []value) {
	const longestLabel = len("grand totals:")
	for _, v := range values {
		rare := v.count == 1 || v.count*fewRows <= len(in.rows)
		if in.totalRow == 0 && rare && len(v.text) <= longestLabel && totalLabel.MatchString(v.text) {
			in.totalRow = v.row
		}
	}
}
