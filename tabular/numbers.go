package tabular

import (
	"math"
	"slices"
	"strings"

	"github.com/rff/rff/internal/cell"
	"github.com/rff/rff/internal/errs"
)

// What tells numbers with gaps from categories that are partly numbers. All count distinct cells.
const (
	fewNumbers     = 8  // so few, if they repeat, are as likely to be codes: 2, 3, 4, 5more
	gapWords       = 5  // a column has only so many ways to say "unknown"
	gapsWithDigits = 2  // of which so many may be like "<0.1" or "90+"; more are codes
	slipsPer       = 50 // and one value in so many may be mistyped
)

// plainNumbers returns the values of the cells that are not missing, if there are some and all are
// plain and finite. Most columns of numbers are, and so need no tally.
func plainNumbers(cells []string, mark cell.Mark) (numbers []float64) {
	for _, text := range cells {
		v, ok := cell.Plain(text, mark)
		switch {
		case ok && !math.IsInf(v, 0):
			if numbers == nil {
				numbers = make([]float64, 0, len(cells))
			}
			numbers = append(numbers, v)
		case !cell.NoNumber(text):
			return nil
		}
	}
	return numbers
}

// A numeral is a value that parses as a number.
type numeral struct {
	value
	cell.Number
}

// A numberSurvey sorts the values of a column, under one decimal mark.
type numberSurvey struct {
	unit    string
	numbers []numeral // in that unit
	bare    []value   // numbers that lack it
	words   []value   // the rest, with the numbers in other units
}

func surveyNumbers(values []value, mark cell.Mark) (s numberSurvey) {
	numerals := make([]numeral, 0, len(values))
	for _, v := range without(values, cell.NoNumber) {
		if n, ok := cell.ParseNumber(v.text, mark); ok {
			numerals = append(numerals, numeral{v, n})
		} else {
			s.words = append(s.words, v)
		}
	}
	s.unit = commonUnit(numerals)
	s.numbers = numerals[:0]
	for _, n := range numerals {
		switch {
		case n.Unit == s.unit, n.Unit == "" && (n.Value == 0 || cell.Currency(s.unit)):
			s.numbers = append(s.numbers, n)
		case n.Unit == "":
			s.bare = append(s.bare, n.value)
		default:
			s.words = append(s.words, n.value)
		}
	}
	return s
}

// commonUnit returns the unit of most rows. A currency need not outnumber the bare numbers,
// since it does not scale them as % or k would.
func commonUnit(numerals []numeral) (unit string) {
	rows := map[string]int{}
	most := 0
	for _, n := range numerals {
		if n.Unit == "" && n.Value == 0 {
			continue
		}
		rows[n.Unit] += n.count
		if n.Unit != "" && rows[n.Unit] > most {
			unit = n.Unit
			most = rows[unit]
		}
	}
	if most <= rows[""] && !cell.Currency(unit) {
		return ""
	}
	return unit
}

// areGaps reports whether some words are few enough to be the gaps among so many distinct values.
func areGaps(words []value, among int) bool {
	withDigits := 0
	for _, word := range words {
		if strings.ContainsAny(word.text, "0123456789") {
			withDigits++
		}
	}
	slips := among / slipsPer
	return len(words) <= gapWords+slips && withDigits <= gapsWithDigits+slips
}

// isNumeric reports whether the column is one of numbers. If they are wanted, it need not
// be clear that they are no codes.
func (s numberSurvey) isNumeric(wanted bool) bool {
	others := slices.Concat(s.words, s.bare)
	if len(s.numbers) == 0 || !areGaps(others, len(s.numbers)) {
		return false
	}
	unexplained := len(without(others, cell.Unknown))
	if unexplained > len(s.numbers) {
		return false
	}
	rows := 0
	texts := make([]string, 0, len(s.numbers))
	for _, n := range s.numbers {
		rows += n.count
		texts = append(texts, n.text)
	}
	varied := len(s.numbers) > fewNumbers || 2*len(s.numbers) > rows
	joined := slices.ContainsFunc(s.numbers, func(n numeral) bool { return n.Joined })
	_, _, versions := twoSpellings(texts)
	switch {
	case wanted:
		return true
	case versions && len(others) > 0:
		return false
	case varied:
		return unexplained < len(s.numbers)
	}
	return unexplained == 0 && !joined
}

// readNumbers makes c a Number if the values are numbers.
func (in *inference) readNumbers(c *column, values []value, wanted bool) (found bool, err error) {
	mark := in.schema.mark
	s := surveyNumbers(values, mark)
	if err := checkMark(c.name, values, s, mark, wanted); err != nil {
		return false, err
	}
	if !s.isNumeric(wanted) {
		return false, nil
	}
	for _, n := range s.numbers {
		if math.IsInf(n.Value, 0) {
			return false, cellError(n.row, c.name, n.text, errInfinite)
		}
		c.grouped = c.grouped || n.Grouped
	}
	c.kind = Number
	c.unit = s.unit
	for _, v := range s.bare {
		if _, err := c.number(v.text); err != nil {
			s.words = append(s.words, v)
		}
	}
	in.setMissing(c, s.words)
	if len(s.bare) > 0 {
		in.warn("%q is in %q, and so %.40q in row %d is taken to be", c.name, c.unit, s.bare[0].text, s.bare[0].row)
	}
	in.checkThousands(c, s.numbers)
	in.checkTotalOf(c, values)
	return true, nil
}

// checkMark refuses a column that the other decimal mark reads better.
func checkMark(name string, values []value, s numberSurvey, mark cell.Mark, wanted bool) error {
	k := slices.IndexFunc(s.words, func(word value) bool {
		if !strings.ContainsAny(word.text, ".,") {
			return false
		}
		_, fits := cell.ParseNumber(word.text, mark)
		_, fitsOther := cell.ParseNumber(word.text, mark.Other())
		return fitsOther && !fits
	})
	if k < 0 {
		return nil
	}
	other := surveyNumbers(values, mark.Other())
	better := other.isNumeric(wanted) && len(other.words) < len(s.words)
	if !better {
		return nil
	}
	doubt := "has a decimal comma, or points between thousands; say Options.DecimalComma"
	if mark == cell.Comma {
		doubt = "has a decimal point, or commas between thousands, against Options.DecimalComma; correct that"
	}
	return errs.Parameter("column %q in row %d: %.40q %s, or name the column in Options.Categorical", name, s.words[k].row, s.words[k].text, doubt)
}

// setMissing takes the words among numbers or dates for missing values.
func (in *inference) setMissing(c *column, words []value) {
	if len(words) == 0 {
		return
	}
	texts := textsOf(words)
	c.missing = setOf(texts)
	in.warn("%q is read as a %s, with %s taken for missing in %d of %d rows, first in row %d; Options.Categorical takes it as text",
		c.name, strings.ToLower(c.kind.String()), excerpt(texts), countRows(words), len(in.rows), words[0].row)
}

func setOf[T ~string](texts []T) map[string]bool {
	set := make(map[string]bool, len(texts))
	for _, text := range texts {
		set[string(text)] = true
	}
	return set
}
