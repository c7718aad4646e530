package learn

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/envelope"
)

// givens keeps the precision I + ZᵀZ as UᵀDU, with U unit upper triangular, and θ = U times
// the mean. A row is rotated into them by Gentleman's Givens rotations without square roots
// ("Least squares computations by Givens transformations without square roots", 1973).
//
// That is a QR factorisation of all the rows, so it is as accurate as one, however little the
// noise. Updating the covariance instead would subtract numbers that agree ever more closely.
type givens struct {
	f     int
	state []float64 // for each k: D[k], row k of U past its diagonal, and θ[k]
	work  []float64 // f + 1
}

func newGivens(f int, state []float64) *givens { return &givens{f, state, make([]float64, f+1)} }

func (g *givens) row(k int) []float64 { return g.state[k*(g.f+1)-k*(k-1)/2:][:g.f+1-k] }

func (g *givens) reset() *givens {
	for k := range g.f {
		g.row(k)[0] = 1
	}
	return g
}

func (g *givens) valid() bool {
	for k := range g.f {
		if g.row(k)[0] < 1 {
			return false
		}
	}
	return true
}

func (g *givens) Save(out *envelope.Writer) { out.Floats(g.state...) }

func (g *givens) Add(z []float64, y float64) error {
	if err := checkObservation(z, y); err != nil {
		return err
	}
	copy(g.work, z)
	g.work[g.f] = y
	weight := 1.0 // of what is left of the row
	for k := range g.f {
		pivot, rest, row := g.work[k], g.work[k+1:], g.row(k)
		if pivot == 0 {
			continue
		}
		u := row[1:]
		d := row[0] + weight*pivot*pivot
		c, s := row[0]/d, weight*pivot/d
		row[0] = d
		weight *= c
		if c > 0.25 { // otherwise this quicker form cancels (Fletcher and Powell, 1974)
			floats.AddScaled(rest, -pivot, u)
			floats.AddScaled(u, s, rest)
			continue
		}
		for j, v := range rest {
			rest[j], u[j] = v-pivot*u[j], c*u[j]+s*v
		}
	}
	return nil
}

// Predict solves Uᵀv = z. The variance is then vᵀD⁻¹v, and the mean v·θ.
func (g *givens) Predict(z []float64) (mean, variance float64) {
	copy(g.work, z)
	for k := range g.f {
		if v := g.work[k]; v != 0 {
			row := g.row(k)
			last := len(row) - 1
			floats.AddScaled(g.work[k+1:g.f], -v, row[1:last])
			mean += v * row[last]
			variance += v * v / row[0]
		}
	}
	return mean, variance
}

func (g *givens) Mean() []float64 { return g.solve(make([]float64, g.f)) }

func (g *givens) Draw(rnd *rand.Rand) ([]float64, error) {
	noise := make([]float64, g.f)
	for k := range noise {
		noise[k] = rnd.NormFloat64() / math.Sqrt(g.row(k)[0])
	}
	return g.solve(noise), nil
}

// solve replaces w by U⁻¹(θ + w).
func (g *givens) solve(w []float64) []float64 {
	for k := g.f - 1; k >= 0; k-- {
		row := g.row(k)
		last := len(row) - 1
		w[k] += row[last] - floats.Dot(row[1:last], w[k+1:])
	}
	return w
}
