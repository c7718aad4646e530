package tabular

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/rff/rff/internal/cell"
)

var (
	// idName matches such names as Id, row_id and PassengerId, and pandas' index.
	idName = regexp.MustCompile(`(?i:(^|[^\pL])(id|key))$|\p{Ll}I[dD]$|^Unnamed: 0`)
	// counterName matches the other names that a count of the rows has.
	counterName = regexp.MustCompile(`(?i)(^|[^\pL])(index|idx|no|nr|rows?|rownames|obs)\.?$|^#$`)
)

// namesRows reports whether a column surely, or perhaps, only names the rows. Distinct whole numbers that count up may also be the
// time or a dose. They surely are not if the name says so, or if they follow the classes of a table that is sorted by those.
func (in *inference) namesRows(c *cell.Column, r cell.Reading) (surely, perhaps bool) {
	if r.Kind == cell.Category {
		return !c.IsText && cell.NamesRows(len(r.Categories), len(c.Cells)), !c.IsText && cell.SeldomRepeats(len(r.Categories), len(c.Cells))
	}
	if r.Kind != cell.Number || c.IsAmount || len(c.Cells) < cell.FewRows {
		return false, false
	}
	var numbers []float64
	for _, text := range c.Cells {
		v, ok := cell.Plain(text, r.Mark)
		if !ok || v != math.Trunc(v) || len(numbers) > 0 && v == numbers[0] {
			return false, false
		}
		numbers = append(numbers, v)
	}
	isSorted := slices.IsSorted(numbers)
	hasNoGaps := slices.Max(numbers)-slices.Min(numbers) == float64(len(numbers)-1)
	isNamed := idName.MatchString(c.Name)
	if !isSorted && !hasNoGaps && !isNamed {
		return false, false
	}
	slices.Sort(numbers)
	perhaps = len(slices.Compact(numbers)) == len(c.Cells)
	isSortedByClass := len(slices.Compact(in.column(in.roles.target, nil).Cells)) == len(in.schema.target.labels)
	return perhaps && (isNamed || hasNoGaps && (counterName.MatchString(c.Name) || isSorted && isSortedByClass)), perhaps
}

// hasTotals reports whether the last record says that it is a total, and whether it has the sum of some column.
func hasTotals(records [][]string) (saysSo, sums bool) {
	for j, text := range records[len(records)-1] {
		saysSo = saysSo || cell.TotalLabel.MatchString(text)
		sums = sums || len(records) > cell.FewRows && (endsInSum(records[1:], j, cell.Point) || endsInSum(records[1:], j, cell.Comma))
	}
	return saysSo, sums
}

// endsInSum reports whether the last number of column j is larger than all others, and is their sum.
func endsInSum(rows [][]string, j int, mark string) bool {
	const tolerance = 1e-3 // a total is of the values before they were rounded
	last, _ := cell.ParseNumeral(strings.TrimSpace(rows[len(rows)-1][j]), mark)
	sum := 0.0
	for _, row := range rows[:len(rows)-1] {
		n, _ := cell.ParseNumeral(strings.TrimSpace(row[j]), mark)
		if math.Abs(n.Value) >= math.Abs(last.Value) {
			return false
		}
		sum += n.Value
	}
	return math.Abs(sum-last.Value) < tolerance*math.Abs(last.Value)
}
