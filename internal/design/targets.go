package design

import (
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/simd"
)

// MaxValue is the largest feature or target. It keeps every sum of squares finite.
const MaxValue = 1e140

// Squarable checks a block, whose first row has the given number, against MaxValue.
func Squarable(name string, first int, v matrix.View) error {
	for i := range v.Rows {
		if row := v.Row(i); !simd.Within(row, MaxValue) {
			j := slices.IndexFunc(row, func(v float64) bool { return !(v <= MaxValue && v >= -MaxValue) })
			return TooLarge(name, first+i, j, row[j])
		}
	}
	return nil
}

// TooLarge is the error for a value past MaxValue.
func TooLarge(name string, row, col int, v float64) error {
	return &errs.CellError{Name: name, Row: row, Col: col, Value: v, Why: "too large to square; rescale the data"}
}

// squarable checks the features of the rows from first on, unless the map vouches for them.
func (f *Features) squarable(z matrix.View, first int) error {
	if f.Map.Bounded {
		return nil
	}
	return f.renumber(Squarable("the map's output", 0, z), first)
}

// Targets are what a least-squares fit aims at: a matrix, or coded labels.
type Targets struct {
	Name       string
	Rows, Cols int
	IsLabels   bool
	// The targets as they were given: one of the two is nil.
	Values *matrix.Source
	Labels []int
	// Fill sets dst to the rows from first on, and checks them.
	Fill func(dst matrix.View, first int) error
}

// MatrixTargets reads the targets from y.
func MatrixTargets(y mat.Matrix) (Targets, error) {
	src, err := matrix.OpenAny("y", y)
	if err != nil {
		return Targets{}, err
	}
	return Targets{Name: "y", Rows: src.Rows, Cols: src.Cols, Values: src, Fill: func(dst matrix.View, first int) error {
		var buf []float64
		b, err := src.Block(first, first+dst.Rows, &buf)
		if err != nil {
			return err
		}
		matrix.Copy(dst, b)
		return Squarable("y", first, dst)
	}}, nil
}

// Outputs is the number of scores of a classifier: one for two classes, else one each.
func Outputs(classes int) int {
	if classes == 2 {
		return 1
	}
	return classes
}

// LabelTargets codes each class as +1 against -1 for the rest. classes are sorted.
func LabelTargets(labels, classes []int) Targets {
	fill := func(dst matrix.View, first int) error {
		for i := range dst.Rows {
			class, known := slices.BinarySearch(classes, labels[first+i])
			if !known {
				return errs.Parameter("the label of row %d is %d, which is not one of the classes", first+i, labels[first+i])
			}
			row := dst.Row(i)
			for k := range row {
				row[k] = -1
			}
			if k := class - (len(classes) - len(row)); k >= 0 {
				row[k] = 1
			}
		}
		return nil
	}
	return Targets{Name: "labels", Rows: len(labels), Cols: Outputs(len(classes)), IsLabels: true, Labels: labels, Fill: fill}
}

// Match requires a target for each row of x.
func (t Targets) Match(rows int) error {
	if t.Rows != rows || t.Cols < 1 {
		return errs.Shape("%s is %d x %d, but x has %d rows", t.Name, t.Rows, t.Cols, rows)
	}
	return nil
}

// Data are features with the targets of their input's rows. The zero Targets are none.
type Data struct {
	*Features
	Targets Targets
}

// FillTargets sets dst to the targets of the rows from first on.
func (d Data) FillTargets(dst matrix.View, first int) error {
	if d.index == nil {
		return d.Targets.Fill(dst, first)
	}
	for k, i := range d.index[first:][:dst.Rows] {
		if err := d.Targets.Fill(dst.Slice(k, k+1, 0, dst.Cols), i); err != nil {
			return err
		}
	}
	return nil
}

// FillRows sets block to the checked rows [z y] from first on.
func (d Data) FillRows(block matrix.View, first int) error {
	z := block.Slice(0, block.Rows, 0, d.Cols)
	if err := d.Fill(z, first); err != nil {
		return err
	}
	if d.Targets.Cols > 0 {
		if err := d.FillTargets(block.Slice(0, block.Rows, d.Cols, block.Cols), first); err != nil {
			return err
		}
	}
	return d.squarable(z, first)
}

// blockRows fills a few MiB, and with the spare row whole slabs of a product. It
// depends on the widths alone, so that results do too.
func (d Data) blockRows() int { return 256*min(16, max(1, (1<<11)/(d.Cols+d.Targets.Cols))) - 1 }

// EachBlock visits checked blocks of the rows [z y], which visit may overwrite. The
// last row of a block is spare, and holds no data.
func (d Data) EachBlock(visit func(first int, block matrix.View) error) error {
	s := scratchPool.Get().(*scratch)
	defer scratchPool.Put(s)
	width := d.Cols + d.Targets.Cols
	for first := 0; first < d.Rows; first += d.blockRows() {
		rows := min(d.blockRows(), d.Rows-first)
		block := matrix.Padded(&s.features, rows+1, width)
		if err := d.FillRows(block.Slice(0, rows, 0, width), first); err != nil {
			return err
		}
		if err := visit(first, block); err != nil {
			return err
		}
	}
	return nil
}
