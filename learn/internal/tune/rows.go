package tune

import (
	"math"
	"slices"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/random"
	"github.com/rff/rff/learn/internal/solve"
)

// A selection is the rows of x to tune on, in such an order that its first rows are a sample too.
type selection struct {
	rows     []int
	distinct int // rows in all of x

	rare solve.Rare
	// excess is how many times their share of the selection the rare rows have.
	excess float64
}

// selectRows leaves out accidental copies, with which held-out rows would not be new.
func selectRows(r job.Run, x *matrix.Source, targets design.Targets, seed uint64) (selection, error) {
	d := design.Data{Features: &design.Features{Rows: x.Rows, Cols: 2 * mostFrequencies, Input: x}, Targets: targets}
	copies, err := solve.FindCopies(r, d)
	if err != nil {
		return selection{}, err
	}
	s := selection{excess: 1}
	s.rare, err = solve.FindRare(d)
	if err != nil {
		return selection{}, err
	}
	var typical, rare []int
	for i := range x.Rows {
		switch {
		case copies.IsRepeat(i):
		case s.rare.Has(i):
			rare = append(rare, i)
		default:
			typical = append(typical, i)
		}
	}
	s.distinct = len(typical) + len(rare)

	rnd := random.Seeded(seed)
	draw := func(from []int, most int) (rows []int) {
		for _, k := range random.Prefix(rnd, len(from), min(len(from), most)) {
			rows = append(rows, from[k])
		}
		return rows
	}
	if len(rare) == 0 || len(typical) == 0 {
		s.rare = nil
		s.rows = draw(slices.Concat(typical, rare), mostRows)
		return s, nil
	}
	// Each step sees the more of the rare rows, the fewer others there are to mix them with.
	someTypical := draw(typical, compareSize.rows)
	share := float64(len(someTypical)) / float64(len(typical))
	someRare := draw(rare, max(enoughRare, int(math.Ceil(share*float64(len(rare))))))
	s.rows = interleave(someTypical, someRare)
	s.excess = float64(len(someRare)) / float64(len(rare)) / share
	return s, nil
}

// enoughRare rows give the smallest step a few dozen.
const enoughRare = 128

// interleave merges two lists evenly, so that any stretch of the result has its share of each.
func interleave(many, few []int) []int {
	merged := make([]int, 0, len(many)+len(few))
	taken := 0
	for k, row := range few {
		end := (2*k + 1) * len(many) / (2 * len(few))
		merged = append(merged, many[taken:end]...)
		merged = append(merged, row)
		taken = end
	}
	return append(merged, many[taken:]...)
}

// temper moves the rare values among quantities y, which are those of the first rows, towards the
// mean of the others. That leaves them the share of the squares that they have in all rows, so
// that a few mistakes do no more harm for being too many.
func (s selection) temper(y matrix.View) {
	if s.rare == nil {
		return
	}
	for t := range y.Cols {
		var typical moments
		for k := range y.Rows {
			if !s.rare.Has(s.rows[k]) {
				typical.add(y.Row(k)[t], 1)
			}
		}
		mean := typical.sum / max(1, typical.count)
		for k := range y.Rows {
			if s.rare.Has(s.rows[k]) {
				y.Row(k)[t] = mean + (y.Row(k)[t]-mean)/math.Sqrt(s.excess)
			}
		}
	}
}
