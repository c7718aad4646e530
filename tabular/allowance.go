package tabular

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/cell"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/tabular/internal/conformal"
)

// An allowance is the error that a column adds to a regression where training says little of its value.
type allowance struct {
	// hidden is for a number that is well outside its extent, which is no better than none.
	// blank is the same, unless enough blanks were held out to show what they cost.
	hidden, blank conformal.Reach
	// unlike is for a new category, or for each deviation by which a number lies outside its extent.
	unlike conformal.Reach
	// A Number whose values recur may be a code, such as a customer's. Then levels has them,
	// sorted, and between is for any other value. It is near 0 if neighbouring levels are alike.
	between conformal.Reach
	levels  []float64
}

// reaches lists them in the order in which they are saved.
func (a *allowance) reaches() []*conformal.Reach {
	return []*conformal.Reach{&a.hidden, &a.blank, &a.unlike, &a.between}
}

// of returns the error of a column in a row of Matrix.
func (a *allowance) of(c *column, row []float64, n novelty) conformal.Reach {
	if n.isBlank {
		return a.blank
	}
	reach := a.unlike.Times(n.distance)
	if n.isUnseen && c.Kind != cell.Category {
		reach = reach.Plus(a.hidden)
	}
	if _, isLevel := slices.BinarySearch(a.levels, row[c.at]); !isLevel {
		reach = reach.Plus(a.between)
	}
	return reach
}

const (
	// The probedColumns that matter most are measured. That takes a few percent of the time of the fit.
	probedColumns = 8
	// A Number has levels if it has so many rows for each value, and no more than a file should hold.
	rowsPerLevel, mostLevels = 2, 1 << 14
)

// fitAllowances returns that of each of some columns. Where enough held-out rows have such a value, they
// say what it costs. Otherwise a probe does or, for a minor column, its share of the importance.
func fitAllowances(r job.Run, pr *prober, held *calibration, columns []*column) ([]allowance, error) {
	fixed, shares := make([][]int, len(columns)), make([]float64, len(columns))
	parallel.Each(r.Workers, len(columns), 1, func(k, _ int) {
		fixed[k] = pr.fixedFor(columns[k])
		shares[k] = pr.share(columns[k], fixed[k])
	})
	order := descending(shares)
	allowances, levels := make([]allowance, len(columns)), make([]levelSet, len(columns))
	pr.hidden = make([]conformal.Residuals, min(len(columns), probedColumns))
	err := r.Each("", len(pr.hidden), func(r job.Run, rank int) (err error) {
		k := order[rank]
		c := columns[k]
		isSpokenFor := slices.ContainsFunc(order[:rank], func(earlier int) bool { return slices.Contains(fixed[earlier], c.at) })
		if c.Kind == cell.Number && !isSpokenFor {
			levels[k] = levelsOf(pr.table, c.at)
		}
		own := *pr
		own.learner = pr.learner.withWorkers(r.Workers)
		pr.hidden[rank], err = own.measure(&allowances[k], c, fixed[k], levels[k])
		return err
	})
	if err != nil {
		return nil, err
	}

	var probed conformal.Reach
	var probedShare float64
	for rank, k := range order {
		a, c := &allowances[k], columns[k]
		if rank < probedColumns {
			probed = probed.Plus(a.hidden)
			probedShare += shares[k]
		} else {
			a.hidden = probed.Times(math.Sqrt(shares[k] / probedShare))
			a.unlike = a.hidden
		}
		a.blank = held.allow(c.at, math.IsNaN, a.hidden)
		if a.levels != nil { // a level of one row was new to the fit that held it out
			a.between = held.allow(c.at, func(v float64) bool { return levels[k][v].rows == 1 }, a.between)
		}
	}
	return allowances, nil
}

// A levelSet is the distinct values of a Number.
type levelSet map[float64]level

type level struct{ rows, example int }

// levelsOf returns those of the j-th input, or nil unless they recur and some lie between others.
func levelsOf(x *mat.Dense, j int) levelSet {
	const fewest = 3
	n := x.RawMatrix().Rows
	levels := levelSet{}
	for i := range n {
		if v := x.At(i, j); !math.IsNaN(v) {
			levels[v] = level{levels[v].rows + 1, i}
		}
		if len(levels) > min(n/rowsPerLevel, mostLevels) {
			return nil
		}
	}
	if len(levels) < fewest {
		return nil
	}
	return levels
}

func (s levelSet) sorted() []float64 { return slices.Sorted(maps.Keys(s)) }

// descending returns the indexes of some values, from that of the largest.
func descending(values []float64) []int {
	order := matrix.Indexes(len(values))
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(values[b], values[a]) })
	return order
}
