package train

import (
	"slices"

	"github.com/rff/rff/internal/holdout"
	"github.com/rff/rff/internal/hyper"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/table"
)

// The rows are encoded a window at a time, so that memory grows little with their number.
const (
	windowRows  = 1 << 16
	windowCells = 1 << 23
	pageRows    = 1 << 11
	leastPages  = 8 // in a window of wide rows
)

// A dataset is the rows to train on. Its first window stays in memory, and the others take turns in spare.
type dataset struct {
	*inputs
	rows     table.Rows
	targets  *targets
	hyper    hyper.Params
	rowWidth int // in a page's dense

	// epoch lists each row as often as one pass visits it. The windows share it out.
	epoch        []int32
	windows      int
	first, spare window
	inSpare      int

	mass     [][knotRoom]float32 // for each curve, the mean share of each knot in a row's value
	counts   []int               // for each sparse input, the rows of the first window that have it
	variance float64             // of all the inputs together
}

// A window is some rows, encoded in pages that can be filled side by side.
type window struct {
	sources []int32 // the row that each one is
	pages   []page
}

type page struct {
	// Each row of dense has its positions on the curves, its weight and its target.
	dense   []float32
	entries []entry
	ends    []int32 // row i has entries[ends[i]:ends[i+1]]
}

// A row is a view of a page.
type row struct {
	positions []float32
	weight    float32
	target    []float32
	entries   []entry
}

func (d *dataset) row(w *window, i int32) (r row) {
	d.view(&r, w, i)
	return r
}

func (d *dataset) view(r *row, w *window, i int32) {
	p, at := &w.pages[uint32(i)/pageRows], int(uint32(i)%pageRows)
	dense, curves := p.dense[at*d.rowWidth:][:d.rowWidth], len(d.curves)
	r.positions = dense[:curves]
	r.weight = dense[curves]
	r.target = dense[curves+1:]
	r.entries = p.entries[p.ends[at]:p.ends[at+1]]
}

// fetch sets dst to some rows. It loads a value from each of their cache lines, and returns
// the sum, so that the misses overlap instead of stalling the reader one by one.
func (d *dataset) fetch(dst []row, w *window, rows []int32) (sum float32) {
	const line = 16 // float32s in a cache line
	for i := range dst {
		d.view(&dst[i], w, rows[i])
	}
	for i := range dst {
		r := &dst[i]
		for j := 0; j < len(r.positions); j += line {
			sum += r.positions[j]
		}
		for j := 0; j < len(r.entries); j += line / 2 {
			sum += r.entries[j].value
		}
	}
	return sum
}

func (t *trainer) newDataset(folds *holdout.Folds) (*dataset, error) {
	r := t.run
	d := &dataset{rows: table.Rows{Source: t.X}, hyper: t.Hyper}
	for _, c := range folds.Cases {
		d.rows.Kept = append(d.rows.Kept, c.Row)
	}
	encoding, err := t.encode(d.rows, false)
	if err != nil {
		return nil, err
	}
	d.inputs = newInputs(encoding)
	d.targets, err = t.newTargets(folds.Cases)
	if err != nil {
		return nil, err
	}
	d.rowWidth = len(d.curves) + 1 + d.targets.values.Cols
	d.epoch = make([]int32, 0, d.rows.Len())
	for i := range d.rows.Len() {
		for range d.visits(i) {
			d.epoch = append(d.epoch, int32(i))
		}
	}
	d.windows = parallel.Blocks(len(d.epoch), min(windowRows, max(leastPages*pageRows, windowCells/d.rowWidth)))
	if err := d.loadTraining(r, &d.first, 0); err != nil {
		return nil, err
	}
	d.measure()
	return d, d.loadWindow(r, min(1, d.windows-1))
}

// visits is how often an epoch has a row. That is importance sampling: the expected gradient stays
// the same, and an epoch grows by at most 2/HeavyLoss.
func (d *dataset) visits(row int) int {
	return max(1, int(d.targets.weights[row]*float64(max(d.targets.cases[row].Loss, 1))/d.hyper.Run.HeavyLoss))
}

// measure takes the moments of the inputs from the first window.
func (d *dataset) measure() {
	const leastVariance = 0.25 // that of a fair 0/1 column, so that rare ones do not start at high frequencies
	d.counts = make([]int, d.count())
	d.mass = make([][knotRoom]float32, len(d.curves))
	share := 1 / float64(len(d.first.sources))
	for i := range int32(len(d.first.sources)) {
		r := d.row(&d.first, i)
		for j, position := range r.positions {
			spread(&d.mass[j], position, float32(share))
		}
		for _, e := range r.entries {
			d.counts[e.input]++
			d.variance += share * float64(e.value) * float64(e.value-2*d.means[e.input])
		}
	}
	for _, mean := range d.means {
		d.variance += float64(mean * mean)
	}
	for j, c := range d.curves {
		for k, v := range c.Values {
			d.variance += float64(d.mass[j][k]) * v * v
		}
	}
	d.variance = max(d.variance, leastVariance)
}

// resident reports whether all the rows are in memory.
func (d *dataset) resident() bool { return d.windows <= 2 }

// window returns the k-th of the epoch, which must have been loaded.
func (d *dataset) window(k int) *window {
	if k == 0 {
		return &d.first
	}
	return &d.spare
}

// loadWindow brings the k-th into memory, unless it is there.
func (d *dataset) loadWindow(r job.Run, k int) error {
	if k == 0 || k == d.inSpare {
		return nil
	}
	d.inSpare = k
	return d.loadTraining(r, &d.spare, k)
}

// loadTraining fills w with an evenly spread part of the epoch.
func (d *dataset) loadTraining(r job.Run, w *window, k int) error {
	w.sources = w.sources[:0]
	for i := range parallel.Blocks(len(d.epoch), d.windows) {
		if at := table.Pick(i, k, d.windows); at < len(d.epoch) {
			w.sources = append(w.sources, d.epoch[at])
		}
	}
	return d.load(r, w)
}

// load encodes the sources of w. The visits of a row share its weight.
func (d *dataset) load(r job.Run, w *window) error {
	pages := parallel.Blocks(len(w.sources), pageRows)
	for len(w.pages) < pages {
		w.pages = append(w.pages, page{})
	}
	return parallel.For(r.Workers, pages, func(p int) error {
		if err := r.Ctx.Err(); err != nil {
			return err
		}
		end := min(len(w.sources), (p+1)*pageRows)
		return d.fill(&w.pages[p], w.sources[p*pageRows:end])
	})
}

// fill encodes some rows.
func (d *dataset) fill(p *page, sources []int32) error {
	width, curves := d.rowWidth, len(d.curves)
	p.dense = slices.Grow(p.dense[:0], len(sources)*width)[:len(sources)*width]
	p.entries = p.entries[:0]
	p.ends = append(p.ends[:0], 0)
	var reader table.Reader
	var merged []int
	for i, source := range sources {
		values, listed, err := reader.Row(d.rows.Source, d.rows.Index(int(source)))
		if err != nil {
			return err
		}
		if len(listed) < len(values) {
			merged = append(append(merged[:0], listed...), d.always...)
			slices.Sort(merged)
			listed = slices.Compact(merged)
		}
		p.entries = d.encode(p.dense[i*width:][:curves], p.entries, values, listed)
		p.ends = append(p.ends, int32(len(p.entries)))
	}
	// The sources lie far apart. In a loop this short their cache misses overlap.
	for i, source := range sources {
		dense := p.dense[i*width:][:width]
		dense[curves] = float32(d.targets.weights[source] / float64(d.visits(int(source))))
		copy(dense[curves+1:], d.targets.values.Row(int(source)))
	}
	return nil
}
