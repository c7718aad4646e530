package main

import (
	"fmt"
	"math"
	"strings"
	"testing"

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
		{"a count", count, config{}, `the target, "y", has 200 different values in 200 rows`},
		{"a count to regress", count, config{task: "regress"}, "map[] []"},
		{"a count to classify", count, config{task: "classify"}, "map[900:900 907:907"},
		{"names", func(i int) any { return fmt.Sprint("n", i) }, config{}, "choose another column with -target"},
		{"many classes", func(i int) any { return i % 26 }, config{}, "if they are amounts, say -task regress"},
		{"a stray word", cycle("1", "2", "3+"), config{}, "-categorical takes a column as text"},
		{"a stray word as a class", cycle("1", "2", "3+"), config{categorical: pick.List{"y"}}, "map[0:1 1:2 2:3+] []"},
	} {
		tab := tableOf("x,y", 200, func(i int) string { return fmt.Sprint(i%7, ",", tc.target(i)) })
		s, err := newSchema(tab, tc.c)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(s.Classes, tab.Notes)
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
	if want := `["sorted" "shuffled" "OrderId" "day"]`; fmt.Sprint(got) != want {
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
