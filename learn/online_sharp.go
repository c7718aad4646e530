package learn

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/envelope"
)

// A sharpRow is the last row z of a Kalman filter, if it told so much that the covariance P has
// only rounding left along it. A feature as large as a time in milliseconds does that.
//
// With g = P⁻z, for the covariance P⁻ before the row, and s = z·g, the variance of z·w is now
// s/(1 + s). Any r with r·g = 0 gives an r·w that is independent of it, and whose variance P does hold.
// Forgetting covers the rounding again, so only the last row matters.
type sharpRow struct {
	// All are 0 if the last row was not sharp.
	z, g []float64
	s    float64
}

// leastSharp is the s at which an update leaves P twelve bits along the row.
const leastSharp = 1 << 40

func newSharpRow(f int) sharpRow { return sharpRow{z: make([]float64, f), g: make([]float64, f)} }

func (r *sharpRow) set(z, g []float64) {
	r.s = floats.Dot(z, g)
	if r.s < leastSharp {
		clear(r.z)
		clear(r.g)
		r.s = 0
		return
	}
	copy(r.z, z)
	copy(r.g, g)
}

// split sets rest to the part of some features that is independent of the row, and returns
// the variance of the other part.
func (r *sharpRow) split(rest, features []float64) float64 {
	if r.s == 0 {
		copy(rest, features)
		return 0
	}
	c := floats.Dot(features, r.g) / r.s
	floats.AddScaledTo(rest, features, -c, r.z)
	return c * c * (r.s / (1 + r.s))
}

// redraw gives w, a draw from N(0, P), its true variance along the row.
func (r *sharpRow) redraw(w []float64, rnd *rand.Rand) {
	if r.s == 0 {
		return
	}
	value := math.Sqrt(r.s/(1+r.s)) * rnd.NormFloat64()
	floats.AddScaled(w, (value-floats.Dot(r.z, w))/r.s, r.g)
}

func (r *sharpRow) save(out *envelope.Writer) {
	out.Floats(r.z...)
	out.Floats(r.g...)
}

func (r *sharpRow) load(in *envelope.Reader) {
	if in.EndsBefore(4) {
		return
	}
	in.FloatsTo(r.z)
	in.FloatsTo(r.g)
	r.s = floats.Dot(r.z, r.g)
	// Half, since another CPU may round the sum otherwise.
	in.Require(r.s == 0 || r.s >= leastSharp/2 && r.s <= math.MaxFloat64, "the last row is out of range")
}
