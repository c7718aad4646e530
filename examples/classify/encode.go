package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/examples/internal/pick"
	"github.com/rff/rff/examples/internal/table"
	"github.com/rff/rff/internal/cell"
	"github.com/rff/rff/tabular"
)

// rows is a table as the model takes it.
type rows struct {
	x       *mat.Dense
	targets []string // as from schema.targets; nil if the table has no such column
}

// encode turns the rows of t into numbers, and its categories into codes.
func (s *schema) encode(t *table.Table) (r rows, err error) {
	sources, y, err := s.locate(t)
	if err != nil {
		return r, err
	}
	records, err := s.records(t, sources, s.inputs)
	if err != nil {
		return r, err
	}
	r.x, err = s.Matrix(records)
	if err != nil {
		return r, inFile(t, err)
	}
	if y >= 0 {
		r.targets, err = s.targets(t, y)
		if err != nil {
			return r, err
		}
	}
	return r, t.Finish()
}

// locate finds the inputs and the target, or -1 for none, among the columns of t: by name
// if both t and the training file have names, and otherwise by position.
func (s *schema) locate(t *table.Table) (inputs []int, y int, err error) {
	y = -1
	if s.saved.Named && t.Named {
		names := slices.Compact(s.Inputs())
		if all, err := pick.Match(t.Layout, append(names, s.Target())...); err == nil {
			return all[:len(names)], all[len(names)], nil
		}
		inputs, err = pick.Match(t.Layout, names...)
		return inputs, y, err
	}
	columns := s.saved.Columns
	if len(t.Names) == len(columns)-1 {
		columns = slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return c.Role == "target" })
	}
	if len(t.Names) != len(columns) {
		return nil, y, fmt.Errorf("%s has %d columns, but the training file has %d, and they are matched by name only if both have a header",
			t.File, len(t.Names), len(columns))
	}
	for j, c := range columns {
		if c.Role == "target" {
			y = j
		} else if c.Role != "ignored" {
			inputs = append(inputs, j)
		}
	}
	return inputs, y, nil
}

// records returns the columns sources of t under the names of columns. Their numbers have
// the decimal mark of training, whichever t has.
func (s *schema) records(t *table.Table, sources []int, columns []tabular.Column) ([][]string, error) {
	mark := markOf(s.saved.DecimalComma)
	records := [][]string{nil}
	for _, c := range columns {
		records[0] = append(records[0], c.Name)
	}
	var unread []*string // numbers such as "1,5 kg"
	for _, row := range t.Rows {
		cells := make([]string, len(sources))
		for k, j := range sources {
			cells[k] = row.Cells[j]
			if columns[k].Kind != tabular.Number {
				continue
			}
			number, err := spell(t, row, j, mark)
			switch {
			case err == nil:
				cells[k] = number
			case !isLeftToSchema(err):
				return nil, err
			case strings.ContainsAny(cells[k], "0123456789"):
				unread = append(unread, &cells[k])
			}
		}
		records = append(records, cells)
	}
	if t.Mark() == mark.Other() {
		for _, text := range unread {
			*text = table.SwapMarks(*text)
		}
	}
	return records, nil
}

// targets returns column y with each label or number in one spelling, and "" where it is missing.
// A label that training lacked stays as it is.
func (s *schema) targets(t *table.Table, y int) ([]string, error) {
	target := tabular.Column{Name: s.Target(), Kind: tabular.Number}
	if s.saved.TextTarget {
		target.Kind = tabular.Category
	}
	records, err := s.records(t, []int{y}, []tabular.Column{target})
	if err != nil {
		return nil, err
	}
	texts := make([]string, len(t.Rows))
	if labels := s.Labels(); labels != nil {
		for i, record := range records[1:] {
			index, err := s.Targets([][]string{records[0], record})
			if err != nil {
				texts[i] = record[0]
			} else if !math.IsNaN(index[0]) {
				texts[i] = labels[int(index[0])]
			}
		}
		return texts, nil
	}
	values, err := s.Targets(records)
	if err != nil {
		return nil, inFile(t, err)
	}
	for i, v := range values {
		if !math.IsNaN(v) {
			texts[i] = formatNumber(v)
		}
	}
	return texts, nil
}

// spell returns the reader's Number of a cell with a decimal mark, or "" if it is missing.
func spell(t *table.Table, row table.Row, j int, mark cell.Mark) (string, error) {
	v, err := t.Number(row, j)
	if err != nil || math.IsNaN(v) {
		return "", err
	}
	return strings.Replace(formatNumber(v), ".", string(rune(mark)), 1), nil
}

// isLeftToSchema reports whether the reader refused a cell that a Schema may read, such as $1,200.
func isLeftToSchema(err error) bool {
	return errors.Is(err, table.ErrNotNumber) || errors.Is(err, table.ErrMarks)
}

func markOf(decimalComma bool) cell.Mark {
	if decimalComma {
		return cell.Comma
	}
	return cell.Point
}

func formatNumber(v float64) string { return strconv.FormatFloat(v+0, 'f', -1, 64) } // -0 + 0 is 0
