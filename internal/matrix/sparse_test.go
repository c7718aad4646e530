package matrix

import (
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/internal/errs"
	kit "github.com/rff/rff/internal/testkit"
)

// shuffledRows is kit.Shuffled with access by row.
type shuffledRows struct{ kit.Shuffled }

func (s shuffledRows) DoRowNonZero(row int, visit func(i, j int, v float64)) {
	s.DoNonZero(func(i, j int, v float64) {
		if i == row {
			visit(i, j, v)
		}
	})
}

func TestSparseRowsHaveTheSameBitsInAnyOrder(t *testing.T) {
	for _, cols := range []int{1, 7, 60} { // the last is sorted in another way
		x := kit.Normal(1, 5, cols)
		clear(x.RawRowView(2))
		shuffled := kit.Shuffled{Scattered: kit.Scattered{M: x}, Rand: kit.Rand(1)}
		want := kit.Must(kit.Must(Open("x", shuffled, 0)).Copy())
		kit.Close(t, "the sums", Dense(want), x, 1e-14)

		sources := map[string]*Source{"indexed": kit.Must(Open("x", shuffled, 0)), "by row": kit.Must(Open("x", shuffledRows{shuffled}, 0))}
		for name, room := range map[string]int{"no room": 1, "too little room": 6*cols - 1, "just room": 6 * cols, "room": 6*cols + 3} {
			sources[name] = kit.Must(kit.Must(Open("x", shuffled, 0)).StagedIn(New(5, room)))
		}
		for name, s := range sources {
			var b Sparse
			kit.Must(0, s.SparseBlock(0, 5, &b))
			kit.Close(t, name, &b, Dense(want), 0)
			kit.Close(t, name+", densely", Dense(kit.Must(s.Copy())), Dense(want), 0)
			if b.Len() != 4*cols || !slices.IsSortedFunc(b.Row(4), compareEntries) {
				t.Errorf("%s: %d entries, and the last row is %v", name, b.Len(), b.Row(4))
			}
		}
	}
}

// outOfBounds lists an entry outside itself.
type outOfBounds struct{ mat.Matrix }

func (outOfBounds) DoNonZero(visit func(i, j int, v float64)) {
	visit(1, 1, 1)
	visit(2, 0, 1)
}

func TestAnEntryOutsideTheMatrixIsRefused(t *testing.T) {
	open := func() *Source { return kit.Must(Open("x", outOfBounds{mat.NewDense(2, 2, nil)}, 0)) }
	for _, err := range []error{kit.Err(open().Copy()), open().SparseBlock(0, 1, new(Sparse)), kit.Err(open().StagedIn(New(2, 4)))} {
		kit.Is(t, err, errs.ErrShape, "row 2, column 0")
	}
}
