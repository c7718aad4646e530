package cell

import (
	"slices"
	"strings"
	"time"
)

// A form is a way to write a date: its layouts for time.Parse if the day comes before the
// month, and if it comes after. They are the same where the form leaves no doubt.
type form struct{ dayFirst, monthFirst string }

var (
	clocks = []string{
		"", " 15:04", " 15:04:05", "T15:04", "T15:04:05", ", 15:04", ", 15:04:05",
		"T15:04:05Z07:00", "T15:04:05Z0700", "T15:04:05Z07", "T15:04Z07:00",
		" 15:04:05Z07:00", " 15:04:05Z0700", " 15:04:05Z07", " 15:04Z07:00",
		" 15:04:05 Z07:00", " 15:04:05 Z0700", " 15:04:05 -0700 MST", " 15:04:05 UTC", " 15:04:05 GMT",
		" 3:04 PM", " 3:04:05 PM", ", 3:04:05 PM", " 3:04 pm", " 3:04:05 pm",
	}
	isoForms = withClocks(certain("2006-1-2"))
	allForms = slices.Concat(isoForms, withClocks(
		form{"2/1/2006", "1/2/2006"}, form{"2-1-2006", "1-2-2006"}, form{"2.1.2006", "1.2.2006"}, form{"2/1/06", "1/2/06"},
		form{"02-01-06", "01-02-06"}, form{"02.01.06", "01.02.06"}, // padded, unlike the version 1.2.10
		certain("2006/1/2"), certain("2006.1.2"), certain("2 Jan 2006"), certain("2 January 2006"), certain("2-Jan-2006"),
		certain("2-Jan-06"), certain("2Jan2006"), certain("Jan 2, 2006"), certain("January 2, 2006"), certain("Jan 2 2006"),
		certain("Mon, 2 Jan 2006"), certain("Monday, January 2, 2006"),
	), []form{certain(yearAndMonth), certain("Jan 2006"), certain("January 2006")})
)

// yearAndMonth is also the form of codes such as 4711-03, and so takes only years near ours.
const yearAndMonth = "2006-01"

func certain(layout string) form { return form{layout, layout} }

func withClocks(days ...form) (forms []form) {
	for _, day := range days {
		for _, clock := range clocks {
			forms = append(forms, form{day.dayFirst + clock, day.monthFirst + clock})
		}
	}
	return forms
}

// parse takes text with no zone for UTC, and never consults the local zone.
func parse(layout, s string) (time.Time, bool) {
	t, err := time.ParseInLocation(layout, s, time.UTC)
	return t, err == nil
}

// ParseDate parses s by the first layout that fits, or else as ISO 8601. It says whether s has an offset from UTC.
func ParseDate(s string, layouts []string) (t time.Time, hasOffset, ok bool) {
	for _, layout := range layouts {
		if t, ok := parse(layout, s); ok {
			return t, StatesOffset(layout), true
		}
	}
	for _, iso := range isoForms {
		if t, ok := parse(iso.dayFirst, s); ok {
			return t, StatesOffset(iso.dayFirst), true
		}
	}
	return time.Time{}, false, false
}

// An Order is what a cell shows of the order of its day and month.
type Order int

// The orders.
const (
	NoDate      Order = iota
	Certain           // 2024-04-03, 3 Apr 2024 or 04/04/2024
	Given             // it fits the layout that was given
	DayFirst          // 13/04/2024
	MonthFirst        // 04/13/2024
	EitherOrder       // 03/04/2024
)

// A DateFinder collects the forms of the dates in one column.
type DateFinder struct {
	given, found []form
}

// NewDateFinder returns a finder that tries layout first, unless that is empty.
func NewDateFinder(layout string) *DateFinder {
	if layout == "" {
		return &DateFinder{}
	}
	return &DateFinder{given: withClocks(certain(layout))}
}

// The built-in forms take from "2006-1" to a long weekday and month with nanoseconds and a zone.
const shortestDate, longestDate = 6, 72

// Add looks for a form that s has.
func (f *DateFinder) Add(s string) Order {
	for _, given := range f.given {
		if _, ok := parse(given.dayFirst, s); ok {
			if !slices.Contains(f.found, given) {
				f.found = slices.Insert(f.found, 0, given)
			}
			return Given
		}
	}
	if len(s) < shortestDate || len(s) > longestDate || !strings.ContainsAny(s, "0123456789") {
		return NoDate
	}
	for _, known := range f.found {
		if order := known.order(s); order != NoDate {
			return order
		}
	}
	for _, candidate := range allForms {
		if order := candidate.order(s); order != NoDate {
			f.found = append(f.found, candidate)
			return order
		}
	}
	return NoDate
}

func (f form) order(s string) Order {
	byDay, dayFits := parse(f.dayFirst, s)
	byMonth, monthFits := byDay, dayFits
	if f.monthFirst != f.dayFirst {
		byMonth, monthFits = parse(f.monthFirst, s)
	}
	switch {
	case f.dayFirst == yearAndMonth && (byDay.Year() < 1800 || byDay.Year() >= 2100):
		return NoDate
	case dayFits && monthFits && byDay.Equal(byMonth):
		return Certain
	case dayFits && monthFits:
		return EitherOrder
	case dayFits:
		return DayFirst
	case monthFits:
		return MonthFirst
	}
	return NoDate
}

// Layouts returns the layouts of the forms found, for ParseDate. order is DayFirst or MonthFirst.
func (f *DateFinder) Layouts(order Order) (layouts []string) {
	for _, found := range f.found {
		if order == MonthFirst {
			layouts = append(layouts, found.monthFirst)
		} else {
			layouts = append(layouts, found.dayFirst)
		}
	}
	return layouts
}
