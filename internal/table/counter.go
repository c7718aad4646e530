package table

import (
	"cmp"
	"maps"
	"slices"
)

// A counter finds the commonest codes of a column in bounded memory, by the method of
// Misra and Gries. It is exact until it has seen more distinct codes than it has room for,
// and after that misses only those whose share of the rows is under 1/room.
type counter struct {
	keep, room int
	counts     map[float64]int
	overflowed bool
	repeated   []tally // scratch
}

type tally struct {
	code  float64
	count int
}

func newCounter(keep int) *counter {
	return &counter{keep: keep, room: max(1<<14, 16*keep), counts: map[float64]int{}}
}

func (c *counter) add(code float64, count int) {
	if count == 0 {
		return
	}
	c.counts[code] += count
	if len(c.counts) <= c.room {
		return
	}
	c.overflowed = true
	c.repeated = c.repeated[:0]
	for code, count := range c.counts {
		if count > 1 {
			c.repeated = append(c.repeated, tally{code, count})
		}
	}
	clear(c.counts) // deleting them one by one would make the map grow
	for _, t := range c.repeated {
		c.counts[t.code] = t.count - 1
	}
}

// commonest returns the codes to keep, in order, and the commonest of all. If some must go,
// so do those seen only once: which of them stayed would be an accident.
func (c *counter) commonest() (codes []float64, mode float64) {
	codes = slices.SortedFunc(maps.Keys(c.counts), func(a, b float64) int {
		return cmp.Or(cmp.Compare(c.counts[b], c.counts[a]), cmp.Compare(a, b))
	})
	if len(codes) > c.keep || c.overflowed {
		codes = slices.DeleteFunc(codes[:min(len(codes), c.keep)], func(code float64) bool { return c.counts[code] == 1 })
	}
	if len(codes) == 0 {
		return nil, 0
	}
	return slices.Sorted(slices.Values(codes)), codes[0]
}
