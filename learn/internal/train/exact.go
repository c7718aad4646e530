package train

import (
	"cmp"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/job"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/table"
	"github.com/rff/rff/learn/internal/solve"
	"github.com/rff/rff/learn/internal/tune"
)

// On few rows of a smooth function, ridge regression on random frequencies beats learned
// ones: it has only some length scales to get wrong, and it is solved exactly. Without it,
// small tables have 17% more error in the mean, and smooth ones up to twice as much.
const (
	minExactRows, maxExactInputs = 5, 256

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
	validated *crossFit
}

// A smallTable is some rows, encoded, with their targets for least squares and their weights.
type smallTable struct {
	x, y    matrix.View
	weights []float64
}

// tryExact returns the exact fit, or nil unless it beats the network on the same folds.
// Each fold chooses its own kernel: one that had seen the held-out rows could fit pure noise.
func (t *trainer) tryExact(network *crossFit) (*exactFit, error) {
	v, h := t.validation, t.Hyper.Search
	if n := t.data.rows.Len(); n < minExactRows || n >= h.ExactRows || t.data.encoding.Outputs() > maxExactInputs || !v.isEnough {
		return nil, nil
	}
	encoding, err := t.encode(t.data.rows, true) // ranks from so few rows would roughen a smooth function
	if err != nil {
		return nil, err
	}
	e := &exactFit{trainer: t, encoding: encoding}
	e.all, err = t.data.gather(encoding)
	if err != nil {
		return nil, err
	}
	fits := [2]*crossFit{v.newCrossFit(), v.newCrossFit()}
	if err := t.run.Each("", len(v.folds), func(r job.Run, fold int) error { return e.fitFold(r, fits, fold) }); err != nil {
		return nil, err
	}
	if err := cmp.Or(v.calibrate(fits[0]), v.calibrate(fits[1])); err != nil {
		return nil, err
	}
	if fits[1].loss < fits[0].loss {
		e.candidate = 1
	}
	e.validated = fits[e.candidate]
	if !(e.validated.loss < h.ExactMargin*network.loss) {
		return nil, nil
	}
	return e, nil
}

// fitFold records each candidate's fit without a fold.
func (e *exactFit) fitFold(r job.Run, fits [2]*crossFit, k int) error {
	fold := &e.validation.folds[k]
	training := e.all.subset(func(row int) bool { return fold.split.trains(int32(row)) })
	heldOut := e.all.subset(func(row int) bool { return !fold.split.trains(int32(row)) })
	candidates, err := training.tune(r, min(e.frequencies(), exactFrequencies), e.Seed)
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
		c.functions[k] = f
		for row := range heldOut.x.Rows {
			for output, intercept := range f.Intercepts {
				fold.of(c.scores).Row(row)[output] = intercept + floats.Dot(f.Coef.Row(output), z.RawRowView(row))
			}
		}
	}
	return nil
}

// fitAll returns the fit to all rows.
func (e *exactFit) fitAll(r job.Run) (Function, error) {
	frequencies := cmp.Or(e.Frequencies, exactFrequencies)
	candidates, err := e.all.tune(r, min(frequencies, mostExactFrequencies), e.Seed)
	if err != nil {
		return Function{}, err
	}
	f, _, err := e.solve(r, e.all, candidates[e.candidate])
	if err != nil {
		return Function{}, err
	}
	return f.padded(frequencies), nil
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
	solution, err := solve.RidgeDirect(r, solve.Independent(design.Data{Features: features.Reweighted(t.weights), Targets: targets}), []float64{c.Alpha})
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

func (d *dataset) gather(e *table.Encoding) (smallTable, error) {
	all := smallTable{matrix.New(d.rows.Len(), e.Outputs()), matrix.New(d.rows.Len(), d.targets.outputs), d.targets.weights}
	var reader table.Reader
	for i := range all.x.Rows {
		values, _, err := reader.Row(d.rows.Source, d.rows.Index(i))
		if err != nil {
			return all, err
		}
		e.Row(all.x.Row(i), values)
		for k := range all.y.Cols {
			all.y.Row(i)[k] = d.targets.leastSquares(i, k)
		}
	}
	return all, nil
}

// leastSquares returns what the k-th output of the exact fit aims at in a row. For a label that
// is ±labelScore, which the calibration then turns into logits.
func (t *targets) leastSquares(row, k int) float64 {
	const labelScore = 3
	if t.classes > 0 {
		return labelScore * (2*t.label(row, k, 0) - 1)
	}
	return float64(t.values.Row(row)[k])
}
