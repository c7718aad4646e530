package tabular

import "github.com/rff/rff/internal/errs"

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
			err = errs.Mismatch("%w, for Options.%s", cause, option)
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
				err = errs.Mismatch("%w, for Options.%s", h.absent(name), option)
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
