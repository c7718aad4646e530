// Package table reads the files that the example programs take: CSV as spreadsheets, pandas,
// R and NumPy save it. docs/examples.md lists the forms. What is in doubt is an error that
// names the line, the cause and the flag that settles it.
package table

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

// Options settle what a file leaves in doubt. The zero value goes by the file's first rows.
type Options struct {
	Separator string // a key of separators
	Decimal   string // "point" or "comma"; the other mark may then group thousands
	Header    string // "yes", "no", or "short" if it has no name for a first column of row names
	Skip      int    // lines above the table
	Encoding  string // as a web page would name it; "" is UTF-8

	LazyQuotes bool // as in csv.Reader
}

// Define adds the flags that set o, which the package's messages name.
func (o *Options) Define(flags *flag.FlagSet) {
	choice := func(value *string, name, usage string, choices ...string) {
		flags.Func(name, fmt.Sprintf("%s: `%s` (default: from the file)", usage, strings.Join(choices, "|")), func(s string) error {
			if !slices.Contains(choices, s) {
				return fmt.Errorf("want one of %q", choices)
			}
			*value = s
			return nil
		})
	}
	choice(&o.Separator, "separator", "what parts the fields", "comma", "semicolon", "tab", "space", "bar")
	choice(&o.Decimal, "decimal", "the decimal mark, beside which the other groups thousands", "point", "comma")
	choice(&o.Header, "header", "whether the first row names the columns, or all but a first of row names", "yes", "no", "short")
	flags.IntVar(&o.Skip, "skip", 0, "`lines` to pass over at the top of a file")
	flags.StringVar(&o.Encoding, "encoding", "", "`name` of the files' encoding, such as windows-1252 (default: UTF-8)")
	flags.BoolVar(&o.LazyQuotes, "lazy-quotes", false, `take a quote within a field as text, as in 13" laptop`)
}

var separators = map[string]rune{"comma": ',', "semicolon": ';', "tab": '\t', "space": ' ', "bar": '|'}

// A Layout is what the top of a file says about its rows.
type Layout struct {
	File   string
	Names  []string // distinct; "column 3" where the file gives none
	Named  bool     // whether the file has a header
	Notes  []string // what was left out, for the user to be told
	Offset int      // index columns left out before Names
	BareCR bool     // whether its lines end with CR alone

	separator rune
	decimal   string // Options.Decimal
	mark      string // the first cell that had a decimal mark
	markLine  int
	settled   bool // some cell has shown that this mark does not group thousands
}

// Errorf returns an error at a line of the file.
func (l *Layout) Errorf(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", l.File, line, fmt.Errorf(format, args...))
}

// A Table is a file of at least one row, held as text. So a column that is not
// asked for can hold anything.
type Table struct {
	*Layout
	Rows []Row
}

// ReadFile reads the table in the file at path.
func ReadFile(path string, opts Options) (*Table, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return Read(f, path, opts)
}

// Read reads a table from r, which holds the file of that name.
func Read(r io.Reader, name string, opts Options) (*Table, error) {
	s, err := NewScanner(r, name, opts)
	if err != nil {
		return nil, err
	}
	t := &Table{Layout: s.Layout}
	for {
		row, err := s.Next()
		if errors.Is(err, io.EOF) {
			return t, nil
		}
		if err != nil {
			return nil, err
		}
		t.Rows = append(t.Rows, row)
	}
}
