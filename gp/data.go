package gp

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/random"
	"github.com/rff/rff/internal/scale"
)

// data are finite rows and their targets.
type data struct {
	x *matrix.Source
	y []float64
}

// only returns the listed rows, which rise. It copies nothing of x.
func (d data) only(rows []int) data {
	if len(rows) == len(d.y) {
		return d
	}
	y := make([]float64, len(rows))
	for k, row := range rows {
		y[k] = d.y[row]
	}
	return data{sourceOf(&someRows{x: d.x, rows: rows, at: -1}), y}
}

// someRows is a matrix of some rows of x. A Source reads it from one goroutine at a time.
type someRows struct {
	x    *matrix.Source
	rows []int

	at     int // the row that was read last
	values []float64
	buf    []float64
}

func (m *someRows) Dims() (rows, cols int) { return len(m.rows), m.x.Cols }
func (m *someRows) T() mat.Matrix          { return mat.Transpose{Matrix: m} }

func (m *someRows) At(i, j int) float64 {
	if i != m.at {
		block, err := m.x.Block(m.rows[i], m.rows[i]+1, &m.buf)
		if err != nil { // x has changed since it was checked
			return math.NaN()
		}
		m.at = i
		m.values = block.Row(0)
	}
	return m.values[j]
}

func sourceOf(m mat.Matrix) *matrix.Source {
	src, _ := matrix.OpenAny("x", m) // which fails only for a nil matrix
	return src
}

// A sample is what a search learns from.
type sample struct {
	blocks    []block
	deviation float64 // of all the targets, in which those of the blocks are measured
	readings  []reading
}

const (
	// A sample has up to sampleRows rows and sampleValues values, unless there are more landmarks.
	// More rows would change the settings little, and cost time in proportion.
	sampleRows   = 4096
	sampleValues = 1 << 24
	// A block smaller than leastBlock would hold too few neighbours to show a length scale.
	leastBlock = 512
	// maxSampleValues bounds the memory of a search, which holds sampleCopies copies of each value.
	maxSampleValues = 1 << 26
	sampleCopies    = 4

	// Outside this range of deviations, a variance would overflow or underflow on the way.
	leastDeviation, mostDeviation = 1e-140, 1e140
)

// sample returns all the rows as one block, if there are no more than landmarks. Otherwise it
// returns some in blocks of that size, so that the kernel suits the detail that they can hold.
func (d data) sample(s settings) (*sample, error) {
	var targets scale.Moments
	for _, y := range d.y {
		targets.Add(y, 1)
	}
	deviation := targets.Deviation()
	if deviation != 0 && !(deviation >= leastDeviation && deviation <= mostDeviation) {
		return nil, errs.NonFinite("the deviation of y is %g, but must be between 1e-140 and 1e140; rescale y", deviation)
	}
	total := min(d.x.Rows, max(s.maxLandmarks, min(sampleRows, sampleValues/d.x.Cols)))
	// Each step that a descent remembers is worth two rows.
	if !limit.Fits(total+2*descentMemory, d.x.Cols, sampleCopies*8, maxSampleValues) {
		return nil, errs.TooLarge("%d rows of %d columns are too many values to learn from; use fewer columns or MaxLandmarks, "+
			"or fix the Kernel and both variances", total, d.x.Cols)
	}
	picked := random.Prefix(random.Seeded(s.seed), d.x.Rows, total)
	if d.x.Rows <= fewRows { // the seed then changes no bits
		slices.Sort(picked)
	}
	blocks := make([]block, parallel.Blocks(total, max(s.maxLandmarks, leastBlock)))
	for i := range blocks {
		rows := picked[i*total/len(blocks) : (i+1)*total/len(blocks)]
		var err error
		blocks[i].x, err = d.x.Gather(rows)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			blocks[i].y = append(blocks[i].y, targets.Standardise(d.y[row]))
		}
	}
	readings, err := readColumns(d.x, blocks[0].x)
	if err != nil {
		return nil, err
	}
	return &sample{blocks, deviation, readings}, nil
}
