package tabular

import (
	"math"
	"slices"
	"time"

	"github.com/rff/rff/internal/cell"
)

// A column is the reading that was chosen for one, and the inputs that it gives.
type column struct {
	cell.Reading
	name  string
	parts []datePart // of a Date
	at    int        // the place of its first input in a row of Matrix
}

// of returns the column's inputs in a row of Matrix.
func (c *column) of(row []float64) []float64 { return row[c.at:][:c.width()] }

func (c *column) width() int {
	if c.Kind == cell.Number || c.Kind == cell.Category {
		return 1
	}
	return len(c.parts)
}

// read writes the inputs of a trimmed cell to dst. An error completes a sentence about the cell.
func (c *column) read(dst []float64, text string) (err error) {
	switch c.Kind {
	case cell.Number:
		dst[0], err = c.Number(text)
	case cell.Category:
		dst[0] = c.Code(text)
	case cell.Date:
		var t time.Time
		t, err = c.Time(text)
		c.split(dst, t)
	}
	return err
}

// A datePart is one input that a date gives. The names are saved.
type datePart string

const (
	instant datePart = "time"
	weekday datePart = "weekday"
	season  datePart = "season"
	hour    datePart = "hour"
)

var dateParts = []datePart{instant, weekday, season, hour}

// of returns the part of t, or NaN for the zero time. All but the instant go by t's own clock.
func (p datePart) of(t time.Time) float64 {
	switch {
	case t.IsZero():
		return math.NaN()
	case p == weekday:
		return float64(t.Weekday())
	case p == season:
		return float64(t.YearDay())
	case p == hour:
		return cell.Hours(t)
	}
	return float64(t.Unix()) + float64(t.Nanosecond())/1e9
}

func (c *column) split(dst []float64, t time.Time) {
	for k, part := range c.parts {
		dst[k] = part.of(t)
	}
}

// setParts gives a Date the instant, and the other parts that differ among its values. The season differs if the month does.
func (c *column) setParts(values []cell.Value) {
	var first time.Time
	varies := map[datePart]bool{instant: true}
	for _, v := range values {
		t, _ := c.Time(v.Text)
		if t.IsZero() {
			continue
		}
		if first.IsZero() {
			first = t
		}
		varies[weekday] = varies[weekday] || t.Weekday() != first.Weekday()
		varies[season] = varies[season] || t.Month() != first.Month()
		varies[hour] = varies[hour] || hour.of(t) != hour.of(first)
		if varies[weekday] && varies[season] && varies[hour] {
			break
		}
	}
	c.parts = slices.DeleteFunc(slices.Clone(dateParts), func(p datePart) bool { return !varies[p] })
}
