// Package conformal turns held-out residuals into an interval for the next one, by split conformal
// prediction (Lei et al., 2018), with the evidence counted in independent units.
package conformal

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/rff/rff/internal/scale"
)

// A Residual is a held-out target less its prediction.
type Residual struct {
	Value, Weight float64
	Count         float64 // 1, unless it stands for this many independent cases
	Unit          int     // any name that those share which may depend on each other, such as their group or their day
}

// Residuals are one or more, of positive weights with a finite sum.
type Residuals []Residual

// A Reach is how far an interval extends on each side of its prediction.
type Reach struct{ Below, Above float64 }

// Even returns the same reach on both sides.
func Even(half float64) Reach { return Reach{half, half} }

// Times returns the reach of errors that are so many times as large.
func (r Reach) Times(factor float64) Reach {
	if factor == 0 { // also where r has overflowed
		return Reach{}
	}
	return Reach{r.Below * factor, r.Above * factor}
}

// InStep returns the reach of the sum of two errors that always go together.
func (r Reach) InStep(other Reach) Reach { return Reach{r.Below + other.Below, r.Above + other.Above} }

// Plus returns the reach of the sum of two independent errors.
func (r Reach) Plus(other Reach) Reach {
	if other == (Reach{}) { // as for nearly every column that is served
		return r
	}
	return Reach{math.Hypot(r.Below, other.Below), math.Hypot(r.Above, other.Above)}
}

// Less undoes Plus, down to 0.
func (r Reach) Less(other Reach) Reach {
	leg := func(hypotenuse, known float64) float64 {
		if known == 0 {
			return hypotenuse
		}
		return math.Sqrt(max(hypotenuse-known, 0)) * math.Sqrt(hypotenuse+known)
	}
	return Reach{leg(r.Below, other.Below), leg(r.Above, other.Above)}
}

// Miss returns what a residual needs added to the reach, with its sign, to be held. It is 0 if it is held already.
func (r Reach) Miss(residual float64) float64 {
	miss := Reach{max(0, -residual), max(0, residual)}.Less(r)
	return miss.Above - miss.Below
}

// Needed returns the evidence from which ranks alone give a coverage, with a residual to spare in each tail.
func Needed(coverage float64) float64 { return math.Round(2/(1-coverage)) - 1 }

// Reach returns the interval that holds a share coverage of new residuals.
//
// Among m independent residuals it is that of rank ⌈(m+1) coverage⌉, once each is divided by the length of its tail.
// Where m is too few for ranks, it is Student's prediction interval with m degrees of freedom, or the plain quantile if that is wider.
func (rs Residuals) Reach(coverage float64) Reach {
	m := math.Round(rs.Evidence())
	if m < Needed(coverage) {
		student := distuv.StudentsT{Sigma: 1, Nu: m}.Quantile((1 + coverage) / 2)
		return Even(max(student*rs.RMS(), rs.quantile(coverage, math.Abs)))
	}
	shape := rs.shape(coverage, m)
	const rounding = 1e-9
	rank := math.Ceil((m+1)*coverage - rounding)
	return shape.Times(rs.quantile(rank/m, func(v float64) float64 { return max(-v/shape.Below, v/shape.Above) }))
}

// shape returns the relative lengths of the two tails, which are positive. It shrinks them towards each
// other, as if priorTail more residuals lay beyond each and had shown no skew.
func (rs Residuals) shape(coverage, evidence float64) Reach {
	const priorTail = 5
	tail := (1 - coverage) / 2
	below := max(0, rs.quantile(1-tail, func(v float64) float64 { return -v }))
	above := max(0, rs.quantile(1-tail, func(v float64) float64 { return v }))
	if below+above == 0 {
		return Even(1)
	}
	trust := tail * evidence / (tail*evidence + priorTail)
	skew := trust * (above - below) / (above + below)
	return Reach{1 - skew, 1 + skew}
}

// quantile returns the least score that a share p of the weight does not exceed. Unlike gonum's it allows for rounding in the sums.
func (rs Residuals) quantile(p float64, score func(float64) float64) float64 {
	const rounding = 1e-12
	scores := slices.Clone(rs)
	for i := range scores {
		scores[i].Value = score(scores[i].Value)
	}
	slices.SortFunc(scores, func(a, b Residual) int { return cmp.Compare(a.Value, b.Value) })
	wanted := (p - rounding) * rs.total()
	for _, s := range scores {
		wanted -= s.Weight
		if wanted <= 0 {
			return s.Value
		}
	}
	return scores[len(scores)-1].Value
}

func (rs Residuals) total() (weight float64) {
	for _, r := range rs {
		weight += r.Weight
	}
	return weight
}

// ExceedChance takes the amounts by which some intervals missed, with 0 for a hit. It
// reports whether the misses are more than a coverage allows, by two standard errors.
func (rs Residuals) ExceedChance(coverage float64) bool {
	missed := 0.0
	for _, r := range rs {
		if r.Value != 0 {
			missed += r.Weight
		}
	}
	return missed/rs.total() > 1-coverage+2*math.Sqrt(coverage*(1-coverage)/rs.Evidence())
}

// RMS returns the root of their weighted mean square.
func (rs Residuals) RMS() float64 {
	var moments scale.Moments
	for _, r := range rs {
		moments.Add(r.Value, r.Weight)
	}
	return math.Hypot(moments.Mean(), moments.Deviation())
}

// Evidence returns the number of independent residuals that these are worth. That is the number of units if those of a unit
// go together, in value or in size, and the number of residuals if they do not. Kish's design effect says where between it lies.
func (rs Residuals) Evidence() float64 {
	rms, total := rs.RMS(), rs.total()
	meanSize := 0.0
	for _, r := range rs {
		meanSize += r.Weight / total * math.Abs(r.Value)
	}
	ofRows, ofUnits := rs.squaredSums(func(float64) float64 { return 1 })
	const rounding = 1e-20
	effect := 1.0
	for _, score := range []func(float64) float64{
		func(v float64) float64 { return v / rms },
		func(v float64) float64 { return (math.Abs(v) - meanSize) / rms },
	} {
		if apart, together := rs.squaredSums(score); apart > rounding*ofRows {
			effect = max(effect, together/apart)
		}
	}
	return 1 / min(ofRows*effect, ofUnits)
}

// squaredSums returns two estimates of the variance of the weighted mean of a score whose own mean is 0:
// if the residuals are independent, and if only their units are.
func (rs Residuals) squaredSums(score func(float64) float64) (apart, together float64) {
	total := rs.total()
	sums := map[int]float64{}
	for _, r := range rs {
		term := r.Weight / total * score(r.Value) / math.Sqrt(r.Count)
		apart += term * term
		sums[r.Unit] += term
	}
	for _, r := range rs { // in a fixed order
		together += sums[r.Unit] * sums[r.Unit]
		delete(sums, r.Unit)
	}
	return apart, together
}
