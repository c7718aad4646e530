package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/examples/internal/input"
	"github.com/rff/rff/internal/errs"
)

// load returns the numeric columns of a file, in the rows that have them all. It says which they are and what it left out.
func load(path string, opts input.Options, ignore []string, dropLast bool) (x *mat.Dense, columns string, err error) {
	t, err := opts.ReadFile(path)
	if err != nil {
		return nil, "", err
	}
	ignored, err := t.Find(ignore...)
	if err != nil {
		return nil, "", fmt.Errorf("-ignore: %w", err)
	}
	last := len(t.Names) - 1
	if dropLast && last == 0 {
		return nil, "", fmt.Errorf("%s has only one column, so -drop-last leaves none", path)
	}
	if dropLast {
		ignored = append(ignored, last)
	}
	names, rows, notes, err := t.Numbers(t.AllBut(ignored...))
	if err != nil {
		return nil, "", err
	}
	complete := slices.DeleteFunc(rows, func(row []float64) bool { return slices.ContainsFunc(row, math.IsNaN) })
	if len(names) == 0 || len(complete) == 0 {
		return nil, "", fmt.Errorf("%s has no column of numbers, or no row that has them all; its columns are %s", path, errs.Excerpt(t.Names))
	}
	if len(complete) < len(rows) {
		notes = append(notes, fmt.Sprintf("left out %d of %d rows that lack a value", len(rows)-len(complete), len(rows)))
	}
	columns = fmt.Sprintf("%d of %d columns (%s)", len(names), last+1, errs.Excerpt(names))
	if len(names) > 1 && names[len(names)-1] == t.Names[last] {
		columns += "; -drop-last leaves out a target"
	}
	return mat.NewDense(len(complete), len(names), slices.Concat(complete...)), strings.Join(append([]string{columns}, notes...), "\nNote: "), nil
}
