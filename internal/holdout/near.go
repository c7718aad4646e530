package holdout

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/random"
	"github.com/rff/rff/internal/scale"
)

// A copy that went through float32 or text, or whose x was jittered, is not equal to its original. It has
// the same target but for rounding, and lies far closer than chance would put two rows with that target.

const (
	// Targets are the same within this share of their spread, which is the rounding of six digits.
	targetRounding = 1e-5
	// Among the m rows of one target, near copies that differ in k columns are within (spacingShare/m)^(1/k) spreads, where about
	// this share of rows have a neighbour by chance. They are also within a spread over n, so that the n rows of a slow series are none.
	spacingShare = 0.03
	// The spreads are those of a sample of rows.
	spreadRows = 256
	// A value beyond this many spreads adds nothing to its projection, so that a sentinel leaves the others their digits.
	mostSpreads = 10
)

// A point is a case, with random projections of its standardised targets and columns.
type point struct {
	y, x float64
	c    int
}

// joinNearCopies puts each case in one unit with its near copies, unless it recurs. Sorted
// by their projections, those are neighbours. A sparse x has only exact copies.
func (u *Units) joinNearCopies(ctx context.Context, t Table, recurs []bool) error {
	if t.X.IsSparse() {
		return nil
	}
	xs, err := u.newProjection(t.X, t.Categorical)
	if err != nil {
		return err
	}
	points, err := u.project(ctx, t, xs, recurs)
	if err != nil {
		return err
	}
	slices.SortFunc(points, func(a, b point) int { return cmp.Or(cmp.Compare(a.y, b.y), a.c-b.c) })
	joined := false
	for len(points) > 0 {
		end := 1
		for end < len(points) && points[end].y-points[0].y <= targetRounding {
			end++
		}
		found, err := u.joinNeighbours(points[:end], xs)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		joined = joined || found
		points = points[end:]
	}
	if joined {
		u.renumber(func(c int) int { return int(u.Cases[c].Unit) })
	}
	return nil
}

// project returns the points of the cases that do not recur.
func (u *Units) project(ctx context.Context, t Table, xs *projection, recurs []bool) ([]point, error) {
	targetOf := func(row int, _ *[]float64) (float64, error) { return float64(t.Labels[row]), nil }
	if t.Labels == nil {
		ys, err := u.newProjection(t.Y, nil)
		if err != nil {
			return nil, err
		}
		ys.limit = math.Inf(1) // two targets that are far out are not the same
		targetOf = ys.of
	}
	points := make([]point, 0, len(u.Cases))
	for c := range u.Cases {
		if !recurs[c] {
			points = append(points, point{c: c})
		}
	}
	return points, t.eachPart(ctx, len(points), func(lo, hi int) error {
		var buf []float64
		for i, p := range points[lo:hi] {
			y, errY := targetOf(u.Cases[p.c].Row, &buf)
			x, errX := xs.of(u.Cases[p.c].Row, &buf)
			if err := cmp.Or(errY, errX); err != nil {
				return err
			}
			points[lo+i] = point{y, x, p.c}
		}
		return nil
	})
}

// joinNeighbours takes the points of one target, and reports whether it joined any. Each is
// compared with the first of its unit, so no unit grows by a chain of neighbours.
func (u *Units) joinNeighbours(points []point, xs *projection) (joined bool, err error) {
	if len(points) == 1 {
		return false, nil
	}
	slices.SortFunc(points, func(a, b point) int { return cmp.Or(cmp.Compare(a.x, b.x), a.c-b.c) })
	tolerance := func(differing int) float64 {
		return min(math.Pow(spacingShare/float64(len(points)), 1/float64(differing)), 1/float64(len(u.Cases)))
	}
	widest := tolerance(xs.src.Cols)
	first := points[0]
	for _, p := range points[1:] {
		isNear := false
		if p.x-first.x <= widest {
			distance, differing, err := xs.compare(u.Cases[first.c].Row, u.Cases[p.c].Row, widest)
			if err != nil {
				return false, err
			}
			isNear = differing == 0 || distance <= tolerance(differing)
		}
		if isNear {
			u.Cases[p.c].Unit = u.Cases[first.c].Unit
			joined = true
		} else {
			first = p
		}
	}
	return joined, nil
}

// A projection standardises the columns of a matrix, and adds them up with random weights whose sizes add up to 1.
type projection struct {
	src                       *matrix.Source
	centres, spreads, weights []float64 // the spread of a category or a constant is 0
	limit                     float64   // of a standardised value
	bufs                      [2][]float64
}

func (u *Units) newProjection(src *matrix.Source, categorical []int) (*projection, error) {
	rnd := random.Seeded(0)
	rows := random.Prefix(rnd, len(u.Cases), min(len(u.Cases), spreadRows))
	for k, c := range rows {
		rows[k] = u.Cases[c].Row
	}
	p := &projection{src: src, limit: mostSpreads}
	columns := matrix.New(src.Cols, len(rows))
	for k, row := range rows {
		values, err := src.Block(row, row+1, &p.bufs[0])
		if err != nil {
			return nil, err
		}
		for j, v := range values.Row(0) {
			columns.Row(j)[k] = v
		}
	}
	for j := range columns.Rows {
		centre, spread := scale.Robust(columns.Row(j))
		p.centres = append(p.centres, centre)
		p.spreads = append(p.spreads, spread)
		p.weights = append(p.weights, (1+rnd.Float64())/float64(2*src.Cols))
	}
	for _, j := range categorical {
		p.spreads[j] = 0
	}
	return p, nil
}

// of returns the projection of a row. A missing value adds nothing.
func (p *projection) of(row int, buf *[]float64) (sum float64, err error) {
	values, err := p.src.Block(row, row+1, buf)
	if err != nil {
		return 0, err
	}
	for j, v := range values.Row(0) {
		z := (v - p.centres[j]) / p.spreads[j]
		if math.Abs(z) <= p.limit {
			sum += p.weights[j] * z
		}
	}
	return sum, nil
}

// compare returns the largest difference between two rows, in spreads, and the number of columns that have any.
// It is infinite or NaN if they differ in a category, or in what is missing. It stops at a difference beyond a limit.
func (p *projection) compare(i, k int, limit float64) (distance float64, differing int, err error) {
	a, errA := p.src.Block(i, i+1, &p.bufs[0])
	b, errB := p.src.Block(k, k+1, &p.bufs[1])
	if err := cmp.Or(errA, errB); err != nil {
		return 0, 0, err
	}
	for j, v := range a.Row(0) {
		if other := b.Row(0)[j]; bitsOf(v) != bitsOf(other) {
			distance = max(distance, math.Abs(v-other)/p.spreads[j])
			differing++
		}
		if !(distance <= limit) {
			break
		}
	}
	return distance, differing, nil
}
