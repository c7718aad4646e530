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
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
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
	notUTF8 bool  // that has been noted
}

// NewScanner reads the top of a table, which is gzipped if its name ends in .gz.
func NewScanner(r io.Reader, name string, opts Options) (s *Scanner, err error) {
	s = &Scanner{Layout: &Layout{File: name, decimal: opts.Decimal}}
	r, err = decode(r, name, opts.Encoding)
	if err != nil {
		return nil, err
	}
	in := bufio.NewReaderSize(r, headBytes)
	head, err := in.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s is unreadable or cut short: %w", name, err)
	}
	if bytes.ContainsAny(head, "\x00\x03") {
		return nil, fmt.Errorf("%s holds control bytes such as NUL, so it is not text; save it as CSV in UTF-8, and end the name of a gzip file in .gz", name)
	}
	text := strings.ReplaceAll(string(head), "\r", "\n")
	s.BareCR = !bytes.Contains(head, []byte("\n")) // as in Excel's "CSV (Macintosh)"
	if s.BareCR {
		in = bufio.NewReader(crToLF{in})
	}

	s.skipped = max(0, opts.Skip)
	if m := sepLine.FindStringSubmatch(text); m != nil {
		s.separator = []rune(m[1])[0]
		s.skipped = max(1, s.skipped)
	}
	s.separator = cmp.Or(separators[opts.Separator], s.separator, chooseSeparator(text))
	for range s.skipped {
		if _, err := in.ReadString('\n'); err != nil {
			return nil, fmt.Errorf("%s ends within the %d lines to skip: %w", name, s.skipped, err)
		}
	}
	s.csv = csv.NewReader(in)
	s.csv.Comma = s.separator
	s.csv.FieldsPerRecord = -1
	s.csv.LazyQuotes = opts.LazyQuotes
	s.csv.TrimLeadingSpace = s.separator != '\t' // which would swallow empty cells
	for range headRows {
		row, err := s.record()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		s.head = append(s.head, row)
	}
	err = s.readHeader(opts.Header)
	if err != nil && s.Notes != nil { // the last may be the cause
		return nil, fmt.Errorf("%w (%s)", err, s.Notes[len(s.Notes)-1])
	}
	return s, err
}

// decode returns the text of a file. Without an encoding or a byte order mark its bytes stay as they are.
func decode(r io.Reader, name, encoding string) (_ io.Reader, err error) {
	if strings.HasSuffix(strings.ToLower(name), ".gz") {
		if r, err = gzip.NewReader(r); err != nil {
			return nil, fmt.Errorf("%s is named .gz, but is not a whole gzip file: %w", name, err)
		}
	}
	var decoder transform.Transformer = transform.Nop
	if encoding != "" {
		named, err := htmlindex.Get(encoding)
		if err != nil {
			return nil, fmt.Errorf("-encoding %q: %w; try windows-1252, macintosh or shift_jis", encoding, err)
		}
		decoder = named.NewDecoder()
	}
	return transform.NewReader(r, unicode.BOMOverride(decoder)), nil
}

type crToLF struct{ io.Reader }

func (r crToLF) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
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
		if err != nil {
			return Row{}, s.explain(err)
		}
		line, _ := s.csv.FieldPos(0)
		line += s.skipped
		for i, text := range cells {
			cells[i] = strings.TrimSpace(text)
			if !s.notUTF8 && !utf8.ValidString(text) {
				s.notUTF8 = true
				s.Notes = append(s.Notes, fmt.Sprintf("%.40q on line %d is not UTF-8, and matches only the same bytes; "+
					"name the encoding, as with -encoding windows-1252", text, line))
			}
		}
		if used(cells) > 0 {
			return Row{line, cells}, nil
		}
	}
}

// explain adds the place and the remedy to an error of the CSV reader.
func (s *Scanner) explain(err error) error {
	var syntax *csv.ParseError
	switch {
	case errors.Is(err, io.EOF):
		return err
	case !errors.As(err, &syntax):
		return fmt.Errorf("%s is unreadable or cut short: %w", s.File, err)
	case errors.Is(err, csv.ErrBareQuote):
		return s.Errorf(s.skipped+syntax.StartLine, "%w; if it is part of the text, such as an inch mark, say -lazy-quotes", syntax.Err)
	}
	return s.Errorf(s.skipped+syntax.StartLine, "%w; put quotes in pairs, right beside the separators", syntax.Err)
}

// Next returns the next row, with one cell for each of Names, or io.EOF.
func (s *Scanner) Next() (row Row, err error) {
	if len(s.head) > 0 {
		row = s.head[0]
		s.head = s.head[1:]
	} else {
		row, err = s.record()
	}
	if err != nil {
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
