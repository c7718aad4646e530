package learnersuite

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"

	kit "github.com/rff/rff/internal/testkit"
)

// A sample is rows with their targets, which are numbers or classes from 0.
type sample struct {
	x       *mat.Dense
	y       []float64
	classes int       // 0 for a regression
	weights []float64 // or nil
	groups  []int     // or nil
}

// draw returns n rows of standard normal columns, which target may change, and the targets that it returns.
func draw(seed uint64, n, d int, target func(x []float64, rnd *rand.Rand) float64) sample {
	s := sample{x: kit.Normal(seed, n, d), y: make([]float64, n)}
	rnd := kit.Rand(^seed)
	for i := range s.y {
		s.y[i] = target(s.x.RawRowView(i), rnd)
	}
	return s
}

func (s sample) targets() *mat.Dense { return mat.NewDense(len(s.y), 1, s.y) }

func (s sample) labels() (labels []int) {
	for _, y := range s.y {
		labels = append(labels, int(y))
	}
	return labels
}

func (s sample) withClasses(classes int) sample {
	s.classes = classes
	return s
}

// repeated returns the sample with each row as many times as copies says. The copies follow all the originals.
func (s sample) repeated(copies func(row int) int) sample {
	var rows []int
	for round, added := 0, true; added; round++ {
		added = false
		for i := range s.y {
			if round < copies(i) {
				rows = append(rows, i)
				added = true
			}
		}
	}
	x := mat.NewDense(len(rows), s.x.RawMatrix().Cols, nil)
	for k, i := range rows {
		x.SetRow(k, s.x.RawRowView(i))
	}
	return sample{x, pick(s.y, rows), s.classes, pick(s.weights, rows), pick(s.groups, rows)}
}

func times(copies int) func(int) int { return func(int) int { return copies } }

func pick[T any](values []T, rows []int) (picked []T) {
	if values == nil {
		return nil
	}
	for _, i := range rows {
		picked = append(picked, values[i])
	}
	return picked
}

// A target turns a signal of about unit variance into a noisy number or class.
type target struct {
	name    string
	classes int
	draw    func(signal float64, rnd *rand.Rand) float64
}

func coin(logit float64, rnd *rand.Rand) float64 {
	if rnd.Float64() < 1/(1+math.Exp(-logit)) {
		return 1
	}
	return 0
}

var targets = []target{
	{"normal", 0, func(signal float64, rnd *rand.Rand) float64 { return signal + rnd.NormFloat64() }},
	{"noise", 0, func(_ float64, rnd *rand.Rand) float64 { return rnd.NormFloat64() }},
	{"spikes", 0, func(signal float64, rnd *rand.Rand) float64 { // one row in fifty is far out, and nothing says which
		return signal + rnd.NormFloat64() + coin(-math.Log(49), rnd)*(50+100*rnd.Float64())
	}},
	{"skewed", 0, func(signal float64, rnd *rand.Rand) float64 { return math.Exp(signal + rnd.NormFloat64()/2) }},
	{"labels", 2, func(signal float64, rnd *rand.Rand) float64 { return coin(1.2*signal, rnd) }},
	{"rare", 2, func(signal float64, rnd *rand.Rand) float64 { return coin(signal-3.5, rnd) }},
	{"three", 3, func(signal float64, rnd *rand.Rand) float64 { return coin(signal+1, rnd) + coin(signal-1, rnd) }},
}

// An input is a kind of columns. Each has a mean of 0 and a deviation of about 1.
type input struct {
	name    string
	columns int
	round   func(normal float64) float64
}

var inputs = []input{
	{"continuous", 5, func(v float64) float64 { return v }},
	{"cells", 3, func(v float64) float64 { return min(max(math.Round(v), -1), 1) }}, // 27, so every x recurs
	{"flags", 20, func(v float64) float64 { return math.Copysign(1, v) }},           // discrete, but no x recurs
}

// A structure says how the training rows stand to each other.
type structure string

const (
	independent  structure = "independent"
	copied       structure = "copied"       // every row is given three times
	partlyCopied structure = "partlyCopied" // one to four times
	grouped      structure = "grouped"      // four visits of each customer, which share all but one column, and their target
	tinyWeights  structure = "tinyWeights"  // all 0.001
	wideWeights  structure = "wideWeights"  // log-normal, and unrelated to the rows
)

var structures = []structure{independent, copied, partlyCopied, grouped, tinyWeights, wideWeights}

// A problem is a distribution of rows, and a way to collect some.
type problem struct {
	size int // the independent rows, or their worth by Kish's formula
	target
	input
	structure
	seed uint64
}

// problems returns the whole cross.
func problems() (all []problem) {
	for _, size := range []int{300, 1500} {
		for _, target := range targets {
			for _, input := range inputs {
				for _, structure := range structures {
					// Where both x and the label recur, nothing can tell some copies from further cases.
					if input.name == "cells" && target.classes > 0 && structure == partlyCopied {
						continue
					}
					all = append(all, problem{size, target, input, structure, uint64(len(all))})
				}
			}
		}
	}
	return all
}

func (p problem) String() string {
	return fmt.Sprint(p.target.name, "/", p.input.name, "/", p.structure, "/", p.size)
}

// independentRows draws from the distribution.
func (p problem) independentRows(seed uint64, n int) sample {
	return draw(seed, n, p.columns, func(x []float64, rnd *rand.Rand) float64 {
		for j, v := range x {
			x[j] = p.round(v)
		}
		return p.target.draw(math.Sin(1.5*x[0])+0.7*x[1], rnd)
	}).withClasses(p.classes)
}

// fresh returns the rows that a model is judged on.
func (p problem) fresh() sample { return p.independentRows(p.seed+1<<32, 10000) }

// original returns the training rows before any are copied or weighted.
func (p problem) original() sample { return p.independentRows(p.seed, p.size) }

func (p problem) training() sample {
	s, rnd := p.original(), kit.Rand(p.seed+2<<32)
	switch p.structure {
	case copied:
		return s.repeated(times(3))
	case partlyCopied: // unequal copies are unequal weights, and so worth 5/6 as many rows
		return p.independentRows(p.seed, p.size*6/5).repeated(func(row int) int { return 1 + row%4 })
	case grouped:
		s.groups = rnd.Perm(p.size)
		s = s.repeated(times(4))
		for i := range s.y {
			s.x.Set(i, p.columns-1, p.round(rnd.NormFloat64()))
		}
	case tinyWeights:
		s.weights = slices.Repeat([]float64{0.001}, p.size)
	case wideWeights: // e rows are worth one
		s = p.independentRows(p.seed, int(math.E*float64(p.size)))
		for range s.y {
			s.weights = append(s.weights, math.Exp(rnd.NormFloat64()))
		}
	}
	return s
}
