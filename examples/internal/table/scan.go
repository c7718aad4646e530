package table

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// The separator is chosen from the first bytes, and the header from the first rows.
const headBytes, headRows = 1 << 16, 1000

var (
	// sepLine matches the first line by which Excel is told the separator.
	sepLine = regexp.MustCompile(`(?i)\A"?sep=([^"\r\n])"?[,;\t ]*[\r\n]`)
	// notSeparator matches quoted text, comments, and a tab that pads a comma.
	notSeparator = regexp.MustCompile(`(")[^"]*"|(?m:^#.*)|(,) *\t|\t *(,)`)
)

// A Row is the trimmed cells of one record, and the line on which it starts.
type Row struct {
	Line  int
	Cells []string
}

// A Scanner reads a table a row at a time.
type Scanner struct {
	*Layout
	csv     *csv.Reader
	skipped int   // lines that csv did not see
	head    []Row // read ahead, and not yet returned
	width   int   // cells of a row, with any index
}

// NewScanner reads the top of a table, which is gzipped if its name ends in .gz.
func NewScanner(r io.Reader, name string, opts Options) (s *Scanner, err error) {
	s = &Scanner{Layout: &Layout{File: name, decimal: opts.Decimal}}
	if strings.HasSuffix(strings.ToLower(name), ".gz") {
		if r, err = gzip.NewReader(r); err != nil {
			return nil, fmt.Errorf("%s is named .gz, but is not a whole gzip file: %w", name, err)
		}
	}
	in := bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), headBytes)
	head, err := in.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s is unreadable or cut short: %w", name, err)
	}
	if bytes.ContainsAny(head, "\x00\x03") {
		return nil, fmt.Errorf("%s holds control bytes such as NUL, so it is not text; save it as CSV in UTF-8, and end the name of a gzip file in .gz", name)
	}
	text := strings.ReplaceAll(string(head), "\r", "\n")
	if !bytes.Contains(head, []byte("\n")) { // Excel's "CSV (Macintosh)" ends lines with CR
		in = bufio.NewReader(transform.NewReader(in, runes.Map(crToLF)))
	}

	s.skipped = max(0, opts.Skip)
	if m := sepLine.FindStringSubmatch(text); m != nil {
		s.separator, s.skipped = []rune(m[1])[0], max(1, s.skipped)
	}
	s.separator = cmp.Or(separators[opts.Separator], s.separator, chooseSeparator(text))
	for range s.skipped {
		if _, err := in.ReadString('\n'); err != nil {
			return nil, fmt.Errorf("%s ends within the %d lines to skip: %w", name, s.skipped, err)
		}
	}
	s.csv = csv.NewReader(in)
	s.csv.Comma, s.csv.FieldsPerRecord = s.separator, -1
	s.csv.TrimLeadingSpace = s.separator != '\t' // which would swallow empty cells
	for range headRows {
		row, err := s.record()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		s.head = append(s.head, row)
	}
	return s, s.readHeader(opts.Header)
}

func crToLF(r rune) rune {
	if r == '\r' {
		return '\n'
	}
	return r
}

// chooseSeparator returns the first candidate that is on most lines. Semicolons and
// tabs come first, since beside them a comma is a decimal mark.
func chooseSeparator(text string) rune {
	bare := notSeparator.ReplaceAllString(text, "$1$2$3")
	for _, candidate := range ";\t,| " {
		majority := 0
		for line := range strings.Lines(bare) {
			if strings.ContainsRune(strings.TrimSpace(line), candidate) {
				majority++
			} else if strings.TrimSpace(line) != "" {
				majority--
			}
		}
		if majority > 0 {
			return candidate
		}
	}
	return ','
}

// record returns the next record that has a value in it.
func (s *Scanner) record() (Row, error) {
	for {
		cells, err := s.csv.Read()
		if syntax := new(csv.ParseError); errors.As(err, &syntax) {
			return Row{}, s.Errorf(s.skipped+syntax.StartLine, "%w; put quotes in pairs, right beside the separators", syntax.Err)
		} else if errors.Is(err, io.EOF) {
			return Row{}, err
		} else if err != nil {
			return Row{}, fmt.Errorf("%s is unreadable or cut short: %w", s.File, err)
		}
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		if line, _ := s.csv.FieldPos(0); used(cells) > 0 {
			return Row{s.skipped + line, cells}, nil
		}
	}
}

// Next returns the next row, with one cell for each of Names, or io.EOF.
func (s *Scanner) Next() (row Row, err error) {
	if len(s.head) > 0 {
		row, s.head = s.head[0], s.head[1:]
	} else if row, err = s.record(); err != nil {
		return row, err
	}
	if len(row.Cells) < s.width || used(row.Cells) > s.width {
		return row, s.widthError(row)
	}
	row.Cells = row.Cells[s.width-len(s.Names) : s.width]
	return row, nil
}

func (s *Scanner) widthError(row Row) error {
	return s.Errorf(row.Line, "%d fields separated by %q in %.30q, but most rows have %d; give every row the same columns, "+
		"pass over lines above the table with -skip, or name another -separator",
		used(row.Cells), s.separator, strings.Join(row.Cells, string(s.separator)), s.width)
}

// used counts the cells up to the last that is not empty.
func used(cells []string) int {
	n := len(cells)
	for n > 0 && cells[n-1] == "" {
		n--
	}
	return n
}
