package main

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/rff/rff/examples/internal/pick"
	"github.com/rff/rff/examples/internal/table"
	"github.com/rff/rff/internal/cell"
	"github.com/rff/rff/tabular"
)

// manyClasses is the number of distinct whole numbers past which they may be a count or a price.
const manyClasses = 20

// tooFewRowsEach reports whether k values in n rows repeat too seldom to be classes.
func tooFewRowsEach(k, n int) bool { return k > manyClasses && 5*k > n || k > 5 && 2*k > n }

// chooseTask decides between classes and a regression, given the flag -task. Unlike tabular.Detect
// it takes any number of whole numbers for classes, if each has enough rows. Where it leaves the
// choice to Detect, ifClasses may be the reason why the answer must not be classes.
func (p *plan) chooseTask(task string) (ifClasses, err error) {
	name := p.t.Names[p.y]
	numeric, _, _ := pick.ByType(p.labelled, []int{p.y})
	// True and False are numbers to the reader, and names here.
	named := slices.Contains(p.categorical, p.y) || slices.ContainsFunc(p.labelled.Rows, func(row table.Row) bool {
		return strings.EqualFold(row.Cells[p.y], "true")
	})
	text := named || numeric == nil
	plain := p.plain[p.y] && !text
	p.plain[p.y] = plain
	values, n := p.targetValues()
	k := len(values)
	whole := plain && !slices.ContainsFunc(values, isNoClass)
	tooMany := task == "" && tooFewRowsEach(k, n)

	switch {
	case task == "regress" && named:
		return nil, fmt.Errorf("%s: -task regress needs numbers, but the target, %q, holds %s", p.t.File, name, pick.Excerpt(values))
	case task == "regress", task == "" && plain && !whole:
		p.opts.Task = tabular.Regress
	case tooMany && plain:
		note(p.t, "the %d whole numbers in %d rows of %q are taken as amounts; if not, say -task classify, or choose another -target", k, n, name)
		p.opts.Task = tabular.Regress
	case tooMany:
		ifClasses = fmt.Errorf("%s: the target, %q, has %d different values in %d rows, which looks like a count or a name, not classes; "+
			"choose another column with -target, or say -task regress or -task classify", p.t.File, name, k, n)
	case task == "" && !text && !plain:
		// Such as $5, or 3+ among numbers: Detect decides.
	default:
		p.opts.Task = tabular.Classify
		if text {
			p.opts.Categorical = append(p.opts.Categorical, name)
		}
		if plain && !whole {
			p.opts.DecimalComma = false // a label has a point, whatever the file has
		}
		if task == "" && k > manyClasses && slices.ContainsFunc(values, isAmount) {
			note(p.t, "the %d values in %q are taken as classes; if they are amounts, say -task regress", k, name)
		}
	}
	return ifClasses, nil
}

// targetValues returns the distinct targets, with each plain number in one spelling, and counts their rows.
func (p *plan) targetValues() (values []string, n int) {
	distinct := map[string]bool{}
	for _, row := range p.labelled.Rows {
		value := row.Cells[p.y]
		if p.plain[p.y] {
			value, _ = spell(p.t, row, p.y, cell.Point)
		}
		if value != "" {
			distinct[value] = true
			n++
		}
	}
	return slices.Sorted(maps.Keys(distinct)), n
}

// isNoClass reports whether a number cannot be its own class.
func isNoClass(number string) bool {
	class, err := strconv.Atoi(number)
	return err != nil || math.Abs(float64(class)) >= cell.MaxWhole
}

func isAmount(text string) bool {
	_, ok := cell.ParseNumber(text, cell.Point)
	return ok
}
