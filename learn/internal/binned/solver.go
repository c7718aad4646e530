package binned

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/simd"
	"github.com/rff/rff/learn/internal/solve"
)

// A solver fits ridge or logistic regression on a design, by stochastic dual coordinate ascent
// (Shalev-Shwartz and Zhang, JMLR 2013). A step solves for its own row exactly, so the cells that most
// rows share do not slow it, and a few passes are enough.
//
// Each row has a dual variable for each output, which at the optimum is its weighted residual over
// alpha. The coefficient of a cell is the sum of its rows' duals, times the weight of its grid.
type solver struct {
	*fit
	now, mean solution // the last iterate, and the mean of the last pass's

	scores, step         []float32
	logits, aims, shares []float64
	touched              float32 // keeps fetch's loads from being optimised away
}

// A fit is one member on the rows outside a fold.
type fit struct {
	*sample
	*design
	fold        int
	prior       []float32 // of those rows
	stride      int       // of the outputs, once padded
	gridWeights []float32 // those of the design
	seed        uint64    // of the order of the rows
	best        solution
}

// A solution has the outputs of each row in turn, and of each cell.
type solution struct{ duals, coef []float32 }

// lanes is the number of outputs that the inner loops keep in registers.
const lanes = 4

func (s *sample) newFit(d *design, fold int, seed uint64) *fit {
	f := &fit{sample: s, design: d, fold: fold, prior: s.priorWithout(fold), stride: s.stride(), seed: seed}
	for _, g := range d.grids {
		f.gridWeights = append(f.gridWeights, float32(g.weight))
	}
	return f
}

func (f *fit) newSolver() *solver {
	v := &solver{fit: f, now: f.newSolution(), mean: f.newSolution()}
	v.scores, v.step = make([]float32, v.stride), make([]float32, v.stride)
	v.logits, v.aims, v.shares = make([]float64, f.outputs), make([]float64, f.outputs), make([]float64, f.outputs)
	return v
}

// stride is the number of outputs, which for more than one is padded to whole lanes.
func (s *sample) stride() int {
	if s.outputs == 1 {
		return 1
	}
	return (s.outputs + lanes - 1) / lanes * lanes
}

func (f *fit) newSolution() solution {
	return solution{make([]float32, f.rows()*f.stride), simd.Make[float32](len(f.keys) * f.stride)}
}

// restart makes the last iterate 0.
func (v *solver) restart() {
	clear(v.now.duals)
	clear(v.now.coef)
}

func (v *solver) dualsOf(s solution, row int32) []float32 {
	return s.duals[int(row)*v.stride:][:v.stride]
}

// solve takes some passes from the last iterate, with an alpha for each target or one for the
// classes, and sets v.mean. An iterate leans towards the rows that it saw last, and the mean
// over a pass does not. Every call takes the rows in the same orders, so that the losses of two alphas differ by less noise.
func (v *solver) solve(r job.Run, alphas []float64, passes int) error {
	rows, rnd := v.without(v.fold), rand.New(rand.NewPCG(v.seed, 0))
	for range passes {
		copy(v.mean.duals, v.now.duals)
		rnd.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
		if err := v.pass(r.Ctx, rows, alphas); err != nil {
			return err
		}
	}
	return v.setCoef(r, v.mean)
}

func (v *solver) pass(ctx context.Context, rows []int32, alphas []float64) error {
	for i, row := range rows {
		if i%rowsPerCheck == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		if i%rowsPerFetch == 0 {
			v.touched = v.fetch(rows[i:min(i+rowsPerFetch, len(rows))])
		}
		if v.self[row] == 0 {
			continue
		}
		v.predict(v.scores, v.now.coef, row)
		if v.Classes == 0 {
			v.ridgeStep(row, alphas)
		} else {
			v.logisticStep(row, alphas[0])
		}
		remaining := 1 - float32(i)/float32(len(rows))
		duals, meanDuals := v.dualsOf(v.now, row), v.dualsOf(v.mean, row)
		for k, step := range v.step {
			duals[k] += step
			meanDuals[k] += remaining * step
		}
		v.add(v.now.coef, v.row(row), v.gridWeights, v.step)
		v.clearUnused(v.now.coef)
	}
	return nil
}

// rowsPerFetch have about as many cache lines as the L1 cache keeps beside the common cells.
const rowsPerFetch = 16

// fetch loads a value from each cache line that some rows' steps begin with, and returns
// the sum, so that the misses overlap instead of stalling the steps one by one.
func (v *solver) fetch(rows []int32) float32 {
	var cells int32
	var values float32
	for _, row := range rows {
		own := v.row(row)
		for k := 0; k < len(own); k += gridsPerBlock {
			cells += own[k]
		}
		cells += own[len(own)-1]
		values += v.self[row] + v.weights[row] + v.target(row)[0] + v.dualsOf(v.now, row)[0] + v.dualsOf(v.mean, row)[0]
	}
	return values + float32(cells)
}

// setCoef makes the coefficients of a solution follow its duals. A cell's sum is in the
// order of the rows, so it is the same however the grids are shared among the workers.
func (v *solver) setCoef(r job.Run, s solution) error {
	clear(s.coef)
	blocks := parallel.Blocks(len(v.grids), gridsPerBlock)
	workers := min(v.workersFor(r, len(v.grids)), blocks)
	parallel.Each(workers, len(v.grids), gridsPerBlock*parallel.Blocks(blocks, workers), func(lo, hi int) {
		for row := range int32(v.rows()) {
			if row%rowsPerCheck == 0 && r.Ctx.Err() != nil {
				return
			}
			v.add(s.coef, v.row(row)[lo:hi], v.gridWeights[lo:hi], v.dualsOf(s, row))
		}
	})
	v.clearUnused(s.coef)
	return r.Ctx.Err()
}

// curvature is a row's kernel with itself, or more if the row is light. That shortens its steps and
// leaves the optimum where it is. At a small alpha, a few passes of whole steps would heed all rows alike.
func (v *solver) curvature(row int32) float64 {
	return float64(v.self[row]) / float64(min(v.weights[row], 1))
}

// ridgeStep sets v.step to the change in a row's duals, given v.scores.
func (v *solver) ridgeStep(row int32, alphas []float64) {
	duals := v.dualsOf(v.now, row)
	for k, target := range v.target(row) {
		alpha := alphas[k] / float64(v.weights[row])
		residual := float64(target - v.prior[k] - v.scores[k])
		v.step[k] = float32((residual - alpha*float64(duals[k])) / (alpha + v.curvature(row)))
	}
}

// Newton's method for a row's logits moves none by more than newtonReach at a time, over which
// the curvature of the loss changes little. After a step under newtonTolerance, the next would hardly count.
const newtonReach, newtonTolerance, mostNewtonSteps = 1, 0.2, 20

// logisticStep is ridgeStep for the log loss. With c the row's curvature times its weight over alpha,
// the new logits u solve u + c p(u) = aims, which are the logits without the row, plus c times its label.
func (v *solver) logisticStep(row int32, alpha float64) {
	curvature := v.curvature(row)
	c := curvature * float64(v.weights[row]) / alpha
	duals := v.dualsOf(v.now, row)
	for k := range v.logits {
		v.logits[k] = float64(v.prior[k] + v.scores[k])
		v.aims[k] = v.logits[k] - curvature*float64(duals[k]) + c*v.aim(row, k)
	}
	for range mostNewtonSteps {
		if v.newtonStep(c) < newtonTolerance {
			break
		}
	}
	for k, logit := range v.logits {
		v.step[k] = float32((logit - float64(v.prior[k]+v.scores[k])) / curvature)
	}
}

// newtonStep moves v.logits, and returns the largest element of the whole step. The Jacobian is
// I + c (diag(p) - ppᵀ), which the formula of Sherman and Morrison inverts.
func (v *solver) newtonStep(c float64) float64 {
	p := v.shares
	probabilities(p, v.logits)
	var along, spread float64
	if len(p) == 1 {
		spread = 1 - p[0] // the part of the first class, whose logit is fixed
	}
	for k, logit := range v.logits {
		along += p[k] * (v.aims[k] - logit - c*p[k]) / (1 + c*p[k])
		spread += p[k] / (1 + c*p[k])
	}
	step, largest := p, 0.0
	for k, logit := range v.logits {
		step[k] = (v.aims[k] - logit - c*p[k]*(1-along/spread)) / (1 + c*p[k])
		largest = max(largest, math.Abs(step[k]))
	}
	for k := range v.logits {
		v.logits[k] += step[k] * newtonReach / max(largest, newtonReach)
	}
	return largest
}

// probabilities sets p to those of the classes, or for one logit to that of the second of two.
func probabilities(p, logits []float64) {
	if len(logits) == 1 {
		p[0] = 1 / (1 + math.Exp(-logits[0]))
		return
	}
	solve.Softmax(p, logits)
}

// predict sets scores to the sums of the coefficients of a row's cells.
func (v *solver) predict(scores, coef []float32, row int32) {
	cells := v.row(row)
	if v.stride == 1 {
		var even, odd float32 // two sums, so that neither waits for the other
		for k := 1; k < len(cells); k += 2 {
			even += coef[cells[k-1]]
			odd += coef[cells[k]]
		}
		if len(cells)%2 == 1 {
			even += coef[cells[len(cells)-1]]
		}
		scores[0] = even + odd
		return
	}
	stride := v.stride
	for k := 0; k < stride; k += lanes {
		var a, b, c, d float32
		for _, cell := range cells {
			at := int(cell)*stride + k
			part := (*[lanes]float32)(coef[at : at+lanes])
			a += part[0]
			b += part[1]
			c += part[2]
			d += part[3]
		}
		copy(scores[k:], []float32{a, b, c, d})
	}
}

// add changes the coefficients of some of a row's cells, whose grids have some weights, by a change in its duals.
func (v *solver) add(coef []float32, cells []int32, weights, change []float32) {
	weights = weights[:len(cells)]
	stride := v.stride
	if stride == 1 {
		a := change[0]
		for g, cell := range cells {
			coef[cell] += a * weights[g]
		}
	}
	for k := 0; k+lanes <= stride; k += lanes {
		a, b, c, d := change[k], change[k+1], change[k+2], change[k+3]
		for g, cell := range cells {
			at := int(cell)*stride + k
			part, weight := (*[lanes]float32)(coef[at:at+lanes]), weights[g]
			part[0] += a * weight
			part[1] += b * weight
			part[2] += c * weight
			part[3] += d * weight
		}
	}
}

// clearUnused undoes what add has done to the cells that are not features.
func (v *solver) clearUnused(coef []float32) { clear(coef[:len(v.grids)*v.stride]) }
