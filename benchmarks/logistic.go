package main

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/benchmarks/internal/dataset"
	"github.com/rff/rff/benchmarks/internal/harness"
	"github.com/rff/rff/benchmarks/internal/report"
)

// logisticJob fits on 500 given columns, transform included. Beside a solver that reaches
// the optimum we do too. Beside scikit-learn's default solver, which stops early, we use our default Tolerance.
var logisticJob = job{
	name: "logistic", rounds: 2, run: runLogistic,
	tables: []table{{"logistic", report.Table{
		Labels: []string{"data", "scikit-learn's solver"},
		Columns: append(report.Times("scikit-learn", "rff"), sklearnRatio,
			report.Show("scikit-learn's excess loss", excess), report.Show("rff's", excess)),
	}}},
}

func excess(v float64) string { return fmt.Sprintf("%.1g", v) }

func runLogistic(s *jobRun) error {
	cases := map[string]struct {
		exactSolver  string
		gamma, alpha float64
	}{"adult": {"newton-cholesky", 0x1p-5, 0.1}, "digits": {"newton-cg", 0x1p-12, 0.01}}
	return s.eachTable([]string{"adult", "digits"}, func(name string, set *dataset.Set) error {
		c := cases[name]
		p := addMap(&harness.Problem{Matrices: set.Matrices()}, s.size(500), 1/math.Sqrt(2*c.gamma))
		loss, err := logisticLoss(p, c.alpha)
		if err != nil {
			return err
		}
		ours := entry("rff", harness.RFF, "logistic", "")
		ours.Alpha = c.alpha
		var optimum float64
		for _, solver := range []string{c.exactSolver, "lbfgs"} {
			theirs := entry("scikit-learn", harness.Sklearn, "logistic", solver)
			theirs.Alpha = c.alpha
			ours.Tolerance = 1e-6
			if solver == "lbfgs" {
				ours.Tolerance = 0
			}
			results, err := s.Compare(p, func(e harness.Entry, parameters []float64) error {
				got := loss(parameters)
				if optimum == 0 {
					optimum = got
				}
				const slack = 1e-4 // of the loss, between solvers that reach the optimum
				notBelow := got > optimum*(1-slack)
				notAbove := got < optimum*(1+slack) || solver == "lbfgs"
				if !notBelow || !notAbove {
					return fmt.Errorf("the loss is %.8g, where the optimum is %.8g", got, optimum)
				}
				optimum = min(optimum, got)
				return nil
			}, theirs, ours)
			if err != nil {
				return err
			}
			row := s.record(results, name, solver)
			row.Set("scikit-learn's excess loss", loss(results["scikit-learn"].Values)/optimum-1)
			row.Set("rff's", loss(results["rff"].Values)/optimum-1)
		}
		return nil
	})
}

// logisticLoss returns the objective, Σ -ln p(label) + alpha |W|²/2, as a function of the
// rows of W followed by the intercepts. It is NaN for no parameters.
func logisticLoss(p *harness.Problem, alpha float64) (func(parameters []float64) float64, error) {
	m, err := rff.FromParams(rff.Params{Frequencies: p.Matrices["w"], Phases: lastRow(p.Matrices["b"]), Embedding: rff.Cos})
	if err != nil {
		return nil, err
	}
	z, err := m.Transform(nil, p.Matrices["x"])
	if err != nil {
		return nil, err
	}
	return func(parameters []float64) float64 {
		outputs := len(parameters) / (m.OutputDim() + 1)
		if outputs == 0 {
			return math.NaN()
		}
		w, intercepts := parameters[:len(parameters)-outputs], parameters[len(parameters)-outputs:]
		var products mat.Dense
		products.Mul(z, mat.NewDense(outputs, m.OutputDim(), w).T())
		loss := alpha * floats.Dot(w, w) / 2
		scores := make([]float64, max(2, outputs)) // of two classes, the first scores 0
		for i, label := range p.Matrices["y"].RawMatrix().Data {
			floats.AddTo(scores[len(scores)-outputs:], products.RawRowView(i), intercepts)
			loss += floats.LogSumExp(scores) - scores[int(label)]
		}
		return loss
	}, nil
}
