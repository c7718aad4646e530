package tabular

import (
	"slices"
	"strings"
)

// cells returns the trimmed cells of column j in in.rows. They last until the next call.
func (in *inference) cells(j int) []string {
	in.buffer = slices.Grow(in.buffer[:0], len(in.rows))
	for _, i := range in.rows {
		in.buffer = append(in.buffer, strings.TrimSpace(in.records[i][j]))
	}
	return in.buffer
}

// A value is one distinct cell of a column.
type value struct {
	text  string
	count int
	row   int // the first that has it
}

// tally returns the distinct cells, in the order of their first rows.
func (in *inference) tally(cells []string) []value {
	var values []value
	index := map[string]int{}
	for i, text := range cells {
		k, seen := index[text]
		if !seen {
			k = len(values)
			index[text] = k
			values = append(values, value{text: text, row: in.rows[i]})
		}
		values[k].count++
	}
	return values
}

// without returns the values whose text does not match. It copies them only if some do.
func without(values []value, match func(string) bool) []value {
	matches := func(v value) bool { return match(v.text) }
	if !slices.ContainsFunc(values, matches) {
		return slices.Clip(values)
	}
	return slices.DeleteFunc(slices.Clone(values), matches)
}

// textsOf copies the texts, so that a Schema keeps no record alive.
func textsOf(values []value) []string {
	texts := make([]string, len(values))
	for k, v := range values {
		texts[k] = strings.Clone(v.text)
	}
	return texts
}

func countRows(values []value) (rows int) {
	for _, v := range values {
		rows += v.count
	}
	return rows
}
