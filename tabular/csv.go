package tabular

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rff/rff/internal/cell"
	"github.com/rff/rff/internal/errs"
)

// CSVOptions settle what a file leaves in doubt. The zero value goes by its first rows.
type CSVOptions struct {
	Comma    rune // 0 is whichever of , ; tab | and spaces gives the rows one width
	Skip     int  // lines to pass over, where a title cannot be told from the table
	NoHeader bool // the columns are named 1, 2, 3..., as they are anyway if the first row is plainly data
}

const (
	maxRowBytes = 4 << 20 // room for the most columns; a longer row is most often a quote that was never closed
	// The separator and the header are chosen from the first headLines, or from fewer if they fill headBytes.
	headLines, headBytes = 200, 1 << 20
	cellsAtOnce          = 4096 // are allocated together, which is much quicker than a slice for each row
)

var sepLine = regexp.MustCompile(`(?i)^"?sep=([^"\x{FFFD}])"?[,;\t ]*$`)

// ReadCSV returns the records of a table as people save it: a header, and rows of its width. Text is UTF-8, or UTF-16 with
// a byte order mark; wrap r for another encoding or for gzip. It passes over titles, # comments, Excel's sep= line, empty rows,
// empty columns at the right and repeats of the header. A quote within a cell is text, and R's row names get the name "".
//
// What is malformed or could be read in two ways is [rff.ErrFormat], with the line and the option that settles it. Reading stops at a
// line of over 4 MiB or 65,536 cells, which is [rff.ErrTooLarge], and at a quote that stays open for that long.
func ReadCSV(r io.Reader, opts CSVOptions) (records [][]string, err error) {
	if r == nil || opts.Skip < 0 || !utf8.ValidRune(opts.Comma) || strings.ContainsRune("\"\r\n\uFFFD", opts.Comma) {
		return nil, errs.Parameter("r is nil, CSVOptions.Skip (%d) is negative, or CSVOptions.Comma (%q) cannot part cells", opts.Skip, opts.Comma)
	}
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxRowBytes)
	lines.Split(scanLines)
	var head []string
	for n, size := 0, 0; len(head) < headLines && (size < headBytes || len(head) < 3) && lines.Scan(); n++ {
		if n == 0 && sepLine.Match(lines.Bytes()) {
			opts.Skip, opts.Comma = max(opts.Skip, 1), cmp.Or(opts.Comma, []rune(sepLine.ReplaceAllString(lines.Text(), "$1"))[0])
		}
		if n >= opts.Skip {
			head = append(head, lines.Text())
			size += len(lines.Bytes())
		}
	}
	if slices.ContainsFunc(head, func(line string) bool { return strings.Contains(line, "\x00") }) {
		return nil, errs.Format("the file holds NUL bytes, so it is not text; unzip it, or save it as CSV in UTF-8")
	}
	if opts.Comma, err = chooseComma(head, opts); err != nil {
		return nil, err
	}
	rows := newRowReader(head, lines, opts.Comma, opts.Skip)
	file, _ := r.(*cell.File)
	t := csvTable{File: cmp.Or(file, new(cell.File)), CSVOptions: opts}
	err = t.read(rows)
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return nil, errs.TooLarge("line %d is longer than the limit of %d bytes", rows.line, maxRowBytes)
	}
	if lines.Err() != nil || !errors.Is(err, io.EOF) {
		return nil, cmp.Or(lines.Err(), err)
	}
	return t.records, nil
}

// scanLines is bufio.ScanLines for lines that may also end in CR alone.
func scanLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	const near = 1024 // so that a file without any LF is not searched far for each line
	if advance, line, _ = bufio.ScanLines(data[:min(len(data), near)], false); advance > 0 && bytes.IndexByte(line, '\r') < 0 {
		return advance, line, nil
	}
	if k := bytes.IndexByte(data, '\r'); k >= 0 && k+1 < len(data) && data[k+1] != '\n' && bytes.IndexByte(data[:k], '\n') < 0 {
		return k + 1, data[:k], nil
	}
	return bufio.ScanLines(data, atEOF)
}

// A row is the cells of one record, and the line on which it starts.
type row struct {
	cells    []string
	line     int
	isQuoted bool // its first cell is
}

// A rowReader feeds a csv.Reader one line at a time, and so knows when a row goes on past its first line. Within that
// line a stray quote is text. Past it the rules are strict, so that a quote left open cannot swallow the rows after it.
type rowReader struct {
	csv        *csv.Reader
	head       []string // the lines that come before the rest
	rest       *bufio.Scanner
	line, size int // the number of the last line, and the bytes of the row so far
	row        row
	unread     bytes.Buffer
	spare      []string // room for the cells of the next rows
}

func newRowReader(head []string, rest *bufio.Scanner, comma rune, skipped int) *rowReader {
	r := &rowReader{head: head, rest: rest, line: skipped}
	r.csv = csv.NewReader(r)
	r.csv.Comma = comma
	r.csv.FieldsPerRecord = -1
	r.csv.ReuseRecord = true
	return r
}

func (r *rowReader) Read(p []byte) (int, error) {
	for r.unread.Len() == 0 {
		r.csv.LazyQuotes = r.size == 0
		r.line++
		switch {
		case len(r.head) > 0:
			r.unread.WriteString(r.head[0])
			r.head = r.head[1:]
		case r.rest.Scan():
			r.unread.Write(r.rest.Bytes())
		default:
			return 0, io.EOF
		}
		line := r.unread.Bytes()
		if r.size == 0 && len(line) == 0 {
			continue
		}
		if r.size == 0 {
			r.row = row{line: r.line, isQuoted: line[0] == '"'}
		}
		// Trimming is slow, and would swallow empty cells between tabs, but a quote after a space needs it.
		r.csv.TrimLeadingSpace = r.csv.Comma == ' ' || r.csv.Comma != '\t' && bytes.IndexByte(line, '"') >= 0 && bytes.Contains(line, []byte(` "`))
		r.size += len(line) + 1
		if r.size > maxRowBytes {
			return 0, csv.ErrQuote
		}
		if len(line) >= maxColumns && r.csv.Comma != ' ' && bytes.Count(line, []byte(string(r.csv.Comma))) >= maxColumns {
			return 0, errs.TooLarge("line %d has more than the limit of %d cells", r.line, maxColumns)
		}
		r.unread.WriteByte('\n')
	}
	return r.unread.Read(p)
}

// take appends up to n rows that are not empty. At the end its error is io.EOF.
func (r *rowReader) take(rows []row, n int) (_ []row, err error) {
	for len(rows) < n && err == nil {
		r.size = 0
		r.row.cells, err = r.csv.Read()
		width := len(r.row.cells)
		if len(r.spare) < width {
			r.spare = make([]string, max(width, min(r.line*width, cellsAtOnce)))
		}
		if err == nil && used(r.row.cells) > 0 {
			r.row.cells, r.spare = append(r.spare[:0:width], r.row.cells...), r.spare[width:]
			rows = append(rows, r.row)
		}
	}
	if errors.Is(err, csv.ErrQuote) || errors.Is(err, csv.ErrBareQuote) {
		err = errs.Format("line %d opens a quote that is not closed; put quotes in pairs, right beside the separators", r.row.line)
	}
	return rows, err
}

// read takes the header, and the rows below it. If all is well its error is io.EOF.
func (t *csvTable) read(r *rowReader) error {
	rows, err := r.take(nil, max(1, len(r.head)))
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	rows, fault := t.readHeader(rows)
	for {
		for k := 0; k < len(rows) && fault == nil; k++ {
			fault = t.add(rows[k])
		}
		if fault != nil || err != nil {
			return cmp.Or(fault, err)
		}
		rows, err = r.take(rows[:0], 1)
	}
}
