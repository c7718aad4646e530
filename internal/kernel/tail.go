package kernel

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/random"
)

// SampleWithTail fills the rows of w, which are zero, with frequencies of k by importance
// sampling, and returns their weights: the mean of weight cos(w·δ) is unbiased for the
// kernel. Half are ordinary draws. The others are spread over the tail, out to a
// probability of about 1e-12, which ordinary draws would never reach.
//
// Each frequency has one variate that decides how far out it is. With p its own density
// and q the tail's, the weight is p over the mixture of the two: Veach's balance heuristic.
func (k *Kernel) SampleWithTail(w matrix.View, rnd *rand.Rand) (weights []float64) {
	var plain, tailed []spectrum
	var tails []tail
	for _, factor := range appendFactors(nil, k.spectrum) {
		if t, ok := factor.tail(); ok {
			tailed = append(tailed, factor)
			tails = append(tails, t)
		} else {
			plain = append(plain, factor)
		}
	}
	weights = make([]float64, w.Rows)
	ordinary := &variates{rnd: rnd}
	scratch := make([]float64, w.Cols)
	inTail := w.Rows / 2
	share := float64(inTail) / float64(w.Rows)
	for j := range weights {
		for _, factor := range plain {
			factor.draw(w.Row(j), ordinary)
		}
		if len(tails) == 0 {
			weights[j] = 1
			continue
		}
		chosen := rnd.IntN(len(tails))
		for i, factor := range tailed {
			if i != chosen {
				factor.draw(w.Row(j), ordinary)
			}
		}
		t := tails[chosen]
		logVariate := t.from + (t.to-t.from)*(float64(j)+random.Open(rnd))/float64(inTail) // one in each stratum
		if j >= inTail {
			logVariate = t.draw(rnd)
		}
		t.add(w.Row(j), math.Exp(logVariate), rnd, scratch)
		weights[j] = 1 / (1 - share + share*t.densityRatio(logVariate))
	}
	return weights
}

func appendFactors(factors []spectrum, s spectrum) []spectrum {
	p, ok := s.(product)
	if !ok {
		return append(factors, s)
	}
	for _, factor := range p {
		factors = appendFactors(factors, factor.spectrum)
	}
	return factors
}

// A tail draws a spectrum's frequencies given one positive variate, which sets their size.
type tail struct {
	from, to   float64                      // the logarithms of the variate that make up the tail
	draw       func(rnd *rand.Rand) float64 // the logarithm, from its own distribution
	logDensity func(float64) float64        // of the logarithm
	// add adds a frequency to w, given the variate. scratch is as long as w.
	add func(w []float64, variate float64, rnd *rand.Rand, scratch []float64)
}

// densityRatio is q/p.
func (t tail) densityRatio(logVariate float64) float64 {
	if t.from <= logVariate && logVariate <= t.to {
		return math.Exp(-t.logDensity(logVariate)) / (t.to - t.from)
	}
	return 0
}

const (
	// tailDepth is minus the logarithm of the probability at which a tail ends.
	tailDepth = 28
	// heavyReach is the logarithm of the most radians for a length scale that a heavy tail
	// goes out to. Further would cost the phases of rows far from 0 their digits.
	heavyReach = 9
)

func gammaTail(shape float64) tail {
	logNorm, _ := math.Lgamma(shape)
	return tail{
		draw:       func(rnd *rand.Rand) float64 { return math.Log(random.Gamma(rnd, shape)) },
		logDensity: func(v float64) float64 { return shape*v - math.Exp(v) - logNorm },
	}
}

// radiusTail is for a spectrum that is isotropic. Its variate is half the squared length
// of the normal vector, at its large values.
func radiusTail(s spectrum) (tail, bool) {
	mixture, ok := s.isotropic()
	if !ok {
		return tail{}, false
	}
	n := mixture.axes.numActive()
	shape := float64(n) / 2
	t := gammaTail(shape)
	t.from = math.Log(shape)
	t.to = math.Log(shape + tailDepth + math.Sqrt(2*tailDepth*shape))
	t.add = func(w []float64, variate float64, rnd *rand.Rand, scratch []float64) {
		direction := scratch[:n]
		for i := range direction {
			direction[i] = rnd.NormFloat64()
		}
		length := mixture.scale(&variates{rnd: rnd}) * math.Sqrt(2*variate) / floats.Norm(direction, 2)
		for i, scale := range mixture.axes.active {
			w[i] += length * direction[0] * scale
			direction = direction[1:]
		}
	}
	return t, n > 0
}

// columnTail is for a spectrum with n independent columns. Its variate is the probability
// of a larger frequency in one of them, which is uniform, at its small values.
func columnTail(s spectrum, n int, depth float64) (tail, bool) {
	return tail{
		from:       -depth,
		draw:       func(rnd *rand.Rand) float64 { return math.Log(random.Open(rnd)) },
		logDensity: func(v float64) float64 { return v },
		add: func(w []float64, variate float64, rnd *rand.Rand, scratch []float64) {
			point := scratch[:n]
			for i := range point {
				point[i] = random.Open(rnd)
			}
			far := rnd.IntN(n)
			point[far] = 0.5 + math.Copysign(0.5-variate/2, point[far]-0.5)
			s.draw(w, &variates{point: point})
		},
	}, n > 0
}
