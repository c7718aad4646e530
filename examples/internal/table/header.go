package table

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// word matches text with a letter before any digit, unlike 1.2x or 2024-03-01.
var word = regexp.MustCompile(`^[^\pL\d]*\pL`)

// readHeader takes the title, the comments and the header off s.head, and names the
// columns. answer is Options.Header.
func (s *Scanner) readHeader(answer string) error {
	if len(s.head) == 0 {
		return fmt.Errorf("%s is empty", s.File)
	}
	s.width = commonWidth(s.head)
	var title Row // the last that is no comment
	for len(s.head) > 1 && (s.isComment(s.head[0]) || s.isTitle(s.head[0])) {
		if !s.isComment(s.head[0]) {
			title = s.head[0]
		}
		s.Notes = append(s.Notes, fmt.Sprintf("passed over line %d, %.40q", s.head[0].Line, s.head[0].Cells[0]))
		s.head = s.head[1:]
	}
	first := s.head[0]
	named, doubt := hasNames(first.Cells, s.head[1:])
	switch {
	case len(first.Cells) < s.width || used(first.Cells) > s.width:
		return s.widthError(first)
	case answer != "":
		named = answer == "yes"
	case doubt != "":
		return s.Errorf(first.Line, "is this row the columns' names, or data? %s; say -header yes or -header no", doubt)
	}
	if !named && title.Cells != nil { // it may be a header, or a row that lacks fields
		return s.widthError(title)
	}
	names := make([]string, s.width)
	if s.Named = named; named {
		if s.head = s.head[1:]; len(s.head) == 0 {
			return s.Errorf(first.Line, "a header but no data rows")
		}
		copy(names, first.Cells)
	}
	s.setNames(names)
	return nil
}

// setNames makes the names distinct, and leaves out the unnamed row index of pandas and R.
func (s *Scanner) setNames(names []string) {
	for s.Named && len(names) > s.Offset+1 && (s.Offset == 0 && names[0] == "" || strings.HasPrefix(names[s.Offset], "Unnamed: 0")) {
		s.Offset++
		s.Notes = append(s.Notes, fmt.Sprintf("left out column %d, a row index without a name", s.Offset))
	}
	taken := map[string]bool{}
	for j, name := range names {
		if name == "" || taken[name] {
			name = strings.TrimSpace(fmt.Sprint(name, " column ", j+1))
		}
		names[j], taken[name] = name, true
	}
	s.Names = names[s.Offset:]
}

// commonWidth returns the most frequent number of fields, less any empty columns at the right.
func commonWidth(rows []Row) (width int) {
	count, widest := map[int]int{}, 0
	for _, row := range rows {
		n := len(row.Cells)
		if count[n]++; count[n] > count[width] || count[n] == count[width] && n > width {
			width = n
		}
		widest = max(widest, used(row.Cells))
	}
	return min(width, widest)
}

// isComment reports whether a row starts with #, and is not a header such as "#,name".
func (s *Scanner) isComment(row Row) bool {
	return strings.HasPrefix(row.Cells[0], "#") && !Missing(row.Cells[0]) && (row.Cells[0] != "#" || used(row.Cells) != s.width || s.separator == ' ')
}

// isTitle reports whether a row is text over at most half of the columns.
func (s *Scanner) isTitle(row Row) bool {
	return 2*used(row.Cells) <= s.width && slices.ContainsFunc(row.Cells, word.MatchString)
}

// hasNames reports whether a row holds the columns' names, or else why that is in doubt.
// A number, or a word that a column of text repeats, is a sign of data. Another word is a sign of a name.
func hasNames(cells []string, below []Row) (named bool, doubt string) {
	var name, number, repeated string
	overNumbers, counting := false, len(cells) >= 3
	for j, cell := range cells {
		inColumn := func(match func(string) bool) bool {
			return slices.ContainsFunc(below, func(row Row) bool { return j < len(row.Cells) && match(row.Cells[j]) })
		}
		counting = counting && cell == strconv.Itoa(j)
		switch {
		case Missing(cell):
		case LikeNumber(cell):
			number = cell
		case !word.MatchString(cell):
		case inColumn(LikeNumber):
			name, overNumbers = cell, true
		case inColumn(func(other string) bool { return other == cell }):
			repeated = cell
		default:
			name = cell
		}
	}
	switch {
	case counting:
		return false, "It counts 0, 1, 2, as pandas' default names do"
	case name != "" && number != "":
		return false, fmt.Sprintf("%.40q looks like a name, and %.40q like a value", name, number)
	case name != "" && repeated != "" && !overNumbers:
		return false, fmt.Sprintf("%.40q looks like a name, but %.40q is also a value below", name, repeated)
	}
	return name != "", ""
}
