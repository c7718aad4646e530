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
	var titles []Row
	for len(s.head) > 1 && s.isTitle(s.head[0], s.head[1:]) {
		titles, s.head = append(titles, s.head[0]), s.head[1:]
	}
	first := s.head[0]
	// numpy.savetxt writes its header as a comment.
	if len(first.Cells) > s.width && first.Cells[0] == "#" {
		first.Cells = first.Cells[1:]
	}
	if len(first.Cells) < s.width {
		return s.widthError(first)
	}

	named, doubt := judge(first.Cells, s.head[1:])
	if answer != "" {
		named = answer == "yes"
	} else if doubt != "" {
		return s.Errorf(first.Line, "is this row the columns' names, or data? %s; say -header yes or -header no", doubt)
	}
	for _, title := range titles {
		if !named && !isComment(title) { // it may be a header or a row that lacks fields
			return s.widthError(title)
		}
		s.Notes = append(s.Notes, fmt.Sprintf("passed over line %d, %.40q", title.Line, strings.Trim(strings.Join(title.Cells, " "), " ")))
	}

	// Spreadsheets leave empty columns to the right of a table.
	widest := used(first.Cells)
	for _, row := range s.head[1:] {
		widest = max(widest, used(row.Cells))
	}
	s.width = min(s.width, widest)
	names := make([]string, s.width)
	if s.Named = named; named {
		if used(first.Cells) > s.width {
			return s.widthError(first)
		}
		if s.head = s.head[1:]; len(s.head) == 0 {
			return s.Errorf(first.Line, "a header but no data rows")
		}
		copy(names, first.Cells)
		names[0] = strings.TrimPrefix(names[0], "# ")
	}
	s.setNames(names)
	return nil
}

// setNames gives every column a name of its own, and leaves out the row index that
// pandas and R write as an unnamed first column.
func (s *Scanner) setNames(names []string) {
	for s.Named && len(names) > s.offset+1 && (s.offset == 0 && names[0] == "" || strings.HasPrefix(names[s.offset], "Unnamed: 0")) {
		s.offset++
		s.Notes = append(s.Notes, fmt.Sprintf("left out column %d, a row index without a name", s.offset))
	}
	taken := map[string]bool{}
	for j, name := range names {
		if name == "" || taken[name] {
			name = strings.TrimSpace(fmt.Sprint(name, " column ", j+1))
		}
		names[j], taken[name] = name, true
	}
	s.Names = names[s.offset:]
}

// commonWidth returns the most frequent number of fields, or the largest of those.
func commonWidth(rows []Row) (width int) {
	count := map[int]int{}
	for _, row := range rows {
		n := len(row.Cells)
		if count[n]++; count[n] > count[width] || count[n] == count[width] && n > width {
			width = n
		}
	}
	return width
}

func isComment(row Row) bool { return strings.HasPrefix(row.Cells[0], "#") && !Missing(row.Cells[0]) }

// isTitle reports whether a row is a comment, or text over at most half of the columns,
// and stands above the table. A row that is as wide as the table must have a header below it.
func (s *Scanner) isTitle(row Row, below []Row) bool {
	n := used(row.Cells)
	switch {
	case !isComment(row) && (2*n > s.width || !slices.ContainsFunc(row.Cells, word.MatchString)):
		return false
	case len(row.Cells) != s.width && (row.Cells[0] != "#" || n != s.width+1), isComment(below[0]):
		return true
	}
	named, _ := judge(below[0].Cells, below[1:])
	return named
}

// judge reports whether a row holds the columns' names, or else why that is in doubt.
// A number, or a word that a column of text repeats, is a sign of data. Another word is a sign of a name.
func judge(cells []string, below []Row) (named bool, doubt string) {
	var name, number, repeated string
	overNumbers, counting := false, len(cells) >= 3
	for j, cell := range cells {
		inColumn := func(match func(string) bool) bool {
			return slices.ContainsFunc(below, func(row Row) bool { return j < len(row.Cells) && match(row.Cells[j]) })
		}
		counting = counting && cell == strconv.Itoa(j)
		switch {
		case Missing(cell):
		case likeNumber(cell):
			number = cell
		case !word.MatchString(cell):
		case inColumn(likeNumber):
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
