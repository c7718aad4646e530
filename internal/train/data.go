package train

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/table"
)

// The rows are encoded a window at a time, so that memory does not grow with their number.
const (
	windowRows  = 1 << 16
	windowCells = 1 << 23
	pageRows    = 1 << 11
)

// A dataset is the rows to train on. Its first window stays in memory, and has all the
// rows that are ever held out. The other windows take turns in spare.
type dataset struct {
	*inputs
	rows    table.Rows
	targets *targets
	workers int

	windows      int
	first, spare window
	inSpare      int

	mass     [][knotRoom]float32 // for each curve, the mean share of each knot in a row's value
	variance float64             // of all the inputs together
}

// A window is an evenly spread part of the rows, in pages that can be filled side by side.
type window struct {
	rows  int
	pages []page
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

func (d *dataset) rowWidth() int { return len(d.curves) + 1 + d.targets.stored() }

func (d *dataset) row(w *window, i int32) row {
	p, i := &w.pages[i/pageRows], i%pageRows
	dense, n := p.dense[int(i)*d.rowWidth():][:d.rowWidth()], len(d.curves)
	return row{dense[:n], dense[n], dense[n+1:], p.entries[p.ends[i]:p.ends[i+1]]}
}

// fetch sets dst to some rows. It loads a value from each of their cache lines, and returns
// the sum, so that the misses overlap instead of stalling the reader one by one.
func (d *dataset) fetch(dst []row, w *window, rows []int32) (sum float32) {
	const line = 16
	for i := range dst {
		dst[i] = d.row(w, rows[i])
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

func newDataset(ctx context.Context, in *inputs, rows table.Rows, t *targets, workers int) (*dataset, error) {
	d := &dataset{inputs: in, rows: rows, targets: t, workers: workers}
	d.windows = parallel.Blocks(rows.Len(), min(windowRows, max(8*pageRows, windowCells/d.rowWidth())))
	if err := d.load(ctx, &d.first, 0); err != nil {
		return nil, err
	}
	d.measure()
	_, err := d.window(ctx, min(1, d.windows-1))
	return d, err
}

// measure takes the moments of the inputs from the first window.
func (d *dataset) measure() {
	d.mass = make([][knotRoom]float32, len(d.curves))
	share := 1 / float64(d.first.rows)
	for i := range int32(d.first.rows) {
		r := d.row(&d.first, i)
		for j, position := range r.positions {
			spread(&d.mass[j], position, float32(share))
		}
		for _, e := range r.entries {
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
	d.variance = max(d.variance, 0.25)
}

// resident reports whether all the rows are in memory. If not, only one run at a time may use them.
func (d *dataset) resident() bool { return d.windows <= 2 }

// window returns the k-th window.
func (d *dataset) window(ctx context.Context, k int) (*window, error) {
	if k == 0 {
		return &d.first, nil
	}
	if d.inSpare == k {
		return &d.spare, nil
	}
	d.inSpare = k
	return &d.spare, d.load(ctx, &d.spare, k)
}

func (d *dataset) load(ctx context.Context, w *window, k int) error {
	w.rows = parallel.Blocks(d.rows.Len(), d.windows)
	if w.pages == nil {
		w.pages = make([]page, parallel.Blocks(w.rows, pageRows))
	}
	if table.Pick(w.rows-1, k, d.windows) >= d.rows.Len() {
		w.rows--
	}
	return parallel.For(d.workers, parallel.Blocks(w.rows, pageRows), func(p int) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return d.fill(&w.pages[p], k, p*pageRows, min(w.rows, (p+1)*pageRows))
	})
}

// fill encodes rows [lo, hi) of the k-th window.
func (d *dataset) fill(p *page, k, lo, hi int) error {
	width, curves := d.rowWidth(), len(d.curves)
	p.dense = slices.Grow(p.dense[:0], (hi-lo)*width)[:(hi-lo)*width]
	p.entries, p.ends = p.entries[:0], append(p.ends[:0], 0)
	var reader table.Reader
	var merged []int
	var buf []float64
	for i := lo; i < hi; i++ {
		at, dense := d.rows.Index(table.Pick(i, k, d.windows)), p.dense[(i-lo)*width:][:width]
		values, listed, err := reader.Row(d.rows.Source, at)
		if err != nil {
			return err
		}
		if len(listed) < len(values) {
			merged = append(append(merged[:0], listed...), d.always...)
			slices.Sort(merged)
			listed = slices.Compact(merged)
		}
		p.entries = d.encode(dense[:curves], p.entries, values, listed)
		p.ends = append(p.ends, int32(len(p.entries)))
		if dense[curves], err = d.targets.encode(dense[curves+1:], at, &buf); err != nil {
			return err
		}
	}
	return nil
}

// shuffled lists the rows of the first window in random order, but class by class.
// Every k-th of them is then a stratified sample.
func (d *dataset) shuffled(rnd *rand.Rand) []int32 {
	order := sequence(nil, d.first.rows)
	shuffle(rnd, order)
	if d.targets.classes > 0 {
		class := func(i int32) int { return int(d.row(&d.first, i).target[0]) }
		slices.SortStableFunc(order, func(a, b int32) int { return class(a) - class(b) })
	}
	return order
}

func sequence(dst []int32, n int) []int32 {
	dst = slices.Grow(dst[:0], n)
	for i := range int32(n) {
		dst = append(dst, i)
	}
	return dst
}

func shuffle(rnd *rand.Rand, s []int32) {
	rnd.Shuffle(len(s), func(i, j int) { s[i], s[j] = s[j], s[i] })
}

// A split divides the rows of the first window.
type split struct{ training, heldOut []int32 }

// holdOut holds out the fold-th of some equal parts of order.
func holdOut(order []int32, fold, parts int) (s split) {
	for k, i := range order {
		if k%parts == fold {
			s.heldOut = append(s.heldOut, i)
		} else {
			s.training = append(s.training, i)
		}
	}
	return s
}

// A batcher supplies the training rows: a window at a time, each in a new order.
type batcher struct {
	data     *dataset
	training []int32
	rnd      *rand.Rand

	turn   int
	window *window
	order  []int32
	used   int
}

// next fills rows with the next batch, all from one window.
func (f *batcher) next(ctx context.Context, rows []int32) (*window, error) {
	if f.used+len(rows) > len(f.order) {
		k := f.turn % f.data.windows
		w, err := f.data.window(ctx, k)
		if err != nil {
			return nil, err
		}
		if f.turn, f.window, f.used = f.turn+1, w, 0; k == 0 {
			f.order = append(f.order[:0], f.training...)
		} else {
			f.order = sequence(f.order, w.rows)
		}
		shuffle(f.rnd, f.order)
	}
	for i := range rows { // a table smaller than a batch repeats
		rows[i] = f.order[(f.used+i)%len(f.order)]
	}
	f.used += len(rows)
	return f.window, nil
}
