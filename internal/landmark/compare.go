package landmark

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff/internal/random"
)

const (
	// probeRows are enough to show the usual gain of k-means, a fifth of what is missed, by ten standard errors.
	probeRows = 256
	// sureErrors is how many standard errors make a gain sure. It is large because the gains of rows are skewed.
	sureErrors = 6
)

// explainsMore reports whether b misses less of the rows than their pivots do. Taking every row costs far
// more than choosing the pivots did, so it takes a few, and then more if those leave doubt. If that
// still errs, the two are about as good. A user's kernel is tried on every row, as it may fail on some.
func explainsMore(b *Basis, chosen *pivoting) bool {
	probes := chosen.x.Rows
	if b.Kernel.BuiltIn() {
		probes = max(8*probeRows, 2*len(chosen.pivots))
	}
	c := newComparison(b, chosen, probes)
	if c.measure(probeRows) != nil {
		return false
	}
	if gain, sure := c.gain(); sure && (gain < 0 || b.Kernel.BuiltIn()) {
		return gain > 0
	}
	if c.measure(probes) != nil {
		return false
	}
	gain, _ := c.gain()
	return gain > 0
}

// A comparison estimates what a basis gains over the pivots from a stratified sample. It takes all the
// pivots, which can only lose, and among which are the outliers that lose most, and some of the other rows.
type comparison struct {
	basis  *Basis
	chosen *pivoting
	rows   []int     // the pivots, and then others in a random order
	gains  []float64 // of the first rows
}

func newComparison(b *Basis, chosen *pivoting, probes int) *comparison {
	c := &comparison{basis: b, chosen: chosen, rows: slices.Clone(chosen.pivots)}
	sorted := slices.Sorted(slices.Values(c.rows))
	for _, row := range random.Prefix(random.Seeded(0), chosen.x.Rows, min(chosen.x.Rows, len(sorted)+probes)) {
		if _, pivot := slices.BinarySearch(sorted, row); !pivot {
			c.rows = append(c.rows, row)
		}
	}
	return c
}

// measure goes on until it has the gains of the pivots and of some other rows.
func (c *comparison) measure(others int) error {
	p := c.chosen
	first, end := len(c.gains), min(len(c.rows), len(p.pivots)+others)
	if first == end {
		return nil
	}
	for rows := range slices.Chunk(c.rows[max(first, len(p.pivots)):end], 4*probeRows) {
		if _, err := p.update(rows); err != nil {
			return err
		}
	}
	_, missed, err := explain(p.Engine, p.kernel, c.basis, gather(p.x, c.rows[first:end]))
	if err != nil {
		return err
	}
	for i, row := range c.rows[first:end] {
		c.gains = append(c.gains, p.missed[row]-missed[i])
	}
	return nil
}

// gain estimates the gain on all rows, and reports whether its sign is sure.
func (c *comparison) gain() (gain float64, sure bool) {
	count := len(c.chosen.pivots)
	gain = floats.Sum(c.gains[:count])
	probed := c.gains[count:]
	if len(probed) == 0 {
		return gain, true
	}
	others := float64(c.chosen.x.Rows - count)
	mean, deviation := stat.MeanStdDev(probed, nil)
	gain += others * mean
	return gain, math.Abs(gain) > sureErrors*others*deviation/math.Sqrt(float64(len(probed)))
}
