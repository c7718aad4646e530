package landmark

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/kernel"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/random"
	"github.com/rff/rff/internal/simd"
)

// A pivoting is a partial Cholesky factorisation of the kernel matrix of some rows. Only
// the pivots, and the rows proposed as pivots, have their features kept up to date.
type pivoting struct {
	linalg.Engine
	kernel   *kernel.Kernel
	x        matrix.View
	most     int // pivots
	pivots   []int
	factor   matrix.View // the features of each pivot, with a column for each
	features matrix.View // of every row, for the first pivots
	known    int         // the number of those
	whole    []float64   // k(x, x)
	missed   []float64   // k(x, x) - |features|² when it was last computed, or 0 where that is rounding
	weakest  float64     // the least share of k(x, x) that was missed of a pivot when it was taken
	buf      []float64
}

const (
	// About fewestCompetitors rows compete in a round, or enough to take all the pivots in fewestRounds.
	fewestCompetitors, fewestRounds = 96, 12
	// leastAcceptance bounds the rows that a round draws to get them.
	leastAcceptance = 0.125
	// pivotTolerance is above rankTolerance, since random pivots amplify rounding more than the largest do.
	pivotTolerance = 1e-11
)

// randomPivots is randomly pivoted Cholesky: each pivot is a row of x, drawn in
// proportion to what the earlier ones miss of it. Rows are proposed in blocks, by what was last known to be missed,
// and thinned by rejection, which gives the same distribution with matrix products (Epperly, Tropp
// and Webber, 2024). It stops early once x is spanned.
//
// Near that point the draws turn on the last bits of what is missed, so a change
// in the order of any sum here changes the landmarks that a seed picks.
func randomPivots(e linalg.Engine, k *kernel.Kernel, x matrix.View, most int, rnd *rand.Rand) (*pivoting, error) {
	p := &pivoting{
		Engine: e, kernel: k, x: x, most: min(most, x.Rows), whole: make([]float64, x.Rows), weakest: 1,
	}
	if err := k.Diagonal(p.whole, x); err != nil {
		return nil, err
	}
	p.missed = slices.Clone(p.whole)
	if p.most <= smallElements/p.most {
		p.factor = e.NewTouched(p.most)
	}
	acceptance := 1.0
	for len(p.pivots) < p.most && floats.Max(p.missed) > 0 {
		wanted := float64(min(max(fewestCompetitors, p.most/fewestRounds), 2*(p.most-len(p.pivots))))
		var err error
		acceptance, err = p.round(p.propose(int(wanted/max(acceptance, leastAcceptance)), rnd), rnd)
		if err == nil && p.refreshPays(acceptance) {
			acceptance, err = 1, p.refresh()
		}
		if err != nil {
			return nil, err
		}
	}
	return p, nil
}

// refreshPays reports whether updating every row costs less than the proposals that would be rejected without that.
func (p *pivoting) refreshPays(acceptance float64) bool {
	update := func(rank int) float64 { // of one row
		return float64(rank-p.known) * (p.kernel.Cost() + float64(rank+p.known)/2)
	}
	rank := len(p.pivots)
	rejected := float64(p.most-rank) * (1/acceptance - 1)
	return rank > p.known && rejected*update((rank+p.most)/2) > float64(p.x.Rows)*update(rank)
}

// refresh brings every row up to date.
func (p *pivoting) refresh() error {
	rank := len(p.pivots)
	p.features = p.enlarged(p.features, p.x.Rows, p.room(p.features.Cols, rank))
	features := p.features.Slice(0, p.x.Rows, 0, rank)
	if err := p.complete(features, p.x); err != nil {
		return err
	}
	p.known = rank
	p.EachRows(features.Rows, rank, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			p.lowerMissed(i, features.Row(i))
		}
	})
	return nil
}

// room is the size for an array that needs one for each of some pivots. It follows the rank, which may be far less than most.
func (p *pivoting) room(has, needed int) int {
	const growth = 3 // so that the copies cost little
	if has >= needed {
		return has
	}
	return min(max(growth*has, needed), p.most)
}

// enlarged returns v, or a copy with more zeros.
func (p *pivoting) enlarged(v matrix.View, rows, cols int) matrix.View {
	if v.Rows == rows && v.Cols == cols {
		return v
	}
	larger := matrix.Shaped(rows, cols, simd.Make[float64](rows*cols))
	p.EachRows(v.Rows, v.Cols, func(lo, hi int) {
		matrix.Copy(larger.Slice(lo, hi, 0, v.Cols), v.Slice(lo, hi, 0, v.Cols))
	})
	return larger
}

// complete computes the features of some rows, past those that are known for all.
func (p *pivoting) complete(features, rows matrix.View) error {
	known, rank := p.known, len(p.pivots)
	if known == rank {
		return p.Ctx.Err()
	}
	added := features.Slice(0, rows.Rows, known, rank)
	if err := p.kernel.Against(gather(p.x, p.pivots[known:])).FillAll(p.Engine, added, rows); err != nil {
		return err
	}
	if known > 0 {
		p.MulAdd(added, -1, linalg.N(features.Slice(0, rows.Rows, 0, known)), linalg.T(p.factor.Slice(known, rank, 0, known)))
	}
	p.Forward(added, p.factor.Slice(known, rank, known, rank))
	return p.Ctx.Err()
}

// update returns the features of the listed rows, until its next call, and records what they miss.
func (p *pivoting) update(listed []int) (matrix.View, error) {
	features := matrix.Reuse(&p.buf, len(listed), len(p.pivots))
	if p.known > 0 {
		for i, row := range listed {
			copy(features.Row(i), p.features.Row(row)[:p.known])
		}
	}
	if err := p.complete(features, gather(p.x, listed)); err != nil {
		return features, err
	}
	for i, row := range listed {
		p.lowerMissed(row, features.Row(i))
	}
	return features, nil
}

// lowerMissed records what the given features miss of a row.
func (p *pivoting) lowerMissed(row int, features []float64) {
	missed := p.whole[row] - floats.Dot(features, features)
	if !(missed > pivotTolerance*p.whole[row]) {
		missed = 0
	}
	p.missed[row] = min(p.missed[row], missed)
}

// propose draws rows in proportion to what was last missed of them, with replacement.
func (p *pivoting) propose(count int, rnd *rand.Rand) []int {
	total, largest := 0.0, floats.Max(p.missed)
	totals := matrix.Reuse(&p.buf, 1, len(p.missed)).Data
	for i, v := range p.missed {
		total += v / largest // which cannot overflow
		totals[i] = total
	}
	proposed := make([]int, count)
	for i := range proposed {
		proposed[i], _ = slices.BinarySearch(totals, random.Open(rnd)*total)
	}
	return proposed
}

// round makes pivots of some of the proposed rows. A row competes with the share that is still missed of what it
// was proposed by, and round returns the mean of those shares. If all rows are up to date it always makes progress:
// the first is taken, unless it turns out to be spanned.
func (p *pivoting) round(proposed []int, rnd *rand.Rand) (acceptance float64, err error) {
	before := make([]float64, len(proposed))
	for i, row := range proposed {
		before[i] = p.missed[row]
	}
	features, err := p.update(proposed)
	if err != nil {
		return 0, err
	}
	var competing []int
	for i, row := range proposed {
		share := p.missed[row] / before[i]
		acceptance += share / float64(len(proposed))
		if random.Open(rnd) < share {
			copy(features.Row(len(competing)), features.Row(i))
			competing = append(competing, row)
		}
	}
	if len(competing) == 0 {
		return acceptance, nil
	}
	features.Rows = len(competing)
	return acceptance, p.compete(competing, features, rnd)
}

// compete makes pivots of some of the rows, which have the given features.
func (p *pivoting) compete(rows []int, features matrix.View, rnd *rand.Rand) error {
	rank, residuals := len(p.pivots), matrix.New(len(rows), len(rows))
	if err := p.kernel.Against(gather(p.x, rows)).FillLower(p.Engine, residuals); err != nil {
		return err
	}
	p.MulAddLower(residuals, -1, linalg.N(features), linalg.T(features))
	places, corner := p.thin(rows, residuals, rnd)
	size := p.room(p.factor.Rows, rank+len(places))
	p.factor = p.enlarged(p.factor, size, size)
	for t, place := range places {
		row := rows[place]
		copy(p.factor.Row(rank+t), features.Row(place))
		copy(p.factor.Row(rank + t)[rank:], corner.Row(t)[:t+1])
		p.weakest = min(p.weakest, corner.Row(t)[t]*corner.Row(t)[t]/p.whole[row])
		p.pivots = append(p.pivots, row)
		p.missed[row] = 0
	}
	return p.Ctx.Err()
}

// thin takes each row with the share of its residual that those taken before it
// have left. It returns the places of the rows taken, and the factor of their residuals.
func (p *pivoting) thin(rows []int, residuals matrix.View, rnd *rand.Rand) (taken []int, factor matrix.View) {
	factor = matrix.New(len(rows), len(rows))
	for i, row := range rows {
		next := factor.Row(len(taken))[:len(taken)+1]
		for t, place := range taken {
			next[t] = (residuals.Row(i)[place] - floats.Dot(next[:t], factor.Row(t)[:t])) / factor.Row(t)[t]
		}
		left := residuals.Row(i)[i] - floats.Dot(next[:len(taken)], next[:len(taken)])
		switch {
		case !(left > pivotTolerance*p.whole[row]):
			p.missed[row] = 0
		case i == 0 || random.Open(rnd)*residuals.Row(i)[i] < left:
			next[len(taken)] = math.Sqrt(left)
			taken = append(taken, i)
		}
		if len(p.pivots)+len(taken) == p.most {
			break
		}
	}
	return taken, factor
}
