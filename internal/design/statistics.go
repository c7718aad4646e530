package design

import (
	"context"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/simd"
)

// Statistics are the weighted mean and centred cross products of the rows [z y]: all
// that least squares needs. They are merged by the update of Chan, Golub and LeVeque
// (1979), since raw sums would lose everything to cancellation at a small alpha, or
// with targets far from 0.
type Statistics struct {
	Features, Targets int
	Rows              int64
	Weight            float64 // of all rows

	// The mean is Origin + Offset. The origin is a row that has weight, or an earlier mean,
	// so that the offset keeps its digits and a constant column centres to exact zeros.
	Origin, Offset []float64

	Cross   matrix.View // the lower triangle of ZᵀZ, above YᵀZ
	Squares []float64   // the diagonal of YᵀY
}

// CheckStatistics refuses sizes whose statistics would be too large.
func CheckStatistics(features, targets int) error {
	if features > limit.RidgeWidth || targets > limit.RidgeWidth || !limit.Fits(features+targets, features, 8, limit.Output) {
		return errs.TooLarge("direct ridge on %d features and %d targets is past the limit, %d of each and less on 32-bit CPUs; "+
			"FitRidge with SolverIterative takes more features", features, targets, limit.RidgeWidth)
	}
	return nil
}

// NewStatistics returns those of no rows.
func NewStatistics(features, targets int) *Statistics {
	width := features + targets
	return &Statistics{
		Features: features, Targets: targets,
		Origin: make([]float64, width), Offset: make([]float64, width),
		Cross: matrix.New(width, features), Squares: make([]float64, targets),
	}
}

// batches holds the statistics that Add gathers aside, for the next call.
var batches sync.Pool

// Add takes in all the data, or after an error or cancellation none.
func (s *Statistics) Add(r job.Run, d Data) error {
	// A short batch is checked whole before anything changes, so it needs no second F x F matrix.
	const fewRows, briefWork = 256, 1 << 33 // multiply-adds, which are not cancelled
	if d.Rows <= roundRows && float64(d.Rows) <= max(fewRows, briefWork/float64(d.Cols*d.Cols)) {
		return s.addRound(r, context.WithoutCancel(r.Ctx), d, 0, Exact)
	}
	batch, ok := batches.Get().(*Statistics)
	if !ok || batch.Features != s.Features || batch.Targets != s.Targets {
		batch = NewStatistics(s.Features, s.Targets)
	}
	defer batches.Put(batch)
	batch.Rows, batch.Weight = 0, 0
	clear(batch.Cross.Data)
	clear(batch.Squares)
	if err := batch.gather(r, d, Exact); err != nil {
		return err
	}
	s.Merge(batch)
	return nil
}

// Gram returns the lower triangle of ZᵀZ.
func (s *Statistics) Gram() matrix.View { return s.Cross.Slice(0, s.Features, 0, s.Features) }

// CrossMoments returns a copy of YᵀZ.
func (s *Statistics) CrossMoments() matrix.View {
	return matrix.Clone(s.Cross.Slice(s.Features, s.Cross.Rows, 0, s.Features))
}

// Diagonal returns a copy of that of ZᵀZ.
func (s *Statistics) Diagonal() []float64 {
	squares := make([]float64, s.Features)
	for i := range squares {
		squares[i] = s.Cross.Row(i)[i]
	}
	return squares
}

// Trace returns that of ZᵀZ.
func (s *Statistics) Trace() (sum float64) {
	for i := range s.Features {
		sum += s.Cross.Row(i)[i]
	}
	return sum
}

// Mean returns that of the rows [z y].
func (s *Statistics) Mean() []float64 {
	return floats.AddTo(make([]float64, len(s.Origin)), s.Origin, s.Offset)
}

// Centre subtracts the mean from each row of a block.
func (s *Statistics) Centre(block matrix.View) {
	for i := range block.Rows {
		floats.Sub(block.Row(i), s.Origin)
		floats.Sub(block.Row(i), s.Offset)
	}
}

// AddBlock takes in all rows of a block but the last, which is spare. nil weights are
// all ones. It leaves each row less the block's mean, times the root of its weight.
func (s *Statistics) AddBlock(e linalg.Engine, block matrix.View, weights []float64) {
	rows := block.Rows - 1
	total, heaviest := weigh(weights, rows)
	s.Rows += int64(rows)
	if total == 0 {
		return
	}
	s.prepareOrigin(block.Row(heaviest), total)
	workers := parallel.ForWork(e.Workers, 32*float64(rows)*float64(block.Cols))
	parallel.Each(workers, block.Cols, 128, func(lo, hi int) {
		centre(block.Slice(0, block.Rows, lo, hi), s.Origin[lo:hi], weights, total)
	})
	s.moveMean(block.Row(rows), total)
	s.addProducts(e, block)
}

// weigh returns the total weight of the first rows, and the first of the heaviest. nil weights are all ones.
func weigh(weights []float64, rows int) (total float64, heaviest int) {
	if weights == nil {
		return float64(rows), 0
	}
	return sumWeights(weights[:rows]), floats.MaxIdx(weights[:rows])
}

// prepareOrigin takes the origin of rows that are about to come in, if their weight dwarfs that
// of the rows so far. Those may lie anywhere, and would cost the new rows their digits.
func (s *Statistics) prepareOrigin(origin []float64, weight float64) {
	const dwarfs = 1 << 16
	switch {
	case s.Weight == 0:
		clear(s.Offset)
	case weight > dwarfs*s.Weight:
		floats.Sub(s.Origin, origin)
		floats.Add(s.Offset, s.Origin)
	default:
		return
	}
	copy(s.Origin, origin)
}

// restate turns the offset of a mean from some origin into that from s.Origin, for rows that are about to come in.
func (s *Statistics) restate(offset, origin []float64, weight float64) {
	s.prepareOrigin(origin, weight)
	simd.AddDifference(offset, offset, 1, origin, s.Origin)
}

// centre does AddBlock's work on some columns, and leaves their mean, less the origin, in the spare row.
// The mean is summed with its sign reversed, so that one AddDifference takes both it and the origin from a row.
func centre(part matrix.View, origin, weights []float64, total float64) {
	rows := part.Rows - 1
	mean := part.Row(rows)
	clear(mean)
	for i := range rows {
		share := 1 / total
		if weights != nil {
			share = weights[i] / total
		}
		simd.AddDifference(mean, mean, -share, part.Row(i), origin)
	}
	for i := range rows {
		simd.AddDifference(part.Row(i), mean, 1, part.Row(i), origin)
		if weights != nil {
			floats.Scale(math.Sqrt(weights[i]), part.Row(i))
		}
	}
	floats.Scale(-1, mean)
}

// moveMean takes in rows of a total weight whose own mean is Origin + offset. It turns
// offset into the row whose outer product is the update's correction.
func (s *Statistics) moveMean(offset []float64, weight float64) {
	share, rest := weight/(s.Weight+weight), s.Weight/(s.Weight+weight)
	for j, added := range offset {
		offset[j] -= s.Offset[j]
		if share <= rest { // from the heavier side, so that the lighter one rounds nothing away
			s.Offset[j] += share * offset[j]
		} else {
			s.Offset[j] = added - rest*offset[j]
		}
	}
	floats.Scale(math.Sqrt(s.Weight*share), offset)
	s.Weight += weight
}

func (s *Statistics) addProducts(e linalg.Engine, block matrix.View) {
	e.MulAddLower(s.Cross, 1, linalg.T(block), linalg.N(block.Slice(0, block.Rows, 0, s.Features)))
	addSquares(s.Squares, block)
}

// addSquares adds up those of the last columns of a block.
func addSquares(squares []float64, block matrix.View) {
	for i := range block.Rows {
		for t, y := range block.Row(i)[block.Cols-len(squares):] {
			squares[t] += y * y
		}
	}
}

// Merge adds the rows of o, which has the same sizes and may be s.
func (s *Statistics) Merge(o *Statistics) {
	s.Rows += o.Rows
	if o.Weight == 0 {
		return
	}
	offset := slices.Clone(o.Offset)
	s.restate(offset, o.Origin, o.Weight)
	for i := range s.Cross.Rows {
		floats.Add(s.lower(i), o.lower(i))
	}
	floats.Add(s.Squares, o.Squares)
	s.moveMean(offset, o.Weight)
	s.addProducts(linalg.Serial, matrix.Shaped(1, len(offset), offset))
}

// Decay multiplies the weight of every row by a factor. It moves the origin to the mean, since
// the row that it was may be forgotten, and far from those to come.
func (s *Statistics) Decay(factor float64) {
	if factor == 1 {
		return
	}
	for j, mean := range s.Mean() {
		s.Offset[j] -= mean - s.Origin[j]
		s.Origin[j] = mean
	}
	s.Weight *= factor
	for i := range s.Cross.Rows {
		floats.Scale(factor, s.lower(i))
	}
	floats.Scale(factor, s.Squares)
}

// lower returns the part of row i of Cross that is defined.
func (s *Statistics) lower(i int) []float64 { return s.Cross.Row(i)[:min(i+1, s.Features)] }
