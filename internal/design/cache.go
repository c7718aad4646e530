package design

import (
	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
)

// Budget is the bytes of features that a solver keeps between its passes.
const Budget = 512 << 20

// A cache holds the first blocks of Z, in one of the two forms.
type cache struct {
	kept         keptRows
	sparse       []*sparseBlock
	sparseRows   int            // in a block
	sparseOrigin []matrix.Entry // the nonzeros of the Origin of sparse features

	// A subset of features that are kept whole copies its rows from them.
	parent   keptRows
	inParent []int
}

// keptRows are dense rows in chunks of whole blocks, so that the workers share the clearing of their memory.
type keptRows struct {
	rows, chunkRows int
	chunks          []dense
}

func (f *Features) newKeptRows(r job.Run, rows int) keptRows {
	const chunkBytes = 8 << 20 // several huge pages
	k := keptRows{rows: rows, chunkRows: f.passRows() * parallel.Blocks(chunkBytes/f.rowBytes()+1, f.passRows())}
	k.chunks = make([]dense, parallel.Blocks(rows, k.chunkRows))
	parallel.Each(parallel.Workers(r.Workers), rows, k.chunkRows, func(lo, hi int) {
		k.chunks[lo/k.chunkRows] = f.newBlock(new(scratch), hi-lo)
	})
	return k
}

// block returns rows [first, end), which are one block's.
func (k keptRows) block(first, end int) dense {
	return k.chunks[first/k.chunkRows].slice(first%k.chunkRows, first%k.chunkRows+end-first)
}

func (k keptRows) copyRow(dst []float64, i int) { k.chunks[i/k.chunkRows].copyRow(dst, i%k.chunkRows) }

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
	return len(f.sparse) + parallel.Blocks(f.kept.rows, f.passRows())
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
	if err := f.setOrigin(); err != nil {
		return err
	}
	rows := f.Rows
	if most := budget / f.rowBytes(); rows > most {
		rows = most - most%f.passRows()
	}
	if rows == 0 || rows < f.Rows/4 { // too few to save the time that their memory is worth
		return nil
	}
	kept, g := f.newKeptRows(r, rows), f.Serial()
	r.Workers = f.workers(r)
	err := r.Each("features", parallel.Blocks(rows, f.passRows()), func(_ job.Run, b int) error {
		s := scratchPool.Get().(*scratch)
		defer scratchPool.Put(s)
		first := b * f.passRows()
		return kept.block(first, min(first+f.passRows(), rows)).compute(g, s, first)
	})
	if err == nil {
		f.kept = kept
	}
	return err
}

// rowBytes is about what a dense row takes.
func (f *Features) rowBytes() int {
	const cacheLine = 64
	if f.single {
		return max(4*f.Cols, cacheLine)
	}
	return max(8*f.Cols, cacheLine)
}

// setOrigin takes a row for the Origin of dense features, unless there is one. That is the heaviest or, of unbounded
// features, the smallest of it and a few others, since the rest would lose their digits if measured from a wild row.
func (f *Features) setOrigin() error {
	if f.Origin != nil {
		return nil
	}
	const others = 4
	origin := matrix.New(1, f.Cols)
	if err := (Data{Features: f}).FillRows(origin, f.Heaviest()); err != nil {
		return err
	}
	if !f.Map.Bounded {
		rows, _ := f.Sample(others)
		other := matrix.New(1, f.Cols)
		for _, row := range rows {
			isSound := (Data{Features: f}).FillRows(other, row) == nil // or else a pass names the first bad row
			if isSound && floats.Norm(other.Data, 2) < floats.Norm(origin.Data, 2) {
				origin, other = other, origin
			}
		}
	}
	f.Origin = origin.Data
	return nil
}

// block returns block b, from the cache or else in s.
func (f *Features) block(s *scratch, b int) (block, error) {
	first := b * f.passRows()
	end := min(first+f.passRows(), f.Rows)
	switch {
	case b < len(f.sparse):
		return f.sparse[b], nil
	case f.Map.Sparse:
		return &s.compressed, f.computeSparse(s, &s.compressed, b)
	case end <= f.kept.rows:
		return f.kept.block(first, end), nil
	}
	return f.computeBlock(s, first, end)
}

// computeBlock returns dense rows [first, end), in s.
func (f *Features) computeBlock(s *scratch, first, end int) (dense, error) {
	z := f.newBlock(s, end-first)
	return z, z.compute(f, s, first)
}
