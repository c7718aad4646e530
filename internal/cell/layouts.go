package cell

import (
	"slices"
	"strings"
	"time"
	"unicode"
)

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
	codeLikeLayouts = []string{"20060102", "20060102150405", "200601021504", "200601", "2006-01", "2006/01", "1/2006", "01-2006"}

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
