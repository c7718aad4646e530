package tabular

import (
	"fmt"
	"slices"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/errs"
)

// roles are the columns that Options name.
type roles struct {
	target, weight, group, time int    // the last three may be none
	ignored, categorical        []bool // by column
}

const none = -1

func assignRoles(h header, opts Options) (roles, error) {
	r := roles{ignored: make([]bool, len(h.names)), categorical: make([]bool, len(h.names))}
	if len(h.names) < 2 {
		return r, errs.Shape("an input and a target need two columns, and the header has only %s%s", excerpt(h.names), h.separatorHint())
	}
	var err error
	if r.target, err = h.option("Target", opts.Target); err != nil {
		return r, err
	}
	if r.weight, err = h.option("Weight", opts.Weight); err != nil {
		return r, err
	}
	if r.group, err = h.option("Group", opts.Group); err != nil {
		return r, err
	}
	if r.time, err = h.option("Time", opts.Time); err != nil {
		return r, err
	}
	if err := h.mark(r.ignored, "Ignore", opts.Ignore); err != nil {
		return r, err
	}
	if err := h.mark(r.categorical, "Categorical", opts.Categorical); err != nil {
		return r, err
	}
	for j, name := range h.names {
		if name == "" || j == r.weight || j == r.group {
			r.ignored[j] = true
		}
	}
	if r.target == none {
		r.target = r.lastFree()
	}
	switch {
	case r.target == none:
		return r, errs.Parameter("every column is ignored or has no name, so there is no target")
	case r.ignored[r.target]:
		return r, errs.Parameter("the target, %q, is also in Options.Ignore, Options.Weight or Options.Group", h.names[r.target])
	case r.time != none && (r.time == r.target || r.ignored[r.time] || r.categorical[r.time]):
		return r, errs.Parameter("Options.Time, %q, must be an input of dates or numbers, "+
			"and is the target or is in Options.Ignore, Options.Categorical, Options.Weight or Options.Group", h.names[r.time])
	}
	for _, j := range r.read() {
		if _, err := h.find(h.names[j], nil); err != nil {
			return r, err
		}
	}
	return r, nil
}

// lastFree returns the last column that is neither ignored nor the time.
func (r roles) lastFree() int {
	for j, ignored := range slices.Backward(r.ignored) {
		if !ignored && j != r.time {
			return j
		}
	}
	return none
}

// read returns the columns whose cells are read.
func (r roles) read() (columns []int) {
	for j, ignored := range r.ignored {
		if !ignored || j == r.weight || j == r.group {
			columns = append(columns, j)
		}
	}
	return columns
}

// option returns the column that an option names, or none if it is empty.
func (h header) option(option, name string) (int, error) {
	if name == "" {
		return none, nil
	}
	j, err := h.find(cleanName(name), nil)
	if err != nil {
		return none, optionError{option, err}
	}
	return j, nil
}

// mark sets the flags of the columns that an option lists.
func (h header) mark(flags []bool, option string, names []string) error {
	for _, name := range names {
		found := h.matches(cleanName(name))
		if found == nil {
			return optionError{option, h.absent(name)}
		}
		for _, j := range found {
			flags[j] = true
		}
	}
	return nil
}

// An optionError is an option that does not fit the header, which makes it ErrParameter as
// well as the ErrShape of its cause.
type optionError struct {
	option string
	cause  error
}

func (e optionError) Error() string   { return fmt.Sprintf("%v, for Options.%s", e.cause, e.option) }
func (e optionError) Unwrap() []error { return []error{e.cause, rff.ErrParameter} }
