// Package twosample compares samples by the maximum mean discrepancy (MMD; Gretton et
// al., 2012) of their features: the distance between the two mean features. It holds the
// permutation test, its choice of length scales, and the running mean of a stream.
package twosample

import (
	"errors"
	"math/bits"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
)

// A Pair is two samples, of at least two rows each, under one map.
type Pair struct{ X, Y *design.Features }

// Statistics are the unbiased squared MMDs of a Pair: first of its samples as they
// are, and then of each random split of their pooled rows.
type Statistics struct {
	Values   []float64
	Rounding float64 // values that are closer than this are tied
}

// sumsBudget is how many sums of features are held at once. Splits beyond it take
// another pass over the rows.
const sumsBudget = 1 << 24

// Permute returns the statistics of each pair, which are the same rows under different
// maps. All get the same splits.
func Permute(r job.Run, pairs []Pair, permutations int, seed uint64) ([]Statistics, error) {
	return permute(r, pairs, permutations, seed, sumsBudget)
}

func permute(r job.Run, pairs []Pair, permutations int, seed uint64, budget int) ([]Statistics, error) {
	width := 1
	for _, p := range pairs {
		width = max(width, p.X.Cols)
	}
	all, batch := make([]Statistics, len(pairs)), max(1, min(1<<12, budget/width))
	w := &pass{run: r}
	for i, p := range pairs {
		all[i].Values = make([]float64, permutations+1)
		for first := 0; first <= permutations; first += batch {
			values := all[i].Values[first:min(first+batch, permutations+1)]
			if err := w.sum(p, newSplits(p.X.Rows, p.Y.Rows, first, len(values), seed)); err != nil {
				return nil, err
			}
			all[i].Rounding = w.statistics(values)
		}
		if errs.AllFinite("", 0, all[i].Values) != nil {
			return nil, errs.NonFinite("the squares of the features overflow; rescale the data")
		}
	}
	return all, nil
}

// splits deals pooled rows, as they stream by, to the smaller sample of several random
// splits at once, by selection sampling (Knuth, 1997, section 3.4.2, Algorithm S).
type splits struct {
	src          rand.PCG
	size, pooled int      // rows in the smaller sample, and in both
	unseen       uint64   // rows still to come
	wanted       []uint64 // for each split, how many of them go to the smaller sample
	observed     bool     // whether the first split is the samples as they are
	xIsSmaller   bool
}

// newSplits starts count splits from number first on, where number 0 is the observed one.
func newSplits(n, m, first, count int, seed uint64) *splits {
	const stream = 0x6d6d6420 << 32 // apart from the small numbers that a caller seeds its own data with
	s := &splits{size: min(n, m), pooled: n + m, unseen: uint64(n + m), wanted: make([]uint64, count), observed: first == 0, xIsSmaller: n <= m}
	s.src.Seed(seed, stream+uint64(first))
	for b := range s.wanted {
		s.wanted[b] = uint64(s.size)
	}
	return s
}

// next sets member[b] to 1 if split b puts the next row in the smaller sample, and to 0
// if not. One more element is always 1, for the sums over all rows.
func (s *splits) next(member []float64, inX bool) {
	for b, wanted := range s.wanted {
		draw, _ := bits.Mul64(s.src.Uint64(), s.unseen)
		_, taken := bits.Sub64(draw, wanted, 0) // draw < wanted, without a branch to mispredict
		s.wanted[b], member[b] = wanted-taken, float64(int64(taken))
	}
	s.unseen--
	member[len(s.wanted)] = 1
	if s.observed {
		if member[0] = 0; inX == s.xIsSmaller {
			member[0] = 1
		}
	}
}

// A pass streams the rows once, for all that the statistics of some splits need. Its
// sums have a column for each split's smaller sample, and a last one for all rows.
type pass struct {
	run     job.Run
	splits  *splits
	sums    matrix.View // of z, F rows
	squares []float64   // of |z|²
	// origin is subtracted from dense features. That changes no statistic, and keeps
	// their digits where the features are far from 0.
	origin []float64

	sumsBuf, memberBuf, norms []float64
}

func (w *pass) sum(p Pair, s *splits) error {
	columns := len(s.wanted) + 1
	w.splits, w.origin = s, nil
	w.sums, w.squares = matrix.Reuse(&w.sumsBuf, p.X.Cols, columns), make([]float64, columns)
	clear(w.sums.Data)
	add := w.addDense
	if p.X.Map.Sparse {
		add = w.addSparse
	}
	if err := add(p.X, true); err != nil {
		return err
	}
	return rename(add(p.Y, false), "y")
}

func (w *pass) addDense(f *design.Features, inX bool) error {
	return f.Each(min(256, max(1, (1<<22)/f.Cols)), func(_ int, z matrix.View) error {
		if w.origin == nil {
			w.origin = make([]float64, z.Cols)
			for i := range z.Rows {
				floats.AddScaled(w.origin, 1/float64(z.Rows), z.Row(i))
			}
		}
		norms := matrix.Reuse(&w.norms, 1, z.Rows).Data
		parallel.Each(parallel.ForWork(w.run.Workers, 16*float64(z.Rows*z.Cols)), z.Rows, 32, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				floats.Sub(z.Row(i), w.origin)
				norms[i] = floats.Dot(z.Row(i), z.Row(i))
			}
		})
		member := matrix.Reuse(&w.memberBuf, z.Rows, w.sums.Cols)
		for i, norm := range norms {
			w.splits.next(member.Row(i), inX)
			floats.AddScaled(w.squares, norm, member.Row(i))
		}
		w.run.MulAdd(w.sums, 1, linalg.T(z), linalg.N(member))
		return w.run.Ctx.Err()
	})
}

func (w *pass) addSparse(f *design.Features, inX bool) error {
	member := make([]float64, w.sums.Cols)
	var entries []matrix.Entry
	return f.EachInput(func(i int, x []float64) (err error) {
		if entries, err = f.Map.SparseRow(entries[:0], x); err != nil {
			return errs.Shift(err, i)
		}
		w.splits.next(member, inX)
		var norm float64
		for _, e := range entries {
			floats.AddScaled(w.sums.Row(e.Col), e.Value, member)
			norm += e.Value * e.Value
		}
		floats.AddScaled(w.squares, norm, member)
		return w.run.Ctx.Err()
	})
}

// statistics sets the value of each split, and returns a bound on their rounding. With
// sums S and T of z and |z|² over samples of n and m rows, the value is
//
//	(|Sx|² - Tx)/(n(n-1)) + (|Sy|² - Ty)/(m(m-1)) - 2 Sx·Sy/(nm)
func (w *pass) statistics(values []float64) (rounding float64) {
	last := len(values)
	n, m := float64(w.splits.size), float64(w.splits.pooled-w.splits.size)
	xx, yy, xy := 1/(n*(n-1)), 1/(m*(m-1)), 2/(n*m)
	for b := range values {
		values[b] = -xx*w.squares[b] - yy*(w.squares[last]-w.squares[b])
	}
	for j := range w.sums.Rows {
		row := w.sums.Row(j)
		for b, x := range row[:last] {
			y := row[last] - x
			values[b] += xx*x*x + yy*y*y - xy*x*y
		}
	}
	// The second term is for equal rows whose features differ in their last digits.
	return 1e-12*w.squares[last]/(n+m) + 1e-24*floats.Dot(w.origin, w.origin)
}

// rename restates an error about a cell of a map's input, which every map calls x.
func rename(err error, name string) error {
	var cell *errs.CellError
	if errors.As(err, &cell) && cell.Name == "x" {
		cell.Name = name
	}
	return err
}
