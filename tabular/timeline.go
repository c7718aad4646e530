package tabular

import (
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/cell"
)

const (
	// fewestTimes are needed to test a fit on later rows and still leave it some to learn from.
	fewestTimes = 10
	// Until a season has come round about twice, the day of the year is the trend in disguise.
	seasonSeconds = 1.9 * cell.SecondsInYear
)

// A timeline is the order of a table's rows by one column.
type timeline struct {
	column *column
	times  []float64 // of each row, or NaN
	sorted []float64 // those that are not NaN; one or more
	ranks  []int     // of each row: how many are before it, or noTime
}

const noTime = -1

// newTimeline takes a stray time for none. A late one would put the rows that really
// come next within the period, and an early one would make that seem longer.
func newTimeline(c *column, x *mat.Dense) *timeline {
	t := &timeline{column: c, times: mat.Col(nil, c.at, x)}
	t.sorted = slices.DeleteFunc(slices.Clone(t.times), math.IsNaN)
	slices.Sort(t.sorted)
	n := len(t.sorted)
	early := countStrays(n, func(k int) float64 { return t.sorted[k] })
	late := countStrays(n, func(k int) float64 { return -t.sorted[n-1-k] })
	t.sorted = t.sorted[early : n-late]
	period := run{t.sorted[0], t.last()}
	t.ranks = make([]int, len(t.times))
	for i, time := range t.times {
		t.ranks[i] = t.rank(time)
		if !period.holds(time) {
			t.times[i], t.ranks[i] = math.NaN(), noTime
		}
	}
	return t
}

// countStrays returns how many of n rising times are strays at their start: a year that was mistyped, say, or a 9999 for
// "never". They lie before a gap that would hold several times as many rows. They are few, or else all the same.
func countStrays(n int, time func(k int) float64) (strays int) {
	const (
		timesAsMany = 4    // so that a weekend or a night is no such gap
		fewShare    = 0.05 // of the rows
	)
	if n < fewestTimes {
		return 0
	}
	spacing := (time(n*2/3) - time(n/3)) / float64(n*2/3-n/3)
	for k := 1; k <= n/3 && spacing > 0; k++ {
		if k > max(1, int(fewShare*float64(n))) && time(k-1) != time(0) {
			break
		}
		if time(k)-time(k-1) > timesAsMany*float64(k)*spacing {
			strays = k
		}
	}
	return strays
}

func (t *timeline) last() float64   { return t.sorted[len(t.sorted)-1] }
func (t *timeline) median() float64 { return t.sorted[len(t.sorted)/2] }
func (t *timeline) span() float64   { return t.last() - t.sorted[0] }

// rank returns the number of rows before a time.
func (t *timeline) rank(time float64) int { return sort.SearchFloat64s(t.sorted, time) }

func (t *timeline) distinct() int { return len(slices.Compact(slices.Clone(t.sorted))) }

// readTimes returns the timeline of the column that Options.Time names, or else of the Date with the latest
// median among those that most rows have. It is nil if there is none. It also returns the inputs
// that are the season of a Date of under seasonSeconds.
func (in *inference) readTimes(x *mat.Dense) (order *timeline, shortSeasons []int) {
	for _, c := range in.schema.inputs {
		isNamed := in.roles.time != none && c.name == in.header.names[in.roles.time]
		if !isNamed && c.Kind != cell.Date {
			continue
		}
		t := newTimeline(c, x)
		isCandidate := in.roles.time == none && 2*len(t.sorted) > len(t.times)
		if isNamed || isCandidate && (order == nil || t.median() > order.median()) {
			order = t
		}
		if k := slices.Index(c.parts, season); k >= 0 && t.span() < seasonSeconds {
			shortSeasons = append(shortSeasons, c.at+k)
		}
	}
	return order, shortSeasons
}

// blocks cuts the rows into at most n blocks of time, of about equal size, and returns the block of each. Rows without a
// time come first. A group, which is named by its first row, is not parted: it stands at the mean of its rows' ranks.
func (t *timeline) blocks(n int, groups []int) []int {
	places := make([]float64, len(t.ranks))
	for i, rank := range t.ranks {
		places[i] = float64(rank)
	}
	sums, counts := make([]float64, len(groups)), make([]float64, len(groups))
	for i, first := range groups {
		sums[first] += places[i]
		counts[first]++
	}
	for i, first := range groups {
		tieBreak := float64(first) / float64(len(groups))
		places[i] = sums[first]/counts[first] + tieBreak
	}
	sorted := slices.Sorted(slices.Values(places))
	blocks := make([]int, len(places))
	for i, place := range places {
		blocks[i] = int(float64(sort.SearchFloat64s(sorted, place)) / float64(len(places)) * float64(n))
	}
	return blocks
}
