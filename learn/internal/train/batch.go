package train

import (
	"math"
	"math/rand/v2"
)

// A split is the rows that one run leaves out. The zero value leaves none.
type split struct {
	foldOf []int8 // of each row
	fold   int8
	// unseen are the indicators that only those rows set. The run keeps their frequencies
	// at 0, as a model has them for a category that it never met.
	unseen []int
}

func (s split) trains(row int32) bool { return s.foldOf == nil || s.foldOf[row] != s.fold }

// onlyIn returns the indicators that no row outside a window sets.
func (d *dataset) onlyIn(w *window) []int {
	counts := make([]int, d.count())
	for i := range w.sources {
		for _, e := range d.row(w, int32(i)).entries {
			counts[e.input]++
		}
	}
	var inputs []int
	for _, c := range d.columns {
		for k, input := range c.indicators {
			total := int(math.Round(c.Shares[k] * float64(d.rows.Len())))
			if input >= 0 && counts[input] == total {
				inputs = append(inputs, input)
			}
		}
	}
	return inputs
}

// A batcher supplies the training rows: a window at a time, each in a new order.
type batcher struct {
	data  *dataset
	split split
	rnd   *rand.Rand

	turn   int
	window *window
	order  []int32 // the window's training rows
	used   int
}

// next fills rows with the next batch, and returns the window that they are all from. It
// returns nil if that would take more turns of the windows than so many.
func (b *batcher) next(rows []int32, turns int) *window {
	if b.used+len(rows) > len(b.order) && !b.nextWindow(turns) {
		return nil
	}
	for i := range rows { // a table smaller than a batch repeats
		rows[i] = b.order[(b.used+i)%len(b.order)]
	}
	b.used += len(rows)
	return b.window
}

// nextWindow moves on to the next window that has a training row, and reports whether the turns were enough.
func (b *batcher) nextWindow(turns int) bool {
	b.order = b.order[:0]
	b.used = 0
	for len(b.order) == 0 {
		if b.turn == turns {
			return false
		}
		b.window = b.data.window(b.turn % b.data.windows)
		b.turn++
		for i, source := range b.window.sources {
			if b.split.trains(source) {
				b.order = append(b.order, int32(i))
			}
		}
	}
	b.rnd.Shuffle(len(b.order), func(i, j int) { b.order[i], b.order[j] = b.order[j], b.order[i] })
	return true
}

// The generators of a seed. The candidates of fold k take foldStream+k.
const (
	splitStream = iota
	validationStream
	finalStream
	importanceStream
	foldStream
)

// stream returns the k-th generator of a seed.
func stream(seed uint64, k int) *rand.Rand {
	const oddConstant = 0x9e3779b97f4a7c15 // spreads small numbers over all the bits
	return rand.New(rand.NewPCG(seed, oddConstant*uint64(k+1)))
}
