package train

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff/internal/hyper"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/scale"
	"github.com/rff/rff/learn/internal/solve"
)

// A Result is a trained function, and how such a function did on held-out rows.
type Result struct {
	Function   Function
	Grids      *Grids       // to add to it, or nil
	Importance []float64    // for each column of the matrix
	Search     hyper.Search // that would start at what was chosen

	HeldOut     []int       // rows of the matrix, ascending
	Predictions matrix.View // for each of those, its targets or the probability of each class
	Loss        float64     // of those: the mean squared error, or the log loss
	Clipped     int         // rows with a lone outlier
}

// report returns the result of a calibrated function, the cross-validation that stands for it, and any grids.
func (t *trainer) report(f Function, validated *crossFit, b *blend) (Result, error) {
	importance, err := t.importance(f, validated, b)
	if err != nil {
		return Result{}, err
	}
	pool := t.newPooling()
	result := Result{Function: b.function(f), Grids: b.grids(), Importance: importance, Clipped: t.clipped}
	pool.expand(&result)
	if len(t.validation.rows) == 0 {
		result.Loss = stat.Entropy(pool.shares)
		return result, nil
	}

	scores := validated.scores
	if b != nil {
		scores = b.scores
	}
	predictions, loss, err := t.predictHeldOut(scores, pool)
	result.Loss = loss
	place := make([]int, t.data.rows.Len()) // of each row among those held out, from 1
	for i, row := range t.validation.rows {
		if t.validation.isUniform[i] {
			place[row] = i + 1
		}
	}
	var values []float64
	for row, c := range t.units.CaseOf {
		if c < 0 {
			continue
		}
		if at := place[t.validation.split.First[c]]; at > 0 {
			result.HeldOut = append(result.HeldOut, row)
			values = append(values, predictions.Row(at-1)...)
		}
	}
	result.Predictions = matrix.Shaped(len(result.HeldOut), predictions.Cols, values)
	return result, err
}

// predictHeldOut turns scores into targets or probabilities, and returns their loss in the targets' own units.
func (t *trainer) predictHeldOut(scores matrix.View, pool pooling) (predictions matrix.View, loss float64, err error) {
	v := t.validation
	predictions = matrix.New(scores.Rows, max(t.Classes, len(v.moments)))
	var losses scale.Moments
	var buf []float64
	p := make([]float64, v.classes)
	for i, row := range v.rows {
		c, dst := v.cases[row], predictions.Row(i)
		if v.classes > 0 {
			solve.Softmax(p, scores.Row(i))
			for k, class := range t.units.Pool {
				dst[k] = p[class] * pool.within[k]
			}
			losses.Add(-math.Log(max(dst[t.ClassOf(c.Row)], math.SmallestNonzeroFloat64)), v.weight(i))
			continue
		}
		for k, score := range scores.Row(i) {
			mean, deviation := v.units(k)
			dst[k] = mean + deviation*score
		}
		y, err := t.Y.Block(c.Row, c.Row+1, &buf)
		if err != nil {
			return predictions, 0, err
		}
		distance := floats.Distance(dst, y.Row(0), 2)
		losses.Add(distance*distance/float64(len(dst)), v.weight(i))
	}
	return predictions, losses.Mean(), t.run.Ctx.Err()
}

// A pooling relates a model's classes to the network's, in which those of one unit each may be pooled.
type pooling struct {
	pool           []int32
	classes        int       // of the network
	shares, within []float64 // of each class: in all the weight, and in that of its pool
}

func (t *trainer) newPooling() pooling {
	p := pooling{pool: t.units.Pool, classes: t.units.Classes(), shares: make([]float64, t.Classes)}
	if t.Classes == 0 {
		return p
	}
	ofPools := make([]float64, p.classes)
	for row, c := range t.data.targets.cases {
		share := t.data.targets.weights[row] / float64(t.data.rows.Len())
		p.shares[t.ClassOf(c.Row)] += share
		ofPools[c.Class] += share
	}
	for k, class := range p.pool {
		p.within = append(p.within, p.shares[k]/ofPools[class])
	}
	return p
}

// expand gives each pooled class the logit of its pool, plus the logarithm of its share in that.
func (p pooling) expand(r *Result) {
	if p.classes == len(p.pool) {
		return
	}
	rowsOf := func(pooled matrix.View) matrix.View {
		all := matrix.New(len(p.pool), pooled.Cols)
		for k, class := range p.pool {
			if output := int(class) - (p.classes - pooled.Rows); output >= 0 { // the first of two classes has a logit of 0
				copy(all.Row(k), pooled.Row(output))
			}
		}
		return all
	}
	f := &r.Function
	f.Intercepts = rowsOf(matrix.Shaped(len(f.Intercepts), 1, f.Intercepts)).Data
	for k, share := range p.within {
		f.Intercepts[k] += math.Log(share)
	}
	f.Coef = rowsOf(f.Coef)
	if r.Grids != nil {
		r.Grids.Coef = rowsOf(r.Grids.Coef)
	}
}
