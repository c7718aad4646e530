package cell

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode"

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
	isShort := slices.ContainsFunc(r.Layouts, hasShortYear)
	areLikeDays := (isShort || slices.ContainsFunc(r.Layouts, statesOffset)) && r.setCalendar(s.read)
	if isShort && given.Row == 0 && (areLikeDays || r.Layouts[0][0] == '0') { // as with 24-04-13
		c.warn("%q has years of two digits, and is read as %q with the year last; Options.DateLayout gives another order", c.Name, r.Layouts[0])
	}
	return true, nil
}

const century = 100

// setCalendar finds the zone of some dates, and the century that is centred on their years. Those of
// two digits are one run, which leaves out the longest stretch that has none of them. Tables are mostly of the past.
// It reports whether they span what the days of a month would.
func (r *Reading) setCalendar(dates []Value) (areLikeDays bool) {
	const latest = 2039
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
			last := latest - (latest-y+stretch)%century
			r.FirstYear = last + stretch/2 - century + 1
		}
	}
	return !years[0] && !slices.Contains(years[32:], true) && slices.Contains(years[:5], true) && slices.Contains(years[28:], true)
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

// The layouts, for time.Parse.
var (
	timesOfDay = []string{"15:04", "15:04:05", "3:04 PM", "3:04:05 PM", "3:04 pm", "3:04:05 pm", "3:04PM", "3:04pm"}
	clocks     = []string{
		"", " 15:04", " 15:04:05", "T15:04", "T15:04:05", ", 15:04", ", 15:04:05",
		"T15:04:05Z07:00", "T15:04:05Z0700", "T15:04:05Z07", "T15:04Z07:00",
		" 15:04:05Z07:00", " 15:04:05Z0700", " 15:04:05Z07", " 15:04Z07:00",
		" 15:04:05 Z07:00", " 15:04:05 Z0700", " 15:04:05 -0700 MST", " 15:04:05 UTC", " 15:04:05 GMT",
		" 3:04 PM", " 3:04:05 PM", ", 3:04:05 PM", " 3:04 pm", " 3:04:05 pm",
	}
	isoLayouts = withClocks("2006-1-2")

	// These may have the month first instead. The last two are padded, unlike the version 1.2.10.
	dayFirstLayouts = withClocks("2/1/2006", "2-1-2006", "2.1.2006", "2/1/06", "02-01-06", "02.01.06")
	swapDayAndMonth = strings.NewReplacer("2/1/", "1/2/", "2-1-", "1-2-", "2.1.", "1.2.", "02-01-", "01-02-", "02.01.", "01.02.")

	// These are also the forms of codes such as 4711-03, and so take only years near ours.
	codeLikeLayouts = []string{"20060102", "20060102150405", "200601021504", "200601", "2006-01", "2006/01", "1/2006", "01-2006", "01.2006"}

	layouts, monthFirst = fileLayouts(slices.Concat(isoLayouts, dayFirstLayouts, codeLikeLayouts,
		withClocks("2006/1/2", "2006.1.2", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "2-Jan-06", "2Jan2006",
			"Jan 2, 2006", "January 2, 2006", "Jan 2 2006", "Mon, 2 Jan 2006", "Monday, January 2, 2006"),
		[]string{"20060102T150405", "20060102T150405Z0700", "20060102T1504", "20060102 15:04", "20060102 15:04:05"},
		[]string{"Jan 2006", "January 2006", "Jan-2006", "Jan-06", "2006 Jan", "2006-Jan"}))
)

func withClocks(days ...string) (layouts []string) {
	for _, day := range days {
		for _, clock := range clocks {
			layouts = append(layouts, day+clock)
		}
	}
	return layouts
}

// fileLayouts files them by shape, so that other text is not tried against them all. It also gives those that may have the month first.
func fileLayouts(all []string) (byShape map[string][]string, monthFirst map[string]string) {
	byShape, monthFirst = map[string][]string{}, map[string]string{}
	for _, layout := range all {
		byShape[shape(layout)] = append(byShape[shape(layout)], layout)
	}
	for _, layout := range dayFirstLayouts {
		monthFirst[layout] = swapDayAndMonth.Replace(layout)
	}
	return byShape, monthFirst
}

// shape returns the start of s, with a 9 for each run of digits and an a for each of letters: 9/9 for 13/04/2024.
func shape(s string) string {
	runes := []rune(s)
	for k, r := range runes {
		if unicode.IsDigit(r) {
			runes[k] = '9'
		} else if unicode.IsLetter(r) {
			runes[k] = 'a'
		}
	}
	runes = slices.Compact(runes)
	return string(runes[:min(len(runes), len("9/9"))])
}

// parse parses s by the first layout that fits, and returns that or "". It takes text with no zone for UTC.
func parse(s string, layouts ...string) (time.Time, string) {
	for _, layout := range layouts {
		if t, err := time.ParseInLocation(layout, s, time.UTC); err == nil && layout != "" {
			return t, layout
		}
	}
	return time.Time{}, ""
}

func hasShortYear(s string) bool { return strings.Count(s, "06") > strings.Count(s, "2006") }
