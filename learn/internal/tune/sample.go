package tune

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/random"
)

// The most that a sample holds.
const (
	mostRows    = 12000
	mostColumns = 1024
	mostTargets = 32
)

// A sample is a copy of some rows, in random order, so that its first rows are a sample too.
// Length scales, here, are those of the columns that vary.
type sample struct {
	columns  *columns
	x        matrix.Sparse // the entries of the columns that vary, numbered among those
	y        matrix.View
	isLabels bool
	outlying []bool

	// Past mostColumns, each column is added to a random one of that many with a random
	// sign. This keeps distances to a few percent (Weinberger et al., 2009).
	buckets []int
	signs   []float64
}

func newSample(r job.Run, x *matrix.Source, targets design.Targets, chosen selection, cols *columns, seed uint64) (*sample, error) {
	const mostEntries, fewestRows = 1 << 23, 32
	s := &sample{columns: cols, isLabels: targets.IsLabels}
	reader := rowReader{run: r, x: x}
	rows := chosen.rows
	s.x.Reset(len(cols.varying))
	for k, i := range rows {
		if s.x.Len() > mostEntries && k >= fewestRows {
			rows = rows[:k]
			break
		}
		entries, err := reader.nonzeros(i)
		if err != nil {
			return nil, err
		}
		for e := range entries {
			entries[e].Col = int(cols.position[entries[e].Col]) - 1
		}
		s.x.AppendRow(slices.DeleteFunc(entries, func(e matrix.Entry) bool { return e.Col < 0 }))
		s.outlying = append(s.outlying, cols.outlying[i])
	}
	rnd := random.Seeded(seed)
	for k := range cols.varying {
		bucket, sign := k, 1.0
		if s.isHashed() {
			bucket = rnd.IntN(mostColumns)
			sign = float64(2*rnd.IntN(2) - 1)
		}
		s.buckets = append(s.buckets, bucket)
		s.signs = append(s.signs, sign)
	}
	if err := s.readTargets(targets, rows); err != nil {
		return nil, err
	}
	if !s.isLabels {
		chosen.temper(s.y)
	}
	return s, nil
}

// readTargets keeps mostTargets: of quantities an evenly spaced choice, and of classes that many unions.
func (s *sample) readTargets(targets design.Targets, rows []int) error {
	s.y = matrix.New(len(rows), min(targets.Cols, mostTargets))
	all := matrix.New(1, targets.Cols)
	for k, i := range rows {
		if err := targets.Fill(all, i); err != nil {
			return err
		}
		y := s.y.Row(k)
		for t := range y {
			y[t] = all.Data[t*targets.Cols/len(y)]
			if s.isLabels {
				y[t] = floats.Max(all.Data[t*targets.Cols/len(y) : (t+1)*targets.Cols/len(y)])
			}
		}
	}
	return nil
}

func (s *sample) isHashed() bool { return len(s.columns.varying) > mostColumns }

// width is the number of columns that scale gives.
func (s *sample) width() int { return min(len(s.columns.varying), mostColumns) }

// scale sets dst to the listed rows, centred and in units of the length scales.
func (s *sample) scale(dst matrix.View, rows []int, scales []float64) {
	const far = 1e10 // from all other rows, but with phases that a map resolves
	zeros := make([]float64, dst.Cols)
	for k, col := range s.columns.varying {
		zeros[s.buckets[k]] -= s.signs[k] * col.centre / scales[k]
	}
	for i, row := range rows {
		out := dst.Row(i)
		copy(out, zeros)
		for _, e := range s.x.Row(row) {
			if s.isHashed() {
				out[s.buckets[e.Col]] += s.signs[e.Col] * e.Value / scales[e.Col]
			} else { // subtracting first keeps the digits of a column far from 0
				out[e.Col] = (e.Value - s.columns.varying[e.Col].centre) / scales[e.Col]
			}
		}
		for j, v := range out {
			if math.Abs(v) > far {
				out[j] = math.Copysign(far, v)
			}
		}
	}
}

// first returns the first n rows, scaled.
func (s *sample) first(n int, scales []float64) matrix.View {
	x := matrix.New(n, s.width())
	rows := make([]int, n)
	for i := range rows {
		rows[i] = i
	}
	s.scale(x, rows, scales)
	return x
}
