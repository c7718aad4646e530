package simd

import "unsafe"

// An Entry is a value in a column of a sparse row. Assembly reads it.
type Entry struct {
	Col   int
	Value float64
}

// MulSparse is Mul over all columns, for an x whose rows are given as entries, and
// any Op but Accumulate. Entries in the order of their columns give Mul's bits.
func MulSparse(p *Packed[float64], dst Matrix[float64], row func(i int) []Entry, act *Activation[float64]) {
	for i := range dst.Rows {
		for _, e := range row(i) {
			if uint(e.Col) >= uint(p.k) {
				panic("simd: column out of range")
			}
		}
	}
	// All rows visit one block of p before the next, to share what the caches hold of it.
	cols, width := active.rowPanels*p.panel, act.Op.Width()
	block := max(cols, 16*blockBytes/8/p.k&^(cols-1))
	var partial [maxGroup]float64
	for j := 0; j < p.n; {
		end := min(j+block, p.n&^(cols-1))
		if end == j {
			end = j + cols
		}
		a := args{consts: unsafe.Pointer(&act.consts)}
		p.describe(&a, cols, j, end, act.Op)
		for i := range dst.Rows {
			entries, out := row(i), dst.Row(i)[j*width:min(end, p.n)*width]
			a.x, a.k, a.dst = unsafe.Pointer(unsafe.SliceData(entries)), len(entries), writing(out)
			if end > p.n {
				a.dst = unsafe.Pointer(&partial)
			}
			run[float64](mulSparse, &a)
			if end > p.n {
				copy(out, partial[:])
			}
			act.finish(out)
		}
		j = end
	}
}
