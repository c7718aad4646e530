package main

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff"
	"github.com/rff/rff/benchmarks/internal/harness"
)

type shape struct{ rows, dim, columns int }

func (s shape) String() string { return fmt.Sprintf("%d, %d, %d", s.rows, s.dim, s.columns) }

// lengthScale is that of the shape's Gaussian kernel.
func (s shape) lengthScale() float64 { return math.Sqrt(float64(s.dim)) }

var precisions = []string{"float64", "float32"}

func filled(rows, cols int, value func(i, j int) float64) *mat.Dense {
	m := mat.NewDense(rows, cols, nil)
	m.Apply(func(i, j int, _ float64) float64 { return value(i, j) }, m)
	return m
}

func normal(seed uint64, rows, cols int, deviation float64) *mat.Dense {
	rnd := rand.New(rand.NewPCG(seed, 1))
	return filled(rows, cols, func(_, _ int) float64 { return deviation * rnd.NormFloat64() })
}

// addMap adds the frequencies w and the phases b of a Cos map for the Gaussian kernel.
func addMap(p *harness.Problem, columns int, lengthScale float64) *harness.Problem {
	rnd := rand.New(rand.NewPCG(2, 2))
	p.Matrices["w"] = normal(3, columns, p.Matrices["x"].RawMatrix().Cols, 1/lengthScale)
	p.Matrices["b"] = filled(1, columns, func(_, _ int) float64 { return 2 * math.Pi * rnd.Float64() })
	return p
}

// mapProblem is standard normal rows x, and a map for them.
func (s *jobRun) mapProblem(sh shape) *harness.Problem {
	p := &harness.Problem{Matrices: map[string]*mat.Dense{"x": normal(1, s.size(sh.rows), sh.dim, 1)}}
	if sh.rows == 1 {
		p.Batch = 100
	}
	return addMap(p, s.size(sh.columns), sh.lengthScale())
}

func lastRow(m *mat.Dense) []float64 { return m.RawRowView(m.RawMatrix().Rows - 1) }

// lastFeatures is the scalar formula of the problem's map, for the last row.
func lastFeatures(p *harness.Problem) []float64 {
	return features(rff.Params{Frequencies: p.Matrices["w"], Phases: lastRow(p.Matrices["b"]), Embedding: rff.Cos}, lastRow(p.Matrices["x"]))
}

// features is the scalar formula of a Fourier map.
func features(p rff.Params, x []float64) (z []float64) {
	frequencies, _ := p.Frequencies.Dims()
	unit := 1 / math.Sqrt(float64(frequencies))
	for j := range frequencies {
		phase := floats.Dot(mat.Row(nil, j, p.Frequencies), x)
		if p.Embedding == rff.Cos {
			z = append(z, math.Sqrt2*unit*math.Cos(phase+p.Phases[j]))
		} else {
			z = append(z, unit*math.Cos(phase), unit*math.Sin(phase))
		}
	}
	return z
}

// formula requires the given values, to the rounding of the entry's precision. The
// roofline and a drawn map compute something else.
func formula(want []float64) harness.Check {
	return func(e harness.Entry, got []float64) error {
		switch {
		case e.Method == "roofline", e.Method == "draw", e.Method == "drawn map":
			return nil
		case e.Float32:
			return agree(got, want, 3e-5)
		}
		return agree(got, want, 1e-13)
	}
}

// eachOther requires every entry to give the values of the first, within a share of the largest.
func eachOther(share float64) harness.Check {
	var first []float64
	return func(e harness.Entry, got []float64) error {
		if e.Method == "roofline" {
			return nil
		}
		if first == nil {
			first = got
		}
		return agree(got, first, share)
	}
}

// agree requires got to be within a share of the largest of want.
func agree(got, want []float64, share float64) error {
	if len(got) != len(want) || len(got) == 0 {
		return fmt.Errorf("got %d values, want %d", len(got), len(want))
	}
	tolerance := share * floats.Norm(want, math.Inf(1))
	for i := range got {
		if !(math.Abs(got[i]-want[i]) <= tolerance) {
			return fmt.Errorf("value %d is %g, want %g", i, got[i], want[i])
		}
	}
	return nil
}

// entry returns a method's entry on one thread, in float64.
func entry(name, contestant, method, variant string) harness.Entry {
	e := harness.Entry{Name: name, Contestant: contestant, Method: method}
	e.Variant = variant
	return e
}

// with returns changed copies of entries.
func with(change func(*harness.Entry), entries ...harness.Entry) []harness.Entry {
	changed := make([]harness.Entry, len(entries))
	for i, e := range entries {
		change(&e)
		changed[i] = e
	}
	return changed
}
