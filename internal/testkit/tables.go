package testkit

import (
	"math"
	"slices"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/mat"
)

// TableNames lists the twelve public tables. The first four are regressions.
var TableNames = []string{
	"pol", "elevators", "bank32nh", "cpu",
	"hypothyroid", "spambase", "splice", "creditg", "pendigits", "adult", "digits", "covtype",
}

// EverydayNames lists twelve more, of prices, delays and churn. The first six are regressions.
var EverydayNames = []string{
	"diamonds", "ames", "hotel", "flights", "wages", "concrete",
	"churn", "credit", "hpc", "taxi", "caravan", "leaf",
}

// A Table is raw rows, where NaN is missing and categories are numbered from 0.
type Table struct {
	Train, Test Part
	Categorical []int
}

// A Part is some rows of a Table. Labels is nil for a regression.
type Part struct {
	X, Y   *mat.Dense
	Labels []int
}

// ReadTable reads one of TableNames or EverydayNames as Data does. A column with any text is categorical.
func ReadTable(t testing.TB, name string) (table Table) {
	t.Helper()
	train := records(t, name+"-train")
	all := slices.Concat(train, records(t, name+"-test"))
	d := len(all[0]) - 1
	cells := mat.NewDense(len(all), d+1, nil)
	for j := range d + 1 {
		codes := map[string]float64{}
		for i, record := range all {
			v, err := strconv.ParseFloat(record[j], 64)
			if record[j] == "" {
				v = math.NaN()
			} else if err != nil {
				if _, seen := codes[record[j]]; !seen {
					codes[record[j]] = float64(len(codes))
				}
				v = codes[record[j]]
			}
			cells.Set(i, j, v)
		}
		if len(codes) > 0 && j < d {
			table.Categorical = append(table.Categorical, j)
		}
	}
	part := func(lo, hi int) Part {
		p := Part{X: mat.DenseCopyOf(cells.Slice(lo, hi, 0, d)), Y: mat.DenseCopyOf(cells.Slice(lo, hi, d, d+1))}
		if slices.Contains(TableNames[:4], name) || slices.Contains(EverydayNames[:6], name) {
			return p
		}
		for i := range hi - lo {
			p.Labels = append(p.Labels, int(p.Y.At(i, 0)))
		}
		return p
	}
	table.Train, table.Test = part(0, len(train)), part(len(train), len(all))
	return table
}
