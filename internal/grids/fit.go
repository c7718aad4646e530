package grids

import (
	"context"
	"slices"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
)

// MaxCells is the most cells in a Table. Finding that many takes about 1 GiB.
const MaxCells = 1 << 25

const (
	// gridsPerTask is as many grids as have room for their sets in one core's cache.
	gridsPerTask = 16
	// nonzerosPerCheck is the work between two looks at the context: about a millisecond's.
	nonzerosPerCheck = 1 << 15
)

// Fit returns the table of the cells that the rows of src fall in, or ErrTooLarge as soon
// as there are more than maxCells. Its memory follows the cells, not the rows.
func Fit(ctx context.Context, g Grids, src *matrix.Source, maxCells int) (*Table, error) {
	sets := make([]keySet, g.Count())
	workers := parallel.ForWork(0, 200*float64(src.Rows)*float64(g.Count()))
	var r reader
	for i0, step := 0, blockRows(src, g.Count(), 8192); i0 < src.Rows; i0 += step {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		i1 := min(i0+step, src.Rows)
		if err := r.read(&g, src, i0, i1); err != nil {
			return nil, err
		}
		err := parallel.For(workers, parallel.Blocks(len(sets), gridsPerTask), func(task int) error {
			first := task * gridsPerTask
			return g.addCells(ctx, sets[first:min(first+gridsPerTask, len(sets))], first, &r.rows)
		})
		if err != nil {
			return nil, err
		}
		cells := 0
		for k := range sets {
			cells += sets[k].len
		}
		if cells > maxCells {
			return nil, errs.TooLarge("the first %d rows of x fall in %d cells, and the limit is %d; lengthen LengthScales, or lower NumGrids",
				i1, cells, maxCells)
		}
	}

	first := make([]int32, len(sets)+1)
	for k := range sets {
		first[k+1] = first[k] + int32(sets[k].len)
	}
	keys := NewKeys(int(first[len(sets)]))
	err := parallel.For(workers, len(sets), func(k int) error {
		sets[k].sortInto(keys[first[k]:first[k+1]])
		sets[k] = keySet{}
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	return NewTable(g, NewCells(keys, first)), nil
}

// addCells adds the cell of each row to the sets of up to gridsPerTask grids, from first on.
func (g *Grids) addCells(ctx context.Context, sets []keySet, first int, rows *matrix.Sparse) error {
	var buf [gridsPerTask]uint64
	keys := buf[:len(sets)]
	count, _ := rows.Dims()
	unchecked := 0
	for i := range count {
		g.keys(keys, first, rows.Row(i))
		for k, key := range keys {
			sets[k].add(key)
		}
		unchecked += len(rows.Row(i))
		if unchecked >= nonzerosPerCheck {
			if err := ctx.Err(); err != nil {
				return err
			}
			unchecked = 0
		}
	}
	return ctx.Err()
}

// A keySet is a hash set with linear probing, at most 2/3 full. An empty slot is 0.
type keySet struct {
	slots []uint64
	len   int
}

// bucket spreads keys over [0, n), keeping their order.
func bucket(key uint64, n int) int { return int(key >> 32 * uint64(n) >> 32) }

func (s *keySet) add(key uint64) {
	if 3*s.len >= 2*len(s.slots) {
		s.grow()
	}
	for i := bucket(key, len(s.slots)); ; i = (i + 1) & (len(s.slots) - 1) {
		switch s.slots[i] {
		case key:
			return
		case 0:
			s.slots[i] = key
			s.len++
			return
		}
	}
}

func (s *keySet) grow() {
	old := s.slots
	*s = keySet{slots: make([]uint64, max(4, 2*len(old)))}
	for _, key := range old {
		if key != 0 {
			s.add(key)
		}
	}
}

// sortInto writes the keys to dst in increasing order.
func (s *keySet) sortInto(dst []uint64) {
	dst = dst[:0]
	for _, key := range s.slots {
		if key != 0 {
			dst = append(dst, key)
		}
	}
	slices.Sort(dst)
}
