package binned

import (
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/tablegrids"
	"github.com/rff/rff/learn/internal/holdout"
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

// newSample draws as many rows as there is room for. Held-out ones, which are usually few, have first claim on half of it.
func (p *Problem) newSample(r job.Run) (*sample, error) {
	room := rowRoom / (p.Folds.Count + 1)
	heldOut := len(p.Folds.HeldOut())
	others := p.Rows.Len() - heldOut
	heldOutRoom := min(heldOut, max(room/2, room-others))

	s := &sample{Problem: p, outputs: len(p.Prior)}
	target := make([]float32, s.targetWidth())
	rnd := p.stream(0)
	for row, fold := range p.Folds.Of {
		if row%rowsPerCheck == 0 && r.Ctx.Err() != nil {
			return nil, r.Ctx.Err()
		}
		if err := p.Target(target, row); err != nil {
			return nil, err
		}
		rate := float64(heldOutRoom) / float64(heldOut)
		if fold == holdout.Never {
			rate = float64(room-heldOutRoom) / float64(others)
		}
		chance := chanceOfKeeping(rate, p.Weight(row)*p.RelativeLoss(target))
		if rnd.Float64() < chance {
			s.sources = append(s.sources, row)
			s.targets = append(s.targets, target...)
			s.weights = append(s.weights, float32(p.Weight(row)/chance))
			s.foldOf = append(s.foldOf, fold)
		}
	}
	return s, s.fitAxes(r)
}

// rowsPerCheck is the work between two looks at the context: at most some milliseconds'.
const rowsPerCheck = 256

// heavyLoss is the part in the loss of the best constant, in average rows, past which a row is kept more often.
// That adds at most 1/heavyLoss to a sample.
const heavyLoss = 8

// chanceOfKeeping returns that of a row, where ordinary ones are kept at some rate. A rare class, or a few rows that
// hold most of a target's variation, must not be missed. Dividing a row's weight by its chance makes up for it.
func chanceOfKeeping(rate, loss float64) float64 { return min(rate*max(loss/heavyLoss, 1), 1) }

func (s *sample) rows() int { return len(s.sources) }

func (s *sample) targetWidth() int {
	if s.Classes > 0 {
		return 1
	}
	return s.outputs
}

func (s *sample) target(row int32) []float32 {
	return s.targets[int(row)*s.targetWidth():][:s.targetWidth()]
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

// split returns the rows outside a fold, and those in it.
func (s *sample) split(fold int) (training, heldOut []int32) {
	for row, of := range s.foldOf {
		if int(of) == fold {
			heldOut = append(heldOut, int32(row))
		} else {
			training = append(training, int32(row))
		}
	}
	return training, heldOut
}

// group returns a number that a row shares with those of its group alone.
func (s *sample) group(row int32) int {
	if s.Groups == nil {
		return int(row)
	}
	return s.Groups[s.sources[row]]
}
