package tabular

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/rff/rff/internal/cell"
	"github.com/rff/rff/pipeline"
)

// A column is the reading that was chosen for one: all that is needed to parse its cells.
type column struct {
	name    string
	kind    Kind
	mark    cell.Mark
	missing map[string]bool // of a Number or a Date: the words that training took for missing

	unit    string // of a Number
	grouped bool   // training had marks between thousands

	categories []string         // of a Category: those of training, sorted
	known      map[float64]bool // their codes
	apart      map[string]bool  // those that spell one number in different ways
	twoWays    map[float64]bool // and those numbers

	layouts []string // of a Date
	parts   []datePart
	zone    cell.Zone

	at int // the place of its first input in a row of Matrix
}

// of returns the column's inputs in a row of Matrix.
func (c *column) of(row []float64) []float64 { return row[c.at:][:c.width()] }

// width returns the number of inputs that the column gives.
func (c *column) width() int {
	switch c.kind {
	case Ignored:
		return 0
	case Date:
		return len(c.parts)
	}
	return 1
}

// read writes the inputs of a trimmed cell to dst. An error completes a sentence about the cell.
func (c *column) read(dst []float64, text string) (err error) {
	switch c.kind {
	case Number:
		dst[0], err = c.number(text)
	case Category:
		dst[0] = c.code(text)
	case Date:
		err = c.date(dst, text)
	}
	return err
}

var errInfinite = errors.New("is infinite; give a finite number, or leave the cell empty")

func (c *column) number(text string) (float64, error) {
	if v, ok := cell.Plain(text, c.mark); ok && !math.IsInf(v, 0) {
		return v, nil
	}
	if cell.NoNumber(text) || c.missing[text] {
		return math.NaN(), nil
	}
	n, ok := cell.ParseNumber(text, c.mark)
	switch {
	case !ok:
		return 0, fmt.Errorf("is not a number; write it like -1234%c5, or leave the cell empty", c.mark)
	case math.IsInf(n.Value, 0):
		return 0, errInfinite
	case n.Unit != "" && c.unit == "":
		return 0, errors.New("is not a number without a unit, as those of training were")
	case n.Unit != "" && n.Unit != c.unit:
		return 0, fmt.Errorf("is not a number in %q, as those of training were", c.unit)
	case n.Doubtful && n.Unit == "" && c.mark == cell.Point && !c.grouped:
		return 0, errors.New("has a comma that may be decimal or may group thousands, and training had none; write it like -1234.5")
	}
	return n.Value, nil
}

// code returns the code of a category. A number is its own, so that 4 and 4.0 agree,
// unless training spelled it in two ways.
func (c *column) code(text string) float64 {
	if cell.Missing(text) {
		return math.NaN()
	}
	if v, ok := cell.CodeValue(text); ok && !c.apart[text] {
		return v
	}
	return pipeline.Category(text)
}

// setCategories makes the column a Category of some distinct texts, which are sorted.
func (c *column) setCategories(categories []string) {
	c.kind = Category
	c.categories = categories
	c.apart = map[string]bool{}
	c.twoWays = map[float64]bool{}
	first := map[float64]string{}
	for _, text := range categories {
		v, ok := cell.CodeValue(text)
		if !ok {
			continue
		}
		if other, seen := first[v]; seen {
			c.apart[other] = true
			c.apart[text] = true
			c.twoWays[v] = true
		}
		first[v] = text
	}
	c.known = make(map[float64]bool, len(categories))
	for _, text := range categories {
		c.known[c.code(text)] = true
	}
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

// of returns the part of t. All but the instant go by t's own clock.
func (p datePart) of(t time.Time) float64 {
	switch p {
	case weekday:
		return float64(t.Weekday())
	case season:
		return float64(t.YearDay())
	case hour:
		h, m, s := t.Clock()
		return float64(3600*h+60*m+s) / 3600
	}
	return float64(t.Unix()) + float64(t.Nanosecond())/1e9
}

func (c *column) date(dst []float64, text string) error {
	if cell.NoNumber(text) || c.missing[text] {
		for k := range c.parts {
			dst[k] = math.NaN()
		}
		return nil
	}
	t, hasOffset, ok := cell.ParseDate(text, c.layouts)
	if !ok {
		return fmt.Errorf("is not a date in the layout of training, %q, nor in that of RFC 3339", c.layouts[0])
	}
	if hasOffset {
		t = c.zone.In(t)
	}
	c.split(dst, t)
	return nil
}

func (c *column) split(dst []float64, t time.Time) {
	for k, part := range c.parts {
		dst[k] = part.of(t)
	}
}
