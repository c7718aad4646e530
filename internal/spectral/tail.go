package spectral

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/random"
)

// SampleWithTail fills the rows of w, which are zero, with frequencies of l by importance
// sampling, and returns their weights: the mean of weight cos(w·δ) is unbiased for the
// kernel. Half are ordinary draws. The others are spread over the tail, out to a
// probability of about 1e-12, which ordinary draws would never reach.
//
// Each frequency has one variate that decides how far out it is. With p its own density
// and q the tail's, the weight is p over the mixture of the two: Veach's balance heuristic.
func SampleWithTail(w matrix.View, l Law, rnd *rand.Rand) (weights []float64) {
	var plain []Law
	var tails []tail
	for _, factor := range factorsOf(l) {
		if t, ok := tailOf(factor); ok {
			tails = append(tails, t)
		} else {
			plain = append(plain, factor)
		}
	}
	weights, ordinary := make([]float64, w.Rows), &variates{rnd: rnd}
	inTail := w.Rows / 2
	share := float64(inTail) / float64(w.Rows)
	for j := range weights {
		for _, factor := range plain {
			factor.add(w.Row(j), ordinary)
		}
		if weights[j] = 1; len(tails) == 0 {
			continue
		}
		chosen := rnd.IntN(len(tails))
		for i, t := range tails {
			if i != chosen {
				t.law.add(w.Row(j), ordinary)
			}
		}
		t := tails[chosen]
		logVariate := t.from + (t.to-t.from)*(float64(j)+random.Open(rnd))/float64(inTail) // one in each stratum
		if j >= inTail {
			logVariate = t.draw(rnd)
		}
		t.add(w.Row(j), math.Exp(logVariate), rnd)
		var ratio float64 // q/p
		if t.from <= logVariate && logVariate <= t.to {
			ratio = math.Exp(-t.logDensity(logVariate)) / (t.to - t.from)
		}
		weights[j] = 1 / (1 - share + share*ratio)
	}
	return weights
}

func factorsOf(l Law) (factors []Law) {
	product, ok := l.(productLaw)
	if !ok {
		return []Law{l}
	}
	for _, part := range product {
		factors = append(factors, factorsOf(part)...)
	}
	return factors
}

// A tail is a law whose frequencies can be drawn given one positive variate, which sets their size.
type tail struct {
	law        Law
	from, to   float64                                            // the logarithms of the variate that make up the tail
	draw       func(rnd *rand.Rand) float64                       // the logarithm, from its own law
	logDensity func(float64) float64                              // of the logarithm
	add        func(w []float64, variate float64, rnd *rand.Rand) // a frequency, given the variate
}

const (
	// tailDepth is minus the logarithm of the probability at which a tail ends.
	tailDepth = 28
	// heavyReach is the logarithm of the most radians for a length scale that a heavy tail
	// goes out to. Further would cost the phases of rows far from 0 their digits.
	heavyReach = 9
)

// tailOf reports false for a law whose frequencies are bounded or not known, and for a Sum of unlike parts.
func tailOf(l Law) (tail, bool) {
	if m, ok := l.(radialLaw[matern]); ok && m.kernel.nu < 10 { // beyond that it is all but Gaussian
		return maternTail(m), true
	}
	if mixture, ok := l.isotropic(); ok {
		return radiusTail(l, mixture)
	}
	switch l.(type) {
	case laplacianLaw:
		return columnTail(l, heavyReach)
	case cauchyLaw, periodicLaw:
		return columnTail(l, tailDepth)
	}
	return tail{}, false
}

func gammaTail(l Law, shape float64) tail {
	logNorm, _ := math.Lgamma(shape)
	return tail{
		law:        l,
		draw:       func(rnd *rand.Rand) float64 { return math.Log(random.Gamma(rnd, shape)) },
		logDensity: func(v float64) float64 { return shape*v - math.Exp(v) - logNorm },
	}
}

// maternTail has the Gamma variate that divides a Student's t, at its small values.
func maternTail(l radialLaw[matern]) tail {
	nu := l.kernel.nu
	t := gammaTail(l, nu)
	t.from, t.to = math.Log(nu)-min(tailDepth/nu+1, 2*heavyReach), math.Log(nu)
	t.add = func(w []float64, variate float64, rnd *rand.Rand) {
		deviation := min(math.Sqrt(nu/variate), maxMaternDeviation)
		for i, scale := range l.axes.active {
			w[i] += deviation * rnd.NormFloat64() * scale
		}
	}
	return t
}

// radiusTail has half the squared length of the normal vector, at its large values.
func radiusTail(l Law, mixture scaleMixture) (tail, bool) {
	n, _, _ := mixture.axes.summary()
	shape, direction := float64(n)/2, make([]float64, n)
	t := gammaTail(l, shape)
	t.from, t.to = math.Log(shape), math.Log(shape+tailDepth+math.Sqrt(2*tailDepth*shape))
	t.add = func(w []float64, variate float64, rnd *rand.Rand) {
		for i := range direction {
			direction[i] = rnd.NormFloat64()
		}
		rest := direction
		length := mixture.scale(&variates{rnd: rnd}) * math.Sqrt(2*variate) / floats.Norm(direction, 2)
		for i, scale := range mixture.axes.active {
			w[i], rest = w[i]+length*rest[0]*scale, rest[1:]
		}
	}
	return t, n > 0
}

// columnTail is for a law with independent columns. Its variate is the probability of
// a larger frequency in one of them, which is uniform, at its small values.
func columnTail(l Law, depth float64) (tail, bool) {
	n, _ := l.uniforms()
	point := make([]float64, n)
	return tail{
		law: l, from: -depth,
		draw:       func(rnd *rand.Rand) float64 { return math.Log(random.Open(rnd)) },
		logDensity: func(v float64) float64 { return v },
		add: func(w []float64, variate float64, rnd *rand.Rand) {
			for i := range point {
				point[i] = random.Open(rnd)
			}
			far := &point[rnd.IntN(n)]
			*far = 0.5 + math.Copysign(0.5-variate/2, *far-0.5)
			l.add(w, &variates{point: point})
		},
	}, n > 0
}
