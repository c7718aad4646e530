package main

import (
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/rff/rff/benchmarks/internal/harness"
	"github.com/rff/rff/benchmarks/internal/report"
	"github.com/rff/rff/benchmarks/internal/wire"
)

// Each of these figures is the time to fit a map and to transform the rows. Its name with
// " transform" added is the second part alone.
const (
	peerFourier  = "others' Fourier"
	peerNystroem = "scikit-learn Nystroem"
	ourFourier   = "rff Fourier"
	ourNystroem  = "rff Nystroem"
)

var (
	samplings  = []string{"IID", "Orthogonal", "Halton", "Hadamard"}
	equalRatio = quickestRatio("best other / rff Fourier", "")
)

// equalJob gives each map the fewest columns at which its RMS kernel error is that of
// RBFSampler with 4096, and times its fit and its transform in float64.
var equalJob = job{
	name: "equal", rounds: 3, budget: 0.03, run: runEqual,
	tables: []table{
		{"equal", report.Table{Labels: []string{"rows", "length scale"}, Keep: equalRatio.Value.In, Columns: append(
			report.Times(peerFourier, peerNystroem, ourFourier, ourNystroem), equalRatio, quickestRatio("transforms alone", " transform"),
		)}},
		{"equal-sizes", report.Table{Labels: []string{"rows", "length scale"}, Columns: []report.Column{
			report.Show("RMS error", report.Number),
			report.Show("our sampling", func(i float64) string { return samplings[int(i)] }),
			report.Show("our columns", report.Exact),
			report.Show("scikit-learn's landmarks", report.Exact), report.Show("our landmarks", report.Exact),
		}}},
	},
}

// quickestRatio is the time of the peers' quicker kind of map over that of our Fourier map.
func quickestRatio(title, part string) report.Column {
	theirs := report.Figure(peerFourier+part, peerNystroem+part)
	return report.Column{Title: title, Value: theirs.Over(report.Figure(ourFourier + part)), Format: report.Multiple}
}

const (
	equalRows    = 2000
	equalColumns = 4096 // of RBFSampler
	auditRows    = 200
	maxLandmarks = 500
)

func runEqual(s *jobRun) error {
	for _, c := range []struct {
		name string
		dim  int
	}{{"d=4", 4}, {"d=64", 64}, {"d=784", 784}, {"digits", 64}} {
		if !s.wants(c.name) {
			continue
		}
		x := normal(1, s.size(equalRows), c.dim, 1)
		test := normal(2, auditRows, c.dim, 1)
		if !strings.HasPrefix(c.name, "d=") {
			set, err := s.data(c.name)
			if set == nil {
				return err
			}
			set.Thin(s.size(equalRows))
			x = set.X
			test = mat.DenseCopyOf(set.Test.Slice(0, auditRows, 0, c.dim))
		}
		if err := s.equalError(c.name, x, test); err != nil {
			return err
		}
	}
	return nil
}

// An equalCase is the maps that reach RBFSampler's error at one length scale.
type equalCase struct {
	label    string
	scale    float64
	rmsError float64
	maps     []harness.Entry // named after their figure, with the Size that suffices
}

// equalError records a row for a long and for a short length scale. The peers' Fourier
// maps are timed once for both, at the long one, which costs them no more.
func (s *jobRun) equalError(name string, x, test *mat.Dense) error {
	var variance float64
	for j := range x.RawMatrix().Cols {
		variance += stat.Variance(mat.Col(nil, j, x), nil)
	}
	long := math.Sqrt(variance)
	p := addMap(&harness.Problem{Matrices: map[string]*mat.Dense{"x": x, "test": test}}, s.size(equalColumns), long)

	draw := entry(peerFourier+" fit", harness.Sklearn, "draw", "IID")
	draw.Size = s.size(equalColumns)
	draw.Scale = long
	entries := append(with(func(e *harness.Entry) { e.Name = peerFourier + " transform" }, transformPeers...), draw)

	cases := []*equalCase{{label: "long", scale: long}, {label: "short", scale: long / 3}}
	for _, c := range cases {
		if err := s.matchError(p, c); err != nil {
			return err
		}
		if math.IsNaN(c.rmsError) { // scikit-learn is missing
			return nil
		}
		for _, e := range c.maps {
			e.Name = c.label + " " + e.Name
			entries = append(entries, fitAndTransform(e)...)
		}
	}
	results, err := s.Compare(p, formula(lastFeatures(p)), entries...)
	if err != nil {
		return err
	}
	for _, c := range cases {
		if err := c.setFigures(s.record(nil, name, c.label), results, x.RawMatrix().Cols); err != nil {
			return err
		}
	}
	return nil
}

// matchError finds the error of RBFSampler, and the maps that can match it.
func (s *jobRun) matchError(p *harness.Problem, c *equalCase) error {
	const (
		nystroemDraws  = 2
		leastLandmarks = 4
	)
	columns := s.size(equalColumns)
	sampler := entry("", harness.Sklearn, "kernel error", "IID")
	sampler.Size = columns
	sampler.Scale = c.scale
	sampler.Draws = 4
	if p.Matrices["x"].RawMatrix().Cols < 10 && !s.quick { // with few inputs the error varies more between draws
		sampler.Draws = 20
	}
	target, err := s.Once(p, sampler)
	if err != nil {
		return err
	}
	c.rmsError = value(target, 0)
	if math.IsNaN(c.rmsError) {
		return nil
	}

	searches := []struct {
		harness.Entry
		draws, least, most int
	}{
		{entry(peerNystroem, harness.Sklearn, "kernel error", "Nystroem"), nystroemDraws, leastLandmarks, s.size(maxLandmarks)},
		{entry(ourNystroem, harness.RFF, "kernel error", "Nystroem"), nystroemDraws, leastLandmarks, s.size(maxLandmarks)},
		{entry(ourFourier, harness.RFF, "kernel error", wire.Auto), sampler.Draws, columns / 64, 3 * columns / 2},
	}
	for _, m := range searches {
		m.Scale = c.scale
		m.Draws = m.draws
		m.Size, err = s.smallestSize(p, m.Entry, c.rmsError, m.least, m.most)
		if err != nil {
			return err
		}
		if m.Size > 0 {
			c.maps = append(c.maps, m.Entry)
		}
	}
	return nil
}

// setFigures records each kind of map, for rows of dim columns.
func (c *equalCase) setFigures(row report.Row, results map[string]harness.Result, dim int) error {
	set := func(figure, name string) {
		row.Set(figure, totalSeconds(results, name))
		row.Set(figure+" transform", results[name+" transform"].Seconds)
	}
	sizeFigures := map[string]string{peerNystroem: "scikit-learn's landmarks", ourNystroem: "our landmarks", ourFourier: "our columns"}
	row.Set("RMS error", c.rmsError)
	set(peerFourier, peerFourier)
	for _, e := range c.maps {
		set(e.Name, c.label+" "+e.Name)
		row.Set(sizeFigures[e.Name], float64(e.Size))
		if e.Name != ourFourier {
			continue
		}
		m, err := e.Fourier(dim, 0)
		if err != nil {
			return err
		}
		chosen := slices.IndexFunc(samplings, func(name string) bool { return strings.Contains(m.String(), name) })
		row.Set("our sampling", float64(chosen))
	}
	return nil
}
