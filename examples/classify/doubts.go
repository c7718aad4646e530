package main

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/rff/rff/examples/internal/table"
)

var (
	// idName matches such names as Id, row_id and PassengerId.
	idName = regexp.MustCompile(`(?i:(^|[^\pL])(id|index|key|no))$|\p{Ll}I[dD]$`)
	date   = regexp.MustCompile(`^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.](\d\d?|\pL{3})[-/.]\d\d(\d\d)?)($|[ T])`)
)

// noteDoubts adds to the notes of t what the user should check in the input column j.
func noteDoubts(t *table.Table, j int, text bool) {
	if namesRows(t, j, text) {
		t.Notes = append(t.Notes, fmt.Sprintf("%q looks as if it only names the rows, so that nothing sound is learned from it; -ignore %[1]q leaves it out", t.Names[j]))
	} else if text {
		noteSpellings(t, j)
	}
}

// namesRows reports whether a column looks like an identifier or a date: text that seldom repeats,
// or distinct whole numbers that are in order, have no gaps or stand under such a name.
func namesRows(t *table.Table, j int, text bool) bool {
	n, dates, distinct := len(t.Rows), 0, map[string]bool{}
	for _, row := range t.Rows {
		if distinct[row.Cells[j]] = true; text && date.MatchString(row.Cells[j]) {
			dates++
		}
	}
	switch {
	case n < 10:
		return false
	case text:
		return 2*max(dates, len(distinct)) > n
	case len(distinct) < n:
		return false
	}
	values := make([]float64, n)
	for i, row := range t.Rows {
		var err error
		if values[i], err = t.Number(row, j); err != nil || values[i] != math.Trunc(values[i]) {
			return false
		}
	}
	return slices.IsSorted(values) || slices.Max(values)-slices.Min(values) == float64(n-1) || idName.MatchString(t.Names[j])
}

// noteSpellings notes the first two values of a column that differ only in letter case, in
// Unicode form or by a final period. They stay apart, since some codes differ by no more.
func noteSpellings(t *table.Table, j int) {
	first := map[string]string{}
	for _, row := range t.Rows {
		cell := row.Cells[j]
		key := strings.TrimSuffix(strings.ToLower(norm.NFKC.String(cell)), ".")
		if other, ok := first[key]; !ok {
			first[key] = cell
		} else if other != cell && !table.Missing(cell) {
			t.Notes = append(t.Notes, fmt.Sprintf("%q holds both %+q and, on line %d, %+q, which count as different values", t.Names[j], other, row.Line, cell))
			return
		}
	}
}
