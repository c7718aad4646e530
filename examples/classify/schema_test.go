package main

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/examples/internal/clitest"
	"github.com/rff/rff/examples/internal/pick"
	"github.com/rff/rff/examples/internal/table"
	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/pipeline"
)

// tableOf returns a table of n rows under a header.
func tableOf(header string, n int, row func(i int) string) *table.Table {
	text := header + "\n"
	for i := range n {
		text += row(i) + "\n"
	}
	return kit.Must(table.Read(strings.NewReader(text), "d.csv", table.Options{}))
}

func TestTask(t *testing.T) {
	cycle := func(values ...string) func(int) any { return func(i int) any { return values[i%len(values)] } }
	count := func(i int) any { return 900 + 7*i }
	for _, tc := range []struct {
		name   string
		target func(i int) any
		c      config
		want   string // in the classes and the notes, or in the error
	}{
		{"whole numbers", cycle("-1", "7", "7.0"), config{}, "map[-1:-1 7:7] []"},
		{"signed zero", cycle("0", "-0", "1"), config{}, "map[0:0 1:1] []"},
		{"text", cycle("oak", "none", "ash"), config{}, "map[0:ash 1:none 2:oak] []"},
		{"letter case", cycle("ash", "Ash"), config{}, `both "ash" and, on line 3, "Ash"`},
		{"a final period", cycle(">50K", ">50K."), config{}, "count as different values"},
		{"Unicode forms", cycle("\u00e9", "e\u0301"), config{}, `"\u00e9" and, on line 3, "e\u0301"`},
		{"booleans", cycle("True", "False"), config{}, "map[0:False 1:True] []"},
		{"fractions", cycle("0.5", "1"), config{}, "map[] []"},
		{"fractions as classes", cycle("0.5", "1"), config{task: "classify"}, "map[0:0.5 1:1] []"},
		{"a count", count, config{}, `map[] [the 200 whole numbers in 200 rows of "y" are taken as amounts`},
		{"prices", func(i int) any { return fmt.Sprint("$", 900+7*i) }, config{}, "map[] []"},
		{"areas", func(i int) any { return fmt.Sprint(900+7*i, " m2") }, config{}, "map[] []"},
		{"a few terms", cycle("36 months", "60 months"), config{}, "map[0:36 months 1:60 months] []"},
		{"North America", cycle("EU", "NA", "APAC"), config{}, "map[0:APAC 1:EU 2:NA]"},
		{"too many words", func(i int) any { return fmt.Sprint("n", i%50) }, config{}, `has 50 different values in 200 rows`},
		{"a count to regress", count, config{task: "regress"}, "map[] []"},
		{"a count to classify", count, config{task: "classify"}, "map[900:900 907:907"},
		{"names", func(i int) any { return fmt.Sprint("n", i) }, config{}, "choose another column with -target"},
		{"many classes", func(i int) any { return i % 26 }, config{}, "if they are amounts, say -task regress"},
		{"a stray word", cycle("1", "2", "3+"), config{}, `map[0:1 1:2 2:3+] ["y" is read as text, since beside numbers such as "1" it holds "3+" on line 4`},
		{"a stray word as a class", cycle("1", "2", "3+"), config{categorical: pick.List{"y"}}, "map[0:1 1:2 2:3+] []"},
	} {
		tab := tableOf("x,y", 200, func(i int) string { return fmt.Sprint(i%7, ",", tc.target(i)) })
		s, err := newSchema(tab, tc.c)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(s.labels, tab.Notes)
		}
		if !strings.Contains(got, tc.want) {
			t.Errorf("%s: got %.200s, want %s", tc.name, got, tc.want)
		}
	}
}

func TestColumnsThatNameTheRows(t *testing.T) {
	const n = 28
	tab := tableOf("sorted,shuffled,day,OrderId,mass,time,site,y", n, func(i int) string {
		mixed := i * 5 % n
		return fmt.Sprintf("%d,%d,2024-03-%02d,%d,%[4]d,%d.5,s%d,%[6]d", 10*i, mixed, i%4+1, 900+mixed*mixed, i, i%3)
	})
	kit.Must(newSchema(tab, config{}))
	var got []string
	for _, note := range tab.Notes {
		got = append(got, strings.Fields(note)[0])
	}
	if want := `["sorted" "shuffled" "OrderId"]`; fmt.Sprint(got) != want {
		t.Errorf("warned of %v, want %v", got, want)
	}
}

func TestCategoriesKeepTheirCodes(t *testing.T) {
	cells := []string{"4", "4.0", "5more", "NA", "9007199254740992", "9007199254740993"}
	tab := tableOf("doors,y", len(cells), func(i int) string { return fmt.Sprint(cells[i], ",", i%2) })
	x := kit.Must(kit.Must(newSchema(tab, config{categorical: pick.List{"doors"}})).encode(tab)).x.RawMatrix().Data
	if x[0] != 4 || x[1] != 4 || x[2] != pipeline.Category("5more") || !math.IsNaN(x[3]) || x[4] == x[5] {
		t.Errorf("codes = %v", x)
	}
}

// readings returns the role of the first column of a file, its first inputs and the notes, or the error.
func readings(text string, c config) string {
	tab := kit.Must(table.Read(strings.NewReader(text), "d.csv", c.table))
	s, err := newSchema(tab, c)
	if err != nil {
		return err.Error()
	}
	encoded, err := s.encode(tab)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(s.saved.Columns[0].Role, " ", mat.Col(nil, 0, encoded.x), tab.Notes, s.labels)
}

func TestReadings(t *testing.T) {
	point, comma := config{table: table.Options{Decimal: "point"}}, config{table: table.Options{Decimal: "comma"}}
	for _, tc := range []struct {
		text string
		c    config
		want []string
	}{
		{"x,y\n\"$67,071.00\",a\n($5),b\n", config{}, []string{"amount [67071 -5] []"}},
		{"x,y\n\"1,234\",a\n5,b\n", point, []string{"number [1234 5] []"}},
		{"x,y\n\"1,234\",a\n5,b\n", config{}, []string{`on line 2: "1,234" is read as 1234`, "say -decimal comma"}},
		{"x;z;y\n1.234 €;0,5;a\n2,5 €;1;b\n", config{}, []string{"amount [1234 2.5] []"}},
		{"x;y\n1,5 kg;a\n2 kg;b\n", comma, []string{"amount [1.5 2] []"}},
		{"x;y\n1,5 kg;a\n2 kg;b\n", config{}, []string{"category", "say -decimal comma", "taken as a category"}},
		{"x;y\n1.234;a\nunknown;b\nunknown;a\n", config{}, []string{"category", "may group thousands; say -decimal"}},
		{"x;y\n8.5;0,5\nunknown;1,5\nunknown;2\n", config{task: "classify"}, []string{"category", "mix points and commas"}},
		{"x;y\n1,5;0,5\n2;1,125\n", config{task: "classify"}, []string{"number [1.5 2] [] map[0:0.5 1:1.125]"}},
		{"x,z,y\n1.1,1,a\n1.10,2,b\nrc,3,a\nbeta,4,b\n", config{}, []string{"code", "count as different values"}},
		{"x,y\n03/04/2024,a\n13/04/2024,b\n", config{}, []string{"date [1.7121024e+09"}},
		{"x,y\n03/04/2024,a\n05/04/2024,b\n", config{dateLayout: "2/1/2006"}, []string{"date [1.7121024e+09"}},
		{"x,y\n\n03/04/2024,a\n05/04/2024,b\n", config{}, []string{"category", `on line 3: "03/04/2024"`, "give -date-layout"}},
		{"x,y\n1,a\n2,b\n3,b\nin row 9,a\n", config{}, []string{`amount [1 2 3 NaN]`, `"in row 9" taken for missing`, "first on line 5"}},
		{"x,y\nnone,a\n-,b\n", config{}, []string{"category"}},
		{"x;z;y\n4;0,5;a\n4.0;1;b\nmore;1;a\nmany;1;a\nlots;1;b\n", config{}, []string{"category [4 4 "}},
		{"x,y\n1,a\n2,b\nSource: a survey,\n", config{}, []string{"number [1 2] [left out 1 of 3 rows"}},
	} {
		clitest.Contains(t, readings(tc.text, tc.c), tc.want...)
	}
}

func TestEachFileHasItsOwnDecimalMark(t *testing.T) {
	const points, commas = "x,mass,y\n0.5,1.250 kg,a\n1.125,2.5 kg,b\n", "x;mass;y\n0,5;1,250 kg;a\n1,125;2,5 kg;b\n"
	read := func(text string) *table.Table {
		return kit.Must(table.Read(strings.NewReader(text), "d.csv", table.Options{}))
	}
	for _, train := range []string{points, commas} {
		s := kit.Must(newSchema(read(train), config{}))
		for _, test := range []string{points, commas} {
			kit.Close(t, "the inputs", kit.Must(s.encode(read(test))).x, kit.Dense([]float64{0.5, 1.25}, []float64{1.125, 2.5}), 0)
		}
	}
}
