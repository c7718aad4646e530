package design

import (
	"math"
	"slices"

	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
)

// A million coefficients do not fit a core's cache, and read in the order of the rows
// nearly every one is a miss. So a sparse block has many rows, and lists its entries by
// strips of columns: the scores and one strip's coefficients are then in cache together.
const (
	stripBits    = 14
	stripSize    = 1 << stripBits // columns in a strip, and the most rows in a block
	blockEntries = 1 << 20
)

// A sparseBlock takes 12 bytes an entry.
type sparseBlock struct {
	ends   []int // of each strip's entries
	places []place
	values []float64
}

// A place is a row of the block, and a column of the strip.
type place struct{ row, col uint16 }

// set sorts rows into strips, by counting.
func (z *sparseBlock) set(rows *matrix.Sparse) {
	n, cols := rows.Dims()
	z.ends = append(z.ends[:0], make([]int, parallel.Blocks(cols, stripSize))...)
	z.places = slices.Grow(z.places[:0], rows.Len())[:rows.Len()]
	z.values = slices.Grow(z.values[:0], rows.Len())[:rows.Len()]
	for i := range n {
		for _, e := range rows.Row(i) {
			z.ends[e.Col>>stripBits]++
		}
	}
	start := 0
	for strip, count := range z.ends {
		z.ends[strip] = start
		start += count
	}
	for i := range n { // turns each strip's start into its end
		for _, e := range rows.Row(i) {
			next := &z.ends[e.Col>>stripBits]
			z.places[*next] = place{uint16(i), uint16(e.Col % stripSize)}
			z.values[*next] = e.Value
			*next++
		}
	}
}

func (z *sparseBlock) bytes() int { return 8*len(z.ends) + 12*len(z.places) }

// eachStrip visits each strip's entries, with its first column.
func (z *sparseBlock) eachStrip(visit func(first int, places []place, values []float64)) {
	start := 0
	for strip, end := range z.ends {
		visit(strip*stripSize, z.places[start:end], z.values[start:end])
		start = end
	}
}

// warm reads a strip in order, which the CPU can prefetch, if its entries will read most of it anyway.
//
//go:noinline
func warm(strip []float64, entries int) (sum float64) {
	const line = 8
	if entries <= stripSize/line {
		return 0
	}
	for j := 0; j < min(len(strip), stripSize); j += line {
		sum += strip[j]
	}
	return sum
}

func (z *sparseBlock) mul(_ *scratch, scores matrix.View, c *coefficients) {
	coef := c.View
	clear(scores.Data)
	z.eachStrip(func(first int, places []place, values []float64) {
		for k := range coef.Rows {
			w := coef.Row(k)[first:]
			out, stride := scores.Data[k:], scores.Stride
			values := values[:len(places)] // which spares the loop a bounds check
			warm(w, len(places))
			for e, p := range places {
				out[int(p.row)*stride] += w[p.col] * values[e]
			}
		}
	})
}

func (z *sparseBlock) mulTransposed(_ *scratch, sum, u matrix.View) {
	z.eachStrip(func(first int, places []place, values []float64) {
		for k := range sum.Rows {
			out := sum.Row(k)[first:]
			factors, stride := u.Data[k:], u.Stride
			values := values[:len(places)]
			warm(out, len(places))
			for e, p := range places {
				out[p.col] += factors[int(p.row)*stride] * values[e]
			}
		}
	})
}

func (z *sparseBlock) addMoments(_ *scratch, sums, squares []float64, weight func(int) float64) {
	z.eachStrip(func(first int, places []place, values []float64) {
		for e, p := range places {
			v := weight(int(p.row)) * values[e]
			sums[first+int(p.col)] += v
			squares[first+int(p.col)] += v * values[e]
		}
	})
}

// keepSparse is Keep for sparse features.
func (f *Features) keepSparse(r job.Run, budget int) error {
	const together = 4        // blocks that are computed before the budget is looked at
	probed := min(f.Rows, 16) // rows, which tell about how many entries each has
	var probe scratch
	if err := f.setSparseOrigin(&probe); err != nil {
		return err
	}
	if err := f.sparseRowsOf(&probe, 0, probed); err != nil {
		return err
	}
	most := min(stripSize, max(1, blockEntries/(1+probe.nonzeros.Len()/probed)))
	f.sparseRows = parallel.Blocks(f.Rows, together*parallel.Blocks(f.Rows, together*most)) // so that workers get even shares

	for first := 0; first < f.blocks(); first += together {
		if budget <= 0 {
			break
		}
		blocks := make([]sparseBlock, min(together, f.blocks()-first))
		err := parallel.For(f.workers(r), len(blocks), func(b int) error {
			s := scratchPool.Get().(*scratch)
			defer scratchPool.Put(s)
			return f.computeSparse(s, &blocks[b], first+b)
		})
		if err != nil {
			return err
		}
		for _, z := range blocks {
			budget -= z.bytes()
			if budget >= 0 {
				f.sparse = append(f.sparse, &z)
			}
		}
		if err := r.Report("features", first, f.blocks()); err != nil {
			return err
		}
	}
	return r.Report("features", f.blocks(), f.blocks())
}

// setSparseOrigin takes only a row's large features, such as a time beside the cells of
// a binning, as each costs an entry in every row.
func (f *Features) setSparseOrigin(s *scratch) error {
	const large = 1000
	if f.Origin != nil {
		return nil
	}
	row := f.Heaviest()
	if err := f.sparseRowsOf(s, row, row+1); err != nil {
		return err
	}
	for _, e := range s.nonzeros.Row(0) {
		if math.Abs(e.Value) > large {
			if f.Origin == nil {
				f.Origin = make([]float64, f.Cols)
			}
			f.Origin[e.Col] = e.Value
			f.sparseOrigin = append(f.sparseOrigin, e)
		}
	}
	return nil
}

// appendDifference appends the entries of a - b to dst. All are in the order of their columns.
func appendDifference(dst, a, b []matrix.Entry) []matrix.Entry {
	for _, e := range b {
		for len(a) > 0 && a[0].Col < e.Col {
			dst = append(dst, a[0])
			a = a[1:]
		}
		e.Value = -e.Value
		if len(a) > 0 && a[0].Col == e.Col {
			e.Value += a[0].Value
			a = a[1:]
		}
		dst = append(dst, e)
	}
	return append(dst, a...)
}

// computeSparse sets z to block b.
func (f *Features) computeSparse(s *scratch, z *sparseBlock, b int) error {
	err := f.sparseRowsOf(s, b*f.sparseRows, min((b+1)*f.sparseRows, f.Rows))
	if err == nil {
		z.set(&s.nonzeros)
	}
	return err
}

// sparseRowsOf leaves the checked features of rows [i0, i1) in s.nonzeros.
func (f *Features) sparseRowsOf(s *scratch, i0, i1 int) error {
	s.nonzeros.Reset(f.Cols)
	return f.eachInput(s, i0, i1, func(i int, x []float64) (err error) {
		s.entries, err = f.Map.SparseRow(s.entries[:0], x)
		if err != nil {
			return f.renumber(err, i)
		}
		for _, e := range s.entries {
			if !(math.Abs(e.Value) <= MaxValue) {
				return TooLarge("the map's output", f.InputRow(i), e.Col, e.Value)
			}
		}
		if f.sparseOrigin != nil {
			s.shifted = appendDifference(s.shifted[:0], s.entries, f.sparseOrigin)
			s.entries, s.shifted = s.shifted, s.entries
		}
		s.nonzeros.AppendRow(s.entries)
		return nil
	})
}
