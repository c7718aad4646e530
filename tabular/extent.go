package tabular

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/cell"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/scale"
)

// A run is a range of values that training had.
type run struct{ low, high float64 }

var (
	noRun      = run{math.MaxFloat64, -math.MaxFloat64}
	everything = run{-math.MaxFloat64, math.MaxFloat64}
)

// with returns the run that also holds a value, unless that is NaN.
func (r run) with(v float64) run {
	if math.IsNaN(v) {
		return r
	}
	return run{min(r.low, v), max(r.high, v)}
}

// part returns a share of its length, without overflow.
func (r run) part(share float64) float64 { return share*r.high - share*r.low }

func (r run) holds(v float64) bool { return r.low <= v && v <= r.high }

// An extent is what training had of one input. The model is flat beyond it, and only guesses in its gaps.
type extent struct {
	runs      []run   // the first is the main one
	margin    float64 // a value that is further than this from every run is Unseen
	deviation float64 // within the main run, or within all for a weekday or an hour
	hasBlank  bool
}

// wellOutside is the margin, as a share of the main run. Rows like those of training go so far only in a long tail.
const wellOutside = 0.1

// outside returns the distance of a value from the nearest run.
func (e *extent) outside(v float64) float64 {
	distance := math.MaxFloat64
	for _, r := range e.runs {
		distance = min(distance, max(r.low-v, v-r.high, 0))
	}
	return distance
}

// extentsOf returns that of each input. That of a category or a short season has every value: the
// column itself knows its categories, and a date says whether its season is new.
func (s *Schema) extentsOf(x *mat.Dense, shortSeasons []int, workers int) []extent {
	rows := x.RawMatrix().Rows
	extents := make([]extent, s.width)
	buffers := make([][]float64, workersFor(workers, rows, s.width))
	_ = parallel.ForWorker(len(buffers), len(s.inputs), func(worker, i int) error {
		c := s.inputs[i]
		for k := range c.width() {
			buffers[worker] = mat.Col(buffers[worker], c.at+k, x)
			present := slices.DeleteFunc(buffers[worker], math.IsNaN)
			e := extent{runs: []run{everything}, hasBlank: len(present) < rows}
			switch {
			case c.Kind == cell.Category || slices.Contains(shortSeasons, c.at+k) || len(present) == 0:
			case k > 0:
				e.setClock(present)
			default:
				e.setNumbers(present)
			}
			extents[c.at+k] = e
		}
		return nil
	})
	return extents
}

// setClock takes the values of a weekday, a season or an hour. Any gap that could hold an Unseen one parts two runs.
func (e *extent) setClock(values []float64) {
	slices.Sort(values)
	e.setSpread(run{values[0], values[len(values)-1]}, values)
	e.runs = nil
	for i, v := range values {
		if i == 0 || v-values[i-1] > 2*e.margin {
			e.runs = append(e.runs, noRun)
		}
		e.runs[len(e.runs)-1] = e.runs[len(e.runs)-1].with(v)
	}
}

// setNumbers keeps far values, such as a 9999 for "unknown", apart from the main run, so that they do not vouch for all
// that lies between. That run starts as the deciles of the distinct values, and takes in whatever is within its length of it.
func (e *extent) setNumbers(values []float64) {
	const sampled, fewestDistinct = 1024, 10
	var sample []float64
	for i := 0; i < len(values); i += 1 + len(values)/sampled {
		sample = append(sample, values[i])
	}
	slices.Sort(sample)
	main := run{slices.Min(values), slices.Max(values)}
	if distinct := slices.Compact(sample); len(distinct) >= fewestDistinct {
		main.low, main.high = scale.Deciles(distinct)
	}
	var below, above run
	for before := noRun; main != before; {
		before, below, above = main, noRun, noRun
		near := run{main.low - main.part(1), main.high + main.part(1)}
		for _, v := range values {
			switch {
			case v < near.low:
				below = below.with(v)
			case v > near.high:
				above = above.with(v)
			case !main.holds(v):
				main = main.with(v)
			}
		}
	}
	e.runs = slices.DeleteFunc([]run{main, below, above}, func(r run) bool { return r == noRun })
	e.setSpread(main, values)
}

func (e *extent) setSpread(main run, values []float64) {
	e.margin = main.part(wellOutside)
	var moments scale.Moments
	for _, v := range values {
		if main.holds(v) {
			moments.Add(v, 1)
		}
	}
	if errs.Finite(moments.Deviation()) {
		e.deviation = moments.Deviation()
	}
}

// A novelty is how a column's value differs from those of training.
type novelty struct {
	isBlank bool
	// distance is how many deviations a number or a date lies outside its extent. It is 1 for a new category.
	distance float64
	isUnseen bool
}

// noveltyOf judges a column of a row of Matrix. A model of format 3 has no extents, and knows only its categories.
func (c *column) noveltyOf(row []float64, extents []extent) (n novelty) {
	v := row[c.at]
	switch {
	case math.IsNaN(v):
		return novelty{isBlank: true, isUnseen: extents != nil && !extents[c.at].hasBlank}
	case c.Kind == cell.Category && c.Spellings(v) != 1:
		return novelty{distance: 1, isUnseen: true}
	case c.Kind == cell.Category || extents == nil:
		return novelty{}
	}
	for k, v := range c.of(row) {
		e := &extents[c.at+k]
		outside := e.outside(v)
		n.isUnseen = n.isUnseen || outside > e.margin
		if e.deviation > 0 {
			n.distance = min(max(n.distance, outside/e.deviation), math.MaxFloat64)
		}
	}
	return n
}
