package learn

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/errs"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/matrix"
)

// kalman is the Kalman filter for weights that follow a stationary AR(1) process: before
// each row, w becomes sqrt(1 - f) w + sqrt(f) e, for a fresh standard normal e. So the mean m
// and the covariance P first move to
//
//	sqrt(1 - f) m  and  (1 - f) P + f I
//
// This is the "back to the prior" forgetting of Van Vaerenbergh, Lázaro-Gredilla and
// Santamaría (2012). Discounting the precision, as recursive least squares does, would let the
// variance grow without limit wherever no rows fall.
//
// No factor of P follows that step in O(F²). But the step keeps P's eigenvalues above f, and
// shrinks old rounding errors, so P itself is safe to hold, but for a sharpRow.
type kalman struct {
	forgetting float64
	state      []float64 // scale, mean and lower, in that order

	scale *float64 // P is this times Q, so that forgetting needs no pass over it
	mean  []float64
	lower []float64 // each row of Q, up to its diagonal
	gain  []float64 // scratch
	last  sharpRow
}

func newKalman(f int, forgetting float64, state []float64) *kalman {
	return &kalman{forgetting, state, &state[0], state[1 : 1+f], state[1+f:], make([]float64, f), newSharpRow(f)}
}

func (k *kalman) row(i int) []float64 { return k.lower[i*(i+1)/2:][:i+1] }

func (k *kalman) reset() *kalman {
	*k.scale = 1
	for i := range k.mean {
		k.row(i)[i] = 1
	}
	return k
}

const minKalmanScale = 0x1p-100

func (k *kalman) valid() bool { return *k.scale >= minKalmanScale && *k.scale <= 1 }

func (k *kalman) Save(out *envelope.Writer) {
	out.Floats(k.state...)
	k.last.save(out)
}

func (k *kalman) Add(z []float64, y float64) error {
	if err := checkObservation(z, y); err != nil {
		return err
	}
	// The gain Pz and the residual are those after forgetting, but nothing changes until they are known to be finite.
	f, g := k.forgetting, k.gain
	scale, shrink := *k.scale*(1-f), math.Sqrt(1-f)
	for i := range g {
		row := k.row(i)
		g[i] = floats.Dot(row, z[:i+1])
		floats.AddScaled(g[:i], z[i], row[:i])
	}
	floats.Scale(scale, g)
	floats.AddScaled(g, f, z)
	variance := 1 + max(floats.Dot(z, g), 0)
	residual := y - shrink*floats.Dot(z, k.mean)
	if !errs.Finite(variance) || !errs.Finite(residual*floats.Norm(g, math.Inf(1))) {
		return errs.NonFinite("the update overflows; rescale x or y")
	}

	if scale < minKalmanScale {
		k.absorb(scale)
		scale = 1
	}
	*k.scale = scale
	k.last.set(z, g)
	floats.Scale(shrink, k.mean)
	floats.AddScaled(k.mean, residual/variance, g)
	for i := range g {
		row := k.row(i)
		row[i] += f / scale
		floats.AddScaled(row, -g[i]/variance/scale, g[:i+1])
	}
	return nil
}

// absorb multiplies Q by scale. Elements that have all but died out become 0, since
// subnormal numbers are slow.
func (k *kalman) absorb(scale float64) {
	for i, v := range k.lower {
		k.lower[i] = scale * v
		if math.Abs(k.lower[i]) < 0x1p-400 {
			k.lower[i] = 0
		}
	}
}

func (k *kalman) Predict(z []float64) (mean, variance float64) {
	rest := k.gain
	alongLast := k.last.split(rest, z)
	for i, v := range rest {
		if v != 0 {
			row := k.row(i)
			variance += v * (2*floats.Dot(row[:i], rest[:i]) + row[i]*v)
		}
	}
	return floats.Dot(z, k.mean), *k.scale*variance + alongLast
}

func (k *kalman) Mean() []float64 { return slices.Clone(k.mean) }

// Draw factorises P, in O(F³). Where the last row had almost no noise, P is singular to
// rounding, and gets the least jitter that mends it.
func (k *kalman) Draw(rnd *rand.Rand) ([]float64, error) {
	p := matrix.New(len(k.mean), len(k.mean))
	for i := range p.Rows {
		floats.ScaleTo(p.Row(i)[:i+1], *k.scale, k.row(i))
	}
	for _, jitter := range []float64{0, 1e-14, 1e-12, 1e-10} {
		l, ok := linalg.Serial.Cholesky(p, jitter)
		if !ok {
			continue
		}
		w, noise := make([]float64, len(k.mean)), k.gain
		for i := range w {
			noise[i] = rnd.NormFloat64()
			w[i] = floats.Dot(l.Row(i)[:i+1], noise[:i+1])
		}
		k.last.redraw(w, rnd)
		floats.Add(w, k.mean)
		return w, nil
	}
	return nil, errs.NonFinite("the covariance is lost in rounding; raise NoiseVariance or Forgetting")
}
