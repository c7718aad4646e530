package matrix

import (
	"math"
	"slices"
	"testing"
	"unsafe"

	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/errs"
	kit "github.com/rff/rff/internal/testkit"
)

// forms adds float32 views to kit.Forms. float32 must hold the values of x.
func forms(x *mat.Dense) map[string]mat.Matrix {
	view := func(m mat.Matrix) mat.Matrix {
		rows, cols := m.Dims()
		g := blas32.General{Rows: rows, Cols: cols, Stride: cols + 2, Data: make([]float32, rows*(cols+2)-2)}
		for k := range rows * cols {
			g.Data[k/cols*g.Stride+k%cols] = float32(m.At(k/cols, k%cols))
		}
		return Float32(g)
	}
	all := kit.Forms(x)
	all["float32"], all["float32 transposed"] = view(x), view(x.T()).T()
	return all
}

func wholeNumbers(rows, cols int) *mat.Dense {
	x := kit.Normal(1, rows, cols)
	x.Apply(func(_, _ int, v float64) float64 { return math.Round(2 * v) }, x)
	return x
}

func TestEveryFormReadsAsTheSameRows(t *testing.T) {
	x := wholeNumbers(300, 5)
	for name, form := range forms(x) {
		s, buf := kit.Must(Open("x", form, 5)), []float64(nil)
		kit.Close(t, name+": Copy", Dense(kit.Must(s.Copy())), x, 0)
		kit.Close(t, name+": Block", Dense(kit.Must(s.Block(7, 20, &buf))), x.Slice(7, 20, 0, 5), 0)
		kit.Close(t, name+": Gather", Dense(kit.Must(s.Gather([]int{299, 0}))), kit.Dense(x.RawRowView(299), x.RawRowView(0)), 0)
	}
}

func TestTheCellThatIsNotFiniteIsNamed(t *testing.T) {
	x := wholeNumbers(300, 5)
	x.Set(290, 3, math.Inf(-1))
	for _, form := range forms(x) {
		kit.Is(t, kit.Err(kit.Must(Open("y", form, 0)).Copy()), errs.ErrNonFinite, "y is -Inf at row 290, column 3")
	}
}

func TestMalformedFloat32IsRefused(t *testing.T) {
	for _, g := range []blas32.General{
		{}, {Rows: -1, Cols: 3}, {Rows: 2, Cols: 3}, {Rows: 2, Cols: 3, Stride: -3, Data: make([]float32, 9)},
		{Rows: 2, Cols: 3, Stride: 2, Data: make([]float32, 9)}, {Rows: 2, Cols: 3, Stride: 3, Data: make([]float32, 5)},
		{Rows: math.MaxInt, Cols: 3, Stride: math.MaxInt, Data: make([]float32, 6)},
	} {
		kit.Is(t, kit.Err(Open("x", Float32(g), 0)), errs.ErrShape)
		kit.Is(t, kit.Err(Open("x", Float32(g).T(), 0)), errs.ErrShape)
	}
}

func TestAFloat32ViewOfTheDestinationOverlapsIt(t *testing.T) {
	data := make([]float64, 8)
	view := Float32(blas32.General{Rows: 2, Cols: 2, Stride: 2, Data: unsafe.Slice((*float32)(unsafe.Pointer(&data[3])), 4)})
	in := kit.Must(Open("x", view.T(), 2)).Region()
	kit.Is(t, kit.Err(Output(mat.NewDense(2, 2, data[4:]), 2, 2, in)), errs.ErrParameter, "overlap")
	kit.Must(Output(mat.NewDense(1, 3, data[5:]), 1, 3, in))
}

func TestOverlapAgreesWithComparingElements(t *testing.T) {
	rnd, data := kit.Rand(1), make([]float64, 60)
	draw := func() (Region, []int) {
		start, rows, cols := rnd.IntN(20), 1+rnd.IntN(4), 1+rnd.IntN(4)
		stride := cols + rnd.IntN(6)
		var elements []int
		for k := range rows * cols {
			elements = append(elements, start+k/cols*stride+k%cols)
		}
		return RegionOf(View{Rows: rows, Cols: cols, Stride: stride, Data: data[start:]}), elements
	}
	for range 3000 {
		a, ofA := draw()
		b, ofB := draw()
		if want := slices.ContainsFunc(ofA, func(k int) bool { return slices.Contains(ofB, k) }); (a.Apart(b) != nil) != want {
			t.Fatalf("%v and %v: want overlap %t", ofA, ofB, want)
		}
	}
}

func TestDestinations(t *testing.T) {
	given, reset := mat.NewDense(2, 3, nil), mat.NewDense(3, 3, nil)
	room := &reset.RawRowView(0)[0]
	reset.Reset()
	if kit.Must(Output(given, 2, 3)) != given || &kit.Must(Output(reset, 2, 3)).RawRowView(0)[0] != room {
		t.Error("the caller's memory was not used")
	}
	kit.Close(t, "a nil dst", kit.Must(Output(nil, 2, 3)), given, 0)
	kit.Is(t, kit.Err(Output(given, 3, 2)), errs.ErrShape, "3 x 2")
	kit.Is(t, kit.Err(Output(nil, 1<<20, 1<<20)), errs.ErrTooLarge)
	kit.Is(t, kit.Err(Vector([]int{}, 1, Region{})), errs.ErrShape)
}
