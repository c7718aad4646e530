package main

import (
	"context"
	"errors"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/benchmarks/internal/report"
)

// convergenceJob times nothing. For the picture in docs/kernels.md, it measures the largest
// Gaussian kernel error on 200 rows, beside what each bound guarantees with probability 0.99.
var convergenceJob = job{
	name: "convergence", run: runConvergence,
	tables: []table{{"convergence", report.Table{Labels: []string{"rows", "D"}, Columns: convergenceColumns()}}},
}

func convergenceColumns() (columns []report.Column) {
	for _, name := range append(samplings, "Finite set", "Sutherland-Schneider", "Rahimi-Recht", "Szabó") {
		columns = append(columns, report.Show(name, report.Number))
	}
	return columns
}

func runConvergence(s *jobRun) error {
	for _, dim := range []int{3, 32} {
		name := fmt.Sprint("d=", dim)
		if !s.wants(name) {
			continue
		}
		x := normal(1, 200, dim, 1)
		scale, err := rff.MedianLengthScale(x)
		if err != nil {
			return err
		}
		for D := 16; D <= s.size(4096); D *= 4 {
			cfg := rff.Config{Kernel: rff.Gaussian{LengthScale: scale}, InputDim: dim, NumFrequencies: D}
			row := s.record(nil, name, D)
			if err := errors.Join(setLargestErrors(row, cfg, x), setBounds(row, cfg, x)); err != nil {
				return err
			}
		}
	}
	return nil
}

// setLargestErrors records each sampling's largest error, as the mean of five maps.
func setLargestErrors(row report.Row, cfg rff.Config, x *mat.Dense) error {
	const draws = 5
	for _, sampling := range []rff.Sampling{rff.IID, rff.Orthogonal, rff.Halton, rff.Hadamard} {
		cfg.Sampling = sampling
		var sum float64
		for seed := range uint64(draws) {
			cfg.Seed = seed
			m, err := rff.New(cfg)
			if err != nil {
				return err
			}
			accuracy, err := rff.Audit(context.Background(), m, cfg.Kernel, x)
			if err != nil {
				return err
			}
			sum += accuracy.MaxError
		}
		row.Set(cfg.Sampling.String(), sum/draws)
	}
	return nil
}

func setBounds(row report.Row, cfg rff.Config, x *mat.Dense) error {
	diameter, err := rff.Diameter(x)
	if err != nil {
		return err
	}
	for name, build := range map[string]func(rff.Config, float64) (rff.Bound, error){
		"Finite set":           func(cfg rff.Config, _ float64) (rff.Bound, error) { return rff.FiniteSetBound(cfg, x.RawMatrix().Rows) },
		"Sutherland-Schneider": rff.SutherlandSchneiderBound, "Rahimi-Recht": rff.RahimiRechtBound, "Szabó": rff.SzaboBound,
	} {
		bound, err := build(cfg, diameter)
		if err != nil {
			return err
		}
		epsilon, err := bound.Epsilon(cfg.NumFrequencies, 0.01)
		if err != nil {
			return err
		}
		row.Set(name, epsilon)
	}
	return nil
}
