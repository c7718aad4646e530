package matrix

import (
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/simd"
)

// A visitor is shown an entry of a sparse matrix.
type visitor = func(i, j int, v float64)

// sparseReader is the part of a Source that reads a sparse matrix. Its callbacks
// are made once, so that reading a block allocates nothing.
type sparseReader struct {
	readRow func(i int)         // passes row i to collect
	readAll func(visit visitor) // set if there is no access by row

	into  *Sparse // where collect appends
	err   error
	block Sparse // for Block
}

// findSparse picks the quickest way to list the rows of m, or of its transpose: directly, along a
// band, or through an index of all the entries. A band comes before m's own list of a column,
// as gonum's banded types search every row for that.
func (s *Source) findSparse(m mat.Matrix, transposed bool) {
	var byRow, byCol func(k int, visit visitor)
	if r, ok := m.(mat.RowNonZeroDoer); ok {
		byRow = r.DoRowNonZero
	}
	if c, ok := m.(mat.ColNonZeroDoer); ok {
		byCol = c.DoColNonZero
	}
	oriented := func(visit visitor) visitor { return visit }
	if transposed {
		byRow, byCol = byCol, byRow
		oriented = swapped
	}
	band, isBanded := m.(mat.Banded)
	all, listsAll := m.(mat.NonZeroDoer)

	switch {
	case isBanded && (transposed || byRow == nil && !listsAll):
		s.readRow = s.bandReader(band, transposed)
	case byRow != nil:
		collect := oriented(s.collect)
		s.readRow = func(i int) { byRow(i, collect) }
	case listsAll:
		s.readAll = func(visit visitor) { all.DoNonZero(oriented(visit)) }
	case byCol != nil:
		s.readAll = func(visit visitor) {
			visit = oriented(visit)
			for j := range s.Cols {
				byCol(j, visit)
			}
		}
	}
	s.isSparse = s.readRow != nil || s.readAll != nil
}

// bandReader returns the readRow of a banded matrix, or of its transpose.
func (s *Source) bandReader(band mat.Banded, transposed bool) func(i int) {
	below, above := band.Bandwidth()
	if transposed {
		below, above = above, below
	}
	return func(i int) {
		last := i + min(above, s.Cols-1-i)
		for j := max(0, i-below); j <= last; j++ {
			if v := s.m.At(i, j); v != 0 {
				s.collect(i, j, v)
			}
		}
	}
}

func swapped(visit visitor) visitor {
	return func(j, i int, v float64) { visit(i, j, v) }
}

// IsSparse reports whether the matrix lists its nonzeros, or is banded.
func (s *Source) IsSparse() bool { return s.isSparse }

// inside checks the position of an entry, and records the first that is wrong.
func (s *Source) inside(i, j int) bool {
	if s.err == nil && (i < 0 || i >= s.Rows || j < 0 || j >= s.Cols) {
		s.err = errs.Shape("%s, %d x %d, lists an entry at row %d, column %d", s.Name, s.Rows, s.Cols, i, j)
	}
	return s.err == nil
}

func (s *Source) collect(i, j int, v float64) {
	if !s.inside(i, j) {
		return
	}
	b := s.into
	if n := len(b.entries); n == cap(b.entries) { // append's smaller steps would leave four times the garbage
		b.entries = append(make([]Entry, 0, max(64, 2*n)), b.entries...)
	}
	b.entries = append(b.entries, Entry{Col: j, Value: v})
}

// eachNonZero visits the entries of a matrix that has no access by row.
func (s *Source) eachNonZero(visit visitor) error {
	s.readAll(func(i, j int, v float64) {
		if s.inside(i, j) {
			visit(i, j, v)
		}
	})
	return s.err
}

// index gives such a matrix access by row.
func (s *Source) index() {
	ends := make([]int, s.Rows+1)
	_ = s.eachNonZero(func(i, _ int, _ float64) { ends[i+1]++ }) // s.err keeps the error
	for i := range s.Rows {
		ends[i+1] += ends[i]
	}
	rows := &Sparse{s.Cols, ends[:s.Rows], make([]Entry, ends[s.Rows])}
	_ = s.eachNonZero(func(i, j int, v float64) { // turns each row's start into its end
		rows.entries[ends[i]] = Entry{Col: j, Value: v}
		ends[i]++
	})
	if s.err == nil {
		rows.canonicalise() // once, and not at every reading
	}
	s.readRow = func(i int) { s.into.entries = append(s.into.entries, rows.Row(i)...) }
}

// SparseBlock copies rows [i0, i1) of a sparse matrix to b, each sorted by column and
// without repeats. The bits do not depend on the order in which the matrix lists them.
func (s *Source) SparseBlock(i0, i1 int, b *Sparse) error {
	s.mu.Lock()
	err := func() error {
		defer s.mu.Unlock()
		return s.readRows(i0, i1, b)
	}()
	b.canonicalise()
	return err
}

// readRows copies rows as they are listed. The caller holds s.mu.
func (s *Source) readRows(i0, i1 int, b *Sparse) error {
	if s.readRow == nil {
		s.index()
	}
	s.into = b
	b.Reset(s.Cols)
	for i := i0; i < i1; i++ {
		if s.err != nil {
			break
		}
		s.readRow(i)
		b.ends = append(b.ends, len(b.entries))
	}
	return s.err
}

// scatter writes out the sparse rows from first on.
func (s *Source) scatter(dst View, first int) error {
	if err := s.readRows(first, first+dst.Rows, &s.block); err != nil {
		return err
	}
	s.block.canonicalise()
	for i := range dst.Rows {
		s.block.Scatter(dst.Row(i), i)
	}
	return nil
}

// An Entry is one term of an element of a sparse row.
type Entry = simd.Entry

// Sparse is a matrix in compressed rows. Repeats add up.
type Sparse struct {
	cols    int
	ends    []int
	entries []Entry
}

// Row returns the entries of row i.
func (m *Sparse) Row(i int) []Entry {
	if i == 0 {
		return m.entries[:m.ends[0]]
	}
	return m.entries[m.ends[i-1]:m.ends[i]]
}

// Dims implements mat.Matrix.
func (m *Sparse) Dims() (rows, cols int) { return len(m.ends), m.cols }

// T implements mat.Matrix.
func (m *Sparse) T() mat.Matrix { return mat.Transpose{Matrix: m} }

// At implements mat.Matrix.
func (m *Sparse) At(i, j int) (sum float64) {
	for _, e := range m.Row(i) {
		if e.Col == j {
			sum += e.Value
		}
	}
	return sum
}

// DoRowNonZero implements mat.RowNonZeroDoer.
func (m *Sparse) DoRowNonZero(i int, visit func(i, j int, v float64)) {
	for _, e := range m.Row(i) {
		visit(i, e.Col, e.Value)
	}
}
