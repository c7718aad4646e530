package cell

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/rff/rff/internal/errs"
)

// findLayout returns the layout that a cell has, in either order of day and month, or "". It tries the known ones first.
func (c *Column) findLayout(text string, known []string) string {
	const shortest, longest = len("Jan-06"), 72 // a long weekday and month, with nanoseconds and a zone
	fits := func(layout string) bool {
		t, fitting := parse(text, layout, monthFirst[layout])
		return fitting != "" && (t.Year() >= 1800 && t.Year() < 2100 || c.IsGiven(layout) || !slices.Contains(codeLikeLayouts, layout))
	}
	if k := slices.IndexFunc(known, fits); k >= 0 {
		return known[k]
	}
	var candidates []string
	if c.DateLayout != "" {
		candidates = withClocks(c.DateLayout)
	}
	if len(text) >= shortest && len(text) <= longest && !isDoubtful(text) {
		candidates = append(candidates, layouts[shape(text)]...)
	}
	if k := slices.IndexFunc(candidates, fits); k >= 0 {
		return candidates[k]
	}
	return ""
}

// IsGiven reports whether a layout is the DateLayout, with or without a clock.
func (c *Column) IsGiven(layout string) bool {
	clock, ok := strings.CutPrefix(layout, c.DateLayout)
	return ok && c.DateLayout != "" && slices.Contains(clocks, clock)
}

// fitDates fits dates in any of the layouts, if they agree on the order of day and month.
func (c *Column) fitDates(r *Reading) (bool, error) {
	var given, day, month, either Value // the first that has DateLayout, the day first, the month first, or either
	s := c.survey(func(v Value) bool {
		layout := c.findLayout(v.Text, r.Layouts)
		if layout != "" && !slices.Contains(r.Layouts, layout) {
			r.Layouts = append(r.Layouts, layout)
		}
		if !c.IsGiven(layout) && monthFirst[layout] == "" {
			return layout != ""
		}
		byDay, dayLayout := parse(v.Text, layout)
		switch byMonth, monthLayout := parse(v.Text, monthFirst[layout]); {
		case dayLayout == "":
			month = cmp.Or(month, v)
		case c.IsGiven(layout):
			given = cmp.Or(given, v)
		case monthLayout == "":
			day = cmp.Or(day, v)
		case !byDay.Equal(byMonth):
			either = cmp.Or(either, v)
		}
		return true
	})
	// Among compact dates, any number but a 0 or a 99999999 shows that they are all numbers.
	numbers, _ := count(s.strays, func(text string) bool { return allDigits(text) && strings.Trim(text, "09") != "" })
	if len(s.read) == 0 || allDigits(s.read[0].Text) && (!s.fits() || numbers > len(s.read)/slipsPer) || !c.conclude(r, s, s.fits()) {
		return false, nil
	}
	isOpen := func(layout string) bool { return monthFirst[layout] != "" && (given.Row == 0 || !c.IsGiven(layout)) }
	switch other := cmp.Or(day, month, either); {
	case given.Row > 0 && other.Row > 0:
		return false, errs.Parameter("column %q in row %d: %.40q does not fit Options.DateLayout, as %.40q in row %d does", c.Name, other.Row, other.Text, given.Text, given.Row)
	case day.Row > 0 && month.Row > 0:
		return false, errs.Parameter("column %q has the day first in row %d, %.40q, and the month first in row %d, %.40q; "+
			"write them all in one way, as Options.DateLayout would show it", c.Name, day.Row, day.Text, month.Row, month.Text)
	case month.Row > 0:
		for k, layout := range r.Layouts {
			r.Layouts[k] = cmp.Or(monthFirst[layout], layout)
		}
	case day.Row == 0 && either.Row > 0:
		layout := c.findLayout(either.Text, nil)
		return false, errs.Parameter("column %q in row %d: %.40q may have the day or the month first, and no other cell shows which; "+
			"give Options.DateLayout, such as %q or %q", c.Name, either.Row, either.Text, layout, monthFirst[layout])
	case day.Row == 0 && slices.ContainsFunc(r.Layouts, isOpen):
		c.warn("no date in %q shows whether the day or the month comes first, so later ones are read with the day first; Options.DateLayout gives another order", c.Name)
	}
	if layout := r.Layouts[0]; given.Row == 0 && hasShortYear(layout) && layout[0] == '0' { // as with 24-04-13
		c.warn("%q has years of two digits, and is read as %q with the year last; Options.DateLayout gives another order", c.Name, layout)
	}
	if slices.ContainsFunc(r.Layouts, hasShortYear) || slices.ContainsFunc(r.Layouts, statesOffset) {
		r.setCalendar(s.read)
	}
	return true, nil
}

const century = 100

// setCalendar finds the zone of some dates, and the century that is centred on their years. Those of
// two digits are one run, which leaves out the longest stretch that has none of them. Tables are mostly of the past.
func (r *Reading) setCalendar(dates []Value) {
	const latestMiddle = 2039
	var zoned []time.Time
	var years [century]bool
	for _, v := range dates {
		t, layout := parse(v.Text, r.Layouts...)
		years[t.Year()%century] = true
		if statesOffset(layout) && !t.IsZero() {
			zoned = append(zoned, t)
		}
	}
	r.Zone = findZone(zoned)
	var longest, stretch int
	for y := range 2 * century {
		stretch++
		if years[y%century] {
			stretch = 0
		}
		if stretch > longest {
			longest = stretch
			middle := y + 1 + (century-stretch)/2
			r.FirstYear = latestMiddle - (latestMiddle-middle)%century - century/2
		}
	}
}

// fitTimesOfDay fits clocks without a date, which are read as hours.
func (c *Column) fitTimesOfDay(r *Reading) (bool, error) {
	r.Layouts, r.Mark = timesOfDay, Point
	s := c.survey(func(v Value) bool {
		_, layout := parse(v.Text, r.Layouts...)
		return layout != ""
	})
	return c.conclude(r, s, s.fits()), nil
}
