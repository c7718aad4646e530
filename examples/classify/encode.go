package main

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/examples/internal/pick"
	"github.com/rff/rff/examples/internal/table"
)

// rows is a table as the model takes it.
type rows struct {
	x       *mat.Dense
	targets []string // as from schema.targets; nil if the table has no such column
}

// encode turns the rows of t into numbers, and its categories into codes.
func (s *schema) encode(t *table.Table) (r rows, err error) {
	inputs, y, err := s.locate(t)
	if err != nil {
		return r, err
	}
	if r.x, err = pick.Numbers(t, inputs, s.categorical()...); err != nil {
		return r, withRemedy(err)
	}
	if y >= 0 {
		if r.targets, err = s.targets(t, y); err != nil {
			return r, err
		}
	}
	return r, t.Finish()
}

// locate finds the inputs and the target, or -1 for none, among the columns of t: by name
// if both t and the training file have names, and otherwise by position.
func (s *schema) locate(t *table.Table) (inputs []int, y int, err error) {
	y = -1
	if s.Named && t.Named {
		if all, err := pick.Match(t.Layout, append(s.inputs(), s.target())...); err == nil {
			return all[:len(all)-1], all[len(all)-1], nil
		}
		inputs, err = pick.Match(t.Layout, s.inputs()...)
		return inputs, y, err
	}
	columns := s.Columns
	if len(t.Names) == len(columns)-1 {
		columns = slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return c.Role == target })
	}
	if len(t.Names) != len(columns) {
		return nil, y, fmt.Errorf("%s has %d columns, but the training file has %d, and they are matched by name only if both have a header",
			t.File, len(t.Names), len(columns))
	}
	for j, c := range columns {
		switch c.Role {
		case number, category:
			inputs = append(inputs, j)
		case target:
			y = j
		}
	}
	return inputs, y, nil
}
