package tune

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
)

// A column is what tuning knows of a column of x.
type column struct {
	index int
	// centre is the median of a sample. A value farther from it than fence is an outlier.
	centre, fence float64
	all, inliers  moments
}

// moments describe some values, less their column's centre.
type moments struct{ count, sum, squares, low, high float64 }

// add takes in a value that occurs some number of times. The centre itself is always in range.
func (m *moments) add(v, times float64) {
	m.count += times
	m.sum += times * v
	m.squares += times * v * v
	m.low, m.high = min(m.low, v), max(m.high, v)
}

func (m *moments) span() float64 { return m.high - m.low }

// variance is held, against cancellation, to what the span alone implies.
func (m *moments) variance() float64 {
	mean := m.sum / m.count
	return max(m.squares/m.count-mean*mean, m.span()*m.span()/(2*m.count))
}

func (m *moments) deviation() float64 { return math.Sqrt(m.variance()) }

// add takes in a value some number of times, and reports whether it is an outlier.
func (c *column) add(v, times float64) bool {
	v -= c.centre
	c.all.add(v, times)
	if math.Abs(v) > c.fence {
		return true
	}
	c.inliers.add(v, times)
	return false
}

// resolution is the least span that is not rounding: a computed constant varies in its last bits.
func (c *column) resolution() float64 { return max(1/design.MaxValue, 0x1p-48*math.Abs(c.centre)) }

// An outlier lies beyond a gap: it is gapRatio times as far from the median as any nearer
// value. A long tail has no such gap, and neither has a column with under fewestValues.
const gapRatio, fewestValues = 8, 8

// locate sets the centre and the fence from the nonzeros of n rows, which it overwrites.
// Up to a quarter of the values that differ from the median can be outliers.
func (c *column) locate(values []float64, n int) {
	if 2*len(values) >= n {
		values = append(values, make([]float64, n-len(values))...)
		slices.Sort(values)
		c.centre = values[(n-1)/2]
	}
	distances := values[:0]
	for _, v := range values {
		if distance := math.Abs(v - c.centre); distance > c.resolution() {
			distances = append(distances, distance)
		}
	}
	if len(distances) < fewestValues {
		return
	}
	slices.Sort(distances)
	for _, distance := range distances[(len(distances)-1)*3/4:] {
		if distance > c.fence {
			break
		}
		c.fence = gapRatio * distance
	}
}

// columns describes x. Its memory is four bytes for a column that holds only zeros.
type columns struct {
	varying  []column
	position []int32 // of each column of x in varying, counted from 1
	outlying []bool  // whether each row has an outlier
	density  float64 // the share of x that is not zero
}

// at returns column j of x, which it adds if it is new.
func (c *columns) at(j int) *column {
	if c.position[j] == 0 {
		c.varying = append(c.varying, column{index: j, fence: math.Inf(1)})
		c.position[j] = int32(len(c.varying))
	}
	return &c.varying[c.position[j]-1]
}

// describeColumns finds the medians and fences on a sample of rows, and then reads and checks all of x.
func describeColumns(r job.Run, x *matrix.Source, sample []int) (*columns, error) {
	c := &columns{position: make([]int32, x.Cols), outlying: make([]bool, x.Rows)}
	reader := rowReader{run: r, x: x}
	c.locate(&reader, sample)
	var zeroIsOutlier int // in so many columns
	for _, col := range c.varying {
		if math.Abs(col.centre) > col.fence {
			zeroIsOutlier++
		}
	}
	for i := range x.Rows {
		entries, err := reader.nonzeros(i)
		if err != nil {
			return nil, err
		}
		c.density += float64(len(entries)) / float64(x.Cols) / float64(x.Rows)
		outliers := zeroIsOutlier
		for _, e := range entries {
			col := c.at(e.Col)
			if math.Abs(col.centre) > col.fence {
				outliers--
			}
			if col.add(e.Value, 1) {
				outliers++
			}
		}
		c.outlying[i] = outliers > 0
	}
	for k := range c.varying {
		if col := &c.varying[k]; col.all.count < float64(x.Rows) {
			col.add(0, float64(x.Rows)-col.all.count)
		}
	}
	c.dropConstants()
	return c, nil
}

// locate reads some rows of the sample, and fewer if they are very wide. It takes a row
// that it cannot read for zeros, since the pass over all rows reports the first of those.
func (c *columns) locate(reader *rowReader, sample []int) {
	const enoughRows, mostValues = 2048, 1 << 22 // for a median; in 32 MiB
	var values [][]float64                       // of each column
	var rows, total int
	for _, i := range sample[:min(len(sample), enoughRows)] {
		if total >= mostValues && rows >= 2*fewestValues {
			break
		}
		entries, _ := reader.nonzeros(i)
		for _, e := range entries {
			c.at(e.Col)
			if len(values) < len(c.varying) {
				values = append(values, nil)
			}
			k := c.position[e.Col] - 1
			values[k] = append(values[k], e.Value)
		}
		rows++
		total += len(entries)
	}
	const columnsPerTask = 4
	parallel.Each(workersFor(reader.run, total*bits.Len(uint(rows))), len(c.varying), columnsPerTask, func(lo, hi int) {
		for k := lo; k < hi; k++ {
			c.varying[k].locate(values[k], rows)
		}
	})
}

// dropConstants also puts the columns in order.
func (c *columns) dropConstants() {
	c.varying = slices.DeleteFunc(c.varying, func(col column) bool { return col.all.span() <= col.resolution() })
	slices.SortFunc(c.varying, func(a, b column) int { return cmp.Compare(a.index, b.index) })
	clear(c.position)
	for k, col := range c.varying {
		c.position[col.index] = int32(k + 1)
	}
}

// amongVarying returns a copy of the entries of the columns that vary, numbered among those. It overwrites entries.
func (c *columns) amongVarying(entries []matrix.Entry) []matrix.Entry {
	for e := range entries {
		entries[e].Col = int(c.position[entries[e].Col]) - 1
	}
	return slices.Clone(slices.DeleteFunc(entries, func(e matrix.Entry) bool { return e.Col < 0 }))
}

// each returns a number for each column that varies.
func (c *columns) each(of func(*column) float64) []float64 {
	values := make([]float64, len(c.varying))
	for k := range values {
		values[k] = of(&c.varying[k])
	}
	return values
}

func (c *columns) deviations() []float64 {
	return c.each(func(col *column) float64 { return col.inliers.deviation() })
}

// scalings returns the four usual ways to scale the columns, less any that is nearly a multiple
// of an earlier one. The last is for outliers that are no errors, but what matters.
func (c *columns) scalings() (distinct [][]float64) {
	const sameScaling = 1.25 // the most that the ratios of two may vary over the columns
	ratios := make([]float64, len(c.varying))
	for _, scaling := range [][]float64{
		c.deviations(),
		c.each(func(*column) float64 { return 1 }),
		c.each(func(col *column) float64 { return col.inliers.span() }),
		c.each(func(col *column) float64 { return col.all.deviation() }),
	} {
		if !slices.ContainsFunc(distinct, func(other []float64) bool {
			floats.DivTo(ratios, scaling, other)
			return slices.Max(ratios) < sameScaling*slices.Min(ratios)
		}) {
			distinct = append(distinct, scaling)
		}
	}
	return distinct
}

// lengthScales returns a scale for every column of x, given those of the columns that vary.
//
// Those were tuned on centred columns, and a map refuses raw values too far from 0 to
// resolve their phases. So scales are lengthened as far as that needs, but not to suit
// a few outliers at the cost of all other rows: the map's error then names the cell.
func (c *columns) lengthScales(scales []float64) []float64 {
	const (
		farthest    = 4e13 // in length scales, for all columns together
		mostStretch = 4    // of a scale, for the sake of outliers
		fewOutliers = 0.1  // of a column's rows
	)
	reaches := make([]float64, len(scales))
	var far float64 // the columns that use up a noticeable part of farthest
	for k, col := range c.varying {
		reach := func(m moments) float64 { return max(math.Abs(col.centre+m.low), math.Abs(col.centre+m.high)) }
		reaches[k] = reach(col.all)
		if reaches[k] > mostStretch*farthest*scales[k] && col.inliers.count > (1-fewOutliers)*col.all.count {
			reaches[k] = reach(col.inliers)
		}
		if reaches[k] > farthest/1000*scales[k] {
			far++
		}
	}
	all := slices.Repeat([]float64{math.Inf(1)}, len(c.position))
	for k, col := range c.varying {
		all[col.index] = max(scales[k], reaches[k]*math.Sqrt(far)/farthest)
	}
	return all
}

// A rowReader lists the nonzeros of the rows of x, until its run ends.
type rowReader struct {
	run job.Run
	x   *matrix.Source
	matrix.NonzeroReader
}

// nonzeros checks row i and returns its nonzeros, which are valid until the next call.
func (r *rowReader) nonzeros(i int) ([]matrix.Entry, error) {
	if err := r.run.Ctx.Err(); err != nil {
		return nil, err
	}
	entries, err := r.Row(r.x, i)
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		if !(math.Abs(e.Value) <= design.MaxValue) {
			return nil, design.TooLarge(r.x.Name, i, e.Col, e.Value)
		}
	}
	return entries, nil
}
