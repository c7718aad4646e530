package train

import (
	"math"
	"math/rand/v2"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/learn/internal/holdout"
)

// How much a search holds out.
const (
	// A fold has at most 1/leastParts of the rows, so that a pilot is much like the model.
	leastParts = 5
	// It has less where that is over plentyOfRows.
	plentyOfRows = 4000
	// All folds together should have enoughGroups, or rows if there are no groups, and
	// enoughRare of them outside the commonest class. With fewer, a choice is mostly chance.
	enoughGroups = 1200
	enoughRare   = 20
	// For those two they may grow to mostHeldOutCells inputs and outputs.
	mostHeldOutCells = 1 << 21
)

// One huge group can leave little to hold out. Under leastJudged rows are too few, unless they are
// 1/leastParts of the table.
const leastJudged = 30

// How much the last run holds out, where it does: finalRows, or 1/finalParts if that is fewer.
const finalRows, finalParts = 2000, 20

// A census is what decides how much to hold out.
type census struct {
	rows, groups int
	rare         int // groups outside the commonest class
	width        int // of a row, with its outputs
}

func (d *dataset) census() census {
	c := census{rows: d.rows.Len(), groups: d.population.Groups(), width: d.rowWidth + d.targets.outputs}
	c.rare = c.groups
	if d.targets.classes > 0 || d.targets.heavyShare > mostlyHeavy {
		c.rare = d.population.Minority()
	}
	return c
}

// neededShare is the share of the table that is enough to judge by.
func (c census) neededShare() float64 {
	return max(enoughGroups/float64(c.groups), enoughRare/float64(c.rare))
}

// searchFolds returns the number of parts, and how many of them take turns to be held out.
func (c census) searchFolds() (parts, folds int) {
	affordable := float64(mostHeldOutCells/c.width) / float64(c.rows)
	share := max(min(c.neededShare(), affordable), enoughGroups/float64(c.rows))
	parts = min(c.rows/plentyOfRows, int(1/share))
	parts = min(max(parts, leastParts), c.groups)
	folds = int(math.Ceil(share * float64(parts)))
	return parts, min(folds, parts)
}

// finalParts returns the parts of which the last run holds one out, or 0 if one would be too little to judge by.
func (c census) finalParts() int {
	parts := max(finalParts, c.rows/finalRows)
	if c.groups/parts < manyRows/finalParts || c.rare/parts < enoughRare {
		return 0
	}
	return parts
}

// splits is some folds, with the rows of each encoded.
type splits struct {
	data    *dataset
	folds   holdout.Folds
	heldOut []window
	// priors has the best constant for each fold's training rows. That of all rows has seen the fold, and
	// where groups are few and differ, it would beat any honest fit and calibrate it down to a constant.
	priors [][]float32
	// tooFew says that a choice by these rows would be mostly chance, so the first guess stands, uncalibrated.
	tooFew bool
}

// rows is the number that are held out.
func (s *splits) rows() int {
	count := 0
	for fold := range s.heldOut {
		count += len(s.heldOut[fold].sources)
	}
	return count
}

func (t *trainer) searchSplits() (*splits, error) {
	parts, count := t.data.census().searchFolds()
	folds := t.data.population.Split(parts, count, stream(t.Seed, splitStream))
	if folds.Count == 0 && t.Groups != nil {
		return nil, errs.Parameter("none of the Groups can be held out, as each has all the rows of some class")
	}
	return t.data.newSplits(t.run, folds)
}

// finalSplits holds rows out of the last run only if that may far outdo its pilot, and so needs
// a calibration and a loss of its own, and if the table can spare them.
func (t *trainer) finalSplits(c choice, rnd *rand.Rand) (*splits, error) {
	parts := t.data.census().finalParts()
	if parts == 0 || t.plan.regime(c) != underfitted {
		return &splits{data: t.data}, nil
	}
	return t.data.newSplits(t.run, t.data.population.Split(parts, 1, rnd))
}

// A split is the rows that one run leaves out.
type split struct {
	foldOf []int8 // of each row; nil leaves none out
	fold   int8
	// unseen are the indicators that only those rows set. The run keeps their frequencies
	// at 0, as a model has them for a category that it never met.
	unseen []int
}

func (s *splits) split(fold int) split {
	if s.folds.Count == 0 {
		return split{}
	}
	return split{foldOf: s.folds.Of, fold: int8(fold), unseen: s.data.onlyIn(&s.heldOut[fold])}
}

func (s split) trains(row int32) bool { return s.foldOf == nil || s.foldOf[row] != s.fold }

// onlyIn returns the indicators that no row outside a window sets.
func (d *dataset) onlyIn(w *window) []int {
	counts := make([]int, d.count())
	for i := range w.sources {
		for _, e := range d.row(w, int32(i)).entries {
			counts[e.input]++
		}
	}
	var inputs []int
	for _, c := range d.columns {
		for k, input := range c.indicators {
			total := int(math.Round(c.Shares[k] * float64(d.rows.Len())))
			if input >= 0 && counts[input] == total {
				inputs = append(inputs, input)
			}
		}
	}
	return inputs
}
