// Package input opens the tables that the example programs take, for tabular.ReadCSV, and finds their columns.
package input

import (
	"cmp"
	"compress/gzip"
	"encoding/csv"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rff/rff/internal/cell"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/tabular"
)

// Options settle what a file leaves in doubt.
type Options struct {
	tabular.CSVOptions
	Header   string // "yes", "no", or "" to leave it to the file
	Mark     string // the decimal mark, or ""
	Encoding string // as a web page would name it; "" is UTF-8
}

// Define adds the flags that set o.
func (o *Options) Define(flags *flag.FlagSet) {
	Choice(flags, &o.Comma, "separator", "CSVOptions.Comma: `comma|semicolon|tab|space|bar`", map[string]rune{"comma": ',', "semicolon": ';', "tab": '\t', "space": ' ', "bar": '|'})
	Choice(flags, &o.Header, "header", "whether the first row is names, `yes|no`; no is CSVOptions.NoHeader", map[string]string{"yes": "yes", "no": "no", "short": "yes"})
	Choice(flags, &o.Mark, "decimal", "the decimal mark, `point|comma`; comma is Options.DecimalComma", map[string]string{"point": cell.Point, "comma": cell.Comma})
	flags.IntVar(&o.Skip, "skip", 0, "CSVOptions.Skip: `lines` to pass over at the top of a file")
	flags.StringVar(&o.Encoding, "encoding", "", "`name` of the files' encoding, such as windows-1252 (default: UTF-8)")
}

// Choice adds a flag that takes one of some words.
func Choice[T any](flags *flag.FlagSet, value *T, name, usage string, choices map[string]T) {
	flags.Func(name, usage, func(word string) error {
		choice, ok := choices[word]
		if !ok {
			return fmt.Errorf("want %s", strings.Split(usage, "`")[1])
		}
		*value = choice
		return nil
	})
}

// List adds a flag of names, which may be repeated or separated by commas. A name with a comma in it goes in double quotes.
func List(flags *flag.FlagSet, list *[]string, name, usage string) {
	flags.Func(name, usage, func(s string) error {
		names, err := csv.NewReader(strings.NewReader(s)).Read()
		*list = append(*list, names...)
		return err
	})
}

// A Table is the records of a file.
type Table struct {
	File    string
	Records [][]string
	Lines   []int    // of the file, for each record; 0 for the header
	Names   []string // trimmed
	Named   bool     // the file has a header
	Mark    string   // the decimal mark that is given or shown, or ""
	isGiven bool
}

// ReadFile is Read for the file at path.
func (o Options) ReadFile(path string) (*Table, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return o.Read(f, path)
}

// Read reads the table in a file, which is gzipped if its name ends in .gz.
func (o Options) Read(r io.Reader, file string) (_ *Table, err error) {
	if strings.HasSuffix(strings.ToLower(file), ".gz") {
		if r, err = gzip.NewReader(r); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	if o.Encoding != "" {
		encoding, err := htmlindex.Get(o.Encoding)
		if err != nil {
			return nil, fmt.Errorf("-encoding %q: %w; try windows-1252, macintosh or shift_jis", o.Encoding, err)
		}
		r = transform.NewReader(r, unicode.BOMOverride(encoding.NewDecoder()))
	}
	source := &cell.File{Reader: r, HasHeader: o.Header == "yes"}
	o.NoHeader = o.Header == "no"
	records, err := tabular.ReadCSV(source, o.CSVOptions)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	t := &Table{File: file, Records: records, Lines: source.Lines, Mark: o.Mark, isGiven: o.Mark != ""}
	for j, name := range t.Records[0] {
		t.Names = append(t.Names, strings.TrimSpace(name))
		t.Named = t.Named || name != strconv.Itoa(j+1)
	}
	if shown := cell.ShownMark(t.Records); shown != string(source.Separator) { // between commas, 1,2 is more likely a list
		t.Mark = cmp.Or(t.Mark, shown)
	}
	return t, nil
}

// Find returns the column of each name, in any letter case if none is exact, or of each position counted from 1.
func (t *Table) Find(names ...string) (columns []int, err error) {
	for _, name := range names {
		name = strings.TrimSpace(name)
		position, _ := strconv.Atoi(name)
		folded := slices.IndexFunc(t.Names, func(other string) bool { return strings.EqualFold(other, name) && !slices.Contains(names, other) })
		j := cmp.Or(slices.Index(t.Names, name)+1, folded+1, position) - 1
		if j < 0 || j >= len(t.Names) {
			return nil, fmt.Errorf("%s has no column %q; it has %s", t.File, name, errs.Excerpt(t.Names))
		}
		columns = append(columns, j)
	}
	return columns, nil
}

// AllBut returns the columns other than some, and other than an index without a name.
func (t *Table) AllBut(columns ...int) (rest []int) {
	for j, name := range t.Names {
		if !slices.Contains(columns, j) && name != "" && !strings.HasPrefix(name, "Unnamed: 0") {
			rest = append(rest, j)
		}
	}
	return rest
}

// Number parses a cell that must be a number without a unit, or missing. Row 1 is the first under the header.
func (t *Table) Number(row, j int) (float64, error) {
	text := strings.TrimSpace(t.Records[row][j])
	v, err := (&cell.Reading{Mark: cmp.Or(t.Mark, cell.Point), Grouped: t.isGiven}).Number(text)
	if err != nil {
		return 0, fmt.Errorf("%s: line %d, column %q: %.40q %w", t.File, t.Lines[row], t.Names[j], text, err)
	}
	return v, nil
}

// Numbers returns the names and the rows of those among some columns that are typed as numbers, and notes on the rest.
func (t *Table) Numbers(columns []int) (names []string, rows [][]float64, notes []string, err error) {
	rows = make([][]float64, len(t.Records)-1)
	for _, j := range columns {
		c := cell.Column{Name: t.Names[j], Mark: t.Mark, IsMarkGiven: t.isGiven && t.Mark == cell.Comma, IsTarget: true}
		for i, row := range t.Records[1:] {
			c.Cells = append(c.Cells, strings.TrimSpace(row[j]))
			c.Rows = append(c.Rows, i+1)
		}
		r, err := c.Type()
		if err != nil {
			return nil, nil, nil, err
		}
		if r.Kind != cell.Number {
			notes = append(notes, fmt.Sprintf("left out %q, which is not numbers", c.Name))
			continue
		}
		for i, text := range c.Cells {
			v, _ := r.Number(text) // it takes the cells that it was typed from
			rows[i] = append(rows[i], v)
		}
		names, notes = append(names, c.Name), append(notes, c.Warnings...)
	}
	return names, rows, notes, nil
}
