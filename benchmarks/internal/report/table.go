package report

import (
	"math"
	"strconv"
	"strings"
)

// A Table shows the rows of a run: the labels of their cases, and then columns of figures.
type Table struct {
	Labels  []string
	Columns []Column
	Keep    func(Row) bool // the rows to show; nil is all
}

// A Column is a value of each row, and how it is written.
type Column struct {
	Title   string
	Value   Value
	Format  func(float64) string
	Summary func([]float64) float64 // if set, gives the column's cell in a last line
}

// A Value is a figure of a row, or is computed from them. It is NaN if any is missing.
type Value func(Row) float64

// Figure is the least of the named figures that a row has.
func Figure(names ...string) Value {
	return func(r Row) float64 {
		least := math.NaN()
		for _, name := range names {
			if v := r.Get(name); math.IsNaN(least) || v < least {
				least = v
			}
		}
		return least
	}
}

// Over is v divided by a figure.
func (v Value) Over(name string) Value { return func(r Row) float64 { return v(r) / r.Get(name) } }

// Times returns a column of seconds for each name.
func Times(names ...string) (columns []Column) {
	for _, name := range names {
		columns = append(columns, Column{Title: name, Value: Figure(name), Format: Seconds})
	}
	return columns
}

// Show returns a column of one figure.
func Show(name string, format func(float64) string) Column {
	return Column{Title: name, Value: Figure(name), Format: format}
}

// Ratio returns a column of the least of some figures over another.
func Ratio(title, denominator string, numerators ...string) Column {
	return Column{Title: title, Value: Figure(numerators...).Over(denominator), Format: Multiple}
}

// Markdown writes the table. A figure that is missing is a dash.
func (t Table) Markdown(rows []Row) string {
	header := append([]string(nil), t.Labels...)
	for _, c := range t.Columns {
		header = append(header, c.Title)
	}
	var lines [][]string
	values := make([][]float64, len(t.Columns))
	for _, r := range rows {
		if t.Keep != nil && !t.Keep(r) {
			continue
		}
		cells := append([]string(nil), r.Case[:len(t.Labels)]...)
		for j, c := range t.Columns {
			values[j] = append(values[j], c.Value(r))
			cells = append(cells, c.cell(c.Value(r)))
		}
		lines = append(lines, cells)
	}
	last := make([]string, len(header))
	for j, c := range t.Columns {
		if c.Summary != nil && len(lines) > 1 {
			last[0], last[len(t.Labels)+j] = "**all**", c.cell(c.Summary(values[j]))
		}
	}
	if last[0] != "" {
		lines = append(lines, last)
	}
	return Markdown(header, lines)
}

func (c Column) cell(v float64) string {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return "-"
	}
	return c.Format(v)
}

// Markdown writes a table of text.
func Markdown(header []string, lines [][]string) string {
	line := func(cells []string) string { return "| " + strings.Join(cells, " | ") + " |\n" }
	text := line(header) + strings.Repeat("|---", len(header)) + "|\n"
	for _, cells := range lines {
		text += line(cells)
	}
	return text
}

// Number writes three significant digits, or all those before the point.
func Number(v float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'e', 2, 64), 64)
	if rounded == 0 {
		return "0"
	}
	return strconv.FormatFloat(v, 'f', max(0, 2-int(math.Floor(math.Log10(math.Abs(rounded))))), 64)
}

// Exact writes all the digits of a count or a setting.
func Exact(v float64) string { return strconv.FormatFloat(v, 'g', -1, 64) }

// Multiple writes a ratio.
func Multiple(v float64) string { return Number(v) + "x" }

// Percent writes a share.
func Percent(v float64) string { return Number(100*v) + "%" }

// Seconds writes a time in a unit that suits it.
func Seconds(v float64) string { return inUnits(1e9*v, 1000, "ns", "µs", "ms", "s") }

// Bytes writes an amount of memory in a unit that suits it.
func Bytes(v float64) string {
	if v < 1024 {
		return strconv.Itoa(int(v)) + " B"
	}
	return inUnits(v/1024, 1024, "KiB", "MiB", "GiB")
}

func inUnits(v, step float64, units ...string) string {
	for ; v >= step && len(units) > 1; units = units[1:] {
		v /= step
	}
	return Number(v) + " " + units[0]
}
