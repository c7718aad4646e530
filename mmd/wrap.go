package mmd

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/matrix"
)

// A map refuses a row that is so many length scales from 0 that its phases would be rounding,
// as the tail of exp(6z) is at the scale of its bulk. Such values are wrapped: replaced by
// their remainder on division by a reach that the map can resolve. That keeps the kernel, as
// close rows stay as close, and far rows come to lie close with a chance of about 1e-11.

const (
	// reachInScales is well within what a map resolves. It is no round number, so
	// that round values such as 1e30 do not wrap to 0.
	reachInScales = math.Pi * (1 << 38)
	// Under leastScale a map's frequencies could overflow, so the rows are divided by it instead.
	leastScale = 1e-250
)

// reach returns the size up to which a map resolves the values of a row.
func reach(scale float64, cols int) float64 {
	return scale * (reachInScales / math.Sqrt(float64(cols)))
}

// wrap returns the finite rows of src in their columns' length scales, with those beyond reach wrapped.
func wrap(src *matrix.Source, scales []float64) *matrix.Source {
	view := &wrapped{src: src, scales: scales, at: -1}
	opened, _ := matrix.OpenAny(src.Name, view) // which fails only for a nil matrix
	return opened
}

// wrapped is the matrix behind wrap. A Source reads it from one goroutine at a time.
type wrapped struct {
	src    *matrix.Source
	scales []float64

	at       int // the row that was read last
	row, buf []float64
}

func (m *wrapped) Dims() (rows, cols int) { return m.src.Rows, m.src.Cols }
func (m *wrapped) T() mat.Matrix          { return mat.Transpose{Matrix: m} }

func (m *wrapped) At(i, j int) float64 {
	if i != m.at {
		block, err := m.src.Block(i, i+1, &m.buf)
		if err != nil { // the matrix has changed since it was checked
			return math.NaN()
		}
		m.at = i
		m.row = block.Row(0)
	}
	return math.Mod(m.row[j], reach(m.scales[j], len(m.row))) / m.scales[j]
}
