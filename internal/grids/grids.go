// Package grids is random binning (Rahimi and Recht, "Random Features for Large-Scale
// Kernel Machines", 2007): randomly shifted grids of random pitch, and the table of the
// cells that some rows fall in.
//
// Along a column with length scale l, a grid's pitch is Gamma(2, l) and its shift uniform.
// Two points δ apart then share a cell with probability exp(-|δ|/l), and the columns are
// independent, so whole rows do with the Laplacian kernel's value.
package grids

import (
	"math"
	"math/rand/v2"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/random"
)

// Grids give each row a cell in each grid. Along column j, its index in grid g is the
// integer nearest to (x[j]/Scales[j]) Rates[j][g] + Offsets[j][g].
//
// That is the usual floor((x - shift)/pitch), numbered so that 0 always has index 0. So
// a zero costs nothing, and one-hot or sparse rows are cheap.
type Grids struct {
	Scales  []float64   // of each column; 0 ignores it
	Rates   matrix.View // cells in a length scale, for each column and grid
	Offsets matrix.View // likewise; in (-1/2, 1/2)
}

// Draw returns count grids.
func Draw(scales []float64, count int, rnd *rand.Rand) Grids {
	g := Grids{scales, matrix.New(len(scales), count), matrix.New(len(scales), count)}
	for k := range count {
		for j := range scales {
			g.Rates.Row(j)[k] = -1 / math.Log(random.Open(rnd)*random.Open(rnd)) // two exponentials add up to a Gamma(2)
			g.Offsets.Row(j)[k] = random.Open(rnd) - 0.5
		}
	}
	return g
}

// Count returns the number of grids.
func (g *Grids) Count() int { return g.Rates.Cols }

// maxCoordinate is the most length scales from the origin at which float64 still places
// a point to a thousandth of a typical cell.
const maxCoordinate = 1 << 43

// appendCoordinate checks a nonzero of the given row, and appends it in length scales unless its column is ignored.
func (g *Grids) appendCoordinate(dst []matrix.Entry, row, col int, v float64) ([]matrix.Entry, error) {
	scale := g.Scales[col]
	if scale == 0 && errs.Finite(v) {
		return dst, nil
	}
	if u := v / scale; math.Abs(u) <= maxCoordinate {
		return append(dst, matrix.Entry{Col: col, Value: u}), nil
	}
	return dst, &errs.CellError{Name: "x", Row: row, Col: col, Value: v,
		Why: "too many length scales from 0 for its cell to be resolved; centre the data, or lengthen the scale"}
}

// appendCoordinates is appendCoordinate for all of a dense row.
func (g *Grids) appendCoordinates(dst []matrix.Entry, row int, x []float64) (_ []matrix.Entry, err error) {
	for j, v := range x {
		if v == 0 {
			continue
		}
		dst, err = g.appendCoordinate(dst, row, j, v)
		if err != nil {
			return dst, err
		}
	}
	return dst, nil
}

// appendEntries is appendCoordinate for all of a sparse row.
func (g *Grids) appendEntries(dst []matrix.Entry, row int, x []matrix.Entry) (_ []matrix.Entry, err error) {
	for _, e := range x {
		dst, err = g.appendCoordinate(dst, row, e.Col, e.Value)
		if err != nil {
			return dst, err
		}
	}
	return dst, nil
}

// A reader holds the coordinates of a block of rows: their nonzeros, in length scales.
type reader struct {
	rows matrix.Sparse

	dense  []float64
	sparse matrix.Sparse
	row    []matrix.Entry
}

// read checks rows [i0, i1) of src, and sets r.rows to their coordinates.
func (r *reader) read(g *Grids, src *matrix.Source, i0, i1 int) (err error) {
	var dense matrix.View
	if src.IsSparse() {
		err = src.SparseBlock(i0, i1, &r.sparse) // which adds up repeated entries
	} else {
		dense, err = src.Block(i0, i1, &r.dense)
	}
	if err != nil {
		return err
	}
	r.rows.Reset(src.Cols)
	for i := i0; i < i1; i++ {
		if src.IsSparse() {
			r.row, err = g.appendEntries(r.row[:0], i, r.sparse.Row(i-i0))
		} else {
			r.row, err = g.appendCoordinates(r.row[:0], i, dense.Row(i-i0))
		}
		if err != nil {
			return err
		}
		r.rows.AppendRow(r.row)
	}
	return nil
}

// blockRows is the number of rows to read at once, if each is placed in the given number of grids.
func blockRows(src *matrix.Source, grids, most int) int {
	rows := max(1, min(most, (1<<20)/grids))
	if src.IsSparse() {
		return rows
	}
	return src.BlockRows(rows)
}

// keys sets dst[k] to the key of the cell of grid first+k that holds some coordinates.
func (g *Grids) keys(dst []uint64, first int, coordinates []matrix.Entry) {
	// Adding this rounds to an integer, and leaves that in the low bits.
	const rounder, rounderBits = 0x1.8p52, 0x4338 << 48
	clear(dst)
	for _, c := range coordinates {
		multiplier := Multiplier(c.Col)
		rates, offsets := g.Rates.Row(c.Col)[first:][:len(dst)], g.Offsets.Row(c.Col)[first:][:len(dst)]
		for k := range dst {
			// The conversion forbids a fused multiply-add, so every CPU finds the same cell.
			index := math.Float64bits(float64(c.Value*rates[k])+offsets[k]+rounder) - rounderBits
			dst[k] += index * multiplier
		}
	}
	for k, sum := range dst {
		dst[k] = Key(sum)
	}
}

// Key returns the key of a cell from the sum of its indices, each times the Multiplier of its column.
//
// A key is odd, so 0 is no key. Two cells of a grid share one with probability
// about 2^-63. Keys are saved, so none of this may change.
func Key(sum uint64) uint64 { return mix(sum) | 1 }

// Multiplier is the odd constant of a column, for [Key].
func Multiplier(column int) uint64 { return mix(uint64(column)) | 1 }

// mix is one step of SplitMix64 (Steele, Lea and Flood, 2014) from the state z.
func mix(z uint64) uint64 {
	z += 0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}
