package main

import (
	"math"
	"slices"
	"sort"
	"strings"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff/benchmarks/internal/harness"
	"github.com/rff/rff/benchmarks/internal/report"
)

var (
	samplings  = []string{"IID", "Orthogonal", "Halton", "Hadamard"}
	equalRatio = report.Ratio("best peer / rff", "rff", transformPeerNames...)
)

// equalJob gives each map the fewest columns at which its RMS kernel error is that of
// RBFSampler with 4096, and times its transform in float64.
var equalJob = job{
	name: "equal", rounds: 3, budget: 0.03, run: runEqual,
	tables: []table{
		{"equal", report.Table{Labels: []string{"rows", "length scale"}, Columns: []report.Column{
			report.Show("RMS error", report.Number),
			{Title: "best peer", Value: report.Figure(transformPeerNames...), Format: report.Seconds},
			report.Show("our sampling", func(i float64) string { return samplings[int(i)] }),
			report.Show("our columns", report.Exact), report.Show("rff", report.Seconds), equalRatio,
		}}},
		{"equal-nystroem", report.Table{Labels: []string{"rows", "length scale"}, Columns: []report.Column{
			report.Show("scikit-learn's landmarks", report.Exact), report.Show("scikit-learn's Nystroem", report.Seconds),
			report.Show("our landmarks", report.Exact), report.Show("our Nystroem", report.Seconds),
			report.Ratio("scikit-learn / ours", "our Nystroem", "scikit-learn's Nystroem"),
			report.Ratio("our Fourier / our Nystroem", "our Nystroem", "rff"),
		}}},
	},
}

const (
	equalRows    = 2000
	auditRows    = 200
	maxLandmarks = 500
)

func runEqual(s *jobRun) error {
	for _, c := range []struct {
		name       string
		dim        int
		candidates []string // the samplings that can be quickest at this width
	}{
		{"d=4", 4, []string{"Halton"}}, {"d=64", 64, []string{"Orthogonal", "Hadamard"}},
		{"d=784", 784, []string{"Hadamard"}}, {"digits", 64, []string{"Orthogonal", "Hadamard"}},
	} {
		if !s.wants(c.name) {
			continue
		}
		x, test := normal(1, s.size(equalRows), c.dim, 1), normal(2, auditRows, c.dim, 1)
		if !strings.HasPrefix(c.name, "d=") {
			set, err := s.data(c.name)
			if set == nil {
				return err
			}
			set.Thin(s.size(equalRows))
			x, test = set.X, mat.DenseCopyOf(set.Test.Slice(0, auditRows, 0, c.dim))
		}
		if err := s.equalError(c.name, x, test, c.candidates); err != nil {
			return err
		}
	}
	return nil
}

// equalError records a row for a long and for a short length scale. The peers' Fourier
// maps are timed once for both, at the long one, which costs them no more.
func (s *jobRun) equalError(name string, x, test *mat.Dense, candidates []string) error {
	var variance float64
	for j := range x.RawMatrix().Cols {
		variance += stat.Variance(mat.Col(nil, j, x), nil)
	}
	long := math.Sqrt(variance)
	p := addMap(&harness.Problem{Matrices: map[string]*mat.Dense{"x": x, "test": test}}, s.size(4096), long)
	scales := []struct {
		label   string
		scale   float64
		figures map[string]float64
	}{{label: "long", scale: long}, {label: "short", scale: long / 3}}
	entries := slices.Clone(transformPeers)
	for i, c := range scales {
		matched, figures, err := s.matchError(p, c.scale, candidates)
		if figures == nil {
			return err
		}
		scales[i].figures = figures
		entries = append(entries, with(func(e *harness.Entry) { e.Name = c.label + " " + e.Name }, matched...)...)
	}
	results, err := s.Compare(p, formula(lastFeatures(p)), entries...)
	if err != nil {
		return err
	}
	for _, c := range scales {
		own, quickest := map[string]harness.Result{}, -1
		for key, r := range results {
			if key, ours := strings.CutPrefix(key, c.label+" "); ours || slices.Contains(transformPeerNames, key) {
				own[key] = r
			}
		}
		for i, sampling := range samplings {
			if r, ok := own[sampling]; ok && (quickest < 0 || r.Seconds < own["rff"].Seconds) {
				own["rff"], quickest = r, i
				c.figures["our sampling"], c.figures["our columns"] = float64(i), c.figures[sampling+" columns"]
			}
		}
		row := s.record(own, name, c.label)
		for key, v := range c.figures {
			row.Set(key, v)
		}
	}
	return nil
}

// matchError returns an entry for each map that can match the error of RBFSampler, and
// as figures that error and their sizes. Without scikit-learn there are none.
func (s *jobRun) matchError(p *harness.Problem, scale float64, candidates []string) (entries []harness.Entry, figures map[string]float64, err error) {
	columns := len(lastRow(p.Matrices["b"]))
	sampler := entry("", harness.Sklearn, "kernel error", "IID")
	sampler.Size, sampler.Scale, sampler.Draws = columns, scale, 4
	if p.Matrices["x"].RawMatrix().Cols < 10 && !s.quick { // with few inputs the error varies more between draws
		sampler.Draws = 20
	}
	target, err := s.Once(p, sampler)
	if target.Values == nil {
		return nil, nil, err
	}
	figures = map[string]float64{"RMS error": target.Values[0]}
	match := func(name, sizeName, contestant, variant string, draws, least, most int) {
		e := entry(name, contestant, "kernel error", variant)
		if e.Scale, e.Draws = scale, draws; err == nil {
			e.Size, err = s.smallestSize(p, e, target.Values[0], least, most)
		}
		if e.Method = "drawn map"; e.Size > 0 {
			entries, figures[sizeName] = append(entries, e), float64(e.Size)
		}
	}
	for _, sampling := range candidates {
		match(sampling, sampling+" columns", harness.RFF, sampling, sampler.Draws, columns/64, 3*columns/2)
	}
	match("scikit-learn's Nystroem", "scikit-learn's landmarks", harness.Sklearn, "Nystroem", 2, 4, s.size(maxLandmarks))
	match("our Nystroem", "our landmarks", harness.RFF, "Nystroem", 2, 4, s.size(maxLandmarks))
	return entries, figures, err
}

// smallestSize returns the least even size, in steps of about 9%, at which an entry's
// error is at most target, or 0 if the largest has more. It takes the error to fall with the size.
func (s *jobRun) smallestSize(p *harness.Problem, e harness.Entry, target float64, least, most int) (size int, err error) {
	var sizes []int
	for n := most / 2; 2*n >= least; n -= 1 + n/12 {
		sizes = append(sizes, 2*n)
	}
	tooSmall := func(i int) bool {
		if err != nil {
			return true
		}
		var r harness.Result
		e.Size = sizes[i]
		r, err = s.Once(p, e)
		return err != nil || !(r.Values[0] <= target)
	}
	if tooSmall(0) {
		return 0, err
	}
	if enough := sort.Search(len(sizes), tooSmall); enough > 0 && err == nil {
		return sizes[enough-1], nil
	}
	return 0, err
}
