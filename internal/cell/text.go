package cell

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// FewRows are too few for it to say anything that values are distinct, or add up.
const FewRows = 10

// NamesRows reports whether a column with so many distinct values has a new one in nine rows of ten.
func NamesRows(distinct, rows int) bool { return rows >= FewRows && distinct >= rows-rows/10 }

// SeldomRepeats reports whether the values have under two rows each.
func SeldomRepeats(distinct, rows int) bool { return rows >= FewRows && 2*distinct > rows }

var (
	// likeDate matches short text that has a day, a month and a year, or a time and a year.
	likeDate = regexp.MustCompile(`^.{0,20}(\b(19|20)\d\d\D\d\d?\D\d|\b\d\d?\W+(\d\d?|\pL{3,9})\W+(19|20)\d\d\b|\d:\d\d.{0,16}\b(19|20)\d\d\b)`)
	// TotalLabel matches what a spreadsheet puts beside its sums.
	TotalLabel = regexp.MustCompile(`(?i)^\s*((grand |sub-?)?totals?|sum):?\s*$`)
)

// AsText returns the reading of the last form, which fits any column that has a value.
func (c *Column) AsText() Reading {
	r := Reading{Kind: Category}
	c.Warnings = nil
	_, _ = c.fitText(&r)
	return r
}

// fitText takes spellings that differ only in their Unicode form for one category. A marker such as NA is a category, like North America,
// where blanks are the missing values or the column is said to be text. A target's is a class among words, if it is common or so said.
func (c *Column) fitText(r *Reading) (bool, error) {
	const commonShare = 4 // one row in so many; gaps are rarer
	hasBlank := slices.Contains(c.Cells, "")
	hasWord := slices.ContainsFunc(c.Values(), func(v Value) bool {
		_, isNumber := ParseNumeral(v.Text, Point)
		return !Missing(v.Text) && (!isNumber || !c.IsTarget)
	})
	seen := map[string]bool{"": true}
	var values []Value
	for _, v := range c.values {
		keepsMarker := hasWord && (c.IsText || !c.IsTarget && hasBlank || c.IsTarget && commonShare*v.Count >= len(c.Cells))
		normal := norm.NFKC.String(v.Text)
		if seen[normal] || Missing(v.Text) && !keepsMarker {
			continue
		}
		if Missing(v.Text) && c.IsTarget {
			c.warn("%q in %d of %d rows of %q is taken as a class; if it is a missing value, leave those cells empty", v.Text, v.Count, len(c.Cells), c.Name)
		}
		seen[normal] = true
		values = append(values, v)
	}
	if values == nil {
		return false, nil
	}
	r.Categories, r.AnyCase = sortedTexts(values), true
	if !c.IsText && likeDate.MatchString(values[0].Text) && likeDate.MatchString(values[len(values)-1].Text) {
		c.warn("%q is read as text, but %.40q looks like a date; Options.DateLayout gives the form of its dates, if they have one", c.Name, values[0].Text)
	} else if c.nearMiss != "" {
		c.warn("%s", c.nearMiss)
	}
	if !NamesRows(len(values), len(c.Cells)) {
		c.checkSpellings(values)
	}
	return true, nil
}

// checkSpellings warns of the first category that may not be one of its own. Some codes differ by no more than letter case.
func (c *Column) checkSpellings(values []Value) {
	first := map[float64]string{}
	for _, v := range values {
		key := plainCode(strings.TrimSuffix(Fold(v.Text), "."))
		first[key] = cmp.Or(first[key], v.Text)
		switch {
		case !utf8.ValidString(v.Text):
			c.warn("%q holds %.40q in row %d, which is not UTF-8, and so matches only the same bytes", c.Name, v.Text, v.Row)
		case first[key] != v.Text:
			c.warn("%q holds both %+.40q and, in row %d, %+.40q, which count as different values", c.Name, first[key], v.Row, v.Text)
		case FewRows*v.Count <= len(c.Cells) && TotalLabel.MatchString(v.Text):
			c.warn("there seem to be totals in row %d; if so, remove it", v.Row)
		default:
			continue
		}
		return
	}
}

// Fold returns what the spellings of s have in common that differ only in letter case or Unicode form.
func Fold(s string) string {
	if !utf8.ValidString(s) { // whose bytes lower case would merge
		return s
	}
	return strings.ToLower(norm.NFKC.String(s))
}
