package tune

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/random"
	"github.com/rff/rff/internal/simd"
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
	x        [][]matrix.Entry // of each row: those of the columns that vary, numbered among those
	y        matrix.View
	isLabels bool
	outlying []bool

	// Past mostColumns, each column is added to a random one of that many with a random
	// sign. This keeps distances to a few percent (Weinberger et al., 2009).
	buckets []int
	signs   []float64
}

func newSample(r job.Run, x *matrix.Source, targets design.Targets, chosen selection, cols *columns, seed uint64) (*sample, error) {
	s := &sample{columns: cols, isLabels: targets.IsLabels}
	if err := s.readRows(r, x, chosen.rows); err != nil {
		return nil, err
	}
	rows := chosen.rows[:len(s.x)]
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

// readRows keeps the first rows, as far as their entries fit in memory.
func (s *sample) readRows(r job.Run, x *matrix.Source, rows []int) error {
	const mostEntries, fewestRows = 1 << 23, 32
	const rowsPerTask, tasksAtOnce = 32, 32
	total := 0
	for batch := range slices.Chunk(rows, x.BlockRows(rowsPerTask*tasksAtOnce)) {
		read := make([][]matrix.Entry, len(batch))
		err := parallel.For(workersFor(r, len(batch)*s.width()), parallel.Blocks(len(batch), rowsPerTask), func(task int) error {
			reader := rowReader{run: r, x: x}
			for k := task * rowsPerTask; k < min((task+1)*rowsPerTask, len(batch)); k++ {
				entries, err := reader.nonzeros(batch[k])
				if err != nil {
					return err
				}
				read[k] = s.columns.amongVarying(entries)
			}
			return nil
		})
		if err != nil {
			return err
		}
		for k, entries := range read {
			if total > mostEntries && len(s.x) >= fewestRows {
				return nil
			}
			total += len(entries)
			s.x = append(s.x, entries)
			s.outlying = append(s.outlying, s.columns.outlying[batch[k]])
		}
	}
	return nil
}

// workersFor is how many of the run's workers repay a few operations on each of some values.
func workersFor(r job.Run, values int) int {
	const valueCost = 64 // in multiply-adds
	return parallel.ForWork(r.Workers, valueCost*float64(values))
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
func (s *sample) scale(r job.Run, dst matrix.View, rows []int, scales []float64) {
	const rowsPerTask, rowCost = 64, 32 // fetching a random row takes as long as that many values
	centres := s.columns.each(func(col *column) float64 { return col.centre })
	zeros := make([]float64, dst.Cols)
	for k, centre := range centres {
		zeros[s.buckets[k]] -= s.signs[k] * centre / scales[k]
	}
	parallel.Each(workersFor(r, len(rows)*(dst.Cols+rowCost)), len(rows), rowsPerTask, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			copy(dst.Row(i), zeros)
			s.scaleRow(dst.Row(i), s.x[rows[i]], centres, scales)
		}
	})
}

// scaleRow puts some entries into a scaled row of zeros.
func (s *sample) scaleRow(out []float64, entries []matrix.Entry, centres, scales []float64) {
	const far = 1e10 // from all other rows, but with phases that a map resolves
	if s.isHashed() {
		for _, e := range entries {
			out[s.buckets[e.Col]] += s.signs[e.Col] * e.Value / scales[e.Col]
		}
	} else {
		for _, e := range entries { // subtracting first keeps the digits of a column far from 0
			out[e.Col] = (e.Value - centres[e.Col]) / scales[e.Col]
		}
	}
	if simd.Within(out, far) {
		return
	}
	for j, v := range out {
		out[j] = min(max(v, -far), far)
	}
}

// first returns the first n rows, scaled.
func (s *sample) first(r job.Run, n int, scales []float64) matrix.View {
	x := matrix.New(n, s.width())
	rows := matrix.Indexes(n)
	s.scale(r, x, rows, scales)
	return x
}
