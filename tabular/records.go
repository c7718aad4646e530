package tabular

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rff/rff/internal/cell"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/parallel"
)

// The limits that the package's comment states. A model takes far fewer columns, and a
// longer cell is most often a quote that was never closed.
const (
	maxColumns   = 1 << 16
	maxCellBytes = 1 << 20
)

// workersFor lowers a number of workers to those that are worth starting for a table.
func workersFor(workers, rows, columns int) int {
	const cellCost = 256 // the multiply-adds that take as long as parsing a cell
	return parallel.ForWork(workers, cellCost*float64(rows)*float64(columns))
}

// A header finds columns by name.
type header struct {
	names         []string
	exact, folded map[string][]int
}

// headerOf checks the shape of records, and returns their header.
func headerOf(records [][]string) (header, error) {
	if len(records) == 0 {
		return header{}, errs.Shape("there are no records, not even a header")
	}
	if len(records[0]) > maxColumns {
		return header{}, errs.TooLarge("there are %d columns, and the limit is %d", len(records[0]), maxColumns)
	}
	h := header{exact: map[string][]int{}, folded: map[string][]int{}}
	for j, text := range records[0] {
		if len(text) > maxCellBytes {
			return h, errs.TooLarge("the name %.40q has %d bytes, and the limit is %d", text, len(text), maxCellBytes)
		}
		name := cleanName(text)
		h.names = append(h.names, name)
		h.exact[name] = append(h.exact[name], j)
		h.folded[cell.Fold(name)] = append(h.folded[cell.Fold(name)], j)
	}
	for i, row := range records {
		if len(row) != len(h.names) {
			return h, errs.Shape("there are %d cells in row %d, and %d in the header%s", len(row), i, len(h.names), h.separatorHint())
		}
	}
	return h, nil
}

func cleanName(name string) string { return strings.TrimSpace(strings.TrimPrefix(name, "\ufeff")) }

// separatorHint explains a header that was not split into its names.
func (h header) separatorHint() string {
	if at := strings.IndexAny(strings.Join(h.names, ""), ";\t|,"); at >= 0 && len(h.names) == 1 {
		return fmt.Sprintf("; use ReadCSV, or set csv.Reader.Comma to %q", h.names[0][at])
	}
	return ""
}

// matches returns the columns of a name, in any letter case if none is exact.
func (h header) matches(name string) []int {
	if exact := h.exact[name]; exact != nil {
		return exact
	}
	return h.folded[cell.Fold(name)]
}

// find returns the one column of a name. A column whose name is taken stands for no other,
// so that "t" is never read as "T" where a table has both.
func (h header) find(name string, taken map[string]bool) (int, error) {
	found := slices.DeleteFunc(slices.Clone(h.matches(name)), func(j int) bool { return h.names[j] != name && taken[h.names[j]] })
	switch len(found) {
	case 0:
		return 0, h.absent(name)
	case 1:
		return found[0], nil
	}
	return 0, errs.Shape("%d columns are named %.80q; rename or remove all but one", len(found), name)
}

func (h header) absent(name string) error {
	return errs.Shape("there is no column %.80q among %s%s", name, errs.Excerpt(h.names), h.separatorHint())
}

// cellError says where a cell is, and what is wrong with it. Row 0 is that of PredictRow.
func cellError(row int, name, text string, fault error) error {
	place := fmt.Sprintf("column %.80q", name)
	if row > 0 {
		place += fmt.Sprintf(" in row %d", row)
	}
	if len(text) > maxCellBytes {
		return errs.TooLarge("%s: %.40q has %d bytes, and the limit is %d", place, text, len(text), maxCellBytes)
	}
	return errs.NonFinite("%s: %.40q %w", place, text, fault)
}

// checkLengths refuses a cell that is too long in one of some columns.
func checkLengths(records [][]string, columns []int) error {
	for i, row := range records {
		for _, j := range columns {
			if len(row[j]) > maxCellBytes {
				return cellError(i, cleanName(records[0][j]), row[j], nil)
			}
		}
	}
	return nil
}
