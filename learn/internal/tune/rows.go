package tune

import (
	"math"

	"github.com/rff/rff/internal/holdout"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/random"
)

// A selection is the rows of x to tune on, one from each of some units, in such an order that its first rows are a sample too.
type selection struct {
	rows []int
	rare map[int]bool // of those rows
	// excess is how many times their share of the selection the rare rows have.
	excess float64
}

// Rows are rare if each has over rareLoss times the mean loss of a constant, and together they are under rareShare of the
// rows and hold over rareLossShare of that loss. A sample would then have some dozens at most. No normal target has any.
const rareLoss, rareShare, rareLossShare = 25, 0.01, 0.25

func selectRows(units *holdout.Units, seed uint64) selection {
	var all, typical, rare []int
	lossOfRare := 0.0
	for _, k := range units.Shuffled(random.Seeded(seed)) {
		c := units.Cases[k]
		all = append(all, c.Row)
		if c.Loss > rareLoss {
			rare = append(rare, c.Row)
			lossOfRare += float64(c.Loss)
		} else {
			typical = append(typical, c.Row)
		}
	}
	if n := float64(len(all)); float64(len(rare)) >= rareShare*n || lossOfRare <= rareLossShare*n {
		return selection{rows: all[:min(len(all), mostRows)]}
	}
	// Each step sees the more of the rare rows, the fewer others there are to mix them with.
	someTypical := typical[:min(len(typical), compareSize.rows)]
	share := float64(len(someTypical)) / float64(len(typical))
	someRare := rare[:min(len(rare), max(enoughRare, int(math.Ceil(share*float64(len(rare))))))]
	s := selection{rows: interleave(someTypical, someRare), rare: map[int]bool{}, excess: float64(len(someRare)) / float64(len(rare)) / share}
	for _, row := range someRare {
		s.rare[row] = true
	}
	return s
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
			if !s.rare[s.rows[k]] {
				typical.add(y.Row(k)[t], 1)
			}
		}
		mean := typical.sum / max(1, typical.count)
		for k := range y.Rows {
			if s.rare[s.rows[k]] {
				y.Row(k)[t] = mean + (y.Row(k)[t]-mean)/math.Sqrt(s.excess)
			}
		}
	}
}
