package train

import (
	"cmp"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/parallel"
	"github.com/rff/rff/internal/table"
	"github.com/rff/rff/learn/internal/solve"
	"github.com/rff/rff/learn/internal/tune"
)

// On few rows of a smooth function, ridge regression on random frequencies beats learned
// ones: it has only some length scales to get wrong, and it is solved exactly.
const (
	minExactRows, maxExactRows = 5, 299
	maxExactInputs             = 256
	// The last network does better than its pilot, so the exact fit must have this share of the pilot's loss.
	exactMargin = 0.9
	// It is given up once the folds so far have hopelessLoss times the pilot's.
	hopelessLoss, leastExactFolds = 1.2, 2

	// exactFrequencies outnumber the rows, so the solver takes the quicker dual form. Over
	// mostExactFrequencies would change nothing, so the rest of a larger model goes unused.
	exactFrequencies, mostExactFrequencies = 320, 4096
)

// An exactFit is ridge regression on the whole of a small table, once encoded.
type exactFit struct {
	*trainer
	encoding *table.Encoding
	all      smallTable

	candidate int // the better of tune.Quick's
	judged    *crossFit
}

// A smallTable is some rows, encoded, with their targets for least squares and their weights.
type smallTable struct {
	x, y    matrix.View
	weights []float64
}

// tryExact returns the exact fit, or nil unless it beats the pilot on the same folds.
// Each fold chooses its own kernel: one that had seen the held-out rows could fit pure noise.
func (t *trainer) tryExact(pilot *crossFit) (*exactFit, error) {
	if n := t.Rows.Len(); n < minExactRows || n > maxExactRows || t.data.encoding.Outputs() > maxExactInputs {
		return nil, nil
	}
	e, err := t.newExactFit()
	if err != nil {
		return nil, err
	}
	fits := [2]*crossFit{newCrossFit(pilot.splits), newCrossFit(pilot.splits)}
	first := min(leastExactFolds, pilot.folds.Count)
	if err := e.crossFit(fits, 0, first); err != nil {
		return nil, err
	}
	promising := false
	for _, c := range fits {
		near, err := c.leads(t.run.Ctx, pilot, first, hopelessLoss)
		if err != nil {
			return nil, err
		}
		promising = promising || near
	}
	if !promising {
		return nil, nil
	}

	if err := e.crossFit(fits, first, pilot.folds.Count); err != nil {
		return nil, err
	}
	if err := cmp.Or(fits[0].validate(t.run.Ctx), fits[1].validate(t.run.Ctx)); err != nil {
		return nil, err
	}
	if fits[1].loss < fits[0].loss {
		e.candidate = 1
	}
	e.judged = fits[e.candidate]
	if !(e.judged.loss < exactMargin*pilot.loss) {
		return nil, nil
	}
	return e, nil
}

func (t *trainer) newExactFit() (*exactFit, error) {
	encoding, err := t.encode(t.run.Ctx, true, t.run.Workers) // ranks from so few rows would roughen a smooth function
	if err != nil {
		return nil, err
	}
	all, err := t.gather(encoding, t.data.targets)
	return &exactFit{trainer: t, encoding: encoding, all: all}, err
}

// crossFit records each candidate's fit for the folds [lo, hi).
func (e *exactFit) crossFit(fits [2]*crossFit, lo, hi int) error {
	frequencies := min(cmp.Or(e.Frequencies, exactFrequencies), exactFrequencies)
	return parallel.For(e.run.Workers, hi-lo, func(k int) error {
		fold, r := lo+k, job.New(e.run.Ctx, 1)
		training := e.all.subset(func(row int) bool { return int(fits[0].folds.Of[row]) != fold })
		heldOut := e.all.subset(func(row int) bool { return int(fits[0].folds.Of[row]) == fold })
		candidates, err := training.tune(r, frequencies, e.Seed)
		if err != nil {
			return err
		}
		for i, c := range fits {
			f, m, err := e.solve(r, training, candidates[i])
			if err != nil {
				return err
			}
			z, err := m.Transform(nil, matrix.Dense(heldOut.x))
			if err != nil {
				return err
			}
			c.fits[fold] = f
			for row := range heldOut.x.Rows {
				for k, intercept := range f.Intercepts {
					c.outputs[fold] = append(c.outputs[fold], float32(intercept+floats.Dot(f.Coef.Row(k), z.RawRowView(row))))
				}
			}
		}
		return nil
	})
}

// fitAll returns the calibrated fit to all rows, and the cross-validation that stands for it.
func (e *exactFit) fitAll() (Function, *crossFit, error) {
	r := e.run.Quiet()
	frequencies := cmp.Or(e.Frequencies, exactFrequencies)
	candidates, err := e.all.tune(r, min(frequencies, mostExactFrequencies), e.Seed)
	if err != nil {
		return Function{}, nil, err
	}
	f, _, err := e.solve(r, e.all, candidates[e.candidate])
	if err != nil {
		return Function{}, nil, err
	}
	return f.padded(frequencies).calibrated(e.judged.calibration, e.data.targets), e.judged, nil
}

func (t smallTable) tune(r job.Run, frequencies int, seed uint64) ([2]tune.Candidate, error) {
	x, err := matrix.Open("x", matrix.Dense(t.x), 0)
	if err != nil {
		return [2]tune.Candidate{}, err
	}
	targets, err := design.MatrixTargets(matrix.Dense(t.y))
	if err != nil {
		return [2]tune.Candidate{}, err
	}
	return tune.Quick(r, x, targets, frequencies, seed)
}

// solve returns the fit of a candidate to some rows, and the map that gives its features.
func (e *exactFit) solve(r job.Run, t smallTable, c tune.Candidate) (Function, *rff.FeatureMap, error) {
	m, err := rff.New(c.Config)
	if err != nil {
		return Function{}, nil, err
	}
	m = m.WithWorkers(r.Workers)
	features, err := design.Open(m, matrix.Dense(t.x), r.Workers)
	if err != nil {
		return Function{}, nil, err
	}
	targets, err := design.MatrixTargets(matrix.Dense(t.y))
	if err != nil {
		return Function{}, nil, err
	}
	solution, err := solve.RidgeDirect(r, design.Data{Features: features.Reweighted(t.weights), Targets: targets}, []float64{c.Alpha})
	frequencies := matrix.Of(mat.DenseCopyOf(m.Params().Frequencies))
	return Function{e.encoding, frequencies, solution.Coef, solution.Intercepts}, m, err
}

func (t smallTable) subset(keep func(row int) bool) smallTable {
	var x, y, weights []float64
	for i, weight := range t.weights {
		if keep(i) {
			x = append(x, t.x.Row(i)...)
			y = append(y, t.y.Row(i)...)
			weights = append(weights, weight)
		}
	}
	return smallTable{matrix.Shaped(len(weights), t.x.Cols, x), matrix.Shaped(len(weights), t.y.Cols, y), weights}
}

func (p *Problem) gather(e *table.Encoding, t *targets) (smallTable, error) {
	all := smallTable{x: matrix.New(p.Rows.Len(), e.Outputs()), y: matrix.New(p.Rows.Len(), t.outputs)}
	var reader table.Reader
	var buf []float64
	for i := range all.x.Rows {
		values, _, err := reader.Row(p.Rows.Source, p.Rows.Index(i))
		if err != nil {
			return all, err
		}
		e.Row(all.x.Row(i), values)
		if err := t.leastSquares(all.y.Row(i), i, &buf); err != nil {
			return all, err
		}
		all.weights = append(all.weights, t.weight(i))
	}
	return all, nil
}

// leastSquares writes what the exact fit aims at in a row. For a label that
// is ±labelScore, which the calibration then turns into logits.
func (t *targets) leastSquares(dst []float64, row int, buf *[]float64) error {
	const labelScore = 3
	if t.classes > 0 {
		for k := range dst {
			dst[k] = -labelScore
		}
		if own := t.class(row) - (t.classes - t.outputs); own >= 0 {
			dst[own] = labelScore
		}
		return nil
	}
	values, err := t.values(row, buf)
	if err != nil {
		return err
	}
	for k, s := range t.scales {
		dst[k] = s.standard(values[k])
	}
	return nil
}
