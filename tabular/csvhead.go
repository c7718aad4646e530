package tabular

import (
	"bufio"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/rff/rff/internal/cell"
	"github.com/rff/rff/internal/errs"
)

// chooseComma returns the separator that gives the most rows one width or, of two that do as well, the one that leaves a
// larger share of numerals. Text has spaces too, so those must part the first line, and do twice as well as any other.
func chooseComma(head []string, opts CSVOptions) (best rune, err error) {
	if opts.Comma != 0 {
		return opts.Comma, nil
	}
	best, bestScore := ',', 0.0
	text := strings.TrimSpace(strings.Join(head, "\n"))
	top, _, _ := strings.Cut(text, "\n")
	commas := slices.DeleteFunc([]rune(",;\t| "), func(c rune) bool { return !strings.ContainsRune(text, c) || c == ' ' && !strings.Contains(top, " ") })
	if len(commas) == 1 && commas[0] != ' ' {
		return commas[0], nil
	}
	for _, comma := range commas {
		rows, _ := newRowReader(head, bufio.NewScanner(strings.NewReader("")), comma, 0).take(nil, headLines)
		parted := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return len(r.cells) < 2 || r.isRemark() })
		width, score := commonWidth(parted, length), 0.0
		for _, r := range parted {
			if len(r.cells) == width {
				score += 1 + float64(count(r.cells, isNumeral))/float64(width*headLines+1)
			}
		}
		switch {
		case score == 0 || comma == ' ' && (score <= 2*bestScore || len(rows[0].cells) == 1):
		case score > bestScore:
			best, bestScore, err = comma, score, nil
		case score == bestScore:
			err = errs.Format("from line %d on, both %q and %q give the rows one width; choose with CSVOptions.Comma", opts.Skip+1, best, comma)
		}
	}
	return best, err
}

// commonWidth returns the most frequent number of cells, as they are counted by widthOf.
func commonWidth(rows []row, widthOf func([]string) int) (width int) {
	counts := map[int]int{}
	for _, r := range rows {
		counts[widthOf(r.cells)]++
		if counts[widthOf(r.cells)] >= counts[width] {
			width = widthOf(r.cells)
		}
	}
	return width
}

func length(cells []string) int { return len(cells) }

// isRemark reports whether a row starts as a comment does, and a colour or a tag does not.
func (r row) isRemark() bool { return strings.HasPrefix(r.cells[0], "# ") }

// A csvTable is the records so far.
type csvTable struct {
	*cell.File
	CSVOptions
	records [][]string
	width   int
}

func (t *csvTable) fits(r row) bool { return len(r.cells) >= t.width && used(r.cells) <= t.width }

// add takes a row below the header, unless it is a comment, a rule under the header, or the header again.
func (t *csvTable) add(r row) error {
	isSame := func(a, b string) bool { return strings.Trim(cleanName(a), `"`) == cleanName(b) } // quotes stay after a byte order mark
	switch last := t.records[len(t.records)-1]; {
	case strings.HasPrefix(r.cells[0], "#") && !t.fits(r) && !strings.HasPrefix(last[0], "#"):
	case r.isRemark() && (!t.fits(r) || used(r.cells) == 1 && t.width > 1):
	case len(t.records) == 1 && t.width > 1 && strings.Trim(strings.Join(r.cells, ""), "-= ") == "":
	case !t.fits(r):
		return t.widthError(r)
	case !slices.EqualFunc(r.cells[:t.width], t.records[0], isSame) || !slices.ContainsFunc(r.cells, isWord):
		t.Lines = push(t.Lines[:len(t.records)], r.line)
		t.records = push(t.records, r.cells[:t.width])
	case len(t.records) > 1 && t.width > 2 && used(last) == 1 && isWord(last[0]): // which was the title of this part
		t.records = t.records[:len(t.records)-1]
	}
	return nil
}

// push is append that doubles the capacity, and so copies a long slice a third as often.
func push[T any](s []T, v T) []T { return append(slices.Grow(s, 1<<bits.Len(uint(len(s)))-len(s)), v) }

func (t *csvTable) widthError(r row) error {
	return errs.Format("line %d has %d cells parted by %q, %.40q, where most have %d; give every row the same columns, pass over lines above "+
		"the table with CSVOptions.Skip, or name another CSVOptions.Comma", r.line, len(r.cells), t.Comma, strings.Join(r.cells, string(t.Comma)), t.width)
}

// readHeader sets the width and the first record, and returns the rows below that. Titles and comments are whatever stands above the
// first row that reaches over half of the columns. If that row is data, the header can only be the line before it, as with "# of rooms,area".
func (t *csvTable) readHeader(head []row) (below []row, err error) {
	for _, r := range head {
		t.width = max(t.width, used(r.cells))
	}
	t.width = min(t.width, commonWidth(head, length))
	usual := commonWidth(head, used) // which is less if a note stands beside the table
	top := slices.IndexFunc(head, func(r row) bool {
		isTitle := (2*used(r.cells) <= usual || count(r.cells, isFilled) == 1 && usual > 2) && slices.ContainsFunc(r.cells, isWord)
		return t.fits(r) && !isTitle && !r.isRemark()
	})
	if len(head) == 0 {
		return nil, errs.Format("the file has no rows")
	}
	top, t.Lines, t.Separator = max(0, top), []int{0}, t.Comma
	first, above := head[top], head[max(0, top-1)]
	// R's write.table has no name over its row names. Unquoted, with commas, that could also be a decimal comma.
	hasRowNames := first.cells[0] == "1" || isName(head[top:], 0)
	if len(above.cells) == t.width-1 && (t.HasHeader || above.isQuoted && first.isQuoted || t.Comma != ',' && t.width > 2 && hasRowNames) {
		above.cells = slices.Insert(above.cells, 0, "")
	}
	isAbove := top > 0 && t.fits(above) && used(above.cells) >= usual
	isNames, hasName := judgeFirst(head[top:])
	switch {
	case t.NoHeader:
	case t.fits(first) && (isNames || t.HasHeader && !isAbove):
		t.records, top = [][]string{first.cells[:t.width]}, top+1
	case isAbove:
		t.records = [][]string{above.cells[:t.width]}
	case top > 0 && !strings.HasPrefix(above.cells[0], "#") || !t.fits(first): // it may be a header, or a row that lacks cells
		return nil, t.widthError(row{cells: above.cells[:used(above.cells)], line: above.line})
	case hasName:
		return nil, errs.Format("line %d has both names and numbers; if it is data set CSVOptions.NoHeader, and if it is names, also drop the first record", first.line)
	}
	if t.records == nil {
		t.records = [][]string{positions(t.width)}
	} else if top < len(head) && !slices.ContainsFunc(head[top].cells, isNumeral) && !slices.Equal(head[top].cells, first.cells) && namesNumbers(head[top:]) {
		return nil, errs.Format("lines %d and %d both look like names; if the first is a title set CSVOptions.Skip to %[1]d, "+
			"and if the second is units remove it", first.line, head[top].line)
	}
	return head[top:], nil
}

func positions(width int) (names []string) {
	for j := range width {
		names = append(names, strconv.Itoa(j+1))
	}
	return names
}

// judgeFirst reports whether the first of some rows is surely names, or perhaps. A word that is not found below it is a sign
// of names. Numbers are a sign of data, unless they rise in even steps and are many, years, or pandas' default names.
func judgeFirst(rows []row) (isNames, hasName bool) {
	var numbers []float64
	for j, text := range rows[0].cells {
		if isNumeral(text) {
			v, _ := cell.Plain(strings.TrimSpace(text), cell.Point)
			numbers = append(numbers, v)
		}
		hasName = hasName || isName(rows, j) && !unicode.IsDigit(rune(text[0])) // unlike 5 kg
	}
	repeats := count(rows[1:], func(r row) bool { return slices.Equal(r.cells, rows[0].cells) })
	hasName = hasName && cell.FewRows*(repeats-1) < len(rows) // data repeats more often than a header does
	n := len(numbers)
	rises := n > 4 || (n > 2 || n == 2 && hasName) && (numbers[0] == 0 && numbers[1] == 1 || numbers[0] >= 1900 && numbers[n-1] < 2100)
	for k := 1; k < n; k++ {
		rises = rises && numbers[k] > numbers[k-1] && numbers[k]-numbers[k-1] == numbers[1]-numbers[0]
	}
	return rises || hasName && numbers == nil || namesNumbers(rows), hasName
}

// isName reports whether the first row has a word in column j that no other has, unless that is a repeat of it.
func isName(rows []row, j int) bool {
	first := rows[0].cells
	return isWord(first[j]) && !slices.ContainsFunc(rows, func(r row) bool { return j < len(r.cells) && r.cells[j] == first[j] && !slices.Equal(r.cells, first) })
}

// namesNumbers reports whether the first row has a name over a column that is mostly numerals.
func namesNumbers(rows []row) bool {
	for j := range rows[0].cells {
		if isName(rows, j) && 2*count(rows, func(r row) bool { return j < len(r.cells) && isNumeral(r.cells[j]) }) >= len(rows) {
			return true
		}
	}
	return false
}

func count[T any](items []T, match func(T) bool) (n int) {
	for _, item := range items {
		if match(item) {
			n++
		}
	}
	return n
}

// used counts the cells up to the last that is not empty.
func used(cells []string) int {
	n := len(cells)
	for n > 0 && !isFilled(cells[n-1]) {
		n--
	}
	return n
}

func isFilled(text string) bool { return strings.TrimSpace(text) != "" }

// isNumeral reports whether a cell is like a number, a date or a time, without a word or a separator beside it.
func isNumeral(text string) bool {
	const inNumerals = "eETZ" // as in 1e-3 and RFC 3339
	text = strings.TrimSpace(text)
	digit, letter := strings.IndexFunc(text, unicode.IsDigit), strings.IndexFunc(text, unicode.IsLetter)
	isOther := func(r rune) bool {
		return unicode.IsLetter(r) && !strings.ContainsRune(inNumerals, r) || r == ';' || r == '\t' || r == '|'
	}
	return digit >= 0 && (letter < 0 || letter > digit) && !strings.ContainsFunc(text, isOther) && !strings.HasSuffix(text, ",")
}

func isWord(text string) bool {
	return strings.ContainsFunc(text, unicode.IsLetter) && !isNumeral(text) && !cell.NoNumber(strings.TrimSpace(text)) && cell.IsUnexplained(text)
}
