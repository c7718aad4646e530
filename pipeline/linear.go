package pipeline

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/limit"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/project"
	"github.com/rff/rff/internal/simd"
)

// Linear returns the map Ax + b, for the F x d matrix a and F values b, which it copies.
// A nil b is 0. It picks, centres, scales or mixes columns ahead of another map, or adds
// a trend beside one. An a that is mostly zeros costs only its nonzeros on each row. If it
// is sparse or banded, as a [mat.DiagDense] is, so does making the map.
//
// Like most maps it refuses NaN, also in a column that it does not use.
//
// An empty a, or a b of the wrong length, is [rff.ErrShape]. A value that is not finite
// is [rff.ErrNonFinite].
func Linear(a mat.Matrix, b []float64) (*Map, error) {
	src, err := matrix.Open("a", a, 0)
	if err != nil {
		return nil, err
	}
	if src.Rows > limit.Frequencies {
		return nil, errs.TooLarge("a has %d rows; the limit is %d", src.Rows, limit.Frequencies)
	}
	if b != nil && len(b) != src.Rows {
		return nil, errs.Mismatch("b has length %d, want one for each of the %d rows of a, or nil", len(b), src.Rows)
	}
	if err := errs.AllFinite("b", 0, b); err != nil {
		return nil, err
	}
	l := &linear{in: src.Cols, b: make([]float64, src.Rows)}
	copy(l.b, b)

	var nonzeros int64
	if err := eachNonzero(src, func(element) { nonzeros++ }); err != nil {
		return nil, err
	}
	if nonzeros*sparseCost > int64(src.Rows)*int64(src.Cols) {
		if err := limit.Map(src.Cols, "the number of rows of a", src.Rows); err != nil {
			return nil, err
		}
		l.dense = matrix.New(src.Rows, src.Cols)
		err = eachNonzero(src, func(e element) { l.dense.Row(e.row)[e.col] = e.value })
	} else {
		err = eachNonzero(src, func(e element) { l.elements = append(l.elements, e) })
		slices.SortFunc(l.elements, byColumn)
	}
	if err != nil {
		return nil, err
	}
	return l.finish(), nil
}

// sparseCost is about the number of SIMD multiply-adds that one indexed one is worth.
const sparseCost = 16

// An element is a nonzero of A.
type element struct {
	row, col int
	value    float64
}

func byColumn(a, b element) int { return cmp.Or(cmp.Compare(a.col, b.col), cmp.Compare(a.row, b.row)) }

// eachNonzero visits the nonzero elements of a matrix once each, and refuses any that is not finite.
func eachNonzero(src *matrix.Source, visit func(element)) error {
	return src.EachNonzeros(func(i int, entries []matrix.Entry) error {
		for _, e := range entries {
			visit(element{i, e.Col, e.Value})
		}
		return nil
	})
}

// linear runs Ax + b.
type linear struct {
	in       int
	b        []float64
	dense    matrix.View // A, or else its nonzeros are in
	elements []element   // in the order byColumn

	job project.Job[float64] // for a dense A
}

func (l *linear) isDense() bool { return l.dense.Data != nil }

// finish makes a Map of l, once its A and b are set.
func (l *linear) finish() *Map {
	if l.isDense() {
		l.job = project.Job[float64]{Projection: project.Linear(l.dense, l.b), Act: simd.NewActivation[float64](simd.Identity, 1), Workers: 1}
	}
	root := stage{in: l.in, out: len(l.b), Traits: maps.Traits{Concurrent: true}, runner: l}
	return &Map{tree: &tree{op: opLinear, linear: l, root: root}}
}

func (l *linear) fill(dst matrix.View, x block, workers int) (err error) {
	job := &l.job
	if workers > 1 {
		shared := l.job
		shared.Workers = workers
		job = &shared
	}
	switch {
	case !l.isDense() && x.sparse != nil:
		err = l.elementsOnSparse(dst, x.sparse)
	case !l.isDense():
		err = l.elementsOnDense(dst, x.dense)
	case x.sparse != nil:
		err = project.FromSparse(job, dst, x.sparse)
	case dst.Rows == 1:
		_, err = job.Row(dst.Row(0), x.dense.Row(0))
	default:
		err = job.Matrix(dst, x.dense)
	}
	if err != nil {
		return err
	}
	return matrix.Finite("Ax + b", 0, dst)
}

func (l *linear) elementsOnDense(dst, x matrix.View) error {
	if err := matrix.Finite("x", 0, x); err != nil {
		return err
	}
	for i := range dst.Rows {
		out, in := dst.Row(i), x.Row(i)
		copy(out, l.b)
		for _, e := range l.elements {
			out[e.row] += e.value * in[e.col]
		}
	}
	return nil
}

func (l *linear) elementsOnSparse(dst matrix.View, x *matrix.Sparse) error {
	for i := range dst.Rows {
		out := dst.Row(i)
		copy(out, l.b)
		for _, in := range x.Row(i) {
			if !errs.Finite(in.Value) {
				return &errs.CellError{Name: "x", Row: i, Col: in.Col, Value: in.Value}
			}
			k, _ := slices.BinarySearchFunc(l.elements, element{col: in.Col}, byColumn)
			for ; k < len(l.elements) && l.elements[k].col == in.Col; k++ {
				out[l.elements[k].row] += l.elements[k].value * in.Value
			}
		}
	}
	return nil
}

// jacobian copies A, for any x that has features.
func (l *linear) jacobian(dst matrix.View, x []float64) error {
	if err := l.fill(matrix.New(1, len(l.b)), blockOfRow(x), 1); err != nil {
		return err
	}
	if l.isDense() {
		matrix.Copy(dst, l.dense)
		return nil
	}
	for j := range dst.Rows {
		clear(dst.Row(j))
	}
	for _, e := range l.elements {
		dst.Row(e.row)[e.col] = e.value
	}
	return nil
}

func (l *linear) equal(o *linear) bool {
	return slices.Equal(l.b, o.b) && slices.Equal(l.dense.Data, o.dense.Data) && slices.Equal(l.elements, o.elements)
}
