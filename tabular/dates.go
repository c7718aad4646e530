package tabular

import (
	"slices"
	"strings"
	"time"

	"github.com/rff/rff/internal/cell"
	"github.com/rff/rff/internal/errs"
)

// startsWithGivenDate reports whether the first value fits Options.DateLayout, which
// may be all digits.
func (in *inference) startsWithGivenDate(cells []string) bool {
	if in.opts.DateLayout == "" {
		return false
	}
	k := slices.IndexFunc(cells, func(text string) bool { return !cell.NoNumber(text) })
	return k >= 0 && cell.NewDateFinder(in.opts.DateLayout).Add(cells[k]) == cell.Given
}

// readDates makes c a Date if the values are dates.
func (in *inference) readDates(c *column, values []value) (found bool, err error) {
	finder := cell.NewDateFinder(in.opts.DateLayout)
	first := map[cell.Order]value{}
	var dates, words []value
	for _, v := range without(values, cell.NoNumber) {
		order := finder.Add(v.text)
		if _, seen := first[order]; !seen {
			first[order] = v
		}
		if order != cell.NoDate {
			dates = append(dates, v)
			continue
		}
		words = append(words, v)
		// A search that fails is slow, so it ends as soon as the column is plainly text.
		if len(words) > gapWords+len(dates) || len(words) > gapWords+len(values)/slipsPer {
			break
		}
	}
	if len(dates) <= len(without(words, cell.Unknown)) {
		return false, nil
	}
	if !areGaps(words, len(dates)) {
		in.warn("%q is not read as dates, because of %.40q in row %d and more such cells", c.name, words[0].text, words[0].row)
		return false, nil
	}
	order, err := settleOrder(c.name, first)
	if err != nil {
		return false, err
	}
	c.kind = Date
	c.layouts = finder.Layouts(order)
	c.setClock(dates)
	in.setMissing(c, words)
	_, shown := first[cell.DayFirst]
	if !shown && !slices.Equal(c.layouts, finder.Layouts(cell.MonthFirst)) {
		in.warn("no date in %q shows whether the day or the month comes first, so later ones are read with the day first; "+
			"Options.DateLayout gives another order", c.name)
	}
	if _, given := first[cell.Given]; given {
		in.usedLayout = true
	} else if k := slices.IndexFunc(c.layouts, hasShortYear); k >= 0 {
		in.warn("%q has years of two digits, read as 1969 to 2068 in the layout %q; Options.DateLayout gives another order", c.name, c.layouts[k])
	}
	return true, nil
}

func hasShortYear(layout string) bool { return !strings.Contains(layout, "2006") }

// settleOrder returns the order of day and month, given the first value that shows each.
func settleOrder(name string, first map[cell.Order]value) (cell.Order, error) {
	day, dayFirst := first[cell.DayFirst]
	month, monthFirst := first[cell.MonthFirst]
	either, inDoubt := first[cell.EitherOrder]
	if given, ok := first[cell.Given]; ok {
		for _, order := range []cell.Order{cell.DayFirst, cell.MonthFirst, cell.EitherOrder} {
			if v, ok := first[order]; ok {
				return 0, errs.Parameter("column %q in row %d: %.40q does not fit Options.DateLayout, as %.40q in row %d does",
					name, v.row, v.text, given.text, given.row)
			}
		}
	}
	switch {
	case dayFirst && monthFirst:
		return 0, errs.Parameter("column %q has the day first in row %d, %.40q, and the month first in row %d, %.40q; "+
			"write them all in one way, as Options.DateLayout would show it", name, day.row, day.text, month.row, month.text)
	case monthFirst:
		return cell.MonthFirst, nil
	case inDoubt && !dayFirst:
		return 0, errs.Parameter("column %q in row %d: %.40q may have the day or the month first, and no other cell shows which; "+
			"give Options.DateLayout, such as %q or %q", name, either.row, either.text, layoutOf(either.text, cell.DayFirst), layoutOf(either.text, cell.MonthFirst))
	}
	return cell.DayFirst, nil
}

// layoutOf returns the layout of one date in an order.
func layoutOf(date string, order cell.Order) string {
	finder := cell.NewDateFinder("")
	finder.Add(date)
	return finder.Layouts(order)[0]
}

// setClock sets the zone of a Date, and its parts: the instant, and the others that differ among
// some dates. The season differs if the month does.
func (c *column) setClock(dates []value) {
	var first time.Time
	var zoned []time.Time
	varies := map[datePart]bool{instant: true}
	isZoned := slices.ContainsFunc(c.layouts, cell.StatesOffset)
	for k, v := range dates {
		t, hasOffset, _ := cell.ParseDate(v.text, c.layouts)
		if k == 0 {
			first = t
		}
		if hasOffset {
			zoned = append(zoned, t)
		}
		varies[weekday] = varies[weekday] || t.Weekday() != first.Weekday()
		varies[season] = varies[season] || t.Month() != first.Month()
		varies[hour] = varies[hour] || hour.of(t) != hour.of(first)
		if !isZoned && varies[weekday] && varies[season] && varies[hour] {
			break
		}
	}
	c.zone = cell.FindZone(zoned)
	c.parts = slices.DeleteFunc(slices.Clone(dateParts), func(p datePart) bool { return !varies[p] })
}
