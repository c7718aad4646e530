package design

import (
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/simd"
)

// Budget is the bytes of features that a solver keeps between its passes.
const Budget = 512 << 20

// A cache holds the first blocks of Z, in one of the two forms.
type cache struct {
	dense        matrix.View
	sparse       []*sparseBlock
	sparseRows   int            // in a block
	sparseOrigin []matrix.Entry // the nonzeros of the Origin of sparse features

	// OnDevice is what the Device keeps of these rows, in a form of its own.
	OnDevice any

	// A subset of features that are kept whole copies its rows from them.
	parent   matrix.View
	inParent []int
}

// passRows is the rows in a block of a Pass. They are enough to pay for reading the
// map's parameters, and otherwise few, so that the block is still in cache when it is
// multiplied from the other side.
func (f *Features) passRows() int {
	if f.Map.Sparse {
		return f.sparseRows
	}
	const (
		fewestRows, mostRows  = 96, 1024
		inCache, mostElements = 1 << 15, 1 << 22 // 256 KiB and 32 MiB
	)
	return min(max(fewestRows, inCache/f.Cols), mostRows, max(1, mostElements/f.Cols))
}

func (f *Features) blocks() int { return parallel.Blocks(f.Rows, f.passRows()) }

func (f *Features) keptBlocks() int {
	return len(f.sparse) + parallel.Blocks(f.dense.Rows, f.passRows())
}

// workers lowers the run's to one for a map that cannot be called concurrently.
func (f *Features) workers(r job.Run) int {
	if !f.Map.Concurrent {
		return 1
	}
	return parallel.ForWork(r.Workers, 16*float64(f.Rows)*float64(min(f.Cols, 1024)))
}

// Keep readies the features for Pass, which sparse ones need: it sets the Origin, unless there is one,
// and stores as many rows as fit in a budget of bytes. The budget changes no result.
func (f *Features) Keep(r job.Run, budget int) error {
	if f.Map.Sparse {
		return f.keepSparse(r, budget)
	}
	if f.Origin == nil {
		origin := matrix.New(1, f.Cols)
		row := f.Heaviest()
		if err := f.Fill(origin, row); err != nil {
			return err
		}
		if err := f.squarable(origin, row); err != nil {
			return err
		}
		f.Origin = origin.Data
	}
	if f.Device != nil {
		return f.Device.Keep(r, f)
	}
	rows := f.Rows
	if most := budget / 8 / f.Cols; rows > most {
		rows = most - most%f.passRows()
	}
	if rows < f.Rows/4 { // too few to save the time that their memory is worth
		rows = 0
	}
	kept := matrix.Shaped(rows, f.Cols, simd.Aligned[float64](rows*f.Cols))
	step := 8 * f.passRows()
	for first := 0; first < rows; first += step {
		z := kept.Slice(first, min(first+step, rows), 0, f.Cols)
		if err := f.Fill(z, first); err != nil {
			return err
		}
		if err := f.squarable(z, first); err != nil {
			return err
		}
		if err := r.Report("features", first+z.Rows, rows); err != nil {
			return err
		}
	}
	f.dense = kept
	return nil
}

// block returns block b, from the cache or else from the map m, in s.
func (f *Features) block(s *scratch, m maps.Handle, b int) (block, error) {
	first := b * f.passRows()
	end := min(first+f.passRows(), f.Rows)
	switch {
	case b < len(f.sparse):
		return f.sparse[b], nil
	case f.Map.Sparse:
		return &s.compressed, f.computeSparse(s, &s.compressed, b)
	case end <= f.dense.Rows:
		return denseBlock{f.dense.Slice(first, end, 0, f.Cols)}, nil
	case f.single:
		if f.computeSingle(s, m, first, end) == nil { // rows that float32 refuses are done in float64
			return &s.single, nil
		}
	}
	z := matrix.Reuse(&s.features, end-first, f.Cols)
	if err := f.compute(s, m, z, first); err != nil {
		return nil, err
	}
	return denseBlock{z}, f.squarable(z, first)
}
