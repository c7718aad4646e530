package binned

import (
	"slices"

	"github.com/rff/rff/internal/holdout"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/tablegrids"
)

// rowRoom bounds the memory of a fit: the rows, times one more than the folds. A row
// takes 4 bytes for each of its axes, and for each grid of each fold.
const rowRoom = 1 << 19

// A sample is the rows that the grids are fitted to: all of them, if there is room. From here on, a row is a place in it.
type sample struct {
	*Problem
	sources []int // the row of the Problem that each one is

	outputs int
	targets []float32 // for each row, its class or its outputs
	weights []float32
	foldOf  []int8

	axes      []tablegrids.Axis
	columns   []column // of each axis
	positions [][]uint32
}

// newSample takes the rows in HeldOut, and as many others as there is room for. Dividing a row's weight by its chance makes up for those left out.
func (p *Problem) newSample(r job.Run) (*sample, error) {
	room := rowRoom / (p.Folds.Count + 1)
	rate := float64(max(room-len(p.HeldOut), room/2)) / float64(p.Rows.Len()-len(p.HeldOut))
	s := &sample{Problem: p, outputs: len(p.Prior)}
	rnd := p.stream(0)
	heldOut := slices.Sorted(slices.Values(p.HeldOut))
	for row, fold := range p.Folds.Of {
		chance := 1.0
		if _, isListed := slices.BinarySearch(heldOut, row); !isListed {
			chance = p.Folds.Cases[row].Chance(rate, p.Weights[row])
		}
		if rnd.Float64() < chance {
			s.sources = append(s.sources, row)
			s.targets = append(s.targets, p.Targets.Row(row)...)
			s.weights = append(s.weights, float32(p.Weights[row]/chance))
			s.foldOf = append(s.foldOf, fold)
		}
	}
	return s, s.fitAxes(r)
}

// rowsPerCheck is the work between two looks at the context: at most some milliseconds'.
const rowsPerCheck = 256

func (s *sample) rows() int { return len(s.sources) }

func (s *sample) target(row int32) []float32 {
	return s.targets[int(row)*s.Targets.Cols:][:s.Targets.Cols]
}

// aim returns what the k-th output should give in a row: a target, or 1 for the row's class and 0 for the others.
func (s *sample) aim(row int32, k int) float64 {
	if s.Classes <= 2 {
		return float64(s.target(row)[k])
	}
	if int(s.targets[row]) == k {
		return 1
	}
	return 0
}

// noFold holds no row out.
const noFold = holdout.Never - 1

// priorWithout returns the best constant for the rows outside a fold.
func (s *sample) priorWithout(fold int) []float32 {
	if fold == noFold {
		return s.Prior
	}
	return s.FoldPriors[fold]
}

// without returns the rows outside a fold.
func (s *sample) without(fold int) []int32 {
	rows := make([]int32, 0, s.rows())
	for row, of := range s.foldOf {
		if int(of) != fold {
			rows = append(rows, int32(row))
		}
	}
	return rows
}

// unit returns the independent unit that a row is in.
func (s *sample) unit(row int32) int32 { return s.Folds.Cases[s.sources[row]].Unit }
