package tablegrids

import (
	"math"

	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/grids"
	"github.com/rff/rff/internal/table"
)

// The kinds of axis. The numbers are part of the format.
const (
	numericAxis = iota
	categoricalAxis
)

// MarshalBinary saves the map in the format of docs/file-format.md.
func (m *Map) MarshalBinary() ([]byte, error) {
	if m.empty() {
		return nil, errEmptyMap()
	}
	w := envelope.NewWriter(envelope.TableGrids)
	w.Int(int64(m.inputs))
	w.Int(int64(len(m.axes)))
	for _, a := range m.axes {
		a.write(w)
	}
	w.Int(int64(len(m.grids)))
	for _, grid := range m.grids {
		w.Int(int64(len(grid)))
		for _, cut := range grid {
			w.Int(int64(cut.Axis))
			w.Int(int64(cut.Rate))
			w.Int(int64(cut.Shift))
		}
	}
	m.cells.Write(w)
	return w.Finish(), nil
}

func (a *Axis) write(w *envelope.Writer) {
	w.Int(int64(a.Column))
	if a.Categorical() {
		w.Int(categoricalAxis)
	} else {
		w.Int(numericAxis)
	}
	w.Int(int64(len(a.Knots)))
	w.Floats(a.Knots...)
	for _, position := range a.Positions {
		w.Int(int64(position))
	}
}

// UnmarshalBinary loads a saved map into a zero value. Damaged data is ErrFormat.
func (m *Map) UnmarshalBinary(data []byte) error {
	r := envelope.Open(data, envelope.TableGrids, m != nil && m.empty())
	inputs := r.Int("the number of inputs", 1, table.MaxColumns)
	axes := readAxes(r, inputs)
	list := readGrids(r, len(axes))
	cells := grids.ReadCells(r, len(list))
	if err := r.Close(); err != nil {
		return err
	}
	*m = *New(inputs, axes, list, cells)
	return nil
}

func readAxes(r *envelope.Reader, inputs int) []Axis {
	var axes []Axis
	next := 0
	for range r.Int("the number of axes", 1, inputs) {
		a := readAxis(r, next, inputs-1)
		if !r.OK() {
			return nil
		}
		axes = append(axes, a)
		next = a.Column + 1
	}
	return axes
}

func readAxis(r *envelope.Reader, first, last int) Axis {
	a := Axis{Column: r.Int("an axis's column", first, last)}
	kind := r.Int("an axis's kind", numericAxis, categoricalAxis)
	a.Knots = r.Floats(r.Int("the number of knots", 1, table.MaxOutputs), 1)
	for k := 1; k < len(a.Knots); k++ {
		r.Require(a.Knots[k-1] < a.Knots[k], "the knots do not rise")
	}
	if kind == categoricalAxis {
		return a
	}
	r.Require(len(a.Knots) > 1, "a curve has one knot")
	position := 0
	for range a.Knots {
		position = r.Int("a position", position, Span)
		a.Positions = append(a.Positions, uint32(position))
	}
	return a
}

func readGrids(r *envelope.Reader, axes int) []Grid {
	var list []Grid
	for range r.Int("the number of grids", 1, grids.MaxCells) {
		grid := readGrid(r, axes)
		if !r.OK() {
			return nil
		}
		list = append(list, grid)
	}
	return list
}

func readGrid(r *envelope.Reader, axes int) Grid {
	var grid Grid
	next := 0
	for range r.Int("the number of cuts", 1, axes) {
		axis := r.Int("a cut's axis", next, axes-1)
		rate, shift := r.Int64(), r.Int64()
		r.Require(rate >= MinRate && rate <= MaxRate, "a rate is out of range")
		r.Require(shift >= 0 && shift <= math.MaxUint32, "a shift is out of range")
		grid = append(grid, Cut{axis, uint64(rate), uint32(shift)})
		next = axis + 1
	}
	return grid
}
