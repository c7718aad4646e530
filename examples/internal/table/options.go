package table

import (
	"flag"
	"fmt"
	"slices"
	"strings"
)

// Options settle what a file leaves in doubt. The zero value goes by the file's first rows.
type Options struct {
	Separator string // a key of separators
	Decimal   string // "point" or "comma"; the other mark may then group thousands
	Header    string // "yes" or "no"
	Skip      int    // lines above the table
}

// Define adds the flags that set o, which the package's messages name.
func (o *Options) Define(flags *flag.FlagSet) {
	choice := func(value *string, name, usage string, choices ...string) {
		flags.Func(name, fmt.Sprintf("%s: `%s` (default: from the file)", usage, strings.Join(choices, "|")), func(s string) error {
			if *value = s; !slices.Contains(choices, s) {
				return fmt.Errorf("want one of %q", choices)
			}
			return nil
		})
	}
	choice(&o.Separator, "separator", "what parts the fields", "comma", "semicolon", "tab", "space", "bar")
	choice(&o.Decimal, "decimal", "the decimal mark, beside which the other groups thousands", "point", "comma")
	choice(&o.Header, "header", "whether the first row names the columns", "yes", "no")
	flags.IntVar(&o.Skip, "skip", 0, "`lines` to pass over at the top of a file")
}

var separators = map[string]rune{"comma": ',', "semicolon": ';', "tab": '\t', "space": ' ', "bar": '|'}

// A List is a flag of names, which may be repeated or separated by commas.
type List []string

func (l *List) String() string { return strings.Join(*l, ",") }

// Set adds the names in s. A name with a comma in it goes in double quotes.
func (l *List) Set(s string) error {
	names, err := newCSV(strings.NewReader(s), ',').Read()
	*l = append(*l, names...)
	return err
}
