package solve

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
)

// A row's leave-one-out residual is its residual over 1 - h, and its leverage h takes F² multiply-adds at each alpha. Probes
// estimate that in a few F, by the random projections of Kline, Saggio and Sølvsten (2020).
//
// A probe is a further target of standard normal noise, whose coefficients are drawn from the prior that alpha stands for and
// shrunk towards those. Its fitted value at a row has the variance h, and its residual, independently, 1 - h.

// probeCount leaves 1 - h a relative error of about h/3, which averages out over the rows.
const probeCount = 32

// A probing is a search for alpha by leave-one-out error, with leverages from probes.
type probing struct {
	data    Data
	targets centredTargets
	scales  []float64 // of the targets
	given   []float64

	probed     design.Data // the features, the scaled targets and the probes
	meanWeight float64     // of a row, in which the probes are measured
	prior      matrix.View // standard normal, with a row for each probe

	rows    []int     // that are left out
	weights []float64 // of those, in the loss
}

// newProbing takes data whose rows have weights only if they have units.
func newProbing(r job.Run, d Data, given []float64) (*probing, error) {
	targets, err := readTargets(r, d.Data)
	if err != nil {
		return nil, err
	}
	p := &probing{data: d, targets: targets, given: given, meanWeight: d.TotalWeight() / float64(d.Rows)}
	for _, variance := range targets.variances {
		_, exponent := math.Frexp(math.Sqrt(variance))
		p.scales = append(p.scales, math.Ldexp(1, exponent))
	}
	p.prior = matrix.New(probeCount, d.Cols)
	rnd := rand.New(rand.NewPCG(0, 0))
	for j := range p.prior.Data {
		p.prior.Data[j] = rnd.NormFloat64()
	}
	p.probed = design.Data{Features: d.Reweighted(d.Weights), Targets: design.Targets{Cols: len(p.scales) + probeCount, Fill: p.fill}}
	p.rows, p.weights = d.judgedRows(true)
	return p, p.probed.Keep(r, 0)
}

// unitOf returns the number and the weight of the unit of a row of the input, and the share of it that is left out at a time.
func (p *probing) unitOf(inputRow int) (number int, weight, share float64) {
	u := p.data.units
	if u == nil {
		return inputRow, 1, 1
	}
	c := int(u.CaseOf[inputRow])
	return int(u.Cases[c].Unit), u.LeftOut(c) * u.Cases[c].Count, 1 / u.Cases[c].Count
}

// fill sets dst to the scaled targets and the probes of the input's rows from first on. The rows of a unit
// have the same probes, so that they have the leverage of one row of their total weight.
func (p *probing) fill(dst matrix.View, first int) error {
	y := dst.Slice(0, dst.Rows, 0, len(p.scales))
	if err := p.data.Targets.Fill(y, first); err != nil {
		return err
	}
	p.targets.centre(y)
	var source rand.PCG
	rnd := rand.New(&source)
	for i := range dst.Rows {
		floats.Div(y.Row(i), p.scales)
		number, weight, _ := p.unitOf(first + i)
		source.Seed(uint64(number), 1)
		deviation, probes := p.deviation(weight), dst.Row(i)[y.Cols:]
		for k := range probes {
			probes[k] = deviation * rnd.NormFloat64()
		}
	}
	return nil
}

// deviation is that of the probes of a unit of some weight. One that is too light to count has a bounded one.
func (p *probing) deviation(weight float64) float64 {
	const lightest = 1e-200
	return 1 / math.Sqrt(max(weight/p.meanWeight, lightest))
}

// A choice is the outcome of a search.
type choice struct {
	alpha      float64
	parameters matrix.View // of the centred targets; the zero View if the system is singular at every alpha
	leastLoss  float64     // of any target that varies, as a share of its variance
}

// choose finds the best of some alphas, for the equations of the probed data.
func (p *probing) choose(r job.Run, e *design.Equations, alphas []float64) (choice, error) {
	curve := p.newCurve(alphas)
	fits := make([]matrix.View, len(alphas))
	criterion := func(a int) float64 {
		if fits[a].Rows == 0 {
			return math.Inf(1)
		}
		return curve.Criterion(a)
	}
	const elements = 1 << 23 // of the parameters that one pass judges: 64 MiB
	outputs := p.probed.Targets.Cols
	best, err := bisect(r, len(alphas), e.Features(), criterion, func(round []int) error {
		for some := range slices.Chunk(round, max(1, elements/outputs/e.Features())) {
			parameters := p.probed.NewParameters(len(some) * outputs)
			err := eachFactor(r, e, alphas, some, func(r job.Run, k int, factor design.Factor) error {
				fits[some[k]] = parameters.Slice(k*outputs, (k+1)*outputs, 0, parameters.Cols)
				return p.solve(r, fits[some[k]], e, factor, alphas[some[k]])
			})
			if err != nil {
				return err
			}
			if err := p.leaveOut(r, curve, some, parameters); err != nil {
				return err
			}
			for a, best := 0, argmin(len(alphas), criterion); a < len(fits); a++ {
				if a != best {
					fits[a].Data = nil // so that its memory can be collected
				}
			}
		}
		return nil
	})
	if err != nil || fits[best].Rows == 0 {
		return choice{alpha: alphas[best]}, err
	}
	if err := p.data.checkJudged(curve, best); err != nil {
		return choice{}, err
	}
	c := choice{alphas[best], matrix.Clone(fits[best].Slice(0, len(p.scales), 0, fits[best].Cols)), 1}
	for t, scale := range p.scales {
		floats.Scale(scale, c.parameters.Row(t))
		if p.targets.variances[t] > 0 {
			c.leastLoss = min(c.leastLoss, curve.at(best)[t].truncated.Loss)
		}
	}
	return c, nil
}

func (p *probing) newCurve(alphas []float64) Curve {
	return newCurve(alphas, p.targets.variances, p.data.Targets.IsLabels, p.data.units)
}

// solve sets parameters to the fits of the scaled targets and of the probes.
func (p *probing) solve(r job.Run, parameters matrix.View, e *design.Equations, factor design.Factor, alpha float64) error {
	f, mean := e.Features(), e.Mean()
	coef := parameters.Slice(0, parameters.Rows, 0, f)
	matrix.Copy(coef, e.CrossMoments)
	for k := range probeCount {
		floats.AddScaled(coef.Row(len(p.scales)+k), math.Sqrt(alpha)*math.Sqrt(p.meanWeight), p.prior.Row(k))
	}
	err := factor.Solve(r, coef)
	for k := range coef.Rows {
		parameters.Row(k)[f] = mean[f+k] - floats.Dot(coef.Row(k), mean[:f])
	}
	return err
}

// leaveOut adds the judged rows to the curve at some of its alphas, whose fits are one below another in parameters.
func (p *probing) leaveOut(r job.Run, curve Curve, alphas []int, parameters matrix.View) error {
	d, total := p.probed, p.data.TotalWeight()
	if len(p.rows) < d.Rows {
		d.Features = d.Subset(p.rows)
	}
	outputs, targets := d.Targets.Cols, len(p.scales)
	var parts [design.MaxParts]Curve
	err := d.Pass(r, matrix.View{}, parameters, func(part, first int, scores matrix.View) {
		if parts[part].errors == nil {
			parts[part] = p.newCurve(make([]float64, len(alphas)))
		}
		y, residuals := matrix.New(scores.Rows, outputs), make([]float64, targets)
		_ = d.FillTargets(y, first) // readTargets has had the error
		for i := range y.Rows {
			_, weight, share := p.unitOf(d.InputRow(first + i))
			centred, probes := y.Row(i)[:targets], y.Row(i)[targets:]
			floats.Mul(centred, p.scales)
			for k := range alphas {
				fitted := scores.Row(i)[k*outputs:][:outputs]
				growth := leaveOutGrowth(probes, fitted[targets:], p.deviation(weight), share)
				if !(growth < 1/leastRest) {
					parts[part].exclude(k)
					continue
				}
				for t, v := range centred {
					residuals[t] = growth * (v - p.scales[t]*fitted[t])
				}
				parts[part].add(k, p.weights[first+i]/total, residuals, centred)
			}
		}
	})
	for _, part := range parts {
		for k := range part.Alphas {
			curve.merge(alphas[k], part.at(k))
		}
	}
	return err
}

// leaveOutGrowth estimates 1/(1 - h), for the leverage h of a share of a unit, so that its square is unbiased where the share is 1.
// The odds h/(1 - h) are a ratio of variances, whose estimate has Fisher's distribution.
func leaveOutGrowth(probes, fitted []float64, deviation, share float64) float64 {
	var explained, left float64
	for k, v := range fitted {
		explained += (v / deviation) * (v / deviation)
		left += ((probes[k] - v) / deviation) * ((probes[k] - v) / deviation)
	}
	n := float64(len(probes))
	odds := explained / left * (n - 2) / n
	odds *= share / (1 + odds*(1-share))
	return math.Sqrt(1 + 2*odds + odds*odds*n*(n-4)/((n-2)*(n+2)))
}
