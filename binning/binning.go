// Package binning has Rahimi and Recht's random binning features, for the Laplacian kernel
//
//	k(x, y) = exp(-Σ |x_i - y_i| / LengthScales[i])
//
// Each of NumGrids random grids cuts the space into cells, and a row has one feature in each
// grid: 1/sqrt(NumGrids), for the cell that it falls in. So z(x)·z(y) is the share of the grids
// in which x and y meet, which has mean k and variance k(1 - k)/NumGrids.
//
// That variance vanishes between distant rows, where the error of Fourier features does
// not. Binning therefore suits a rough target that needs short length scales and many
// rows. Its features run to millions, but are sparse, and package learn keeps them so.
//
// Destinations, inputs and errors follow the rules of package rff.
package binning

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/grids"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/random"
)

// Config describes a [Map]. LengthScales and NumGrids are required.
type Config struct {
	// LengthScales are those of the Laplacian kernel: one, or one for each column.
	// +Inf ignores a column.
	LengthScales []float64
	// NumGrids is the most nonzero features of a row. Some tens to a few hundred are usual.
	NumGrids int
	// Seed fixes the grids; 0 is a seed like any other.
	Seed uint64
}

// maxPitches limits the columns times the grids.
const maxPitches = 1 << 27

// mostGrids is the limit on NumGrids for a valid number of columns.
func mostGrids(dim int) int { return int(min(1<<22, limit.Most(maxPitches, 8)/int64(dim))) }

// scales checks cfg, and returns the scale of each column, or 0 for one that is ignored.
func (cfg Config) scales(dim int) ([]float64, error) {
	if err := errs.Count("NumGrids", cfg.NumGrids); err != nil {
		return nil, err
	}
	if most := mostGrids(dim); cfg.NumGrids > most {
		return nil, errs.TooLarge("NumGrids is %d; the limit for %d columns is %d", cfg.NumGrids, dim, most)
	}
	if n := len(cfg.LengthScales); n != 1 && n != dim {
		return nil, errs.Mismatch("LengthScales has length %d, want 1, or one for each of the %d columns", n, dim)
	}
	scales := make([]float64, dim)
	for j := range scales {
		switch scale := cfg.LengthScales[j%len(cfg.LengthScales)]; {
		case !(scale > 0):
			return nil, errs.Parameter("LengthScales[%d] is %g, but must be positive; +Inf ignores a column", j, scale)
		case !math.IsInf(scale, 1):
			scales[j] = scale
		}
	}
	return scales, nil
}

// A Map has one feature for each cell that it was fitted on. It is an [rff.Transformer],
// immutable, and safe for concurrent use. Its features are steps, so it has no Jacobian.
//
// Make one with [Fit] or [Map.UnmarshalBinary]. Using the zero value is [rff.ErrParameter].
type Map struct {
	table   *grids.Table
	workers int
}

var _ rff.Transformer = (*Map)(nil)

// Fit draws the grids, and gives a feature to each cell that a row of x falls in. So
// z(a)·z(b) is unbiased whenever a or b is among those rows, which is all that a model
// fitted on them needs. A row has no feature from a grid in which its cell is new.
//
// The map does not depend on the order of the rows, and takes 12 bytes a cell; Fit takes up
// to 60 while it runs. A cell is known by a 63-bit hash of its indices. Rows cost
// O(nonzeros NumGrids) each, in dense matrices too.
//
// A bad field is [rff.ErrParameter]. NaN, infinities and values of more than 2^43 (9e12)
// length scales are [rff.ErrNonFinite]. More than 2^25 cells is [rff.ErrTooLarge], and so is
// a NumGrids over 2^22, or over 2^27 divided by the number of columns.
func Fit(ctx context.Context, cfg Config, x mat.Matrix) (*Map, error) {
	if err := errs.NotNil("ctx", ctx); err != nil {
		return nil, err
	}
	src, err := matrix.Open("x", x, 0)
	if err != nil {
		return nil, err
	}
	scales, err := cfg.scales(src.Cols)
	if err != nil {
		return nil, err
	}
	g, err := cfg.draw(ctx, scales)
	if err != nil {
		return nil, err
	}
	table, err := grids.Fit(ctx, g, src, grids.MaxCells)
	if err != nil {
		return nil, err
	}
	return &Map{table: table}, nil
}

// pitchesPerBatch take some milliseconds to draw, where all that are allowed take seconds.
const pitchesPerBatch = 1 << 16

// draw is [grids.Draw] in batches, so that it can be cancelled.
func (cfg Config) draw(ctx context.Context, scales []float64) (grids.Grids, error) {
	dim, rnd := len(scales), random.Seeded(cfg.Seed)
	all := grids.Grids{Scales: scales, Rates: matrix.New(dim, cfg.NumGrids), Offsets: matrix.New(dim, cfg.NumGrids)}
	step := max(1, pitchesPerBatch/dim)
	for first := 0; first < cfg.NumGrids; first += step {
		if err := ctx.Err(); err != nil {
			return grids.Grids{}, err
		}
		end := min(first+step, cfg.NumGrids)
		batch := grids.Draw(scales, end-first, rnd)
		matrix.Copy(all.Rates.Slice(0, dim, first, end), batch.Rates)
		matrix.Copy(all.Offsets.Slice(0, dim, first, end), batch.Offsets)
	}
	return all, nil
}

func (m *Map) empty() bool { return m == nil || m.table == nil }

func errEmptyMap() error {
	return errs.Parameter("the binning.Map is nil or a zero value; make one with Fit or UnmarshalBinary")
}

// InputDim returns d, the number of columns that the map takes.
func (m *Map) InputDim() int {
	if m.empty() {
		return 0
	}
	return len(m.table.Scales)
}

// OutputDim returns F, the number of cells in all the grids.
func (m *Map) OutputDim() int {
	if m.empty() {
		return 0
	}
	return len(m.table.Keys)
}

// String describes the sizes.
func (m *Map) String() string {
	if m.empty() {
		return "binning.Map(empty)"
	}
	return fmt.Sprintf("binning.Map(%d grids, d=%d, F=%d)", m.table.Count(), m.InputDim(), m.OutputDim())
}

// WithWorkers returns a cheap copy of the map that transforms a matrix on at most n
// goroutines. Below 1, the default, means GOMAXPROCS. The setting changes no bits of the
// result, and is not saved.
func (m *Map) WithWorkers(n int) *Map {
	if m == nil {
		return &Map{workers: n}
	}
	return &Map{m.table, n}
}

// value is that of every nonzero feature.
func (m *Map) value() float64 { return 1 / math.Sqrt(float64(m.table.Count())) }

// Transform writes the features of the n rows of x to the n x F matrix dst, and returns it.
// Nearly all of them are 0, so prefer [Map.TransformSparse].
//
// Wrong sizes are [rff.ErrShape] and overlap is [rff.ErrParameter]. The values that [Fit]
// refuses are [rff.ErrNonFinite].
func (m *Map) Transform(dst *mat.Dense, x mat.Matrix) (*mat.Dense, error) {
	if m.empty() {
		return nil, errEmptyMap()
	}
	src, err := matrix.Open("x", x, m.InputDim())
	if err != nil {
		return nil, err
	}
	dst, err = matrix.Output(dst, src.Rows, m.OutputDim(), src.Region())
	if err != nil {
		return nil, err
	}
	if err := m.table.EachRow(src, m.workers, func(i int, cells []int32) { m.scatter(dst.RawRowView(i), cells) }); err != nil {
		return nil, err
	}
	return dst, nil
}

// TransformRow is [Map.Transform] for one row. Given a dst, of length F, it allocates nothing.
func (m *Map) TransformRow(dst, x []float64) ([]float64, error) {
	if m.empty() {
		return nil, errEmptyMap()
	}
	dst, err := matrix.Row(dst, x, m.InputDim(), m.OutputDim())
	if err == nil {
		err = m.table.Row(x, func(cells []int32) { m.scatter(dst, cells) })
	}
	if err != nil {
		return nil, err
	}
	return dst, nil
}

func (m *Map) scatter(dst []float64, cells []int32) {
	clear(dst)
	value := m.value()
	for _, cell := range cells {
		if cell != grids.None {
			dst[cell] = value
		}
	}
}
