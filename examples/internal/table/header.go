package table

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rff/rff/internal/cell"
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
	above := 0
	for above < len(s.head)-1 && (s.isComment(s.head[above]) || s.isTitle(s.head[above])) {
		above++
	}
	if answer == "short" {
		s.head[above].Cells = slices.Insert(s.head[above].Cells, 0, "")
	}
	named, doubt := hasNames(s.head[above].Cells, s.head[above+1:])
	// "# of rooms,area" is a header, and NumPy's "# a,b" a comment, so only the user can tell.
	if !named && doubt == "" && above > 0 && used(s.head[above-1].Cells) == s.width {
		switch answer {
		case "yes":
			above--
		case "":
			s.Notes = append(s.Notes, fmt.Sprintf("line %d is taken as a comment; if it is the header, say -header yes", s.head[above-1].Line))
		}
	}
	title := s.passOver(above)

	first := s.head[0]
	switch {
	case len(first.Cells) == s.width-1 && named:
		return fmt.Errorf("%w; if the first column is row names, as from R's write.table, say -header short", s.widthError(first))
	case len(first.Cells) < s.width || used(first.Cells) > s.width:
		return s.widthError(first)
	case answer != "":
		named = answer != "no"
	case doubt != "":
		return s.Errorf(first.Line, "is this row the columns' names, or data? %s; say -header yes or -header no", doubt)
	}
	if !named && title.Cells != nil { // it may be a header, or a row that lacks fields
		return s.widthError(title)
	}
	names := make([]string, s.width)
	s.Named = named
	if named {
		if len(s.head) == 1 {
			return s.Errorf(first.Line, "a header but no data rows")
		}
		s.head = s.head[1:]
		copy(names, first.Cells)
	}
	s.setNames(names)
	return nil
}

// passOver drops the first n rows, and returns the last of them that is no comment.
func (s *Scanner) passOver(n int) (title Row) {
	for _, row := range s.head[:n] {
		note := fmt.Sprintf("passed over line %d, %.40q", row.Line, row.Cells[0])
		if !s.isComment(row) {
			title = row
			if strings.Contains(row.Cells[0], ",") {
				note += "; if it is the header, say -separator comma"
			}
		}
		s.Notes = append(s.Notes, note)
	}
	s.head = s.head[n:]
	return title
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
		names[j] = name
		taken[name] = true
	}
	s.Names = names[s.Offset:]
}

// commonWidth returns the most frequent number of fields, less any empty columns at the right.
func commonWidth(rows []Row) (width int) {
	count, widest := map[int]int{}, 0
	for _, row := range rows {
		n := len(row.Cells)
		count[n]++
		if count[n] > count[width] || count[n] == count[width] && n > width {
			width = n
		}
		widest = max(widest, used(row.Cells))
	}
	return min(width, widest)
}

// isComment reports whether a row starts with #, and is not a header such as "#,name".
func (s *Scanner) isComment(row Row) bool {
	return strings.HasPrefix(row.Cells[0], "#") && !cell.Missing(row.Cells[0]) && (row.Cells[0] != "#" || used(row.Cells) != s.width || s.separator == ' ')
}

// isTitle reports whether a row is text over at most half of the columns.
func (s *Scanner) isTitle(row Row) bool {
	return 2*used(row.Cells) <= s.width && slices.ContainsFunc(row.Cells, word.MatchString)
}

// hasNames reports whether a row holds the columns' names, or else why that is in doubt.
// A number, or a word that a column of text repeats, is a sign of data. Another word is a sign of a name.
func hasNames(cells []string, below []Row) (named bool, doubt string) {
	var name, number, repeated string
	overNumbers := false
	counting := len(cells) >= 3
	for j, text := range cells {
		inColumn := func(match func(string) bool) bool {
			return slices.ContainsFunc(below, func(row Row) bool { return j < len(row.Cells) && match(row.Cells[j]) })
		}
		counting = counting && text == strconv.Itoa(j)
		switch {
		case cell.Missing(text):
		case LikeNumber(text):
			number = text
		case !word.MatchString(text):
		case inColumn(LikeNumber):
			name = text
			overNumbers = true
		case inColumn(func(other string) bool { return other == text }):
			repeated = text
		default:
			name = text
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
