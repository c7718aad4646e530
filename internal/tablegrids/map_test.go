package tablegrids_test

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/conformance"
	"github.com/rff/rff/internal/grids"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/matrix"
	. "github.com/rff/rff/internal/tablegrids"
	"github.com/rff/rff/internal/testkit"
)

// A table of four columns: a number, one that is ignored, a category and another number.
var (
	axes = []Axis{
		{Column: 0, Knots: []float64{-1, 0, 2}, Positions: []uint32{0, Span / 2, Span}},
		{Column: 2, Knots: []float64{-7, 0, 0.5}},
		{Column: 3, Knots: []float64{-math.MaxFloat64, math.MaxFloat64}, Positions: []uint32{0, Span}},
	}
	list = []Grid{
		{{Axis: 0, Rate: MinRate, Shift: math.MaxUint32}},
		{{Axis: 0, Rate: 5 * MinRate, Shift: 1 << 30}, {Axis: 1, Rate: MaxRate}},
		{{Axis: 1, Rate: MaxRate}, {Axis: 2, Rate: 2 * MinRate, Shift: 1 << 31}},
	}
)

// rows returns every combination of some values of the columns that count.
func rows(numbers, codes []float64) *mat.Dense {
	var data []float64
	for i, number := range numbers {
		for _, code := range codes {
			data = append(data, number, 9, code, float64(i%3-1)*1.5e308)
		}
	}
	return mat.NewDense(len(data)/4, 4, data)
}

var finiteRows = rows([]float64{-3, -0.6, -0.1, 0, 0.3, 1.1, 1.9, 4}, []float64{-7, 0, 0.5})

// mapOf numbers the cells that the rows of x fall in.
func mapOf(x *mat.Dense, list []Grid) *Map {
	var keys []uint64
	first := []int32{0}
	for _, grid := range list {
		var own []uint64
		for i := range x.RawMatrix().Rows {
			var sum uint64
			for _, cut := range grid {
				a := &axes[cut.Axis]
				sum += cut.Bin(a.Position(x.At(i, a.Column))) * grids.Multiplier(cut.Axis)
			}
			own = append(own, grids.Key(sum))
		}
		slices.Sort(own)
		keys = append(keys, slices.Compact(own)...)
		first = append(first, int32(len(keys)))
	}
	return New(4, axes, list, grids.NewCells(keys, first))
}

// cellsOf names the cell of a row in each grid, worked out by hand in floating point.
func cellsOf(x []float64) []string {
	place := min(max((1+x[0])/2, 0), 0.5) + min(max(x[0]/4, 0), 0.5)
	code := x[2]
	if !math.IsNaN(code) && !slices.Contains(axes[1].Knots, code) {
		code = math.Inf(1)
	}
	return []string{
		fmt.Sprint(math.Ceil(place)),
		fmt.Sprint(math.Floor(5*place+0.25), code),
		fmt.Sprint(code, math.Floor(x[3]/math.MaxFloat64+1.5)),
	}
}

func TestRowsMeetInTheirCells(t *testing.T) {
	fitted := rows([]float64{-3, -0.6, math.NaN(), 0, 0.3, 1.1, 4}, []float64{-7, 0, math.NaN()})
	others := rows([]float64{1.9, math.NaN(), -1, -0.9, 0.1, 2}, []float64{-7, 0.5, 3, math.NaN(), 0})
	m := mapOf(fitted, list)
	var shared mat.Dense
	shared.Mul(testkit.Must(m.Transform(nil, others)), testkit.Must(m.Transform(nil, fitted)).T())
	want := mat.DenseCopyOf(&shared)
	want.Apply(func(i, j int, _ float64) (share float64) {
		theirs := cellsOf(fitted.RawRowView(j))
		for k, cell := range cellsOf(others.RawRowView(i)) {
			if cell == theirs[k] {
				share += 1.0 / 3
			}
		}
		return share
	}, want)
	testkit.Close(t, "the share of the grids", &shared, want, 1e-15)
}

func TestConformance(t *testing.T) {
	x := mat.DenseCopyOf(finiteRows)
	x.SetCol(3, make([]float64, x.RawMatrix().Rows))
	conformance.Run(t, mapOf(x.Slice(0, 18, 0, 4).(*mat.Dense), list), x, conformance.TakesNaN, conformance.NoJacobian)
}

// The file pins the format and the cells' keys.
func TestGolden(t *testing.T) {
	x := rows([]float64{-3, -0.6, math.NaN(), 1.1}, []float64{-7, 3, math.NaN()})
	fresh := mapOf(x, list)
	data := testkit.Golden("v3-table-grids.rff", func() []byte { return testkit.Must(fresh.MarshalBinary()) })
	testkit.CheckFormat[Map](t, data)

	var want []float64
	testkit.Must(0, json.Unmarshal(testkit.Golden("v3-table-grids.json", func() []byte {
		return testkit.Must(json.Marshal(testkit.Must(fresh.Transform(nil, x)).RawMatrix().Data))
	}), &want))
	for _, m := range []*Map{testkit.Must(testkit.Load[Map](data)), fresh} {
		testkit.Close(t, "the features", testkit.Must(m.Transform(nil, x)), mat.NewDense(12, len(want)/12, want), 0)
	}
}

func FuzzMap(f *testing.F) {
	testkit.Fuzz(f, func(t *testing.T, m *Map) {
		x, coef := testkit.Normal(1, 1, m.InputDim()), testkit.Normal(2, 1, m.OutputDim())
		got := matrix.New(1, 1)
		testkit.Must(0, testkit.Must(maps.Of(m).Product(matrix.Of(coef), false)).Apply(got, matrix.Of(x)))
		testkit.Near(t, "the product", got.Data[0], mat.Dot(coef.RowView(0), testkit.Must(m.Transform(nil, x)).RowView(0)), 1e-9)
	})
}

// fineMap has a grid with too many bins for a directory, and is fitted on rows with missing values.
func fineMap() (*Map, *mat.Dense) {
	x := rows([]float64{-3, -0.6, math.NaN(), 0, 0.3, 1.1, 4}, []float64{-7, 3, 0.5, math.NaN()})
	fine := Grid{{Axis: 0, Rate: 3000 * MinRate, Shift: 7}, {Axis: 1, Rate: MaxRate}}
	return mapOf(x.Slice(0, 22, 0, 4).(*mat.Dense), slices.Insert(slices.Clone(list), 1, fine)), x
}

func TestProductAgreesWithTheFeatures(t *testing.T) {
	m, x := fineMap()
	coef := testkit.Normal(1, 6, m.OutputDim())
	var want mat.Dense
	want.Mul(testkit.Must(m.Transform(nil, x)), coef.T())
	got := matrix.New(x.RawMatrix().Rows, 6)
	testkit.Must(0, testkit.Must(maps.Of(m).Product(matrix.Of(coef), false)).Apply(got, matrix.Of(x)))
	testkit.Close(t, "the product", matrix.Dense(got), &want, 1e-14)
}

func TestSwapAgreesWithAChangedRow(t *testing.T) {
	m, x := fineMap()
	n, d := x.Dims()
	s := m.NewSwapper()
	pair := s.NewPair()
	for i := range n * n {
		own, other := x.RawRowView(i/n), x.RawRowView(i%n)
		s.SetOwn(pair, own)
		s.SetOther(pair, other)
		for column := range d {
			got := testkit.Must(m.TransformRow(nil, own))
			s.Swap(pair, column, func(from, to int32) {
				if from != grids.None {
					got[from] = 0
				}
				if to != grids.None {
					got[to] = m.Value()
				}
			})
			changed := slices.Clone(own)
			changed[column] = other[column]
			if !slices.Equal(got, testkit.Must(m.TransformRow(nil, changed))) {
				t.Fatalf("%v with column %d of %v has other cells", own, column, other)
			}
		}
	}
}
