package solve

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	kit "github.com/rff/rff/internal/testkit"
)

func TestRareRowsAreFewAndHoldTheVariance(t *testing.T) {
	const n = 5000
	for name, c := range map[string]struct {
		every  int
		height float64
		isRare bool
	}{
		"a normal target":       {1000, 0, false},
		"a few large values":    {1000, 100, true},
		"one in two hundred":    {200, -1e9, true},
		"too many to miss":      {50, 100, false},
		"too small to dominate": {1000, 10, false},
	} {
		y := kit.Normal(1, n, 3)
		for i := range n {
			y.Set(i, 0, 7) // a constant target has no say, and neither have units
			y.Set(i, 1, 1e30*y.At(i, 1))
			if i%c.every == 0 {
				y.Set(i, 2, y.At(i, 2)+c.height)
			}
		}
		d := data(kit.Normal(2, n, 1), y, nil)
		rare := kit.Must(FindRare(d))
		for i := range n {
			if rare.Has(i) != (c.isRare && i%c.every == 0) {
				t.Fatalf("%s: row %d is rare: %v", name, i, rare.Has(i))
			}
		}

		// A sample has all the rare rows, and its weights stand for all rows. Each kind is off by a draw for each rare row at most.
		rows, weights := rare.sample(d.Features, 1000)
		var found int
		var ofRare float64
		for k, i := range rows {
			if rare.Has(i) {
				found++
				ofRare += weights[k]
			}
		}
		kit.Near(t, name+": the sample's weight", floats.Sum(weights), n, 0.03*n)
		if want := n / c.every; c.isRare && (found != want || math.Abs(ofRare/float64(want)-1) > 0.125) {
			t.Errorf("%s: the sample has %d of %d rare rows, with the weight %g", name, found, want, ofRare)
		}
	}
}
