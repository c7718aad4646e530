package dataset

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// Thin keeps at most n evenly spaced training rows.
func (s *Set) Thin(n int) {
	rows, d := s.X.Dims()
	if n >= rows {
		return
	}
	x := mat.NewDense(n, d, nil)
	y := make([]float64, n)
	for i := range n {
		x.SetRow(i, s.X.RawRowView(i*rows/n))
		y[i] = s.Y[i*rows/n]
	}
	s.X, s.Y = x, y
}

// Standardise gives the first columns mean 0 and deviation 1 on the training rows.
func (s *Set) Standardise(columns int) {
	for j := range columns {
		mean, deviation := stat.PopMeanStdDev(mat.Col(nil, j, s.X), nil)
		for _, m := range []*mat.Dense{s.X, s.Test} {
			for i := range m.RawMatrix().Rows {
				m.Set(i, j, (m.At(i, j)-mean)/deviation)
			}
		}
	}
}

// OneAgainstRest leaves two classes, of which the given one is the second.
func (s *Set) OneAgainstRest(class float64) {
	for _, y := range [][]float64{s.Y, s.TestY} {
		for i := range y {
			y[i] = indicator(y[i] == class)
		}
	}
	s.Classes = 2
}

// Numeric returns the set with its categories one-hot, and its missing numbers
// replaced by their median on the training rows.
func (s *Set) Numeric() *Set {
	var sources []int
	var recode []func(float64) float64
	for j, categorical := range s.Categorical {
		seen := slices.Sorted(slices.Values(slices.DeleteFunc(mat.Col(nil, j, s.X), math.IsNaN)))
		switch {
		case categorical:
			for _, code := range slices.Compact(seen) {
				sources = append(sources, j)
				recode = append(recode, func(v float64) float64 { return indicator(v == code) })
			}
		case len(seen) > 0:
			sources = append(sources, j)
			recode = append(recode, func(v float64) float64 {
				if math.IsNaN(v) {
					return seen[len(seen)/2]
				}
				return v
			})
		}
	}
	convert := func(raw *mat.Dense) *mat.Dense {
		m := mat.NewDense(raw.RawMatrix().Rows, len(sources), nil)
		m.Apply(func(i, j int, _ float64) float64 { return recode[j](raw.At(i, sources[j])) }, m)
		return m
	}
	return &Set{convert(s.X), convert(s.Test), s.Y, s.TestY, make([]bool, len(sources)), s.Classes}
}

// Matrices returns what a contestant may see: x, y, the test rows, and a row that is 1
// at each categorical column.
func (s *Set) Matrices() map[string]*mat.Dense {
	categorical := mat.NewDense(1, s.X.RawMatrix().Cols, nil)
	for j, is := range s.Categorical {
		categorical.Set(0, j, indicator(is))
	}
	return map[string]*mat.Dense{"x": s.X, "y": mat.NewDense(len(s.Y), 1, s.Y), "test": s.Test, "categorical": categorical}
}

func indicator(is bool) float64 {
	if is {
		return 1
	}
	return 0
}
