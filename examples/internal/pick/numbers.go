package pick

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/examples/internal/table"
	"github.com/rff/rff/internal/cell"
	"github.com/rff/rff/pipeline"
)

// ByType sorts columns into those that are meant as numbers, those of text, and those
// without a value. At least half of the values of the first kind look like numbers, so
// that a stray word among them is reported, and does not turn them into categories.
func ByType(t *table.Table, columns []int) (numeric, text, empty []int) {
	for _, j := range columns {
		var numbers, words, either int
		for _, row := range t.Rows {
			switch content := row.Cells[j]; {
			case table.LikeNumber(content):
				numbers++
			case cell.Missing(content):
			case cell.NoNumber(content):
				either++
			default:
				words++
			}
		}
		switch {
		case words > numbers, numbers == 0 && either > 0:
			text = append(text, j)
		case numbers > 0:
			numeric = append(numeric, j)
		default:
			empty = append(empty, j)
		}
	}
	return numeric, text, empty
}

// Numeric returns the numeric ones among some columns, of which there must be one, and notes the rest.
func Numeric(t *table.Table, columns []int) ([]int, error) {
	numeric, text, empty := ByType(t, columns)
	if numeric == nil {
		return nil, fmt.Errorf("%s has no column of numbers to use; its columns are %s", t.File, Excerpt(t.Names))
	}
	if text != nil {
		t.Notes = append(t.Notes, "left out the text in "+Excerpt(Names(t.Layout, text)))
	}
	if empty != nil {
		t.Notes = append(t.Notes, "left out the empty "+Excerpt(Names(t.Layout, empty)))
	}
	return numeric, nil
}

// Numbers parses one or more columns, as Values does.
func Numbers(t *table.Table, columns []int, categorical ...int) (*mat.Dense, error) {
	x := mat.NewDense(len(t.Rows), len(columns), nil)
	for i, row := range t.Rows {
		if err := Values(t.Layout, x.RawRowView(i), row, columns, categorical); err != nil {
			return nil, err
		}
	}
	return x, t.Finish()
}

// Complete is Numbers without the rows that lack a value, which it notes.
func Complete(t *table.Table, columns []int) (*mat.Dense, error) {
	x, err := Numbers(t, columns)
	if err != nil {
		return nil, err
	}
	var n int
	var gap string
	for i, row := range t.Rows {
		if k := slices.IndexFunc(x.RawRowView(i), math.IsNaN); k < 0 {
			x.SetRow(n, x.RawRowView(i))
			n++
		} else if gap == "" {
			gap = fmt.Sprintf("first %q on line %d", t.Names[columns[k]], row.Line)
		}
	}
	if n == 0 {
		return nil, fmt.Errorf("%s: every row lacks a value, %s", t.File, gap)
	}
	if gap != "" {
		t.Notes = append(t.Notes, fmt.Sprintf("left out %d of %d rows that lack a value, %s", len(t.Rows)-n, len(t.Rows), gap))
	}
	return x.Slice(0, n, 0, len(columns)).(*mat.Dense), nil
}

// Values sets dst to the Number in each of some columns of a row. Those at the ascending
// positions categorical in dst may also hold text, whose code is pipeline.Category's.
func Values(l *table.Layout, dst []float64, row table.Row, columns, categorical []int) (err error) {
	for k, j := range columns {
		if len(categorical) > 0 && categorical[0] == k {
			dst[k] = code(row.Cells[j])
			categorical = categorical[1:]
			continue
		}
		dst[k], err = l.Number(row, j)
		if err != nil {
			return err
		}
	}
	return nil
}

// code returns a category's code. A number is its own, so that 4 and 4.0 agree,
// unless it is too long for a float64 to tell from its neighbours.
func code(content string) float64 {
	if cell.Missing(content) {
		return math.NaN()
	}
	if v, ok := cell.CodeValue(content); ok {
		return v
	}
	return pipeline.Category(content)
}

// ReadNumbers reads a file in which every cell is a number or missing.
func ReadNumbers(path string) (names []string, x *mat.Dense, err error) {
	t, err := table.ReadFile(path, table.Options{})
	if err != nil {
		return nil, nil, err
	}
	x, err = Numbers(t, AllBut(t.Layout))
	return t.Names, x, err
}
