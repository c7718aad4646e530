package tabular_test

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/rff/rff"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/tabular"
)

func inUTF16(order unicode.Endianness, s string) string {
	return kit.Must(unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(s))
}

// flat joins trimmed cells by bars, and records by slashes.
func flat(records [][]string) string {
	var rows []string
	for _, record := range records {
		var cells []string
		for _, text := range record {
			cells = append(cells, strings.TrimSpace(text))
		}
		rows = append(rows, strings.Join(cells, "|"))
	}
	return strings.Join(rows, "/")
}

func TestReadCSVTakesFilesAsTheyAreSaved(t *testing.T) {
	const plain, named, bare = "a,b\n1.5,2\n-3,40\n", "a|b/1.5|2/-3|40", "1|2/1.5|2/-3|40"
	options := map[string]tabular.CSVOptions{
		"two headers": {Skip: 1}, "data like names": {NoHeader: true}, "names beside numbers": {NoHeader: true}, "one column of commas": {Comma: ';'},
	}
	for _, tc := range []struct{ name, text, want string }{
		{"plain", plain, named},
		{"no header or final newline", "1.5,2\n-3,40", bare},
		{"byte order mark before a quote", "\ufeff\"a\",\"b\"\n1.5,2\n-3,40\n", named},
		{"UTF-16LE", inUTF16(unicode.LittleEndian, "é\t𝑥\r\n1.5\t2\r\n"), "é|𝑥/1.5|2"},
		{"UTF-16BE", inUTF16(unicode.BigEndian, plain), named},
		{"other bytes", "p\x8ache,p\x90che\r1,2\r", "p\x8ache|p\x90che/1|2"},
		{"any line ends", "a,b\r\r\n1.5,2\r-3,40\r\n", named},
		{"blank lines", "\n \t\na,b\n\n1.5,2\n  \n-3,40\n\n", named},
		{"blank lines among tabs", "a\tb\n1.5\t2\n  \n-3\t40\n", named},
		{"empty rows", ";\na;b\n1.5;2\n;\n-3;40\n;\n;\n", named},
		{"quotes", "\"a;\n\n\"\"x\",\"b\"\n\"1.5\", \"2\"\n-3,40\n", "a;\n\n\"x|b/1.5|2/-3|40"},
		{"inch marks", "# by \"me\"\na,b\n13\" wide,\"a \"big\" one\"\n", "a|b/13\" wide|a \"big\" one"},
		{"padding", " a , b \n 1.5 ,\u00a02\n-3 , 40 \n", named},
		{"tabs after commas", "1.5,\t2\n-3,\t40\n", bare},
		{"tabs at the ends", "1.5,2\t\n-3,40\t\n", bare},
		{"an empty cell between tabs", "a\tb\tc\n4\t\t6\n", "a|b|c/4||6"},
		{"bars", "a|b\n1.5|2\n-3|40\n", named},
		{"aligned with spaces", "   a   b\n 1.5   2 \n  -3  40\n", named},
		{"savetxt", "# a b\n1.5 2\n-3 40\n", bare},
		{"write.table", "\"a\" \"b\"\n\"1\" 1.5 \"x\"\n\"2\" -3 \"x\"\n", "|a|b/1|1.5|x/2|-3|x"},
		{"write.table without quotes", "a\tb\n1\t1.5\tx\n2\t-3\tx\n", "|a|b/1|1.5|x/2|-3|x"},
		{"write.table with named rows", "a\tb\ngene1\t1.5\t2\ngene2\t-3\t40\n", "|a|b/gene1|1.5|2/gene2|-3|40"},
		{"two levels of index", ",,a,b\nx,1,1.5,2\ny,1,-3,40\n", "||a|b/x|1|1.5|2/y|1|-3|40"},
		{"a note beside the table", "a,b,,\n1.5,x,,\n2,x,,check\n-3,y,,\n", "a|b||/1.5|x||/2|x||check/-3|y||"},
		{"a rule under the header", "a,b\n--,---\n1.5,2\n-3,40\n", named},
		{"files that were joined", "\ufeff\"a\",\"b\"\n1.5,2\n\ufeff\"a\",\"b\"\n-3,40\n", named},
		{"even steps in data", "2,4,6\n5,6,8\n", "1|2|3/2|4|6/5|6|8"},
		{"unknown first", "unknown,2\n3,4\n", "1|2/unknown|2/3|4"},
		{"pandas index", ",a,b\n0,1.5,2\n1,-3,40\n", "|a|b/0|1.5|2/1|-3|40"},
		{"a series", ",a\n0,1.5\n1,-3\n", "|a/0|1.5/1|-3"},
		{"sep line", "sep=:\r\na:b\r\n1.5:2\r\n-3:40\r\n", named},
		{"title", "Results of 2024\n" + plain, named},
		{"title with a comma", "Sales, by region\na,b,c\n1,2,4\n5,6,8\n", "a|b|c/1|2|4/5|6|8"},
		{"padded title", "Results,\n,\n" + plain, named},
		{"keys and values above", "Exported:,2019\nRows,1\na,b,c,d\n1,2,3,5\n5,6,7,9\n", "a|b|c|d/1|2|3|5/5|6|7|9"},
		{"two headers", "Size,Weight\n" + plain, named},
		{"comments", "# From: here, there\n# x; y\n#z\na,b\n1.5,2\n# more\n# padded,\n-3,40\n#end\n", named},
		{"comment without a header", "# Results\n1.5,2\n-3,40\n", bare},
		{"a name that starts with #", "# of rooms,b\n1,2\n", "# of rooms|b/1|2"},
		{"cells that start with #", "#,b\n#f00,2\n#N/A,\n", "#|b/#f00|2/#N/A|"},
		{"header repeated", "a,b\n1.5,2\n\ufeffa, b\n-3,40\n", named},
		{"a second part", "a,b,c\n1,2,4\n,,\nSouth,,\na,b,c\n5,6,8\n", "a|b|c/1|2|4/5|6|8"},
		{"a row of one word", "a,b,c\n1,2,4\nSouth,,\n5,6,8\n", "a|b|c/1|2|4/South||/5|6|8"},
		{"trailing separators", "a,b,,\n1.5,2,,\n-3,40\n", named},
		{"decimal commas", "1,5;2\n-3,5;40\n", "1|2/1,5|2/-3,5|40"},
		{"commas in names too", "a, net;b\n1,5;2\n", "a, net|b/1,5|2"},
		{"semicolons in cells", "n,known\n1,Go;C\n2,C;R\n3,R;C\n", "n|known/1|Go;C/2|C;R/3|R;C"},
		{"spaces in cells", "first name,town\nAnn,New York\n", "first name|town/Ann|New York"},
		{"one column", "at\n2024-01-01 10:00\n2024-01-02 11:00\n", "at/2024-01-01 10:00/2024-01-02 11:00"},
		{"one column of commas", "a\n1,5\n", "a/1,5"},
		{"a header alone", "a,b\n", "a|b"},
		{"pandas default names", "0,1,2\n5,6,8\n0,1,2\n", "0|1|2/5|6|8/0|1|2"},
		{"years as names", "land,2019,2020\nPeru,5,7\nChad,6,9\n", "land|2019|2020/Peru|5|7/Chad|6|9"},
		{"data like names", "0,1,2\n5,6,8\n", "1|2|3/0|1|2/5|6|8"},
		{"labels without a header", "1.5,ash\n2,ash\n", "1|2/1.5|ash/2|ash"},
		{"words without a header", "red,ash\nred,elm\nblue,ash\n", "1|2/red|ash/red|elm/blue|ash"},
		{"a first row that recurs", strings.Repeat("red,ash\nblue,elm\n", 3), "1|2" + strings.Repeat("/red|ash/blue|elm", 3)},
		{"units without a header", "5 kg,ash\n6 kg,ash\n", "1|2/5 kg|ash/6 kg|ash"},
		{"names beside numbers", "Ann,34\nBo,5\n", "1|2/Ann|34/Bo|5"},
		{"missing first", "NA,2\n3,4\n", "1|2/NA|2/3|4"},
	} {
		for _, r := range []io.Reader{strings.NewReader(tc.text), iotest.OneByteReader(strings.NewReader(tc.text))} {
			if records, err := tabular.ReadCSV(r, options[tc.name]); err != nil || flat(records) != tc.want {
				t.Errorf("%s: got %q (%v), want %q", tc.name, flat(records), err, tc.want)
			}
		}
	}
}

func TestReadCSVRefuses(t *testing.T) {
	long := "a,b\n" + strings.Repeat("1,2\n", 2000)
	for text, want := range map[string]string{
		"":                                         "no rows",
		"\ufeff\n \n":                              "no rows",
		"sep=;\n1;2;3\n4;5\n6;7;9\n":               `line 3 has 2 cells parted by ';', "4;5", where most have 3`,
		"1,2\n3,4,5,7\n3,4,5,7\n":                  "line 1 has 2 cells",
		long + "\n3,4,5\n":                         "line 2003 has 3 cells",
		long + "3":                                 "line 2002 has 1 cells",
		"a,b\n1,5,2\n2,5,2\n":                      "line 1 has 2 cells",
		"a,b,c\n1,2\n3,4\n":                        "line 1 has 3 cells",
		"a\n1,5\n2,5\n":                            "CSVOptions.Comma",
		"C;Go,R\nR;C,Go\n":                         `both ',' and ';'`,
		"Ann,34\nBo,5\n":                           "line 1 has both names and numbers; if it is data set CSVOptions.NoHeader",
		"Ann,34,52\nBo,5,6\n":                      "both names and numbers",
		"id,b\n#1,x\n#2,x,y\n#3,y\n":               "line 3 has 3 cells",
		"Size,Weight\na,b\n1,2\n":                  "set CSVOptions.Skip to 1",
		"a,b\ncm,kg\n1,2\n3,4\n":                   "lines 1 and 2 both look like names",
		"a,b\n1,\"2\n3,4\n":                        "line 2 opens a quote",
		long + "1,\"2":                             "line 2002 opens a quote",
		"a,b\n1,\"x\n2,y\n3,\"z\"\n":               "line 2 opens a quote",
		inUTF16(unicode.LittleEndian, "1,2\n")[2:]: "not text",
	} {
		kit.Is(t, kit.Err(tabular.ReadCSV(strings.NewReader(text), tabular.CSVOptions{})), rff.ErrFormat, want)
	}
	for _, opts := range []tabular.CSVOptions{{Skip: -1}, {Comma: '"'}, {Comma: -1}} {
		kit.Is(t, kit.Err(tabular.ReadCSV(strings.NewReader(long), opts)), rff.ErrParameter)
	}
	kit.Is(t, kit.Err(tabular.ReadCSV(nil, tabular.CSVOptions{})), rff.ErrParameter)
	for _, text := range []string{"", "a,b\n1,2\n3", long + "3", long} {
		broken := fmt.Errorf("the connection broke: %w", io.EOF)
		r := io.MultiReader(strings.NewReader(text), iotest.ErrReader(broken))
		if _, err := tabular.ReadCSV(r, tabular.CSVOptions{}); !errors.Is(err, broken) {
			t.Errorf("after %d bytes the error is %v", len(text), err)
		}
	}
}

// An endless reader repeats its text.
type endless struct {
	text string
	read int
}

func (e *endless) Read(p []byte) (int, error) {
	for k := range p {
		p[k] = e.text[(e.read+k)%len(e.text)]
	}
	e.read += len(p)
	return len(p), nil
}

func TestReadCSVStopsAtItsLimits(t *testing.T) {
	const limit = 4 << 20
	for _, start := range []string{"a,b\n", "a,b\n" + strings.Repeat("1,2\n", 1000)} {
		line := fmt.Sprint("line ", strings.Count(start, "\n")+1, " ")
		for _, tc := range []struct {
			first, repeated string
			err             error
		}{
			{"", "x", rff.ErrTooLarge},
			{"", strings.Repeat(",", limit/2) + "\n", rff.ErrTooLarge},
			{"1,\"", "2\n3,", rff.ErrFormat},
			{"1,\"", "\n", rff.ErrFormat},
		} {
			rest := &endless{text: tc.repeated}
			bytes := kit.Allocated(func() {
				kit.Is(t, kit.Err(tabular.ReadCSV(io.MultiReader(strings.NewReader(start+tc.first), rest), tabular.CSVOptions{})), tc.err, line)
			})
			if rest.read > 3*limit || bytes > 32*limit {
				t.Errorf("%.9q: read %d bytes, and allocated %d", tc.repeated, rest.read, bytes)
			}
		}
	}
}

// FuzzReadCSV requires records of one width or a clear error, and that rows of any text come back from a csv.Writer.
func FuzzReadCSV(f *testing.F) {
	for _, seed := range []string{"a,b\n1,2\n", "sep=;\nt\n\"a\";b\r1,5;\"x\n\"\n", "# a b\n1 2\n", "\"a\"\n\"1\" 2\"\n", "\xff\xfea\x00"} {
		f.Add(seed, false)
	}
	f.Fuzz(func(t *testing.T, text string, noHeader bool) {
		records, err := tabular.ReadCSV(strings.NewReader(text), tabular.CSVOptions{NoHeader: noHeader})
		if err != nil && !errors.Is(err, rff.ErrTooLarge) {
			kit.Is(t, err, rff.ErrFormat)
		}
		for _, record := range records {
			if len(record) != len(records[0]) || len(record) == 0 {
				t.Fatalf("got %q", records)
			}
		}
		text = strings.NewReplacer("\r", "", "\x00", "").Replace(text)
		want := [][]string{{"n", "text", "y"}, {"1", text, "2"}, {"3", "", "5"}, {"4", text, "7"}}
		var saved strings.Builder
		kit.Must(0, csv.NewWriter(&saved).WriteAll(want))
		if got, err := tabular.ReadCSV(strings.NewReader(saved.String()), tabular.CSVOptions{Comma: ','}); !reflect.DeepEqual(got, want) {
			t.Errorf("%q comes back as %q (%v)", want, got, err)
		}
	})
}
