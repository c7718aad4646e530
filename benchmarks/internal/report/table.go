package report

import (
	"math"
	"slices"
	"strings"
)

// A Table shows the rows of a run: the labels of their cases, and then columns of figures.
type Table struct {
	Labels  []string
	Columns []Column
	Keep    func(Row) bool // the rows to show; nil is all
	Groups  []Group        // to summarise, after the summary of all rows
}

// A Group is some of a table's rows.
type Group struct {
	Name string
	Keep func(Row) bool // nil is all
}

// A Column is a value of each row, and how it is written.
type Column struct {
	Title     string
	Value     Value
	Format    func(float64) string
	Summarise bool // end in the geometric mean and the median
}

// Times returns a column of seconds for each name.
func Times(names ...string) (columns []Column) {
	for _, name := range names {
		columns = append(columns, Show(name, Seconds))
	}
	return columns
}

// Show returns a column of one figure.
func Show(name string, format func(float64) string) Column {
	return Column{Title: name, Value: Figure(name), Format: format}
}

// Ratio returns a column of the least of some figures over another.
func Ratio(title, denominator string, numerators ...string) Column {
	return Column{Title: title, Value: Figure(numerators...).Over(Figure(denominator)), Format: Multiple}
}

// Select returns the rows to keep. A nil keep takes all.
func Select(rows []Row, keep func(Row) bool) []Row {
	if keep == nil {
		return rows
	}
	return slices.DeleteFunc(slices.Clone(rows), func(r Row) bool { return !keep(r) })
}

// Markdown writes the table. A missing figure is a dash, a column with no figures is
// left out, and a table with none is empty.
func (t Table) Markdown(rows []Row) string {
	rows = Select(rows, t.Keep)
	columns := slices.DeleteFunc(slices.Clone(t.Columns), func(c Column) bool { return !c.Value.Any(rows) })
	if len(columns) == 0 {
		return ""
	}
	header := slices.Clone(t.Labels)
	for _, c := range columns {
		header = append(header, c.Title)
	}
	var lines [][]string
	for _, r := range rows {
		cells := slices.Clone(r.Case[:len(t.Labels)])
		for _, c := range columns {
			cells = append(cells, c.cell(c.Value(r)))
		}
		lines = append(lines, cells)
	}
	return Markdown(header, append(lines, t.summaries(columns, rows)...))
}

// summaries returns a line for all the rows and one for each group, if any column asks for them.
func (t Table) summaries(columns []Column, rows []Row) (lines [][]string) {
	if !slices.ContainsFunc(columns, func(c Column) bool { return c.Summarise }) {
		return nil
	}
	for _, g := range append([]Group{{Name: "all"}}, t.Groups...) {
		members := Select(rows, g.Keep)
		if len(members) < 2 {
			continue
		}
		cells := slices.Repeat([]string{""}, len(t.Labels))
		cells[0] = "**" + g.Name + "**: geometric mean (median)"
		for _, c := range columns {
			cells = append(cells, c.summary(members))
		}
		lines = append(lines, cells)
	}
	return lines
}

// summary is a dash if any row lacks the figure, as the columns would then not be comparable.
func (c Column) summary(rows []Row) string {
	if !c.Summarise {
		return ""
	}
	values := c.Value.Of(rows)
	if slices.ContainsFunc(values, math.IsNaN) {
		return "-"
	}
	return c.cell(GeometricMean(values)) + " (" + c.cell(Median(values)) + ")"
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
