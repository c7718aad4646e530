package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/learn"
)

// A pipeline is what export.py writes, and the models made from it.
type pipeline struct {
	Columns            []string  `json:"columns"` // empty unless fitted on a DataFrame
	Frequencies        matrix    `json:"frequencies"`
	Phases             []float64 `json:"phases"`
	Classes            []string  `json:"classes"`
	Coef               matrix    `json:"coef"`
	Intercepts         []float64 `json:"intercepts"`
	CheckRows          matrix    `json:"check_rows"`
	CheckFeatures      matrix    `json:"check_features"`
	CheckProbabilities matrix    `json:"check_probabilities"`
	CheckOutputs       matrix    `json:"check_outputs"` // a regression's predictions, or classes' scores

	features *rff.FeatureMap
	logistic *learn.Classifier // if the last step is a LogisticRegression
	linear   *learn.Regressor  // if it is another linear model
}

func load(data []byte) (p *pipeline, err error) {
	p = new(pipeline)
	if err := json.Unmarshal(data, p); err != nil {
		return nil, fmt.Errorf("not JSON from export.py: %w", err)
	}
	if p.Frequencies.Dense == nil || p.CheckRows.Dense == nil {
		return nil, errors.New("not JSON from export.py: no frequencies or no check_rows")
	}
	p.features, err = rff.FromParams(rff.Params{Frequencies: p.Frequencies.Dense, Phases: p.Phases, Embedding: rff.Cos})
	if err != nil || p.Classes == nil && p.Coef.Dense == nil {
		return p, err
	}
	if p.CheckOutputs.Dense != nil {
		p.linear, err = learn.NewRegressor(p.features, p.Coef.Dense, p.Intercepts)
		if err != nil {
			return nil, err
		}
		if scores := len(p.Intercepts); p.Classes != nil && len(p.Classes) != max(2, scores) {
			return nil, fmt.Errorf("%d classes, but %d rows of coef", len(p.Classes), scores)
		}
		return p, nil
	}
	// scikit-learn's classes may be strings, so the labels here are their indices.
	labels := make([]int, len(p.Classes))
	for i := range labels {
		labels[i] = i
	}
	p.logistic, err = learn.NewLogistic(p.features, p.Coef.Dense, p.Intercepts, labels)
	return p, err
}

// outputs returns the last step's method for one row, and the names of the columns to print.
func (p *pipeline) outputs() (predict func(dst, x []float64) ([]float64, error), names []string) {
	prefixed := func(prefix string, classes []string) []string {
		names = []string{"class"}
		for _, class := range classes {
			names = append(names, prefix+class)
		}
		return names
	}
	numbered := func(prefix string, n int) []string {
		for j := range n {
			names = append(names, fmt.Sprint(prefix, j))
		}
		return names
	}
	switch n := len(p.Intercepts); {
	case p.logistic != nil:
		return p.logistic.ProbabilitiesRow, prefixed("p_", p.Classes)
	case p.linear == nil:
		return p.features.TransformRow, numbered("z", p.features.OutputDim())
	case p.Classes != nil:
		return p.linear.PredictRow, prefixed("score_", p.Classes[len(p.Classes)-n:])
	case n == 1:
		return p.linear.PredictRow, []string{"y"}
	default:
		return p.linear.PredictRow, numbered("y", n)
	}
}

// class returns the class with the largest output. Two classes may share one score,
// which is positive for the second.
func (p *pipeline) class(outputs []float64) string {
	if len(outputs) == 1 && outputs[0] > 0 {
		return p.Classes[1]
	}
	return p.Classes[floats.MaxIdx(outputs)]
}

// verify returns the largest difference from scikit-learn's results on the check
// rows, or an error if that is more than rounding explains.
func (p *pipeline) verify() (float64, error) {
	largest, err := p.compare("features", p.features.Transform, p.CheckFeatures.Dense)
	if err != nil {
		return 0, err
	}
	var difference float64
	switch {
	case p.logistic != nil:
		difference, err = p.compare("probabilities", p.logistic.Probabilities, p.CheckProbabilities.Dense)
	case p.linear != nil:
		difference, err = p.compare("outputs", p.linear.Predict, p.CheckOutputs.Dense)
	}
	return max(largest, difference), err
}

func (p *pipeline) compare(what string, compute func(*mat.Dense, mat.Matrix) (*mat.Dense, error), want *mat.Dense) (float64, error) {
	if want == nil {
		return 0, fmt.Errorf("no check_%s", what)
	}
	rows, cols := want.Dims()
	got, err := compute(mat.NewDense(rows, cols, nil), p.CheckRows.Dense)
	if err != nil {
		return 0, fmt.Errorf("computing check_%s: %w", what, err)
	}
	difference := floats.Distance(got.RawMatrix().Data, want.RawMatrix().Data, math.Inf(1))
	difference /= max(1, floats.Norm(want.RawMatrix().Data, math.Inf(1))) // a regression has units
	if !(difference <= 1e-6) {
		return 0, fmt.Errorf("the %s of the check rows differ from scikit-learn's by %.2g", what, difference)
	}
	return difference, nil
}

// A matrix is read from a JSON list of rows.
type matrix struct{ *mat.Dense }

func (m *matrix) UnmarshalJSON(data []byte) error {
	var rows [][]float64
	if err := json.Unmarshal(data, &rows); err != nil || len(rows) == 0 {
		return err
	}
	for _, row := range rows {
		if len(row) == 0 || len(row) != len(rows[0]) {
			return errors.New("a matrix has empty or unequal rows")
		}
	}
	m.Dense = mat.NewDense(len(rows), len(rows[0]), slices.Concat(rows...))
	return nil
}
