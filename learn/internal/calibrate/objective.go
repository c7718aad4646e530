package calibrate

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
)

// An objective is the log loss of held-out rows, less the logarithm of the prior.
type objective struct {
	run job.Run
	HeldOut
	knots []float64
	doubt float64
}

// terms are a loss with its gradient, and the lower triangle of its Fisher information.
type terms struct {
	loss      float64
	gradient  []float64
	curvature matrix.View
}

func newTerms(n int) terms { return terms{0, make([]float64, n), matrix.New(n, n)} }

// A point is a link, with the objective's terms by the logarithms of its slopes.
type point struct {
	logSlopes []float64
	link      *Link
	terms
}

func (o objective) evaluate(logSlopes []float64) (*point, error) {
	const scoresPerTask = 1 << 12 // some hundred microseconds
	slopes := make([]float64, len(logSlopes))
	for j, v := range logSlopes {
		slopes[j] = math.Exp(v)
	}
	p := &point{logSlopes, newLink(o.knots, slopes, o.doubt), newTerms(len(slopes))}
	rows, step := len(o.Classes), parallel.Blocks(scoresPerTask, o.classes())
	parts := make([]terms, parallel.Blocks(rows, step))
	parallel.Each(parallel.Workers(o.run.Workers), rows, step, func(lo, hi int) { parts[lo/step] = o.logLoss(p.link, lo, hi) })
	for _, part := range parts {
		p.loss += part.loss
		floats.Add(p.gradient, part.gradient)
		floats.Add(p.curvature.Data, part.curvature.Data)
	}
	floats.Mul(p.gradient, slopes)
	for j, slope := range slopes {
		floats.Mul(p.curvature.Row(j), slopes)
		floats.Scale(slope, p.curvature.Row(j))
	}
	p.addPrior()
	return p, o.run.Ctx.Err()
}

func (p *point) addPrior() {
	n := float64(len(p.logSlopes))
	level := (floats.Sum(p.logSlopes)/n - math.Log(usualSlope)) / levelSpread
	p.loss += level * level / 2
	floats.AddConst(level/(n*levelSpread), p.gradient)
	floats.AddConst(1/(n*n*levelSpread*levelSpread), p.curvature.Data)
	const precision = 1 / (bendSpread * bendSpread)
	for j := 1; j < len(p.logSlopes); j++ {
		bend := p.logSlopes[j] - p.logSlopes[j-1]
		p.loss += precision * bend * bend / 2
		p.gradient[j] += precision * bend
		p.gradient[j-1] -= precision * bend
		p.curvature.Row(j)[j] += precision
		p.curvature.Row(j - 1)[j-1] += precision
		p.curvature.Row(j)[j-1] -= precision
	}
}

// logLoss returns the terms of the rows [lo, hi), by the slopes. A logit is linear in those: its derivative φ is the
// width of each earlier segment, and the offset in its own. A row's gradient is then E φ less its class's φ, and its information Cov φ.
func (o objective) logLoss(l *Link, lo, hi int) terms {
	n := len(l.slopes)
	sum := newTerms(n)
	p, offsets, segments := make([]float64, o.classes()), make([]float64, o.classes()), make([]int, o.classes())
	moments := matrix.New(3, n)
	mass, mean, square := moments.Row(0), moments.Row(1), moments.Row(2)
	for i := lo; i < hi; i++ {
		class, weight := o.Classes[i], o.Weights[i]
		p[0] = 0
		copy(p[len(p)-o.Scores.Cols:], o.Scores.Row(i))
		for k, score := range p {
			segments[k], offsets[k] = l.locate(score)
			p[k] = l.at(segments[k], offsets[k])
		}
		normaliser := floats.LogSumExp(p)
		sum.loss += weight * (normaliser - p[class])
		for k, logit := range p {
			p[k] = math.Exp(logit - normaliser)
		}

		clear(moments.Data)
		for k, j := range segments {
			mass[j] += p[k]
			mean[j] += p[k] * offsets[k]
			square[j] += p[k] * offsets[k] * offsets[k]
		}
		var beyond float64 // the probability of the later segments
		for j := n - 1; j >= 0; j-- {
			mean[j] += beyond * l.width(j)
			square[j] += beyond * l.width(j) * l.width(j)
			beyond += mass[j]
		}
		floats.AddScaled(sum.gradient, weight, mean)
		sum.gradient[segments[class]] -= weight * offsets[class]
		for j := range segments[class] {
			sum.gradient[j] -= weight * l.width(j)
		}
		for j := range n {
			row := sum.curvature.Row(j)
			for k := range j {
				row[k] += weight * mean[j] * (l.width(k) - mean[k])
			}
			row[j] += weight * (square[j] - mean[j]*mean[j])
		}
	}
	return sum
}
