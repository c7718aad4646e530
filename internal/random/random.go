// Package random is the one place that chooses a generator, and holds the
// draws that math/rand/v2 lacks. On one kind of build, a seed must give the same
// map in every release, so none of these algorithms may change.
package random

import (
	"math"
	"math/rand/v2"

	exprand "golang.org/x/exp/rand" //nolint:staticcheck // Deprecated, but its PCG defines what a Seed means.

	"github.com/rff/rff/internal/errs"
)

// Seeded returns the default generator: x/exp/rand's 128-bit PCG.
func Seeded(seed uint64) *rand.Rand { return rand.New(exprand.NewSource(seed)) }

// New returns the generator that a configuration's Seed and Src ask for.
func New(seed uint64, src rand.Source) (*rand.Rand, error) {
	if src == nil {
		return Seeded(seed), nil
	}
	if seed != 0 {
		return nil, errs.Parameter("both Seed and Src are set; set one")
	}
	return rand.New(src), errs.NotNil("Src", src)
}

// Open returns a uniform draw that is never 0 or 1.
func Open(rnd *rand.Rand) float64 { return (float64(rnd.Uint64()>>12) + 0.5) * 0x1p-52 }

// Gamma draws from the Gamma distribution of unit scale, by Marsaglia and Tsang's
// squeeze. For tiny shapes the draw can underflow to 0.
func Gamma(rnd *rand.Rand, shape float64) float64 {
	if shape < 1 {
		return Gamma(rnd, shape+1) * math.Exp(math.Log(Open(rnd))/shape)
	}
	d := shape - 1.0/3
	c := 1 / (3 * math.Sqrt(d))
	for {
		x := rnd.NormFloat64()
		if c*x <= -1 {
			continue
		}
		logV := 3 * math.Log1p(c*x)
		// Past 1e12 the test is all rounding, and passes with probability 1 - 1/(36 d).
		if d > 1e12 || math.Log(Open(rnd)) < x*x/2+d*(logV-math.Expm1(logV)) {
			return d * math.Exp(logV)
		}
	}
}

// Chi draws the length of a standard normal vector of n elements.
func Chi(rnd *rand.Rand, n int) float64 { return math.Sqrt(2 * Gamma(rnd, float64(n)/2)) }

// Prefix returns the first k elements of a random permutation of [0, n), in
// O(k) time and memory.
func Prefix(rnd *rand.Rand, n, k int) []int {
	out, moved := make([]int, k), make(map[int]int)
	at := func(i int) int {
		if v, ok := moved[i]; ok {
			return v
		}
		return i
	}
	for i := range out {
		j := i + int(rnd.Uint64N(uint64(n-i)))
		out[i] = at(j)
		moved[j] = at(i)
	}
	return out
}
