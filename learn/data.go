package learn

import (
	"cmp"
	"maps"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/simd"
	"github.com/rff/rff/internal/stream"
)

// targets are what a ridge fit aims at: a matrix, or coded labels.
type targets struct {
	name       string
	isLabels   bool
	rows, cols int
	fill       func(dst matrix.View, first int) error
}

func (t targets) match(rows int) error {
	if t.rows != rows || t.cols < 1 {
		return errs.Shape("%s is %d x %d, but x has %d rows", t.name, t.rows, t.cols, rows)
	}
	return nil
}

func matrixTargets(y mat.Matrix) (targets, error) {
	src, err := matrix.OpenAny("y", y)
	if err != nil {
		return targets{}, err
	}
	var buf []float64
	return targets{"y", false, src.Rows, src.Cols, func(dst matrix.View, first int) error {
		b, err := src.FiniteBlock(first, first+dst.Rows, &buf)
		if err == nil {
			matrix.Copy(dst, b)
		}
		return err
	}}, nil
}

// outputsFor is the number of scores: one for two classes, else one each.
func outputsFor(classes []int) int {
	if len(classes) == 2 {
		return 1
	}
	return len(classes)
}

// labelTargets codes each class as +1 against -1 for the rest. classes are sorted.
func labelTargets(labels, classes []int) targets {
	return targets{"labels", true, len(labels), outputsFor(classes), func(dst matrix.View, first int) error {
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
	}}
}

// classesOf returns the distinct labels, sorted.
func classesOf(labels []int, rows int) ([]int, error) {
	if len(labels) != rows {
		return nil, errs.Shape("there are %d labels for the %d rows of x", len(labels), rows)
	}
	seen := make(map[int]struct{})
	for _, label := range labels {
		seen[label] = struct{}{}
	}
	classes := slices.Sorted(maps.Keys(seen))
	return classes, checkClasses(classes)
}

func checkClasses(classes []int) error {
	switch {
	case len(classes) < 2:
		return errs.Parameter("a classifier needs at least two classes, and has %v", classes)
	case len(classes) > limit.RidgeWidth:
		return errs.TooLarge("there are %d classes; the limit is %d", len(classes), limit.RidgeWidth)
	case len(slices.Compact(slices.Sorted(slices.Values(classes)))) < len(classes):
		return errs.Parameter("a class is listed twice")
	}
	return nil
}

// A dataset yields blocks of rows, each row its features followed by its targets.
type dataset struct {
	*stream.Stream
	targets  targets
	features int
	buf      []float64
}

// open checks the map and x, and holds the map to the run's workers.
func (r run) open(m rff.Transformer, x mat.Matrix) (*dataset, error) {
	s, err := stream.Open(r.limit(m), x)
	if err != nil {
		return nil, err
	}
	_, s.Bounded = m.(*rff.FeatureMap)
	return &dataset{Stream: s, features: m.OutputDim()}, nil
}

func (d *dataset) setTargets(t targets) error {
	d.targets = t
	return t.match(d.Rows)
}

// blockRows fills a few MiB, and with the row that statistics.add appends, whole
// slabs of the product. It depends on the widths alone, so that results do too.
func (d *dataset) blockRows() int {
	return 256*min(16, max(1, (1<<11)/(d.features+d.targets.cols))) - 1
}

// largest keeps every sum of squares finite.
const largest = 1e140

// block returns the rows from first on, above one spare row.
func (d *dataset) block(first int) (matrix.View, error) {
	rows, f := min(d.blockRows(), d.Rows-first), d.features
	width := f + d.targets.cols
	b := matrix.Reuse(&d.buf, rows+1, (width+7)&^7) // rows start on cache lines
	b.Cols = width
	z, y := b.Slice(0, rows, 0, f), b.Slice(0, rows, f, width)
	if err := cmp.Or(d.Features(z, first), d.targets.fill(y, first)); err != nil {
		return b, err
	}
	if d.Bounded {
		return b, squarable(d.targets.name, first, y)
	}
	return b, cmp.Or(squarable("the map's output", first, z), squarable(d.targets.name, first, y))
}

func squarable(name string, first int, v matrix.View) error {
	for i := range v.Rows {
		if row := v.Row(i); !simd.Within(row, largest) {
			j := slices.IndexFunc(row, func(v float64) bool { return v > largest || v < -largest })
			return &errs.CellError{Name: name, Row: first + i, Col: j, Value: row[j], Why: "too large to square; rescale the data"}
		}
	}
	return nil
}

// each visits every block, and reports it as a stage of the run.
func (d *dataset) each(r run, stage string, visit func(block matrix.View)) error {
	for first := 0; first < d.Rows; first += d.blockRows() {
		b, err := d.block(first)
		if err != nil {
			return err
		}
		visit(b)
		if err := r.report(stage, first+b.Rows-1, d.Rows); err != nil {
			return err
		}
	}
	return nil
}
