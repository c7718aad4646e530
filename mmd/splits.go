package mmd

import (
	"math/bits"
	"math/rand/v2"
	"slices"
)

// stream keeps these generators apart from those that a caller seeds with small numbers.
const stream = 0x6d6d6420 << 32

// A grouping cuts each sample into groups of one size, and splits move whole
// groups: the cheap permutation test of Domingo-Enrich, Dwivedi and Mackey (2025). The
// statistic is the same, and the test is still exact, as the groups are exchangeable too.
// But the cost of a split no longer grows with the rows. A last, short group never moves.
type grouping struct {
	n, m, size     int
	xOrder, yOrder []int // of the rows, group after group; nil leaves them in their order
}

// leastGroups is how many groups a sample keeps, if it has so many rows. That is enough
// for their splits to vary as those of the rows do, and so to lose no power.
const leastGroups = 256

// leastRuns is how many runs a series keeps. Longer runs depend less on each other, and
// that is worth the little power that fewer lose.
const leastRuns = 32

// newGrouping makes the groups of random rows or, for a block over 1, of runs of whole blocks.
// Runs that outlast the dependence between rows are exchangeable, although the rows are not.
func newGrouping(n, m, block int, seed uint64) grouping {
	if block > 1 {
		return grouping{n: n, m: m, size: block * max(1, min(n, m)/block/leastRuns)}
	}
	g := grouping{n: n, m: m, size: max(1, min(n, m)/leastGroups)}
	if g.size > 1 { // neighbouring rows will not do, since files come sorted
		rnd := rand.New(rand.NewPCG(seed, stream-1))
		g.xOrder, g.yOrder = rnd.Perm(n), rnd.Perm(m)
	}
	return g
}

func (g grouping) reorder(p pair) pair {
	if g.xOrder == nil {
		return p
	}
	return pair{p.x.Subset(g.xOrder), p.y.Subset(g.yOrder)}
}

// splits assigns groups, as they stream by, to the smaller sample of several random splits
// at once, by selection sampling (Knuth, The Art of Computer Programming, 3.4.2, Algorithm S).
type splits struct {
	src        rand.PCG
	unseen     uint64   // whole groups still to come
	wanted     []uint64 // for each split, how many of them go to the smaller sample
	observed   bool     // whether the first split is the samples as they are
	xIsSmaller bool
}

// splits starts count splits from number first on, where number 0 is the observed one.
func (g grouping) splits(first, count int, seed uint64) *splits {
	s := &splits{
		unseen:     uint64(g.n/g.size + g.m/g.size),
		wanted:     slices.Repeat([]uint64{uint64(min(g.n, g.m) / g.size)}, count),
		observed:   first == 0,
		xIsSmaller: g.n <= g.m,
	}
	s.src.Seed(seed, stream+uint64(first))
	return s
}

// next sets member[b] to 1 if split b puts the next group in the smaller sample, and to 0
// if not. One more element is always 1, for the sums over all rows.
func (s *splits) next(member []float64, inX, whole bool) {
	var actual float64
	if inX == s.xIsSmaller {
		actual = 1
	}
	member[len(s.wanted)] = 1
	if !whole {
		for b := range s.wanted {
			member[b] = actual
		}
		return
	}
	for b, wanted := range s.wanted {
		draw, _ := bits.Mul64(s.src.Uint64(), s.unseen)
		_, taken := bits.Sub64(draw, wanted, 0) // draw < wanted, without a branch to mispredict
		s.wanted[b] = wanted - taken
		member[b] = float64(int64(taken))
	}
	s.unseen--
	if s.observed {
		member[0] = actual
	}
}
