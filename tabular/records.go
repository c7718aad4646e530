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

// roles are the columns that Options name.
type roles struct {
	target, weight, group, time int    // the last three may be none
	ignored, categorical        []bool // by column
	read                        []int  // the columns whose cells are read
}

const none = -1

func assignRoles(h header, opts Options) (r roles, err error) {
	if len(h.names) < 2 {
		return r, errs.Shape("an input and a target need two columns, and the header has only %s%s", errs.Excerpt(h.names), h.separatorHint())
	}
	one := func(option, name string) int {
		j, cause := h.find(cleanName(name), nil)
		if name == "" {
			return none
		}
		if cause != nil {
			err = errs.OfOption(cause, option)
		}
		return j
	}
	several := func(option string, names []string) []bool {
		flags := make([]bool, len(h.names))
		for _, name := range names {
			found := h.matches(cleanName(name))
			for _, j := range found {
				flags[j] = true
			}
			if found == nil {
				err = errs.OfOption(h.absent(name), option)
			}
		}
		return flags
	}
	r = roles{
		target: one("Target", opts.Target), weight: one("Weight", opts.Weight), group: one("Group", opts.Group), time: one("Time", opts.Time),
		ignored: several("Ignore", opts.Ignore), categorical: several("Categorical", opts.Categorical),
	}
	for j, name := range h.names {
		r.ignored[j] = r.ignored[j] || name == "" || j == r.weight || j == r.group
		if opts.Target == "" && !r.ignored[j] && j != r.time {
			r.target = j
		}
		if !r.ignored[j] || j == r.weight || j == r.group {
			r.read = append(r.read, j)
		}
	}
	switch {
	case err != nil:
		return r, err
	case r.target == none:
		return r, errs.Parameter("every column is ignored or has no name, so there is no target")
	case r.ignored[r.target]:
		return r, errs.Parameter("the target, %q, is also in Options.Ignore, Options.Weight or Options.Group", h.names[r.target])
	case r.time != none && (r.time == r.target || r.ignored[r.time] || r.categorical[r.time]):
		return r, errs.Parameter("Options.Time, %q, must be an input of dates or numbers, "+
			"and is the target or is in Options.Ignore, Options.Categorical, Options.Weight or Options.Group", h.names[r.time])
	}
	for _, j := range r.read {
		if _, err := h.find(h.names[j], nil); err != nil {
			return r, err
		}
	}
	return r, nil
}
