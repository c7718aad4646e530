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
)

// A pivoting is a partial Cholesky factorisation of the kernel matrix of some rows.
type pivoting struct {
	linalg.Engine
	kernel   *kernel.Kernel
	x        matrix.View
	features matrix.View // of each row, with a column for each pivot so far
	most     int         // pivots
	pivots   []int
	whole    []float64 // k(x, x)
	missed   []float64 // k(x, x) - |features|², or 0 where that is rounding
	weakest  float64   // the least share of k(x, x) that was missed of a pivot when it was taken
}

const (
	// proposals is how many rows compete in a round.
	proposals = 96
	// pivotTolerance is above rankTolerance, since random pivots amplify rounding more than the largest do.
	pivotTolerance = 1e-11
)

// A choice is the outcome of a pivoting.
type choice struct {
	pivots  []int
	missed  []float64 // of each row
	weakest float64
}

// randomPivots is randomly pivoted Cholesky: each pivot is a row of x, drawn in
// proportion to what the earlier ones miss of it. Rows are proposed in blocks and
// thinned by rejection, which gives the same distribution with matrix products (Epperly, Tropp
// and Webber, 2024). It stops early once x is spanned.
//
// Near that point the draws turn on the last bits of what is missed, so a change
// in the order of any sum here changes the landmarks that a seed picks.
func randomPivots(e linalg.Engine, k *kernel.Kernel, x matrix.View, most int, rnd *rand.Rand) (choice, error) {
	p := &pivoting{
		Engine: e, kernel: k, x: x, most: min(most, x.Rows), whole: make([]float64, x.Rows), weakest: 1,
	}
	if err := k.Diagonal(p.whole, x); err != nil {
		return choice{}, err
	}
	p.missed = slices.Clone(p.whole)
	for len(p.pivots) < p.most && floats.Max(p.missed) > 0 {
		p.makeRoom()
		if err := p.round(p.propose(rnd), rnd); err != nil {
			return choice{}, err
		}
	}
	return choice{p.pivots, p.missed, p.weakest}, nil
}

// makeRoom widens the features for another round. It takes at once all that they may need if that
// is under smallElements, and otherwise follows the rank, which may be far less.
func (p *pivoting) makeRoom() {
	const growth = 4 // so that the copies cost little
	needed := min(len(p.pivots)+proposals, p.most)
	if p.features.Cols >= needed {
		return
	}
	wider := matrix.New(p.x.Rows, min(max(growth*needed, smallElements/p.x.Rows), p.most))
	matrix.Copy(wider, p.features)
	p.features = wider
}

// propose draws rows in proportion to what is missed of them, with replacement.
func (p *pivoting) propose(rnd *rand.Rand) []int {
	total, largest := 0.0, floats.Max(p.missed)
	totals := make([]float64, len(p.missed))
	for i, v := range p.missed {
		total += v / largest // which cannot overflow
		totals[i] = total
	}
	proposed := make([]int, min(proposals, 2*(p.most-len(p.pivots))))
	for i := range proposed {
		proposed[i], _ = slices.BinarySearch(totals, random.Open(rnd)*total)
	}
	return proposed
}

// residual sets dst to what the pivots so far miss of the kernel between rows, which
// have the given features, and the listed rows of x.
func (p *pivoting) residual(dst, rows, features matrix.View, listed []int) error {
	if err := p.kernel.Against(gather(p.x, listed)).FillAll(p.Engine, dst, rows); err != nil {
		return err
	}
	if rank := len(p.pivots); rank > 0 {
		p.MulAdd(dst, -1, linalg.N(features.Slice(0, rows.Rows, 0, rank)), linalg.T(gather(p.features.Slice(0, p.x.Rows, 0, rank), listed)))
	}
	return p.Ctx.Err()
}

// round makes pivots of some of the proposed rows. It always makes progress: the
// first is taken, unless it turns out to be spanned.
func (p *pivoting) round(proposed []int, rnd *rand.Rand) error {
	block := matrix.New(len(proposed), len(proposed))
	if err := p.residual(block, gather(p.x, proposed), gather(p.features, proposed), proposed); err != nil {
		return err
	}
	taken, factor := p.thin(proposed, block, rnd)
	if len(taken) == 0 {
		return nil
	}
	added := p.features.Slice(0, p.x.Rows, len(p.pivots), len(p.pivots)+len(taken))
	if err := p.residual(added, p.x, p.features, taken); err != nil {
		return err
	}
	p.Forward(added, factor)
	for i := range p.missed {
		p.missed[i] -= floats.Dot(added.Row(i), added.Row(i))
		if !(p.missed[i] > pivotTolerance*p.whole[i]) {
			p.missed[i] = 0
		}
	}
	for t, row := range taken {
		p.weakest = min(p.weakest, factor.Row(t)[t]*factor.Row(t)[t]/p.whole[row])
		p.pivots = append(p.pivots, row)
		p.missed[row] = 0
	}
	return p.Ctx.Err()
}

// thin takes each proposed row with the share of its residual that those taken
// before it have left. It returns the rows taken, and the factor of their residuals.
func (p *pivoting) thin(proposed []int, residuals matrix.View, rnd *rand.Rand) (taken []int, factor matrix.View) {
	factor = matrix.New(len(proposed), len(proposed))
	var places []int // of the rows taken, among the proposed
	for i, row := range proposed {
		next := factor.Row(len(taken))[:len(taken)+1]
		for t, place := range places {
			next[t] = (residuals.Row(i)[place] - floats.Dot(next[:t], factor.Row(t)[:t])) / factor.Row(t)[t]
		}
		left := residuals.Row(i)[i] - floats.Dot(next[:len(taken)], next[:len(taken)])
		switch {
		case !(left > pivotTolerance*p.whole[row]):
			p.missed[row] = 0
		case i == 0 || random.Open(rnd)*residuals.Row(i)[i] < left:
			next[len(taken)] = math.Sqrt(left)
			taken = append(taken, row)
			places = append(places, i)
		}
		if len(p.pivots)+len(taken) == p.most {
			break
		}
	}
	factor.Rows, factor.Cols = len(taken), len(taken)
	return taken, factor
}
