package table

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/rff/rff/examples/internal/clitest"
	kit "github.com/rff/rff/internal/testkit"
)

func gzipped(s string) string {
	var b bytes.Buffer
	z := gzip.NewWriter(&b)
	kit.Must(io.WriteString(z, s))
	kit.Must(0, z.Close())
	return b.String()
}

func inUTF16(order unicode.Endianness, s string) string {
	return kit.Must(unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(s))
}

// read reads content with the flags that follow the first " -" in name, from a file
// that is named .gz if name says gzip.
func read(t *testing.T, name, content string) (*Table, error) {
	var opts Options
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	opts.Define(flags)
	if i := strings.Index(name, " -"); i >= 0 {
		kit.Must(0, flags.Parse(strings.Fields(name[i:])))
	}
	file := "d.csv"
	if strings.Contains(name, "gzip") {
		file += ".GZ"
	}
	return ReadFile(clitest.NamedFile(t, file, content), opts)
}

// numbers returns the header, if there is one, and the numbers of every column.
func numbers(t *testing.T, name, content string) (string, error) {
	tab, err := read(t, name, content)
	if err != nil {
		return "", err
	}
	var values []float64
	for _, row := range tab.Rows {
		for j := range row.Cells {
			v, err := tab.Number(row, j)
			if err != nil {
				return "", err
			}
			values = append(values, v)
		}
	}
	if !tab.Named {
		return fmt.Sprint(len(tab.Names), values), tab.Finish()
	}
	return fmt.Sprint(strings.Join(tab.Names, "|")+" ", values), tab.Finish()
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("error = %v, want one containing %s", err, want)
	}
}

func TestAccepts(t *testing.T) {
	const plain, named, bare = "a,b\n1.5,2\n-3,40\n", "a|b [1.5 2 -3 40]", "2 [1.5 2 -3 40]"
	for _, tc := range []struct{ name, in, want string }{
		{"plain", plain, named},
		{"no header or final newline", "1.5,2\n-3,40", bare},
		{"gzip", gzipped(plain), named},
		{"gzip members", gzipped(plain[:7]) + gzipped(plain[7:]), named},
		{"BOM", "\ufeff1.5,2\n-3,40\n", bare},
		{"UTF-16LE", inUTF16(unicode.LittleEndian, "é\t𝑥\r\n1.5\t2\r\n-3\t40\r\n"), "é|𝑥 [1.5 2 -3 40]"},
		{"UTF-16BE in gzip", gzipped(inUTF16(unicode.BigEndian, plain)), named},
		{"Latin-1", "\xb5m,b\n1,2\n", "\xb5m|b [1 2]"},
		{"Latin-1 -encoding windows-1252", "\xb5m,b\n1,2\n", "µm|b [1 2]"},
		{"Mac Roman", "p\x8ache,p\x90che\r1,2\r", "p\x8ache|p\x90che [1 2]"},
		{"inch mark -lazy-quotes", "# by \"me\"\n13\" wide,b\n1,2\n", "13\" wide|b [1 2]"},
		{"write.table -header short", "\"a\" \"b\"\n\"1\" 1.5 2\n\"2\" -3 40\n", named},
		{"a name that starts with # -header yes", "# of rooms,b\n1,2\n", "# of rooms|b [1 2]"},
		{"a comment above names -header yes", "# x,y\na,b\n1,2\n", "a|b [1 2]"},
		{"CR", "a,b\r1.5,2\r-3,40\r", named},
		{"blank lines", "\n \t\na,b\n\n1.5,2\n  \n-3,40\n\n", named},
		{"blank lines with tabs", "a\tb\n1.5\t2\n  \n-3\t40\n", named},
		{"empty rows", ";\na;b\n1.5;2\n;\n-3;40\n;\n;\n", named},
		{"quotes", "\"a;\nx\",\"b\"\n\"1.5\", \"2\"\n-3,40\n", "a;\nx|b [1.5 2 -3 40]"},
		{"padding", " a , b \n 1.5 ,\u00a02\n-3 , 40 \n", named},
		{"tabs after commas", "1.5,\t2\n-3,\t40\n", bare},
		{"tabs at the ends", "1.5,2\t\n-3,40\t\n", bare},
		{"bars", "a|b\n1.5|2\n-3|40\n", named},
		{"aligned with spaces", "   a   b\n 1.5   2 \n  -3  40\n", named},
		{"savetxt", "# a b\n1.5e+00 2.0e+00\n-3.0e+00 4.0e+01\n", bare},
		{"savetxt with commas", "# a,b\n1.5,2\n-3,40\n", bare},
		{"sep line", "sep=:\r\na:b\r\n1.5:2\r\n-3:40\r\n", named},
		{"title", "Results\na,b\n1.5,2\n-3,40\n", named},
		{"padded title", "Results,\n,\na,b\n1.5,2\n-3,40\n", named},
		{"comments", "# From: here, there\n# x; y\n# z; 1\n# 2019\na,b\n1.5,2\n-3,40\n", named},
		{"comment without a header", "# Results\n1.5,2\n-3,40\n", bare},
		{"keys and values above", "Exported:,2019\nRows,1\na,b,c,d\n1,2,3,4\n5,6,7,8\n", "a|b|c|d [1 2 3 4 5 6 7 8]"},
		{"two headers -skip 1", "Size,Weight\n" + plain, named},
		{"a column named #", "#,b\n1.5,2\n", "#|b [1.5 2]"},
		{"decimal comma", "1,5;2\n-3;40\n", bare},
		{"decimal comma with tabs", "1,5\t2\n-3\t40\n", bare},
		{"decimal comma settled later", "1,500;2\n-3,0;40\n", bare},
		{"decimal comma alone -separator semicolon", "a\n1,5\n", "a [1.5]"},
		{"quoted -decimal comma", "\"1,5\",2\n-3,40\n", bare},
		{"three decimals with tabs", "5.450\t3.630\n", "2 [5.45 3.63]"},
		{"thousands -decimal point", "\"1,234.5\",1 234\n1.234,1'234\n", "2 [1234.5 1234 1.234 1234]"},
		{"thousands -decimal comma", "1.234,5;1\u00a0234\n1.234;1,234\n", "2 [1234.5 1234 1234 1.234]"},
		{"trailing separator", "a,b,\n1.5,2,\n-3,40\n", named},
		{"many empty columns", "a,b,,,,\n1.5,2,,,,\n-3,40,,,,\n", named},
		{"exponents", "15e-1,+2.\n-3.000,.4E+2\n", bare},
		{"missing", "a,b\nNA,\n#DIV/0!,?\nnan,-\nNone,1\n", "a|b [NaN NaN NaN NaN NaN NaN NaN 1]"},
		{"missing first", "NA,2\n3,4\n", "2 [NaN 2 3 4]"},
		{"empty cell between tabs", "1\t2\t3\n4\t\t6\n", "3 [1 2 3 4 NaN 6]"},
		{"booleans", "a,b\nTrue,FALSE\n", "a|b [1 0]"},
		{"booleans without a header", "1,True\n2,False\n", "2 [1 1 2 0]"},
		{"odd names", "Na,2nd,x\n1,2,3\n", "Na|2nd|x [1 2 3]"},
		{"names missing or repeated", "a,,a\n1,2,3\n", "a|column 2|a column 3 [1 2 3]"},
		{"pandas index", ",a,b\n0,1.5,2\n1,-3,40\n", named},
		{"pandas index with tabs", "\ta\tb\n0\t1.5\t2\n1\t-3\t40\n", named},
		{"pandas index saved twice", ",Unnamed: 0,a,b\n0,0,1.5,2\n1,1,-3,40\n", named},
		{"R's row names", "\"\",\"a\",\"b\"\n\"x\",1.5,2\n\"y\",-3,40\n", named},
		{"numbers as names -header yes", "0,1,2\n5,6,7\n", "0|1|2 [5 6 7]"},
		{"counting data -header no", "0,1,2\n5,6,7\n", "3 [0 1 2 5 6 7]"},
		{"one column", "a\n1\n2\n", "a [1 2]"},
		{"one byte", "7", "1 [7]"},
		{"long line", strings.Repeat("0,", headBytes/2) + "0", fmt.Sprint(headBytes/2+1, make([]float64, headBytes/2+1))},
		{"long file", strings.Repeat("1;0,5\r\n", headBytes/6), fmt.Sprint(2, slices.Repeat([]float64{1, 0.5}, headBytes/6))},
	} {
		if got, err := numbers(t, tc.name, tc.in); err != nil || got != tc.want {
			t.Errorf("%s: got %.200s (%v), want %.200s", tc.name, got, err, tc.want)
		}
	}
}

func TestRejects(t *testing.T) {
	z, long := gzipped("1,2\n3,4\n"), strings.Repeat("1,2\n", 2*headRows)
	for _, tc := range []struct{ name, in, want string }{
		{"empty", "", "d.csv is empty"},
		{"blank", "\ufeff\n \n", "d.csv is empty"},
		{"header only", "\na,b\n", ":2: a header but no data rows"},
		{"all -skip 5", "1\n2\n", "ends within the 5 lines"},
		{"Inf", "1,2\r-Inf,4\r", `:2: in "column 1", "-Inf" is infinite`},
		{"overflow", "1\r\n\r\n1e999\r\n", `:3: in "column 1", "1e999" is infinite`},
		{"short row", "sep=;\n1;2;3\n4;5\n", ":3: 2 fields separated by ';' in \"4;5\", but most rows have 3"},
		{"short first row", "1,2\n3,4,5,6\n3,4,5,6\n", ":1: 2 fields"},
		{"long row", long + "3,4,5\n", ":2001: 3 fields separated by ',' in \"3,4,5\", but most rows have 2"},
		{"short header", "a,b\n1,5,2,5\n1,5,2,5\n", ":1: 2 fields"},
		{"long header", "a,b,c\n1,2\n3,4\n", ":1: 3 fields"},
		{"decimal comma in one column", "a\n1,5\n2,5\n", "or name another -separator"},
		{"names and numbers", "0,1,label\n3,4,5\n", `:1: is this row the columns' names, or data? "label" looks like a name, and "1" like a value; say -header`},
		{"names and numbers over text", "7,label\n3,ash\n", "say -header"},
		{"names and categories", "red,ash\nred,elm\n", "say -header"},
		{"pandas default names", "0,1,2\n5,6,7\n", "counts 0, 1, 2"},
		{"units", "a,b\ncm,kg\n1,2\n", `:2: in "a", "cm" is not a number`},
		{"typo", "1.2x\n3\n", `"1.2x" is not a number`},
		{"currency", "$1,$2\n3,4\n", `:1: in "column 1", "$1" is not a number`},
		{"second header", "a,b\n1,2\na,b\n", `:3: in "a", "a" is not a number`},
		{"thousands comma", "a;b\n1,234;5\n6;7\n", `:2: the mark in "1,234" may be decimal, or may group thousands; say -decimal`},
		{"thousands point", "1.234;5\n", `the mark in "1.234"`},
		{"thousands quoted", "\"1,234\",5\n", "grouped thousands; say -decimal"},
		{"both marks in a cell", "1.234,5;6\n", "grouped thousands; say -decimal"},
		{"both marks in a file", "0,5;1\n1.234;2\n", `:2: in "column 1", "1.234" and "0,5" on line 1 mix`},
		{"the other mark -decimal comma", "1.5;2\n", `"1.5" is not a number`},
		{"hex", "1\n0x1p2\n", `"0x1p2" is not a number`},
		{"underscore", "1\n1_000\n", `"1_000" is not a number`},
		{"inch mark", "a,b\n13\",2\n", "say -lazy-quotes"},
		{"write.table", "a b\n1 1.5 2\n2 -3 40\n", "say -header short"},
		{"semicolons in cells", "a,b\nC;Go,1\nC;R,2\n", "say -separator comma"},
		{"no such -encoding ebcdic", "1\n", "try windows-1252"},
		{"open quote", "1,2\n\"3,4\n5,6\n", `:2: extraneous or missing "`},
		{"gzip checksum", z[:len(z)-1] + "x", "invalid checksum"},
		{"named gzip", "1,2\n", "is named .gz, but"},
		{"compressed under another name", z, "end the name of a gzip file in .gz"},
		{"UTF-16 without BOM", inUTF16(unicode.LittleEndian, "1,2\n")[2:], "is not text"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			wantError(t, kit.Err(numbers(t, tc.name, tc.in)), tc.want)
		})
	}
}

func TestNotesNameTheFlag(t *testing.T) {
	for in, want := range map[string]string{
		"# of rooms,b\n1,2\n":     "say -header yes",
		"a,b\nC;Go,x\nR;SQL,y\n":  "say -separator comma",
		"a,b\nUlm,1\nK\xf6ln,2\n": "on line 3 is not UTF-8",
	} {
		if notes := kit.Must(read(t, "", in)).Notes; !strings.Contains(fmt.Sprint(notes), want) {
			t.Errorf("%q has the notes %q", in, notes)
		}
	}
}

func TestEveryTruncationOfGzipFails(t *testing.T) {
	for _, rows := range []int{50, headBytes / 8} { // within the head, and past it
		z := gzipped("a,b\n" + strings.Repeat("1.5,2\n3,4\n", rows))
		for n := max(0, len(z)-40); n < len(z); n++ {
			s, err := NewScanner(strings.NewReader(z[:n]), "d.csv.gz", Options{})
			for err == nil {
				_, err = s.Next()
			}
			if !strings.Contains(err.Error(), "cut short") && !strings.Contains(err.Error(), "not a whole gzip") && !strings.Contains(err.Error(), "fields") {
				t.Errorf("%d of %d bytes: %v", n, len(z), err)
			}
		}
	}
}

func TestBadPath(t *testing.T) {
	dir := t.TempDir()
	wantError(t, kit.Err(ReadFile(dir, Options{})), dir)
	if _, err := ReadFile(filepath.Join(dir, "absent"), Options{}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("error = %v, want fs.ErrNotExist", err)
	}
}

func TestTextWithoutHeader(t *testing.T) {
	for _, in := range []string{"5.4,ash\n4.7,ash\n", "red,ash\nblue,ash\nred,elm\n", "2024-03-01,5.4\n2024-03-02,4.7\n"} {
		if tab, err := read(t, "", in); err != nil || tab.Named || len(tab.Rows) != strings.Count(in, "\n") {
			t.Errorf("%q: %+v, %v", in, tab, err)
		}
	}
}

func FuzzScanner(f *testing.F) {
	for _, seed := range []string{"Title,\n,a\n0,1\n", "# a b\n1 2\n", "sep=;\n1,5;\"x\"\r", "#\n# \n,,1\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := NewScanner(strings.NewReader(text), "d.csv", Options{})
		for err == nil {
			var row Row
			if row, err = s.Next(); err == nil && (len(row.Cells) != len(s.Names) || len(s.Names) == 0) {
				t.Fatalf("%q has the row %q", s.Names, row.Cells)
			}
			for j := 0; err == nil && j < len(row.Cells); j++ {
				_, err = s.Number(row, j)
			}
		}
	})
}
