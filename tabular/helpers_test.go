package tabular_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	kit "github.com/rff/rff/internal/testkit"
	"github.com/rff/rff/tabular"
)

func parse(text string) [][]string { return kit.Must(csv.NewReader(strings.NewReader(text)).ReadAll()) }

// cells makes the cell of each row.
type cells func(i int) string

func cycle(texts ...string) cells { return func(i int) string { return texts[i%len(texts)] } }

// numbers formats 100 distinct whole numbers from 100 up, in no order.
func numbers(format string) cells {
	return func(i int) string { return fmt.Sprintf(format, 100+i*37%100*3) }
}

// except puts a text in some rows.
func (c cells) except(text string, rows func(i int) bool) cells {
	return func(i int) string {
		if rows(i) {
			return text
		}
		return c(i)
	}
}

func at(row int) func(int) bool  { return func(i int) bool { return i == row } }
func every(n int) func(int) bool { return func(i int) bool { return i%n == 1 } }

// withInput returns 200 rows of the column x, another input and a target.
func withInput(x cells) [][]string {
	return kit.Records("x,z,y", 200, func(i int) []any { return []any{x(i), i % 7, i % 2} })
}

// withTarget returns 200 rows of an input and the column y.
func withTarget(y cells) [][]string {
	return kit.Records("x,y", 200, func(i int) []any { return []any{i % 7, y(i)} })
}

// reloaded returns s after a trip through JSON.
func reloaded(s *tabular.Schema) *tabular.Schema {
	loaded := new(tabular.Schema)
	kit.Must(0, json.Unmarshal(kit.Must(json.Marshal(s)), loaded))
	return loaded
}

// wantWarning requires a warning that contains want, or none at all if that is empty.
func wantWarning(t *testing.T, warnings []string, want string) {
	t.Helper()
	if got := strings.Join(warnings, "\n"); !strings.Contains(got, want) || want == "" && got != "" {
		t.Errorf("the warnings are %q, want %q", warnings, want)
	}
}
